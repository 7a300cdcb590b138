"""Models of the Segment Editor's widget, effect adaptor and factory, around Slicer's own editor logic."""

import sys
from pathlib import Path

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from .modules import execute_as_module
from .pythonqt import guarded, stored, unwrap, wrap

VIEW_EVENTS = ("LeftButtonPress", "LeftButtonRelease", "LeftButtonDoubleClick", "RightButtonPress", "MouseMove")


class AbstractScriptedSegmentEditorEffect:
    def __init__(self, scriptedEffect):
        self.scriptedEffect = scriptedEffect

    def register(self):
        qSlicerSegmentEditorScriptedEffect.registered.setdefault(self.scriptedEffect.name, unwrap(self.scriptedEffect))

    def cleanup(self):
        pass


class qSlicerSegmentEditorScriptedEffect(QtCore.QObject):
    registered: dict = {}  # noqa: RUF012

    name = stored(str, "name", "")
    title = stored(str, "title", "")
    perSegment = stored(bool, "perSegment", True)
    requireSegments = stored(bool, "requireSegments", True)

    def __init__(self, parent):
        super().__init__(parent)
        self._python, self._editor = None, None
        self._frame = QtWidgets.QFrame()
        QtWidgets.QFormLayout(self._frame).setContentsMargins(4, 4, 4, 4)

    def setPythonSource(self, source):
        """The loader's rule, trap included: a file whose class is not yet exported replaces its package."""
        assert isinstance(source, str) and "\\" not in source and source.endswith(".py")
        path = Path(source)
        class_name = path.stem if path.stem.endswith("Effect") else path.stem + "Effect"
        module = sys.modules.get(path.parent.name)
        if not hasattr(module, class_name):
            module = execute_as_module(path.parent.name, path)
        self._python = getattr(module, class_name)(wrap(self))
        setattr(slicer, path.parent.name, self._python)
        return True

    def self(self):
        return self._python

    def _call(self, hook, *args):
        return guarded(getattr(self._python, hook), *args) if hasattr(self._python, hook) else None

    def parameterSetNode(self):
        return self._editor._node if self._editor else None

    def optionsFrame(self):
        return self._frame

    def addOptionsWidget(self, widget):
        self._frame.layout().addRow(widget)

    def addLabeledOptionsWidget(self, label, widget):
        self._frame.layout().addRow(label, widget)

    def parameter(self, key):
        value = self.parameterSetNode().GetAttribute(f"{self.name}.{key}")
        assert value is not None, f"Parameter {key} cannot be found for effect {self.name}"
        return value

    def parameterDefined(self, key):
        return bool(self.parameterSetNode().GetAttribute(f"{self.name}.{key}"))

    def setParameter(self, key, value):
        assert type(value) in (str, int, float), f"No overload of setParameter takes {value!r}"
        node, name = self.parameterSetNode(), f"{self.name}.{key}"
        if (node.GetAttribute(name) or "") != str(value):
            was_disabled = node.GetDisableModifiedEvent()
            node.SetDisableModifiedEvent(1)
            node.SetAttribute(name, str(value))
            node.SetDisableModifiedEvent(was_disabled)
            node.InvokeCustomModifiedEvent(node.EffectParameterModified)

    def setParameterDefault(self, key, value):
        if not self.parameterDefined(key):
            self.setParameter(key, value)

    def saveStateForUndo(self):
        self._editor._logic.SaveStateForUndo()


class qMRMLSegmentEditorWidget(QtWidgets.QWidget):
    def __init__(self):
        super().__init__()
        QtWidgets.QVBoxLayout(self)
        self._effects, self._active, self._observations = {}, None, []
        self._logic = slicer.vtkSlicerSegmentEditorLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._logic.SetMaximumNumberOfUndoStates(10)
        self._node = slicer.vtkMRMLSegmentEditorNode()
        self._node.SetSingletonTag("SegmentEditor")
        slicer.mrmlScene.AddNode(self._node)
        self._logic.SetSegmentEditorNode(self._node)
        self._node.AddObserver(self._node.EffectParameterModified, self._parameter_modified)
        self.updateEffectList()

    def updateEffectList(self):
        for name, registered in qSlicerSegmentEditorScriptedEffect.registered.items():
            if name not in self._effects:
                effect = self._effects[name] = unwrap(registered._call("clone"))
                assert isinstance(effect, qSlicerSegmentEditorScriptedEffect) and effect is not registered
                effect._editor = self
                effect._call("setMRMLDefaults")
                icon = unwrap(effect._call("icon"))
                assert isinstance(icon, QtGui.QIcon) and icon.availableSizes(), "createCursor takes the first size"
                effect._call("setupOptionsFrame")
                effect._frame.hide()
                self.layout().addWidget(effect._frame)

    def _parameter_modified(self, *_):
        if self._active:
            self._active._call("updateGUIFromMRML")

    def mrmlSegmentEditorNode(self):
        return self._node

    def setSegmentationNode(self, node):
        if node is not self._node.GetSegmentationNode():
            self._logic.SetSegmentationNode(node)
            self.setActiveEffectByName("")
        if node is not None:
            node.CreateDefaultDisplayNodes()

    def setSourceVolumeNode(self, node):
        segmentation = self._node.GetSegmentationNode()
        if node and not self._logic.GetReferenceImageGeometryString():
            segmentation.SetReferenceImageGeometryParameterFromVolumeNode(node)
        self._logic.SetSourceVolumeNode(node)
        for effect in self._effects.values():
            effect._call("sourceVolumeNodeChanged")

    def setCurrentSegmentID(self, segment_id):
        self._logic.SetCurrentSegmentID(segment_id)

    def _press_add(self):
        """The Add button. Slicer's logic gives the new segment the code of the last one."""
        return self._logic.AddEmptySegment("", 0)

    def undo(self):
        self._logic.Undo()

    def redo(self):
        self._logic.Redo()

    def activeEffect(self):
        return self._active

    def setActiveEffectByName(self, name):
        for interactor, tag in self._observations:
            interactor.RemoveObserver(tag)
        self._observations = []
        if self._active:
            self._active._frame.hide()
            self._active._call("deactivate")
        effect = self._active = self._effects[name] if name else None
        if effect is None:
            return
        assert self._node.GetSourceVolumeNode(), "Effects are disabled without a source volume"
        assert not effect.requireSegments or self._logic.GetSegmentIDs(), "The effect's button is disabled"
        layout = unwrap(slicer.app.layoutManager())
        for widget in layout._widgets.values():
            for event in VIEW_EVENTS:
                self._observe(widget, getattr(vtk.vtkCommand, f"{event}Event"))
        effect._frame.show()
        effect._call("updateGUIFromMRML")
        effect._call("activate")
        assert isinstance(effect._call("helpText"), str)

    def _observe(self, widget, event):
        interactor = widget.sliceView().interactor()

        def process(*_):
            if hasattr(self._active._python, "processInteractionEvents"):
                consumed = self._active._call("processInteractionEvents", interactor, event, wrap(widget))
                assert isinstance(consumed, bool), "processInteractionEvents is expected to return a boolean"
                interactor.GetCommand(tag).SetAbortFlag(consumed)

        tag = interactor.AddObserver(event, process, 1.0)
        self._observations.append((interactor, tag))


class SegmentEditorWidget:
    """Slicer's Segment Editor module."""

    def __init__(self, parent):
        self.parent = parent

    def setup(self):
        self.editor = wrap(qMRMLSegmentEditorWidget())
        self.parent.layout().addWidget(self.editor)

    def enter(self):
        self.editor.updateEffectList()

    def exit(self):
        self.editor.setActiveEffectByName("")
