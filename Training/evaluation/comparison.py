"""Several methods on the same clicks, by every metric that the papers report, in 3D and slice by slice."""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

import LungNoduleSegLib as lns
from LungNoduleSegLib.inference.look import probability_between
from LungNoduleSegLib.inference.model_folder import DETECTOR
from LungNoduleSegLib.inference.search import last_look
from LungNoduleSegLib.io import check_output
from LungNoduleSegLib.nodule import Clicks

from ..reports import markdown_table, write_plot, write_report
from ..tables import write_table
from . import command
from .metrics import LABELS, mean_figures, metrics
from .pictures import box_plot, outline_panel
from .protocol import Case, Segment, segmenter
from .summary import estimate

_PANEL_NODULES = 6


@dataclass(frozen=True)
class Method:
    name: str
    segment_for: Callable[[Case], Segment]
    model: str | None = None
    """A network's name or folder. Only networks have a size, and probabilities for the AUC."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="a folder of nodule blocks, with its index.csv")
    parser.add_argument("--models", nargs="+", help='shipped names, model folders or "mixture"; default: all shipped')
    parser.add_argument("-o", "--out", type=Path, required=True, help="a folder for the tables and pictures")
    parser.set_defaults(split="val", buckets=None)


def chosen_methods(arguments: argparse.Namespace) -> list[Method]:
    shipped = [name for name in lns.shipped_models() if name != DETECTOR]
    methods: list[Method] = []
    for model in arguments.models or [*shipped, "mixture"]:
        if model == "mixture":
            methods.append(Method(model, segmenter(method=model)))
        else:
            name = lns.load_model(model, device="cpu").name
            taken = any(method.name == name for method in methods)
            methods.append(Method(model if taken else name, segmenter(model=model, device="cpu"), model))
    return methods


def compare(methods: list[Method], arguments: argparse.Namespace) -> None:
    blocks, out = command.chosen_blocks(arguments), arguments.out
    check_output(out / "comparison.md", overwrite=True)
    rows = {
        method.name: [_figures(Case.of(block), method) for block in tqdm(blocks, method.name, disable=None)]
        for method in methods
    }
    text = _tables(methods, rows, [block.patient for block in blocks])
    write_report(out / "comparison.md", text)
    table = [
        {"method": name, "id": block.id, **row}
        for name, figures in rows.items()
        for block, row in zip(blocks, figures, strict=True)
    ]
    write_table(out / "comparison.csv", table[0], table)

    write_plot(out / "dice.png", box_plot({name: [row["dice"] for row in figures] for name, figures in rows.items()}))
    parts = np.array_split(np.argsort([block.volume_mm3 for block in blocks]), min(_PANEL_NODULES, len(blocks)))
    cases = [Case.of(blocks[part[len(part) // 2]]) for part in parts]
    masks = {m.name: [case.mask(m.segment_for(case), case.points()[0]) for case in cases] for m in methods}
    write_plot(out / "outlines.png", outline_panel(cases, masks))
    print(text)


def _figures(case: Case, method: Method) -> dict[str, float]:
    """Means over a nodule's clicks. In 2D each is first the mean over the slices that hold some of the reference."""
    segment, spacing_mm, rows = method.segment_for(case), case.ct.GetSpacing()[::-1], []
    for number, point in enumerate(case.points()):
        started = time.perf_counter()
        mask = case.mask(segment, point)
        click_ms = 1000 * (time.perf_counter() - started)
        probability = _probability(case, method.model, point) if method.model and not number else None
        flat = mean_figures(
            metrics(mask[k], case.reference[k], spacing_mm[1:], None if probability is None else probability[k])
            for k in np.flatnonzero(case.reference.any(axis=(1, 2)))
        )
        row = metrics(mask, case.reference, spacing_mm, probability) | {f"{key}_2d": flat[key] for key in flat}
        rows.append(row | {"refused": float(not mask.any()), "click_ms": click_ms})
    return mean_figures(rows)


def _probability(case: Case, model: str, point: tuple[float, ...]) -> np.ndarray:
    """What the mask of a click is cut from, indexed like the reference."""
    volume = lns.Volume.of(case.ct).slices_first()
    clicks = Clicks(np.round(volume.index_of(point), 3))
    seen = last_look(volume, clicks, lns.load_model(model, device="cpu"))
    stored = lns.Volume(np.empty(case.reference.shape), volume.ijk_to_lps, volume.axes, volume.flipped)
    stored.array[:] = probability_between(seen, np.zeros(3, int), volume.shape)
    return stored.stored


def _tables(methods: list[Method], rows: dict[str, list[dict[str, float]]], patients: list[str]) -> str:
    header = [f"{len(patients)} nodules", "Dice", "95% interval", "Refused", "Size, MB", "Median click, ms"]
    tables = [[header], *([[title, *LABELS.values()]] for title in ("In 3D", "Slice by slice"))]
    for method in methods:
        figures = rows[method.name]
        means, (dice, low, high) = mean_figures(figures), estimate(np.array([row["dice"] for row in figures]), patients)
        size = f"{len(lns.load_model(method.model, device='cpu').weights) / 1e6:.1f}" if method.model else "-"
        click_ms = np.median([row["click_ms"] for row in figures])
        overview = [f"{dice:.3f}", f"{low:.3f} to {high:.3f}", f"{means['refused']:.3f}", size, f"{click_ms:.0f}"]
        tables[0].append([method.name, *overview])
        for table, suffix in zip(tables[1:], ("", "_2d"), strict=True):
            table.append([method.name, *(_cell(key, means[key + suffix]) for key in LABELS)])
    return "\n\n".join(markdown_table(head, body) for head, *body in tables)


def _cell(key: str, value: float) -> str:
    digits = {"hausdorff_mm": 2, "specificity": 4, "accuracy": 4}.get(key, 3)
    return "-" if math.isnan(value) else f"{value:.{digits}f}"
