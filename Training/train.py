"""Train a network on blocks or slices and export it as a model folder. Run the same command again to resume."""

import argparse
import sys
from pathlib import Path

if __name__ == "__main__":
    # The checkout's library comes before an installed copy, and this folder's files shadow no package.
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from LungNoduleSegLib import InputError
from Training.launch import TRAINING_PACKAGES, launch


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that Training/prepare.py made")
    parser.add_argument("-o", "--out", type=Path, required=True, help="the run's folder; the model goes in OUT/model")
    parser.add_argument("--recipe", help="a name in Training/recipes, or a TOML file (default: default)")
    parser.add_argument(
        "--from",
        dest="start",
        metavar="MODEL",
        help="fine-tune a shipped model or a model folder; with no --recipe, by its own at a tenth of the rate",
    )
    parser.add_argument(
        "--set", action="append", metavar="KEY=VALUE", help="change a key of the recipe, such as schedule.batch=8"
    )
    parser.add_argument(
        "--background",
        type=Path,
        nargs="+",
        default=[],
        metavar="CT",
        help="whole chest scans with no large lesion, to learn normal anatomy and large masses from",
    )
    parser.add_argument("--as-started", action="store_true", help="resume OUT by the recipe that it was started with")
    parser.add_argument("--scans", type=Path, help="for a detector: the prepared folder that lists whole scans (DATA)")
    parser.add_argument("--minutes", type=float, help="a time budget over all resumptions; for each fold, if any")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--processes", type=int, default=1, help="on each machine, one a GPU; they share each batch")
    parser.add_argument("--nodes", type=int, default=1, help="machines, each started by torchrun or SLURM")
    parser.add_argument("--cache", type=Path, help="where to pack the data, to share it between runs (OUT/cache)")
    return parser.parse_args()


def main(arguments: argparse.Namespace) -> None:
    from LungNoduleSegLib.inference.model_folder import find_folder, read_card
    from Training.recipe_files import fine_tuning_recipe, read_recipe

    if arguments.minutes is not None and not arguments.minutes > 0:
        raise InputError(f"--minutes should be above 0, not {arguments.minutes}.")
    if arguments.start and not arguments.recipe:
        recipe = fine_tuning_recipe(read_card(find_folder(arguments.start)), arguments.set)
    else:
        recipe = read_recipe(arguments.recipe or "default", arguments.set)
    if arguments.as_started:
        from Training.run import as_started

        recipe = as_started(arguments.out, recipe)

    from Training.data.sources import Sources
    from Training.detection.sources import DetectorSources

    if arguments.background if recipe.detection else arguments.scans:
        raise InputError("A detector takes its whole scans from --scans, and any other network from --background.")
    sources = (
        DetectorSources.of(arguments.data, arguments.scans or arguments.data, recipe)
        if recipe.detection
        else Sources.find(arguments.data, arguments.background, recipe)
    )

    from Training.cross_validation import cross_validate
    from Training.hardware import Hardware
    from Training.run import Options, Start, train

    hardware = Hardware(arguments.device, arguments.processes, arguments.nodes)
    start = Start.of(arguments.start) if arguments.start else None
    options = Options(hardware, arguments.minutes, arguments.cache, start)
    if result := (cross_validate if recipe.data.folds else train)(recipe, sources, arguments.out, options):
        print(f"The {'figures are' if recipe.data.folds else 'model is'} in {result}")


if __name__ == "__main__":
    parsed = parse()
    launch(lambda: main(parsed), TRAINING_PACKAGES)
