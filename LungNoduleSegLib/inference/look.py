"""One look: the network's answer on one grid, and the lesion that the clicks pick out of it."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Volume, bounds, box
from ..nodule import NO_POINTS, Clicks
from .corrections import corrected
from .model_folder import Decision
from .parts import nearest_parts, squared_mm
from .patch import Grid, interpolate
from .runtime import Model

LARGEST_NODULE_MM = 30.0
"""Anything larger is a mass (Fleischner Society glossary)."""
LARGEST_LESION_MM = 160.0

_REACH_MM = 3.0
"""A model that is not told the click draws whatever it finds. What lies further from a click was not meant."""
_MIRRORS = [(), (-3, -2, -1), (-3, -1), (-2,), (-3,), (-2, -1), (-3, -2), (-1,)]


@dataclass(frozen=True)
class Look:
    grid: Grid
    probability: np.ndarray
    """Zero beyond the scan, and on lesions that were not clicked."""
    lesion: np.ndarray
    score: float | None
    """None from a model that is not told the click."""
    decision: Decision
    """That of the model which looked."""

    @property
    def doubtful(self) -> bool:
        return self.score is not None and self.score < self.decision.doubt_below

    @property
    def open_sides(self) -> np.ndarray:
        """(2, 3): whether the lesion reaches the patch's first and last plane on each axis."""
        start, stop = bounds(self.lesion)
        return np.array([start == 0, stop == self.grid.shape]) & (np.array(self.grid.shape) > 1)

    @property
    def corners(self) -> np.ndarray:
        """(2, 3): the lesion's outer faces, as indices into the volume."""
        return self.grid.to_volume(np.array(bounds(self.lesion)) - 0.5)

    def extent_mm(self, volume: Volume) -> float:
        """The longest side of the box around the lesion."""
        return float((np.ptp(self.corners, axis=0) * volume.spacing_mm).max())

    def diameter_mm(self, volume: Volume) -> float:
        """That of a sphere with the lesion's volume."""
        return float(np.cbrt(6 / np.pi * self.lesion.sum() * (self.grid.step * volume.spacing_mm).prod()))


def look(volume: Volume, clicks: Clicks, model: Model, grid: Grid, *, mirrors: int = 1) -> Look:
    return picked(*predict(volume, clicks, model, grid, mirrors=mirrors), grid, volume, clicks, model)


def predict(
    volume: Volume, clicks: Clicks, model: Model, grid: Grid, *, mirrors: int
) -> tuple[np.ndarray, float | None]:
    """The probability of nodule at each voxel of a grid, and the click's score."""
    inputs = model.card.patch.inputs(volume.array, volume.spacing_mm, grid, clicks)
    flips = _MIRRORS[:mirrors]
    mask_logits, nodule_logits = model(np.stack([np.flip(inputs, axes) for axes in flips]))
    unflipped = [np.flip(logits[0], axes) for logits, axes in zip(mask_logits, flips, strict=True)]
    probability = _sigmoid(np.stack(unflipped)).mean(axis=0)
    for axis, (line, size, step) in enumerate(zip(grid.lines(), volume.shape, grid.step, strict=True)):
        np.moveaxis(probability, axis, 0)[(line <= -step) | (line >= size - 1 + step)] = 0
    return probability, float(_sigmoid(nodule_logits.mean())) if model.card.patch.prompted else None


def picked(
    probability: np.ndarray, score: float | None, grid: Grid, volume: Volume, clicks: Clicks, model: Model
) -> Look:
    drawn = probability > model.card.decision.threshold
    wanted = grid.to_patch(np.vstack([clicks.point, clicks.include]))
    step_mm = grid.step * volume.spacing_mm
    if not model.card.patch.prompted and drawn.any():
        wanted = wanted[squared_mm(drawn, wanted, step_mm).min(axis=1) <= _REACH_MM**2]
    lesion = nearest_parts(drawn, wanted, step_mm) if len(wanted) else np.zeros_like(drawn)
    probability[drawn & ~lesion] = 0
    return Look(grid, probability, lesion, score, model.card.decision)


def on_scan_grid(seen: Look, volume: Volume, clicks: Clicks) -> tuple[np.ndarray, np.ndarray]:
    """The lesion as a mask of the volume's voxels, with the index at which it starts. Corrections always hold."""
    include = np.floor(clicks.include + 0.5)
    faces = seen.corners + np.outer([-0.5, 0.5], seen.grid.step) if seen.lesion.any() else NO_POINTS
    ends = np.clip(np.vstack([np.floor(faces), np.ceil(faces), include]), 0, volume.shape - 1).astype(int)
    start, stop = ends.min(axis=0), ends.max(axis=0) + 1
    drawn = probability_between(seen, start, stop) > seen.decision.threshold
    mask = corrected(drawn, start, clicks, volume.spacing_mm)
    if not mask.any():
        return mask, start
    first, last = bounds(mask)
    return mask[box(first, last)], start + first


def probability_between(seen: Look, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """The probability at the volume's voxels between two corners. It is zero beyond the patch."""
    lines = [
        (np.arange(a, b) - origin) / step + 1
        for a, b, origin, step in zip(start, stop, seen.grid.start, seen.grid.step, strict=True)
    ]
    return interpolate(np.pad(seen.probability, 1), lines)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
