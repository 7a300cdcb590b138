import numpy as np
import pytest
import SimpleITK as sitk

import LungNoduleSegLib as lns
from Testing import data
from Testing.extension.steps import (
    NODULE,
    PLAIN_LUNG,
    Held,
    choose,
    click,
    dice,
    open_editor,
    paint,
    ras,
    said,
    segment,
    segments,
    slicer,
)

CLICKED = ["Nodule network", "Logistic mixture"]


def apply(host):
    host.press("Apply")
    host.settle()


@pytest.mark.parametrize("name", CLICKED)
def test_a_click_fills_the_empty_selected_segment_and_is_one_undo_step(host, slab, readers, name):
    editor, node, _ = open_editor(host, slab, name)
    editor.setCurrentSegmentID(node.GetSegmentation().AddEmptySegment())
    nodes = host.scene.GetNumberOfNodes()
    click(host, NODULE)
    assert host.scene.GetNumberOfNodes() == nodes
    found = segments(node, slab)
    assert list(found) == ["Nodule 1"] and dice(found["Nodule 1"], readers) > 0.75
    click(host, NODULE + np.array((8, 0, 0)), "ctrl")
    corrected = segments(node, slab)["Nodule 1"]
    assert (found["Nodule 1"] & ~corrected).any()
    editor.undo()
    assert (segments(node, slab)["Nodule 1"] == found["Nodule 1"]).all()
    editor.undo()
    assert node.GetSegmentation().GetNthSegment(0).GetRepresentation("Binary labelmap").IsEmpty()
    editor.redo()
    editor.redo()
    assert (segments(node, slab)["Nodule 1"] == corrected).all()


@pytest.mark.parametrize("name", CLICKED)
def test_a_refusal_makes_no_segment_and_no_undo_step(host, slab, name):
    editor, node, effect = open_editor(host, slab, name)
    click(host, PLAIN_LUNG)
    assert "o nodule" in said(effect)
    assert node.GetSegmentation().GetNumberOfSegments() == 0 and not editor._target._logic.CanUndo()


def test_a_filled_segment_and_a_name_of_the_users_are_kept(host, slab):
    editor, node, _ = open_editor(host, slab, "Logistic mixture")
    drawn = np.zeros(slicer.util.arrayFromVolume(slab).shape, bool)
    drawn[:, 250:, :250] = True
    editor.setCurrentSegmentID(node.GetSegmentation().AddEmptySegment("mine", "Mine"))
    paint(node, "mine", slab, drawn)
    click(host, NODULE)
    assert list(segments(node, slab)) == ["Mine", "Nodule 1"]
    editor.undo()
    editor.setCurrentSegmentID(node.GetSegmentation().AddEmptySegment("target", "Target"))
    click(host, NODULE)
    found = segments(node, slab)
    assert (found["Mine"] == drawn).all() and (found["Target"] & drawn).any()


@pytest.mark.parametrize("by_intensity", [False, True])
@pytest.mark.parametrize("area", ["Everywhere", "InsideSingleSegment", "OutsideAllSegments", "InsideVisibleSegments"])
def test_masking_gives_the_voxels_that_slicers_own_editor_logic_gives(host, slab, area, by_intensity):
    editor, node, effect = open_editor(host, slab, "Logistic mixture")
    click(host, NODULE)
    whole = effect.current.patch.labelmap()
    full = segments(node, slab)["Nodule 1"]
    editor.undo()
    lower = np.zeros(full.shape, bool)
    lower[:8] = True
    paint(node, node.GetSegmentation().AddEmptySegment("lower", "Lower"), slab, lower)
    editor.setCurrentSegmentID(node.GetSegmentation().AddEmptySegment("nodule"))
    settings, logic = effect.settings, editor._target._logic
    settings.SetMaskSegmentID("lower")
    settings.SetMaskMode(getattr(node, f"EditAllowed{area}"))
    settings.SetSourceVolumeIntensityMaskRange(-100, 60)
    settings.SetSourceVolumeIntensityMask(by_intensity)
    click(host, NODULE)
    ours = segments(node, slab)
    assert (ours["Lower"] == lower).all()
    assert (ours["Nodule 1"].sum() < full.sum()) == (by_intensity or area != "Everywhere")
    editor.undo()
    settings.SetOverwriteMode(settings.OverwriteNone)
    logic.ModifySegmentByLabelmap(node, "nodule", whole, logic.ModificationModeSet, True, False)
    assert (ours["Nodule 1"] == slicer.util.arrayFromSegmentBinaryLabelmap(node, "nodule", slab)).all()


def test_a_result_outside_the_editable_area_is_explained(host, slab):
    _, node, effect = open_editor(host, slab, "Logistic mixture")
    effect.settings.SetSourceVolumeIntensityMaskRange(5000, 6000)
    effect.settings.SetSourceVolumeIntensityMask(True)
    click(host, NODULE)
    assert "editable area" in said(effect) and node.GetSegmentation().GetNumberOfSegments() == 0


def test_a_click_in_the_3d_view_is_left_to_slicer(host, slab):
    import vtk

    from Testing.slicer_host.pythonqt import wrap
    from Testing.slicer_host.views import qMRMLThreeDWidget

    *_, effect = open_editor(host, slab, "Logistic mixture")
    interactor, press = host.view().sliceView().interactor(), vtk.vtkCommand.LeftButtonPressEvent
    assert effect.processInteractionEvents(interactor, press, wrap(qMRMLThreeDWidget())) is False


