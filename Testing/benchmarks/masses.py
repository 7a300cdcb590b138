"""Compare click models on synthetic masses: python -m Testing.benchmarks.masses BLOCKS CT... [--models A B]

Masses of 35 to 95 mm are grown, as for training, in whole scans that the models have not seen. The same code made the
training masses, so the scores compare models and say nothing of accuracy on tumours.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import LungNoduleSegLib as lns
from LungNoduleSegLib.intensity import clean_hu
from Training.blocks import read_blocks
from Training.data.background import lines_around
from Training.data.example import example_of
from Training.data.masses import grown, outline_of, places_in
from Training.data.site import Site
from Training.evaluation.protocol import Case, dice

MASSES_PER_SCAN = 16
SHAPES_FROM_MM3 = 400


def cases(blocks, paths, rng):
    shapes = [example_of(block, rng) for block in blocks if block.volume_mm3 >= SHAPES_FROM_MM3]
    for path in paths:
        volume = lns.Volume.of(lns.read_ct(path)).slices_first()
        labels = lns.Volume.of(lns.segment_lungs(volume)).array
        for centre in places_in(labels, volume.spacing_mm, MASSES_PER_SCAN, rng):
            diameter_mm = rng.uniform(35, 95)
            shape = np.ceil(1.7 * diameter_mm / volume.spacing_mm).astype(int)
            near = lines_around(volume, centre, np.ones(3, int), shape)
            site = Site(clean_hu(volume.array[near]), labels[near], volume.spacing_mm)
            hu, mass = volume.array.copy(), np.zeros(volume.shape, bool)
            outline = outline_of(shapes[rng.integers(len(shapes))], site, diameter_mm, np.zeros(3), rng)
            hu[near], mass[near] = grown(site, outline, rng)
            if mass.any():
                ct = sitk.GetImageFromArray(hu)
                ct.SetSpacing(volume.spacing_mm[::-1].tolist())
                yield Case(replace(blocks[0], id=str(centre)), ct, mass[None], mass)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blocks", type=Path)
    parser.add_argument("scans", nargs="+")
    parser.add_argument("--models", nargs="+", default=["default"])
    arguments = parser.parse_args()
    scores = {model: [] for model in arguments.models}
    for case in cases(read_blocks(arguments.blocks, "val"), arguments.scans, np.random.default_rng(0)):
        point = case.points()[0]
        for model, dices in scores.items():
            dices.append(dice(case.mask(partial(lns.segment_nodule, model=model), point), case.reference))
    for model, dices in scores.items():
        print(f"{model}: Dice {np.mean(dices):.3f} on {len(dices)} masses, {dices.count(0)} of them refused")


if __name__ == "__main__":
    main()
