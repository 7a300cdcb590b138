"""Nodules that belong to no scan, as when a .seg.nrrd is loaded without its scene. The file names no scan."""

from dataclasses import replace
from typing import Any

import numpy as np

from .nodes import file_beside, loaded_cts, nodes_of_class
from .nodules import NoduleSegment, ct_of, give_grid_of, nodules_in
from .scan import Scan
from .segments import GEOMETRY
from .space import Space, apply

_IMPORTED = "imported"
"""The library's word for a mask that does not say how it was made."""
_SAME_GRID_VOXELS = 0.1


def loose_segmentations() -> list[Any]:
    return [node for node in nodes_of_class("vtkMRMLSegmentationNode") if not ct_of(node) and _filled(node)]


def scans_on_grid_of(node: Any) -> list[Any]:
    """The loaded scans that have the segmentation's first voxel at a corner, and its steps along their axes.

    The order and sense of the axes are free: Slicer reverses the slices of some scans as it loads them.
    """
    patch = _filled(node)[0].patch
    probes = np.vstack([np.zeros(3), np.diag(np.maximum(np.abs(patch.stop), 1))])
    world = Space(node).to_world(apply(patch.ijk_to_ras, probes))

    def fits(scan: Scan) -> bool:
        index = apply(np.linalg.inv(scan.ijk_to_world), world)
        corner = np.where(index[0] > 0.5, np.array(scan.shape[::-1]) - 1, 0)
        steps = np.round((index[1:] - index[0]) / probes[1:].diagonal()[:, None])
        is_same_size = np.array_equal(steps @ steps.T, np.eye(3))
        return is_same_size and bool(np.abs(corner + probes @ steps - index).max() < _SAME_GRID_VOXELS)

    return [ct for ct in loaded_cts() if fits(Scan(ct))]


def attach(node: Any, ct: Any) -> None:
    """Make it the scan's, as Segment Editor does with a source volume. A reference grid of its own is kept."""
    for nodule in nodules_in(node):
        if not nodule.has_record:
            nodule.set_record(replace(nodule.record, method=_IMPORTED))
    if not node.GetSegmentation().GetConversionParameter(GEOMETRY):
        give_grid_of(Scan(ct), node)
    node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), ct.GetID())
    node.CreateDefaultDisplayNodes()
    file_beside(node, ct)


def _filled(node: Any) -> list[NoduleSegment]:
    return [nodule for nodule in nodules_in(node) if not nodule.patch.is_empty]
