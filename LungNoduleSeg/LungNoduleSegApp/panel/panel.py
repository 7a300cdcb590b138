"""The sections in order, and the keyboard."""

from collections.abc import Callable
from typing import Any

import qt

from ..status import plain_label
from .advanced_section import AdvancedSection
from .click_section import ClickSection
from .growth_section import GrowthSection
from .list_section import ListSection
from .loose_section import LooseSection
from .results_section import ResultsSection
from .review_section import ReviewSection
from .scan_section import ScanSection
from .session import Session


class Panel:
    """A section is a class that takes the session, and has a `widget` and a `refresh`."""

    def __init__(self, parameter_node: Callable[[], Any]) -> None:
        self.session = session = Session(parameter_node)
        self.scan, self.click, self.list = ScanSection(session), ClickSection(session), ListSection(session)
        self.results, self.growth = ResultsSection(session), GrowthSection(session)
        self.review, self.advanced = ReviewSection(session), AdvancedSection(session)
        self.loose = LooseSection(session)
        self.widget = qt.QWidget()
        column = qt.QVBoxLayout(self.widget)
        column.setContentsMargins(0, 0, 0, 0)
        sections = self.scan, self.click, self.review, self.loose, self.list, self.results, self.growth, self.advanced
        for section in sections:
            column.addWidget(section.widget)
            session.listeners.append(section.refresh)
        column.addStretch(1)
        column.addWidget(plain_label("For research. Not a medical device."))
        self._shortcuts = [
            self._shortcut("N", lambda: self.click.button.click()),
            self._shortcut("A", lambda: self.review.accept.click()),
            self._shortcut("X", lambda: self.review.reject.click()),
            self._shortcut("Z", session.undo),
            self._shortcut("Ctrl+Z", session.undo),
        ]
        self._escape = self._shortcut("Esc", self.click.release)  # At other times, Esc ends the placing of markups.
        self.click.button.connect("toggled(bool)", lambda on: self._escape.setEnabled(on))

    def enter(self) -> None:
        for shortcut in self._shortcuts:
            shortcut.enabled = True
        self.session.is_open = True
        self.session.refresh()

    def exit(self) -> None:
        for shortcut in self._shortcuts:
            shortcut.enabled = False
        self.session.is_open = False
        self.click.release()

    def close(self) -> None:
        self.exit()
        self.session.close()
        self.scan.selector.blockSignals(True)

    def _shortcut(self, key: str, slot: Callable[[], None]) -> qt.QShortcut:
        """It works throughout the main window, but only while this module is open."""
        shortcut = qt.QShortcut(qt.QKeySequence(key), self.widget)
        shortcut.enabled = False
        shortcut.connect("activated()", slot)
        return shortcut
