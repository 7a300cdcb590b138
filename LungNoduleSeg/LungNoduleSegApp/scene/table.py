"""A scan's measurements in a table node."""

from typing import Any

import slicer
import vtk

from .nodes import file_beside, nodes_of_class
from .nodules import CT_ROLE


def table_of(ct: Any) -> Any:
    tables = nodes_of_class("vtkMRMLTableNode")
    return next((table for table in tables if ct is not None and table.GetNodeReference(CT_ROLE) is ct), None)


def show_table(ct: Any) -> None:
    """Beside the views. It is made if there is none."""
    table = table_of(ct)
    if table is None:
        table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", f"{ct.GetName()} nodule measurements")
        table.SetNodeReferenceID(CT_ROLE, ct.GetID())
        table.SetUseColumnTitleAsColumnHeader(True)
        table.SetLocked(True)
        file_beside(table, ct)
    layout, logic = slicer.app.layoutManager(), slicer.app.applicationLogic()
    layout.setLayout(slicer.modules.tables.logic().GetLayoutWithTable(layout.layout))
    logic.GetSelectionNode().SetActiveTableID(table.GetID())
    logic.PropagateTableSelection()


def fill_table(table: Any, findings: list[Any]) -> None:
    """With the columns of the CSV export."""
    from LungNoduleSegLib.export import COLUMNS, finding_row

    rows = [finding_row(finding) for finding in findings]
    with slicer.util.NodeModify(table):
        table.RemoveAllColumns()
        for name in COLUMNS:
            values = [row[name] for row in rows]
            are_numbers = all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
            column = vtk.vtkDoubleArray() if are_numbers else vtk.vtkStringArray()
            column.SetName(name)
            for value in values:
                column.InsertNextValue(value if are_numbers else _text(value))
            table.AddColumn(column)


def _text(value: Any) -> str:
    """Slicer saves and copies cells as they are, so text that a spreadsheet would run gets an apostrophe first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return "" if value is None else str(value)
