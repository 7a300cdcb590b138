import csv

import numpy as np
import pytest
import SimpleITK as sitk

import LungNoduleSegLib as lns
from Testing.extension.steps import Held, count, dice, open_editor, ras, said, segment, slicer, voxels

PLACES = [(-82.0, 28.0, 10.0), (84.0, 30.0, 40.0), (70.0, 20.0, -60.0), (-70.0, -10.0, 50.0)]


@pytest.fixture
def scores(monkeypatch, phantom):
    """Stands in for the search, with a cube at each of `PLACES` for each score in this list."""
    scores, volume = [0.99, 0.98, 0.97, 0.06], lns.Volume.of(phantom.ct)

    def find(ct, *, threshold, progress, **_):
        progress(0.5, "Searching the lungs")
        cubes = (volume.image_of(np.ones((5, 5, 5)), np.rint(volume.index_of(place)) - 2) for place in PLACES)
        found = zip(cubes, scores, PLACES, strict=False)
        return [lns.DetectedNodule(c, "network", "default", s, point=p) for c, s, p in found if s >= threshold]

    monkeypatch.setattr(lns, "find_nodules", find)
    return scores


def search(host):
    host.settle()
    host.press("Find nodules")
    host.settle()


def key(host, *names):
    for name in names:
        host.key(name)
        host.settle()


def states(panel):
    table = panel.review.table
    return [table.item(row, 2).text() for row in range(table.rowCount)]


def shown(host):
    nodes = [node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if "candidates" in node.GetName()]
    return sum(len(node.GetDisplayNode().GetVisibleSegmentIDs()) for node in nodes)


def slice_mm(host):
    return host.view().mrmlSliceNode().GetSliceOffset()


def test_the_real_search_offers_the_phantoms_nodule_and_a_key_accepts_it(host, panel, phantom):
    chest = host.add_volume(phantom.ct[:, :, 57:77])
    search(host)
    assert states(panel)[0] == "To review" and not panel.session.nodules
    assert slice_mm(host) == pytest.approx(phantom.nodule_lps[2], abs=4)
    key(host, "A")
    [nodule] = panel.session.nodules
    assert dice(voxels(nodule, chest), sitk.GetArrayFromImage(phantom.nodule[:, :, 57:77]) > 0) > 0.75
    assert (nodule.name, nodule.is_edited, states(panel)[0]) == ("Nodule 1", False, "Nodule 1")


def test_keys_go_through_the_list_and_only_what_was_accepted_is_exported(host, chest, panel, scores, tmp_path):
    search(host)
    assert states(panel) == ["To review"] * 3 and shown(host) == 3 and not panel.results.dicom.enabled
    key(host, "X")
    assert slice_mm(host) == pytest.approx(PLACES[1][2], abs=2)
    key(host, "A")
    assert states(panel) == ["Rejected", "Nodule 1", "To review"] and shown(host) == 1
    assert slice_mm(host) == pytest.approx(PLACES[2][2], abs=2) and "1 of 3 left" in panel.review.summary.text

    open_editor(host, chest, "Lungs", slicer.util.getNode("*candidates"))
    host.open("LungNoduleSeg")
    panel.results.export_to(tmp_path / "nodules.csv")
    host.settle()
    [row] = csv.DictReader((tmp_path / "nodules.csv").read_text(encoding="utf-8-sig").splitlines())
    assert float(row["centre_s_mm"]) == pytest.approx(PLACES[1][2], abs=2) and not row["unreviewed_score"]


def test_undo_takes_back_each_decision_and_a_rejected_one_can_be_accepted(host, chest, panel, scores):
    search(host)
    key(host, "A", "X", "Z")
    assert states(panel) == ["Nodule 1", "To review", "To review"]
    key(host, "Z")
    assert states(panel) == ["To review"] * 3 and not panel.session.nodules
    host.click_row(panel.review.table, 0)
    key(host, "X")
    host.click_row(panel.review.table, 0)
    key(host, "A")
    assert states(panel)[0] == "Nodule 1"


def test_the_slider_shows_more_or_fewer_with_the_sensitivity_measured_there(host, chest, panel, scores):
    search(host)
    before, slider = panel.review.summary.text, panel.review.slider
    slider.value = slider.maximum
    host.settle()
    assert len(states(panel)) == shown(host) == 4
    assert "can miss nodules" in before and before.partition(".")[2] != panel.review.summary.text.partition(".")[2]


def test_finding_none_gives_the_sensitivity_and_no_all_clear(host, chest, panel, scores):
    from LungNoduleSegLib.detection import measured_performance

    scores.clear()
    search(host)
    key(host, "A", "X")
    assert panel.review.summary.visible and panel.review.summary.text == measured_performance().summary(0)
    assert not panel.session.nodules


def test_a_known_nodule_is_not_offered_and_a_second_search_keeps_decisions(host, chest, panel, scores):
    segment(host, panel, ras(PLACES[0]))
    search(host)
    assert states(panel) == ["Nodule 1", "To review", "To review"]
    key(host, "X")
    search(host)
    assert states(panel) == ["Nodule 1", "Rejected", "To review"] and count("Segmentation") == 2


def test_a_review_belongs_to_its_scan_and_is_saved_with_the_scene(host, chest, panel, scores, phantom, tmp_path):
    search(host)
    key(host, "A", "X")
    other = host.add_volume(phantom.ct, "Other")
    host.settle()
    key(host, "A")
    assert panel.session.ct is other and not panel.review.review.visible and shown(host) == 0
    assert not panel.session.nodules
    panel.session.choose_ct(chest)
    assert host.scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    host.scene.Clear(0)
    host.settle()
    assert host.scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    host.settle()
    assert states(panel) == ["Nodule 1", "Rejected", "To review"] and shown(host) == 1


def test_a_cancelled_search_leaves_nothing(host, chest, panel, scores, monkeypatch):
    held = Held(monkeypatch, "find_nodules")
    host.settle()
    host.press("Find nodules")
    host.wait(held.started.is_set)
    host.press("Cancel")
    held.release(host)
    assert (said(panel), count("Segmentation"), panel.review.review.visible) == ("Cancelled.", 0, False)


def test_a_scan_with_no_lungs_is_refused_by_name(host, panel):
    hu = np.full((40, 80, 80), -1000, np.int16)
    hu[:, 10:70, 10:70] = 40
    image = sitk.GetImageFromArray(hu)
    image.SetSpacing((3, 3, 3))
    host.add_volume(image)
    search(host)
    assert "No lungs" in said(panel) and not panel.review.review.visible
