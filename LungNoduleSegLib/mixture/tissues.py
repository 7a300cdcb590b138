"""Sort a region's voxels, or the whole lungs', into classes of attenuation."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..geometry import Volume, bounds, box
from ..intensity import require_hu
from ..progress import Cancel, Progress, reporter
from .fit import MIN_P, check_fit_options, fit_mixture
from .histogram import HU_LEVELS, Histogram, count_levels, level_of
from .model import Mixture
from .voting import vote

MAX_SMOOTHING_MM = 10.0
_SLAB_VOXELS = 4_000_000
"""Voxels are handled this many at a time, which bounds the memory and lets a cancel through."""

_COLOURS = np.array([(0, 114, 178), (86, 180, 233), (0, 158, 115), (240, 228, 66), (230, 159, 0), (213, 94, 0)])
"""From Okabe and Ito's palette, which colour-blind readers can tell apart: cold for air, warm for dense tissue."""


@dataclass(frozen=True)
class TissueClass:
    """The voxels given to one component of the mixture. One that wins no voxel has no mean."""

    label: int
    name: str
    colour: tuple[int, int, int]
    """Red, green and blue, from 0 to 255, as in the histogram's picture."""
    voxels: int
    volume_ml: float
    share: float
    mean_hu: float | None
    deviation_hu: float | None


@dataclass(frozen=True)
class Tissues:
    labels: sitk.Image
    """uint8, on the CT's full grid: 0 outside the region, then 1 for the least dense class and upwards."""
    classes: tuple[TissueClass, ...]
    mixture: Mixture
    histogram: Histogram


def classify_tissues(
    ct: sitk.Image | Volume,
    region: sitk.Image | Volume | None = None,
    *,
    classes: int | None = None,
    p: float | None = MIN_P,
    weighted: bool = True,
    smoothing_mm: float = 1.0,
    progress: Progress | None = None,
    cancel: Cancel | None = None,
) -> Tissues:
    """Fit a logistic-type mixture to a region, and label each voxel with its most probable component.

    Args:
        ct: A scan in HU.
        region: Not zero where to classify: cropped or full, on any grid. None is both lungs, without the airways.
        classes: How many, from 1 to 8; None chooses from the histogram.
        p: The components' shape, at least 4; None fits one for each.
        weighted: False ignores how common each class is, which favours the rare ones.
        smoothing_mm: Let neighbours within the region vote, by a Gaussian of this standard deviation; 0 is none.

    Raises:
        InputError: The region is empty or outside the scan, there are no lungs, or an option is out of range.
    """
    check_fit_options(classes, p)
    if not 0 <= smoothing_mm <= MAX_SMOOTHING_MM:
        raise InputError(f"The smoothing must be from 0 to {MAX_SMOOTHING_MM:g} mm, not {smoothing_mm:g}.")
    volume, report = Volume.of(ct), reporter(progress, cancel)
    require_hu(volume)
    report(0, "Reading the region")
    inside, start = _lungs(volume, report) if region is None else _placed(volume, Volume.of(region))
    near = box(start, start + inside.shape)
    values_hu = volume.array[near]
    depth = max(_SLAB_VOXELS // inside[0].size, 1)
    slabs = [slice(first, first + depth) for first in range(0, len(inside), depth)]

    report(0.5, "Fitting the mixture")
    histogram = Histogram.from_levels(np.sum([count_levels(values_hu[s][inside[s]]) for s in slabs], axis=0))
    mixture = fit_mixture(histogram, classes, p=p)

    labels = np.zeros(volume.shape, np.uint8)
    counts = np.zeros((len(mixture), HU_LEVELS.size), np.int64)
    votes, sigma = mixture.posteriors(HU_LEVELS, weighted=weighted), smoothing_mm / volume.spacing_mm
    for slab in slabs:
        report(0.6 + 0.4 * slab.start / len(inside), "Labelling voxels")
        here = inside[slab]
        found_hu = values_hu[slab][here]
        if smoothing_mm and found_hu.size:
            found = vote(votes, values_hu, inside, slab, sigma)
        else:
            found = mixture.labels(found_hu, weighted=weighted)
        labels[near][slab][here] = found + 1
        pairs = found.astype(np.intp) * HU_LEVELS.size + level_of(found_hu)
        counts += np.bincount(pairs, minlength=counts.size).reshape(counts.shape)
    voxel_ml = abs(np.linalg.det(volume.ijk_to_lps)) / 1000
    summary = tuple(_summary(index, mixture, counts, voxel_ml) for index in range(len(mixture)))
    report(1, "Done")
    return Tissues(volume.image_of(labels), summary, mixture, histogram)


def _lungs(volume: Volume, report: Progress) -> tuple[np.ndarray, np.ndarray]:
    from ..lungs import LungLabel, segment_lungs  # Late: it is slow to import, and a click does not need it.

    lungs = Volume.of(segment_lungs(volume, progress=lambda done, step: report(done / 2, step))).array
    return _cropped((lungs == LungLabel.RIGHT.value) | (lungs == LungLabel.LEFT.value))


def _placed(volume: Volume, region: Volume) -> tuple[np.ndarray, np.ndarray]:
    """The region on the scan's grid, and the index at which it starts."""
    if not region.stored.min() >= 0:
        raise InputError(f"The region holds the value {region.stored.min():g}, so it is no mask.")
    if not region.stored.any():
        raise InputError("The region is empty.")
    inside, first = _cropped(region.array)
    edges = first + np.argwhere(np.ones((2, 2, 2))) * inside.shape - 0.5
    corners = volume.index_of(region.point_at(edges))
    if (region.shape == volume.shape).all() and np.abs(corners - edges).max() < 0.5:
        return inside, first  # Resampling would change nothing.
    start = np.maximum(np.floor(corners.min(axis=0)), 0).astype(int)
    stop = np.minimum(np.ceil(corners.max(axis=0)) + 1, volume.shape).astype(int)
    if (start < stop).all():
        grid = volume.image_of(np.zeros(stop - start, np.uint8), start)
        resampled = sitk.Resample(region.image_of(inside, first), grid, interpolator=sitk.sitkNearestNeighbor)
        voxels = sitk.GetArrayViewFromImage(resampled).transpose(volume.axes)
        if voxels.any():
            inside, first = _cropped(np.flip(voxels, tuple(np.flatnonzero(volume.flipped))))
            return inside, start + first
    raise InputError("The region covers no voxel of the scan. Was it drawn on another scan?")


def _cropped(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    start, stop = bounds(mask)
    return mask[box(start, stop)].astype(bool), start


def _summary(index: int, mixture: Mixture, counts: np.ndarray, voxel_ml: float) -> TissueClass:
    voxels = int(counts[index].sum())
    mean_hu = float(counts[index] @ HU_LEVELS / voxels) if voxels else None
    deviation_hu = None if mean_hu is None else float(np.sqrt(counts[index] @ (HU_LEVELS - mean_hu) ** 2 / voxels))
    place = index / max(len(mixture) - 1, 1) * (len(_COLOURS) - 1)
    place = round(place) if len(mixture) <= len(_COLOURS) else place
    red, green, blue = (int(np.interp(place, range(len(_COLOURS)), channel)) for channel in _COLOURS.T)
    return TissueClass(
        label=index + 1,
        name=f"Class {index + 1}" + ("" if mean_hu is None else f" ({round(mean_hu)} HU)"),
        colour=(red, green, blue),
        voxels=voxels,
        volume_ml=float(voxels * voxel_ml),
        share=float(voxels / counts.sum()),
        mean_hu=mean_hu,
        deviation_hu=deviation_hu,
    )
