"""From a click to a nodule's segment. The panel and both nodule effects share it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

import LungNoduleSegLib as lns
from LungNoduleSegLib.progress import Progress

from .clicks import Click, Intent
from .install import onnx_runtime
from .scene.nodules import NoduleSegment, Points, Record
from .scene.patch import Patch, common_box
from .scene.scan import Scan
from .scene.segments import Canvas
from .scene.space import Space, flipped
from .worker import Job, Worker

_DOUBT = "It may be a vessel or other normal tissue: check it."

_REACH_MM = 20.0
"""A correction further than this from the selected nodule's box was meant for something else."""
_SAME_PLACE_MM = 2.0


class Workspace(Protocol):
    """What differs between the panel and the Segment Editor."""

    @property
    def ct(self) -> Any: ...

    @property
    def method(self) -> str: ...

    @property
    def model(self) -> str: ...

    @property
    def nodules(self) -> list[NoduleSegment]: ...

    @property
    def current(self) -> NoduleSegment | None: ...

    def select(self, nodule: NoduleSegment) -> None: ...

    def show_device(self, device: str) -> None: ...

    def new_nodule(self, scan: Scan) -> NoduleSegment:
        """Where a new nodule goes. The segment need not exist yet."""

    def write(self, nodule: NoduleSegment, patch: Patch, record: Record) -> None:
        """As one step that can be undone."""


class NoduleTool:
    def __init__(self, workspace: Workspace, worker: Worker) -> None:
        self._workspace, self._worker = workspace, worker
        self._refused_ras: np.ndarray | None = None

    def warm_up(self) -> None:
        """Install what is missing and load the model, while the user moves to the nodule."""

        def load() -> Job | None:
            model = self._workspace.model
            if not onnx_runtime.has_runtime():
                return None
            return Job("Loading the model", lambda _: lns.load_model(model).device, self._workspace.show_device)

        if self._workspace.method == "network":
            self._worker.submit_later(onnx_runtime.install_runtime)
            self._worker.submit_later(load)

    def click(self, click: Click) -> None:
        ct = self._workspace.ct
        self._worker.submit(lambda: self._prepare(click) if self._workspace.ct is ct else None)

    def adopt(self, scan: Scan, patch: Patch, record: Record) -> None:
        """Make a nodule of a mask, unless it is one already. The mask and the record are in world coordinates."""
        for known in self._workspace.nodules:
            if _mostly_same(patch, known.in_world(scan)):
                return self._select_known(known)
        nodule = self._workspace.new_nodule(scan)
        self._write(nodule, Canvas(nodule.node).fit(patch), record, "added")

    def _prepare(self, click: Click) -> Job | None:
        scan = Scan(self._workspace.ct)
        if self._workspace.method == "network":
            onnx_runtime.require_runtime()
        refused, self._refused_ras = self._refused_ras, None
        if (
            click.intent is Intent.INCLUDE
            and refused is not None
            and np.linalg.norm(click.ras - refused) < _REACH_MM / 2
        ):
            return self._add(scan, click.ras, include=(tuple(click.ras),))
        if click.intent is not Intent.NEW:
            return self._correct(scan, click)
        for nodule in self._workspace.nodules:
            if nodule.patch.holds(Space(nodule.node).from_world(click.ras)):
                self._select_known(nodule)
                return None
        return self._add(scan, click.ras)

    def _segmenter(self, scan: Scan) -> Callable[[Record, Progress], tuple[Patch, Record]]:
        """Takes a record's points in world coordinates, and gives the mask and the completed record."""
        method, model = self._workspace.method, self._workspace.model

        def segment(record: Record, report: Progress) -> tuple[Patch, Record]:
            include, exclude = ([flipped(point) for point in points] for points in (record.include, record.exclude))
            found = lns.segment_nodule(
                scan.volume(report), flipped(record.point), method=method, model=model, include=include, exclude=exclude
            )
            made = replace(
                record, method=found.method, model=found.model, score=found.score, doubtful=bool(found.doubtful)
            )
            return Patch.of_mask(found.mask), made

        return segment

    def _add(self, scan: Scan, ras: np.ndarray, include: Points = ()) -> Job:
        segment = self._segmenter(scan)

        def work(report: Progress) -> tuple[Patch, Record] | str:
            try:
                return segment(Record(tuple(ras), include), report)
            except lns.NoNoduleError as refusal:
                return str(refusal)

        def finish(result: tuple[Patch, Record] | str) -> None:
            if isinstance(result, str):
                self._refused_ras = ras
                raise lns.InputError(f"{result.split('. ')[0]}. If you are sure, Shift+click there.")
            scan.require_unchanged()
            self.adopt(scan, *result)

        return Job("Segmenting the nodule", work, finish)

    def _correct(self, scan: Scan, click: Click) -> Job:
        nodule = self._workspace.current
        if nodule is None or nodule.patch.is_empty:
            raise lns.InputError("Shift+click and Ctrl+click correct the selected nodule. Click a nodule first.")
        canvas, old, record = Canvas(nodule.node), nodule.patch, nodule.record
        is_edited = old.checksum != record.checksum
        if record.point is None or old.distance_mm(record.point) > _SAME_PLACE_MM:
            # Drawn by hand, or moved away from its clicks by hardening a transform.
            record = replace(record, point=tuple(old.middle()), include=(), exclude=())
        if old.distance_mm(canvas.space.from_world(click.ras)) > _REACH_MM:
            raise lns.InputError(f"That is too far from {nodule.name} to correct it. Select the nodule you mean.")
        before = _moved(record, canvas.space.to_world)
        segment = self._segmenter(scan)

        def work(report: Progress) -> tuple[Patch, Patch, Record]:
            patch, record = segment(_with_click(before, click), report)
            new = canvas.fit(patch)
            if not is_edited:
                return new, new, record
            return (
                new,
                _same_change(old.on_grid(canvas.ijk_to_ras), canvas.fit(segment(before, report)[0]), new),
                record,
            )

        def finish(result: tuple[Patch, Patch, Record]) -> None:
            scan.require_unchanged()
            canvas.require_unchanged()
            if not nodule.exists or nodule.patch.checksum != old.checksum:
                raise lns.InputError("The nodule was changed or removed during the work, so nothing was written.")
            new, kept, record = result
            self._write(nodule, new, record, "corrected", kept)

        return Job("Correcting the nodule", work, finish)

    def _write(self, nodule: NoduleSegment, patch: Patch, record: Record, verb: str, kept: Patch | None = None) -> None:
        if (kept or patch).is_empty:
            raise lns.InputError("The nodule covers no voxel of this segmentation's grid, so nothing was written.")
        record = replace(_moved(record, Space(nodule.node).from_world), checksum=patch.checksum)
        self._workspace.write(nodule, kept or patch, record)
        self._workspace.select(nodule)
        display = nodule.node.GetDisplayNode()
        display.SetVisibility(True)
        display.SetSegmentVisibility(nodule.segment_id, True)
        doubt = f" {_DOUBT}" if record.doubtful else ""
        self._worker.status.say(f"{nodule.name} {verb}.{doubt}", warning=record.doubtful)

    def _select_known(self, nodule: NoduleSegment) -> None:
        self._workspace.select(nodule)
        self._worker.status.say(f"That is {nodule.name}, now selected. Shift+click or Ctrl+click corrects it.")


