"""List the shipped models, or describe the models and folders named."""

import argparse
import json
from typing import Any

from .. import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", metavar="MODEL", nargs="*", help="a shipped name or a folder; default: all shipped")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from ...inference.model_folder import shipped_models

    models = [_facts(model) for model in arguments.models or shipped_models()]
    if arguments.json:
        print(json.dumps(models, indent=2))
        return 0
    rows = [("Model", "Architecture", "Patch", "Size", "Validation Dice")]
    for model in models:
        patch, size = " x ".join(map(str, model["patch"])), f"{model['bytes'] / 1e6:.1f} MB"
        rows.append((model["name"], model["architecture"], patch, size, _dice_in_words(model["validation"])))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    return 0


def _facts(model: str) -> dict[str, Any]:
    from ...inference.model_folder import find_folder, read_card, read_weights

    card = read_card(folder := find_folder(model))
    return {
        "name": card.name,
        "folder": str(folder),
        "architecture": card.network.architecture,
        "patch": card.patch.shape,
        "bytes": len(read_weights(folder, card)),
        "validation": card.validation,
        "training": card.training,
        "credit": card.credit,
    }


def _dice_in_words(validation: dict[str, Any]) -> str:
    if "scans" in validation:
        return f"none: it searches for nodules, and was scored on {validation['scans']} scans"
    for key, protocol in (("nodules", "in 3D from one click"), ("slices", "in 2D")):
        if key in validation and isinstance(validation.get("dice"), float):
            return f"{validation['dice']:.3f} {protocol}, on {validation[key]} {key}"
    return "not measured"
