"""Cross-validation by patient: a run for each fold of the training patients, and their figures side by side."""

import shutil
from pathlib import Path

import numpy as np

from LungNoduleSegLib.inference.model_folder import read_card

from .data.sources import Sources
from .recipe import Recipe
from .reports import markdown_table, write_report
from .run import MODEL, Options, check, claim, train

REPORT = "cross-validation.md"


def cross_validate(recipe: Recipe, sources: Sources, folder: Path, options: Options) -> Path | None:
    """Train or export the folds that need it, and return the report; None in all but the first of several processes."""
    count = recipe.data.folds
    folds = {folder / f"fold-{number + 1:02}": sources.fold(number, count) for number in range(count)}
    for fold in folds.values():
        check(recipe, fold, options)
    claim(folder, recipe, sources, options.start)
    for run, fold in folds.items():
        if (run / MODEL).is_dir() and read_card(run / MODEL).decision == recipe.decision:
            continue
        if (model := train(recipe, fold, run, options)) is not None:
            print(f"The model of {run.name} is in {model}")
            shutil.rmtree(run / "cache", ignore_errors=True)
        elif run == max(folds):
            return None

    figures = {run.name: read_card(run / MODEL).validation for run in folds}
    keys = [key for key, value in figures["fold-01"].items() if isinstance(value, float)]
    values = np.array([[row.get(key) for key in keys] for row in figures.values()], float)
    rows = [
        [name, row["patients"], *(f"{number:.3f}" for number in numbers)]
        for (name, row), numbers in zip(figures.items(), values, strict=True)
    ]
    rows.append(["Mean (deviation)", "", *(f"{column.mean():.3f} ({column.std(ddof=1):.3f})" for column in values.T)])
    print(text := markdown_table(["Fold", "Patients", *keys], rows))
    write_report(folder / REPORT, text)
    return folder / REPORT
