"""A mask's long and short axis on one image, and its greatest diameter, from an outline finer than its voxels."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from scipy import ndimage

from ..directions import even_directions

THIN_SLICE_MM = 1.5
"""The thickest sections on which Fleischner 2017 measures in all three planes."""

_SMOOTHING = 0.34
_MOST_SMOOTHING_VOXELS = 2.0
_MARGIN = 4
_LEAST_LEVEL = 0.08
_ANGLES = np.linspace(0, np.pi, 24, endpoint=False)
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_SPHERE = even_directions(100)
_CANDIDATES = 4
_MOST_PAIRS = 2_000_000
"""A ragged mask can have so long an outline that pairing all its points would fill the memory."""
_TURNS = np.exp(1j * np.radians(np.arange(360)))
_REFORMAT_HANDICAP_PIXELS = 0.1
"""A reformat must show a mean diameter larger by this much, so that a round nodule is measured on its own slices."""


@dataclass(frozen=True)
class Section:
    """The two axes on one image. Ends are continuous indices into the mask, shape (2, 3)."""

    across: int
    """The axis of the array that the image lies across."""
    long_mm: float
    short_mm: float
    long_ends: np.ndarray
    short_ends: np.ndarray


class Outline:
    """A mask's surface: one point between each voxel inside and each neighbour outside.

    Voxel corners overstate a diameter and voxel centres understate it, each by up to a voxel. Here a smoothed mask
    says where between the two centres the surface passes, so steps are evened out, yet no voxel changes sides.
    """

    def __init__(self, inside: np.ndarray, steps_mm: np.ndarray) -> None:
        """`steps_mm` is 3 x 3: each row is the move in space from one voxel to the next along that axis."""
        self._steps = steps_mm
        self._spacing = np.linalg.norm(steps_mm, axis=1)
        inside = np.pad(inside, _MARGIN)
        # The steps of a larger surface are longer, by the root of its diameter, and so is the smoothing.
        width = min(_SMOOTHING * np.count_nonzero(inside) ** (1 / 6), _MOST_SMOOTHING_VOXELS)
        sigma = width * self._spacing.prod() ** (1 / 3) / self._spacing
        smooth = partial(ndimage.gaussian_filter, sigma=sigma, output=np.float32, truncate=2.5, mode="constant")
        once = smooth(inside)
        # Smoothing pulls a curved surface inwards; adding back the smoothed remainder undoes that.
        level = 2 * once - smooth(once) - 0.5
        least = np.float32(_LEAST_LEVEL / sigma.mean())
        level = np.where(inside, np.maximum(level, least), np.minimum(level, -least))
        self._voxels, self._points = [], []
        for axis in range(3):
            voxels = np.transpose(np.unravel_index(np.flatnonzero(inside != np.roll(inside, -1, axis)), inside.shape))
            here, beyond = level[tuple(voxels.T)], level[tuple((voxels + np.eye(3, dtype=int)[axis]).T)]
            share = here / (here - beyond)
            if self._spacing[axis] > THIN_SLICE_MM * 1.01:
                # A thick slice shows a nodule that only grazes it, so its whole depth is not taken as filled.
                reach = THIN_SLICE_MM / 2 / self._spacing[axis]
                share = np.where(here > 0, np.minimum(share, reach), np.maximum(share, 1 - reach))
            self._voxels.append(voxels - _MARGIN)
            self._points.append(voxels - _MARGIN + np.outer(share, np.eye(3)[axis]))

    def largest_section(self) -> Section:
        """The image, of all in the three planes, on which the long and short axis have the greatest mean."""
        native = int(np.argmax(self._spacing)) if np.ptp(self._spacing) > 0.05 * self._spacing.min() else 0
        handicap = 2 * _REFORMAT_HANDICAP_PIXELS * self._spacing.min() * (np.arange(3) != native)
        bounds = [(bound - handicap[n], n, image) for n in range(3) for bound, image in self._bounds(n)]
        best, best_sum = None, -np.inf
        for bound, across, image in sorted(bounds, reverse=True):
            if bound > best_sum:
                section = self._section(across, image)
                if (total := section.long_mm + section.short_mm - handicap[across]) > best_sum:
                    best, best_sum = section, total
        assert best is not None
        return best

    def greatest_diameter_mm(self) -> float:
        points = np.vstack(self._points) @ self._steps
        # Both ends are outermost in some direction, so only such points are paired; one more pass settles each end.
        outermost = points[[(points @ direction).argmax() for direction in _SPHERE]]
        end = outermost[np.linalg.norm(outermost[:, None] - outermost, axis=-1).max(axis=1).argmax()]
        for _ in range(2):
            distances = np.linalg.norm(points - end, axis=1)
            end = points[distances.argmax()]
        return float(distances.max())

    def _plane(self, across: int) -> tuple[list[int], np.ndarray]:
        """An image's two axes, and the matrix from indices along them to millimetres at right angles."""
        along = [n for n in range(3) if n != across]
        return along, np.linalg.cholesky(self._steps[along] @ self._steps[along].T)

    def _bounds(self, across: int) -> list[tuple[float, int]]:
        """The likeliest images of a plane, each with about the most that its two axes can add up to."""
        along, to_mm = self._plane(across)
        points = np.vstack([self._points[n] for n in along])
        points = points[np.argsort(points[:, across])]
        images, firsts = np.unique(points[:, across], return_index=True)
        reach = (to_mm @ _DIRECTIONS).T @ points[:, along].T
        widths = (np.maximum.reduceat(reach, firsts, axis=1) - np.minimum.reduceat(reach, firsts, axis=1)).T
        widest, rows = widths.argmax(axis=1), np.arange(len(images))
        sums = widths[rows, widest] + widths[rows, (widest + len(_ANGLES) // 2) % len(_ANGLES)]
        return [(sums[n], int(images[n])) for n in np.argsort(-sums, kind="stable")[:_CANDIDATES]]

    def _section(self, across: int, image: int) -> Section:
        along, to_mm = self._plane(across)
        on_image = [self._voxels[n][:, across] == image for n in along]
        points = np.vstack([self._points[n][chosen] for n, chosen in zip(along, on_image, strict=True)])[:, along]
        flat = points @ to_mm @ np.array([1, 1j])
        rim = flat if len(flat) ** 2 <= _MOST_PAIRS else flat[[(flat * turn).real.argmax() for turn in _TURNS]]
        distances = np.abs(rim[:, None] - rim)
        long_ends = rim[list(np.unravel_index(distances.argmax(), distances.shape))]
        heading = (long_ends[1] - long_ends[0]) / distances.max()
        edges = _edges(*(self._voxels[n][chosen][:, along] for n, chosen in zip(along, on_image, strict=True)))
        short_ends = _longest_upright_chord(flat / heading, edges) * heading

        def indices(ends: np.ndarray) -> np.ndarray:
            return np.insert(np.column_stack([ends.real, ends.imag]) @ np.linalg.inv(to_mm), across, image, axis=1)

        short_mm = float(abs(short_ends[1] - short_ends[0]))
        return Section(across, float(distances.max()), short_mm, indices(long_ends), indices(short_ends))


def _edges(down: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Pairs of outline points that border the same square of four pixels, numbered through `down`, then `right`."""
    numbers = np.full((2, *(np.vstack([down, right]).max(axis=0) + 3)), -1)
    numbers[0][tuple(down.T + 1)] = np.arange(len(down))
    numbers[1][tuple(right.T + 1)] = np.arange(len(right)) + len(down)
    sides = np.array([numbers[0, :-1, :-1], numbers[0, :-1, 1:], numbers[1, :-1, :-1], numbers[1, 1:, :-1]])
    sides = sides[:, sides.max(axis=0) >= 0]
    pairs = sides.T[:, list(combinations(range(4), 2))].reshape(-1, 2)
    return pairs[pairs.min(axis=1) >= 0]


def _longest_upright_chord(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The ends of the longest chord parallel to the imaginary axis. It spans a cavity, as callipers would."""
    a, b = points[edges].T
    if (stride := len(points) * len(edges) // _MOST_PAIRS) > 1:
        points = np.sort(points)[::stride]
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (points.real[:, None] - a.real) / (b.real - a.real)
        heights = np.where((share >= 0) & (share <= 1), a.imag + share * (b.imag - a.imag), points.imag[:, None])
    low, high = heights.min(axis=1), heights.max(axis=1)
    best = np.argmax(high - low)
    return points.real[best] + 1j * np.array([low[best], high[best]])
