import numpy as np
import pytest
from scipy import ndimage

from LungNoduleSegLib.lungs import LungLabel
from LungNoduleSegLib.nodule import NO_POINTS
from Training.data.example import Example
from Training.data.masses import grown, outline_of
from Training.data.site import Site
from Training.data.view import View, first_grid, magnified
from Training.recipe_files import read_recipe

Z, Y, X = np.indices((40, 60, 60)) - np.array([20, 30, 30])[:, None, None, None]
AORTA = np.hypot(Y, X - 13) < 8
TRACHEA = np.hypot(Y - 10, X) < 3
OTHER_LUNG = Y < -12


def ball(radius):
    target = np.uint8(255) * (np.sqrt(Z**2 + Y**2 + X**2) <= radius)
    corners = np.array([20, 30, 30]) + np.array([[-radius], [radius + 1]])
    return Example(target.astype(np.int16), target, np.array([1.5, 0.7, 0.7]), corners, NO_POINTS, NO_POINTS)


@pytest.mark.parametrize("seed", range(8))
def test_a_mass_fills_lung_up_to_the_aorta_and_spares_the_airways_and_the_other_lung(seed):
    rng = np.random.default_rng(seed)
    labels = np.select([AORTA, TRACHEA, OTHER_LUNG], [0, LungLabel.AIRWAYS, LungLabel.RIGHT], LungLabel.LEFT)
    before = np.where(AORTA, 40, -850) + rng.normal(0, 15, AORTA.shape)

    site = Site(before, labels, np.full(3, 2.0))
    hu, mass = grown(site, outline_of(ball(8), site, 70, np.zeros(3), rng), rng)

    assert (ndimage.binary_dilation(mass) & AORTA).any()
    assert not (mass & (ndimage.binary_erosion(AORTA, iterations=2) | TRACHEA | OTHER_LUNG)).any()
    assert np.percentile(hu[mass], 80) > -50
    assert hu[TRACHEA].max() < -700


def test_a_magnified_nodule_keeps_its_voxels_and_tells_the_network_its_size():
    spec, rng, click = read_recipe("default").patch, np.random.default_rng(0), np.array([20, 30, 30])
    large = magnified(ball(10), rng)
    grid = first_grid(large, click, spec)
    assert (grid.step == 1).all()
    assert 30 <= 21 * View.of(grid, large).step_mm[1] <= 110
    assert magnified(ball(3), rng).zoom == 1


def test_an_added_vessel_runs_through_the_site_and_the_mass_stays_out_of_it():
    rng, wall = np.random.default_rng(1), X > 14
    labels = np.where(wall, 0, LungLabel.LEFT)
    site = Site(np.where(wall, 40, -850) + rng.normal(0, 15, wall.shape), labels, np.full(3, 2.0))
    outline = outline_of(ball(8), site, 80, np.zeros(3), rng)

    crossed = site.with_vessel(outline, rng)

    vessel = crossed.labels != labels
    assert vessel.any(axis=(1, 2)).all()
    assert np.median(crossed.hu[vessel & ~wall]) > 0
    assert (outline & vessel).any()
    assert not (grown(crossed, outline, rng)[1] & vessel).any()
