"""A search's candidates, in a segmentation of their own. They are no nodules, so no table or export holds them."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import quote, unquote

import slicer

from LungNoduleSegLib.terminology import candidate_name

from .nodes import nodes_of_class
from .nodules import CT_ROLE, NoduleSegment, add_segmentation
from .patch import Patch
from .scan import Scan
from .segments import Canvas, new_segment_id, tag_of, write_segment
from .space import Space

_SEARCHED_ROLE, _SEARCH, _TAG = "LungNoduleSegSearchedCT", "LungNoduleSeg.Search", "LungNoduleSeg.Candidate"
_COLOR = (1.0, 0.85, 0.1)


@dataclass(frozen=True)
class Search:
    default_percent: int
    """The detector's own threshold."""
    measured: dict[str, str]
    """For each threshold in percent, what the detector was measured to find at it."""


@dataclass(frozen=True)
class Details:
    score: float
    method: str
    model: str | None
    size: str
    rejected: bool = False


@dataclass(frozen=True)
class Candidate(NoduleSegment):
    @property
    def details(self) -> Details:
        return Details(**json.loads(unquote(tag_of(self.segment, _TAG))))

    def set_details(self, details: Details) -> None:
        self.segment.SetTag(_TAG, quote(json.dumps(asdict(details)), safe=' "{}[],:'))
        self.segment.Modified()

    @property
    def middle_ras(self) -> Any:
        return Space(self.node).to_world(self.patch.middle())

    def nodule_among(self, nodules: list[NoduleSegment]) -> NoduleSegment | None:
        """The nodule that it was accepted as, or that the reader had segmented there already."""
        ras = self.middle_ras
        return next((nodule for nodule in nodules if nodule.patch.holds(Space(nodule.node).from_world(ras))), None)


def searches() -> dict[Any, Any]:
    """Each segmentation of candidates, with its scan."""
    nodes = nodes_of_class("vtkMRMLSegmentationNode")
    return {node: node.GetNodeReference(_SEARCHED_ROLE) for node in nodes if node.GetAttribute(_SEARCH)}


def search_node(ct: Any) -> Any:
    return next((node for node, searched in searches().items() if ct is not None and searched is ct), None)


def search_of(node: Any) -> Search:
    return Search(**json.loads(unquote(node.GetAttribute(_SEARCH))))


def candidates_in(node: Any) -> list[Candidate]:
    """Best first."""
    segments = (Candidate(node, segment_id) for segment_id in node.GetSegmentation().GetSegmentIDs())
    found = [one for one in segments if tag_of(one.segment, _TAG) and not one.patch.is_empty]
    return sorted(found, key=lambda one: -one.details.score)


def write_search(scan: Scan, search: Search, found: list[tuple[Patch, Details]]) -> None:
    """Replace the scan's earlier search. What was rejected then stays rejected."""
    rejected = []
    if earlier := search_node(scan.node):
        rejected = [one.middle_ras for one in candidates_in(earlier) if one.details.rejected]
        slicer.mrmlScene.RemoveNode(earlier)
    node = add_segmentation(scan)
    with slicer.util.NodeModify(node):
        node.SetName(f"{scan.node.GetName()} unreviewed candidates")
        node.RemoveNodeReferenceIDs(CT_ROLE)
        node.SetNodeReferenceID(_SEARCHED_ROLE, scan.node.GetID())
        node.SetAttribute(_SEARCH, quote(json.dumps(asdict(search))))
        node.GetDisplayNode().SetVisibility2DFill(False)
        canvas = Canvas(node)
        for number, (patch, details) in enumerate(found, start=1):
            candidate = Candidate(node, new_segment_id(node))
            segment = write_segment(node, candidate.segment_id, canvas.fit(patch))
            segment.SetName(candidate_name(number))
            segment.SetColor(_COLOR)
            candidate.set_details(replace(details, rejected=any(map(patch.holds, rejected))))


def show_only(candidates: list[Candidate]) -> None:
    """Hide every other candidate in the scene. Only changes are made, since each one refreshes the panel."""
    for node in searches():
        if display := node.GetDisplayNode():
            for segment_id in node.GetSegmentation().GetSegmentIDs():
                wanted = Candidate(node, segment_id) in candidates
                if bool(display.GetSegmentVisibility(segment_id)) != wanted:
                    display.SetSegmentVisibility(segment_id, wanted)
