import gzip
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

import LungNoduleSegLib as lns
from LungNoduleSegLib import io
from Testing.io import scans
from Testing.io.scans import assert_same

CLEAN = scans.clean()
EXTENSIONS = [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"]


def written(path, image=CLEAN, compress=False):
    sitk.WriteImage(image, path, compress)
    return path


def patched(path, offset, layout, *values):
    """Change fields of a NIfTI-1 header."""
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, *values)
    path.write_bytes(content)
    return path


def sheared(order=(0, 1, 2)):
    """A tilted series as converters save it, with its third axis along the table."""
    axes = np.array([[1, 0, 0], [0, np.cos(0.35), np.sin(0.35)], [0, 0, 1]])
    images = scans.slices(axes=axes)
    ct = sitk.GetImageFromArray(np.stack([image.pixel_array.astype(np.int16) - 1024 for image in images]))
    ct.SetSpacing(CLEAN.GetSpacing())
    ct.SetOrigin([float(x) for x in images[0].ImagePositionPatient])
    ct.SetDirection(axes.T.ravel().tolist())
    return sitk.PermuteAxes(ct, order)


@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_formats_in_any_case_and_place(tmp_path, extension, case):
    (folder := tmp_path / "Müller é 肺").mkdir()
    path = written(folder / f"ct{extension}").rename(folder / f"my scan 1.2{case(extension)}")
    ct = lns.read_ct(str(path))
    assert_same(ct, CLEAN)
    assert (io.source_files(ct), io.dicom_files(ct), io.study_date(ct), io.reading_notes(ct)) == ([path], [], None, [])


def test_the_named_nifti_is_read_and_not_its_twin(tmp_path):
    written(tmp_path / "ct.nii", CLEAN + 7)
    assert_same(lns.read_ct(written(tmp_path / "ct.nii.gz")), CLEAN)
    assert_same(lns.read_ct(tmp_path / "ct.nii"), CLEAN + 7)


def test_a_header_field_in_an_old_encoding(tmp_path):
    path = written(tmp_path / "ct.mha")
    path.write_bytes(path.read_bytes().replace(b"DimSize", "Größe = Müller\nDimSize".encode("latin-1")))
    ct = lns.read_ct(path)
    assert_same(ct, CLEAN)
    assert len(ct.GetMetaDataKeys()) == 1


def test_gzip_in_several_members(tmp_path):
    content = written(tmp_path / "plain.nii").read_bytes()
    (tmp_path / "ct.nii.gz").write_bytes(gzip.compress(content[:5000]) + gzip.compress(content[5000:]))
    assert_same(lns.read_ct(tmp_path / "ct.nii.gz"), CLEAN)


@pytest.mark.parametrize("pixel", [sitk.sitkInt32, sitk.sitkInt64, sitk.sitkFloat32, sitk.sitkFloat64])
def test_whole_numbers_become_int16(tmp_path, pixel):
    ct = lns.read_ct(written(tmp_path / "ct.nrrd", sitk.Cast(CLEAN, pixel)))
    assert_same(ct, CLEAN)
    assert io.source_files(ct)


@pytest.mark.parametrize("extension", [".nrrd", ".nii.gz"])
@pytest.mark.parametrize("value", [0.5, 40000, np.nan, np.inf])
def test_anything_else_is_kept_as_float32(tmp_path, value, extension):
    image = sitk.Cast(CLEAN, sitk.sitkFloat64)
    image[3, 4, 19] = float(value)
    assert_same(lns.read_ct(written(tmp_path / f"ct{extension}", image)), sitk.Cast(image, sitk.sitkFloat32))


@pytest.mark.parametrize("pixel", [sitk.sitkUInt16, sitk.sitkFloat32])
def test_niftis_own_rescale_is_applied(tmp_path, pixel):
    path = written(tmp_path / "ct.nii", sitk.Cast(CLEAN + 1024, pixel))
    assert_same(lns.read_ct(patched(path, 112, "<2f", 1, -1024)), CLEAN)


@pytest.mark.parametrize("extension", [".nii", ".nrrd", ".mha"])
def test_one_slice_and_one_time_point_are_3d(tmp_path, extension):
    assert_same(lns.read_ct(written(tmp_path / f"a{extension}", CLEAN[:, :, 9:10])), CLEAN[:, :, 9:10])
    assert_same(lns.read_ct(written(tmp_path / f"b{extension}", sitk.JoinSeries([CLEAN]))), CLEAN)


