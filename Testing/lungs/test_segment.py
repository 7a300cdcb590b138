from itertools import permutations, product

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from LungNoduleSegLib import CancelledError, InputError, read_ct, segment_lungs
from LungNoduleSegLib.geometry import Volume
from LungNoduleSegLib.phantom import chest_phantom
from Testing.data import CHEST, CHEST_LUNGS, SLAB, SLAB_NODULE_LPS, needs_data

PHANTOM = chest_phantom(spacing_mm=(1.25, 1.25, 2.5))
GRID = Volume.of(PHANTOM.ct)
TRUTH = sitk.GetArrayFromImage(PHANTOM.lungs)
Z, Y, X = np.ix_(*(GRID.point_at((0, 0, 0))[2 - n] + np.arange(GRID.shape[n]) * GRID.spacing_mm[n] for n in range(3)))


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def labels_of(voxels, grid=GRID, start=(0, 0, 0), step=1):
    geometry = grid.ijk_to_lps @ np.diag([1, 1, step, 1])
    geometry[:3, 3] = grid.point_at(start)
    return sitk.GetArrayFromImage(segment_lungs(Volume.from_array(voxels, geometry)))


def assert_lungs(labels, expected, least=0.96):
    for side in (1, 2):
        if (expected == side).any():
            assert dice(labels == side, expected == side) > least
        else:
            assert not (labels == side).any()


def painted(mask, hu, voxels=GRID.array):
    return np.where(mask, hu, voxels).astype(np.int16)


def ball(x, y, z, radius_mm):
    return np.sqrt((X - x) ** 2 + (Y - y) ** 2 + (Z - z) ** 2) <= radius_mm


@pytest.fixture(scope="module")
def clean():
    return labels_of(GRID.array)


def test_lungs_airways_and_nodule_on_the_cts_grid():
    image = segment_lungs(PHANTOM.ct)
    assert image.GetPixelID() == sitk.sitkUInt8
    assert image.IsSameImageGeometryAs(PHANTOM.ct)
    labels = sitk.GetArrayFromImage(image)
    assert_lungs(labels, TRUTH, 0.97)
    assert dice(labels == 3, TRUTH == 3) > 0.85
    assert (labels[sitk.GetArrayFromImage(PHANTOM.nodule) > 0] == 1).all()
    assert not labels[ball(14, -32, -42, 36)].any(), "the heart"


def test_all_48_axis_orders_and_flips_give_the_same_labels():
    ct = chest_phantom(spacing_mm=(4, 4, 5)).ct
    expected = sitk.GetArrayFromImage(segment_lungs(ct))
    assert set(np.unique(expected)) >= {1, 2}
    for order, flips in product(permutations(range(3)), product((False, True), repeat=3)):
        stored = sitk.Flip(sitk.PermuteAxes(ct, order), flips)
        labels = segment_lungs(stored)
        assert labels.IsSameImageGeometryAs(stored)
        assert np.array_equal(Volume.of(labels).array, expected)


def test_an_oblique_grid():
    turn = sitk.Euler3DTransform((0, 0, 0), 0.15, -0.1, 0.45)
    grid = sitk.Image(170, 170, 130, sitk.sitkInt16)
    grid.SetSpacing((2, 2, 2))
    grid.SetDirection(turn.GetMatrix())
    grid.SetOrigin(turn.TransformPoint((-170, -170, -130)))
    ct = sitk.Resample(PHANTOM.ct, grid, defaultPixelValue=-1000)
    expected = sitk.Resample(PHANTOM.lungs, grid, interpolator=sitk.sitkNearestNeighbor)
    assert_lungs(sitk.GetArrayFromImage(segment_lungs(ct)), sitk.GetArrayFromImage(expected), 0.95)


