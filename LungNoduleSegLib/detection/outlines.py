"""The second stage: the click model outlines each candidate and has its say, and duplicates go."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from ..geometry import Volume, box
from ..inference.anatomy import borders_lung
from ..inference.look import LARGEST_LESION_MM, LARGEST_NODULE_MM, Look, look, on_scan_grid
from ..inference.runtime import Model
from ..inference.search import last_look
from ..lungs import LUNGS
from ..nodule import Clicks
from .candidates import Candidate

# These four were settled on the patients that the detector's recipe holds out for tuning.
_CLICK_WEIGHT = 0.4
_FAVOURED_MM, _EVEN_MM, _EVEN_LOGIT = (3.0, 20.0), 6.0, 1.7

_LEAST_IN_LUNGS = 0.5
_SUREST_CLICK = 0.999


@dataclass(frozen=True)
class Outline:
    mask: np.ndarray
    start: np.ndarray
    """The mask's first index in the volume."""
    score: float


def outlined(volume: Volume, lungs: np.ndarray, candidate: Candidate, model: Model) -> Outline | None:
    """None for a supposed mass that turns out to be an organ, or nothing."""
    clicks = Clicks(np.clip(candidate.index, 0, volume.shape - 1))
    seen = last_look(volume, clicks, model)
    if candidate.is_mass and not seen.lesion.any():
        return None
    if not candidate.is_mass and seen.lesion.any() and _has_leaked(volume, seen):
        spec = model.card.patch
        seen = look(volume, clicks, model, spec.grid(clicks.point, spec.first_extent_mm, volume.spacing_mm))
    score = seen.score or 0.0
    if not seen.lesion.any() or not (drawn := on_scan_grid(seen, volume, clicks))[0].any():
        clicks = replace(clicks, include=clicks.point[None])
        drawn = on_scan_grid(last_look(volume, clicks, model), volume, clicks)
    mask, start = drawn
    if candidate.is_mass and np.isin(lungs[box(start, start + mask.shape)][mask], LUNGS).mean() < _LEAST_IN_LUNGS:
        return None
    diameter_mm = np.cbrt(6 / np.pi * mask.sum() * volume.spacing_mm.prod())
    return Outline(mask, start, combined_score(candidate.logit, score, diameter_mm))


def combined_score(detector_logit: float, click_score: float, diameter_mm: float) -> float:
    """The two networks' opinions as one, with some favour for size: most false candidates are small."""
    click_logit = logit(np.clip(click_score, 1 - _SUREST_CLICK, _SUREST_CLICK))
    size = np.log(np.clip(diameter_mm, *_FAVOURED_MM) / _EVEN_MM)
    return float(expit((1 - _CLICK_WEIGHT) * detector_logit + _CLICK_WEIGHT * click_logit + size - _EVEN_LOGIT))


def _has_leaked(volume: Volume, seen: Look) -> bool:
    extent_mm = seen.extent_mm(volume)
    return extent_mm > LARGEST_LESION_MM or (extent_mm > LARGEST_NODULE_MM and not borders_lung(volume, seen))


def distinct(outlines: list[Outline]) -> list[Outline]:
    """Best first, one for each nodule, and with no voxel in two of them."""
    kept: list[Outline] = []
    for outline in sorted(outlines, key=lambda one: -one.score):
        own = outline.mask.copy()
        for better in kept:
            start = np.maximum(outline.start, better.start)
            stop = np.minimum(outline.start + own.shape, better.start + better.mask.shape)
            if (start < stop).all():
                taken = better.mask[box(start - better.start, stop - better.start)]
                part = own[box(start - outline.start, stop - outline.start)]
                if 2 * (part & taken).sum() >= min(own.sum(), better.mask.sum()):
                    break
                part &= ~taken
        else:
            kept.append(replace(outline, mask=own))
    return kept
