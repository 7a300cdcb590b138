"""An effect in which a click segments a nodule."""

from typing import Any

import vtk
from LungNoduleSegApp.clicks import HINT, read_click
from LungNoduleSegApp.model_picker import DEFAULT_MODEL
from LungNoduleSegApp.nodule_tool import NoduleTool
from LungNoduleSegApp.scene.masking import masked
from LungNoduleSegApp.scene.nodes import file_beside
from LungNoduleSegApp.scene.nodules import NoduleSegment, Record, nodules_in
from LungNoduleSegApp.scene.patch import Patch
from LungNoduleSegApp.scene.scan import Scan
from LungNoduleSegApp.scene.segments import new_segment_id

import LungNoduleSegLib as lns

from .effect import CHOSE_ANOTHER, NOT_EDITABLE, Effect

CLICK_HELP = (
    f"<p>{HINT}</p><p>The nodule goes into the selected segment if that is empty, and into a new one otherwise. "
    "The editable area and intensity range apply. Other segments are never erased.</p>"
)


class NoduleEffect(Effect):
    """Also the `Workspace` of its tool."""

    method: str

    def setupOptionsFrame(self) -> None:
        super().setupOptionsFrame()
        self.tool = NoduleTool(self, self.worker)

    def processInteractionEvents(self, interactor: Any, event: int, view: Any) -> bool:
        if event not in (vtk.vtkCommand.LeftButtonPressEvent, vtk.vtkCommand.LeftButtonDoubleClickEvent):
            return False
        click = read_click(interactor, view)
        if click and event == vtk.vtkCommand.LeftButtonPressEvent:
            self.tool.click(click)
        return click is not None

    @property
    def model(self) -> str:
        return DEFAULT_MODEL

    @property
    def nodules(self) -> list[NoduleSegment]:
        node = self.settings.GetSegmentationNode()
        return nodules_in(node) if node else []

    @property
    def selected(self) -> NoduleSegment:
        return NoduleSegment(self.settings.GetSegmentationNode(), self.settings.GetSelectedSegmentID() or "")

    @property
    def current(self) -> NoduleSegment | None:
        return self.selected if self.selected.is_nodule else None

    def select(self, nodule: NoduleSegment) -> None:
        self.settings.SetSelectedSegmentID(nodule.segment_id)

    def show_device(self, device: str) -> None:
        """Only the network has one."""

    def new_nodule(self, scan: Scan) -> NoduleSegment:
        selected = self.selected
        if selected.node is None or self.ct is not scan.node:
            raise lns.InputError(CHOSE_ANOTHER)
        if selected.exists and selected.patch.is_empty:
            return selected
        return NoduleSegment(selected.node, new_segment_id(selected.node))

    def write(self, nodule: NoduleSegment, patch: Patch, record: Record) -> None:
        if nodule.node is not self.settings.GetSegmentationNode():
            raise lns.InputError(CHOSE_ANOTHER)
        patch = masked(self.settings, nodule.segment_id, patch)
        if patch.is_empty:
            raise lns.InputError(NOT_EDITABLE)
        self.scriptedEffect.saveStateForUndo()
        nodule.write(self.ct, patch, record)
        file_beside(nodule.node, self.ct)
