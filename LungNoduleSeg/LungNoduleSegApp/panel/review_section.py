"""The Find nodules button, and the review of its candidates."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import qt

import LungNoduleSegLib as lns
from LungNoduleSegLib.progress import Progress

from ..install import onnx_runtime
from ..model_picker import DEFAULT_DETECTOR
from ..scene.camera import go_to
from ..scene.candidates import (
    Candidate,
    Details,
    Search,
    candidates_in,
    search_node,
    search_of,
    show_only,
    write_search,
)
from ..scene.nodules import Record
from ..scene.patch import Patch
from ..scene.scan import Scan
from ..status import plain_label
from ..worker import Job
from .row_list import row_list
from .session import Session

_COLUMNS = ("Score", "Size and type", "Review")
_THRESHOLDS_PERCENT = range(95, 0, -5)
"""At each step of the slider. One search finds all that the last step shows."""
_OPEN, _REJECTED = "To review", "Rejected"


class ReviewSection:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rows: list[Candidate] = []
        self._states: list[str] = []
        self._selected: Candidate | None = None
        self.button = qt.QPushButton("Find nodules")
        self.button.toolTip = "Search both lungs. What it finds reaches no report until you accept it."
        self.button.connect("clicked()", self._find)
        self.table = row_list(_COLUMNS, self._go_to)
        self.table.horizontalHeader().setSectionResizeMode(1, qt.QHeaderView.Stretch)
        self.slider, self.summary = qt.QSlider(qt.Qt.Horizontal), plain_label()
        self.slider.maximum, self.slider.pageStep = len(_THRESHOLDS_PERCENT) - 1, 1
        self.slider.toolTip = "To the right, more nodules are found, and more false candidates."
        self.slider.connect(
            "valueChanged(int)", lambda at: session.set_option("Threshold", str(_THRESHOLDS_PERCENT[at]))
        )
        self.accept, self.reject = qt.QPushButton("Accept (A)"), qt.QPushButton("Reject (X)")
        self.accept.connect("clicked()", self._accept)
        self.reject.connect("clicked()", self._reject)

        self.review, sensitivity = qt.QWidget(), qt.QHBoxLayout()
        sensitivity.addWidget(qt.QLabel("Sensitivity:"))
        sensitivity.addWidget(self.slider, 1)
        grid = qt.QGridLayout(self.review)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addLayout(sensitivity, 0, 0, 1, 2)
        grid.addWidget(self.summary, 1, 0, 1, 2)
        grid.addWidget(self.table, 2, 0, 1, 2)
        grid.addWidget(self.accept, 3, 0)
        grid.addWidget(self.reject, 3, 1)
        self.review.visible = False
        self.widget = qt.QWidget()
        column = qt.QVBoxLayout(self.widget)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.button)
        column.addWidget(self.review)

    def refresh(self) -> None:
        session, node = self._session, search_node(self._session.ct)
        self.button.enabled, self.review.visible = session.ct is not None, node is not None
        self._rows, self._states = [], []
        if node is not None:
            self._list(node)
        if self._selected not in self._rows:
            self._selected = next(iter(self._open_rows()), None)

        was_blocked = self.table.blockSignals(True)
        self.table.setRowCount(len(self._rows))
        for row, (candidate, state) in enumerate(zip(self._rows, self._states, strict=True)):
            for column, text in enumerate((f"{candidate.details.score:.2f}", candidate.details.size, state)):
                self.table.setItem(row, column, qt.QTableWidgetItem(text))
        self.table.setCurrentCell(self._rows.index(self._selected) if self._selected else -1, 0)
        self.table.blockSignals(was_blocked)
        self.table.visible = self.accept.visible = self.reject.visible = bool(self._rows)
        state = self._states[self._rows.index(self._selected)] if self._selected else ""
        self.accept.enabled, self.reject.enabled = state in (_OPEN, _REJECTED), state == _OPEN
        show_only([*self._open_rows(), *([self._selected] if self._selected and state == _REJECTED else [])])

    def _list(self, node: Any) -> None:
        search, nodules = search_of(node), self._session.nodules
        wanted = int(self._session.option("Threshold") or search.default_percent)
        percent = min(_THRESHOLDS_PERCENT, key=lambda step: abs(step - wanted))
        was_blocked = self.slider.blockSignals(True)
        self.slider.value = _THRESHOLDS_PERCENT.index(percent)
        self.slider.blockSignals(was_blocked)
        self._rows = [one for one in candidates_in(node) if one.details.score >= percent / 100]
        for candidate in self._rows:
            nodule = candidate.nodule_among(nodules)
            self._states.append(nodule.name if nodule else _REJECTED if candidate.details.rejected else _OPEN)
        count = f"{len(self._open_rows())} of {len(self._rows)} left to review."
        none = "No candidate was found, which does not rule out nodules."
        self.summary.text = f"{count if self._rows else none} {search.measured[str(percent)]}"

    def _open_rows(self) -> list[Candidate]:
        return [candidate for candidate, state in zip(self._rows, self._states, strict=True) if state == _OPEN]

    def _find(self) -> None:
        if not self._session.worker.is_busy:
            self._session.worker.submit_later(onnx_runtime.install_runtime)
            self._session.worker.submit_later(self._prepare)

    def _prepare(self) -> Job:
        onnx_runtime.require_runtime()
        session, scan = self._session, Scan(self._session.ct)
        options: dict[str, Any] = {"method": session.method, "model": session.model}
        detector = session.option("Detector") or DEFAULT_DETECTOR

        def work(report: Progress) -> tuple[Search, list[tuple[Patch, Details]]]:
            from LungNoduleSegLib.detection import measured_performance

            performance, ct, found = measured_performance(detector), scan.volume(report), []
            least = min(_THRESHOLDS_PERCENT) / 100
            for nodule in lns.find_nodules(ct, threshold=least, detector=detector, progress=report, **options):
                report(1.0, "Measuring candidates")
                figures = lns.measure(ct, nodule.mask)
                size = f"{figures.mean_diameter_mm:.1f} mm, {figures.nodule_type}"
                found.append((Patch.of_mask(nodule.mask), Details(nodule.score, nodule.method, nodule.model, size)))
            measured = {str(percent): performance.in_words(percent / 100) for percent in _THRESHOLDS_PERCENT}
            return Search(round(100 * performance.default_threshold), measured), found

        def finish(result: tuple[Search, list[tuple[Patch, Details]]]) -> None:
            scan.require_unchanged()
            write_search(scan, *result)
            self._selected = None
            self._go_on()

        return Job("Finding nodules", work, finish)

    def _go_to(self, row: int) -> None:
        if 0 <= row < len(self._rows) and (candidate := self._rows[row]).exists:
            self._selected = candidate
            go_to(candidate.middle_ras)
            self._session.refresh_soon()

    def _go_on(self) -> None:
        """To the next candidate that is left, from the top again at the end."""
        self.refresh()
        if left := [self._rows.index(candidate) for candidate in self._open_rows()]:
            now = self._rows.index(self._selected) if self._selected else 0
            self._go_to(next((row for row in left if row >= now), left[0]))

    def _accept(self) -> None:
        if not (candidate := self._selected) or not candidate.exists:
            return
        try:
            scan, details = Scan(self._session.ct), candidate.details
            record = Record(
                tuple(candidate.middle_ras), method=details.method, model=details.model, score=details.score
            )
            self._session.tool.adopt(scan, candidate.in_world(scan), record)
        except lns.InputError as error:
            self._session.status.say(str(error), warning=True)
        else:
            self._go_on()

    def _reject(self) -> None:
        if (candidate := self._selected) and candidate.exists:
            with self._session.undoable(candidate):
                candidate.set_details(replace(candidate.details, rejected=True))
            self._session.status.say("Rejected. Undo brings it back.")
            self._go_on()
