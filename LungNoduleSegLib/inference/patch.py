"""What a network sees: the window, the patch's grid and the clicks' encoding. Training and inference share them.

Readers outline, and users measure, on a scan's own voxels, and most nodules are only a few voxels wide. So a patch
keeps the scan's own grid wherever the lesion fits, and the network is told the spacing instead of being given one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..intensity import clean_hu
from ..nodule import Clicks
from .filters import FILTERS

INPUTS = ("ct", "point", "include", "exclude", "slice_step", "pixel")
"""The first channels of a model that is told the click."""

_POINT_DECAY_MM = 5.0
_CORRECTION_DECAY_MM = 2.5
_TYPICAL_SLICE_STEP_MM = 1.5
_TYPICAL_PIXEL_MM = 0.7
_MAX_VOXELS = 2**24
_MIXTURE_FIT: dict[str, Any] = {"tolerance": 1e-2, "max_rounds": 3}


@dataclass(frozen=True)
class Grid:
    """A patch's place in a volume: its voxel ``n`` lies at index ``start + n * step``."""

    start: np.ndarray
    step: np.ndarray
    shape: tuple[int, ...]

    def to_patch(self, index: np.ndarray) -> np.ndarray:
        return (index - self.start) / self.step

    def to_volume(self, patch_index: np.ndarray) -> np.ndarray:
        return self.start + patch_index * self.step

    def lines(self) -> list[np.ndarray]:
        """The volume's index at each of the patch's voxels, axis by axis."""
        return [a + np.arange(n) * step for a, step, n in zip(self.start, self.step, self.shape, strict=True)]


