"""Synthetic masses in real chests. LIDC has hardly any lesion over 30 mm, and none that wraps the aorta or a hilum."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from LungNoduleSegLib.geometry import Volume, bounds, box
from LungNoduleSegLib.inference.patch import interpolate
from LungNoduleSegLib.intensity import clean_hu
from LungNoduleSegLib.lungs import LUNGS, LungLabel, segment_lungs
from LungNoduleSegLib.nodule import NO_POINTS

from .background import lines_around, presented, stride_for
from .example import Example, hits_on
from .site import SOFT_TISSUE_HU, Site

_DIAMETERS_MM = (26.0, 125.0)
_TWO_LOBED_SHARE, _VESSEL_SHARE = 0.35, 0.55
_CLOSE_SHARE = 0.3
"""Masses wider than a patch, as a search sees them before it has zoomed out far enough."""
_CENTRAL_SHARE = 0.55
"""Masses that start in the fifth of the lungs nearest to the heart and the hila, where outlining is hardest."""


def mass_examples(
    volume: Volume, shapes: list[Example], count: int, patch_pixels: int, rng: np.random.Generator
) -> Iterator[Example]:
    """Masses in a scan whose slices come first, for patches of this width. `shapes` are the nodules to magnify."""
    if not (shapes and count):
        return
    labels = Volume.of(segment_lungs(volume)).array
    for centre in places_in(labels, volume.spacing_mm, count, rng):
        diameter_mm, close = np.exp(rng.uniform(*np.log(_DIAMETERS_MM))), rng.random() < _CLOSE_SHARE
        patches_across = rng.uniform(1.0, 2.6) if close else rng.uniform(0.5, 0.8)
        stride = stride_for(volume, diameter_mm / (patches_across * patch_pixels), rng)
        step_mm = volume.spacing_mm * stride
        side_mm = max(1.6 * patch_pixels * step_mm[1], 0 if close else 2 * diameter_mm)
        near = lines_around(volume, centre, stride, np.ceil(side_mm / step_mm).astype(int))
        site = Site(clean_hu(volume.array[near]), labels[near], step_mm)
        offset_mm = close * diameter_mm * rng.uniform(-0.3, 0.3, 3)
        outline = outline_of(shapes[rng.integers(len(shapes))], site, diameter_mm, offset_mm, rng)
        if rng.random() < _TWO_LOBED_SHARE:
            away = rng.standard_normal(3)
            offset_mm += away / np.linalg.norm(away) * diameter_mm * rng.uniform(0.3, 0.5)
            outline |= outline_of(shapes[rng.integers(len(shapes))], site, 0.55 * diameter_mm, offset_mm, rng)
        hu, mass = grown(site.with_vessel(outline, rng) if rng.random() < _VESSEL_SHARE else site, outline, rng)
        if mass.any():
            spacing_mm, zoom = presented(step_mm)
            clicked = mass
            if close:
                # Patches around the clicks stay within the site, so that its end says nothing about the mass's.
                clicked = np.zeros_like(mass)
                middle = tuple(slice(n // 3, n - n // 3) for n in mass.shape)
                clicked[middle] = mass[middle]
            hits = hits_on(clicked, spacing_mm, rng)
            yield Example(hu, mass * np.uint8(255), spacing_mm, np.array(bounds(clicked)), hits, NO_POINTS, zoom)


def places_in(labels: np.ndarray, spacing_mm: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices within the lungs at which to grow masses."""
    every = np.maximum(np.round(4 / spacing_mm), 1).astype(int)
    coarse = labels[:: every[0], :: every[1], :: every[2]]
    places = np.argwhere(np.isin(coarse, LUNGS)) * every
    places = places[np.argsort(np.linalg.norm((places - places.mean(axis=0)) * spacing_mm * (0.5, 1, 1), axis=1))]
    nearest = np.where(rng.random(count) < _CENTRAL_SHARE, 0.2 * rng.random(count), 1.0)
    return places[(nearest * rng.random(count) * len(places)).astype(int)]


