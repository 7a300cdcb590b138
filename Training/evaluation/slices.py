"""The papers' own protocol: each slice through a nodule is scored by itself, in 2D."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from tqdm import tqdm

import LungNoduleSegLib as lns
from LungNoduleSegLib.geometry import box
from LungNoduleSegLib.inference.patch import interpolate
from LungNoduleSegLib.nodule import Clicks

from ..data.example import example_of_slice
from ..data.view import first_grid
from ..lidc.slices import Slice


def slice_figures(folder: Path, slices: list[Slice]) -> dict[str, Any]:
    """Means over slices, on the scan's own pixels: all, or those of a crop on a nodule. No click picks a part."""
    from .metrics import mean_figures, metrics  # MONAI takes seconds to import.

    model, rng, rows = lns.load_model(folder), np.random.default_rng(0), []
    spec = model.card.patch
    for whole in tqdm(slices, "Scoring", disable=None):
        if (example := example_of_slice(whole, rng, lung_mask=spec.lung_mask)) is None:
            continue
        grid = first_grid(example, example.hits[0], spec)
        inputs = spec.inputs(example.hu, example.spacing_mm, grid, Clicks(example.hits[0]))
        drawn = expit(model(inputs[None])[0][0, 0])
        start, stop = np.clip(np.ceil(grid.to_volume(np.array([(0, 0, 0), grid.shape]))), 0, example.hu.shape)
        lines = [
            (np.arange(a, b) - at) / step for a, b, at, step in zip(start, stop, grid.start, grid.step, strict=True)
        ]
        probability, reference = interpolate(drawn, lines)[0], example.target[box(start, stop)][0] > 0
        rows.append(
            metrics(probability > model.card.decision.threshold, reference, list(example.spacing_mm[1:]), probability)
        )
    means = {key: None if math.isnan(value) else round(value, 4) for key, value in mean_figures(rows).items()}
    return {"slices": len(rows), "patients": len({whole.patient for whole in slices}), **means}
