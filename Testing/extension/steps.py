"""What the tests of the extension do again and again."""

import threading

import numpy as np
import pytest

import LungNoduleSegLib as lns
from Testing.data import SLAB_NODULE_LPS

slicer = pytest.importorskip("slicer", reason="slicer-core is not installed")


def ras(lps):
    return np.multiply(lps, (-1, -1, 1))


NODULE = ras(SLAB_NODULE_LPS)
PLAIN_LUNG = ras((69.5, -14.1, -89.5))


def voxels(nodule, ct):
    """Read by Slicer's own exporter, not by the extension."""
    return slicer.util.arrayFromSegmentBinaryLabelmap(nodule.node, nodule.segment_id, ct) > 0


def segments(node, ct):
    segmentation = node.GetSegmentation()
    return {
        segmentation.GetSegment(found).GetName(): slicer.util.arrayFromSegmentBinaryLabelmap(node, found, ct) > 0
        for found in segmentation.GetSegmentIDs()
    }


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def count(kind):
    return slicer.mrmlScene.GetNumberOfNodesByClass(f"vtkMRML{kind}Node")


def said(owner):
    return getattr(owner, "session", owner).status.label.text


def click(host, point, modifier="", view="Red"):
    host.click(point, modifier, view)
    host.settle()


def segment(host, panel, point=NODULE):
    host.settle()
    if not panel.click.button.checked:
        host.press("Segment nodule")
    click(host, point)
    return panel.session.current


def open_editor(host, ct, effect, node=None):
    """Returns the editor, its segmentation and the effect."""
    editor = host.open("SegmentEditor").editor
    node = node or slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    editor.setSegmentationNode(node)
    editor.setSourceVolumeNode(ct)
    editor.setActiveEffectByName(effect)
    host.settle()
    return editor, node, editor.activeEffect().self()


def choose(host, box, text):
    """Pick an entry of a combo box as the user does."""
    index = box.findText(text)
    assert index >= 0 and box.enabled
    box.currentIndex = index
    box._target.activated.emit(index)
    host.settle()


def export(host, button, path):
    host.person.answers.append(path)
    host.press(button)
    host.settle()


def paint(node, segment_id, ct, mask):
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask.astype(np.uint8), node, segment_id, ct)


class Held:
    """Holds a library call on its thread until released, so that a test can act in the middle of the work."""

    def __init__(self, monkeypatch, name):
        self.started, self._go, real = threading.Event(), threading.Event(), getattr(lns, name)

        def held(*args, **options):
            self.thread = threading.current_thread()
            self.started.set()
            assert self._go.wait(60)
            return real(*args, **options)

        monkeypatch.setattr(lns, name, held)

    def release(self, host):
        host.wait(self.started.is_set)
        self._go.set()
        self.thread.join()
        host.settle()
