"""The shipped model through `segment_nodule`. Phantoms check behaviour here; only real CT gives accuracy."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import LungNoduleSegLib as lns
from LungNoduleSegLib.geometry import box
from LungNoduleSegLib.inference import search
from LungNoduleSegLib.inference.look import Look
from LungNoduleSegLib.inference.patch import Grid
from LungNoduleSegLib.inference.runtime import Model
from LungNoduleSegLib.phantom import chest_phantom
from Testing.data import BLOCKS, CHEST, SLAB, SLAB_NODULE_LPS, needs_data
from Training.blocks import read_blocks
from Training.evaluation.protocol import Case, dice, score_blocks, segmenter
from Training.evaluation.summary import headline


def on(grid, mask):
    return sitk.GetArrayFromImage(sitk.Resample(mask, grid, interpolator=sitk.sitkNearestNeighbor)) > 0


def holds(nodule, point):
    index = nodule.mask.TransformPhysicalPointToIndex([float(n) for n in point])
    return all(0 <= i < n for i, n in zip(index, nodule.mask.GetSize(), strict=True)) and nodule.mask[index] == 1


def balls(*centres_and_radii_mm, field_mm=60, hollow_mm=0):
    """Soft tissue in noisy lung, with 0.8 mm voxels and the origin in the middle, and the first ball's mask."""
    line = np.arange(-field_mm / 2, field_mm / 2, 0.8, dtype=np.float32)
    z, y, x = np.meshgrid(line, line, line, indexing="ij", sparse=True)
    distances = [np.sqrt((x - c[0]) ** 2 + (y - c[1]) ** 2 + (z - c[2]) ** 2) for c, _ in centres_and_radii_mm]
    masks = [distance <= radius for distance, (_, radius) in zip(distances, centres_and_radii_mm, strict=True)]
    hu = np.where(np.any(masks, axis=0), np.where(distances[0] < hollow_mm, -980.0, 30.0), -850.0)
    ct = sitk.GetImageFromArray(ndimage.gaussian_filter(hu, 0.6) + np.random.default_rng(0).normal(0, 20, hu.shape))
    ct.SetSpacing([0.8] * 3)
    ct.SetOrigin([float(line[0])] * 3)
    return ct, masks[0]


@pytest.fixture(scope="module")
def slab():
    return lns.read_ct(SLAB)


@pytest.fixture(scope="module")
def phantom():
    return chest_phantom()


@pytest.fixture
def passes(monkeypatch):
    """The model and the number of patches of each pass through a network."""
    made, call = [], Model.__call__
    monkeypatch.setattr(Model, "__call__", lambda model, x: made.append((model, len(x))) or call(model, x))
    return made


@needs_data
@pytest.mark.parametrize(("model", "floor"), [("default", 0.825), ("fast", 0.82)])
def test_validation_dice_is_the_cards_and_above_the_floor(model, floor):
    blocks = [block for block in read_blocks(BLOCKS, "val") if block.scored]
    figures = headline(score_blocks(blocks, segmenter(model=model), thorough=False))
    assert figures["nodules"] == 107
    assert figures["dice"] >= floor
    assert figures["dice"] == pytest.approx(lns.load_model(model).card.validation["dice"], abs=0.002)


@needs_data
def test_a_dicom_series_gives_the_readers_mask_and_the_same_as_its_block(slab):
    case = Case.of(next(block for block in read_blocks(BLOCKS, "val") if block.id == "LIDC-IDRI-0007_0124"))
    nodule = lns.segment_nodule(slab, SLAB_NODULE_LPS)
    assert not nodule.doubtful
    assert nodule.mask.GetPixelID() == sitk.sitkUInt8
    assert nodule.mask.GetSpacing() == pytest.approx(slab.GetSpacing())
    corner = slab.TransformPhysicalPointToContinuousIndex(nodule.mask.GetOrigin())
    assert corner == pytest.approx(np.round(corner), abs=1e-4)
    assert dice(on(case.ct, nodule.mask), case.reference) > 0.78
    assert dice(on(case.ct, nodule.mask), case.mask(lns.segment_nodule, SLAB_NODULE_LPS)) > 0.97


@needs_data
@pytest.mark.parametrize("orientation", ["RAS", "LPI", "PSL", "IRA", "SAL", "ALS"])
def test_the_mask_does_not_depend_on_how_the_scan_is_stored(slab, orientation):
    stored = lns.segment_nodule(sitk.DICOMOrient(slab, orientation), SLAB_NODULE_LPS)
    np.testing.assert_array_equal(on(slab, stored.mask), on(slab, lns.segment_nodule(slab, SLAB_NODULE_LPS).mask))


