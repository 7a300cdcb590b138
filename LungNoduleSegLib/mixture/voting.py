"""Label a region's voxels by the posteriors of their neighbours in it, a slab of slices at a time."""

from functools import partial

import numpy as np
from scipy import ndimage

from ..geometry import bounds, box
from .histogram import level_of

_REACH_SIGMAS = 3


def vote(votes: np.ndarray, values_hu: np.ndarray, inside: np.ndarray, slab: slice, sigma: np.ndarray) -> np.ndarray:
    """The component, from 0, that wins at each voxel of ``inside[slab]``, which must not be empty.

    Args:
        votes: Each component's posterior at each of `HU_LEVELS`.
        values_hu: The voxels of a box around the region.
        inside: The region, in that box.
        slab: The slices to label.
        sigma: The standard deviation, in voxels along each axis, of the Gaussian that weighs the neighbours.
    """
    smooth = partial(ndimage.gaussian_filter, truncate=_REACH_SIGMAS, mode="constant")
    reach = int(_REACH_SIGMAS * sigma[0] + 0.5)
    wide = slice(max(slab.start - reach, 0), slab.stop + reach)
    part = (wide, *box(*bounds(inside[wide].max(axis=0))))
    levels, voters = level_of(values_hu[part]).astype(np.intp), inside[part]
    own = slice(slab.start - wide.start, slab.stop - wide.start)
    # Thin slices make the kernel long. As a matrix it is hardly slower for that, and yields only the slab's slices.
    across = smooth(np.eye(len(levels), dtype=np.float32), (sigma[0], 0))[own]

    here = voters[own]
    winners = np.zeros(np.count_nonzero(here), np.uint8)
    most = np.zeros(len(winners), np.float32)
    for component, posterior in enumerate(votes):
        tally = np.tensordot(across, posterior.take(levels) * voters, 1)
        tally = smooth(tally, (0, *sigma[1:]))[here]
        winners[tally > most] = component
        np.maximum(most, tally, out=most)
    return winners
