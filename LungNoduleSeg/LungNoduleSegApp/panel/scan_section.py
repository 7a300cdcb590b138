"""Which CT, its lung window, and a sample to try."""

from typing import Any

import qt
import slicer

from ..sample_data import load_sample
from ..scene.nodes import show_lung_window
from ..scene.nodules import show_only_nodules_of
from .session import Session


class ScanSection:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.selector = slicer.qMRMLNodeComboBox()
        self.selector.nodeTypes = ["vtkMRMLScalarVolumeNode"]
        self.selector.showChildNodeTypes = self.selector.addEnabled = self.selector.removeEnabled = False
        self.selector.noneEnabled, self.selector.noneDisplay = True, "Load or choose a CT"
        self.selector.setMRMLScene(slicer.mrmlScene)
        self.selector.connect("currentNodeChanged(vtkMRMLNode*)", self._chosen)
        self.window, self.sample = qt.QPushButton("Lung window"), qt.QPushButton("Load sample CT")
        self.window.connect("clicked()", lambda: show_lung_window(session.ct))
        self.sample.toolTip = "Downloads CTChest from Slicer's Sample Data."
        self.sample.connect("clicked()", lambda: session.worker.submit(lambda: load_sample(session.choose_ct)))
        self.widget = qt.QWidget()
        row = qt.QHBoxLayout(self.widget)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(qt.QLabel("CT:"))
        row.addWidget(self.selector, 1)
        row.addWidget(self.window)
        row.addWidget(self.sample)

    def refresh(self) -> None:
        ct = self._session.ct
        was_blocked = self.selector.blockSignals(True)
        self.selector.setCurrentNode(ct)
        self.selector.blockSignals(was_blocked)
        self.window.enabled = ct is not None
        self.sample.visible = ct is None

    def _chosen(self, node: Any) -> None:
        """Show the scan with its own nodules, and without those of other scans."""
        if node is not None and node is not self._session.ct and not slicer.mrmlScene.IsBatchProcessing():
            self._session.choose_ct(node)
            slicer.util.setSliceViewerLayers(background=node, fit=True)
            show_only_nodules_of(node)
        self._session.refresh_soon()
