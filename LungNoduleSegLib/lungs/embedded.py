"""Masses that are sunk into the hilum or mediastinum, so that they leave no dent of their own.

The lung shows one side of such a mass, and a sphere through that side stands for the rest.
The limits were set on LIDC-IDRI training patients, as scanned and with synthetic masses.
"""

import numpy as np
from scipy import ndimage

from ..directions import even_directions
from .cells import Cells
from .morphology import closing, dilate, opening

_DIRECTIONS = even_directions(64)
_DOWNWARDS = _DIRECTIONS[:, 0] < -0.5
_STRIDE = 2
_BEYOND_HULL_MM = 10.0
"""Cores are sought only in and this near the hulls of the lung's slices."""
_DEPTH_MM = (10.0, 40.0)
"""How far the core of a mass lies from the nearest lung."""
_SHELL_DEPTHS, _SHELL_MM = 1.3, 4.0
"""A core's enclosure is the share of lung on a shell around it, at this many depths and this much more."""
_ENCLOSURE = ((10.0, 18.0), (0.55, 0.42))
"""The least, by depth in mm. Hilar vessels reach 0.48 but are thin, and the aorta and heart reach about 0.4."""
_LEAST_LUNG_UNDER = 0.1
"""The dome of the diaphragm is as enclosed as a mass, but only from above."""
_SOFT_HU = -30.0
"""Under this is fat, or a bronchus."""
_LEAST_SOFT_SHARE = 0.75
_ENHANCED_HU = 80.0
"""What is this much denser than the core is bone or contrast-filled blood."""
_MOST_LUNG_SHARE = 0.1
"""A sphere through the heart's border holds more than this share of the lung's volume."""
_LOBULATION = 1.2
"""How far a mass goes on, in radii of its sphere."""
_SEAM_MM = 7.0
"""Radius of the closing that joins a mass to the lung."""


def find_embedded(cells: Cells, lung: np.ndarray, hulls: np.ndarray) -> np.ndarray:
    """The balls of soft tissue that the lung wraps further than it does any organ."""
    cell_mm, masses = cells.spacing_mm, np.zeros_like(lung)
    cores_mm, depths_mm = _cores(lung, hulls, cell_mm)
    while len(cores_mm):
        core_mm, depth_mm = cores_mm[0], depths_mm[0]
        core_hu = _at(cells.mean_hu, _shells(core_mm, depth_mm * np.array([0.4, 0.6, 0.8])) / cell_mm)
        centre_mm, radius_mm = _sphere(lung, cell_mm, core_mm, depth_mm)
        small = 4 / 3 * np.pi * radius_mm**3 < _MOST_LUNG_SHARE * np.count_nonzero(lung) * cells.cell_mm3
        if small and (core_hu > _SOFT_HU).mean() >= _LEAST_SOFT_SHARE:
            z, y, x = np.ix_(*(np.arange(n) * s - c for n, s, c in zip(lung.shape, cell_mm, centre_mm, strict=True)))
            ball = z**2 + y**2 + x**2 < (_LOBULATION * radius_mm) ** 2
            soft = opening(ball & (cells.mean_hu > _SOFT_HU) & (cells.mean_hu < np.median(core_hu) + _ENHANCED_HU), 1)
            pieces, _ = ndimage.label(soft)
            mass = soft & (pieces == np.bincount(pieces[soft], minlength=1).argmax())
            masses |= mass | (closing(mass | lung, _SEAM_MM / cell_mm) & ball & ~lung)
        apart = np.linalg.norm(cores_mm - core_mm, axis=1) > depth_mm
        cores_mm, depths_mm = cores_mm[apart], depths_mm[apart]
    return masses


def _cores(lung: np.ndarray, hulls: np.ndarray, cell_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions and depths of the places that are enclosed enough, the most enclosed first."""
    sample, step_mm = np.s_[::_STRIDE, ::_STRIDE, ::_STRIDE], _STRIDE * cell_mm
    depths_mm = ndimage.distance_transform_edt(~lung[sample], step_mm) - cell_mm.mean()
    deep = dilate(hulls[sample], _BEYOND_HULL_MM / step_mm) & (depths_mm >= _DEPTH_MM[0]) & (depths_mm <= _DEPTH_MM[1])
    places_mm, depths_mm = np.argwhere(deep) * step_mm, depths_mm[deep]
    around = _at(lung, _shells(places_mm[:, None], _SHELL_DEPTHS * depths_mm + _SHELL_MM) / cell_mm)
    lead = around.mean(axis=1) - np.interp(depths_mm, *_ENCLOSURE)
    chosen = np.flatnonzero((lead > 0) & (around[:, _DOWNWARDS].mean(axis=1) > _LEAST_LUNG_UNDER))
    chosen = chosen[np.argsort(-lead[chosen], kind="stable")]
    return places_mm[chosen], depths_mm[chosen]


def _sphere(lung: np.ndarray, cell_mm: np.ndarray, centre_mm: np.ndarray, depth_mm: float) -> tuple[np.ndarray, float]:
    """The centre and radius that best fit the points at which rays first meet the lung."""
    radius_mm = depth_mm + _SHELL_MM
    for _ in range(2):
        distances_mm = np.arange(_SHELL_DEPTHS * radius_mm + 1)
        met = _at(lung, _shells(centre_mm, distances_mm) / cell_mm)
        ends_mm = (distances_mm[met.argmax(axis=0), None] * _DIRECTIONS)[met.any(axis=0)]
        # |end - shift|² = radius² is linear in the shift and in radius² - |shift|².
        terms = np.linalg.lstsq(np.column_stack([2 * ends_mm, np.ones(len(ends_mm))]), np.vecdot(ends_mm, ends_mm))[0]
        centre_mm, radius_mm = centre_mm + terms[:3], float(np.sqrt(terms[3] + terms[:3] @ terms[:3]))
    return centre_mm, radius_mm


def _shells(centres_mm: np.ndarray, radii_mm: np.ndarray) -> np.ndarray:
    """Shape (radii, directions, 3)."""
    return centres_mm + radii_mm[:, None, None] * _DIRECTIONS


def _at(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The nearest cell's value; zero beyond the array."""
    return ndimage.map_coordinates(values, np.moveaxis(indices, -1, 0), order=0)