@data.needs_data
def test_lungs_on_a_real_chest(host):
    ct = host.add_volume(lns.read_ct(data.CHEST))
    editor, node, _ = open_editor(host, ct, "Lungs")
    apply(host)
    found = segments(node, ct)
    assert list(found) == ["Right lung", "Left lung", "Airways"]
    assert (
        dice(found["Right lung"] | found["Left lung"], sitk.GetArrayFromImage(sitk.ReadImage(data.CHEST_LUNGS)) > 0)
        > 0.9
    )
    editor.undo()
    assert node.GetSegmentation().GetNumberOfSegments() == 0


def test_lungs_and_nodules_never_erase_each_other(host, phantom, chest, panel):
    centre, truth = ras(phantom.nodule_lps), sitk.GetArrayFromImage(phantom.lungs)
    nodule = segment(host, panel, centre)
    before = segments(nodule.node, chest)["Nodule 1"]
    editor, node, effect = open_editor(host, chest, "Lungs", nodule.node)
    assert effect.settings.GetOverwriteMode() == effect.settings.OverwriteAllSegments
    apply(host)
    apply(host)
    found = segments(node, chest)
    assert list(found) == ["Nodule 1", "Right lung", "Left lung", "Airways"]
    assert (found["Nodule 1"] == before).all() and found["Right lung"][before].all()
    assert dice(found["Right lung"], truth == 1) > 0.95 and dice(found["Left lung"], truth == 2) > 0.95
    right = node.GetSegmentation().GetNthSegment(1)
    assert "^Right" in right.GetTerminology() and right.GetRepresentation("Closed surface").GetCenter()[0] > 40

    node.GetSegmentation().RemoveSegment(nodule.segment_id)
    editor.setActiveEffectByName("Nodule network")
    editor.setCurrentSegmentID(node.GetSegmentation().AddEmptySegment())  # It shares the right lung's layer.
    click(host, centre)
    after = segments(node, chest)
    assert (after["Right lung"] == found["Right lung"]).all() and (after["Nodule 1"] == before).all()
    assert panel.list.table.rowCount == 1


def test_lungs_honours_the_editable_area_and_its_option(host, chest):
    _, node, effect = open_editor(host, chest, "Lungs")
    upper = np.zeros(slicer.util.arrayFromVolume(chest).shape, bool)
    upper[70:] = True
    paint(node, node.GetSegmentation().AddEmptySegment("upper", "Upper"), chest, upper)
    effect.settings.SetMaskMode(node.EditAllowedOutsideAllSegments)
    host.press("Also the central airways")
    apply(host)
    found = segments(node, chest)
    assert list(found) == ["Upper", "Right lung", "Left lung"] and effect.settings.GetAttribute("Lungs.Airways") == "0"
    assert found["Left lung"].any() and not (found["Left lung"] & upper).any()


def test_a_scan_with_no_lungs_says_so(host, phantom):
    _, node, effect = open_editor(host, host.add_volume(phantom.ct[:, :, :4]), "Lungs")
    apply(host)
    assert "No lungs" in said(effect) and node.GetSegmentation().GetNumberOfSegments() == 0


@pytest.mark.parametrize("event", ["cancel", "leave", "delete", "choose another", "close the scene"])
def test_interrupted_lungs_write_nothing(host, chest, monkeypatch, event):
    editor, node, _ = open_editor(host, chest, "Lungs")
    other = host.scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    held = Held(monkeypatch, "segment_lungs")
    host.press("Apply")
    {
        "cancel": lambda: host.press("Cancel"),
        "leave": lambda: editor.setActiveEffectByName(""),
        "delete": lambda: host.scene.RemoveNode(node),
        "choose another": lambda: editor.setSegmentationNode(other),
        "close the scene": lambda: host.scene.Clear(0),
    }[event]()
    held.release(host)
    assert node.GetSegmentation().GetNumberOfSegments() == other.GetSegmentation().GetNumberOfSegments() == 0


def test_a_segment_is_split_into_classes_with_the_histogram_shown(host, slab):
    editor, node, effect = open_editor(host, slab, "Logistic mixture")
    choose(host, effect.mode, "Split the selected segment")
    apply(host)
    assert "Select a segment" in said(effect)
    region = np.zeros(slicer.util.arrayFromVolume(slab).shape, bool)
    region[2:15, 270:360, 150:230] = True
    editor.setCurrentSegmentID(node.GetSegmentation().AddEmptySegment("region", "Region"))
    paint(node, "region", slab, region)
    for classes in (3, 2):
        effect.classes.value = classes
        apply(host)
        kept, *found = segments(node, slab).values()
        assert len(found) == classes and (kept == region).all() and (np.sum(found, axis=0) == region).all()
    hu = slicer.util.arrayFromVolume(slab)
    assert hu[found[0]].mean() < -600 < hu[found[1]].mean()
    assert not effect.histogram.pixmap.isNull() and effect.settings.GetAttribute("Logistic mixture.Classes") == "2"
    click(host, NODULE)
    editor.undo()
    assert node.GetSegmentation().GetNumberOfSegments() == 4


def test_both_lungs_are_split_without_a_segment(host, phantom, chest):
    _, node, effect = open_editor(host, chest, "Logistic mixture")
    choose(host, effect.mode, "Split both lungs")
    apply(host)
    covered = np.any(list(segments(node, chest).values()), axis=0)
    assert dice(covered, np.isin(sitk.GetArrayViewFromImage(phantom.lungs), (1, 2))) > 0.95


def test_the_options_limits_are_the_librarys(host, chest):
    from LungNoduleSegLib import mixture

    *_, effect = open_editor(host, chest, "Logistic mixture")
    assert (effect.classes.maximum, effect.smoothing.maximum) == (mixture.MAX_COMPONENTS, mixture.MAX_SMOOTHING_MM)
