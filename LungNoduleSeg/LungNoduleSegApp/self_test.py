"""The whole flow on a phantom, through the real panel, effects and slice views. `LungNoduleSegTest` runs it."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk

import LungNoduleSegLib as lns
from LungNoduleSegLib.phantom import chest_phantom

from .install.onnx_runtime import has_runtime
from .scene.nodes import add_ct
from .scene.space import flipped
from .scene.table import table_of

_LIMIT_S = 300


def run(test: Any) -> None:
    """An exception in a slot or an effect, which Slicer would only log, fails it too."""
    logged, log = [], sys.excepthook
    sys.excepthook = lambda *error: logged.append(error[1]) or log(*error)  # type: ignore[func-returns-value]
    try:
        _flow(test)
    finally:
        sys.excepthook = log
    test.assertEqual(logged, [])


def _flow(test: Any) -> None:
    slicer.mrmlScene.Clear(0)
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    phantom = chest_phantom(spacing_mm=(1.25, 1.25, 1.5))
    ct, ras = add_ct(lns.Volume.of(phantom.ct), "Phantom"), flipped(phantom.nodule_lps)
    truth = lns.Volume.of(phantom.nodule).stored > 0

    def check_nodule(node: Any, segment_id: str) -> None:
        found = slicer.util.arrayFromSegmentBinaryLabelmap(node, segment_id, ct) > 0
        test.assertGreater(2 * (found & truth).sum() / (found.sum() + truth.sum()), 0.7)

    test.delayDisplay("The panel: one button and one click")
    slicer.util.selectModule("LungNoduleSeg")
    panel = slicer.util.getModuleWidget("LungNoduleSeg").panel
    session = panel.session
    session.set_option("Method", "network" if has_runtime() else "mixture")
    _wait(lambda: session.ct is ct and panel.click.button.enabled)
    panel.scan.window.click()
    panel.click.button.click()
    _click(ras, session.worker)
    test.assertEqual(len(session.nodules), 1, session.status.label.text)
    nodule = session.current
    check_nodule(nodule.node, nodule.segment_id)
    _wait(lambda: "Mean diameter" in panel.list.details.text)
    test.assertEqual(panel.list.table.rowCount, 1)
    test.assertTrue(nodule.node.GetSegmentation().ContainsRepresentation("Closed surface"))

    test.delayDisplay("Delete, undo, table and report")
    panel.list.delete.click()
    test.assertEqual(session.nodules, [])
    panel.list.undo.click()
    check_nodule(nodule.node, nodule.segment_id)
    _wait(lambda: panel.results.table.enabled)
    panel.results.table.click()
    _wait(lambda: table_of(ct).GetNumberOfRows() == 1)
    with tempfile.TemporaryDirectory() as folder:
        panel.results.export_to(Path(folder) / "report.html")
        _wait(lambda: not session.worker.is_busy)
        test.assertTrue((Path(folder) / "report.html").is_file(), session.status.label.text)

    test.delayDisplay("The effects")
    session.refresh()
    panel.list.edit.click()
    editor, segmentation = slicer.util.getModuleWidget("SegmentEditor").editor, nodule.node.GetSegmentation()
    editor.setActiveEffectByName("Lungs")
    effect = editor.activeEffect().self()
    effect.apply.click()
    _wait(lambda: not effect.worker.is_busy)
    test.assertEqual(segmentation.GetNumberOfSegments(), 4, effect.status.label.text)
    check_nodule(nodule.node, nodule.segment_id)
    segmentation.RemoveSegment(nodule.segment_id)
    for name in ["Logistic mixture"] + ["Nodule network"] * has_runtime():
        editor.setActiveEffectByName(name)
        effect = editor.activeEffect().self()
        _click(ras, effect.worker)
        test.assertEqual(segmentation.GetNumberOfSegments(), 4, effect.status.label.text)
        check_nodule(nodule.node, effect.current.segment_id)
        editor.undo()
        test.assertEqual(segmentation.GetNumberOfSegments(), 3)
    editor.setActiveEffectByName("")
    test.delayDisplay("Passed" if has_runtime() else "Passed without the network: onnxruntime is not installed")


def _click(ras: np.ndarray, worker: Any) -> None:
    view = slicer.app.layoutManager().sliceWidget("Red")
    view.mrmlSliceNode().JumpSliceByCentering(*ras)
    x, y, *_ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(view.mrmlSliceNode().GetXYToRAS()), [*ras, 1])
    interactor = view.sliceView().interactor()
    interactor.SetEventInformation(round(x), round(y), 0, 0)
    interactor.SetAltKey(0)
    for event in (vtk.vtkCommand.LeftButtonPressEvent, vtk.vtkCommand.LeftButtonReleaseEvent):
        interactor.InvokeEvent(event)
    _wait(lambda: not worker.is_busy)


def _wait(done: Any) -> None:
    deadline = time.monotonic() + _LIMIT_S
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError("The self-test waited too long for the step above")
        slicer.app.processEvents()
        time.sleep(0.005)