@pytest.mark.parametrize("padding", [-2000, -3024, np.nan])
def test_padding_metal_and_nan(clean, padding):
    voxels = np.where(np.hypot(X, Y) > 158, padding, GRID.array).astype(np.float32)
    voxels[ball(0, 62, 0, 8)] = 20_000
    voxels.ravel()[::50_021] = np.nan
    assert_lungs(labels_of(voxels), clean, 0.995)


def test_low_dose_noise(clean):
    noise = np.random.default_rng(0).normal(0, 120, GRID.shape)
    assert_lungs(labels_of(GRID.array + noise), clean, 0.98)


@pytest.mark.parametrize(("first", "stop", "step"), [(0, None, 2), (45, 46, 1), (45, 55, 1)])
def test_thick_or_few_slices(first, stop, step):
    part = slice(first, stop, step)
    assert_lungs(labels_of(GRID.array[part], start=(first, 0, 0), step=step), TRUTH[part])


@pytest.mark.parametrize("scale", [0.85, 0.4], ids=["thin adult", "infant"])
def test_lung_behind_a_thin_chest_wall_is_kept(scale):
    labels = sitk.GetArrayFromImage(segment_lungs(Volume.from_array(GRID.array, GRID.ijk_to_lps * scale)))
    assert_lungs(labels, TRUTH, 0.97)
    assert labels[ndimage.binary_erosion(np.isin(TRUTH, (1, 2))) & (Y > 40)].astype(bool).mean() > 0.999


def test_touching_lungs_are_parted_where_they_meet():
    bridge = (np.abs(X) < 45) & (np.abs(Y + 38) < 9) & (np.abs(Z - 35) < 20) & (TRUTH == 0)
    labels = labels_of(painted(bridge, -850))
    assert_lungs(np.where(bridge, 0, labels), TRUTH)
    assert (labels[bridge & (X < -15)] == 1).mean() > 0.95
    assert (labels[bridge & (X > 15)] == 2).mean() > 0.95


@pytest.mark.parametrize("removed", [1, 2])
def test_one_lung_keeps_its_side(removed):
    gone = ndimage.binary_dilation(removed == TRUTH, iterations=2) & (TRUTH != 3)
    assert_lungs(labels_of(painted(gone, 30)), np.where(gone, 0, TRUTH))


@pytest.mark.parametrize("padding", [-1000, -2048])
def test_a_round_field_of_view_that_cuts_both_lungs(padding):
    beyond = np.hypot(X, Y) > 110
    assert_lungs(labels_of(painted(beyond, padding)), np.where(beyond, 0, TRUTH))


@pytest.mark.parametrize(("first", "stop"), [(45, 210), (0, 125), (132, None)])
def test_a_crop_through_the_lungs_or_around_one(first, stop):
    part = np.s_[..., first:stop]
    assert_lungs(labels_of(GRID.array[part], start=(0, 0, first)), TRUTH[part])


def test_air_in_the_table_and_the_gut_is_left_out():
    gut = ball(20, -20, -112, 20) | ball(-10, 20, -110, 14)
    table = (np.abs(X) < 140) & (Y > 108) & (Y < 119) & (Z > -200)
    foam = table & (np.abs(X) < 137) & (Y > 110) & (Y < 117)
    labels = labels_of(painted(gut, -990, painted(foam, -900, painted(table, 200))))
    assert_lungs(labels, TRUTH)
    assert not labels[gut | table].any()


def test_an_open_mouth_does_not_drain_the_lungs():
    mouth = (np.abs(X) < 9) & (Y < -8) & (Z > 112)
    assert_lungs(labels_of(painted(mouth, -1000)), TRUTH)


def test_emphysema_does_not_make_the_airways_leak():
    labels = labels_of(painted((TRUTH > 0) & (TRUTH < 3) & (GRID.array < -750), GRID.array - 115))
    assert_lungs(labels, TRUTH)
    assert dice(labels == 3, TRUTH == 3) > 0.8


def test_an_effusion_is_not_lung():
    fluid = (TRUTH == 1) & (Y > 45)
    assert_lungs(labels_of(painted(fluid, 10)), np.where(fluid, 0, TRUTH))


