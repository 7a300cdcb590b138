import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import LungNoduleSegLib as lns
from LungNoduleSegLib import click
from LungNoduleSegLib.cli import main
from Testing.data import SLAB, SLAB_NODULE_LPS, SLAB_READERS, needs_data
from Testing.io import scans

CT = scans.clean()
POINT = ["--point", *scans.CENTRE]
SECOND = scans.CENTRE + np.array([scans.COLUMNS * scans.PIXEL_MM[0], 0, 0])


@pytest.fixture(params=["mixture", "network"])
def method(request):
    return request.param


@pytest.fixture
def segment(tmp_path, capfd):
    """Runs the command on an image or a path. Gives the status, what was printed, and the mask if one was written."""

    def run(ct, *words, method="mixture"):
        if isinstance(ct, sitk.Image):
            sitk.WriteImage(ct, ct := tmp_path / "ct.nrrd")
        out = tmp_path / "mask.seg.nrrd"
        status = main([str(word) for word in ("segment", ct, "-o", out, "--overwrite", "--method", method, *words)])
        return status, capfd.readouterr(), sitk.ReadImage(out) if out.exists() else None

    return run


def dice(mask, reference):
    moved = sitk.Resample(mask, reference, interpolator=sitk.sitkNearestNeighbor)
    a, b = sitk.GetArrayViewFromImage(moved) > 0, sitk.GetArrayViewFromImage(reference) > 0
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def two_balls():
    return sitk.Tile([CT, CT], (2, 1, 1))


def test_it_prints_the_size_of_the_mask_that_it_writes(segment, method):
    status, printed, mask = segment(CT, *POINT, method=method)
    scans.assert_same_grid(mask, CT)
    volume_mm3 = sitk.GetArrayViewFromImage(mask).sum() * np.prod(CT.GetSpacing())
    assert status == 0 and not printed.err and volume_mm3 == pytest.approx(scans.BALL_MM3, rel=0.3)
    assert printed.out.startswith("Nodule 1: ") and f"{volume_mm3:.0f} mm3, solid" in printed.out
    assert dice(lns.segment_nodule(CT, scans.CENTRE, method=method).mask, mask) == 1


def test_three_spaces_name_one_point(segment):
    points = {"lps": scans.CENTRE, "RAS": scans.CENTRE * (-1, -1, 1), "ijk": (27, 20, 9)}
    assert len({sitk.Hash(segment(CT, "--point", *p, "--space", space)[2]) for space, p in points.items()}) == 1


def test_storage_padding_metal_and_nan_do_not_change_the_mask(segment, method):
    expected = segment(CT, *POINT, method=method)[2]
    variants = [scans.reoriented(CT, *orientation) for orientation in scans.ORIENTATIONS[3::11]]
    for value in (-2000, -3024, 3071, 20000, np.nan):
        variants.append(sitk.Cast(CT, sitk.sitkFloat32))
        variants[-1][:3, :3, :] = value
    for ct in variants:
        mask = segment(ct, *POINT, method=method)[2]
        scans.assert_same_grid(mask, ct)
        assert dice(mask, expected) >= 0.98


@pytest.mark.parametrize("method", ["mixture", "network"])
@given(st.sampled_from(scans.ORIENTATIONS), st.tuples(*[st.floats(-1500, 1500)] * 3))
def test_any_storage_and_origin_give_the_same_measurements(method, orientation, shift):
    moved = sitk.Image(CT)
    moved.SetOrigin(np.add(CT.GetOrigin(), shift).tolist())
    cases = ((CT, scans.CENTRE), (scans.reoriented(moved, *orientation), scans.CENTRE + shift))
    expected, size = (lns.measure(ct, lns.segment_nodule(ct, point, method=method).mask) for ct, point in cases)
    assert (size.volume_mm3, size.long_axis_mm) == pytest.approx((expected.volume_mm3, expected.long_axis_mm))
    np.testing.assert_allclose(np.subtract(size.centre_lps, shift), expected.centre_lps, atol=1e-3)


def test_several_points_are_several_nodules_unless_they_hit_one(segment):
    words = (*POINT, "--point", *scans.CENTRE + 1, "--point", *SECOND)
    _, printed, mask = segment(two_balls(), *words, "--json")
    nodules = json.loads(printed.out)["nodules"]
    assert [(nodule["label"], nodule["points"]) for nodule in nodules] == [(1, [1, 2]), (2, [3])]
    for nodule, centre in zip(nodules, (scans.CENTRE, SECOND), strict=True):
        assert mask[mask.TransformPhysicalPointToIndex(centre.tolist())] == nodule["label"]
        voxels = (sitk.GetArrayViewFromImage(mask) == nodule["label"]).sum()
        assert nodule["volume_mm3"] == pytest.approx(voxels * np.prod(CT.GetSpacing()))
    assert mask.GetMetaData("Segment1_Name") == "Nodule 2"
    assert "From point 1 and point 2." in segment(two_balls(), *words)[1].out


