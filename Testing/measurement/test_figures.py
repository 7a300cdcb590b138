import tracemalloc

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

import LungNoduleSegLib as lns
from LungNoduleSegLib.measurement import split_mask
from LungNoduleSegLib.phantom import chest_phantom
from Testing.data import SLAB, SLAB_READERS, needs_data
from Testing.io import scans
from Testing.measurement.ellipsoids import Ellipsoid

EGG = Ellipsoid((18, 11, 8), rotation=Rotation.from_euler("z", 30, degrees=True))
SIZES = ("volume_mm3", "long_axis_mm", "short_axis_mm", "max_diameter_mm", "mean_hu")


def like(image, voxels):
    made = sitk.GetImageFromArray(voxels)
    made.CopyInformation(image)
    return made


def sizes(figures):
    return [getattr(figures, name) for name in SIZES]


def test_axes_of_tilted_ellipsoids():
    rng, errors = np.random.default_rng(3), []
    for shape in (Ellipsoid.random(rng) for _ in range(60)):
        m = lns.measure(*shape.images())
        true = (*shape.axes_mm(m.plane), shape.greatest_mean_mm(), max(shape.diameters_mm))
        found = (m.long_axis_mm, m.short_axis_mm, m.mean_diameter_mm, m.max_diameter_mm)
        errors.append(np.abs(np.subtract(found, true)) / shape.spacing_mm[0])
        assert m.volume_mm3 == pytest.approx(np.pi / 6 * np.prod(shape.diameters_mm), rel=0.06)
    assert np.max(errors) < 1
    assert np.mean(np.less(errors, 0.5)) > 0.95


@pytest.mark.parametrize(
    ("diameters_mm", "plane", "across"),
    [((20, 14, 7), "axial", 2), ((14, 7, 20), "coronal", 1), ((7, 20, 14), "sagittal", 0)],
)
def test_axes_lie_at_right_angles_on_the_largest_image(diameters_mm, plane, across):
    m = lns.measure(*Ellipsoid(diameters_mm).images())
    long, short = (np.subtract(*ends) for ends in (m.long_axis_lps, m.short_axis_lps))
    assert m.plane == plane
    assert np.linalg.norm([long, short], axis=1) == pytest.approx([m.long_axis_mm, m.short_axis_mm])
    assert long @ short == pytest.approx(0, abs=1e-6)
    assert np.ptp(np.array([*m.long_axis_lps, *m.short_axis_lps])[:, across]) < 1e-6
    assert m.centre_lps == pytest.approx((0, 0, 0), abs=0.2)


@given(st.sampled_from(scans.ORIENTATIONS), st.sampled_from(scans.ORIENTATIONS))
def test_storage_order_changes_nothing(of_ct, of_mask):
    ct, mask = EGG.images()
    stored = scans.reoriented(ct, *of_ct)
    expected, found = lns.measure(ct, mask), lns.measure(stored, scans.reoriented(mask, *of_mask))
    assert sizes(found) == pytest.approx(sizes(expected))
    np.testing.assert_allclose(found.long_axis_lps, expected.long_axis_lps, atol=1e-4)
    assert found.slice_number == stored.TransformPhysicalPointToIndex(found.long_axis_lps[0])[of_ct[0].index(2)] + 1


def test_a_cropped_mask_a_view_and_an_oblique_scan_give_the_same():
    ct, mask = EGG.images()
    expected = sizes(lns.measure(ct, mask))
    assert sizes(lns.measure(lns.Volume.of(ct), mask[5:-5, 8:-8, 7:-7] * 255)) == pytest.approx(expected)
    for image in (ct, mask):
        image.SetDirection(Rotation.from_euler("xy", (20, 10), degrees=True).as_matrix().ravel())
    assert sizes(lns.measure(ct, mask)) == pytest.approx(expected)


@pytest.mark.parametrize(("spacing_mm", "shift"), [((0.4, 0.4, 0.4), (0, 0, 0)), ((0.7, 0.7, 1.0), (0.7, 0.3, 0.1))])
def test_a_mask_on_another_grid_keeps_its_size(spacing_mm, shift):
    m = lns.measure(EGG.images()[0], Ellipsoid(EGG.diameters_mm, spacing_mm, EGG.rotation, shift).images()[1])
    assert m.volume_mm3 == pytest.approx(np.pi / 6 * 18 * 11 * 8, rel=0.02)
    assert (m.long_axis_mm, m.short_axis_mm) == pytest.approx((18, 11), abs=0.7)


