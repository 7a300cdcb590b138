"""Where the views look."""

from typing import Any

import numpy as np
import slicer

from .nodes import nodes_of_class


def go_to(ras: Any) -> None:
    """Centre the slice views and the 3D views on a point."""
    slicer.modules.markups.logic().JumpSlicesToLocation(*ras, True)
    centre_3d_views(ras)


def centre_3d_views(ras: Any) -> None:
    """Keeps their direction and zoom. They start on the scene's origin, which can be a metre from the chest."""
    for camera in nodes_of_class("vtkMRMLCameraNode"):
        position = np.add(camera.GetPosition(), np.subtract(ras, camera.GetFocalPoint()))
        camera.SetFocalPoint(*ras)
        camera.SetPosition(*position)
        camera.ResetClippingRange()
