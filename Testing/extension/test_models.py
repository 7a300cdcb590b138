"""Choosing among the shipped models and a folder of one's own."""

import shutil

import LungNoduleSegLib as lns
from LungNoduleSegLib.inference.model_folder import SHIPPED
from Testing.extension.steps import NODULE, choose, click, count, open_editor, said, segment, segments


def entries(box):
    return [box.itemText(index) for index in range(box.count)]


def test_every_shipped_click_model_is_offered_when_the_scan_was_loaded_first(host, chest, panel):
    expected = [*(name for name in lns.shipped_models() if name != "detector"), "Choose a folder…"]
    assert len(expected) > 2 and entries(panel.advanced.picker.box) == expected
    assert entries(panel.advanced.detector.box) == ["detector", "Choose a folder…"]
    assert entries(open_editor(host, chest, "Nodule network")[2].picker.box) == expected


def test_a_model_that_is_added_to_the_package_needs_no_list(host, slab, monkeypatch, tmp_path):
    for name in ("default", "added"):
        shutil.copytree(SHIPPED / "default", tmp_path / name)
    monkeypatch.setattr("LungNoduleSegLib.inference.model_folder.SHIPPED", tmp_path)
    panel = host.open("LungNoduleSeg").panel
    panel.session.set_option("Model", "added")  # As a saved scene does, before the models are listed.
    panel.session.refresh()
    assert segment(host, panel) and panel.advanced.picker.box.currentText == "added"


def test_a_model_folder_of_ones_own_is_kept_in_the_scene_and_a_broken_one_is_refused(host, slab, tmp_path):
    folder = shutil.copytree(SHIPPED / "default", tmp_path / "mön modèle")
    _, node, effect = open_editor(host, slab, "Nodule network")
    host.person.answers.extend([tmp_path, folder])
    choose(host, effect.picker.box, "Choose a folder…")
    assert "model.json" in said(effect)
    choose(host, effect.picker.box, "Choose a folder…")
    click(host, NODULE)
    assert list(segments(node, slab)) == ["Nodule 1"] and effect.picker.device.text == "CPU"
    assert effect.settings.GetAttribute("Nodule network.Model") == str(folder)
    assert effect.picker.box.currentText == "Folder mön modèle" and count("Segmentation") == 1
