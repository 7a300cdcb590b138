"""Reading and writing one segment without touching any other.

Slicer keeps segments in shared layers, and its own ways to fill one rework the whole layer and erase whatever lies
underneath. Here each written segment gets a cropped layer of its own, attached as Slicer's Undo attaches one.
"""

from typing import Any

import numpy as np
import slicer
import vtk

import LungNoduleSegLib as lns
from LungNoduleSegLib.terminology import Structure

from .nodes import in_scene
from .patch import Patch
from .space import Space

LABELMAP, SURFACE = "Binary labelmap", "Closed surface"
GEOMETRY = "Reference image geometry"
TERMINOLOGY = "TerminologyEntry"

_SURFACE_VOXELS = 600_000
"""The surface of a mask with a larger box is drawn from fewer voxels, since Slicer is frozen while it is made."""
_REMEMBERED, _REMEMBERED_VOXELS = 64, 50_000_000
_patches: dict[tuple[int, int], Patch] = {}


class Canvas:
    """A segmentation's grid, place and surface settings. Made on the main thread; its methods suit a worker."""

    def __init__(self, node: Any) -> None:
        segmentation = node.GetSegmentation()
        if segmentation.GetSourceRepresentationName() != LABELMAP:
            raise lns.InputError(f"{node.GetName()} is not a labelmap segmentation. Convert it in Segment Editor.")
        self.node, self.space = node, Space(node)
        self._geometry = segmentation.GetConversionParameter(GEOMETRY) or segmentation.DetermineCommonLabelmapGeometry()
        matrix = vtk.vtkMatrix4x4()
        slicer.vtkSegmentationConverter.DeserializeImageGeometry(self._geometry, matrix, [0] * 6)
        self.ijk_to_ras = slicer.util.arrayFromVTKMatrix(matrix)
        self.has_surfaces = segmentation.ContainsRepresentation(SURFACE)
        self._settings = segmentation.SerializeAllConversionParameters()

    def fit(self, patch: Patch) -> Patch:
        """A mask in world coordinates, on the segmentation's grid."""
        return patch.on_grid(self.ijk_to_ras, self.space.transform.GetInverse())

    def surface(self, patch: Patch) -> Any:
        if patch.is_empty:
            return vtk.vtkPolyData()
        spacing_mm = np.linalg.norm(patch.ijk_to_ras[:3, :3], axis=0)
        step_mm = np.cbrt(patch.voxels.size * spacing_mm.prod() / _SURFACE_VOXELS)
        i, j, k = steps = np.maximum(np.round(step_mm / spacing_mm), 1).astype(int)
        sparse = np.diag([*steps, 1.0])
        sparse[:3, 3] = patch.start
        segment, scratch = slicer.vtkSegment(), slicer.vtkSegmentation()
        drawn = Patch(patch.voxels[::k, ::j, ::i], np.zeros(3, int), patch.ijk_to_ras @ sparse)
        segment.AddRepresentation(LABELMAP, drawn.labelmap())
        scratch.DeserializeConversionParameters(self._settings)
        scratch.AddSegment(segment, "only")
        scratch.CreateRepresentation(SURFACE)
        return segment.GetRepresentation(SURFACE)

    def require_unchanged(self) -> None:
        now = Canvas(self.node) if in_scene(self.node) else None
        if now is None or (now._geometry, now.space.stamp) != (self._geometry, self.space.stamp):
            raise lns.InputError("The segmentation was moved or removed during the work, so nothing was written.")


def read_segment(node: Any, segment_id: str) -> Patch:
    """The segment's voxels, in the segmentation's own RAS. They are read once for each change of their layer."""
    segment = node.GetSegmentation().GetSegment(segment_id)
    layer = segment.GetRepresentation(LABELMAP) or slicer.vtkOrientedImageData()
    key = layer.GetMTime(), segment.GetLabelValue()
    patch = _patches.pop(key, None) or Patch.of_labelmap(layer, segment.GetLabelValue())
    _patches[key] = patch
    while len(_patches) > _REMEMBERED or sum(kept.voxels.size for kept in _patches.values()) > _REMEMBERED_VOXELS:
        del _patches[next(iter(_patches))]
    return patch


def write_segment(node: Any, segment_id: str, patch: Patch, surface: Any = None) -> Any:
    """Make a segment hold exactly this patch, which is on the segmentation's grid. A missing segment is added."""
    segmentation, canvas = node.GetSegmentation(), Canvas(node)
    existing = segmentation.GetSegment(segment_id)
    with slicer.util.NodeModify(node):
        if existing and segmentation.IsSharedBinaryLabelmap(segment_id) and not read_segment(node, segment_id).is_empty:
            segmentation.SeparateSegmentLabelmap(segment_id)
        segment = existing or slicer.vtkSegment()
        segment.AddRepresentation(LABELMAP, patch.labelmap())
        segment.SetLabelValue(1)
        if canvas.has_surfaces:
            surface = canvas.surface(patch) if surface is None else surface
            surface.Modified()  # The undo history takes anything older than its own copy for unchanged.
            segment.AddRepresentation(SURFACE, surface)
        if not existing:
            segment.SetName(segment_id)
            segmentation.AddSegment(segment, segment_id)
        logic = slicer.vtkSlicerSegmentationsModuleLogic
        logic.SetSegmentStatus(segment, logic.InProgress)
        node.InvokeCustomModifiedEvent(slicer.vtkSegmentation.SourceRepresentationModified)
        node.InvokeCustomModifiedEvent(slicer.vtkSegmentation.RepresentationModified)
    return segment


def new_segment_id(node: Any) -> str:
    return node.GetSegmentation().GenerateUniqueSegmentID()


def tag_of(segment: Any, name: str) -> str:
    value = vtk.reference("")
    segment.GetTag(name, value)
    return value.get()


def describe(segment: Any, structure: Structure) -> None:
    """Give a segment its name, colour and code."""
    segment.SetName(structure.name)
    segment.SetColor(structure.color)
    segment.SetTag(TERMINOLOGY, structure.slicer_entry)
    segment.NameAutoGeneratedOff()
    segment.ColorAutoGeneratedOff()
    segment.Modified()
