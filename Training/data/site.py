"""The piece of a real chest that a synthetic mass is grown in, and ways to make a few chests stand for many."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from LungNoduleSegLib.inference.patch import interpolate
from LungNoduleSegLib.lungs import LUNGS, LungLabel

SOFT_TISSUE_HU = (-20.0, 250.0)

_VESSEL = max(LungLabel) + 1
_VESSEL_RADII_MM = (9.0, 19.0)
"""From a pulmonary artery to a wide aorta."""
_FAT_HU = -90.0


@dataclass(frozen=True)
class Site:
    """A piece of a chest, with the place for a mass in its middle."""

    hu: np.ndarray
    labels: np.ndarray
    """Those of `segment_lungs`."""
    step_mm: np.ndarray

    @property
    def middle(self) -> tuple[int, ...]:
        return tuple(n // 2 for n in self.hu.shape)

    def unenhanced(self) -> "Site":
        """As without contrast medium, which would show where a mass ends and the heart begins."""
        excess_hu = np.interp(self.smoothed(self.hu, 1.0), (45, 300, 450), (0, 230, 0))
        return replace(self, hu=self.hu - excess_hu.astype(np.float32))

    def smoothed(self, values: np.ndarray, sigma_mm: float) -> np.ndarray:
        return ndimage.gaussian_filter(values.astype(np.float32), sigma_mm / self.step_mm, truncate=2.5)

    def waves(self, length_mm: float, rng: np.random.Generator) -> np.ndarray:
        """A smooth random field with a deviation of about 1."""
        steps = self.step_mm / length_mm
        knots = rng.standard_normal((self.hu.shape * steps).astype(int) + 3, np.float32)
        lines = [rng.random() + np.arange(n) * step for n, step in zip(self.hu.shape, steps, strict=True)]
        return 1.8 * interpolate(knots, lines)

    def grain(self, rng: np.random.Generator) -> np.ndarray:
        """Noise about as strong as that in the site's soft tissue."""
        smooth = self.smoothed(self.hu, 1.0)
        soft = (smooth > SOFT_TISSUE_HU[0]) & (smooth < SOFT_TISSUE_HU[1])
        # The median difference between independent voxels is about their deviation.
        apart = int(np.ceil(1.6 / self.step_mm[2]))
        jumps_hu = np.abs(self.hu[..., apart:] - self.hu[..., :-apart])[soft[..., apart:] & soft[..., :-apart]]
        noise = rng.standard_normal(self.hu.shape, np.float32)
        noise = ndimage.gaussian_filter(noise, (0, *rng.uniform(0.2, 0.6) / self.step_mm[1:]))
        return noise * (rng.uniform(0.55, 1.05) * (np.median(jumps_hu) if len(jumps_hu) else 20.0) / noise.std())

    def with_vessel(self, beside: np.ndarray, rng: np.random.Generator) -> "Site":
        """With a further great vessel along the lung's border, through a mask, if the mask reaches that border.

        An aorta winds into the lung with age, and a network that knows few of them takes it for part of a mass.
        """
        lung = np.isin(self.labels, LUNGS)
        radius_mm = rng.uniform(*_VESSEL_RADII_MM)
        places = np.argwhere(beside & (np.abs(self.smoothed(lung, 5.0) - 0.45) < 0.35))
        places = places[np.hypot(*((places - self.middle) * self.step_mm).T[1:]) > radius_mm + 4]
        if not len(places):
            return self
        lines = np.ix_(*(np.arange(n, dtype=np.float32) for n in lung.shape))
        from_axis = [(line - at) * mm for line, at, mm in zip(lines, rng.choice(places), self.step_mm, strict=True)]
        direction = rng.normal((1, 0, 0), 0.2 if rng.random() < 0.8 else 2.0)
        direction /= np.linalg.norm(direction)
        along_mm = sum(mm * share for mm, share in zip(from_axis, direction, strict=True))
        bend = np.cross(direction, rng.normal(0, 1 / 350, 3))
        across = zip(from_axis, direction, bend, strict=True)
        outside_mm = np.sqrt(sum((mm - (d + b * along_mm) * along_mm) ** 2 for mm, d, b in across)) - radius_mm
        sheath_mm = max(0.0, rng.uniform(-1.5, 3))
        if outside_mm[self.middle] < sheath_mm + 2:
            return self
        free = (self.labels != LungLabel.AIRWAYS) & (self.smoothed(self.hu, 1.0) < SOFT_TISSUE_HU[1])
        blood_hu = rng.normal(42, 10) if rng.random() < 0.8 else rng.uniform(60, 250)
        tissue = _FAT_HU + (blood_hu - _FAT_HU) * (0.5 - outside_mm / 1.5).clip(0, 1) if sheath_mm else blood_hu
        cover = (0.5 + (sheath_mm - outside_mm) / 1.5).clip(0, 1) * free
        labels = np.where(free & (outside_mm < sheath_mm / 2), _VESSEL, self.labels)
        return replace(
            self, hu=(self.hu + cover * (tissue + self.grain(rng) - self.hu)).astype(np.float32), labels=labels
        )