@needs_data
def test_an_oblique_scan_gives_the_same_voxels(slab):
    turn = sitk.Euler3DTransform((0, 0, 0), 0.3, -0.2, 0.4)
    oblique = sitk.TransformGeometry(slab, turn.GetInverse())
    point = oblique.TransformContinuousIndexToPhysicalPoint(
        slab.TransformPhysicalPointToContinuousIndex(SLAB_NODULE_LPS)
    )
    straight = on(slab, lns.segment_nodule(slab, SLAB_NODULE_LPS).mask)
    assert dice(on(oblique, lns.segment_nodule(oblique, point).mask), straight) > 0.99


@needs_data
@pytest.mark.parametrize(("slices", "least"), [(1, 0.65), (10, 0.9)])
def test_a_scan_of_few_slices_works(slab, slices, least):
    first = slab.TransformPhysicalPointToIndex(SLAB_NODULE_LPS)[2] - slices // 2
    thin = slab[:, :, first : first + slices]
    whole = on(thin, lns.segment_nodule(slab, SLAB_NODULE_LPS).mask)
    assert dice(on(thin, lns.segment_nodule(thin, SLAB_NODULE_LPS).mask), whole) > least


@needs_data
@pytest.mark.parametrize("slices", [1, 3, 5])
def test_large_nodules_are_outlined_in_a_few_of_their_slices(slices):
    overlaps = []
    for case in (Case.of(block) for block in read_blocks(BLOCKS, "val") if block.scored and block.volume_mm3 >= 400):
        point = case.points()[0]
        first = max(case.ct.TransformPhysicalPointToIndex(point)[2] - slices // 2, 0)
        thin = replace(case, ct=case.ct[:, :, first : first + slices], reference=case.reference[first : first + slices])
        overlaps.append(dice(thin.mask(lns.segment_nodule, point), thin.reference))
    assert np.mean(overlaps) > 0.85
    assert min(overlaps) > 0


@needs_data
@pytest.mark.parametrize("point", [(-100, 0, -90), (90, 30, -90), (35, 105, -90), (0, -165, -90)])
def test_lung_muscle_and_air_in_a_real_scan_are_refused(slab, point):
    with pytest.raises(lns.NoNoduleError, match="no nodule at this point"):
        lns.segment_nodule(slab, point)


@needs_data
def test_most_of_the_soft_tissue_in_a_whole_chest_is_refused():
    ct = lns.read_ct(CHEST)
    hu = sitk.GetArrayViewFromImage(ct)
    tissue = np.argwhere(ndimage.minimum_filter((hu > 0) & (hu < 100), 3))
    accepted = 0
    for index in np.random.default_rng(0).choice(tissue, 20):
        try:
            lns.segment_nodule(ct, ct.TransformIndexToPhysicalPoint(index[::-1].tolist()))
            accepted += 1
        except lns.NoNoduleError:
            pass
    assert accepted <= 2


@pytest.mark.parametrize("point", [(0, 0, 9999), (np.nan, 0, 0), (np.inf, 0, 0)])
def test_a_point_outside_the_scan_is_named(phantom, point):
    with pytest.raises(lns.InputError, match="outside the scan"):
        lns.segment_nodule(phantom.ct, point)


@pytest.mark.parametrize("point", [(1, 2), "abc", None, [(1, 2, 3), (4, 5, 6)]])
def test_a_point_that_is_not_three_numbers_is_named(phantom, point):
    with pytest.raises(lns.InputError, match="three numbers"):
        lns.segment_nodule(phantom.ct, point)


@pytest.mark.parametrize("diameter_mm", [30, 60, 100])
@pytest.mark.parametrize("off_centre", [0, 0.45])
def test_it_zooms_out_for_a_mass(diameter_mm, off_centre):
    ct, mass = balls(((0, 0, 0), diameter_mm / 2), field_mm=diameter_mm + 40)
    assert dice(on(ct, lns.segment_nodule(ct, (off_centre * diameter_mm, 0, 0)).mask), mass) > 0.88


@pytest.mark.parametrize(
    ("radius_mm", "wall_at_mm", "runtime", "looked_last"),
    [(8, 0, "onnx", "default"), (25, 10, "onnx", "default"), (25, -4, "onnx", "mass"), (25, -4, "torch", "mass")],
)
def test_only_a_mass_against_a_wall_is_handed_over(passes, radius_mm, wall_at_mm, runtime, looked_last):
    ct, lesion = balls(((0, 0, 0), radius_mm), field_mm=100)
    hu, wall = sitk.GetArrayFromImage(ct), np.arange(lesion.shape[2]) * 0.8 - 50 > wall_at_mm
    hu[..., wall] = np.random.default_rng(0).normal(-20, 20, hu[..., wall].shape)
    walled = sitk.GetImageFromArray(hu)
    walled.CopyInformation(ct)

    nodule = lns.segment_nodule(walled, (-radius_mm / 2, 0, 0), device="cpu", runtime=runtime)

    looked = [model for model, _ in passes]
    assert (looked[0].name, looked[-1].name, looked[-1].runtime.name) == ("default", looked_last, runtime)
    assert dice(on(ct, nodule.mask), lesion & ~wall) > 0.88


@pytest.mark.parametrize(("model", "batches"), [("default", [1, 4]), ("fast", [1])])
def test_a_small_nodule_takes_a_centred_look_unless_the_card_says_not(passes, model, batches):
    ct, lesion = balls(((0, 0, 0), 4))
    assert dice(on(ct, lns.segment_nodule(ct, (1, 0, 0), model=model).mask), lesion) > 0.8
    assert [size for _, size in passes] == batches


@pytest.mark.parametrize(
    ("click_mm", "shape", "score", "kept"),
    [
        (0, (32, 32, 32), 0.99, True),
        (10, (32, 32, 32), 0.99, True),
        (16, (32, 32, 32), 0.99, False),
        (0, (32, 32, 16), 0.6, True),
        (0, (32, 16, 16), 0.6, False),
        (0, (32, 16, 16), 0.99, True),
    ],
)
def test_what_lies_away_from_the_click_or_is_doubtful_and_has_no_end_is_refused(
    monkeypatch, click_mm, shape, score, kept
):
    ct, ball = balls(((0, 0, 0), 8))
    start = (np.array(ball.shape) - shape + 1) // 2
    lesion = ball[box(start, start + shape)]
    seen = Look(Grid(start, np.ones(3), shape), lesion * 1.0, lesion, score, lns.load_model().card.decision)
    monkeypatch.setattr(search, "last_look", lambda *_: seen)
    with nullcontext() if kept else pytest.raises(lns.NoNoduleError):
        assert holds(lns.segment_nodule(ct, (click_mm, 0, 0)), (0, 0, 0))


@pytest.mark.parametrize(("radius_mm", "hollow_mm"), [(8, 4), (15, 10), (25, 17)])
def test_a_click_in_a_cavity_gives_the_whole_lesion(radius_mm, hollow_mm):
    ct, lesion = balls(((0, 0, 0), radius_mm), hollow_mm=hollow_mm, field_mm=80)
    assert dice(on(ct, lns.segment_nodule(ct, (0, 0, 0)).mask), lesion) > 0.85


def test_a_second_nodule_close_by_is_left_out():
    ct, first = balls(((0, 0, 0), 4), ((10.4, 0, 0), 4))
    nodule = lns.segment_nodule(ct, (2.4, 0, 0))
    assert dice(on(ct, nodule.mask), first) > 0.85
    assert not holds(nodule, (10.4, 0, 0))


def test_an_include_point_adds_a_lobe_and_an_exclude_point_removes_it():
    ct, first = balls(((0, 0, 0), 6), ((8.8, 0, 0), 4.5))
    joined = lns.segment_nodule(ct, (0, 0, 0), include=[(9.6, 0, 0)])
    parted = lns.segment_nodule(ct, (0, 0, 0), exclude=[(9.6, 0, 0)])
    assert holds(joined, (9.6, 0, 0))
    assert not holds(parted, (9.6, 0, 0))
    assert dice(on(ct, parted.mask), first) > 0.88
    assert joined.volume_mm3 > parted.volume_mm3 + 200


def test_an_exclude_point_deep_inside_leaves_no_hole():
    ct, _ = balls(((0, 0, 0), 12))
    mask = on(ct, lns.segment_nodule(ct, (-4, 0, 0), exclude=[(5.6, 0, 0)]).mask)
    np.testing.assert_array_equal(ndimage.binary_fill_holes(mask), mask)
    assert 0.4 < mask.sum() / on(ct, lns.segment_nodule(ct, (-4, 0, 0)).mask).sum() < 0.9


def test_an_include_point_overrules_a_refusal():
    ct, _ = balls(((0, 0, 0), 4))
    with pytest.raises(lns.NoNoduleError, match="plain lung"):
        lns.segment_nodule(ct, (20, 20, 20))
    assert holds(lns.segment_nodule(ct, (20, 20, 20), include=[(20, 20, 20)]), (20, 20, 20))


def test_contradicting_points_are_refused(phantom):
    with pytest.raises(lns.InputError, match="same voxel"):
        lns.segment_nodule(phantom.ct, phantom.nodule_lps, exclude=[phantom.nodule_lps])
