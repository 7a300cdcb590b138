"""Patches a second of processor time, and the share that loading and augmentation take, for some recipes.

python -m Testing.benchmarks.training_steps --data PREPARED --cache FOLDER RECIPE...
"""

import argparse
import itertools
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from Training.data.batches import Batches
from Training.data.sources import Sources
from Training.hardware import Hardware
from Training.learner import Learner
from Training.recipe_files import read_recipe

WARM_UP = 2


def measure(name, arguments):
    recipe = read_recipe(name, [f"schedule.steps={WARM_UP + arguments.steps + 1}", "schedule.validate_every=1000000"])
    sources = Sources.find(arguments.data, [], recipe)
    learner = Learner(recipe, *replace(sources, validation=sources.validation[:1]).pack(arguments.cache), None)
    draw, starts, loading_s = Batches.random, [], []

    def timed(*args):
        starts.append(time.process_time())
        batch = draw(*args)
        loading_s.append(time.process_time() - starts[-1])
        return batch

    with patch.object(Batches, "random", timed):
        Hardware("cpu").trainer(learner, []).fit(learner, itertools.count())
    total_s, counted = starts[-1] - starts[WARM_UP], loading_s[WARM_UP:-1]
    patches = len(counted) * recipe.schedule.piece(1)
    print(f"{name}: {patches / total_s:.1f} patches a second, loading {sum(counted) / total_s:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=15)
    arguments = parser.parse_args()
    for name in arguments.recipes:
        measure(name, arguments)
