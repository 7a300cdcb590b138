"""How the panel's lists of nodules and of candidates look and behave."""

from collections.abc import Callable

import qt


def row_list(columns: tuple[str, ...], go_to: Callable[..., None]) -> qt.QTableWidget:
    """A read-only table with one row chosen at a time. `go_to` hears of a click or a key that picks a row."""
    table = qt.QTableWidget(0, len(columns))
    table.setHorizontalHeaderLabels(list(columns))
    table.verticalHeader().hide()
    table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
    table.setSelectionMode(qt.QAbstractItemView.SingleSelection)
    table.setFixedHeight(150)
    table.connect("cellClicked(int,int)", go_to)
    table.connect("currentCellChanged(int,int,int,int)", go_to)
    return table
