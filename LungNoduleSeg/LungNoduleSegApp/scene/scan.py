"""A volume node as the library's `Volume`, in world coordinates and with no copy."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

import LungNoduleSegLib as lns
from LungNoduleSegLib.progress import Progress

from .nodes import has_voxels, in_scene
from .source import require_even_steps, stacked_files
from .space import RAS_LPS, Space, matrix_of
from .straighten import regular_grid, straightened

_straight: dict[str, tuple[object, np.ndarray]] = {}
_straightening = threading.Lock()


class Scan:
    """Made on the main thread; `volume` may then be called from a worker."""

    def __init__(self, node: Any) -> None:
        if not has_voxels(node):
            raise lns.InputError("Load a chest CT first.")
        image = node.GetImageData()
        if (values := image.GetNumberOfScalarComponents()) != 1:
            raise lns.InputError(f"The image has {values} values a voxel (colour or vector); a CT has one.")
        self.node, self._id, self._space = node, node.GetID(), Space(node)
        scalars, own = image.GetPointData().GetScalars(), vtk.vtkMatrix4x4()
        node.GetIJKToRASMatrix(own)
        self._own = slicer.util.arrayFromVTKMatrix(own)
        self._voxels = vtk_to_numpy(scalars).reshape(image.GetDimensions()[::-1])
        self.stamp = (scalars.GetMTime(), self._own.tobytes(), self._space.stamp)
        """Changes whenever the voxels or their place do."""
        linear = matrix_of(self._space.transform)
        self._files = () if linear is None else stacked_files(node)
        self.is_regular = linear is not None and _is_square(linear @ self._own)
        if linear is not None and self.is_regular:
            self.ijk_to_world, self.shape = linear @ self._own, self._voxels.shape
        else:
            self.ijk_to_world, self.shape = regular_grid(self._voxels.shape, self._own, self._space)

    def volume(self, report: Progress) -> lns.Volume:
        if self._files:
            require_even_steps(self._files)
        voxels = self._voxels
        if not self.is_regular:
            with _straightening:
                stamp, voxels = _straight.get(self._id, (None, voxels))
                if stamp != self.stamp:
                    voxels = straightened(self._voxels, self._own, self._space, (self.ijk_to_world, self.shape), report)
                    _straight[self._id] = self.stamp, voxels
        return lns.Volume.from_array(voxels, RAS_LPS @ self.ijk_to_world)

    def ijk_to_patient(self) -> np.ndarray:
        """The geometry before any registration: with no transform but the DICOM module's for irregular slices."""
        if self.is_regular:
            return self._own
        parent = self.node.GetParentTransformNode()
        if parent and (len(self._space.stamp) > 1 or "acquisition transform" not in parent.GetName()):
            raise lns.InputError("The scan is bent by a transform, so DICOM objects would not fit its images.")
        return self.ijk_to_world

    def require_unchanged(self) -> None:
        """To call before a result is written."""
        if not in_scene(self.node) or Scan(self.node).stamp != self.stamp:
            raise lns.InputError("The scan was changed or removed during the work, so nothing was written.")


def release_removed_scans() -> None:
    """Free the resampled copies of scans that have left the scene."""
    for node_id in list(_straight):
        if slicer.mrmlScene.GetNodeByID(node_id) is None:
            del _straight[node_id]


def _is_square(matrix: np.ndarray) -> bool:
    directions = matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0)
    return bool(np.allclose(directions.T @ directions, np.eye(3), atol=1e-3))
