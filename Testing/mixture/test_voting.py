import numpy as np
import pytest
from scipy import ndimage

from LungNoduleSegLib.mixture import Mixture
from LungNoduleSegLib.mixture.histogram import HU_LEVELS
from LungNoduleSegLib.mixture.voting import vote

MIXTURE = Mixture(*np.array([(0.5, -700, 18, 4), (0.5, -600, 18, 4)]).T)
VOTES = MIXTURE.posteriors(HU_LEVELS)
TRUTH = np.indices((30, 20, 20))[1] >= 10
VALUES_HU = np.random.default_rng(0).normal(np.where(TRUTH, -600, -700), 50)


def test_neighbours_outvote_noise():
    assert (MIXTURE.labels(VALUES_HU) != TRUTH).mean() > 0.1
    assert (vote(VOTES, VALUES_HU, np.ones_like(TRUTH), slice(0, 30), np.ones(3)) != TRUTH.ravel()).mean() < 0.02


@pytest.mark.parametrize("slab", [slice(0, 4), slice(13, 17), slice(25, 50)])
def test_a_slab_agrees_with_smoothing_the_whole_region(slab):
    inside, sigma = np.zeros_like(TRUTH), np.array([3, 0.5, 1])
    inside[:, 4:17, 2:15] = np.random.default_rng(1).random((30, 13, 13)) < 0.6
    tallies = ndimage.gaussian_filter(MIXTURE.posteriors(VALUES_HU) * inside, (0, *sigma), truncate=3, mode="constant")
    assert np.array_equal(vote(VOTES, VALUES_HU, inside, slab, sigma), tallies.argmax(axis=0)[slab][inside[slab]])
