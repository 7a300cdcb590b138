from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage

from LungNoduleSegLib import InputError
from LungNoduleSegLib.nodule import Clicks
from Testing.training.balls import write_balls
from Training.data.appearance import restyled
from Training.data.batches import Batches
from Training.data.sources import Sources
from Training.data.view import first_grid
from Training.hardware import Hardware
from Training.learner import Learner
from Training.losses import loss_of
from Training.precision import guard_convolutions
from Training.recipe import Loss
from Training.recipe_files import read_recipe, shipped_recipes
from Training.run import Options, check

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_balls(tmp_path_factory.mktemp("balls"))


def caches(data, recipe):
    return Sources.find(data, [], recipe).pack(data / "cache")


@pytest.mark.parametrize("name", [name for name in shipped_recipes() if name.endswith(("paper", "compact", "search"))])
def test_every_recipe_fits_its_network_and_trains_on_what_inference_sees(data, name):
    recipe = read_recipe(name)
    check(recipe, Sources.find(data, [], recipe), Options(Hardware("cpu")))
    cache = caches(data, recipe)[0]
    example = cache[0]
    grid = first_grid(example, example.hits[0], recipe.patch)
    seen = recipe.patch.inputs(example.hu, example.spacing_mm, grid, Clicks(example.hits[0]))
    batches = Batches(cache, recipe)
    assert np.abs(batches.first_looks(range(1), CPU).inputs[0].numpy() - seen).mean() < 1e-3
    assert batches.random(np.random.default_rng(0), CPU, 2).inputs.shape == (2, *seen.shape)


def test_lung_masking_turns_the_rest_of_the_slice_into_air(data):
    masked, whole = (caches(data, read_recipe(name))[0][0].hu for name in ("rced-unet3plus-paper", "ga-unet-paper"))
    assert (masked[..., :5] == -1024).all()
    assert (whole[..., :5] > -1024).all()
    assert (masked[..., 5:] == whole[..., 5:]).all()


def test_without_augmentation_a_patch_is_its_slice(data):
    recipe = read_recipe("rced-unet3plus-paper", ["augmentation.enabled=false", "patch.shape=[1, 40, 40]"])
    batches = Batches(caches(data, recipe)[0], recipe)
    plain = batches.first_looks(range(6), CPU).inputs
    for patch in batches.random(np.random.default_rng(0), CPU, 8).inputs:
        assert any(torch.equal(patch, other) for other in plain)


def test_blur_and_sharpening_are_the_papers():
    settings, rng = read_recipe("logistic-unet-paper").augmentation, np.random.default_rng(0)
    dot = torch.zeros(1, 41, 41)
    dot[0, 20, 20] = 1
    blurred = restyled(dot, dot, replace(settings, blur_share=1.0), rng)
    np.testing.assert_allclose(blurred[0], ndimage.gaussian_filter(dot[0], 3), atol=4e-4)
    sharpened = restyled(dot, dot, replace(settings, blur_share=0.0, sharpen_share=1.0), rng)
    np.testing.assert_allclose(sharpened[0, 19:22, 19:22], [[-0.55] * 3, [-0.55, 5.4, -0.55], [-0.55] * 3], atol=1e-5)


def test_the_papers_losses_follow_their_equations(data):
    recipe = read_recipe("mdru-net-paper", ["patch.shape=[1, 16, 16]"])
    batch = Batches(caches(data, recipe)[0], recipe).first_looks(range(1), CPU)
    logits = torch.randn(batch.target.shape, generator=torch.Generator().manual_seed(0))
    s, c = logits.sigmoid(), batch.target
    equations = {
        "soft_dice": 1 - (2 * (c * s).sum() + 1) / (c.sum() + s.sum() + 1),
        "cross_entropy": -(c * s.log() + (1 - c) * (1 - s).log()).mean(),
        "squared_error": (c - s).square().mean() / 2,
    }
    for term, expected in equations.items():
        weights = Loss(**{"dice": 0, "cross_entropy": 0, "nodule": 0, "side_outputs": 0.5, term: 1})
        torch.testing.assert_close(loss_of(logits, torch.zeros(1, 1), batch, weights), expected)
        torch.testing.assert_close(
            loss_of(logits.repeat(1, 3, 1, 1, 1), torch.zeros(1, 1), batch, weights), 2 * expected
        )


@pytest.mark.parametrize(("step", "rate"), [(0, 0.05), (4999, 0.05), (5000, 0.025), (49999, 0.05 / 2**9)])
def test_mdru_halves_its_rate_every_ten_epochs(data, monkeypatch, step, rate):
    recipe = read_recipe("mdru-net-paper", ["network.arguments.width=2"])
    monkeypatch.setattr(Learner, "global_step", step)
    learner = Learner(recipe, *caches(data, recipe), None)
    assert learner.learning_rate == pytest.approx(rate)
    assert type(learner.configure_optimizers()) is torch.optim.Adam


def test_epochs_become_steps():
    schedule = read_recipe("ga-unet-paper").schedule.in_steps(801)
    assert (schedule.validate_every, schedule.steps) == (101, 10100)


@pytest.mark.parametrize(
    ("kernel", "padding", "dilation", "shape"), [(3, 1, 1, (2, 4, 4)), ((1, 3, 3), (0, 5, 5), (1, 5, 5), (16, 32, 32))]
)
def test_convolutions_that_onednn_gets_wrong_have_a_true_gradient(kernel, padding, dilation, shape):
    torch.manual_seed(0)
    layer = torch.nn.Conv3d(24, 8, kernel, 1, padding, dilation).to(memory_format=torch.channels_last_3d)
    x = torch.randn(8, 24, *shape).contiguous(memory_format=torch.channels_last_3d)
    [exact] = torch.autograd.grad(layer(x).square().sum(), layer.weight)
    guard_convolutions(layer)
    with torch.autocast("cpu"):
        [mixed] = torch.autograd.grad(layer(x).float().square().sum(), layer.weight)
    assert (mixed - exact).norm() < 0.02 * exact.norm()


def test_a_recipe_extends_another_but_not_itself(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "mdru-net-paper"\n[network]\narchitecture = "unet"')
    recipe = read_recipe(str(tmp_path / "mine.toml"))
    assert (recipe.network.arguments, recipe.schedule.batch) == ({}, 2)
    (tmp_path / "loop.toml").write_text('extends = "loop.toml"')
    with pytest.raises(InputError, match="extends itself"):
        read_recipe(str(tmp_path / "loop.toml"))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("schedule.optimiser='lion'", "one of adamw"),
        ("schedule.learning_rate=-1", "learning_rate should not be under 0"),
        ("loss.soft_dice=0", "at least one"),
        ("patch.filters=['median']", "no 'median'"),
        ("patch.prompted=true", "takes no click"),
        ("patch.shape=[8, 96, 96]", "needs a patch.shape of one slice"),
        ("data.miss_share=0.1", "without patch.prompted"),
    ],
)
def test_settings_that_cannot_work_are_named(setting, cause):
    with pytest.raises(InputError, match=cause):
        read_recipe("mdru-net-paper", [setting])
