"""The scan's nodules with their sizes, and the selected one in full."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

import qt
import slicer

from ..scene.axes import draw_axes
from ..scene.camera import go_to
from ..scene.nodules import NoduleSegment, all_nodules
from ..scene.space import Space, flipped
from ..status import plain_label
from .row_list import row_list
from .session import Session

if TYPE_CHECKING:
    from LungNoduleSegLib.export import Finding

_COLUMNS = ("Nodule", "Axes (mm)", "Volume (mm³)", "Type")
_LEFT_OUT = ("Volume", "Axes", "Centre (LPS)")
LOBES = (None, "right upper", "right middle", "right lower", "left upper", "left lower")
TYPES = (None, "solid", "part-solid", "ground-glass")
"""The library's choices, repeated so that opening the panel does not wait for it."""


class ListSection:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rows: list[NoduleSegment] = []
        self.table = row_list(_COLUMNS, self._go_to)
        self.table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        self.details, self.bands = plain_label(), plain_label()
        self.details.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
        self.lobe, self.kind, self.axes = qt.QComboBox(), qt.QComboBox(), qt.QCheckBox("Show axes")
        self.lobe.addItems([f"{lobe.capitalize()} lobe" if lobe else "Lobe: not set" for lobe in LOBES])
        self.lobe.connect("activated(int)", lambda index: self._annotate(lobe=LOBES[index]))
        self.kind.addItems([kind.capitalize() if kind else "Type: estimated" for kind in TYPES])
        self.kind.connect("activated(int)", lambda index: self._annotate(nodule_type=TYPES[index]))
        self.axes.connect("clicked(bool)", lambda on: session.set_option("HideAxes", "" if on else "1"))
        self.undo, self.delete, self.edit = (qt.QPushButton(text) for text in ("Undo", "Delete", "Edit by hand"))
        self.undo.toolTip, self.edit.toolTip = "Take back the last step (Z).", "Open this nodule in Segment Editor."
        self.undo.connect("clicked()", session.undo)
        self.delete.connect("clicked()", self._delete)
        self.edit.connect("clicked()", self._edit)
        self.widget = qt.QWidget()
        grid = qt.QGridLayout(self.widget)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.table, 0, 0, 1, 3)
        for column, (above, below) in enumerate(
            ((self.undo, self.lobe), (self.delete, self.kind), (self.edit, self.axes))
        ):
            grid.addWidget(above, 1, column)
            grid.addWidget(below, 2, column)
        grid.addWidget(self.details, 3, 0, 1, 3)
        grid.addWidget(self.bands, 4, 0, 1, 3)

    def refresh(self) -> None:
        session, current = self._session, self._session.current
        self._rows = session.nodules
        was_blocked = self.table.blockSignals(True)
        self.table.setRowCount(len(self._rows))
        for row, nodule in enumerate(self._rows):
            for column, text in enumerate(_cells(nodule, session.measurer.result(nodule))):
                self.table.setItem(row, column, qt.QTableWidgetItem(text))
            swatch = qt.QPixmap(12, 12)
            swatch.fill(qt.QColor.fromRgbF(*nodule.segment.GetColor()))
            self.table.item(row, 0).setIcon(qt.QIcon(swatch))
        if current:
            self.table.setCurrentCell(self._rows.index(current), 0)
        self.table.blockSignals(was_blocked)
        self.undo.enabled = session.can_undo
        for control in (self.delete, self.edit, self.lobe, self.kind):
            control.enabled = current is not None
        self.lobe.currentIndex = LOBES.index(current.record.lobe) if current else 0
        self.kind.currentIndex = TYPES.index(current.record.nodule_type) if current else 0
        self.axes.checked = not session.option("HideAxes")
        found = session.measurer.result(current) if current else ""
        self.details.text = found if isinstance(found, str) else _details(found)
        self.bands.text, self.bands.toolTip = ("", "") if isinstance(found, str) else _bands(found)
        draw_axes({nodule: session.measurer.result(nodule) for nodule in all_nodules()}, visible=self.axes.checked)

    def _go_to(self, row: int) -> None:
        """To the image that the axes are on."""
        if not 0 <= row < len(self._rows) or not (nodule := self._rows[row]).exists:
            return
        self._session.select(nodule)
        found, patch = self._session.measurer.result(nodule), nodule.patch
        if not isinstance(found, str):
            go_to(flipped(found.measurements.long_axis_lps).mean(axis=0))
        elif not patch.is_empty:
            go_to(Space(nodule.node).to_world(patch.middle()))

    def _annotate(self, **details: str | None) -> None:
        if nodule := self._session.current:
            self._session.annotate(nodule, **details)

    def _delete(self) -> None:
        if nodule := self._session.current:
            self._session.delete(nodule)

    def _edit(self) -> None:
        if nodule := self._session.current:
            slicer.util.selectModule("SegmentEditor")
            editor = slicer.util.getModuleWidget("SegmentEditor").editor
            editor.setSegmentationNode(nodule.node)
            editor.setSourceVolumeNode(self._session.ct)
            editor.setCurrentSegmentID(nodule.segment_id)
            settings = editor.mrmlSegmentEditorNode()
            settings.SetOverwriteMode(settings.OverwriteNone)  # By default the brush would cut a hole in the lung.


def _cells(nodule: NoduleSegment, found: Finding | str) -> tuple[str, ...]:
    name = f"{nodule.name} (check)" if nodule.record.doubtful else nodule.name
    if isinstance(found, str):
        return name, "", "", ""
    from LungNoduleSegLib.measurement import rounded

    figures = found.measurements
    axes = f"{rounded(figures.long_axis_mm, 1)} \N{MULTIPLICATION SIGN} {rounded(figures.short_axis_mm, 1)}"
    volume = f"{'' if figures.volume_reliable else '≈ '}{rounded(figures.volume_mm3)}"
    return name, axes, volume, str(figures.nodule_type)


def _details(found: Finding) -> str:
    from LungNoduleSegLib.export import describe_finding

    lines = (f"{label}: {text}" for label, text in describe_finding(found) if label not in _LEFT_OUT)
    return "\n".join([found.name, *lines, *found.notes])


def _bands(found: Finding) -> tuple[str, str]:
    """The text, and a tool tip with each guideline's scope and source."""
    from LungNoduleSegLib.measurement import guideline_bands

    bands = guideline_bands(found.measurements)
    text = "\n".join(["Size bands (not advice)", *(f"{band.guideline.name}: {band.label}" for band in bands)])
    about = (f"{b.guideline.name}, by {b.basis}. {b.guideline.scope} {b.guideline.source}." for b in bands)
    return text, "".join(f"<p>{escape(paragraph)}</p>" for paragraph in about)
