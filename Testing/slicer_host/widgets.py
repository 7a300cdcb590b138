"""Models of the CTK and qMRML widgets, and of the dialogs that wait for a person."""

from collections import deque
from pathlib import Path
from typing import ClassVar

from PySide6 import QtCore, QtWidgets

from .pythonqt import stored


class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    """A heading above contents that can be folded away."""

    HEADING_PX = 26

    def __init__(self, parent=None):
        super().__init__(parent)
        self.setContentsMargins(0, self.HEADING_PX, 0, 0)
        self.clicked.connect(lambda: self.setProperty("collapsed", not self.collapsed))

    def _fold(self):
        self.setMaximumHeight(self.HEADING_PX if self.collapsed else 2**24 - 1)

    collapsed = stored(bool, "collapsed", False, _fold)

    def sizeHint(self):
        return self.layout().totalSizeHint() if self.layout() else QtCore.QSize(0, self.HEADING_PX)

    def paintEvent(self, event):
        option = QtWidgets.QStyleOptionButton()
        option.initFrom(self)
        option.rect = QtCore.QRect(0, 0, self.width(), self.HEADING_PX)
        painter = QtWidgets.QStylePainter(self)
        painter.drawControl(QtWidgets.QStyle.CE_PushButtonBevel, option)
        label = f"  {'▸' if self.collapsed else '▾'} {self.text()}"
        painter.drawText(option.rect, QtCore.Qt.AlignVCenter | QtCore.Qt.TextShowMnemonic, label)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """As in Slicer, it holds a combo box and is not one."""

    _changed = QtCore.Signal(object)
    _signals: ClassVar = {"currentNodeChanged(vtkMRMLNode*)": "_changed(PyObject)"}

    nodeTypes = stored("QStringList", "nodeTypes", [])
    showChildNodeTypes = stored(bool, "showChildNodeTypes", True)
    noneEnabled = stored(bool, "noneEnabled", False)
    noneDisplay = stored(str, "noneDisplay", "None")
    addEnabled = stored(bool, "addEnabled", True)
    removeEnabled = stored(bool, "removeEnabled", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._nodes, self._current, self._tags = None, [], None, []
        self._box = QtWidgets.QComboBox()
        self._box.activated.connect(lambda index: self.setCurrentNode(self._nodes[index]))
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)

    def setMRMLScene(self, scene):
        for tag in self._tags:
            self._scene.RemoveObserver(tag)
        self._scene, self._tags = scene, []
        if scene is not None:
            for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
                self._tags.append(scene.AddObserver(event, lambda *_: self._fill()))
            self._fill()

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        self._list()
        node = node if node in self._nodes else None
        self._box.setCurrentIndex(self._nodes.index(node) if node in self._nodes else -1)
        if node is not self._current:
            self._current = node
            self._changed.emit(node)

    def _list(self):
        self._nodes = [None] * self.noneEnabled + [
            node
            for kind in self.nodeTypes
            for node in (
                self._scene.GetNthNodeByClass(n, kind) for n in range(self._scene.GetNumberOfNodesByClass(kind))
            )
            if not node.GetHideFromEditors() and (self.showChildNodeTypes or node.GetClassName() == kind)
        ]
        self._box.clear()
        self._box.addItems([node.GetName() if node else self.noneDisplay for node in self._nodes])

    def _fill(self):
        """When the current node leaves the scene, Qt moves on to a neighbouring row."""
        self._list()
        kept = self._current in self._nodes
        self.setCurrentNode(self._current if kept else self._nodes[-1] if self._nodes else None)


class Person:
    """Answers dialogs from a script. A dialog that the test did not expect is an error."""

    answers: ClassVar = deque()
    asked: ClassVar = []

    @classmethod
    def answer(cls, question):
        cls.asked.append(question)
        assert cls.answers, f"Unexpected dialog: {question}"
        return cls.answers.popleft()


class ctkMessageBox(QtWidgets.QMessageBox):
    def exec_(self):
        return self.StandardButton.Ok if Person.answer(self.text()) else self.StandardButton.Cancel


class QFileDialog:
    """PythonQt returns the path alone, where PySide adds the filter."""

    @staticmethod
    def getSaveFileName(parent, caption, folder="", filters=""):
        assert Path(folder).is_absolute(), "The dialog would open in Slicer's working directory"
        return str(Person.answer(caption))

    @staticmethod
    def getExistingDirectory(parent, caption, folder=""):
        return str(Person.answer(caption))
