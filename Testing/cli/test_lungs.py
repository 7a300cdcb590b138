import json

import numpy as np
import pytest
import SimpleITK as sitk

from LungNoduleSegLib.cli import main
from LungNoduleSegLib.phantom import chest_phantom

PHANTOM = chest_phantom(spacing_mm=(2.5, 2.5, 2.5))


def run(folder, ct, *options):
    sitk.WriteImage(ct, folder / "ct.nrrd")
    return main(["lungs", str(folder / "ct.nrrd"), "-o", str(folder / "lungs.seg.nrrd"), *options])


def test_the_report_describes_the_labels_written(tmp_path, capsys):
    assert run(tmp_path, PHANTOM.ct, "--json") == 0
    report, image = json.loads(capsys.readouterr().out), sitk.ReadImage(tmp_path / "lungs.seg.nrrd")
    assert [image.GetMetaData(f"Segment{n}_Name") for n in range(3)] == ["Right lung", "Left lung", "Airways"]
    for label, side in enumerate(("right", "left"), 1):
        values = sitk.GetArrayFromImage(PHANTOM.ct)[sitk.GetArrayFromImage(image) == label]
        assert report[side] == pytest.approx({"volume_ml": values.size * 2.5**3 / 1000, "mean_hu": np.mean(values)})


def test_a_missing_lung_is_named_and_the_other_keeps_its_label(tmp_path, capsys):
    assert run(tmp_path, sitk.Mask(PHANTOM.ct, sitk.BinaryDilate(PHANTOM.lungs == 1) == 0, 30)) == 0
    assert "Right lung: not found" in capsys.readouterr().out
    assert set(np.unique(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "lungs.seg.nrrd")))) == {0, 2, 3}


@pytest.mark.parametrize("cut", [False, True])
def test_lungs_that_the_scan_cuts_are_said_to_be_a_part(tmp_path, capsys, cut):
    assert run(tmp_path, PHANTOM.ct[:, :, 45:] if cut else PHANTOM.ct) == 0
    assert ("reach the edge of the scan" in capsys.readouterr().err) == cut


def test_no_lungs_is_one_line_and_no_file(tmp_path, capsys):
    assert run(tmp_path, sitk.Mask(PHANTOM.ct, sitk.BinaryDilate(PHANTOM.lungs > 0) == 0, 30)) == 2
    assert "No lungs" in capsys.readouterr().err
    assert not (tmp_path / "lungs.seg.nrrd").exists()


def test_running_out_of_memory_is_one_line_and_no_file(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("LungNoduleSegLib.lungs.segment_lungs", lambda ct: bytearray(2**60))
    sitk.WriteImage(sitk.Image(9, 9, 9, sitk.sitkInt16) - 850, tmp_path / "ct.nrrd")
    assert main(["lungs", str(tmp_path / "ct.nrrd"), "-o", str(tmp_path / "lungs.nrrd")]) == 2
    assert "not enough memory" in capsys.readouterr().err and not (tmp_path / "lungs.nrrd").exists()


def test_an_existing_output_is_kept(tmp_path):
    (tmp_path / "lungs.seg.nrrd").write_text("mine")
    assert run(tmp_path, PHANTOM.ct) == 2
    assert (tmp_path / "lungs.seg.nrrd").read_text() == "mine"
