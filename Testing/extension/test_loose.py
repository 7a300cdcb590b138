"""A .seg.nrrd that is loaded without its scene."""

import numpy as np
import pytest
import SimpleITK as sitk

from LungNoduleSegLib import io, terminology
from Testing.extension.steps import choose, click, export, ras, said, segment, slicer, voxels
from Testing.io import scans

CLEAN, CENTRE = scans.clean(), ras(scans.CENTRE)


@pytest.fixture
def saved(host, panel, tmp_path):
    """A nodule's mask and figures, and the files of Masks… and of Slicer's Save. The scene is then closed."""
    ct = host.add_volume(CLEAN)
    panel.session.set_option("Method", "mixture")
    nodule = segment(host, panel, CENTRE)
    choose(host, panel.list.lobe, "Right lower lobe")
    export(host, "Masks…", tmp_path / "exported.seg.nrrd")
    storage = host.scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(tmp_path / "saved.seg.nrrd"))
    assert storage.WriteData(nodule.node)
    result = voxels(nodule, ct), panel.session.measurer.result(nodule).measurements
    host.scene.Clear(0)
    host.settle()
    return result


def load(host, path):
    node = host.add_segmentation(path)
    host.settle()
    return node


@pytest.mark.parametrize(("name", "origin"), [("exported", "Mask: imported"), ("saved", "Mask: mixture")])
def test_its_nodules_are_listed_measured_and_can_be_corrected(host, panel, saved, tmp_path, name, origin):
    mask, figures = saved
    node = load(host, tmp_path / f"{name}.seg.nrrd")
    ct = host.add_volume(CLEAN)
    host.settle()
    [nodule] = panel.session.nodules
    found = panel.session.measurer.result(nodule).measurements
    assert (nodule.node, nodule.name) == (node, "Nodule 1") and not panel.loose.widget.visible
    assert (found.volume_mm3, found.long_axis_mm) == (figures.volume_mm3, figures.long_axis_mm)
    assert origin in panel.list.details.text and ("lower lobe" in panel.list.details.text) == (name == "saved")

    panel.session.set_option("Method", "mixture")
    assert segment(host, panel, CENTRE) == nodule
    click(host, CENTRE + np.array((0.8 * scans.RADIUS_MM, 0, 0)), "ctrl")
    assert 0 < voxels(nodule, ct).sum() < mask.sum()
    host.key("Z")
    host.settle()
    host.press("Delete")
    host.key("Z")
    assert (voxels(nodule, ct) == mask).all()


def test_it_goes_to_the_scan_with_its_grid_however_that_is_stored(host, panel, saved, tmp_path):
    own = host.add_volume(scans.reoriented(CLEAN, (2, 0, 1), (True, False, True)), "Own")
    host.add_volume(CLEAN[3:, :, :], "Cropped")
    host.settle()
    node = load(host, tmp_path / "exported.seg.nrrd")
    assert "listed with Own" in said(panel) and not panel.session.nodules and not node.GetDisplayVisibility()
    panel.scan.selector.setCurrentNode(own)
    host.settle()
    [nodule] = panel.session.nodules
    assert panel.session.measurer.result(nodule).measurements.volume_mm3 == pytest.approx(saved[1].volume_mm3)
    assert node.GetDisplayVisibility()


@pytest.mark.parametrize(("images", "cause"), [([CLEAN, CLEAN], "several scans"), ([CLEAN[::2, ::2, :]], "no scan")])
def test_unless_just_one_scan_fits_the_reader_is_asked(host, panel, saved, tmp_path, images, cause):
    cts = [host.add_volume(image) for image in images]
    load(host, tmp_path / "exported.seg.nrrd")
    assert cause in panel.loose.label.text and not panel.session.nodules
    host.press("They belong to this CT")
    host.settle()
    [nodule] = panel.session.nodules
    assert nodule.ct is cts[-1] and not panel.loose.widget.visible
    assert panel.session.measurer.result(nodule).measurements.volume_mm3 == pytest.approx(saved[1].volume_mm3, rel=0.1)


def test_a_removed_scans_nodules_do_not_pass_to_the_next_scan(host, panel, saved, tmp_path):
    first = host.add_volume(CLEAN)
    load(host, tmp_path / "exported.seg.nrrd")
    host.scene.RemoveNode(first)
    host.add_volume(CLEAN + 1, "Another patient")
    host.settle()
    assert not panel.session.nodules and panel.loose.widget.visible


def test_a_file_with_no_nodule_is_left_alone(host, panel, tmp_path):
    lung = io.Segment(sitk.Cast(CLEAN < -500, sitk.sitkUInt8), terminology.RIGHT_LUNG)
    io.write_segments(tmp_path / "lungs.seg.nrrd", CLEAN, [lung])
    host.add_volume(CLEAN)
    node = load(host, tmp_path / "lungs.seg.nrrd")
    assert not node.GetNodeReference(slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole())
    assert not panel.session.nodules and not panel.loose.widget.visible
