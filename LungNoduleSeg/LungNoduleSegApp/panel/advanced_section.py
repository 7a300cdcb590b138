"""Method, model, detector and device."""

import qt

from ..install.pytorch import set_up_gpu
from ..model_picker import DEFAULT_DETECTOR, ModelPicker
from ..status import plain_label
from ..worker import Worker
from .folding import folding
from .session import Session

_METHODS = {"network": "Nodule network", "mixture": "Logistic mixture (no download)"}


class AdvancedSection:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.widget, form = folding("Advanced")
        self.method, self.gpu = qt.QComboBox(), qt.QPushButton("Use a GPU…")
        self.method.addItems(list(_METHODS.values()))
        self.method.connect("activated(int)", lambda index: self._choose("Method", list(_METHODS)[index]))
        self.picker = ModelPicker(lambda model: self._choose("Model", model))
        self.detector = ModelPicker(lambda model: session.set_option("Detector", model), DEFAULT_DETECTOR)
        self.gpu.toolTip = "Optional. Installs PyTorch, for an NVIDIA card."
        self.gpu.connect("clicked()", lambda: set_up_gpu(self._say_of_gpu))
        self.gpu_state = plain_label()
        self.gpu_state.visible = False
        device = qt.QHBoxLayout()
        device.addWidget(self.picker.device, 1)
        device.addWidget(self.gpu)
        form.addRow("Method:", self.method)
        form.addRow("Model:", self.picker.box)
        form.addRow("Detector:", self.detector.box)
        form.addRow("Device:", device)
        form.addRow(self.gpu_state)
        self._lister = Worker(session.status, cancellable=False)  # Choosing a scan cancels the session's own work.
        self._lister.submit_later(self.picker.list_models)

    def refresh(self) -> None:
        session = self._session
        self.method.currentIndex = list(_METHODS).index(session.method)
        self.picker.show(session.model)
        self.detector.show(session.option("Detector") or DEFAULT_DETECTOR)
        self.picker.box.enabled = self.gpu.enabled = session.method == "network"
        if session.device:
            self.picker.show_device(session.device)

    def _say_of_gpu(self, text: str) -> None:
        """Not in the status line, which the next click overwrites while the installation goes on."""
        self.gpu_state.text, self.gpu_state.visible = text, True

    def _choose(self, name: str, value: str) -> None:
        self._session.status.say("")
        self._session.set_option(name, value)
        self._session.tool.warm_up()