def test_a_stray_voxel_does_not_stretch_the_axes():
    ct, mask = EGG.images()
    clean = lns.measure(ct, mask)
    mask[1, 1, 1] = 1
    m = lns.measure(ct, mask)
    assert (m.long_axis_mm, m.max_diameter_mm) == (clean.long_axis_mm, clean.max_diameter_mm)
    assert m.volume_mm3 == pytest.approx(clean.volume_mm3 + 0.49)
    assert "2 pieces" in m.notes[0]


def test_one_voxel_and_one_slice():
    ct, mask = EGG.images()
    dot = mask * 0
    dot[20, 20, 15] = 1
    m = lns.measure(ct, dot)
    assert 0 < m.short_axis_mm <= m.long_axis_mm <= m.max_diameter_mm < 1.1
    m = lns.measure(ct[:, :, 15:16], mask[:, :, 15:16])
    assert m.long_axis_mm == pytest.approx(18, abs=0.7)
    assert not m.volume_reliable and "edge of the scan" in m.notes[0]


def test_a_large_ragged_mask_needs_little_memory():
    geometry = np.diag([0.5, 0.5, 1, 1])
    inside = (np.hypot(*np.ogrid[-130:130, -130:130]) < 120) & (np.random.default_rng(0).random((2, 260, 260)) < 0.7)
    tracemalloc.start()
    m = lns.measure(*(lns.Volume.from_array(voxels, geometry) for voxels in (np.where(inside, 30, -850), inside)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (m.long_axis_mm, m.short_axis_mm) == pytest.approx((120, 120), abs=1.5)
    assert peak < 300e6


def test_axes_span_a_cavity():
    ct, mask = Ellipsoid((20, 16, 12)).images()
    voxels = sitk.GetArrayFromImage(mask)
    wall = voxels & ~ndimage.binary_erosion(voxels, iterations=3)
    m = lns.measure(like(ct, np.where(wall, 30, -900)), like(mask, wall))
    assert (m.long_axis_mm, m.short_axis_mm, m.nodule_type) == (
        pytest.approx(20, abs=1),
        pytest.approx(16, abs=1),
        "solid",
    )


@pytest.mark.parametrize(("step_mm", "reliable"), [(1.25, True), (1.5, True), (2.0, False), (5.0, False)])
def test_thick_slices_are_named_and_do_not_inflate_the_diameter(step_mm, reliable):
    m = lns.measure(*Ellipsoid((8, 8, 8), (0.7, 0.7, step_mm), shift=(0, 0, 0.5)).images())
    assert m.volume_reliable is reliable
    assert any("too thick" in note for note in m.notes) is not reliable
    assert m.mean_diameter_mm < 8.4


def test_overlapping_thick_dicom_slices_are_too_thick(tmp_path):
    images = scans.slices()
    for number, image in enumerate(reversed(images), start=1):
        image.SliceThickness, image.InstanceNumber = 3, number
    ct = lns.read_ct(scans.save(tmp_path, images))
    m = lns.measure(ct, (ct > -400)[15:45])
    assert m.notes == ("Slices of 3 mm are too thick to trust the volume (1.5 mm at most).",)
    assert (m.slice_number, m.image_number) == (10, 11)


def textured(diameter_mm, hu, core_mm=0, core_hu=30, step_mm=1.0, noise_hu=30):
    """A blurred, noisy ball with a core."""
    ct, mask = Ellipsoid((diameter_mm,) * 3, (0.7, 0.7, step_mm)).images(hu)
    voxels = sitk.GetArrayFromImage(ct).astype(float)
    if core_mm:
        core = Ellipsoid((core_mm,) * 3, (0.7, 0.7, step_mm)).images()[1]
        voxels[sitk.GetArrayFromImage(sitk.Resample(core, mask, interpolator=sitk.sitkNearestNeighbor)) > 0] = core_hu
    voxels = ndimage.gaussian_filter(voxels, 0.6) + np.random.default_rng(0).normal(0, noise_hu, voxels.shape)
    return like(ct, voxels), mask


@pytest.mark.parametrize(
    ("kind", "nodule"),
    [
        ("solid", textured(4, 30, step_mm=2.5)),
        ("solid", textured(12, 30, noise_hu=120)),
        ("ground-glass", textured(6, -600)),
        ("ground-glass", textured(16, -600, noise_hu=120)),
        ("ground-glass", textured(16, -400)),
        ("part-solid", textured(16, -600, 5)),
        ("part-solid", textured(20, -550, 13)),
    ],
)
def test_type(kind, nodule):
    m = lns.measure(*nodule)
    assert (m.nodule_type, m.calcified) == (kind, False)
    assert (m.solid_long_axis_mm is None) == (kind != "part-solid")


def test_solid_part_and_calcium():
    m = lns.measure(*textured(18, -600, 8))
    assert (m.solid_long_axis_mm, m.solid_mean_diameter_mm) == pytest.approx((8, 8), abs=0.7)
    assert m.solid_volume_mm3 == pytest.approx(268, rel=0.15)
    assert lns.measure(*textured(14, 30, 4, 900)).calcified


@pytest.mark.parametrize(("core_hu", "calcified"), [(400, False), (900, True)])
def test_calcium_must_outshine_enhanced_vessels(core_hu, calcified):
    ct, mask = textured(14, 30, 5, core_hu)
    assert lns.measure(ct, mask).calcified
    voxels = sitk.GetArrayFromImage(ct)
    voxels[:, 1:5, 1:5] = 480
    assert lns.measure(like(ct, voxels), mask).calcified == calcified


def test_the_readers_type_and_lobe_win():
    m = lns.measure(*textured(10, -600), lobe="LLL", nodule_type="part-solid")
    assert (m.side, m.lobe, m.nodule_type, m.solid_long_axis_mm) == ("left", "left lower", "part-solid", 0)


@pytest.mark.parametrize(("x_mm", "side"), [(-82, "right"), (82, "left"), (5, None)])
def test_side_is_of_the_body_wherever_the_origin_is(x_mm, side):
    phantom = chest_phantom(spacing_mm=(4, 4, 8), nodule_lps=(x_mm, 28, 10))
    for image in (phantom.ct, phantom.nodule):
        image.SetOrigin((0, 0, 0))
    assert lns.measure(sitk.Flip(phantom.ct, (True, True, False)), phantom.nodule).side == side


def test_refusals():
    ct, mask = EGG.images()
    moved, huge = sitk.Image(mask), sitk.Image(mask)
    moved.SetOrigin((500, 0, 0))
    huge.SetSpacing((20, 20, 20))
    for scan, labels, keywords, cause in [
        (ct, mask * 0, {}, "empty"),
        (ct, ct, {}, "not labels"),
        (ct, sitk.Cast(mask, sitk.sitkFloat32) * 0.3, {}, "not labels"),
        (ct, moved, {}, "outside the scan"),
        (ct, huge, {}, "spans"),
        (mask, mask, {}, "Hounsfield"),
        (ct, mask, {"lobe": "left middle"}, "no lobe"),
        (ct, mask, {"nodule_type": "cyst"}, "no nodule type"),
    ]:
        with pytest.raises(lns.InputError, match=cause):
            lns.measure(scan, labels, **keywords)


def test_a_label_map_splits_by_label_and_by_distance():
    voxels = np.zeros((20, 30, 40), np.uint8)
    voxels[2:5, 2:5, 2:5] = voxels[2:5, 2:5, 6] = voxels[10:16, 20:26, 30:36] = 1
    voxels[5:7, 2:4, 2:4] = 3
    mask = sitk.Flip(sitk.GetImageFromArray(voxels), (True, False, True))
    found = split_mask(mask)
    assert [(label, sitk.GetArrayViewFromImage(piece).sum()) for label, piece in found] == [(1, 216), (1, 36), (3, 8)]
    assert sitk.GetArrayFromImage(sitk.Resample(mask, found[2][1], interpolator=sitk.sitkNearestNeighbor)).min() == 3
    assert [label for label, _ in split_mask(mask, [3])] == [3]
    assert [label for label, _ in split_mask(sitk.Cast(mask, sitk.sitkFloat32))] == [1, 1, 3]
    with pytest.raises(lns.InputError, match="not labels"):
        split_mask(sitk.Cast(mask, sitk.sitkInt16) * -1)
    with pytest.raises(lns.InputError, match="no label 2"):
        split_mask(mask, [2])
    with pytest.raises(lns.InputError, match="more than 500 pieces"):
        split_mask(sitk.GetImageFromArray((np.indices((20, 20, 20)) % 2).all(axis=0).astype(np.uint8)))


@needs_data
def test_a_real_nodule():
    marks = sitk.ReadImage(SLAB_READERS)
    votes = sum(sitk.GetArrayFromImage(marks) >> bit & 1 for bit in range(4))
    m = lns.measure(lns.read_ct(SLAB), like(marks, (votes >= 2).astype(np.uint8)))
    assert m.volume_mm3 == pytest.approx(7797, rel=0.002)
    assert (m.side, m.nodule_type, m.volume_reliable, m.calcified) == ("right", "solid", False, False)
