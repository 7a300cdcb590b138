"""An example: a piece of CT with what the network should draw in it and where a user might click."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from LungNoduleSegLib.geometry import AIR_HU, Volume, bounds
from LungNoduleSegLib.intensity import clean_hu

from ..blocks import Block, consensus
from ..lidc.slices import Slice

CLICKS_KEPT = 64
_MISS_CLEARANCE_MM = 3.0
_MISS_REACH_MM = 12.0
_RIM_MM = 1.0


@dataclass(frozen=True)
class Example:
    hu: np.ndarray
    target: np.ndarray
    """uint8: 255 times the soft target, which is over a half exactly on the reference."""
    spacing_mm: np.ndarray
    corners: np.ndarray
    """(2, 3): start and stop of the reference, or of the part that is clicked if it is wider than the example."""
    hits: np.ndarray
    """(n, 3): clicks on the nodule. Empty if there is none."""
    misses: np.ndarray
    """(m, 3): clicks on something else."""
    zoom: float = 1.0
    """The true spacing is this many times `spacing_mm`: the voxels are a wide look, and no closer one can be cut."""


def example_of(block: Block, rng: np.random.Generator) -> Example | None:
    """The example for a block, or None if its readers agree on no voxel."""
    volume, marks = Volume.of(block.ct()).slices_first(), Volume.of(block.marks()).slices_first()
    readers = block.reader_masks(marks.array)
    reference = consensus(readers)
    if not reference.any():
        return None
    hu, spacing_mm, corners = clean_hu(volume.array), volume.spacing_mm, np.array(bounds(reference))
    # Misses stay near the middle, as hits do, so that seeing the block's edge does not give them away.
    near = volume.box_around(corners.mean(axis=0), _MISS_REACH_MM + _MISS_CLEARANCE_MM)
    free = ndimage.distance_transform_edt(marks.array[near] == 0, spacing_mm) > _MISS_CLEARANCE_MM
    free &= ndimage.binary_erosion(np.ones_like(free), iterations=2)
    misses = misses_in(hu[near], free, spacing_mm, rng, CLICKS_KEPT) + [part.start for part in near]
    target = np.round(255 * (reference + readers.mean(axis=0)) / 2).astype(np.uint8)
    return Example(hu, target, spacing_mm, corners, hits_on(reference, spacing_mm, rng), misses)


def example_of_slice(whole: Slice, rng: np.random.Generator, *, lung_mask: bool) -> Example | None:
    """The example for a whole slice, or None if it shows no nodule."""
    hu, lungs, target, pixel_mm = whole.load()
    if not target.any():
        return None
    hu, reference = clean_hu(np.where(lungs, hu, AIR_HU) if lung_mask else hu)[None], target[None]
    spacing_mm = np.array([1.0, *pixel_mm[-2:]])
    hits = hits_on(reference, spacing_mm, rng)
    return Example(hu, reference * np.uint8(255), spacing_mm, np.array(bounds(reference)), hits, hits[:0])


def hits_on(reference: np.ndarray, spacing_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Clicks as users make them: mostly well inside, often anywhere, and now and then a pixel off the rim."""
    start, stop = bounds(reference)
    near = tuple(slice(max(a - 2, 0), b + 2) for a, b in zip(start, stop, strict=True))
    inside = reference[near]
    depth_mm = ndimage.distance_transform_edt(inside, spacing_mm)
    rim = ndimage.distance_transform_edt(~inside, spacing_mm) <= _RIM_MM
    places = [(depth_mm >= depth_mm.max() / 2, 0.5), (inside, 0.35), (rim, 0.15)]
    return _draw(places, rng, CLICKS_KEPT) + [part.start for part in near]


def misses_in(
    hu: np.ndarray, free: np.ndarray, spacing_mm: np.ndarray, rng: np.random.Generator, count: int
) -> np.ndarray:
    """Clicks on free voxels, with vessels, which look most like nodules, drawn most."""
    around_hu = ndimage.uniform_filter(hu, np.maximum(np.round(9 / spacing_mm), 1).astype(int))
    bright = free & (hu > -500)
    vessel = bright & (around_hu < -400) & (hu > around_hu + 250)
    return _draw([(vessel, 0.5), (bright, 0.3), (free & (hu > -990), 0.17), (free, 0.03)], rng, count)


def _draw(places: list[tuple[np.ndarray, float]], rng: np.random.Generator, count: int) -> np.ndarray:
    """About `count` indices, with each mask's share of them drawn from its voxels."""
    drawn = [rng.choice(np.flatnonzero(mask), max(1, round(share * count))) for mask, share in places if mask.any()]
    flat = np.concatenate(drawn) if drawn else np.empty(0, int)
    return np.stack(np.unravel_index(flat, places[0][0].shape), axis=1)