def _moved(record: Record, move: Callable[[Any], np.ndarray]) -> Record:
    (point,), include, exclude = (
        tuple(tuple(move(point).tolist()) for point in points)
        for points in ((record.point,), record.include, record.exclude)
    )
    return replace(record, point=point, include=include, exclude=exclude)


def _with_click(record: Record, click: Click) -> Record:
    """The latest word counts: a correction drops earlier ones in the same place."""
    include, exclude = (
        tuple(point for point in points if np.linalg.norm(click.ras - point) > _SAME_PLACE_MM)
        for points in (record.include, record.exclude)
    )
    if click.intent is Intent.INCLUDE:
        return replace(record, include=(*include, tuple(click.ras)), exclude=exclude)
    return replace(record, include=include, exclude=(*exclude, tuple(click.ras)))


def _same_change(edited: Patch, before: Patch, after: Patch) -> Patch:
    """Carry a correction over to a mask that was edited by hand, keeping the edits everywhere else."""
    start, stop = common_box(edited, before, after)
    own, old, new = (patch.within(start, stop) for patch in (edited, before, after))
    return Patch.cropped(np.where(old == new, own, new), start, after.ijk_to_ras)


def _mostly_same(first: Patch, second: Patch) -> bool:
    shared = np.count_nonzero(first.voxels & second.within(first.start, first.stop))
    return bool(2 * shared > max(np.count_nonzero(first.voxels), np.count_nonzero(second.voxels)))
