"""What plain attenuation says about a click and a lesion, beyond the reach or the experience of a network."""

import numpy as np
from scipy import ndimage

from ..geometry import Volume
from ..intensity import clean_hu
from .look import Look

_AERATED_BELOW_HU = -500
_SOLID_ABOVE_HU = -300
_CAVITY_REACH_MM = 45.0
_LEAST_LUNG_CONTACT = 0.1


def cavity_around(volume: Volume, index: np.ndarray) -> np.ndarray:
    """(2, 3): the walls on every side of a click in a cavity. Any other click gives its own voxel twice."""
    voxel = np.floor(index + 0.5).astype(int)
    near = volume.box_around(index, _CAVITY_REACH_MM)
    walls = np.array([voxel, voxel])
    for axis in range(3):
        line = clean_hu(volume.array[(*voxel[:axis], near[axis], *voxel[axis + 1 :])])
        tissue = np.flatnonzero(line > _AERATED_BELOW_HU) + near[axis].start
        before, after = tissue[tissue <= voxel[axis]], tissue[tissue >= voxel[axis]]
        if not len(before) or not len(after):
            return np.array([voxel, voxel])
        walls[:, axis] = before[-1], after[0]
    return walls


def borders_lung(volume: Volume, seen: Look) -> bool:
    """Whether a tenth of what surrounds the lesion is aerated. Zoomed far out, a muscle or the liver is round too."""
    return aerated_share(volume, seen) >= _LEAST_LUNG_CONTACT


def aerated_share(volume: Volume, seen: Look) -> float:
    """How much of what surrounds the lesion is aerated."""
    shell = ndimage.binary_dilation(seen.lesion, iterations=2) & ~seen.lesion
    around = np.round(seen.grid.to_volume(np.argwhere(shell))).astype(int)
    around_hu = volume.array[tuple(around[((around >= 0) & (around < volume.shape)).all(axis=1)].T)]
    return float(np.mean(around_hu < _AERATED_BELOW_HU)) if len(around_hu) else 0.0


def is_solid(volume: Volume, index: np.ndarray) -> bool:
    """Whether there is only soft tissue within a millimetre of a click."""
    return bool(clean_hu(volume.array[volume.box_around(index, 1.0)]).min() > _SOLID_ABOVE_HU)


def tissue_at(volume: Volume, index: np.ndarray) -> str:
    """Words for what a refused click hit."""
    if is_solid(volume, index):
        return "a vessel or other normal soft tissue"
    near = clean_hu(volume.array[volume.box_around(index, 1.0)])
    if near.max() > _AERATED_BELOW_HU:
        return "a vessel or the edge of the lung"
    return "plain lung" if near.mean() > -970 else "air"
