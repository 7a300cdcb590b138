import copy
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from scipy.spatial.transform import Rotation

import LungNoduleSegLib as lns
from LungNoduleSegLib import io
from Testing.data import SLAB, needs_data
from Testing.io import scans
from Testing.io.scans import DEPTHS_MM, assert_ball_is_true, assert_same, save, slices

CLEAN = scans.clean()
SHIPPED = Path(pydicom.__file__).parent / "data" / "test_files"


def variant(image, **values):
    changed = copy.deepcopy(image)
    changed.update({"SOPInstanceUID": uid.generate_uid(), **values})
    return changed


def compress(image, syntax, folder):
    if syntax in (uid.RLELossless, uid.JPEGLSLossless):
        image.compress(syntax)
        return image
    frames = []
    for pixels in image.pixel_array.reshape(-1, scans.ROWS, scans.COLUMNS):
        compressor = "JPEG2000" if syntax == uid.JPEG2000Lossless else "JPEG"
        sitk.WriteImage(sitk.GetImageFromArray(pixels), folder / "frame.dcm", True, compressor=compressor)
        packed = pydicom.dcmread(folder / "frame.dcm")
        assert packed.file_meta.TransferSyntaxUID == syntax
        frames += generate_frames(packed.PixelData, number_of_frames=1)
    (folder / "frame.dcm").unlink()
    image.PixelData, image.file_meta.TransferSyntaxUID = encapsulate(frames), syntax
    image["PixelData"].VR = "OB"
    return image


def test_a_series_keeps_its_voxels_files_and_date(tmp_path):
    ct = lns.read_ct(save(tmp_path / "Thorax é 肺", slices()))
    assert_same(ct, CLEAN)
    assert [path.name for path in io.dicom_files(ct)] == [f"{n:03}.dcm" for n in range(1, 21)]
    assert io.study_date(lns.Volume.of(ct)) == date(2024, 2, 29)
    assert not io.reading_notes(ct) and not io.was_resampled(ct)
    assert not any("Phantom" in ct.GetMetaData(key) for key in ct.GetMetaDataKeys())


def test_names_order_nesting_and_copies_do_not_matter(tmp_path):
    images = slices()
    np.random.default_rng(0).shuffle(shuffled := np.array(range(len(images))))
    save(tmp_path, [images[n] for n in shuffled[:8]], "a/IM{}")
    save(tmp_path, [images[n] for n in shuffled[6:]], "b/c/{}.IMA")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert_same(lns.read_ct(tmp_path), CLEAN)


def test_other_files_beside_the_series_are_passed_over(tmp_path, refused):
    images = slices()
    save(tmp_path, images)
    first = images[0]
    others = [
        variant(first, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], ImageOrientationPatient=[1, 0, 0, 0, 0, -1]),
        variant(first, ImageOrientationPatient=[0, 1, 0, 0, 0, -1]),
        variant(first, Modality="RTDOSE", SOPClassUID=uid.RTDoseStorage, SeriesInstanceUID="1.2.3"),
        variant(first, SOPClassUID=uid.SecondaryCaptureImageStorage, ImagePositionPatient=None, SeriesNumber=999),
        variant(first, SeriesInstanceUID="1.2.4", SeriesNumber=200),
    ]
    save(tmp_path, others, "other{}.dcm")
    for name in ("rtstruct.dcm", "test-SR.dcm", "dicomdirtests/DICOMDIR"):
        shutil.copy(SHIPPED / name, tmp_path)
    (tmp_path / "069.xml").write_text("<LidcReadMessage/>")
    (tmp_path / "._001.dcm").write_bytes(b"\0\5\26\7" + bytes(200))
    (tmp_path / "empty").touch()
    for path in (tmp_path, tmp_path / "007.dcm", tmp_path / "DICOMDIR"):
        assert_same(lns.read_ct(path), CLEAN)
    refused(tmp_path / "other1.dcm", "localiser")
    refused(tmp_path / "rtstruct.dcm", "RTSTRUCT")
    refused(tmp_path / "069.xml", "not DICOM")


