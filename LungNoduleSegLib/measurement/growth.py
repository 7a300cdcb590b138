"""How one nodule changed between two scans, and how much of that the method's own scatter could explain."""

import math
from dataclasses import dataclass
from datetime import date

from ..errors import InputError
from .density import NoduleType
from .figures import Measurements
from .guidelines import BTS, FLEISCHNER, LUNG_RADS, Guideline, rounded

FLEISCHNER_GROWTH_MM = 2
LUNG_RADS_GROWTH_MM = 1.5
BTS_GROWTH_PERCENT = 25

RESCAN_PERCENT = {"small": 26.0, "large": 22.0, "subsolid": 32.0}
"""Scatter of volume between two scans on one day: de Hoop et al., Eur Radiol 2009;19:800 (the upper end of six
programs, under 8 mm and overall), and Scholten et al., Eur Radiol 2015;25:1040 (subsolid nodules)."""

REPEAT_PERCENT: dict[str, dict[str, float]] = {
    "thin": {"small": 6, "large": 19},
    "thick": {"small": 47, "large": 28},
    "very thick": {"small": 79, "large": 49},
}
"""The default model's scatter: 95% of unchanged nodules stay within it under added noise and another click, on the same
thin slices, or on thicker ones of up to or over `THICK_SLICE_MM`. Printed by Testing/benchmarks/measurements.py."""

SMALL_MM = 8.0
THICK_SLICE_MM = 3.0
_YEAR_DAYS = 366
_SAME_STEP = 1.3
"""Slice steps within this factor count as the same."""


@dataclass(frozen=True)
class Threshold:
    """One guideline's definition of growth."""

    guideline: Guideline
    rule: str
    passed: bool | None
    """None if it takes the dates, and they are unknown."""

    @property
    def verdict(self) -> str:
        return {True: "met", False: "not met", None: "needs the dates"}[self.passed]


@dataclass(frozen=True)
class Growth:
    earlier: Measurements
    later: Measurements
    days: int | None

    @property
    def volume_change_mm3(self) -> float:
        return self.later.volume_mm3 - self.earlier.volume_mm3

    @property
    def volume_change_percent(self) -> float:
        return 100 * (self._ratio - 1)

    @property
    def diameter_change_mm(self) -> float:
        """Of the mean diameter."""
        return self.later.mean_diameter_mm - self.earlier.mean_diameter_mm

    @property
    def doubling_time_days(self) -> float | None:
        """None without growth, or without time between the scans."""
        return self._doubling_days(self._ratio)

    @property
    def uncertainty_percent(self) -> float:
        """How much larger one volume can be than the other for a nodule that has not changed."""
        both = (self.earlier, self.later)
        size = "small" if min(nodule.mean_diameter_mm for nodule in both) < SMALL_MM else "large"
        solid = all(nodule.nodule_type is NoduleType.SOLID for nodule in both)
        slices = "thin" if self._same_step and all(nodule.volume_reliable for nodule in both) else "thick"
        if max(nodule.slice_step_mm for nodule in both) > THICK_SLICE_MM * 1.01:
            slices = "very thick"
        return max(REPEAT_PERCENT[slices][size], RESCAN_PERCENT[size if solid else "subsolid"])

    @property
    def volume_change_range_percent(self) -> tuple[float, float]:
        low, high = self._ratios
        return 100 * (low - 1), 100 * (high - 1)

    @property
    def doubling_time_range_days(self) -> tuple[float | None, float | None]:
        """The fastest and the slowest doubling within the uncertainty; None at an end that means no growth."""
        low, high = self._ratios
        return self._doubling_days(high), self._doubling_days(low)

    @property
    def beyond_uncertainty(self) -> bool:
        low, high = self._ratios
        return not low <= 1 <= high

    @property
    def thresholds(self) -> tuple[Threshold, Threshold, Threshold]:
        tenths = float(rounded(self.later.mean_diameter_mm, 1) - rounded(self.earlier.mean_diameter_mm, 1))
        in_a_year = tenths / max(1, (self.days or 0) / _YEAR_DAYS) > LUNG_RADS_GROWTH_MM
        return (
            Threshold(
                FLEISCHNER,
                f"mean diameter up by {FLEISCHNER_GROWTH_MM} mm or more",
                round(self.diameter_change_mm, 6) >= FLEISCHNER_GROWTH_MM,
            ),
            Threshold(
                LUNG_RADS,
                f"mean diameter up by more than {LUNG_RADS_GROWTH_MM} mm within 12 months",
                None if in_a_year and self.days is None else in_a_year,
            ),
            Threshold(
                BTS,
                f"volume up by {BTS_GROWTH_PERCENT}% or more",
                round(self.volume_change_percent, 6) >= BTS_GROWTH_PERCENT,
            ),
        )

    @property
    def notes(self) -> tuple[str, ...]:
        earlier, later = self.earlier, self.later
        notes = []
        if earlier.side and later.side and earlier.side != later.side:
            notes.append(f"The nodule is on the {earlier.side}, then on the {later.side}: is it the same one?")
        if self.days is None:
            notes.append("The scans' dates are unknown, so there is no doubling time.")
        elif self.days == 0:
            notes.append("Both scans have the same date, so there is no doubling time.")
        elif self.days > _YEAR_DAYS:
            notes.append("The scans are over 12 months apart: Lung-RADS is applied to the mean change in 12 months.")
        if not self._same_step:
            notes.append(f"The slices differ: {earlier.slice_step_mm:.3g} mm, then {later.slice_step_mm:.3g} mm.")
        if earlier.nodule_type is not later.nodule_type:
            notes.append(f"The type differs: {earlier.nodule_type}, then {later.nodule_type}.")
        elif earlier.solid_long_axis_mm is not None and later.solid_long_axis_mm is not None:
            notes.append(
                f"The solid part is {earlier.solid_long_axis_mm:.1f} mm, then {later.solid_long_axis_mm:.1f} mm."
            )
        notes += [f"Earlier scan: {note}" for note in earlier.notes] + [f"Later scan: {note}" for note in later.notes]
        return tuple(notes)

    @property
    def _ratio(self) -> float:
        return self.later.volume_mm3 / self.earlier.volume_mm3

    @property
    def _ratios(self) -> tuple[float, float]:
        factor = 1 + self.uncertainty_percent / 100
        return self._ratio / factor, self._ratio * factor

    @property
    def _same_step(self) -> bool:
        return 1 / _SAME_STEP < self.later.slice_step_mm / self.earlier.slice_step_mm < _SAME_STEP

    def _doubling_days(self, ratio: float) -> float | None:
        return self.days / math.log2(ratio) if self.days and ratio > 1 + 1e-9 else None


def compare(
    earlier: Measurements, later: Measurements, *, earlier_date: date | None = None, later_date: date | None = None
) -> Growth:
    """The change from one scan's measurements of a nodule to a later scan's.

    Raises:
        InputError: The later scan's date is before the earlier one's.
    """
    days = None if earlier_date is None or later_date is None else later_date.toordinal() - earlier_date.toordinal()
    if days is not None and days < 0:
        raise InputError(f"The scan given as the later one was taken {-days} days before the other: swap them.")
    return Growth(earlier, later, days)
