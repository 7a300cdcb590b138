"""The panel's state. The scene is the truth: this follows it, and tells the sections when to show it again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import slicer

import LungNoduleSegLib as lns

from ..model_picker import DEFAULT_MODEL
from ..nodule_tool import NoduleTool
from ..scene.camera import centre_3d_views
from ..scene.nodes import loaded_cts, nodes_of_class
from ..scene.nodules import (
    CT_ROLE,
    NoduleSegment,
    Record,
    add_segmentation,
    nodules_of,
    segmentations_of,
    show_only_nodules_of,
)
from ..scene.patch import Patch
from ..scene.scan import Scan, release_removed_scans
from ..scene.segments import GEOMETRY, new_segment_id
from ..scene.space import Space
from ..scene.undo import State, Step
from ..status import Status
from ..worker import Worker, new_timer
from .measurer import Measurer

_SETTLE_MS = 200
"""Changes made elsewhere, such as brush strokes, come in bursts."""
_UNDO_STEPS = 50


class Session(slicer.util.VTKObservationMixin):
    """Also the `Workspace` of the panel's nodule tool."""

    def __init__(self, parameter_node: Callable[[], Any]) -> None:
        super().__init__()
        self._parameter_node = parameter_node
        self.is_open = False
        self.status = Status()
        self.worker = Worker(self.status)
        self.tool, self.device = NoduleTool(self, self.worker), ""
        self.measurer = Measurer(self.status, self.refresh_soon)
        self.listeners: list[Callable[[], None]] = []
        self.on_scene_close: list[Callable[[], None]] = []
        self._steps: list[Step] = []
        self._seen: set[str] = set()
        self._watched: list[tuple[Any, int]] = []
        self._timer = new_timer(self.status.widget, self.refresh)
        scene = slicer.mrmlScene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self.addObserver(scene, event, self._scene_changed)
        self.addObserver(scene, scene.StartCloseEvent, self._scene_closing)
        self.addObserver(scene, scene.EndImportEvent, self._scene_imported)
        self._scene_imported()

    def close(self) -> None:
        self._scene_closing()
        self.removeObservers()

    @property
    def ct(self) -> Any:
        return self._parameter_node().GetNodeReference("CT")

    def choose_ct(self, node: Any) -> None:
        if node is not self.ct:
            self.worker.cancel()
            self.status.say("")
            self._parameter_node().SetNodeReferenceID("CT", node.GetID() if node else None)
        self.refresh_soon()

    @property
    def method(self) -> str:
        return self.option("Method") or "network"

    @property
    def model(self) -> str:
        return self.option("Model") or DEFAULT_MODEL

    def show_device(self, device: str) -> None:
        self.device = device
        self.refresh_soon()

    def option(self, name: str) -> str:
        """Empty if it was never set."""
        return self._parameter_node().GetParameter(name)

    def set_option(self, name: str, value: str) -> None:
        self._parameter_node().SetParameter(name, value)
        self.refresh_soon()

    @property
    def nodules(self) -> list[NoduleSegment]:
        return nodules_of(self.ct)

    @property
    def current(self) -> NoduleSegment | None:
        """The selected nodule, or else the last."""
        saved, nodules = self._parameter_node(), self.nodules
        selected = NoduleSegment(saved.GetNodeReference("Segmentation"), saved.GetParameter("Segment"))
        return selected if selected in nodules else nodules[-1] if nodules else None

    def select(self, nodule: NoduleSegment) -> None:
        self._parameter_node().SetNodeReferenceID("Segmentation", nodule.node.GetID())
        self.set_option("Segment", nodule.segment_id)

    def new_nodule(self, scan: Scan) -> NoduleSegment:
        own = (node for node in segmentations_of(scan.node) if node.GetNodeReference(CT_ROLE))
        node = next(own, None) or add_segmentation(scan)
        return NoduleSegment(node, new_segment_id(node))

    def write(self, nodule: NoduleSegment, patch: Patch, record: Record) -> None:
        is_first = nodule.node.GetSegmentation().GetNumberOfSegments() == 0
        with self.undoable(nodule):
            nodule.write(self.ct, patch, record)
        if is_first:
            nodule.node.CreateClosedSurfaceRepresentation()
            centre_3d_views(Space(nodule.node).to_world(patch.middle()))

    def annotate(self, nodule: NoduleSegment, **details: Any) -> None:
        with self.undoable(nodule):
            nodule.set_record(replace(nodule.record, **details))

    def delete(self, nodule: NoduleSegment) -> None:
        self.status.say(f"{nodule.name} deleted. Undo brings it back.")
        with self.undoable(nodule):
            nodule.node.GetSegmentation().RemoveSegment(nodule.segment_id)

    @property
    def can_undo(self) -> bool:
        return bool(self._own_steps())

    def undo(self) -> None:
        """Work that is still running is the last action, so that is what is taken back."""
        if self.worker.is_busy:
            self.worker.cancel()
            self.status.say("Cancelled.")
        elif steps := self._own_steps():
            self._steps = [step for step in self._steps if step is not steps[-1]]
            try:
                steps[-1].undo()
            except lns.InputError as error:
                self.status.say(str(error), warning=True)
            else:
                self.status.say("Undone.")
            self.select(steps[-1].nodule)

    def refresh_soon(self) -> None:
        self._timer.start(0)

    def refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        release_removed_scans()
        if self.is_open:
            self._follow_loaded_scans()
        self._watch()
        self.measurer.update()
        for listener in self.listeners:
            listener()

    @contextmanager
    def undoable(self, nodule: NoduleSegment) -> Iterator[None]:
        before = State.of(nodule)
        yield
        grid = nodule.node.GetSegmentation().GetConversionParameter(GEOMETRY)
        self._steps = [*self._steps, Step(nodule, before, State.of(nodule), grid)][-_UNDO_STEPS:]
        self.refresh_soon()

    def _own_steps(self) -> list[Step]:
        """Those on the scan that is shown."""
        nodes = segmentations_of(self.ct)
        return [step for step in self._steps if step.nodule.node in nodes]

    def _follow_loaded_scans(self) -> None:
        """Move to a CT that was just loaded, as the slice views do. With none chosen, take the one in view."""
        cts = loaded_cts()
        shown = {node.GetBackgroundVolumeID() for node in nodes_of_class("vtkMRMLSliceCompositeNode")}
        candidates = [ct for ct in cts if ct.GetID() in shown and (self.ct is None or ct.GetID() not in self._seen)]
        self._seen = {ct.GetID() for ct in cts}
        if candidates or (cts and self.ct is None):
            self.choose_ct((candidates or cts)[-1])
            show_only_nodules_of(self.ct)

    def _watch(self) -> None:
        segmentation = slicer.vtkSegmentation
        events = {
            "vtkMRMLSegmentationNode": (
                segmentation.SegmentAdded,
                segmentation.SegmentRemoved,
                segmentation.SegmentModified,
                segmentation.SourceRepresentationModified,
                slicer.vtkMRMLDisplayableNode.DisplayModifiedEvent,
            ),
            "vtkMRMLScalarVolumeNode": (slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,),
        }
        self._unwatch()
        self._watched = [
            (node, node.AddObserver(event, self._scene_changed))
            for name, own in events.items()
            for node in nodes_of_class(name)
            for event in (*own, "ModifiedEvent", slicer.vtkMRMLTransformableNode.TransformModifiedEvent)
        ]

    def _unwatch(self) -> None:
        """Not through the mixin, which would keep a removed scan in memory."""
        for node, tag in self._watched:
            node.RemoveObserver(tag)
        self._watched = []

    def _scene_changed(self, *_: Any) -> None:
        if not self._timer.active:
            self._timer.start(_SETTLE_MS)

    def _scene_imported(self, *_: Any) -> None:
        """A saved scene brings its own choice of scan."""
        self._seen = {ct.GetID() for ct in loaded_cts()}

    def _scene_closing(self, *_: Any) -> None:
        for listener in self.on_scene_close:
            listener()
        self.worker.cancel()
        self.measurer.clear()
        self._unwatch()
        self._timer.stop()
        self._steps, self._seen = [], set()
        self.status.say("")