@pytest.mark.parametrize("extension", [".nii", ".nrrd", ".mha"])
@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (sitk.JoinSeries([CLEAN, CLEAN]), "4D"),
        (CLEAN[:, :, 9], "2D"),
        (sitk.Compose([sitk.Cast(CLEAN > 0, sitk.sitkUInt8)] * 3), "RGB"),
        (CLEAN + 1024, r"HU \+ 1024"),
        (sitk.Cast(sitk.RescaleIntensity(CLEAN), sitk.sitkUInt8), "0-255"),
        (CLEAN > 0, "mask"),
    ],
)
def test_what_is_no_ct_is_named(tmp_path, refused, extension, image, cause):
    refused(written(tmp_path / f"ct{extension}", image), cause)


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.99])
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_truncated(tmp_path, refused, extension, compress, kept):
    path = written(tmp_path / f"ct{extension}", compress=compress)
    largest = max(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    largest.write_bytes(largest.read_bytes()[: int(kept * largest.stat().st_size)])
    refused(path, f"{path.name} is truncated")


def test_a_header_without_its_data_file(tmp_path, refused):
    path = written(tmp_path / "ct.mhd")
    (tmp_path / "ct.raw").unlink()
    refused(path, "lacks its data file")


def test_a_size_over_the_limit(tmp_path, refused):
    refused(patched(written(tmp_path / "ct.nii"), 42, "<3h", 30000, 30000, 30000), "30000 x 30000 x 30000.*limit")
    for name in ("ct.nrrd", "ct.mha"):
        path = written(tmp_path / name)
        path.write_bytes(path.read_bytes().replace(b"56 44 20", b"4096 4096 4096"))
        refused(path, "over the limit")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
@pytest.mark.parametrize(("size", "cause"), [(b"4096 4096 4096", "over the limit"), (b"1024 1024 4000", "memory")])
def test_refusal_under_a_memory_cap(tmp_path, size, cause):
    path = written(tmp_path / "ct.nrrd", compress=True)
    path.write_bytes(path.read_bytes().replace(b"56 44 20", size))
    command = 'ulimit -v 4000000; exec "$0" -m LungNoduleSegLib segment ct.nrrd --point 0 0 0 -o mask.nrrd'
    result = subprocess.run(["sh", "-c", command, sys.executable], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2 and cause in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
@pytest.mark.parametrize("extension", [".nrrd", ".mha"])
def test_a_sheared_grid_is_straightened(tmp_path, extension, order):
    ct = lns.read_ct(written(tmp_path / f"ct{extension}", sheared(order)))
    scans.assert_ball_is_true(ct)
    direction = np.reshape(ct.GetDirection(), (3, 3))
    np.testing.assert_allclose(direction.T @ direction, np.eye(3), atol=1e-6)
    assert "tilted by 20.1 degrees" in io.reading_notes(ct)[0]


def test_a_tilt_that_only_the_sform_states(tmp_path, refused):
    tilted = sheared()
    ras = np.c_[np.reshape(tilted.GetDirection(), (3, 3)) * tilted.GetSpacing(), tilted.GetOrigin()].T * (-1, -1, 1)
    tilted.SetDirection(CLEAN.GetDirection())
    path = patched(written(tmp_path / "ct.nii", tilted), 280, "<12f", *ras.T.ravel())
    scans.assert_ball_is_true(lns.read_ct(path))
    scans.assert_ball_is_true(lns.read_ct(patched(path, 252, "<h", 0)))


def with_sform(path, change, qform_code):
    """The clean scan with a changed sform in the "aligned" space, which is how nibabel saves."""
    ras = lns.Volume.of(CLEAN).ijk_to_lps[:3] * [[-1], [-1], [1]]
    return patched(patched(written(path), 280, "<12f", *change(ras).ravel()), 252, "<2h", qform_code, 2)


def test_an_sform_that_is_off_by_rounding_needs_no_qform(tmp_path):
    path = with_sform(tmp_path / "plain.nii", lambda ras: ras + 1e-4 * np.eye(3, 4, 1), 0)
    (zipped := tmp_path / "ct.nii.gz").write_bytes(gzip.compress(path.read_bytes()))
    ct = lns.read_ct(zipped)
    scans.assert_ball_is_true(ct)
    assert not io.reading_notes(ct)
    io.write_segments(tmp_path / "mask.nii.gz", ct, [io.Segment(ct > -400)])
    assert_same(io.read_mask(tmp_path / "mask.nii.gz"), ct > -400)


@pytest.mark.parametrize(
    ("factors", "cause"), [((-1, 1, 1, 1), "mirror each other"), ((1, 1, 2, 1), "two voxel sizes")]
)
def test_a_nifti_that_contradicts_itself(tmp_path, refused, factors, cause):
    refused(with_sform(tmp_path / "ct.nii", lambda ras: ras * factors, 1), cause)


def test_a_voxel_size_left_at_1_mm_gives_way_to_the_other(tmp_path):
    stale = patched(with_sform(tmp_path / "a.nii", lambda ras: ras, 0), 80, "<3f", 1, 1, 1)
    assert_same(lns.read_ct(stale), CLEAN)
    unset = with_sform(tmp_path / "b.nii", lambda ras: np.eye(3, 4), 0)
    assert lns.read_ct(unset).GetSpacing() == pytest.approx(CLEAN.GetSpacing())


def test_an_array_saved_without_its_geometry(tmp_path, refused):
    header = b"NRRD0004\ntype: short\ndimension: 3\nsizes: 56 44 20\nendian: little\nencoding: raw\n\n"
    (path := tmp_path / "ct.nrrd").write_bytes(header + sitk.GetArrayViewFromImage(CLEAN).tobytes())
    refused(path, "states no voxel size")
    for side in (512, 1024):
        refused(written(tmp_path / "ct.nii", sitk.Image(side, side, 2, sitk.sitkInt16) - 850), "without its geometry")
    bare = sitk.GetImageFromArray(sitk.GetArrayViewFromImage(CLEAN))
    assert "exactly 1 mm" in io.reading_notes(lns.read_ct(written(tmp_path / "ct.mha", bare)))[0]
    refused(patched(written(tmp_path / "microns.nii"), 123, "B", 3), "another unit")


def without_line(path, field):
    path.write_bytes(re.sub(rb"(?m)^" + field + rb"\b.*\n", b"", path.read_bytes(), count=1))
    return path


@pytest.mark.parametrize("name", ["ct.mha", "ct.mhd", "ct.nrrd"])
def test_a_header_with_an_origin_but_no_spacing(tmp_path, refused, name):
    refused(without_line(written(tmp_path / name), rb"(ElementSpacing|space directions)"), "states no voxel size")


def test_a_metaimage_with_the_older_size_field_or_no_orientation(tmp_path):
    path = written(tmp_path / "ct.mhd")
    path.write_text(path.read_text().replace("ElementSpacing", "ElementSize"))
    assert_same(ct := lns.read_ct(path), CLEAN)
    assert not io.reading_notes(ct)
    assert "left and right" in io.reading_notes(lns.read_ct(without_line(path, b"TransformMatrix")))[0]


def test_nifti_2_is_named(tmp_path, refused):
    refused(patched(written(tmp_path / "ct.nii"), 0, "<i", 540), "NIfTI-2")


def test_a_nifti_whose_name_hides_its_compression(tmp_path):
    assert_same(lns.read_ct(written(tmp_path / "a.nii.gz").rename(tmp_path / "b.nii")), CLEAN)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8(tmp_path, refused):
    refused(path := written(tmp_path / "ct.nrrd").rename(tmp_path / "M\udcfcller.nrrd"), "old encoding")
    with pytest.raises(lns.InputError, match="old encoding"):
        io.write_image(path, CLEAN, overwrite=True)


def test_a_nifti_with_no_orientation_says_so(tmp_path):
    ct = lns.read_ct(patched(written(tmp_path / "ct.nii"), 252, "<2h", 0, 0))
    assert "left and right" in io.reading_notes(ct)[0]


@pytest.mark.parametrize(("label", "pixel"), [(2, sitk.sitkUInt8), (300, sitk.sitkUInt16)])
def test_masks_keep_their_labels(tmp_path, label, pixel):
    mask = sitk.Cast(CLEAN > 0, sitk.sitkFloat32) * label
    assert_same(io.read_mask(written(tmp_path / "mask.nii.gz", mask)), sitk.Cast(mask, pixel))


def test_a_sheared_mask_stays_labels_on_its_scans_grid(tmp_path):
    mask = io.read_mask(written(tmp_path / "mask.nrrd", (sheared() > -400) * 7))
    ct = lns.read_ct(written(tmp_path / "ct.nrrd", sheared()))
    scans.assert_same_grid(mask, ct)
    labels, bright = sitk.GetArrayViewFromImage(mask), sitk.GetArrayViewFromImage(ct) > -400
    assert set(np.unique(labels)) == {0, 7} and np.mean((labels == 7) == bright) > 0.99


def test_what_is_no_mask_is_named(tmp_path):
    with pytest.raises(lns.InputError, match="not a mask: its values run from -8"):
        io.read_mask(written(tmp_path / "ct.nrrd"))
    with pytest.raises(lns.InputError, match="not a NIfTI"):
        io.read_mask(tmp_path)