@pytest.mark.parametrize("enhanced", [False, True])
@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_compressed(tmp_path, syntax, enhanced):
    if syntax == uid.JPEGLSLossless:
        pytest.importorskip("jpeg_ls")
    images = [scans.multiframe(slices())] if enhanced else slices()
    assert_same(lns.read_ct(save(tmp_path, [compress(image, syntax, tmp_path) for image in images])), CLEAN)


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.JPEGLSLossless])
def test_signed_pixels(tmp_path, syntax, bits):
    images = slices()
    for image in images:
        image.set_pixel_data(image.pixel_array.astype(np.int16) - 1024, "MONOCHROME2", bits)
        image.RescaleIntercept = 0
        if syntax.is_compressed:
            pytest.importorskip("jpeg_ls")
            image.compress(syntax)
        image.file_meta.TransferSyntaxUID = syntax
    assert_same(lns.read_ct(save(tmp_path, images)), CLEAN)


def test_files_with_no_preamble(tmp_path):
    for index, image in enumerate(slices()):
        del image.file_meta
        image.save_as(tmp_path / str(index), implicit_vr=True, little_endian=True)
    assert_same(lns.read_ct(tmp_path), CLEAN)


def test_multiframe_with_frames_from_head_to_foot(tmp_path):
    assert_same(lns.read_ct(save(tmp_path, [scans.multiframe(slices()[::-1])]) / "001.dcm"), CLEAN)


def test_rounding_is_not_resampled(tmp_path):
    images, random = slices(), np.random.default_rng(0)
    for image in images[1:-1]:
        image.ImagePositionPatient = np.round(image.ImagePositionPatient + random.uniform(-0.05, 0.05, 3), 2).tolist()
        image.ImageOrientationPatient = np.round(image.ImageOrientationPatient + random.normal(0, 1e-4, 6), 6).tolist()
    ct = lns.read_ct(save(tmp_path, images))
    assert_same(ct, CLEAN)
    assert not io.reading_notes(ct)


def test_each_slice_has_its_own_rescale_and_fractions_are_kept(tmp_path):
    images = slices()
    images[5].set_pixel_data(images[5].pixel_array * 2 + 1, "MONOCHROME2", 16)
    images[5].RescaleSlope = 0.5
    expected = sitk.Cast(CLEAN, sitk.sitkFloat32)
    expected[:, :, 5:6] += 0.5
    assert_same(lns.read_ct(save(tmp_path, images)), expected)


@pytest.mark.parametrize(("part", "slope"), [("Intercept", 1), ("Slope", 0.5)])
def test_a_slice_without_its_rescale_is_named(tmp_path, refused, part, slope):
    images = [variant(image, RescaleSlope=slope) for image in slices()]
    del images[6][f"Rescale{part}"]
    refused(save(tmp_path, images), f"007.dcm.*lacks the rescale {part.lower()}")


def test_a_rescale_that_changes_nothing_may_be_left_out(tmp_path):
    images = slices()
    for image in images:
        image.set_pixel_data(image.pixel_array.astype(np.int16) - 1024, "MONOCHROME2", 16)
        image.RescaleIntercept = 0
    del images[6].RescaleIntercept, images[7].RescaleSlope
    assert_same(lns.read_ct(save(tmp_path, images)), CLEAN)


def test_declared_padding_is_not_metal(tmp_path):
    images = slices()
    for image in images:
        image.set_pixel_data(np.where(np.arange(scans.COLUMNS) > 52, 63536, image.pixel_array), "MONOCHROME2", 16)
        image.add_new("PixelPaddingValue", "US", 63536)
    ct = lns.read_ct(save(tmp_path, images))
    assert ct.GetPixelID() == sitk.sitkInt16 and ct[55, 0, 0] == -1024


