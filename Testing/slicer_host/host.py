"""Starts the modelled application, and acts in it as a person would."""

import contextlib
import ctypes
import logging
import sys
import time
import traceback
import types
from pathlib import Path

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtTest, QtWidgets

from . import modules, segment_editor, widgets
from .application import SlicerApplicationLogHandler, ctkDICOMDatabase, qSlicerApplication
from .pythonqt import ClassWrapper, module_of, qt_classes, unwrap, wrap
from .views import SIZE_PX

CHECKOUT = Path(__file__).resolve().parents[2] / "LungNoduleSeg"
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
MODIFIERS = {
    "": QtCore.Qt.NoModifier,
    "shift": QtCore.Qt.ShiftModifier,
    "ctrl": QtCore.Qt.ControlModifier,
    "alt": QtCore.Qt.AltModifier,
}
WHEEL_ONLY = ("LazyImport",)
"""Names of the wheel's `slicer.util` that the application lacks."""


def python_module(name, *members):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update({member.__name__: member for member in members})
    return module


class Host:
    """One for a process. Every `.py` file directly in `module_folder` is loaded as a module."""

    def __init__(self, module_folder=CHECKOUT):
        self.qt_application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self.qt_application.setStyle("Fusion")
        self.person = widgets.Person
        self.errors = []
        vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_OFF)
        self._vtk_output = vtk.vtkStringOutputWindow()
        vtk.vtkOutputWindow.SetInstance(self._vtk_output)
        self.app = qSlicerApplication()
        self.scene, self.window = slicer.mrmlScene, self.app._window
        self._publish()
        self._vtk_read = len(self._vtk_output.GetOutput())  # The wheel lacks Slicer's colour files, and says so.
        self.catch_errors()
        self._add(modules.qSlicerScriptedLoadableModule("SegmentEditor", segment_editor.SegmentEditorWidget))
        for path in sorted(Path(module_folder).glob("*.py")):
            self._add(modules.qSlicerScriptedLoadableModule._load(path))
        self.window.resize(460, 900)
        self.window.show()
        self.app.startupCompleted.emit()
        self.check()

    def _publish(self):
        sys.modules["qt"] = module_of("qt", *qt_classes(), widgets.QFileDialog)
        sys.modules["ctk"] = module_of("ctk", widgets.ctkCollapsibleButton, widgets.ctkMessageBox)
        adaptors = module_of(
            "qSlicerSegmentationsEditorEffectsPythonQt", segment_editor.qSlicerSegmentEditorScriptedEffect
        )
        sys.modules[adaptors.__name__] = adaptors
        python_module("SegmentEditorEffects", segment_editor.AbstractScriptedSegmentEditorEffect)
        slicer.ScriptedLoadableModule = python_module(
            "slicer.ScriptedLoadableModule",
            modules.ScriptedLoadableModule,
            modules.ScriptedLoadableModuleWidget,
            modules.ScriptedLoadableModuleLogic,
            modules.ScriptedLoadableModuleTest,
        )
        for cls in (widgets.qMRMLNodeComboBox, modules.qSlicerScriptedLoadableModuleWidget):
            setattr(slicer, cls.__name__, ClassWrapper(cls))
        for name in WHEEL_ONLY:
            vars(slicer.util).pop(name, None)
        slicer.app, slicer.dicomDatabase = wrap(self.app), wrap(ctkDICOMDatabase())
        loaded = self.app._manager._modules
        slicer.modules = types.SimpleNamespace(**{name.lower(): wrap(module) for name, module in loaded.items()})

    def _add(self, module):
        self.app._manager._modules[module.name] = module
        setattr(slicer.modules, module.name.lower(), wrap(module))

    def catch_errors(self):
        """Slots, VTK observers and effect hooks all report their exceptions through this hook."""
        sys.excepthook = lambda *error: self.errors.append("".join(traceback.format_exception(*error)))

    @contextlib.contextmanager
    def logging_as_slicer(self):
        """`log` lists what reached Slicer's log meanwhile."""
        root, handler = logging.getLogger(), SlicerApplicationLogHandler()
        level, self.log = root.level, handler.messages
        root.addHandler(handler)
        root.setLevel(logging.DEBUG)
        try:
            yield
        finally:
            root.removeHandler(handler)
            root.setLevel(level)

    def check(self):
        """Fail if anything raised, or VTK reported an error, since the last check."""
        output = self._vtk_output.GetOutput()
        errors, self.errors = self.errors, []
        errors += [message for message in output[self._vtk_read :].split("\n\n") if message.strip().startswith("ERROR")]
        self._vtk_read = len(output)
        assert not errors, "\n".join(errors)

    def wait(self, done, limit_s=120):
        """Run the event loop until `done()`. As in Slicer, the idle loop keeps the interpreter's lock."""
        deadline = time.monotonic() + limit_s
        while True:
            self.qt_application.processEvents()
            self.check()
            if done():
                return
            assert time.monotonic() < deadline, "The work never ended"
            ctypes.PyDLL(None).usleep(200)

    def settle(self):
        self.wait(self.is_idle)

    def is_idle(self):
        return not any(timer.isActive() for timer in self.window.findChildren(QtCore.QTimer, "LungNoduleSegTimer"))

    def open(self, name):
        slicer.util.selectModule(name)
        self.check()
        return slicer.util.getModuleWidget(name)

    def reset(self):
        """Close the scene and discard the panels."""
        self.window.moduleSelector().selectModule("")
        self.scene.Clear(0)
        self.scene.GetSubjectHierarchyNode()  # The application always has one.
        self.discard("LungNoduleSeg")
        for widget in self.app._layout._widgets.values():
            widget.mrmlSliceNode().SetOrientation(widget._orientation)
        self.person.answers.clear()
        self.person.asked.clear()

    def discard(self, name):
        """Unload a module's widget."""
        module, selector = self.app._manager.module(name), self.window.moduleSelector()
        if widget := module._widget:
            widget._call("cleanup")
            selector._shown = None if selector._shown is widget else selector._shown
            for box in widget.findChildren(widgets.qMRMLNodeComboBox):
                box.setMRMLScene(None)
            module._widget = None
            widget.deleteLater()
            QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.DeferredDelete)

    def reload(self, name):
        """As the Reload button, which sets up a new Python widget and calls neither `exit` nor `enter`."""
        widget = self.app._manager.module(name).widgetRepresentation()
        while item := widget.layout().takeAt(0):
            item.widget().hide()
        widget._call("cleanup")
        for box in widget.findChildren(widgets.qMRMLNodeComboBox):
            box.setMRMLScene(None)
        widget._python = type(widget._python)(wrap(widget))
        widget._python.setup()
        self.check()
        return widget._python

    def add_volume(self, image, name="CT"):
        """Load a SimpleITK image and show it."""
        import SimpleITK as sitk

        ijk_to_lps = np.eye(4)
        ijk_to_lps[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
        ijk_to_lps[:3, 3] = image.GetOrigin()
        node = slicer.util.addVolumeFromArray(sitk.GetArrayViewFromImage(image), LPS_TO_RAS @ ijk_to_lps, name)
        slicer.util.setSliceViewerLayers(background=node, fit=True)
        return node

    def add_dicom(self, folder):
        """Load a series with Slicer's own reader, as Add Data does."""
        first = sorted(Path(folder).iterdir())[0]
        node = slicer.modules.volumes.logic().AddArchetypeVolume(str(first), "Series", 0)
        slicer.util.setSliceViewerLayers(background=node, fit=True)
        return node

    def add_segmentation(self, path):
        """Load a file with Slicer's own reader, as Add Data does."""
        return slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path))

    def file_in_database(self, node, files):
        """Mark a volume as the DICOM module does. The files come in the order of its slices."""
        import pydicom

        uids = {pydicom.dcmread(file, stop_before_pixels=True).SOPInstanceUID: str(file) for file in files}
        unwrap(slicer.dicomDatabase)._files.update(uids)
        node.SetAttribute("DICOM.instanceUIDs", " ".join(uids))

    def type_into(self, field, text):
        unwrap(field).selectAll()
        QtTest.QTest.keyClicks(unwrap(field), text)
        self.settle()

    def button(self, text):
        """The one button on screen with this label."""
        buttons = self.window.findChildren(QtWidgets.QAbstractButton)
        [found] = [button for button in buttons if button.text() == text and button.isVisible()]
        return found

    def press(self, text):
        self.qt_application.processEvents()
        assert self.button(text).isEnabled(), f"{text} is disabled"
        QtTest.QTest.mouseClick(self.button(text), QtCore.Qt.LeftButton, QtCore.Qt.NoModifier, QtCore.QPoint(10, 10))
        self.check()

    def key(self, key, modifier=""):
        self.window.activateWindow()
        self.qt_application.processEvents()
        QtTest.QTest.keyClick(self.window, getattr(QtCore.Qt, f"Key_{key}"), MODIFIERS[modifier])
        self.check()

    def view(self, name="Red"):
        return self.app._layout.sliceWidget(name)

    def aim(self, ras, view="Red"):
        """Scroll a view to a point, and give the pixel that shows it."""
        node = self.view(view).mrmlSliceNode()
        node.JumpSliceByOffsetting(*ras)
        x, y, *_ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(node.GetXYToRAS()), [*ras, 1])
        assert 0 <= x < SIZE_PX and 0 <= y < SIZE_PX, "The point is not in view"
        return QtCore.QPoint(round(x), SIZE_PX - 1 - round(y))

    def click(self, ras, modifier="", view="Red"):
        pixel = self.aim(ras, view)
        QtTest.QTest.mouseClick(self.view(view).sliceView(), QtCore.Qt.LeftButton, MODIFIERS[modifier], pixel)
        self.check()

    def click_row(self, table, row):
        table = unwrap(table)
        place = table.visualItemRect(table.item(row, 1)).center()
        QtTest.QTest.mouseClick(table.viewport(), QtCore.Qt.LeftButton, QtCore.Qt.NoModifier, place)
        self.settle()
