"""An outcome as tables and a FROC plot."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from ..reports import markdown_table
from .protocol import Outcome, Target, found

FROC = "froc.png"
RATES = (0.5, 1, 2, 4, 8)
"""False positives a scan."""

_RATE_WITH_INTERVAL = 4
_RESAMPLES = 1000
_CONTROL = "Control: inserted tissue with no nodule"
_GROUPS: dict[str, Callable[[Target], bool]] = {
    "All": lambda _: True,
    "Under 6 mm": lambda target: target.diameter_mm < 6,
    "6 mm and over": lambda target: target.diameter_mm >= 6,
    "10 mm and over": lambda target: target.diameter_mm >= 10,
    "Ground-glass (texture to 2)": lambda target: target.texture <= 2,
    "Part-solid": lambda target: 2 < target.texture < 4,
    "Solid (texture from 4)": lambda target: target.texture >= 4,
}


def interval(outcome: Outcome, targets: Sequence[Target], threshold_of: Callable[[Outcome], float]) -> np.ndarray:
    """95% limits of a sensitivity: the wider of an exact binomial interval and a bootstrap.

    The bootstrap resamples the scans, which move the threshold, and the nodules' patients. Alone, it would give no
    width to a few nodules that were all found.
    """
    rng, draws = np.random.default_rng(0), []
    patients = [[t for t in targets if t.patient == patient] for patient in sorted({t.patient for t in targets})]
    for _ in range(_RESAMPLES):
        scans, drawn = (
            [part[n] for n in rng.integers(len(part), size=len(part))] for part in (outcome.false_scores, patients)
        )
        sample = [target for patient in drawn for target in patient]
        draws.append(found(sample, threshold_of(Outcome(scans))) / len(sample))
    exact = stats.binomtest(found(targets, threshold_of(outcome)), len(targets)).proportion_ci()
    low, high = np.percentile(draws, [2.5, 97.5])
    return np.array([min(low, exact.low), max(high, exact.high)])


def report(outcome: Outcome, threshold: float) -> str:
    """Markdown: false positives, then sensitivity by group at the default threshold and at each of `RATES`."""
    counts = [sum(score >= threshold for score in scores) for scores in outcome.false_scores]
    poisson = stats.gamma.ppf([0.025, 0.975], [max(sum(counts), 1e-9), sum(counts) + 1]) / len(counts)
    resampled = np.percentile(np.random.default_rng(0).choice(counts, (_RESAMPLES, len(counts))).mean(1), [2.5, 97.5])
    false_positives = (
        f"At the default threshold, {threshold:g}: {np.mean(counts):.1f} false positives a scan (95% interval "
        f"{min(poisson[0], resampled[0]):.1f} to {max(poisson[1], resampled[1]):.1f}; "
        f"by scan {', '.join(map(str, counts))})."
    )

    def cell(targets: list[Target], rate: float | None) -> str:
        def threshold_of(sample: Outcome) -> float:
            return threshold if rate is None else sample.threshold_for(rate)

        share = f"{found(targets, threshold_of(outcome)) / len(targets):.2f}"
        if rate not in (None, _RATE_WITH_INTERVAL):
            return share
        low, high = interval(outcome, targets, threshold_of)
        return f"{share} ({low:.2f} to {high:.2f})"

    groups = {
        f"{kind}: {label.lower()}": list(filter(belongs, targets))
        for kind, targets in (("Real", outcome.real), ("Inserted", outcome.inserted))
        for label, belongs in _GROUPS.items()
    } | {_CONTROL: outcome.controls}
    header = ["Sensitivity", "Nodules", "Default threshold", *(f"{rate:g} false" for rate in RATES)]
    rows = (
        [label, len(group), *(cell(group, rate) for rate in (None, *RATES))] for label, group in groups.items() if group
    )
    return f"{false_positives}\n\n{markdown_table(header, rows)}"


def froc_plot(outcome: Outcome, threshold: float) -> Figure:
    figure = Figure(figsize=(7, 4.6), dpi=110, layout="constrained")
    axes, rates = figure.subplots(), np.geomspace(0.125, 8, 97)
    curves = {
        "Inserted nodules": outcome.inserted,
        "Inserted, 6 mm and over": list(filter(_GROUPS["6 mm and over"], outcome.inserted)),
        "Real nodules": outcome.real,
        _CONTROL: outcome.controls,
    }
    for label, targets in curves.items():
        if targets:
            shares = [found(targets, outcome.threshold_for(rate)) / len(targets) for rate in rates]
            axes.step(rates, shares, where="post", label=f"{label} ({len(targets)})")
    if targets := outcome.inserted or outcome.real:
        limits = [interval(outcome, targets, lambda one, rate=rate: one.threshold_for(rate)) for rate in rates[::8]]  # type: ignore[misc]
        axes.fill_between(rates[::8], *np.transpose(limits), alpha=0.15, label="95% interval of the first curve")
    axes.axvline(max(outcome.false_per_scan(threshold), rates[0]), color="grey", ls=":", label="Default threshold")
    axes.set(xscale="log", xlim=rates[[0, -1]], ylim=(-0.02, 1.02), ylabel="Sensitivity")
    axes.set_xlabel(f"False positives a scan, in {len(outcome.false_scores)} scans")
    axes.set_xticks(rates[::16], [f"{rate:g}" for rate in rates[::16]])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="center right", bbox_to_anchor=(1, 0.3))
    return figure