def test_values_that_break_the_standard_are_not_echoed(tmp_path, recwarn, caplog):
    save(tmp_path, slices())
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes().replace(b"20240229", b"00000000").replace(b"1.2.826.0", b"1.2.82x.0"))
    recwarn.clear()
    ct = lns.read_ct(tmp_path)
    assert_same(ct, CLEAN)
    assert lns.measure(ct, (CLEAN > -400)[15:40, 8:33, 3:16]).image_number
    assert io.study_date(ct) is None and not recwarn and not caplog.records


def test_several_series_are_listed_and_can_be_chosen(tmp_path, refused):
    thick = [variant(image, SeriesDescription="Soft\n5") for image in slices(DEPTHS_MM[::2], number=3)]
    save(save(tmp_path, thick, "thick{}"), thin := slices())
    refused(tmp_path, r"2 CT series.*--series: 2 \(20 slices of 1.5 mm\); 3 \(10 slices.*Soft")
    for series in (2, "2", thin[0].SeriesInstanceUID):
        assert_same(lns.read_ct(tmp_path, series), CLEAN)
    assert lns.read_ct(tmp_path / "thick4").GetDepth() == 10
    with pytest.raises(lns.InputError, match=r"no CT series '7'.*2 \(20"):
        lns.read_ct(tmp_path, 7)


def test_phases_within_one_series_are_told_apart(tmp_path, refused):
    first = slices()
    second = [variant(image, SeriesInstanceUID=first[0].SeriesInstanceUID) for image in slices(seed=1)]
    refused(save(tmp_path, first + second), "same position.*4D")
    phases = [variant(image, AcquisitionNumber=n) for n, phase in ((9, first), (10, second)) for image in phase]
    refused(save(tmp_path, phases), r"2\.1 \(20.*2\.2 \(20")
    assert_same(lns.read_ct(tmp_path, "2.1"), CLEAN)


def test_a_step_and_shoot_scan_is_one_volume(tmp_path):
    images = [variant(image, AcquisitionNumber=index // 4) for index, image in enumerate(slices())]
    assert_same(lns.read_ct(save(tmp_path, images)), CLEAN)


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("lost", [[10], [2], [19], [9, 10, 11], [8, 10]])
def test_a_missing_slice_is_named(tmp_path, refused, lost, numbered):
    save(tmp_path, slices() if numbered else [variant(image, InstanceNumber=None) for image in slices()])
    for number in lost:
        (tmp_path / f"{number:03}.dcm").unlink()
    refused(tmp_path, f"missing between {lost[0] - 1:03}.dcm")


def test_many_lost_slices_do_not_pass_for_a_wider_step(tmp_path, refused):
    images = slices()
    refused(save(tmp_path, images[:8] + images[9::2]), "missing between 008.dcm.*6 such gaps")


@pytest.mark.parametrize("syntax", [None, uid.JPEGLosslessSV1, uid.RLELossless])
@pytest.mark.parametrize(("name", "kept"), [("007.dcm", 0.9), ("020.dcm", 0.6), ("001.dcm", 0.05), ("020.dcm", 0.15)])
def test_a_truncated_file_is_named(tmp_path, refused, name, kept, syntax):
    save(tmp_path, [compress(image, syntax, tmp_path) if syntax else image for image in slices()])
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: max(140, int(kept * len(whole)))])
    refused(tmp_path, f"{name} is truncated")


def test_a_file_cut_anywhere_in_its_header_never_passes(tmp_path):
    path = save(tmp_path, slices(DEPTHS_MM[:3])) / "003.dcm"
    whole = path.read_bytes()
    for length in range(132, len(whole) - 2 * scans.ROWS * scans.COLUMNS + 2, 7):
        path.write_bytes(whole[:length])
        with pytest.raises(lns.InputError, match=r"003\.dcm is truncated"):
            lns.read_ct(tmp_path)


def test_an_empty_file_at_the_end_of_a_series_is_named(tmp_path, refused):
    (scans.save(tmp_path, scans.slices()) / "020.dcm").write_bytes(b"")
    refused(tmp_path, "020.dcm is truncated")


