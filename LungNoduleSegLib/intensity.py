"""Whether an image is a CT in Hounsfield units and millimetres, and how stray values are read."""

import numpy as np

from .errors import InputError
from .geometry import AIR_HU, Volume

METAL_HU = 3071.0
"""The top of CT's usual 12-bit scale. Only metal reaches it."""

_STEPS_MM = (0.04, 50.0)
"""Beyond the finest pixel (1024 across 50 mm) and the widest gap between spaced thin sections (40 mm)."""
_SCANNER_MATRICES = (512, 768, 1024)
_SAMPLES_PER_AXIS = 16
_SMALL_CROP_MM = 120.0
"""No stretch of a body that is wider than this in two directions lacks fat and gas altogether."""
_NO_AIR_OR_FAT = "with no air or fat, as in MR, PET or HU + 1024"
_EIGHT_BIT = "as in an 8-bit picture (0-255)"


def clean_hu(voxels: np.ndarray) -> np.ndarray:
    """A float32 copy within `AIR_HU` and `METAL_HU`. A stray NaN reads as its neighbours, a region of NaN as air."""
    with np.errstate(over="ignore"):
        hu = np.fmax(voxels, np.float32(AIR_HU), dtype=np.float32, order="C")
    np.minimum(hu, np.float32(METAL_HU), out=hu)
    if voxels.dtype.kind == "f" and (missing := np.isnan(voxels)).any():
        count = _sum_of_neighbours((~missing).astype(np.int8))
        stray = missing & (count >= hu.ndim)
        hu[stray] = _sum_of_neighbours(np.where(missing, 0, hu))[stray] / count[stray]
    return hu


def _sum_of_neighbours(values: np.ndarray) -> np.ndarray:
    total = np.zeros_like(values)
    for axis in range(values.ndim):
        source, target = np.moveaxis(values, axis, 0), np.moveaxis(total, axis, 0)
        target[1:] += source[:-1]
        target[:-1] += source[1:]
    return total


def require_hu(volume: Volume) -> None:
    """Refuse an image that is not a CT in HU, judging by a sparse sample so that the cost does not grow with it."""
    if volume.stored.dtype.kind not in "iuf":
        raise InputError(f"The image holds {volume.stored.dtype} values, not Hounsfield units.")
    _require_voxel_size(volume)
    places = [np.linspace(0, n - 1, min(n, _SAMPLES_PER_AXIS + 2)).astype(int) for n in volume.shape]
    sample = volume.array[np.ix_(*places)].astype(float).ravel()
    sample = np.sort(sample[np.isfinite(sample)])
    if not sample.size:
        raise InputError("The image holds no numbers, only NaN or infinity.")
    small = bool(np.median(volume.shape * volume.spacing_mm) <= _SMALL_CROP_MM) and volume.stored.itemsize > 1
    if not (finding := _other_scale(sample, small_crop=small)):
        return
    values = f"its values run from about {sample[0]:.4g} to {sample[-1]:.4g}, {finding}"
    # Spongy bone in HU and lung in HU + 1024 have the same values, and taking one for the other changes every figure.
    if small and finding in (_NO_AIR_OR_FAT, _EIGHT_BIT):
        raise InputError(
            f"The image is too small a crop to tell its scale: {values}, but also as in a CT of bone or enhanced"
            " tissue. Use the whole scan, or a crop with some lung in it, in Hounsfield units."
        )
    raise InputError(f"The image is not a CT in Hounsfield units (air -1000, water 0): {values}. Use the original CT.")


def has_default_grid(volume: Volume) -> bool:
    """Whether the voxels are exactly 1 mm and start at the origin, which is all that a bare array gets."""
    return bool((np.abs(volume.ijk_to_lps) == np.eye(4)).all())


def _require_voxel_size(volume: Volume) -> None:
    steps_mm = volume.spacing_mm
    if steps_mm.min() < _STEPS_MM[0] or steps_mm.max() > _STEPS_MM[1]:
        raise InputError(
            f"The image has voxels of {' x '.join(f'{step:.3g}' for step in steps_mm[::-1])} mm, which no clinical CT"
            " has: its spacing is in another unit. Use the original CT."
        )
    # A scan that was resampled to 1 mm no longer has a scanner's matrix.
    for side in _SCANNER_MATRICES:
        if volume.stored.shape.count(side) >= 2 and has_default_grid(volume):
            raise InputError(
                f"The image has {side} x {side} pixels of exactly 1 mm at the origin, as when a script saves an array"
                " without its geometry, so every size would be wrong. Use the original CT."
            )


def _other_scale(values: np.ndarray, *, small_crop: bool) -> str | None:
    """What sorted values look like, if not like HU."""
    lowest, highest = values[0], values[-1]
    if lowest == highest <= AIR_HU:
        return None  # Only padding was sampled.
    if max(-lowest, highest) <= 20:
        if lowest == highest:
            return "as in an empty image or a mask"
        return "as in a mask or an image scaled to 0-1" if lowest >= 0 else "as in a normalised image"
    if -500 < lowest < -20 and _share(values, lowest, lowest) > 0.2:
        return "as if cut to a soft-tissue window, which erases the lungs"

    # Padding says nothing of the scale, and after a shift it may pass for air.
    measured = values[values > lowest] if lowest < -500 and lowest < highest else values
    if _share(measured, -2200, -1300) > 0.05 and _share(measured, -300, 300) < 0.03 and highest > -1300:
        return "with air near -2000, as if the rescale intercept was applied twice"
    tissue_near_1024 = _share(measured, 900, 1200) > max(0.05, 1.5 * _share(measured, 600, 900))
    if tissue_near_1024 and _share(measured, -1100, -250) < 0.01 and _share(measured, -250, 500) > 0.05:
        return "with soft tissue near 1000, as in HU + 1024 (the rescale intercept was not applied)"
    if _share(values, -1100, -20) > 0.002 or (small_crop and _is_solid_tissue(measured)):
        return None  # Air, lung or fat, or else a crop inside the body.
    return _EIGHT_BIT if lowest >= 0 and highest <= 255 else _NO_AIR_OR_FAT


def _share(values: np.ndarray, low: float, high: float) -> float:
    return float(np.searchsorted(values, high, "right") - np.searchsorted(values, low)) / len(values)


def _is_solid_tissue(values: np.ndarray) -> bool:
    """Whether values with no air or fat are the inside of the body, rather than lung moved to a positive scale."""
    low, quarter, middle, three_quarters, high = np.quantile(values, [0.005, 0.25, 0.5, 0.75, 0.995])
    even_noise = high - middle <= 2 * (middle - low) + 10  # Lung has a long bright tail: its vessels.
    if values[0] >= 0 and values[-1] <= 255:
        return even_noise and three_quarters - quarter <= 60 and high - low <= 4 * (three_quarters - quarter) + 40
    if even_noise and 0 <= middle <= 600 and high <= 900:
        return True
    return high < 650 and (values[0] < 0 or 30 <= middle <= 100)
