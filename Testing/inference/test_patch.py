import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from LungNoduleSegLib.inference.patch import INPUTS, interpolate
from LungNoduleSegLib.nodule import NO_POINTS, Clicks
from Training.data.example import Example
from Training.data.view import View, varied
from Training.recipe_files import read_recipe

RECIPE = read_recipe("default")
SPEC = RECIPE.patch


def example_with(hu, spacing_mm, target=None):
    target = np.zeros(hu.shape, np.uint8) if target is None else target
    return Example(hu, target, np.array(spacing_mm), np.zeros((2, 3)), NO_POINTS, NO_POINTS)


@given(st.floats(0.4, 6), st.floats(0.3, 1.5), st.floats(0, 90), st.tuples(*[st.integers(0, 19)] * 3))
def test_training_and_inference_see_the_same_patch(step_mm, pixel_mm, extent_mm, centre):
    hu = np.random.default_rng(0).integers(-1200, 900, (20, 40, 40)).astype(np.int16)
    example, click = example_with(hu, (step_mm, pixel_mm, pixel_mm)), np.array(centre, float)
    grid = SPEC.grid(click, extent_mm, example.spacing_mm)

    seen = SPEC.inputs(hu, example.spacing_mm, grid, Clicks(click))

    view = View.of(grid, example)
    ct = SPEC.windowed(view.sample(example, SPEC, torch.device("cpu"))[0]).numpy()
    np.testing.assert_allclose(seen[0], ct, atol=1e-3)
    prompts = SPEC.prompts(Clicks(view.to_patch(click)), view.step_mm)
    np.testing.assert_allclose(seen[1:], prompts, atol=1e-5)


def test_a_small_nodule_is_seen_on_the_scans_own_voxels():
    hu = np.random.default_rng(0).integers(-1024, 300, (40, 64, 64))
    spacing_mm, click = np.array([2.5, 0.7, 0.7]), np.array([20.2, 30.4, 31.6])
    seen = SPEC.inputs(hu, spacing_mm, SPEC.grid(click, 10, spacing_mm), Clicks(click))
    np.testing.assert_allclose(seen[0], SPEC.windowed(hu[12:28, 14:46, 16:48]), atol=1e-6)


def test_each_kind_of_click_peaks_in_its_own_channel():
    clicks = Clicks(np.array([8.0, 16, 16]), np.array([[2.0, 3, 4]]), np.array([[9.0, 20, 30]]))
    channels = dict(zip(INPUTS[1:], SPEC.prompts(clicks, np.array([1.0, 0.7, 0.7])), strict=True))
    peaks = [np.unravel_index(channels[name].argmax(), SPEC.shape) for name in ("point", "include", "exclude")]
    assert peaks == [(8, 16, 16), (2, 3, 4), (9, 20, 30)]


def test_interpolation_agrees_with_scipy():
    values = np.random.default_rng(0).random((5, 6, 7), np.float32)
    lines = [np.linspace(-1, 5, 9), np.arange(6.0), np.linspace(0.2, 5.7, 4)]
    expected = ndimage.map_coordinates(values, np.meshgrid(*lines, indexing="ij"), order=1, mode="nearest")
    np.testing.assert_allclose(interpolate(values, lines), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_the_click_follows_the_image_through_augmentation(seed):
    click = np.array([18, 35, 29])
    target = np.zeros((36, 64, 64), np.uint8)
    target[17:20, 34:37, 28:31] = 255
    example = example_with(target.astype(np.int16), (1.0, 0.7, 0.7), target)
    straight = View.of(SPEC.grid(click + np.array([1, -4, 3]), 0, example.spacing_mm), example)
    view = varied(straight, click, SPEC, RECIPE.augmentation, np.random.default_rng(seed))
    drawn = view.sample(example, SPEC, torch.device("cpu"))[1].numpy()
    assert drawn[tuple(np.round(view.to_patch(click)).astype(int))] > 0.9
