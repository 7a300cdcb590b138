"""A choice among the shipped models and a folder of one's own, with the device that runs it."""

from collections.abc import Callable
from pathlib import Path

import qt

import LungNoduleSegLib as lns

from .status import plain_label
from .worker import Job

DEFAULT_MODEL, DEFAULT_DETECTOR = "default", "detector"
_BROWSE = "Choose a folder…"


class ModelPicker:
    def __init__(self, on_choice: Callable[[str], None], default: str = DEFAULT_MODEL) -> None:
        self._on_choice, self._model, self._shipped = on_choice, default, [default]
        self._listed: list[str] = []
        self.box, self.device = qt.QComboBox(), plain_label("chosen at first use")
        self.box.toolTip = "A model that comes with LungNoduleSeg, or the folder of one that you trained."
        self.box.connect("activated(int)", self._picked)
        self.show(default)

    def list_models(self) -> Job:
        """Those that outline a click. In the background, since it imports the library."""

        def finish(names: list[str]) -> None:
            self._shipped = [name for name in names if name != DEFAULT_DETECTOR]
            self.show(self._model)

        return Job("Starting", lambda _: lns.shipped_models(), finish)

    def show(self, model: str) -> None:
        self._model, self._listed = model, list(dict.fromkeys([*self._shipped, model]))
        labels = [*(name if name in self._shipped else f"Folder {Path(name).name}" for name in self._listed), _BROWSE]
        if labels != [self.box.itemText(index) for index in range(self.box.count)]:
            self.box.clear()
            self.box.addItems(labels)
        self.box.currentIndex = self._listed.index(model)

    def show_device(self, device: str) -> None:
        self.device.text = "GPU (CUDA)" if device.startswith("cuda") else "CPU"

    def _picked(self, index: int) -> None:
        if index < len(self._listed):
            model = self._listed[index]
        else:
            model = qt.QFileDialog.getExistingDirectory(self.box, "The model's folder, which holds model.json")
        self.show(model or self._model)
        if model:
            self._on_choice(model)
