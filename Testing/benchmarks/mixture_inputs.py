"""Do the mixture's posteriors help the Mish U-Net? Short runs like the genetic search's, on training patients only.

python -m Testing.benchmarks.mixture_inputs --data BLOCKS --cache FOLDER
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from Training.data.sources import Sources
from Training.hardware import Hardware
from Training.learner import Learner
from Training.recipe_files import read_recipe

VARIANTS = {
    "No posteriors": "patch.mixture_components=0",
    "Posteriors, p = 4": "patch.mixture_components=3",
    "Posteriors, p fitted": "patch={mixture_components=3, mixture_fits_p=true}",
}
NETWORK = "network={architecture='logistic-unet', arguments={spatial_dims=3, flat_levels=1, width=8, max_width=16}}"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    caches = Sources.find(arguments.data, [], read_recipe("ga-unet-search")).fold(0, 5).pack(arguments.cache)
    for name, setting in VARIANTS.items():
        dice = []
        for seed in range(arguments.seeds):
            learner = Learner(read_recipe("ga-unet-search", [NETWORK, setting, f"seed={seed}"]), *caches, None)
            Hardware("cpu").trainer(learner, []).fit(learner, itertools.count())
            dice.append(learner.history[-1]["val_dice"])
        print(f"{name}: patch Dice {np.mean(dice):.3f} ({min(dice):.3f} to {max(dice):.3f})")
