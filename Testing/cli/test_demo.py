import re

import pytest
import SimpleITK as sitk
from PIL import Image

import LungNoduleSegLib as lns
from LungNoduleSegLib.cli import main
from LungNoduleSegLib.measurement import rounded


def test_the_demo_runs_twice_and_replaces_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    printed, folder = capfd.readouterr(), tmp_path / "lungnoduleseg-demo"
    assert "phantom" in printed.out and not printed.err
    size = lns.measure(lns.read_ct(folder / "phantom.nii.gz"), sitk.ReadImage(folder / "nodule.seg.nrrd"))
    assert re.search(f"Nodule 1: .* {rounded(size.volume_mm3)} mm3, solid, right lung", printed.out)
    assert size.mean_diameter_mm == pytest.approx(14, abs=1.5)
    with Image.open(folder / "overlay.png") as picture:
        assert picture.width > 3 * picture.height

    (folder / "nodule.seg.nrrd").write_text("edited")
    assert main(["demo", "-o", str(folder), "--method", "mixture"]) == 0
    assert (folder / "nodule.seg.nrrd").read_text() == "edited" and (folder / "overlay-2.png").exists()


def test_a_folder_that_cannot_be_written(tmp_path, capfd):
    (tmp_path / "file").touch()
    assert main(["demo", "-o", str(tmp_path / "file")]) == 2
    assert "cannot be written" in capfd.readouterr().err
