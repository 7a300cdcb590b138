"""A scan's voxels in a standard orientation, without a copy, and the way back to the scan's own grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Self

import numpy as np
import SimpleITK as sitk

from .errors import InputError

AIR_HU = -1024.0
"""The lowest value that scanners reconstruct. Anything under it is padding."""

Point = Sequence[float] | np.ndarray

_SLICE_ANISOTROPY = 1.05
"""An axis whose step differs from both others' by more than this factor, while they agree, runs across slices."""


@dataclass(frozen=True)
class Volume:
    """A view of a 3D image whose axes run towards superior, posterior and left, however the image is stored.

    Indices, shapes and spacings are all in the order of `array`'s axes. Points are LPS millimetres.

    >>> volume = Volume.of(sitk.Image(4, 5, 6, sitk.sitkInt16))
    >>> volume.index_of((1, 2, 3))
    array([3., 2., 1.])
    """

    stored: np.ndarray
    """The voxels as the image holds them, indexed [k, j, i]."""
    ijk_to_lps: np.ndarray
    """4 x 4: the image's own geometry."""
    axes: tuple[int, ...]
    """For each axis of `array`, the axis of `stored` that it is."""
    flipped: tuple[bool, ...]
    """For each axis of `array`, whether it runs against that axis of `stored`."""
    owner: object = field(default=None, repr=False)
    """Keeps alive whatever owns the memory."""

    @classmethod
    def of(cls, image: "sitk.Image | Volume") -> "Volume":
        if isinstance(image, Volume):
            return image
        if not isinstance(image, sitk.Image):
            raise InputError(f"Expected a SimpleITK image, such as read_ct returns, not a {type(image).__name__}.")
        if image.GetDimension() != 3:
            raise InputError(f"The image is {image.GetDimension()}D; a 3D scan is needed.")
        if (values := image.GetNumberOfComponentsPerPixel()) != 1:
            raise InputError(f"The image has {values} values a voxel (colour or vector); a CT has one.")
        ijk_to_lps = np.eye(4)
        ijk_to_lps[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
        ijk_to_lps[:3, 3] = image.GetOrigin()
        return cls.from_array(sitk.GetArrayViewFromImage(image), ijk_to_lps, owner=image)

    @classmethod
    def from_array(cls, voxels: np.ndarray, ijk_to_lps: np.ndarray, *, owner: object = None) -> Self:
        """Wrap voxels indexed [k, j, i], such as Slicer's, whose geometry is the 4 x 4 matrix given."""
        ijk_to_lps = np.asarray(ijk_to_lps, dtype=float)
        if voxels.ndim != 3 or voxels.size == 0:
            raise InputError(f"The image has shape {voxels.shape}; a 3D scan with one value a voxel is needed.")
        if not np.isfinite(ijk_to_lps).all() or abs(np.linalg.det(ijk_to_lps)) < 1e-12:
            raise InputError("The image's geometry is unusable: a spacing is zero or not a number.")
        steps = ijk_to_lps[2::-1, 2::-1]
        cosines = steps / np.linalg.norm(steps, axis=0)
        axes = max(permutations(range(3)), key=lambda order: sum(abs(cosines[n, order[n]]) for n in range(3)))
        return cls(voxels, ijk_to_lps, axes, tuple(bool(cosines[n, axes[n]] < 0) for n in range(3)), owner)

    def slices_first(self) -> Self:
        """The same view with the axis across slices first: it is not the long axis of the body in a reformat."""
        log_steps, tolerance = np.log(self.spacing_mm), np.log(_SLICE_ANISOTROPY)
        for order in ((1, 0, 2), (2, 0, 1)):
            across, rows, columns = log_steps[list(order)]
            if abs(rows - columns) <= tolerance < min(abs(across - rows), abs(across - columns)):
                axes, flipped = tuple(self.axes[n] for n in order), tuple(self.flipped[n] for n in order)
                return replace(self, axes=axes, flipped=flipped)
        return self

    @property
    def array(self) -> np.ndarray:
        return self.stored.transpose(self.axes)[self._flips]

    @property
    def shape(self) -> np.ndarray:
        return np.take(self.stored.shape, self.axes)

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.ijk_to_lps[:3, 2::-1], axis=0)[list(self.axes)]

    def index_of(self, point: Point) -> np.ndarray:
        """The continuous index of a point, or of each row of an array of points."""
        ijk = (np.asarray(point, dtype=float) - self.ijk_to_lps[:3, 3]) @ np.linalg.inv(self.ijk_to_lps[:3, :3]).T
        index = ijk[..., ::-1][..., list(self.axes)]
        return np.where(self.flipped, self.shape - 1 - index, index)

    def point_at(self, index: Point) -> np.ndarray:
        """The point at a continuous index, or at each row of an array of them."""
        index = np.asarray(index, dtype=float)
        kji = np.where(self.flipped, self.shape - 1 - index, index)[..., np.argsort(self.axes)]
        return kji[..., ::-1] @ self.ijk_to_lps[:3, :3].T + self.ijk_to_lps[:3, 3]

    def box_around(self, index: np.ndarray, radius_mm: float | np.ndarray) -> tuple[slice, ...]:
        """The part of `array` within a distance of an index, along each axis."""
        centre, reach = np.floor(index + 0.5).astype(int), np.ceil(radius_mm / self.spacing_mm).astype(int)
        return box(np.clip(centre - reach, 0, self.shape - 1), np.clip(centre + reach + 1, 1, self.shape))

    def image_of(self, labels: np.ndarray, start: Point = (0, 0, 0)) -> sitk.Image:
        """Turn labels for the part of `array` that begins at `start` into a uint8 image on the scan's own grid."""
        first = np.asarray(start) + np.where(self.flipped, np.array(labels.shape) - 1, 0)
        stored = labels[self._flips].transpose(np.argsort(self.axes))
        image = sitk.GetImageFromArray(np.ascontiguousarray(stored, dtype=np.uint8))
        set_grid(image, self.ijk_to_lps[:3, :3].T, self.point_at(first))
        return image

    @property
    def _flips(self) -> tuple[slice, ...]:
        return tuple(slice(None, None, -1 if flipped else 1) for flipped in self.flipped)


def set_grid(image: sitk.Image, steps: np.ndarray, origin: np.ndarray) -> None:
    """Place an image by its steps along i, j and k, as rows, and its first voxel, all in LPS millimetres."""
    spacing = np.linalg.norm(steps, axis=1)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((steps.T / spacing).ravel().tolist())
    image.SetOrigin(origin.tolist())


def box(start: Point, stop: Point) -> tuple[slice, ...]:
    """The slices from one corner up to, but without, the other."""
    return tuple(slice(int(a), int(b)) for a, b in zip(start, stop, strict=True))


def bounds(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners (start, stop) of the smallest box around a mask that is not empty."""
    hit = [np.flatnonzero(mask.any(axis=tuple(set(range(mask.ndim)) - {n}))) for n in range(mask.ndim)]
    return np.array([h[0] for h in hit]), np.array([h[-1] + 1 for h in hit])
