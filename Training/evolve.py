"""Search for a U-Net by a genetic algorithm, on training patients only. Run the same command again to resume."""

import argparse
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from LungNoduleSegLib import InputError
from Training.launch import TRAINING_PACKAGES, launch

_PARTS = 5
"""One training patient in this many judges the candidates, as in the paper's 80:20."""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder that Training/prepare.py made")
    parser.add_argument("-o", "--out", type=Path, required=True, help="the folder for trials, report.md, fitness.png")
    parser.add_argument("--recipe", default="ga-unet-search", help="how each candidate is trained")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="change a key of the recipe, such as seed")
    parser.add_argument("--population", type=int, default=20, help="Table 1's six variants, and random others")
    parser.add_argument("--generations", type=int, default=100, help="raise it later to carry a search on")
    parser.add_argument("--goal", type=float, help="stop once a candidate is this fit")
    parser.add_argument("--crossover", type=float, default=0.95, help="the chance for each pair of parents")
    parser.add_argument("--mutation", type=float, default=0.8, help="the chance for each offspring")
    parser.add_argument("--elite", type=int, default=0, help="how many of the fittest pass on unchanged")
    parser.add_argument("--fitness", choices=("dice", "accuracy"), default="dice", help="the paper's is accuracy")
    parser.add_argument("--time-penalty", type=float, default=0.0, help="fitness lost per CPU second of one pass")
    parser.add_argument("--random", action="store_true", help="also train as many random networks, to compare")
    parser.add_argument("--workers", type=int, default=1, help="candidates trained at once, over the cores or GPUs")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="where to train")
    parser.add_argument("--cache", type=Path, help="where to pack the data, if not in OUT/cache")
    return parser.parse_args()


def main(arguments: argparse.Namespace) -> None:
    from Training.data.sources import Sources
    from Training.evolution.fitness import Judge
    from Training.evolution.report import plot, report
    from Training.evolution.search import Settings, genetic_search, random_search, ranked
    from Training.hardware import Hardware
    from Training.recipe_files import read_recipe
    from Training.reports import REPORT, write_plot, write_report
    from Training.run import Options, check, claim

    recipe, out = read_recipe(arguments.recipe, arguments.set), arguments.out
    if recipe.network.architecture != "ga-unet":
        raise InputError(
            f"A search needs a recipe for the architecture 'ga-unet', not {recipe.network.architecture!r}."
        )
    if arguments.workers < 1 or not arguments.time_penalty >= 0:
        raise InputError("--workers should be at least 1, and --time-penalty at least 0.")
    names = ("population", "generations", "crossover", "mutation", "elite", "goal")
    settings = Settings(**{name: getattr(arguments, name) for name in names}, seed=recipe.seed)
    sources = Sources.find(arguments.data, [], recipe).fold(0, _PARTS)
    hardware = Hardware(arguments.device)
    check(recipe, sources, Options(hardware))
    claim(out, recipe, sources, kind="search")
    caches = sources.pack(arguments.cache or out / "cache")
    judge = Judge(
        recipe, caches, out / "trials", hardware, arguments.fitness, arguments.time_penalty, arguments.workers
    )

    print(f"Candidates learn from {len(caches[0].entries)} examples, and are judged on {len(caches[1].entries)}.")
    history = genetic_search(settings, judge)
    drawn = random_search(len(ranked(history)), settings.seed, judge) if arguments.random else []
    write_plot(out / "fitness.png", plot(history, drawn))
    print(text := report(history, drawn, judge))
    write_report(out / REPORT, text)


if __name__ == "__main__":
    parsed = parse()
    launch(lambda: main(parsed), TRAINING_PACKAGES)
