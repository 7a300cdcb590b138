"""Figures over nodules, with confidence intervals over patients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..blocks import Block
from ..reports import markdown_table
from .protocol import CORRECTIONS, Result

_RESAMPLES = 2000

_ROWS: list[tuple[str, str, str, Callable[[np.ndarray], Any]]] = [
    ("Dice, one click", "Dice", "dice", np.mean),
    ("A reader against the other readers", "Reader", "reader_dice", np.mean),
    ("Share of nodules under 0.5", "Under 0.5", "dice", lambda values: np.mean(values < 0.5)),
    ("Share of clicks refused", "Refused", "refused", np.mean),
    ("Median volume error", "Volume error", "volume_error", np.median),
    ("Dice between different clicks' masks", "Between clicks", "between_clicks", np.mean),
    ("Dice, click anywhere in the nodule", "Anywhere", "dice_anywhere", np.mean),
    (f"Dice after {CORRECTIONS} corrections", "Corrected", "dice_corrected", np.mean),
]

_GROUPS: dict[str, Callable[[Block], bool]] = {
    "Under 100 mm3": lambda block: block.volume_mm3 < 100,
    "100 to 500 mm3": lambda block: 100 <= block.volume_mm3 < 500,
    "500 mm3 and over": lambda block: block.volume_mm3 >= 500,
    "Ground-glass (texture to 2)": lambda block: block.texture <= 2,
    "Part-solid": lambda block: 2 < block.texture < 4,
    "Solid (texture from 4)": lambda block: block.texture >= 4,
    "Slice step to 1.25 mm": lambda block: block.slice_step_mm <= 1.25,
    "Slice step over 1.25 mm": lambda block: block.slice_step_mm > 1.25,
}


def estimate(
    values: np.ndarray, patients: list[str], statistic: Callable[[np.ndarray], Any] = np.mean
) -> tuple[float, float, float]:
    """A statistic and its 95% bootstrap interval. Patients are resampled, as one's nodules are not independent."""
    groups = [values[np.array(patients) == patient] for patient in sorted(set(patients))]
    draws = np.random.default_rng(0).integers(len(groups), size=(_RESAMPLES, len(groups)))
    low, high = np.percentile([statistic(np.concatenate([groups[n] for n in draw])) for draw in draws], [2.5, 97.5])
    return float(statistic(values)), float(low), float(high)


def headline(results: list[Result]) -> dict[str, Any]:
    """The figures that a model's card carries."""
    mean, low, high = (round(n, 4) for n in estimate(_column(results, "dice"), _patients(results)))
    figures = {
        "nodules": len(results),
        "patients": len(set(_patients(results))),
        "dice": mean,
        "dice_interval": [low, high],
    }
    if all("reader_dice" in result.figures for result in results):
        figures["reader_dice"] = round(float(_column(results, "reader_dice").mean()), 4)
    return figures


def report(results: list[Result]) -> str:
    """Two Markdown tables: all nodules, and by size, texture and slice step."""
    rows = [row for row in _ROWS if all(row[2] in result.figures for result in results)]
    overall, by_group = [], []
    for label, _, key, statistic in rows:
        figure, low, high = estimate(_column(results, key), _patients(results), statistic)
        overall.append([label, f"{figure:.3f}", f"{low:.3f} to {high:.3f}"])
    for label, belongs in _GROUPS.items():
        if group := [result for result in results if belongs(result.block)]:
            cells = (f"{statistic(_column(group, key)):.3f}" for *_, key, statistic in rows)
            by_group.append([label, len(group), *cells])
    title = f"{len(results)} nodules of {len(set(_patients(results)))} patients"
    first = markdown_table([title, "Figure", "95% interval"], overall)
    return f"{first}\n\n" + markdown_table(["Group", "Nodules", *(row[1] for row in rows)], by_group)


def _column(results: list[Result], key: str) -> np.ndarray:
    return np.array([result.figures[key] for result in results])


def _patients(results: list[Result]) -> list[str]:
    return [result.block.patient for result in results]
