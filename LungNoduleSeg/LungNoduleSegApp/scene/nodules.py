"""Nodules as segments. All that is known of one is in its segment's tags, so it is saved and undone with it."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, fields, replace
from itertools import count
from typing import Any
from urllib.parse import quote, unquote

import slicer

from LungNoduleSegLib.terminology import NODULE, numbered_nodule

from .nodes import file_beside, in_scene, nodes_of_class
from .patch import Patch, geometry
from .scan import Scan
from .segments import GEOMETRY, TERMINOLOGY, describe, read_segment, tag_of, write_segment
from .space import Space

CT_ROLE = "LungNoduleSegCT"
"""A segmentation's reference to the scan whose nodules it holds."""

_TAG = "LungNoduleSeg.Nodule"
_DEFAULT_NAME = re.compile(r"Segment(_\d+)?")

Points = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Record:
    """How a nodule came about. Points are in the segmentation's own RAS, so they move with it."""

    point: tuple[float, ...] | None = None
    """None for a nodule drawn by hand."""
    include: Points = ()
    exclude: Points = ()
    method: str = "manual"
    model: str | None = None
    score: float | None = None
    doubtful: bool = False
    checksum: int | None = None
    """Of the mask as the method gave it."""
    lobe: str | None = None
    nodule_type: str | None = None
    """This and the lobe are the reader's own."""


@dataclass(frozen=True)
class NoduleSegment:
    node: Any
    segment_id: str

    @property
    def exists(self) -> bool:
        return in_scene(self.node) and self.segment is not None

    @property
    def segment(self) -> Any:
        return self.node.GetSegmentation().GetSegment(self.segment_id)

    @property
    def ct(self) -> Any:
        return ct_of(self.node)

    @property
    def name(self) -> str:
        return self.segment.GetName()

    @property
    def is_nodule(self) -> bool:
        """Whether it was segmented here, or drawn by hand and given the code of a nodule.

        The editor's Add button copies the last segment's code, so an empty segment with the code is none yet.
        """
        if not self.exists:
            return False
        has_code = f"~{NODULE.type.scheme}^{NODULE.type.value}^" in tag_of(self.segment, TERMINOLOGY)
        return self.has_record or (has_code and not self.patch.is_empty)

    @property
    def has_record(self) -> bool:
        return self.exists and bool(tag_of(self.segment, _TAG))

    @property
    def record(self) -> Record:
        saved = json.loads(unquote(tag_of(self.segment, _TAG)) or "{}")
        return Record(**{field.name: saved[field.name] for field in fields(Record) if field.name in saved})

    @property
    def patch(self) -> Patch:
        return read_segment(self.node, self.segment_id)

    @property
    def is_edited(self) -> bool:
        return self.record.checksum not in (None, self.patch.checksum)

    def in_world(self, scan: Scan) -> Patch:
        """The mask on the scan's grid."""
        return self.patch.on_grid(scan.ijk_to_world, Space(self.node).transform)

    def set_record(self, record: Record) -> None:
        # Quoted, because a .seg.nrrd file separates tags with "|".
        self.segment.SetTag(_TAG, quote(json.dumps(asdict(record)), safe=' "{}[],:'))
        self.segment.Modified()

    def write(self, ct: Any, patch: Patch, record: Record) -> None:
        """Set the voxels. A segment that becomes a nodule gets the code, and a name unless the user gave it one."""
        is_new, names = not self.has_record, {nodule.name for nodule in nodules_of(ct)}
        own_name = self.name if self.exists and not _DEFAULT_NAME.fullmatch(self.name) else None
        with slicer.util.NodeModify(self.node):
            segment = write_segment(self.node, self.segment_id, patch)
            if is_new:
                kind = next(kind for kind in map(numbered_nodule, count(len(names) + 1)) if kind.name not in names)
                describe(segment, replace(kind, name=own_name or kind.name))
            self.set_record(record)
            self.node.SetNodeReferenceID(CT_ROLE, ct.GetID())


def ct_of(node: Any) -> Any:
    """For a segmentation that was only ever drawn by hand, the scan that Segment Editor began it on."""
    return node.GetNodeReference(CT_ROLE) or node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole())


def segmentations_of(ct: Any) -> list[Any]:
    return [node for node in nodes_of_class("vtkMRMLSegmentationNode") if ct is not None and ct_of(node) is ct]


def nodules_in(node: Any) -> list[NoduleSegment]:
    segments = (NoduleSegment(node, segment_id) for segment_id in node.GetSegmentation().GetSegmentIDs())
    return [segment for segment in segments if segment.is_nodule]


def nodules_of(ct: Any) -> list[NoduleSegment]:
    return [nodule for node in segmentations_of(ct) for nodule in nodules_in(node)]


def show_only_nodules_of(ct: Any) -> None:
    """Another scan's outlines would lie on the wrong tissue."""
    for node in nodes_of_class("vtkMRMLSegmentationNode"):
        if ct_of(node) and (node.GetNodeReference(CT_ROLE) or nodules_in(node)):
            node.SetDisplayVisibility(ct_of(node) is ct)


def add_segmentation(scan: Scan) -> Any:
    """An empty segmentation on the scan's grid, which moves with the scan."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", f"{scan.node.GetName()} nodules")
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.2)
    if scan.is_regular:
        node.SetAndObserveTransformNodeID(scan.node.GetTransformNodeID())
    give_grid_of(scan, node)
    node.SetNodeReferenceID(CT_ROLE, scan.node.GetID())
    file_beside(node, scan.node)
    return node


def give_grid_of(scan: Scan, node: Any) -> None:
    """Set the grid on which a segmentation is edited."""
    node.SetReferenceImageGeometryParameterFromVolumeNode(scan.node)
    if not scan.is_regular:
        grid = geometry(scan.ijk_to_world, (0, 0, 0), scan.shape[::-1])
        text = slicer.vtkSegmentationConverter.SerializeImageGeometry(grid)
        node.GetSegmentation().SetConversionParameter(GEOMETRY, text)


def all_nodules() -> list[NoduleSegment]:
    """Of every scan in the scene."""
    return [nodule for ct in nodes_of_class("vtkMRMLScalarVolumeNode") for nodule in nodules_of(ct)]
