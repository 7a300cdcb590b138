"""What every segmentation method takes and returns."""

from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk

from .geometry import Volume

NO_POINTS = np.empty((0, 3), int)


@dataclass(frozen=True)
class Clicks:
    """The user's points, as continuous indices into a `Volume`."""

    point: np.ndarray
    """Shape (3,): the click that chose the nodule."""
    include: np.ndarray = field(default_factory=NO_POINTS.copy)
    """Shape (n, 3): places that belong in the mask."""
    exclude: np.ndarray = field(default_factory=NO_POINTS.copy)
    """Shape (m, 3): places that do not."""


@dataclass(frozen=True)
class Nodule:
    """One segmented nodule."""

    mask: sitk.Image
    """uint8, never empty: a cropped region of the CT's own grid."""
    method: str
    model: str | None = None
    score: float | None = None
    """From 0 to 1, how much the finding looks like a nodule; None if the method has no such figure."""
    doubtful: bool = False
    """The finding may well be a vessel or other normal tissue, and deserves a second look."""

    @property
    def volume_mm3(self) -> float:
        mask = Volume.of(self.mask)
        return float(np.count_nonzero(mask.stored) * abs(np.linalg.det(mask.ijk_to_lps)))
