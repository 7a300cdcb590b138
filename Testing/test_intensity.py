import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis.extra import numpy as arrays

import LungNoduleSegLib as lns
from LungNoduleSegLib.intensity import clean_hu, require_hu
from LungNoduleSegLib.phantom import chest_phantom
from Testing.data import BLOCKS, SLAB, SLAB_NODULE_LPS, needs_data

CHEST = sitk.GetArrayFromImage(chest_phantom(spacing_mm=(4, 4, 4)).ct).clip(-1024).astype(np.float32)
CORNERS = np.hypot(*np.ogrid[-30:30, -40:40]) > 39
RANDOM = np.random.default_rng(0)


def check(voxels, spacing_mm=4.0):
    require_hu(lns.Volume.from_array(voxels, np.diag([spacing_mm] * 3 + [1])))


@pytest.mark.parametrize("value", [-2000, -2048, -3024, -32768, 3071, 30000, np.nan, np.inf, -np.inf])
def test_padding_metal_and_stray_values_pass_and_are_cleaned(value):
    hu = np.where(CORNERS, value, CHEST)
    check(hu)
    np.testing.assert_array_equal(clean_hu(hu)[:, ~CORNERS], CHEST[:, ~CORNERS])
    assert (clean_hu(hu)[:, 0, 0] == (3071 if value > 0 else -1024)).all()


def test_a_stray_nan_makes_no_hole():
    hu = np.full((5, 5, 5), 40.0)
    hu[0, 0, 0] = hu[2, 2, 2] = hu[2, 2, 3] = np.nan
    assert (clean_hu(hu) == 40).all()


def test_a_chest_with_no_noise_passes():
    check(sitk.GetArrayFromImage(chest_phantom(spacing_mm=(4, 4, 4), noise_hu=0).ct))
    check(np.full((9, 9, 9), -850))


@pytest.mark.parametrize("hu", [20, 55, 120, 350])
def test_a_small_crop_of_one_tissue_passes(hu):
    check(RANDOM.normal(hu, 12, (20, 20, 20)).astype(np.int16), 1.0)


def test_a_crop_that_is_spongy_bone_or_shifted_lung_is_called_neither():
    with pytest.raises(lns.InputError, match=r"too small a crop.*HU \+ 1024.*bone.*whole scan"):
        check((100 + RANDOM.exponential(90, (16, 16, 16))).astype(np.int16), 1.0)


@pytest.mark.parametrize(
    ("voxels", "cause"),
    [
        (CHEST + 1024, r"HU \+ 1024"),
        ((CHEST + 1024).astype(np.uint16), r"HU \+ 1024"),
        *((np.where(CORNERS, padding, CHEST + 1024), r"HU \+ 1024") for padding in (-2000, -1024, -976)),
        (CHEST - 1024, "twice"),
        (np.interp(CHEST, (-1350, 150), (0, 255)), "0-255"),
        (np.interp(CHEST, (-1000, 400), (0, 255)).astype(np.uint8), "0-255"),
        (np.interp(CHEST, (-1000, 400), (0, 1)), "0-1"),
        (np.interp(CHEST, (-1000, 400), (-1, 1)), "normalised"),
        ((CHEST - CHEST.mean()) / CHEST.std(), "normalised"),
        (CHEST.clip(-160, 240), "soft-tissue window"),
        (RANDOM.rayleigh(15, CHEST.shape) + 400 * (CHEST > -500), "MR"),
        (np.zeros_like(CHEST), "empty"),
        (np.full_like(CHEST, np.nan), "NaN"),
        (CHEST.astype(complex), "complex"),
    ],
)
def test_other_scales_are_named(voxels, cause):
    with pytest.raises(lns.InputError, match=cause):
        check(voxels)


def test_the_cost_does_not_grow_with_the_scan():
    check(np.broadcast_to(np.int16(-850), (100_000, 100_000, 100_000)))


@given(arrays.arrays(arrays.integer_dtypes() | arrays.floating_dtypes(), arrays.array_shapes(min_dims=3, max_dims=3)))
@pytest.mark.filterwarnings("error")
def test_no_array_gives_another_error(voxels):
    hu = clean_hu(voxels)
    assert hu.dtype == np.float32 and ((hu >= -1024) & (hu <= 3071)).all()
    try:
        check(voxels)
    except lns.InputError as error:
        assert str(error).startswith("The image")


@needs_data
def test_real_blocks_pass_and_are_refused_once_shifted():
    paths = sorted(BLOCKS.glob("*/*_ct.nii.gz"))[::10]
    assert paths
    for path in paths:
        with pytest.raises(lns.InputError, match=r"HU \+ 1024"):
            require_hu(lns.Volume.of(lns.read_ct(path) + 1024))


@needs_data
def test_real_crops_with_no_air_pass():
    volume = lns.Volume.of(lns.read_ct(SLAB))
    crops = [volume.array[4:12, y : y + 24, x : x + 24] for y in range(0, 488, 24) for x in range(0, 488, 24)]
    crops = [crop for crop in crops if crop.min() > -400]
    assert len(crops) > 10
    for crop in [*crops, volume.array[volume.box_around(volume.index_of(SLAB_NODULE_LPS), 3)]]:
        require_hu(lns.Volume.from_array(crop, volume.ijk_to_lps))
