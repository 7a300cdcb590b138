"""What export adds to a detector's card: its default threshold, and its figures on whole scans."""

from dataclasses import asdict, replace
from functools import partial
from math import ceil
from pathlib import Path

import LungNoduleSegLib as lns
from LungNoduleSegLib.detection import OperatingPoint
from LungNoduleSegLib.inference.model_folder import Card

from ..blocks import Block
from ..data.sources import Sources
from ..recipe import Recipe
from ..reports import REPORT, write_plot, write_report
from .protocol import Outcome, found, score_scans
from .report import FROC, froc_plot, report
from .sources import DetectorSources

_THRESHOLDS = [percent / 100 for percent in range(95, 0, -5)]
"""The steps of the panel's slider, and the choices for the default."""


def measured_card(card: Card, model: Path, recipe: Recipe, sources: Sources, run: Path) -> Card:
    """The threshold comes from the tuning scans, and the figures from the validation scans."""
    assert recipe.detection and isinstance(sources, DetectorSources)
    find, threshold = partial(lns.find_nodules, threshold=0.0, detector=model), recipe.decision.threshold
    if tuning := sources.scans.tuning:
        outcome = score_scans(tuning, find)
        lowest = outcome.threshold_for(recipe.detection.false_per_scan)
        threshold = min(max(ceil(lowest * 20) / 20, _THRESHOLDS[-1]), _THRESHOLDS[0])
        print(f"The default threshold is {threshold:g}, chosen on {len(outcome.false_scores)} scans.")
    else:
        print(f"No whole scan is in data.held_out_buckets, so the threshold stays at {threshold:g}.")
    card = replace(card, decision=replace(card.decision, threshold=threshold))
    if not sources.scans.validation:
        print("There is no whole scan to validate on, so the detector's sensitivity is not measured.")
        return card
    blocks = [case for case in sources.validation if isinstance(case, Block)]
    outcome = score_scans(sources.scans.validation, find, inserted=blocks)
    print(text := report(outcome, threshold))
    write_report(run / REPORT, text)
    write_plot(run / FROC, froc_plot(outcome, threshold))
    return replace(card, validation=_figures(outcome, threshold))


def _figures(outcome: Outcome, default: float) -> dict[str, object]:
    points = [
        OperatingPoint(
            one, round(outcome.false_per_scan(one), 2), found(outcome.real, one), found(outcome.inserted, one)
        )
        for one in sorted({default, *_THRESHOLDS}, reverse=True)
    ]
    counts = {"scans": len(outcome.false_scores), "real": len(outcome.real), "inserted": len(outcome.inserted)}
    return {**counts, "points": list(map(asdict, points))}