@dataclass(frozen=True)
class PatchSpec:
    """Triples are (across slices, rows, columns)."""

    shape: tuple[int, int, int]
    window_hu: tuple[float, float]
    finest_mm: tuple[float, float, float]
    """Finer scans are sampled at this spacing."""
    coarsest_mm: tuple[float, float, float]
    """Coarser scans are subdivided. A patch zoomed out further is presented as if shrunk to this spacing."""
    first_extent_mm: float
    """The least that the first look around a click covers."""
    prompted: bool = True
    """The network is told the clicks and the spacing. Otherwise the click only chooses among what it draws."""
    whole_slice: bool = False
    """A patch of one slice covers that whole slice, rather than a crop around the click."""
    lung_mask: bool = False
    """Everything outside the lungs reads as air."""
    filters: tuple[str, ...] = ()
    """Any of `FILTERS`, applied in this order."""
    mixture_components: int = 0
    """A logistic-type mixture of this many is fitted to each patch, and its posteriors are further inputs."""
    mixture_fits_p: bool = False
    """Fit each component's shape p, rather than keep it at 4."""
    true_pixel: bool = False
    """The network is told the pixel's size even beyond `coarsest_mm`, so that it can know organs by their size."""

    def __post_init__(self) -> None:
        if min(self.shape) < 1 or np.prod(self.shape, dtype=float) > _MAX_VOXELS:
            raise InputError(f"patch.shape {self.shape} should hold from 1 to {_MAX_VOXELS} voxels")
        if not self.window_hu[0] < self.window_hu[1]:
            raise InputError(f"patch.window_hu {self.window_hu} should run from low to high")
        if not all(0 < fine <= coarse for fine, coarse in zip(self.finest_mm, self.coarsest_mm, strict=True)):
            raise InputError("patch.finest_mm should be above 0 and at most patch.coarsest_mm")
        if self.single_slice and self.prompted:
            raise InputError("a patch of one slice takes no click: set patch.prompted to false")
        if (self.whole_slice or self.lung_mask) and not self.single_slice:
            raise InputError("patch.whole_slice and patch.lung_mask need a patch.shape of one slice")
        if unknown := set(self.filters) - FILTERS.keys():
            raise InputError(f"patch.filters has no {unknown.pop()!r}; choose from {', '.join(FILTERS)}")
        if not 0 <= self.mixture_components <= 8:
            raise InputError(f"patch.mixture_components should be from 0 to 8, not {self.mixture_components}")

    @property
    def single_slice(self) -> bool:
        return self.shape[0] == 1

    @property
    def channels(self) -> tuple[str, ...]:
        posteriors = (f"posterior_{number + 1}" for number in range(self.mixture_components))
        return (*(INPUTS if self.prompted else INPUTS[:1]), *posteriors)

    def grid(self, centre: np.ndarray, extent_mm: float | np.ndarray, spacing_mm: np.ndarray) -> Grid:
        """The grid nearest to the scan's own that covers an extent, with square pixels."""
        step_mm = spacing_mm / np.ceil(spacing_mm / self.coarsest_mm - 1e-3)
        step_mm = np.maximum(np.maximum(step_mm, self.finest_mm), extent_mm / np.array(self.shape))
        step_mm[1:] = step_mm[1:].max()
        step = np.round(step_mm / spacing_mm, 3)
        return Grid(np.floor(centre + 0.5) - step * (np.array(self.shape) // 2), step, self.shape)

    def slice_grid(self, centre: np.ndarray, extent_mm: float, spacing_mm: np.ndarray, scan_shape: np.ndarray) -> Grid:
        """The grid of a patch of one slice: around the centre or, for `whole_slice`, over the slice that holds it."""
        if self.whole_slice:
            centre = np.array([centre[0], *(scan_shape[1:] // 2)])
            extent_mm = (scan_shape * spacing_mm)[1:].max()
        grid = self.grid(centre, max(extent_mm, self.first_extent_mm), spacing_mm)
        return Grid(grid.start, np.array([1, *grid.step[1:]]), self.shape)

    def windowed(self, hu: Any) -> Any:
        """A numpy array or torch tensor of HU, clipped to the window and scaled to -1..1."""
        low, high = self.window_hu
        return (hu.clip(low, high) - (low + high) / 2) * (2 / (high - low))

    def filtered(self, ct: np.ndarray) -> np.ndarray:
        for name in self.filters:
            ct = FILTERS[name](ct)
        return ct

    def posteriors(self, ct: np.ndarray) -> np.ndarray:
        """For a windowed patch, each component's probability, from the least dense to the densest."""
        from ..mixture import Histogram, fit_mixture

        low, high = self.window_hu
        hu = np.rint(ct * ((high - low) / 2) + (low + high) / 2).astype(np.int16)
        p = None if self.mixture_fits_p else 4.0
        return fit_mixture(Histogram.of(hu, bin_hu=32), self.mixture_components, p=p, **_MIXTURE_FIT).posteriors(hu)

    def prompts(self, clicks: Clicks, step_mm: np.ndarray) -> np.ndarray:
        """All of `INPUTS` but the CT, for clicks given as indices into a patch with this spacing."""
        seen_mm = np.minimum(step_mm / max(1.0, step_mm[1] / self.coarsest_mm[1]), self.coarsest_mm)
        channels = np.zeros((len(INPUTS) - 1, *self.shape), np.float32)
        decays_mm = (_POINT_DECAY_MM, _CORRECTION_DECAY_MM, _CORRECTION_DECAY_MM)
        for channel, points, decay_mm in zip(
            channels, (clicks.point[None], clicks.include, clicks.exclude), decays_mm, strict=False
        ):
            for point in points:
                z, y, x = (
                    np.square((np.arange(n) - at) * mm / decay_mm, dtype=np.float32)
                    for n, at, mm in zip(self.shape, point, seen_mm, strict=True)
                )
                np.maximum(channel, np.exp(-np.sqrt(z[:, None, None] + y[:, None] + x)), out=channel)
        channels[3] = np.log(seen_mm[0] / _TYPICAL_SLICE_STEP_MM)
        channels[4] = 2 * np.log((step_mm if self.true_pixel else seen_mm)[1] / _TYPICAL_PIXEL_MM)
        return channels

    def inputs(self, hu: np.ndarray, spacing_mm: np.ndarray, grid: Grid, clicks: Clicks) -> np.ndarray:
        """The network's input for one grid. Beyond the scan, its outermost voxels repeat."""
        lines = [np.clip(line, 0, n - 1) for line, n in zip(grid.lines(), hu.shape, strict=True)]
        # Only the planes that interpolation reads are fetched, so a wide look costs no more than a close one.
        planes = [np.unique([np.floor(line), np.ceil(line)]).astype(int) for line in lines]
        near = clean_hu(hu[np.ix_(*planes)])
        among_planes = [np.interp(line, p, np.arange(len(p))) for line, p in zip(lines, planes, strict=True)]
        in_patch = Clicks(grid.to_patch(clicks.point), grid.to_patch(clicks.include), grid.to_patch(clicks.exclude))
        ct = interpolate(self.windowed(near), among_planes)
        channels = [self.filtered(ct)[None]]
        if self.prompted:
            channels.append(self.prompts(in_patch, grid.step * spacing_mm))
        if self.mixture_components:
            channels.append(self.posteriors(ct))
        return np.concatenate(channels)


def extent_for_mm(size_mm: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """What a patch should cover to show a lesion of this size with a margin."""
    return size_mm + 2 * np.maximum(1.5 * spacing_mm, 0.12 * size_mm)


def interpolate(values: np.ndarray, lines: list[np.ndarray]) -> np.ndarray:
    """Trilinear samples at every combination of the indices given for each axis, clamped to the array."""
    for axis, line in reversed(list(enumerate(lines))):
        line = np.clip(line, 0, values.shape[axis] - 1)
        below = np.floor(line).astype(int)
        share = (line - below).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1 - axis))
        low = values.take(below, axis)
        values = low + share * (values.take(np.ceil(line).astype(int), axis) - low) if share.any() else low
    return values
