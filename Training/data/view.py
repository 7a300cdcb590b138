"""Geometric augmentation: one random way of looking at an example, as inference would or nearly so."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from LungNoduleSegLib.geometry import box
from LungNoduleSegLib.inference.patch import Grid, PatchSpec, extent_for_mm

from ..recipe import Augmentation
from .example import Example

_THICKEST_MM = 5.0
_FIRST_LOOK_SHARE = 0.25
_MAGNIFIED_FROM_PIXELS, _MAGNIFIED_MM = 14, (30.0, 110.0)


@dataclass(frozen=True)
class View:
    """The patch's voxel ``n`` lies at the example's index ``matrix @ n + offset``."""

    matrix: np.ndarray
    offset: np.ndarray
    step_mm: np.ndarray
    """The spacing that the network is told."""
    limits: np.ndarray
    """(2, 3): the first and last index at which there is a scan."""

    @classmethod
    def of(cls, grid: Grid, example: Example) -> "View":
        """Exactly what inference sees on this grid."""
        limits = np.array([(0, 0, 0), np.subtract(example.hu.shape, 1)])
        return cls(np.diag(grid.step), grid.start, grid.step * example.spacing_mm * example.zoom, limits)

    def to_patch(self, index: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.matrix, index - self.offset)

    def sample(self, example: Example, spec: PatchSpec, device: torch.device) -> Tensor:
        """Three patches: HU within the window, the soft target, and 1 where the patch lies within the scan."""
        reach = np.argwhere(np.ones((2, 2, 2))) * np.subtract(spec.shape, 1) @ self.matrix.T + self.offset
        first = np.clip(np.floor(reach.min(axis=0)), *self.limits)
        last = np.clip(np.ceil(reach.max(axis=0)), *self.limits)
        near = box(first, last + 1)
        voxels = torch.from_numpy(np.stack([example.hu[near], example.target[near]], dtype=np.float32)).to(device)
        voxels[0].clamp_(*spec.window_hu)

        # grid_sample counts -1..1 across the voxels' outer edges, with the last axis first.
        size = last + 1 - first
        theta = np.column_stack([2 * self.matrix / size[:, None], (2 * (self.offset - first) + 1) / size - 1])
        z, y, x, origin = torch.tensor(theta[::-1].T.copy(), dtype=torch.float32, device=device)
        k, j, i = (torch.arange(n, device=device)[:, None] for n in spec.shape)
        places = (k * z + origin)[:, None, None] + ((j * y)[:, None] + i * x)
        hu, target = functional.grid_sample(voxels[None], places[None], padding_mode="border", align_corners=False)[0]
        within = places.abs() <= 1
        return torch.stack([hu, target / 255, within[..., 0] & within[..., 1] & within[..., 2]])


def thickened(example: Example, click: np.ndarray, rng: np.random.Generator) -> tuple[Example, np.ndarray]:
    """The example and its click as a scan with thicker slices would show them, if the nodule survives that."""
    most = min(int(_THICKEST_MM / example.spacing_mm[0]), len(example.hu) // 4)
    if most < 2:
        return example, click
    merged = int(min(rng.integers(2, most + 1, size=2)))
    skipped = int(rng.integers(merged))
    slices = (len(example.hu) - skipped) // merged
    hu, target = (
        voxels[skipped : skipped + slices * merged].reshape(slices, merged, *voxels.shape[1:]).mean(1, dtype=np.float32)
        for voxels in (example.hu, example.target)
    )
    # Readers outline a thick slice that a nodule fills only in part.
    target = np.minimum(target * 1.15, 255)
    scale = np.array([merged, 1, 1])
    moved = np.minimum(np.maximum(click - (skipped, 0, 0), 0) // scale, np.subtract(hu.shape, 1))
    if example.target[tuple(click)] > 127 >= target[tuple(moved)] or (example.target.any() and target.max() < 128):
        return example, click
    corners = (example.corners - (skipped, 0, 0)) / scale
    return replace(example, hu=hu, target=target, spacing_mm=example.spacing_mm * scale, corners=corners), moved


def magnified(example: Example, rng: np.random.Generator) -> Example:
    """The same voxels as a mass, if the nodule has enough of them to pass for one."""
    pixels = np.ptp(example.corners, axis=0)[1:].max()
    if example.zoom > 1 or pixels < _MAGNIFIED_FROM_PIXELS:
        return example
    zoom = max(1.0, rng.uniform(*_MAGNIFIED_MM) / pixels)
    return replace(example, spacing_mm=example.spacing_mm / example.spacing_mm[1], zoom=zoom)


def first_grid(example: Example, click: np.ndarray, spec: PatchSpec) -> Grid:
    """The first look that a search takes."""
    if spec.single_slice:
        return spec.slice_grid(click, 0, example.spacing_mm, np.array(example.hu.shape))
    return spec.grid(click, spec.first_extent_mm, example.spacing_mm)


def random_grid(example: Example, click: np.ndarray, hit: bool, spec: PatchSpec, rng: np.random.Generator) -> Grid:
    """One of the looks that a search takes: the first, on the click, or a later one, around what it found."""
    if spec.single_slice:
        return first_grid(example, click, spec)
    if rng.random() < (_FIRST_LOOK_SHARE if hit else 0.3):
        return first_grid(example, click, spec)
    if not hit:
        found = click if len(example.hits) else example.corners[0]
        centre = found + rng.normal(0, (1, 2.5, 2.5))
        return spec.grid(centre, rng.uniform(8, 26), example.spacing_mm)
    size = example.corners[1] - example.corners[0]
    centre = example.corners.mean(axis=0) - 0.25 + rng.normal(0, np.array([0.5, 1.2, 1.2]) + 0.04 * size)
    slack = rng.uniform(0.7, 1.9) if rng.random() < 0.2 else rng.uniform(0.92, 1.15)
    return spec.grid(centre, slack * extent_for_mm(size * example.spacing_mm, example.spacing_mm), example.spacing_mm)


def varied(view: View, click: np.ndarray, spec: PatchSpec, settings: Augmentation, rng: np.random.Generator) -> View:
    """Flip, transpose, and perhaps rotate, scale and cut short, about the patch's middle."""
    middle = np.subtract(spec.shape, 1) / 2
    centre = view.matrix @ middle + view.offset
    turn = np.diag(np.where(settings.flips, rng.choice([-1.0, 1.0], 3), 1.0))
    if settings.transpose and spec.shape[1] == spec.shape[2] and rng.random() < 0.5:
        turn = turn[[0, 2, 1]]
    if rng.random() < settings.resample_share:
        # Thick slices stay level, and as they are: a scan shows nothing between them.
        thin = view.step_mm[0] < 1.9 * view.step_mm[1] and not spec.single_slice
        tilts = rng.uniform(-1, 1, 2) * settings.tilt_degrees * thin
        rotation = Rotation.from_euler("xyz", [rng.uniform(*settings.turn_degrees), *tilts], degrees=True).as_matrix()
        scale = np.exp(rng.uniform(*np.log(settings.scale)) + rng.normal(0, settings.stretch, 3))
        scale[0] = scale[0] if thin else 1
        turn = rotation * scale * view.step_mm / view.step_mm[:, None] @ turn
    matrix = view.matrix @ turn
    if settings.move_pixels:
        centre[1:] += rng.integers(-settings.move_pixels, settings.move_pixels + 1, 2) * view.matrix.diagonal()[1:]
    limits = view.limits.copy()
    if rng.random() < settings.cut_share:
        for axis in rng.choice(3, rng.integers(1, 3), p=[0.6, 0.2, 0.2]):
            side = rng.integers(2)
            gap = int(rng.uniform(0, spec.shape[axis] / 2) * view.matrix[axis, axis])
            limits[side, axis] = np.clip(click[axis] + (gap if side else -gap), *limits[:, axis])
    if settings.slab_share and rng.random() < settings.slab_share:
        limits[:, 0] = np.clip(click[0] + rng.integers(3, size=2) * rng.integers(2) * (-1, 1), *limits[:, 0])
    # The same voxels under a slightly different spacing are a nodule of another size, with no interpolation.
    step_mm = view.step_mm * np.exp(rng.normal(0, settings.stretch))
    return View(matrix, centre - matrix @ middle, step_mm, limits)
