"""A click with a network: look at it, zoom out until the lesion fits, then look again with the lesion centred."""

from dataclasses import replace

import numpy as np

from ..errors import InputError, NoNoduleError
from ..geometry import Volume
from ..nodule import Clicks, Nodule
from .anatomy import aerated_share, borders_lung, cavity_around, is_solid, tissue_at
from .look import LARGEST_LESION_MM, LARGEST_NODULE_MM, Look, look, on_scan_grid
from .parts import core_of
from .patch import extent_for_mm
from .runtime import Model
from .slicewise import last_look_by_slices

_MOST_LOOKS, _MOST_CENTRED = 8, 2
_WIDE_MM, _SURELY_NONE = 100.0, 0.1
"""A look this wide shows any mass as one, so a score this low ends the search before it wanders through the body."""
_FREE_FROM_SHARE = 0.65
"""A mass with this much lung around it is outlined better by a model of nodules, which has learnt from real edges."""
_GROWTH = 0.4
"""How much of its size a lesion is taken to go on beyond each side of the patch that it reaches."""
_STRAY_MM = 5.0
"""From a click in an organ, the search can wander to something else that looks like a lesion."""
_ENDLESS_SIDES = 3
"""A piece of an organ still runs out of this many sides of the last look; a mass seldom reaches more than one."""


def segment_with_network(volume: Volume, clicks: Clicks, model: Model) -> Nodule:
    seen = last_look(volume, clicks, model)
    believed = seen.score is None or seen.score >= seen.decision.refuse_below
    # In a few slices, a large nodule looks like a section through a large vessel: that is doubt, not a refusal.
    thin = volume.shape[0] * volume.spacing_mm[0] < model.card.patch.first_extent_mm
    believed = believed or (thin and is_solid(volume, clicks.point))
    if len(clicks.include) or (believed and _is_plausible(volume, seen, clicks.point)):
        mask, start = on_scan_grid(seen, volume, clicks)
        if mask.any():
            return Nodule(volume.image_of(mask, start), "network", model.name, seen.score, seen.doubtful)
    raise NoNoduleError(
        f"There is no nodule at this point: it looks like {tissue_at(volume, clicks.point)}. "
        "Click inside the nodule or, if you are sure, add an include point there."
    )


def last_look(volume: Volume, clicks: Clicks, model: Model) -> Look:
    """The look that the mask is cut from."""
    model.card.require(detector=False)
    if (np.ptp(np.vstack([clicks.point, clicks.include]), axis=0) * volume.spacing_mm > LARGEST_LESION_MM).any():
        raise InputError(f"The points to include lie over {LARGEST_LESION_MM:.0f} mm apart, too far for one lesion.")
    if model.card.patch.single_slice:
        return last_look_by_slices(volume, clicks, model)
    return _search(volume, clicks, model, cavity_around(volume, clicks.point))


def _search(volume: Volume, clicks: Clicks, model: Model, first_corners: np.ndarray) -> Look:
    spec, decision, spacing_mm = model.card.patch, model.card.decision, volume.spacing_mm
    wanted = np.vstack([clicks.point, clicks.include])

    def look_at(corners: np.ndarray, prompt: Clicks = clicks, least_mm: float = 0.0, mirrors: int = 1) -> Look:
        ends = np.vstack([corners, wanted])
        low, high = ends.min(axis=0), ends.max(axis=0)
        extent_mm = extent_for_mm(np.minimum((high - low) * spacing_mm, LARGEST_LESION_MM), spacing_mm)
        grid = spec.grid((low + high) / 2 + 0.25, np.maximum(extent_mm, least_mm), spacing_mm)
        return look(volume, prompt, model, grid, mirrors=mirrors)

    # `clicked` is the latest look that was prompted by the click itself, and so knows whether that was on the lesion.
    seen = clicked = look_at(first_corners, least_mm=spec.first_extent_mm)
    centred = 0
    for _ in range(_MOST_LOOKS):
        wide = seen.grid.step[1] * spacing_mm[1] * spec.shape[1] >= _WIDE_MM
        hopeless = wide and seen.score is not None and seen.score < _SURELY_NONE and not len(clicks.include)
        if not seen.lesion.any():
            break
        goes_on = seen.open_sides.any()
        if decision.hand_over_masses and (wide or not goes_on) and _is_attached_mass(volume, seen):
            return _search(
                volume, clicks, model.for_masses(), _widened(seen, np.maximum(seen.open_sides, 0.5) * (not wide))
            )
        if hopeless or centred == _MOST_CENTRED:
            break
        if goes_on:
            seen = clicked = look_at(_widened(seen, seen.open_sides))
        elif seen is clicked and decision.recentre:
            centred += 1
            seen = look_at(seen.corners, _from_core(clicks, seen, spacing_mm), mirrors=decision.mirrors)
        else:
            break
    if not seen.lesion.any() or seen.score is None or clicked.score is None:
        return seen if seen.lesion.any() else clicked
    return replace(seen, score=float(np.sqrt(seen.score * clicked.score)))


def _is_plausible(volume: Volume, seen: Look, point: np.ndarray) -> bool:
    """Whether it is a lesion of the lung at the place that was clicked and, if it is doubtful, has an end."""
    if not seen.lesion.any() or seen.extent_mm(volume) > LARGEST_LESION_MM:
        return False
    # By its box, so that a click in a cavity is no distance away.
    strayed = np.linalg.norm((np.clip(point, *seen.corners) - point) * volume.spacing_mm) > _STRAY_MM
    endless = seen.doubtful and seen.open_sides.sum() >= _ENDLESS_SIDES
    return not strayed and not endless and borders_lung(volume, seen)


def _is_attached_mass(volume: Volume, seen: Look) -> bool:
    return seen.diameter_mm(volume) > LARGEST_NODULE_MM and aerated_share(volume, seen) < _FREE_FROM_SHARE


def _from_core(clicks: Clicks, seen: Look, spacing_mm: np.ndarray) -> Clicks:
    """Prompted from the lesion's core, the mask hardly depends on where in it the user clicked."""
    if len(clicks.include) or len(clicks.exclude):
        return clicks
    return Clicks(seen.grid.to_volume(core_of(seen.lesion, seen.grid.step * spacing_mm)))


def _widened(seen: Look, sides: np.ndarray) -> np.ndarray:
    return seen.corners + sides * np.outer([-_GROWTH, _GROWTH], np.ptp(seen.corners, axis=0))
