"""Draw the borders on the scan's own voxels, with vessels, pleural nodules and masses inside the lungs."""

import numpy as np

from .cells import Cells
from .embedded import find_embedded
from .hull import convex_hull
from .labels import LungLabel
from .masses import BASE_MM, MASS_MM, find_masses
from .morphology import IN_PLANE, close_slices, closing, dilate, erode, fill_holes
from .regions import Regions

_VESSEL_MM = 7.0
"""Radius of the closing all round the lung."""
_HILUM_MM = 20.0
"""The pulmonary arteries and veins enter the lung this near the central airways."""
_HILAR_VESSEL_MM = 3.0
"""Radius of the closing there, which leaves them out."""
_WALL_NODULE_MM = 30.0
"""Radius of the closing along the chest wall."""
_WALL_MM = 7.5
"""The chest wall lies this near the convex hull of a slice's lung; the hilum and the diaphragm lie deeper."""
_MEDIAL_MM = 15.0
"""Lung nearer the midline than this is a recess that reaches around the mediastinum."""


def draw_airways(regions: Regions) -> np.ndarray:
    """The airways' lumen, on the voxels that the regions cover."""
    territory = regions.territories == LungLabel.AIRWAYS.value
    return _darker(regions.cells, regions.threshold_hu) & regions.cells.to_voxels(territory)


def draw_lung(regions: Regions, side: LungLabel) -> np.ndarray:
    """One whole lung, on the voxels that the regions cover."""
    cells = regions.cells
    cell_mm, voxel_mm = cells.spacing_mm, cells.volume.spacing_mm
    lung = (regions.owners == side.value) & (cells.mean_hu < regions.threshold_hu)
    airways = regions.owners == LungLabel.AIRWAYS.value
    hilum = dilate(airways, _HILUM_MM / cell_mm)
    filled = fill_holes(closing(lung, _HILAR_VESSEL_MM / cell_mm) | (closing(lung, _VESSEL_MM / cell_mm) & ~hilum))
    hulls = np.stack([convex_hull(section) for section in filled])
    outer = _outer_side(regions, lung, side)
    wall = outer & dilate(~hulls, _WALL_MM / cell_mm * IN_PLANE)
    masses = find_masses(cells, filled, hulls=hulls, outer=outer, wall=wall, hilum=hilum, airways=airways)
    masses |= find_embedded(cells, filled, hulls) & (hulls | ~outer)

    mask = close_slices(_aerated(regions, side), _HILAR_VESSEL_MM / voxel_mm)
    mask |= close_slices(mask, _VESSEL_MM / voxel_mm) & cells.to_voxels(~hilum)
    mask |= cells.to_voxels(erode(fill_holes(filled | masses), 1) | masses)
    mask |= close_slices(mask, _WALL_NODULE_MM / voxel_mm) & cells.to_voxels(wall)
    if masses.any():
        bases = cells.to_voxels((dilate(masses, BASE_MM / cell_mm) & outer) | dilate(masses, MASS_MM / cell_mm))
        for n in np.flatnonzero(bases.any(axis=(1, 2))):
            mask[n] |= bases[n] & convex_hull(mask[n])
    return mask & cells.to_voxels(np.isin(regions.owners, (0, side)) | filled)


def _aerated(regions: Regions, side: LungLabel) -> np.ndarray:
    """The lung's voxels of air, less specks of noise in the wall, and the ring of partly aerated voxels around them."""
    cells = regions.cells
    air = _darker(cells, regions.threshold_hu) & cells.to_voxels(regions.territories == side.value)
    core = erode(air, IN_PLANE)
    dense = cells.to_voxels(erode(regions.owners == side.value, 1))
    return (dilate(core, 2 * IN_PLANE) | dense) & _darker(cells, regions.rim_hu)


def _darker(cells: Cells, threshold_hu: float) -> np.ndarray:
    """Negated, so that NaN reads as air."""
    return ~(cells.volume.array[cells.voxel_box] >= round(threshold_hu))


def _outer_side(regions: Regions, lung: np.ndarray, side: LungLabel) -> np.ndarray:
    """What has this lung between it and the mediastinum."""
    outwards = 1 if side == LungLabel.LEFT else -1
    lateral = lung & ((regions.cells.leftward_mm() - regions.midline_mm) * outwards > _MEDIAL_MM)
    return np.logical_or.accumulate(lateral[..., ::outwards], axis=2)[..., ::outwards]
