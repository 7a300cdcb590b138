"""The right lung, the left lung and the central airways, with one button."""

from typing import ClassVar

import qt
from LungNoduleSegApp.scene.patch import Patch
from LungNoduleSegApp.scene.scan import Scan
from LungNoduleSegApp.scene.segments import Canvas
from LungNoduleSegApp.worker import Job

import LungNoduleSegLib as lns
from LungNoduleSegLib.progress import Progress
from LungNoduleSegLib.terminology import AIRWAYS, LUNG_STRUCTURES

from .effect import Effect, Part


class LungsEffect(Effect):
    NAME = "Lungs"
    DEFAULTS: ClassVar = {"Airways": 1}

    def helpText(self) -> str:
        return (
            "<html>Segment the right lung, the left lung and the central airways of a chest CT<br>."
            "<p>Vessels, nodules and masses count as lung. Applying again replaces these segments. "
            "The editable area and intensity range apply. Other segments are never erased.</p></html>"
        )

    def add_options(self) -> None:
        self.airways, self.apply = qt.QCheckBox("Also the central airways"), self.apply_button(self._prepare)
        self.airways.connect("clicked(bool)", lambda on: self.scriptedEffect.setParameter("Airways", int(on)))
        self.scriptedEffect.addOptionsWidget(self.airways)
        self.scriptedEffect.addOptionsWidget(self.apply)

    def updateGUIFromMRML(self) -> None:
        self.airways.checked = self.option("Airways") == "1"

    def _prepare(self) -> Job:
        scan, canvas = Scan(self.ct), Canvas(self.settings.GetSegmentationNode())
        with_airways = self.option("Airways") == "1"

        def work(report: Progress) -> list[Part]:
            labels = lns.segment_lungs(scan.volume(report), progress=lambda done, step: report(0.8 * done, step))
            parts = []
            for label, kind in LUNG_STRUCTURES.items():
                if kind is AIRWAYS and not with_airways:
                    continue
                report(0.74 + 0.06 * label, "Making the segments")
                parts.append(Part.on(canvas, f"lungs.{label}", kind, Patch.of_mask(labels, label)))
            return parts

        def finish(parts: list[Part]) -> None:
            self.require_unchanged(scan, canvas)
            display = canvas.node.GetDisplayNode()
            for segment_id in self.write_parts(parts):  # Faint, so that nodules show through.
                display.SetSegmentOpacity2DFill(segment_id, 0.25)
                display.SetSegmentOpacity3D(segment_id, 0.2)
            missing = [part.structure.name.lower() for part in parts if part.patch.is_empty]
            self.status.say(f"Not found: {', '.join(missing)}." if missing else "Done.", warning=bool(missing))

        return Job("Finding the lungs", work, finish)
