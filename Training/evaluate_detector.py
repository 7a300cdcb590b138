"""Score the search for nodules on whole scans, and on validation nodules blended into them."""

import argparse
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import LungNoduleSegLib as lns
from Training.launch import EVALUATION_PACKAGES, launch


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that Training/prepare.py made")
    parser.add_argument("--scans", type=Path, help="the prepared folder that lists whole scans (DATA)")
    parser.add_argument("--detector", default="detector", help="the shipped detector's name, or a model folder")
    parser.add_argument(
        "--tuning", action="store_true", help="score the training patients that the recipe held out, to settle choices"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the places of the inserted nodules")
    parser.add_argument("-o", "--out", type=Path, help="a folder for report.md, froc.png and nodules.csv")
    return parser.parse_args()


def main(arguments: argparse.Namespace) -> None:
    from LungNoduleSegLib.io import check_output
    from LungNoduleSegLib.records import from_mapping
    from Training.blocks import read_blocks
    from Training.detection.protocol import score_scans
    from Training.detection.report import FROC, froc_plot, report
    from Training.detection.scans import Roles
    from Training.recipe import Recipe
    from Training.reports import REPORT, write_plot, write_report
    from Training.split import bucket_of
    from Training.tables import write_table

    if out := arguments.out:
        check_output(out / REPORT, overwrite=True)
    card = lns.load_model(arguments.detector).card
    card.require(detector=True)
    recipe, learnt_from = from_mapping(Recipe, card.recipe), set(card.training_patients)
    roles = Roles.of(arguments.scans or arguments.data, recipe)
    training, validation = (read_blocks(arguments.data, split) for split in ("train", "val"))
    held_out = [block for block in training if bucket_of(block.patient) in recipe.data.held_out_buckets]
    scans, blocks = (roles.tuning, held_out) if arguments.tuning else (roles.validation, validation)
    if not (scans := tuple(scan for scan in scans if scan.patient not in learnt_from)):
        raise lns.InputError("There is no whole scan of a held-out patient to score.")
    outcome = score_scans(
        scans,
        partial(lns.find_nodules, threshold=0.0, detector=arguments.detector),
        inserted=[block for block in blocks if block.scored and block.patient not in learnt_from],
        known=training + validation,
        seed=arguments.seed,
    )
    print(text := report(outcome, card.decision.threshold))
    if out:
        write_report(out / REPORT, text)
        write_plot(out / FROC, froc_plot(outcome, card.decision.threshold))
        kinds = ("real", "inserted", "controls")
        rows = [{"kind": kind, **asdict(target)} for kind in kinds for target in getattr(outcome, kind)]
        write_table(out / "nodules.csv", ["kind", "patient", "block", "diameter_mm", "texture", "score"], rows)


if __name__ == "__main__":
    parsed = parse()
    launch(lambda: main(parsed), EVALUATION_PACKAGES | {"matplotlib": "matplotlib"})
