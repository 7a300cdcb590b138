"""Normal anatomy at every zoom, cut from whole scans, since blocks show too little of it."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from LungNoduleSegLib.geometry import Volume
from LungNoduleSegLib.intensity import clean_hu
from LungNoduleSegLib.nodule import NO_POINTS

from .example import Example, misses_in

_LUNG_BELOW_HU = -450
_BESIDE_LUNG_MM = 30.0


def lines_around(volume: Volume, centre: np.ndarray, stride: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, ...]:
    """The index of strided voxels around a centre."""
    lines = [c + (np.arange(n) - n // 2) * s for c, n, s in zip(centre, shape, stride, strict=True)]
    return np.ix_(*(np.clip(line, 0, n - 1) for line, n in zip(lines, volume.shape, strict=True)))


def presented(step_mm: np.ndarray) -> tuple[np.ndarray, float]:
    """The `spacing_mm` and `zoom` of an example of strided voxels."""
    zoom = max(1.0, float(step_mm[1]))
    return step_mm / zoom, zoom


def stride_for(volume: Volume, pixel_mm: float, rng: np.random.Generator) -> np.ndarray:
    wanted_mm = pixel_mm * np.array([rng.uniform(1.0, 2.6), 1, 1])
    return np.maximum(np.round(wanted_mm / volume.spacing_mm), 1).astype(int)


def normal_examples(volume: Volume, count: int, patch_pixels: int, rng: np.random.Generator) -> Iterator[Example]:
    """Blocks with clicks that should be refused. Scans with a small nodule serve too: a click all but never hits it."""
    stride = np.maximum(np.round(1.3 / volume.spacing_mm), 1).astype(int)
    hu = clean_hu(volume.array[:: stride[0], :: stride[1], :: stride[2]])
    body = np.stack([ndimage.binary_fill_holes(plane) for plane in hu > _LUNG_BELOW_HU])
    free = ndimage.binary_erosion(body, np.ones((1, 5, 5))) | (rng.random(hu.shape, np.float32) < 0.01)
    shape, reach = np.array([12, 24, 24]) * patch_pixels // 16, np.array([2, 5, 5]) * patch_pixels // 16
    spacing_mm, middle = volume.spacing_mm * stride, shape // 2
    # The heart, the liver's dome and the hila bulge into the lungs as a mass would, so half of the blocks show them.
    lung = ndimage.minimum_filter(body & (hu < _LUNG_BELOW_HU), 3)
    beside_lung = ndimage.maximum_filter(lung, np.round(2 * _BESIDE_LUNG_MM / spacing_mm).astype(int))
    organs = np.flatnonzero(beside_lung & ndimage.minimum_filter((hu > -60) & (hu < 400), 3))
    organs = rng.choice(organs, count // 2) if len(organs) else organs
    anywhere = misses_in(hu, free, spacing_mm, rng, count - len(organs))
    for centre in np.vstack([anywhere, np.stack(np.unravel_index(organs, hu.shape), axis=1)]) * stride:
        solid = clean_hu(volume.array[volume.box_around(centre, 3.0)]).mean() > -200
        zoomed = rng.random() < (0.85 if solid else 0.15)
        pixel_mm = rng.uniform(1, 2.5) ** 2 if zoomed else 0.5
        every = stride_for(volume, pixel_mm, rng)
        block = clean_hu(volume.array[lines_around(volume, centre, every, shape)])
        seen_mm, zoom = presented(volume.spacing_mm * every)
        misses = middle[None]
        if solid:
            # A search centres on what it has found, which leaves the click anywhere in that.
            offsets = rng.integers(-reach, reach + 1, (12, 3))
            misses = np.vstack([misses, middle + offsets[block[tuple((middle + offsets).T)] > -100]])
        yield Example(block, np.zeros(block.shape, np.uint8), seen_mm, np.array([middle] * 2), NO_POINTS, misses, zoom)
