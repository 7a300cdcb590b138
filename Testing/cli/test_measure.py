import json

import numpy as np
import pytest
import SimpleITK as sitk

from LungNoduleSegLib.cli import main
from Testing.export import series
from Testing.io import scans
from Testing.measurement.ellipsoids import Ellipsoid

CLICK = ["--method", "mixture", "--point", *scans.CENTRE]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    ct = series.read(tmp_path / "ct")
    sitk.WriteImage(scans.clean(), "ct.nrrd")
    sitk.WriteImage(mask := series.ball(ct).mask, "ball.nrrd")
    mask[50:53, 2:5, 2:4] = 1
    mask[50:53, 38:41, 2:4] = 4
    sitk.WriteImage(mask, "three.nii.gz")
    return lambda *words: (main([str(word) for word in words]), *capfd.readouterr())


def test_a_click_gives_every_export(run, tmp_path):
    names = ["a.csv", "a.json", "a.HTML", "seg.dcm", "a.sr.dcm"]
    status, out, err = run("measure", "ct", *CLICK, *(word for name in names for word in ("-o", f"out/{name}")))
    assert (status, err) == (0, "") and "Lung-RADS v2022" in out
    assert not any(word in out for word in series.IDENTIFIERS)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(names)
    (nodule,) = json.loads((tmp_path / "out/a.json").read_text())["nodules"]
    assert (nodule["method"], nodule["volume_mm3"]) == ("mixture", pytest.approx(scans.BALL_MM3, rel=0.2))


def test_each_nodule_of_a_mask_is_measured(run):
    nodules = json.loads(run("measure", "ct.nrrd", "three.nii.gz", "--json")[1])["nodules"]
    assert [nodule["name"] for nodule in nodules] == ["Nodule 1.1", "Nodule 1.2", "Nodule 4"]
    assert nodules[0]["mean_diameter_mm"] == pytest.approx(12, abs=0.4)
    result = json.loads(run("measure", "ct", "three.nii.gz", "--label", 4, "--lobe", "rml", "--identify", "--json")[1])
    assert [nodule["lobe"] for nodule in result["nodules"]] == ["right middle"]
    assert result["patient"]["patient_id"] == series.PATIENT_ID


def test_two_points_in_one_nodule_are_measured_once(run):
    sitk.WriteImage(sitk.Tile([scans.clean()] * 2, (2, 1, 1)), "two.nrrd")
    second = scans.CENTRE + np.array([scans.COLUMNS * scans.PIXEL_MM[0], 0, 0])
    points = [*CLICK, "--point", *scans.CENTRE + 1, "--point", *second]
    _, out, err = run("measure", "two.nrrd", *points, "--lobe", "rul", "--lobe", "rul", "--lobe", "rll", "--json")
    found = [(nodule["name"], nodule["lobe"]) for nodule in json.loads(out)["nodules"]]
    assert found == [("Nodule 1", "right upper"), ("Nodule 3", "right lower")] and "Point 2 is in" in err


def test_notes_on_the_scan_reach_every_export(run, tmp_path):
    series.read(tmp_path / "one", series.study()[9:10])
    names = ["a.csv", "a.json", "a.html", "a.sr.dcm"]
    assert run("measure", "one", *CLICK, "-o", "a.seg.dcm", *(word for name in names for word in ("-o", name)))[0] == 0
    points = ["--earlier-point", *scans.CENTRE, "--later-point", *scans.CENTRE, "--method", "mixture"]
    assert "Earlier scan: The scan is a single slice" in run("compare", "one", "ct", *points, "-o", "b.html")[1]
    assert [(tmp_path / name).read_bytes().count(b"single slice") for name in [*names, "b.html"]] == [1] * 5


def test_growth_from_clicks_or_masks(run, tmp_path):
    for name, diameter_mm in (("a", 10), ("b", 10 * 2 ** (1 / 3))):
        ct, mask = Ellipsoid((diameter_mm,) * 3).images()
        sitk.WriteImage(sitk.AdditiveGaussianNoise(ct, 10, seed=1), f"{name}.nrrd")
        sitk.WriteImage(mask, f"{name}-mask.nrrd")
    common = ["compare", "a.nrrd", "b.nrrd", "--earlier-date", "2024-01-01", "--later-date", "2024-04-10"]
    clicks = ["--earlier-point", -1, -0.5, 0, "--later-point", 1, 0, -2, "--method", "mixture"]
    for nodules in (clicks, ["--earlier-mask", "a-mask.nrrd", "--later-mask", "b-mask.nrrd"]):
        growth = json.loads(run(*common, *nodules, "--json")[1])["growth"]
        assert growth["doubling_time_days"] == pytest.approx(100, rel=0.1)
        assert np.all([growth[f"{key}_growth"] for key in ("fleischner", "lung_rads", "bts")])
    status, out, _ = run(*common, *clicks, "-o", "g.html", "-o", "g.csv")
    assert status == 0 and "Uncertainty" in out and (tmp_path / "g.html").exists() and (tmp_path / "g.csv").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("measure ct", "either a MASK or --point"),
        ("measure ct ball.nrrd --exclude 0 0 0", "with --point"),
        ("measure ct ball.nrrd -o a.pdf", "must end in"),
        ("measure ct ball.nrrd -o a.sr.dcm", "also give an output"),
        ("measure ct ball.nrrd -o a.csv -o b.csv", "Two outputs"),
        ("measure ct.nrrd ball.nrrd -o a.csv -o a.seg.dcm", "not read from DICOM"),
        ("measure ct.nrrd ball.nrrd -o a.csv --identify", "no patient identifiers"),
        ("measure ct three.nii.gz --lobe RUL -o a.csv", "there are 3, not 1"),
        ("measure ct ct.nrrd", "not a mask"),
        ("compare ct ct --earlier-mask ball.nrrd --later-mask three.nii.gz", "Later scan: The mask holds 3"),
        ("compare ct ct --earlier-mask ball.nrrd --later-mask ball.nrrd --later-date 2020-01-01 -o a.csv", "swap"),
    ],
)
def test_bad_input_is_one_line_and_no_file(words, cause, run, tmp_path):
    before = set(tmp_path.iterdir())
    status, out, err = run(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert set(tmp_path.iterdir()) == before
