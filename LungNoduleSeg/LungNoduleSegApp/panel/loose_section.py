"""Gives nodules that were loaded without their scene to a scan: at once if only one fits, or else when asked."""

from typing import Any

import qt

from ..scene.loose import attach, loose_segmentations, scans_on_grid_of
from ..scene.nodes import nodes_of_class
from ..scene.nodules import ct_of, show_only_nodules_of
from ..status import plain_label
from .session import Session


class LooseSection:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._offered: Any = None
        self._had_a_scan: set[str] = set()
        """When a scan is removed, its nodules must not pass to the next one that happens to share its grid."""
        self.label, self.button = plain_label(), qt.QPushButton("They belong to this CT")
        self.button.connect("clicked()", self._pressed)
        self.widget = qt.QWidget()
        row = qt.QHBoxLayout(self.widget)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.label, 1)
        row.addWidget(self.button)
        self.widget.visible = False
        session.on_scene_close.append(self._had_a_scan.clear)

    def refresh(self) -> None:
        self._had_a_scan.update(node.GetID() for node in nodes_of_class("vtkMRMLSegmentationNode") if ct_of(node))
        self._offered = None
        for node in loose_segmentations() if self._session.is_open and self._session.ct else ():
            scans = scans_on_grid_of(node)
            if len(scans) == 1 and node.GetStorageNode() and node.GetID() not in self._had_a_scan:
                self._attach(node, scans[0])
            else:
                self._offered = node
                cause = "" if len(scans) == 1 else f": {'several scans have' if scans else 'no scan has'} its grid"
                self.label.text = f"The nodules in {node.GetName()} are not listed{cause}."
        self.widget.visible = self._offered is not None

    def _pressed(self) -> None:
        if self._offered in loose_segmentations() and self._session.ct:
            self._attach(self._offered, self._session.ct)

    def _attach(self, node: Any, ct: Any) -> None:
        attach(node, ct)
        show_only_nodules_of(self._session.ct)
        self._session.status.say(f"The nodules in {node.GetName()} are now listed with {ct.GetName()}.")
        self._session.refresh_soon()
