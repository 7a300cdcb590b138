"""Finding, adding and filing the scene's nodes."""

from __future__ import annotations

from typing import Any

import slicer

import LungNoduleSegLib as lns

from .space import RAS_LPS

LUNG_WINDOW_HU = (1400, -500)
"""Width and level of Slicer's own CT-Lung preset."""

_AIR_BELOW_HU = -500


def in_scene(node: Any) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def has_voxels(node: Any) -> bool:
    return node is not None and node.GetImageData() is not None and node.GetImageData().GetNumberOfPoints() > 0


def nodes_of_class(name: str) -> list[Any]:
    scene = slicer.mrmlScene
    return [scene.GetNthNodeByClass(n, name) for n in range(scene.GetNumberOfNodesByClass(name))]


def loaded_cts() -> list[Any]:
    """The volumes that hold air in Hounsfield units, in the order they were loaded."""
    return [
        node
        for node in nodes_of_class("vtkMRMLScalarVolumeNode")
        if node.GetClassName() == "vtkMRMLScalarVolumeNode" and not node.GetHideFromEditors() and has_voxels(node)
        if (image := node.GetImageData()).GetNumberOfScalarComponents() == 1 and image.GetDimensions()[2] > 1
        if image.GetScalarRange()[0] < _AIR_BELOW_HU
    ]


def add_ct(volume: lns.Volume, name: str) -> Any:
    """Add a copy of the scan, and show it in the lung window."""
    node = slicer.util.addVolumeFromArray(volume.stored, RAS_LPS @ volume.ijk_to_lps, name)
    show_lung_window(node)
    slicer.util.setSliceViewerLayers(background=node, fit=True)
    return node


def show_lung_window(node: Any) -> None:
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().AutoWindowLevelOff()
    node.GetDisplayNode().SetWindowLevel(*LUNG_WINDOW_HU)


def file_beside(node: Any, ct: Any) -> None:
    """Put a node under the same patient and study as the scan."""
    tree = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(slicer.mrmlScene)
    item, ct_item = tree.GetItemByDataNode(node), tree.GetItemByDataNode(ct)
    if item and ct_item:
        tree.SetItemParent(item, tree.GetItemParent(ct_item))