def test_damage_in_another_series_does_no_harm(tmp_path):
    save(save(tmp_path, slices()), slices(number=3), "other{}")
    (tmp_path / "other3").write_bytes((tmp_path / "other3").read_bytes()[:-99])
    assert_same(lns.read_ct(tmp_path, 2), CLEAN)


@pytest.mark.parametrize("degrees", [(180, 0, 0), (0, 0, 180), (90, 0, 0), (0, 90, 90), (20, -35, 10)])
def test_feet_first_prone_reformatted_and_oblique(tmp_path, degrees):
    ct = lns.read_ct(save(tmp_path, slices(axes=Rotation.from_euler("xyz", degrees, degrees=True).as_matrix())))
    assert not io.was_resampled(ct)
    assert_ball_is_true(ct)


@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize(("axis", "degrees"), [("x", 0), ("x", 3), ("x", -25), ("y", 15)])
def test_tilt_and_uneven_steps_get_their_true_geometry(tmp_path, axis, degrees, uneven):
    depths = np.r_[np.arange(-14, 0, 2), np.arange(0, 12)] if uneven else DEPTHS_MM
    axes = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    ct = lns.read_ct(save(tmp_path, slices(depths, axes, travel=(0, 0, 1))))
    assert_ball_is_true(ct)
    notes = " ".join(io.reading_notes(ct))
    assert (f"tilted by {abs(degrees)}.0 degrees" in notes, "unevenly" in notes) == (degrees != 0, uneven)
    assert io.was_resampled(ct) == bool(notes) and ct.GetPixelID() == sitk.sitkInt16


@pytest.mark.parametrize("count", [1, 2, 10])
def test_few_slices(tmp_path, count):
    ct = lns.read_ct(save(tmp_path, slices()[:count]))
    assert_same(ct, CLEAN[:, :, :count])
    assert ("single slice" in str(io.reading_notes(ct))) == (count == 1)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"Modality": "MR", "SOPClassUID": uid.MRImageStorage}, "only: MR"),
        ({"SamplesPerPixel": 3}, "RGB"),
        ({"RescaleIntercept": None}, r"HU \+ 1024"),
        ({"PixelSpacing": None}, "no position, orientation or pixel size"),
        ({"ImageOrientationPatient": [1, 0, 0, 1, 0, 0]}, "perpendicular"),
        ({"Rows": 65535, "Columns": 65535}, "over the limit"),
        ({"Rows": 10000, "Columns": 10000}, "truncated"),
    ],
)
def test_unusable_series(tmp_path, refused, values, cause):
    refused(save(tmp_path, [variant(image, **values) for image in slices()]), cause)


def test_nothing_to_read(tmp_path, refused):
    refused(tmp_path, "no CT series")
    refused(tmp_path / "absent", "no file or folder")


def test_progress_and_cancel(tmp_path):
    shares = []
    lns.read_ct(save(tmp_path, slices()), progress=lambda done, _: shares.append(done))
    assert shares == sorted(shares) and shares[-1] == 1
    with pytest.raises(lns.CancelledError):
        lns.read_ct(tmp_path, progress=lambda done, _: shares.append(done), cancel=lambda: 0.5 < shares[-1] < 1)


def test_every_file_that_pydicom_ships_is_read_as_itk_reads_it_or_refused(tmp_path):
    read = []
    for source in sorted(SHIPPED.glob("*.dcm")):
        (tmp_path / source.stem).mkdir()
        try:
            ct = lns.read_ct(shutil.copy(source, tmp_path / source.stem))
        except lns.InputError:
            continue
        expected = sitk.ReadImage(source)
        np.testing.assert_array_equal(sitk.GetArrayViewFromImage(ct), sitk.GetArrayViewFromImage(expected))
        read.append(source.name)
    assert {"CT_small.dcm", "693_J2KI.dcm"} <= set(read)


@needs_data
def test_a_real_series_equals_itks_reading():
    expected = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(SLAB)), sitk.sitkInt16)
    assert_same(lns.read_ct(SLAB), expected)
