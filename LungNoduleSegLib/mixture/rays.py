"""Rays from inside a lesion, and which of them end on its surface.

A ray that meets the free surface ends there. One that runs into the chest wall does not end, or ends beyond fat or bone
or outside the body. One that follows a vessel ends late, and at a glancing angle.
The constants without a source were chosen on LIDC-IDRI training patients.
"""

from dataclasses import dataclass

import numpy as np

from ..directions import even_directions
from .neighbourhood import OUTSIDE_HU, SOFT_TISSUE_HU, Neighbourhood

FAT_HU = (-190.0, -50.0)
"""The usual range of fat, less the top 20 HU, which noise in a soft-tissue lesion reaches."""
LEAST_ENDS = 12

_BONE_HU = 250.0
_WALL_MM = 4.0
"""A ray that runs this far through fat or bone is in the chest wall or the mediastinum."""
_SAMPLES = 32
_DIP, _RISE_HU = 0.75, 150.0
"""A ray that dips under this share of the contrast, then rises by this much, has crossed a gap into something else."""
_LEAST_FACING = 0.45
"""The cosine between a ray and the surface's normal, under which it glances."""
_FAR = 2.2
"""How far a good ray may run, against the median ray."""
_OVERSHOOT = (1.35, 1.2)
"""The same against a smooth surface through the others, for a nodule and for a mass, which flares onto the wall."""

DIRECTIONS = even_directions(256)
FEW_DIRECTIONS = even_directions(32)
_NEAREST = np.argsort(-DIRECTIONS @ DIRECTIONS.T, axis=1)[:, :7]
_HARMONICS = np.hstack([DIRECTIONS**2, DIRECTIONS * np.roll(DIRECTIONS, 1, axis=1), DIRECTIONS])
"""A basis of the spherical harmonics up to degree 2: enough for an ellipsoid seen from off its centre."""


@dataclass(frozen=True)
class Rays:
    """One entry for each of `DIRECTIONS`."""

    lengths_mm: np.ndarray
    good: np.ndarray
    """Whether the ray ends on the lesion's surface."""
    normals: np.ndarray
    """Out of the surface at the ray's end; zero at a gap, which has no clear side."""
    core_hu: np.ndarray
    """The values along the inner part of all good rays."""


def cast(near: Neighbourhood, centre_mm: np.ndarray, reach_mm: float, lesion_hu: float) -> Rays:
    distances_mm, step_mm = np.linspace(0, reach_mm, _SAMPLES, retstep=True)
    profiles_hu = near.at(centre_mm + DIRECTIONS[:, None] * distances_mm[:, None])
    start_hu = profiles_hu[0, 0]
    # From the rim, the edge must lie under the start.
    edge_hu = min(near.edge_hu(lesion_hu), start_hu - 0.2 * abs(start_hu - near.lung_hu) - 1)
    capped_hu = np.minimum(profiles_hu, SOFT_TISSUE_HU)
    highest_hu = np.maximum.accumulate(capped_hu, axis=1)
    dips_hu = np.where(capped_hu < near.lung_hu + _DIP * (highest_hu - near.lung_hu), capped_hu, np.inf)
    lowest_hu = np.minimum.accumulate(dips_hu, axis=1)
    stops = (profiles_hu < edge_hu) | (capped_hu - lowest_hu > _RISE_HU)
    each, last, ended = np.arange(len(DIRECTIONS)), stops.argmax(axis=1), stops.any(axis=1)
    before_hu, after_hu = profiles_hu[each, last - 1], profiles_hu[each, last]
    crossed = after_hu < edge_hu
    crossings_mm = step_mm * (last - 1 + (before_hu - edge_hu) / np.maximum(before_hu - after_hu, 1e-3))
    gaps_mm = distances_mm[(dips_hu <= lowest_hu[each, last, None]).argmax(axis=1)]
    lengths_mm = np.where(ended, np.maximum(np.where(crossed, crossings_mm, gaps_mm), 0.2), reach_mm)

    ends_mm, nudges_mm = (centre_mm + DIRECTIONS * lengths_mm[:, None])[:, None], np.eye(3) * near.step_mm.min()
    normals = near.at(ends_mm - nudges_mm) - near.at(ends_mm + nudges_mm)
    normals *= crossed[:, None] / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-6)
    good = ended & (~crossed | (np.vecdot(normals, DIRECTIONS) > _LEAST_FACING))

    if lesion_hu > FAT_HU[1]:
        clear_of_edge = distances_mm < lengths_mm[:, None] - 3 * near.step_mm.max()
        wall = is_fat(profiles_hu) | ((profiles_hu > _BONE_HU) & (start_hu < _BONE_HU))
        good &= (wall & clear_of_edge).sum(axis=1) * step_mm < _WALL_MM
    in_lung = good & (near.at(ends_mm + DIRECTIONS[:, None] * [[4.0], [8.0]]).max(axis=1) > OUTSIDE_HU)
    # Where all around is as dark as air (a bulla, a physical phantom), darkness says nothing.
    good = _without_strays(lengths_mm, in_lung if in_lung.sum() > good.sum() / 4 else good)
    return Rays(lengths_mm, good, normals, profiles_hu[good[:, None] & (distances_mm < 0.7 * lengths_mm[:, None])])


def is_fat(values_hu: np.ndarray) -> np.ndarray:
    return (values_hu > FAT_HU[0]) & (values_hu < FAT_HU[1])


def _without_strays(lengths_mm: np.ndarray, ended: np.ndarray) -> np.ndarray:
    """Drop rays that run far past a smooth surface through the rest, or end alone. Short rays do a hull no harm."""
    if ended.sum() < LEAST_ENDS:
        return ended
    good = ended & (lengths_mm < _FAR * np.median(lengths_mm[ended]) + 1)
    for _ in range(3):
        typical_mm, basis = np.median(lengths_mm[good]), _HARMONICS[good]
        # The ridge term draws the surface towards a sphere where no ray ends.
        terms = np.linalg.solve(basis.T @ basis + np.eye(basis.shape[1]), np.log(lengths_mm[good] / typical_mm) @ basis)
        good = ended & (
            lengths_mm < np.interp(typical_mm, (10, 30), _OVERSHOOT) * typical_mm * np.exp(_HARMONICS @ terms) + 0.3
        )
    return good & (good[_NEAREST].mean(axis=1) > 0.5)
