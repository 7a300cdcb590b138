"""Findings and comparisons as flat records, the same in CSV and JSON. Units are in the names; nothing is rounded."""

from typing import Any

from ..measurement import GUIDELINES, guideline_bands
from ..version import __version__
from .findings import Comparison, Finding

Row = dict[str, Any]

_FIGURES = (
    *("side", "lobe", "nodule_type", "volume_mm3", "volume_reliable"),
    *("long_axis_mm", "short_axis_mm", "mean_diameter_mm", "max_diameter_mm", "plane", "slice_number", "image_number"),
    *("mean_hu", "sd_hu", "min_hu", "max_hu", "calcified"),
    *("solid_volume_mm3", "solid_long_axis_mm", "solid_mean_diameter_mm", "solid_threshold_hu", "slice_step_mm"),
)
_POINTS = ("centre", "long_axis_start", "long_axis_end", "short_axis_start", "short_axis_end")

COLUMNS = (
    "name",
    *_FIGURES,
    *(f"{guideline.key}_band" for guideline in GUIDELINES),
    *("notes", "doubtful", "unreviewed_score", "method", "model", "edited", "version"),
    *(f"{point}_{axis}_mm" for point in _POINTS for axis in "lps"),
)


def finding_row(finding: Finding) -> Row:
    """The values of `COLUMNS`."""
    figures = finding.measurements
    values = [
        finding.name,
        *(getattr(figures, name) for name in _FIGURES),
        *(band.label for band in guideline_bands(figures)),
        *(" ".join(finding.scan_notes + finding.notes), finding.doubtful, finding.unreviewed_score),
        *(finding.method, finding.model, finding.edited, __version__),
        *(mm for point in (figures.centre_lps, *figures.long_axis_lps, *figures.short_axis_lps) for mm in point),
    ]
    return dict(zip(COLUMNS, values, strict=True))


def growth_row(comparison: Comparison) -> Row:
    """The change alone. It has the days between the scans and not their dates, which can identify a patient."""
    growth = comparison.growth
    (least, most), (fastest, slowest) = growth.volume_change_range_percent, growth.doubling_time_range_days
    return {
        "days": growth.days,
        "volume_change_mm3": growth.volume_change_mm3,
        "volume_change_percent": growth.volume_change_percent,
        "volume_change_low_percent": least,
        "volume_change_high_percent": most,
        "uncertainty_percent": growth.uncertainty_percent,
        "beyond_uncertainty": growth.beyond_uncertainty,
        "diameter_change_mm": growth.diameter_change_mm,
        "doubling_time_days": growth.doubling_time_days,
        "doubling_time_fastest_days": fastest,
        "doubling_time_slowest_days": slowest,
        **{f"{threshold.guideline.key}_growth": threshold.passed for threshold in growth.thresholds},
        "notes": " ".join(comparison.notes),
    }