def test_corrections_go_to_the_nearest_point(segment):
    include, exclude = SECOND + np.array([7.7, 0, 0]), scans.CENTRE + np.array([0, 4.8, 0])
    plain = segment(two_balls(), *POINT, "--point", *SECOND)[2]
    mask = segment(two_balls(), *POINT, "--point", *SECOND, "--include", *include, "--exclude", *exclude)[2]
    places = [mask.TransformPhysicalPointToIndex(point.tolist()) for point in (include, exclude)]
    assert [image[place] for image in (plain, mask) for place in places] == [0, 1, 2, 0]


def test_doubt_is_said(segment, monkeypatch):
    real = click.segment_nodule
    monkeypatch.setattr(click, "segment_nodule", lambda *a, **k: replace(real(*a, **k), doubtful=True))
    assert "Doubtful" in segment(CT, *POINT)[1].out


def test_one_slice_is_said_to_be_only_a_section(segment, method):
    status, printed, _ = segment(CT[:, :, 9:10], *POINT, method=method)
    assert status == 0 and "single slice" in printed.err and "reaches the edge of the scan" in printed.out
    assert "single slice" in json.loads(segment(CT[:, :, 9:10], *POINT, "--json")[1].out)["notes"][0]


def test_series_chooses(segment, tmp_path):
    folder = scans.save(
        scans.save(tmp_path / "dicom", scans.slices()), scans.slices(scans.DEPTHS_MM[::2], number=3), "b{}"
    )
    assert segment(folder, *POINT, "--series", 3)[2].GetDepth() == 10


def test_a_tilted_series_gives_the_true_size_and_says_so(segment, tmp_path):
    expected = json.loads(segment(CT, *POINT, "--json")[1].out)["nodules"][0]
    axes = Rotation.from_euler("x", 25, degrees=True).as_matrix()
    folder = scans.save(tmp_path / "dicom", scans.slices(axes=axes, travel=(0, 0, 1)))
    printed = segment(folder, *POINT, "--json")[1]
    result = json.loads(printed.out)
    assert "tilted by 25.0" in printed.err and "tilted" in result["notes"][0]
    assert result["nodules"][0]["volume_mm3"] == pytest.approx(expected["volume_mm3"], rel=0.06)
    assert "ambiguous" in segment(folder, "--point", 27, 20, 9, "--space", "ijk")[1].err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--point", 500, 0, 0], "outside the scan"),
        (["--point", "nan", 0, 0], "outside the scan"),
        (["--point", 56, 0, 0, "--space", "ijk"], "56 x 44 x 20 voxels"),
        ([*POINT, "--point", *scans.CENTRE + 13], "Point 2: "),
        (["--point", *scans.CENTRE + 13], "--space ras"),
        ([*POINT, "--method", "network", "--model", "no-such-model"], "no-such-model"),
    ],
)
def test_bad_input_is_one_line_and_no_file(segment, words, cause):
    status, printed, mask = segment(CT, *words)
    assert (status, printed.out, mask) == (2, "", None)
    assert cause in printed.err and printed.err.count("\n") == 1


def test_the_output_is_checked_before_the_scan_is_read(tmp_path, capfd):
    (ct := tmp_path / "ct.nrrd").write_text("unread")
    (old := tmp_path / "old.nrrd").write_text("old")
    for words, cause in (([old], "exists"), ([ct, "--overwrite"], "one of the inputs"), (["a.png"], "must end in")):
        assert main([str(word) for word in ("segment", ct, *POINT, "-o", *words)]) == 2
        assert cause in capfd.readouterr().err
    assert (ct.read_text(), old.read_text()) == ("unread", "old")


@needs_data
def test_a_real_series_in_a_process_that_loads_nothing_heavy(tmp_path):
    words = ["segment", SLAB, "--point", *SLAB_NODULE_LPS, "--device", "cpu", "-o", tmp_path / "mask.nii.gz"]
    script = (
        "import sys; from LungNoduleSegLib.cli import main; assert main() == 0\n"
        "assert not {'torch', 'highdicom', 'dask', 'matplotlib'} & set(sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script, *map(str, words)], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    readers = sitk.ReadImage(SLAB_READERS)
    agreed = sum((readers & (1 << reader)) > 0 for reader in range(4)) >= 2
    assert dice(sitk.ReadImage(tmp_path / "mask.nii.gz"), agreed) > 0.75