def grown(site: Site, outline: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The site's HU with a mass in it, and the mass, which is empty if there was no room."""
    site = site.unenhanced() if rng.random() < 0.45 else site
    smooth = site.smoothed(site.hu, 1.0)
    parts, _ = ndimage.label(outline & _room(site, smooth, rng))
    middle = parts[site.middle]
    mass = (parts == middle) & (middle > 0)
    if not mass.any():
        return site.hu, mass

    # The mass must not be told from its neighbours by a dark seam, so the pleura's partial volume is filled too.
    beside_airways = site.labels != LungLabel.AIRWAYS
    seam = ndimage.maximum_filter(mass, 3) & beside_airways & (smooth < rng.uniform(-250, 0))
    cover = site.smoothed(outline, rng.uniform(0.4, 1.6)) * (mass | seam)
    hu = site.hu
    if rng.random() < 0.4:
        # Strands and haze around a tumour, which readers leave out.
        haze = site.smoothed(mass, rng.uniform(2, 6)) * site.waves(rng.uniform(2, 5), rng).clip(0)
        hu = hu - (haze * rng.uniform(0.5, 2)).clip(max=0.8) * np.minimum(smooth + 100, 0) * beside_airways
    return hu + cover * (_tissue(site, smooth, mass, rng) - hu), mass


def outline_of(
    nodule: Example, site: Site, diameter_mm: float, offset_mm: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A nodule's outline, mirrored, stretched and lobed, at an offset from the middle of the site."""
    source = ndimage.gaussian_filter(np.pad(nodule.target[box(*nodule.corners)], 2).astype(np.float32), 0.7)
    size = diameter_mm / site.step_mm * np.exp(rng.normal(-0.03, 0.22, 3)).clip(max=1.35)
    step = (np.array(source.shape) - 4) / size * rng.choice([-1, 1], 3)
    centre = site.middle + offset_mm / site.step_mm
    lines = [
        (m - 1) / 2 + (np.arange(n) - at) * s
        for m, n, at, s in zip(source.shape, site.hu.shape, centre, step, strict=True)
    ]
    lobes = np.exp(rng.uniform(0, 0.6) * site.waves(diameter_mm * rng.uniform(0.12, 0.4), rng))
    return interpolate(source, lines) * lobes.clip(0.6, 4) > 105


def _room(site: Site, smooth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Where a mass can grow: through lung, around vessels and perhaps into fat, but not into organs or airways."""
    lung = site.labels == site.labels[site.middle]
    # What a blur of the wall keeps and a second blur gives back is too thick to be a vessel.
    sigma_mm = rng.uniform(2, 5)
    room = site.smoothed(site.smoothed(~lung, sigma_mm) > 0.88, sigma_mm) < 0.08
    if rng.random() < 0.4:
        organs = site.smoothed(smooth > SOFT_TISSUE_HU[0], 1.5) > 0.6
        room |= (site.smoothed(lung, rng.uniform(3, 8)) > 0.1) & ~organs
    return lung | (ndimage.binary_opening(room) & (site.labels == 0))


def _tissue(site: Site, smooth: np.ndarray, mass: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """HU for the inside of a mass: as grainy as the scan, and often as dense as what it touches."""
    soft = (smooth > SOFT_TISSUE_HU[0]) & (smooth < SOFT_TISSUE_HU[1])
    touched = smooth[soft & ndimage.maximum_filter(mass, 7) & ~mass]
    like_neighbours = len(touched) and rng.random() < 0.6
    level_hu = min(np.percentile(touched, 60), 110) + rng.normal(0, 8) if like_neighbours else rng.uniform(5, 80)

    tissue = level_hu + site.grain(rng) + rng.uniform(0, 12) * site.waves(10, rng)

    air = np.zeros_like(mass)
    if rng.random() < 0.15:
        depth_mm = ndimage.distance_transform_edt(mass, site.step_mm)
        air = depth_mm * np.exp(0.25 * site.waves(10, rng)) > depth_mm.max() * rng.uniform(0.4, 0.85)
    elif rng.random() < 0.3:
        air = site.waves(rng.uniform(2.5, 5), rng) > rng.uniform(1.9, 2.8)
    return tissue - 950 * site.smoothed(air, 0.7)