@pytest.mark.parametrize(
    ("centre", "radius_mm", "side"),
    [
        ((127, 4, -8), 5, 2),
        ((126, 4, -8), 10, 2),
        ((-122, 4, -8), 25, 1),
        ((74, 74, -8), 15, 2),
        ((74, 4, 92), 12, 2),
        ((-32, 30, -10), 12, 1),
    ],
    ids=["small", "lateral", "mass", "posterior", "apical", "mediastinal"],
)
def test_pleural_nodules_stay_inside(centre, radius_mm, side):
    nodule = ball(*centre, radius_mm) & (side == TRUTH)
    labels = labels_of(painted(nodule, 30))
    assert (labels[nodule] == side).mean() >= 0.9
    assert_lungs(labels, TRUTH)


@pytest.mark.parametrize(("centre", "radius_mm", "side"), [((-36, 14, 0), 24, 1), ((42, 18, 22), 22, 2)])
def test_a_mass_sunk_into_the_hilum_stays_inside(clean, centre, radius_mm, side):
    mass = ball(*centre, radius_mm) & (TRUTH != 3)
    labels = labels_of(painted(mass, 30))
    assert (labels[mass] == side).mean() >= 0.9
    assert not labels[(clean == 0) & ~ball(*centre, 1.6 * radius_mm)].any()


@pytest.mark.parametrize("scan", ["solid", "belly", "neck", "air"])
def test_a_scan_without_lungs_says_so(scan):
    solid = painted(ndimage.binary_dilation(TRUTH > 0, iterations=2), 30)
    voxels = {
        "solid": solid,
        "belly": painted(ball(50, -30, 0, 45) | ball(-70, 0, -50, 25), -985, solid),
        "neck": painted(TRUTH == 3, -1000, solid),
        "air": np.random.default_rng(0).normal(-1000, 10, GRID.shape),
    }[scan]
    with pytest.raises(InputError, match="No lungs"):
        labels_of(voxels)


def test_an_image_that_is_not_in_hu_is_refused():
    with pytest.raises(InputError, match="Hounsfield"):
        labels_of(np.maximum(GRID.array + 1024, 0))


def test_progress_rises_to_one_and_cancel_stops_the_work():
    shares = []
    segment_lungs(GRID, progress=lambda done, step: shares.append(done))
    assert shares == sorted(shares)
    assert shares[-1] == 1
    shares.clear()
    with pytest.raises(CancelledError):
        segment_lungs(GRID, progress=lambda done, step: shares.append(done), cancel=lambda: len(shares) == 2)
    assert len(shares) == 2


@needs_data
def test_a_real_chest():
    labels = Volume.of(segment_lungs(read_ct(CHEST))).array.copy()
    assert dice(np.isin(labels, (1, 2)), sitk.GetArrayFromImage(sitk.ReadImage(CHEST_LUNGS)) > 0) > 0.97
    right, left, airways = (np.nonzero(labels == label)[2] for label in (1, 2, 3))
    assert right.mean() < airways.mean() < left.mean()
    assert 0.005 < len(airways) / (len(right) + len(left)) < 0.02


@needs_data
def test_a_real_chest_cut_by_a_small_field_of_view():
    chest = Volume.of(read_ct(CHEST))
    whole = labels_of(chest.array, chest)
    _, row, column = np.argwhere(whole).mean(axis=0)
    rows, columns = np.ogrid[: chest.shape[1], : chest.shape[2]]
    beyond = np.hypot(rows - row, columns - column) * chest.spacing_mm[1] > 90
    assert_lungs(labels_of(painted(beyond, -2048, chest.array), chest), np.where(beyond, 0, whole))


@needs_data
def test_a_real_slab_keeps_its_nodule_in_the_right_lung():
    labels = segment_lungs(read_ct(SLAB))
    assert labels[labels.TransformPhysicalPointToIndex(SLAB_NODULE_LPS)] == 1
