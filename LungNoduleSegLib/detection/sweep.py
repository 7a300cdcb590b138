"""The first stage: one pass of the detector over the lungs, and the peaks of its answer. Training mines with it too."""

from collections.abc import Callable
from itertools import pairwise, product

import numpy as np
from scipy import ndimage

from ..geometry import bounds, box
from ..inference.patch import Grid, PatchSpec
from ..nodule import Clicks

CELL_VOXELS = 2
"""The detector answers for cells of this many voxels a side."""
PLEURAL_MARGIN_MM = 5.0

_TILE_CELLS = np.array([48, 72, 72])
"""The most that one pass answers for. It bounds memory, and the wait after a cancel."""
_CONTEXT_CELLS = 4
_AROUND = np.argwhere(np.ones((3, 3, 3))) - 1
_NO_CLICKS = Clicks(np.zeros(3))

Network = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def cell_grid(shape: np.ndarray | tuple[int, ...], spacing_mm: np.ndarray, spec: PatchSpec) -> Grid:
    """The centres of the detector's cells over a whole volume."""
    step = np.array(spec.finest_mm) / spacing_mm
    cells = np.ceil(shape / (CELL_VOXELS * step)).astype(int)
    return Grid(step * (CELL_VOXELS - 1) / 2, step * CELL_VOXELS, tuple(cells.tolist()))


def at_cells(values: np.ndarray, cells: Grid) -> np.ndarray:
    """The voxel nearest to each cell's centre."""
    lines = (np.clip(np.rint(line).astype(int), 0, n - 1) for line, n in zip(cells.lines(), values.shape, strict=True))
    return values[np.ix_(*lines)]


def with_pleura(lungs: np.ndarray, step_mm: np.ndarray) -> np.ndarray:
    """A lung mask with a margin, since a nodule on the pleura may lie outside it."""
    return ndimage.maximum_filter(lungs, 2 * np.rint(PLEURAL_MARGIN_MM / step_mm).astype(int) + 1)


def patch_at(hu: np.ndarray, spacing_mm: np.ndarray, spec: PatchSpec, grid: Grid) -> np.ndarray:
    return spec.inputs(hu, spacing_mm, grid, _NO_CLICKS)


def sweep(
    hu: np.ndarray,
    spacing_mm: np.ndarray,
    searched: np.ndarray,
    spec: PatchSpec,
    network: Network,
    *,
    least_logit: float,
    report: Callable[[float], None] = lambda _: None,
) -> tuple[np.ndarray, np.ndarray]:
    """The peaks among the `searched` cells of `cell_grid`, highest first: their indices into `hu`, and their logits."""
    cells = cell_grid(hu.shape, spacing_mm, spec)
    logits = np.full(cells.shape, -np.inf, np.float32)
    tiles = _tiles(searched)
    for number, (start, stop) in enumerate(tiles):
        report(number / len(tiles))
        # The network halves the cells once more, so a tile starts and stops on an even one.
        first = np.maximum(start - _CONTEXT_CELLS, 0) // 2 * 2
        last = (np.minimum(stop + _CONTEXT_CELLS, cells.shape) + 1) // 2 * 2
        voxels = Grid(first * cells.step, cells.step / CELL_VOXELS, tuple((last - first) * CELL_VOXELS))
        answer = network(patch_at(hu, spacing_mm, spec, voxels)[None])[0][0, 0]
        logits[box(start, stop)] = answer[box(start - first, stop - first)]
    logits[~searched] = -np.inf
    places, heights = _peaks(logits, least_logit)
    return np.clip(cells.to_volume(places), 0, np.subtract(hu.shape, 1)), heights


def _tiles(searched: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Boxes of like size that cover a mask, each shrunk to its part of it."""
    if not searched.any():
        return []
    edges = (
        np.linspace(a, b, -((a - b) // most) + 1).astype(int)
        for a, b, most in zip(*bounds(searched), _TILE_CELLS, strict=True)
    )
    tiles = []
    for spans in product(*map(pairwise, edges)):
        start, stop = np.transpose(spans)
        if (part := searched[box(start, stop)]).any():
            first, last = bounds(part)
            tiles.append((start + first, start + last))
    return tiles


def _peaks(logits: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Local maxima, each placed between cells by the odds of its neighbours."""
    places = np.argwhere(np.isfinite(logits) & (logits >= least) & (logits == ndimage.maximum_filter(logits, 3)))
    heights = logits[tuple(places.T)]
    around = np.pad(logits, 1, constant_values=-np.inf)[tuple((places[:, None] + _AROUND + 1).T)].T
    odds = np.exp(around - heights[:, None])
    order = np.argsort(-heights, kind="stable")
    return (places + odds @ _AROUND / odds.sum(axis=1, keepdims=True))[order], heights[order]
