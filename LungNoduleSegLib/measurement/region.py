"""A mask's voxels as a small box of the CT's grid, whatever grid the mask came on."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import InputError
from ..geometry import Volume, bounds, box

MAX_EXTENT_MM = 200.0
"""A mask wider than this is no nodule or mass, and is refused before any work on it."""

_SAME_GRID_VOXELS = 0.05
_CORNERS = np.argwhere(np.ones((2, 2, 2)))


@dataclass(frozen=True)
class Region:
    """The smallest box of a `Volume` that holds a mask."""

    inside: np.ndarray
    """bool, never empty."""
    start: np.ndarray
    """The index in the volume of `inside`'s first voxel."""

    @property
    def box(self) -> tuple[slice, ...]:
        return box(self.start, self.start + self.inside.shape)

    def box_with_margin(self, volume: Volume, margin_mm: float) -> tuple[slice, ...]:
        reach = np.ceil(margin_mm / volume.spacing_mm).astype(int)
        return box(np.maximum(self.start - reach, 0), np.minimum(self.start + self.inside.shape + reach, volume.shape))

    def within(self, window: tuple[slice, ...]) -> np.ndarray:
        """The mask in a larger box of the same volume."""
        stop = self.start + self.inside.shape
        return np.pad(
            self.inside, [(a - s.start, s.stop - b) for s, a, b in zip(window, self.start, stop, strict=True)]
        )


def region_of(volume: Volume, mask: sitk.Image | Volume) -> Region:
    """Place a cropped or full mask on a scan. One on another grid is resampled."""
    labels = Volume.of(mask)
    values, first = crop_labels(labels.stored)
    to_lps = labels.ijk_to_lps.copy()
    to_lps[:3, 3] += to_lps[:3, :3] @ first[::-1]
    crop = Volume.from_array(values != 0, to_lps)
    if (extent_mm := (crop.shape * crop.spacing_mm).max()) > MAX_EXTENT_MM:
        raise InputError(f"The mask spans {extent_mm:.0f} mm; one nodule of up to {MAX_EXTENT_MM:.0f} mm is measured.")

    corners = volume.index_of(crop.point_at(_CORNERS * np.maximum(crop.shape - 1, 1)))
    start = np.round(corners[0]).astype(int)
    if np.abs(corners - start - _CORNERS * np.maximum(crop.shape - 1, 1)).max() < _SAME_GRID_VOXELS:
        region = Region(np.ascontiguousarray(crop.array), start)
    else:
        region = _resample(volume, crop)
    if (region.start < 0).any() or (region.start + region.inside.shape > volume.shape).any():
        raise InputError("The mask lies outside the scan, wholly or in part. Was it drawn on another scan?")
    return region


def crop_labels(stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smallest box that holds a mask's labels, and its first index. Refuses what is empty or no mask."""
    # A whole-scan mask is read once, as bytes, to find its slices; all else looks at those alone.
    flags = stored.view(bool) if stored.itemsize == 1 else stored
    slices = np.flatnonzero(flags.any(axis=(1, 2)))
    if not slices.size:
        raise InputError("The mask is empty.")
    start, stop = bounds(flags[slices[0] : slices[-1] + 1])
    start[0], stop[0] = slices[0], slices[-1] + 1
    values = stored[box(start, stop)]
    if values.min() < 0 or (values.dtype.kind == "f" and (values != np.round(values)).any()):
        raise InputError(f"The mask holds values from {values.min():g} to {values.max():g}, which are not labels.")
    return values, start


def _resample(volume: Volume, crop: Volume) -> Region:
    corners = volume.index_of(crop.point_at(_CORNERS * crop.shape - 0.5))
    start, stop = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1
    offset, *ends = crop.index_of(volume.point_at(start + np.vstack([np.zeros(3), np.eye(3)])))
    matrix, shape = (np.array(ends) - offset).T, tuple((stop - start).astype(int))
    share = ndimage.affine_transform(crop.array, matrix, offset, shape, np.float32, order=1, mode="grid-constant")
    # A grid shifted by half a voxel puts the whole rim at one half: keeping the volume settles which side it is on.
    count = round(crop.stored.sum() * abs(np.linalg.det(crop.ijk_to_lps) / np.linalg.det(volume.ijk_to_lps)))
    if not count or not share.any():
        raise InputError("The mask is smaller than one voxel of the scan.")
    inside = np.zeros(shape, bool)
    inside.flat[np.argsort(-share, axis=None, kind="stable")[: min(count, np.count_nonzero(share))]] = True
    first, last = bounds(inside)
    return Region(inside[box(first, last)], start.astype(int) + first)
