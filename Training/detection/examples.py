"""Blocks and whole scans as the detector's examples.

A target is 0 where the network should find nothing, `IGNORED` where it learns nothing, and from `RIM` up to 255 from a
nodule's rim to its middle.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

import LungNoduleSegLib as lns
from LungNoduleSegLib.detection.sweep import with_pleura
from LungNoduleSegLib.geometry import Volume, bounds, box
from LungNoduleSegLib.intensity import clean_hu
from LungNoduleSegLib.nodule import NO_POINTS

from ..blocks import Block, consensus
from ..data.example import Example, misses_in
from .scans import Finding

IGNORED, RIM = 64, 128
BLOCK_BORDER_MM = 7.0
"""Nearer to a block's edge than this, there is too little to see to tell a vessel from a nodule."""

_CLEARANCE_MM = 2.0
_CONTEXT_MM = 16.0
_MISSES_A_BLOCK, _MISSES_A_SCAN = 64, 20_000


def example_of_block(block: Block, rng: np.random.Generator) -> Example | None:
    """None if the readers agree on no voxel."""
    volume, marks = Volume.of(block.ct()).slices_first(), Volume.of(block.marks()).slices_first().array
    reference, spacing_mm = consensus(block.reader_masks(marks)), volume.spacing_mm
    if not reference.any():
        return None
    marked = ndimage.maximum_filter(marks > 0, 2 * np.ceil(_CLEARANCE_MM / spacing_mm).astype(int) + 1)
    target, corners = marked * np.uint8(IGNORED), np.array(bounds(reference))
    depth_mm = ndimage.distance_transform_edt(np.pad(reference[box(*corners)], 1), spacing_mm)[1:-1, 1:-1, 1:-1]
    # Smoothing finds the middle of a nodule that is equally deep throughout, as in a single slice.
    depth_mm = ndimage.gaussian_filter(depth_mm, 1 / spacing_mm, mode="constant") * (depth_mm > 0)
    target[reference] = RIM + (255 - RIM) * depth_mm[depth_mm > 0] / depth_mm.max()
    middle = np.array([np.unravel_index(target.argmax(), target.shape)])
    hu = clean_hu(volume.array)
    misses = misses_in(hu, ~marked & interior(hu.shape, spacing_mm), spacing_mm, rng, _MISSES_A_BLOCK)
    return Example(hu, target, spacing_mm, corners, middle, misses)


def example_of_scan(volume: Volume, findings: Sequence[Finding], rng: np.random.Generator) -> Example:
    """The lungs of a scan, as negatives. Its findings are ignored: the outlined ones are learnt from their blocks."""
    spacing_mm = volume.spacing_mm
    free = with_pleura(Volume.of(lns.segment_lungs(volume)).slices_first().array > 0, spacing_mm)
    (start, stop), context = bounds(free), np.ceil(_CONTEXT_MM / spacing_mm)
    for finding in findings:
        free[volume.box_around(volume.index_of(finding.point), finding.radius_mm + _CLEARANCE_MM)] = False
    near = box(np.maximum(start - context, 0), stop + context)
    hu, free = clean_hu(volume.array[near]), free[near]
    misses = 2 * misses_in(hu[::2, ::2, ::2], free[::2, ::2, ::2], 2 * spacing_mm, rng, _MISSES_A_SCAN)
    return Example(hu, ~free * np.uint8(IGNORED), spacing_mm, np.zeros((2, 3), int), NO_POINTS, misses)


def interior(shape: tuple[int, ...], spacing_mm: np.ndarray) -> np.ndarray:
    """The voxels of a block that lie within its `BLOCK_BORDER_MM`."""
    border, inside = np.rint(BLOCK_BORDER_MM / spacing_mm), np.zeros(shape, bool)
    inside[box(border, np.maximum(shape - border, 0))] = True
    return inside
