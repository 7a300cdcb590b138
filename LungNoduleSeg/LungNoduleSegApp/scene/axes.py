"""Each nodule's long and short axis, as locked line markups that follow its measurements."""

from typing import Any

import numpy as np
import slicer

from .nodes import file_beside, nodes_of_class
from .nodules import NoduleSegment
from .space import flipped

_AXIS, _SEGMENT, _SEGMENTATION = "LungNoduleSeg.Axis", "LungNoduleSeg.Segment", "LungNoduleSegSegmentation"


def draw_axes(results: dict[NoduleSegment, Any], *, visible: bool) -> None:
    """Make the scene's axis lines match these nodules. Each has its finding, or text if there is none."""
    lines = {}
    for line in nodes_of_class("vtkMRMLMarkupsLineNode"):
        if axis := line.GetAttribute(_AXIS):
            nodule = NoduleSegment(line.GetNodeReference(_SEGMENTATION), line.GetAttribute(_SEGMENT))
            if nodule in results:
                lines[nodule, axis] = line
            else:
                slicer.mrmlScene.RemoveNode(line)
    for nodule, found in results.items():
        for axis in ("long", "short"):
            line = lines.get((nodule, axis))
            if isinstance(found, str):
                if line:
                    line.SetDisplayVisibility(False)
                continue
            line = line or _add_line(nodule, axis)
            line.SetName(f"{nodule.name} {axis} axis")
            figures = found.measurements
            ends = flipped(figures.long_axis_lps if axis == "long" else figures.short_axis_lps)
            if line.GetNumberOfControlPoints() != 2 or not np.allclose(
                slicer.util.arrayFromMarkupsControlPoints(line), ends
            ):
                slicer.util.updateMarkupsControlPointsFromArray(line, ends)
            display = nodule.node.GetDisplayNode()
            shown = display is not None and display.GetVisibility() and display.GetSegmentVisibility(nodule.segment_id)
            line.SetDisplayVisibility(visible and bool(shown))


def _add_line(nodule: NoduleSegment, axis: str) -> Any:
    selection = slicer.app.applicationLogic().GetSelectionNode()
    placing_id, placing_class = selection.GetActivePlaceNodeID(), selection.GetActivePlaceNodeClassName()
    line = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsLineNode", f"{nodule.name} {axis} axis")
    selection.SetActivePlaceNodeClassName(placing_class)  # Slicer has just made the line the markup to place points in.
    selection.SetReferenceActivePlaceNodeID(placing_id)
    line.SetAttribute(_AXIS, axis)
    line.SetAttribute(_SEGMENT, nodule.segment_id)
    line.SetNodeReferenceID(_SEGMENTATION, nodule.node.GetID())
    line.SetLocked(True)
    line.CreateDefaultDisplayNodes()
    display = line.GetDisplayNode()
    display.SetSelectedColor((0.1, 0.45, 1.0) if axis == "long" else (0.0, 0.7, 0.5))
    display.SetGlyphScale(0.8)
    display.SetLineThickness(0.5)
    display.SetPropertiesLabelVisibility(False)  # Labels would cover a small nodule.
    file_beside(line, nodule.ct)
    return line
