"""Click a nodule, or split a region into classes of attenuation, with a logistic-type mixture."""

from dataclasses import replace
from typing import Any, ClassVar

import qt
from LungNoduleSegApp.picture import pixmap_of
from LungNoduleSegApp.scene.patch import Patch
from LungNoduleSegApp.scene.scan import Scan
from LungNoduleSegApp.scene.segments import Canvas
from LungNoduleSegApp.worker import Job

import LungNoduleSegLib as lns
from LungNoduleSegLib.progress import Progress
from LungNoduleSegLib.terminology import TISSUE

from .effect import Part
from .nodule_effect import CLICK_HELP, NoduleEffect

_MODES = {"nodule": "Click a nodule", "segment": "Split the selected segment", "lungs": "Split both lungs"}
_MAX_CLASSES, _MAX_SMOOTHING_MM = 8, 10
"""The library's limits, repeated so that building the editor does not import it."""
_PICTURE_PX = (400, 260)


class LogisticMixtureEffect(NoduleEffect):
    NAME = "Logistic mixture"
    DEFAULTS: ClassVar = {"Mode": "nodule", "Classes": 0, "SmoothingMm": 0}
    method = "mixture"

    def helpText(self) -> str:
        return (
            "<html>Segment a nodule, or split a region into tissue classes, from the histogram alone<br>."
            f"{CLICK_HELP}<p>Splitting makes one segment for each class of attenuation and shows the fitted "
            "histogram. Splitting the same region again replaces its classes.</p></html>"
        )

    def add_options(self) -> None:
        effect = self.scriptedEffect
        self.mode, self.classes, self.smoothing = qt.QComboBox(), qt.QSpinBox(), qt.QSpinBox()
        self.mode.addItems(list(_MODES.values()))
        self.mode.connect("activated(int)", lambda index: effect.setParameter("Mode", list(_MODES)[index]))
        self.classes.maximum, self.classes.specialValueText = _MAX_CLASSES, "automatic"
        self.classes.connect("valueChanged(int)", lambda value: effect.setParameter("Classes", value))
        self.smoothing.maximum, self.smoothing.suffix = _MAX_SMOOTHING_MM, " mm"
        self.smoothing.toolTip = "Lets neighbouring voxels vote, which removes the speckle of noise."
        self.smoothing.connect("valueChanged(int)", lambda value: effect.setParameter("SmoothingMm", value))
        self.apply, self.histogram, self.splitting = self.apply_button(self._prepare), qt.QLabel(), qt.QWidget()
        form = qt.QFormLayout(self.splitting)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Classes:", self.classes)
        form.addRow("Smoothing:", self.smoothing)
        form.addRow(self.apply)
        form.addRow(self.histogram)
        effect.addLabeledOptionsWidget("Task:", self.mode)
        effect.addOptionsWidget(self.splitting)

    def updateGUIFromMRML(self) -> None:
        mode = self.option("Mode")
        self.mode.currentIndex = list(_MODES).index(mode)
        self.splitting.visible = mode != "nodule"
        for box, key in ((self.classes, "Classes"), (self.smoothing, "SmoothingMm")):
            was_blocked = box.blockSignals(True)
            box.value = int(self.option(key))
            box.blockSignals(was_blocked)

    def deactivate(self) -> None:
        super().deactivate()
        self.histogram.clear()

    def processInteractionEvents(self, interactor: Any, event: int, view: Any) -> bool:
        is_clicking = self.option("Mode") == "nodule"
        return is_clicking and super().processInteractionEvents(interactor, event, view)

    def _prepare(self) -> Job:
        scan, canvas = Scan(self.ct), Canvas(self.settings.GetSegmentationNode())
        classes, smoothing_mm = (int(self.option(key)) for key in ("Classes", "SmoothingMm"))
        region, role, name = None, "classes.", "Lungs"
        if self.option("Mode") == "segment":
            selected = self.selected
            if not selected.exists or selected.patch.is_empty:
                raise lns.InputError("Select a segment that holds the region to split.")
            region, role, name = selected.patch, f"classes of {selected.segment_id}.", selected.name

        def work(report: Progress) -> tuple[list[Part], Any]:
            from LungNoduleSegLib import mixture

            tissues = mixture.classify_tissues(
                scan.volume(report),
                region and region.on_grid(scan.ijk_to_world, canvas.space.transform).volume(),
                classes=classes or None,
                smoothing_mm=smoothing_mm,
                progress=lambda done, step: report(0.7 * done, step),
            )
            parts: list[Part] = []
            for kind in tissues.classes:
                report(0.7 + 0.3 * len(parts) / len(tissues.classes), "Making the segments")
                red, green, blue = (channel / 255 for channel in kind.colour)
                structure = replace(TISSUE, name=f"{name}: {kind.name}", color=(red, green, blue))
                mask = Patch.of_mask(tissues.labels, kind.label)
                parts.append(Part.on(canvas, f"{role}{kind.label}", structure, mask))
            return parts, mixture.draw_histogram(tissues, size=_PICTURE_PX)

        def finish(result: tuple[list[Part], Any]) -> None:
            self.require_unchanged(scan, canvas)
            parts, picture = result
            written = self.write_parts(parts, stale_role_prefix=role)
            self.histogram.setPixmap(pixmap_of(picture))
            self.status.say(f"{name}: {len(written)} {'class' if len(written) == 1 else 'classes'}.")

        return Job("Fitting the mixture", work, finish)
