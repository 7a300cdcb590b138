"""What the three effects share: loading, options in the scene, background work and writing several segments."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import qt
import slicer
from LungNoduleSegApp.scene.masking import masked
from LungNoduleSegApp.scene.nodes import file_beside
from LungNoduleSegApp.scene.patch import Patch
from LungNoduleSegApp.scene.scan import Scan
from LungNoduleSegApp.scene.segments import Canvas, describe, new_segment_id, tag_of, write_segment
from LungNoduleSegApp.status import Status
from LungNoduleSegApp.worker import Job, Worker
from SegmentEditorEffects import AbstractScriptedSegmentEditorEffect

import LungNoduleSegLib as lns
from LungNoduleSegLib.terminology import Structure

NOT_EDITABLE = "The result lies outside the editable area, so nothing was written. See Masking, below."
CHOSE_ANOTHER = "Another scan or segmentation was chosen during the work, so nothing was written."
_ROLE = "LungNoduleSeg.Role"


@dataclass(frozen=True)
class Part:
    """One of the segments that an effect makes at once."""

    role: str
    """Applying the effect again replaces the segment that has this role."""
    structure: Structure
    patch: Patch
    surface: Any

    @classmethod
    def on(cls, canvas: Canvas, role: str, structure: Structure, mask: Patch) -> "Part":
        """Of a mask in world coordinates. It suits a worker, where making the surface holds up nothing."""
        patch = canvas.fit(mask)
        return cls(role, structure, patch, canvas.surface(patch) if canvas.has_surfaces else None)


class Effect(AbstractScriptedSegmentEditorEffect):
    NAME: ClassVar[str]
    DEFAULTS: ClassVar[dict[str, str | int]] = {}

    def __init__(self, scriptedEffect: Any) -> None:
        scriptedEffect.name = scriptedEffect.title = self.NAME
        scriptedEffect.perSegment = scriptedEffect.requireSegments = False
        super().__init__(scriptedEffect)

    @classmethod
    def new_adaptor(cls) -> Any:
        import qSlicerSegmentationsEditorEffectsPythonQt as effects

        adaptor = effects.qSlicerSegmentEditorScriptedEffect(None)
        adaptor.setPythonSource(Path(inspect.getfile(cls)).as_posix())
        return adaptor

    def clone(self) -> Any:
        return self.new_adaptor()

    def icon(self) -> qt.QIcon:
        return qt.QIcon(str(Path(inspect.getfile(type(self))).with_suffix(".png")))

    def setMRMLDefaults(self) -> None:
        for key, value in self.DEFAULTS.items():
            self.scriptedEffect.setParameterDefault(key, value)

    def option(self, key: str) -> str:
        """Closing the scene clears the options, and the editor need not set the defaults again."""
        effect = self.scriptedEffect
        return effect.parameter(key) if effect.parameterDefined(key) else str(self.DEFAULTS[key])

    def setupOptionsFrame(self) -> None:
        self.status = Status()
        self.worker = Worker(self.status)
        self.add_options()
        self.scriptedEffect.addOptionsWidget(self.status.widget)

    def add_options(self) -> None:
        raise NotImplementedError

    def apply_button(self, prepare: Callable[[], Job]) -> qt.QPushButton:
        """It does nothing while work runs."""
        button = qt.QPushButton("Apply")
        button.connect("clicked()", lambda: None if self.worker.is_busy else self.worker.submit(prepare))
        return button

    def deactivate(self) -> None:
        self.worker.cancel()
        self.status.say("")

    def cleanup(self) -> None:
        self.worker.cancel()

    @property
    def settings(self) -> Any:
        return self.scriptedEffect.parameterSetNode()

    @property
    def ct(self) -> Any:
        return self.settings.GetSourceVolumeNode() if self.settings else None

    def require_unchanged(self, scan: Scan, canvas: Canvas) -> None:
        """The editor's undo history and masking belong to the segmentation that it shows now."""
        scan.require_unchanged()
        canvas.require_unchanged()
        if self.ct is not scan.node or self.settings.GetSegmentationNode() is not canvas.node:
            raise lns.InputError(CHOSE_ANOTHER)

    def write_parts(self, parts: list[Part], *, stale_role_prefix: str | None = None) -> list[str]:
        """As one step that can be undone. Returns the segments' IDs. Others whose role has the prefix are removed."""
        node = self.settings.GetSegmentationNode()
        segmentation = node.GetSegmentation()
        roles = {tag_of(segmentation.GetSegment(found), _ROLE): found for found in segmentation.GetSegmentIDs()}
        patches = [masked(self.settings, roles.get(part.role, ""), part.patch) for part in parts]
        if all(patch.is_empty for patch in patches):
            raise lns.InputError(NOT_EDITABLE)
        self.scriptedEffect.saveStateForUndo()
        written = []
        with slicer.util.NodeModify(node):
            for part, patch in zip(parts, patches, strict=True):
                if patch.is_empty and part.role not in roles:
                    continue
                segment_id = roles.pop(part.role, None) or new_segment_id(node)
                segment = write_segment(node, segment_id, patch, part.surface if patch is part.patch else None)
                segment.SetTag(_ROLE, part.role)
                describe(segment, part.structure)
                written.append(segment_id)
            for role, segment_id in roles.items():
                if stale_role_prefix and role.startswith(stale_role_prefix):
                    segmentation.RemoveSegment(segment_id)
        file_beside(node, self.ct)
        return written
