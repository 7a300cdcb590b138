"""Clicks beyond what blocks show: python -m Testing.benchmarks.whole_scans BLOCKS SCANS [--pictures FOLDER]

It checks that a validation nodule gives the same mask in its whole scan as in its block, and scores large lesions: the
4D-Lung tumour, and validation nodules magnified to 40 to 80 mm. SCANS is as for the lungs benchmark.
"""

import argparse
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import LungNoduleSegLib as lns
from LungNoduleSegLib.overlay import overlay_picture
from Testing.benchmarks.lungs import TUMOUR_SCAN, tumour_mask
from Training.blocks import read_blocks
from Training.evaluation.protocol import Case, dice

MAGNIFIED_FROM_MM3 = 250


def magnified(case, diameter_mm):
    """The same voxels, spaced so that a sphere of the nodule's volume has this diameter."""
    ct = sitk.Image(case.ct)
    ct.SetSpacing(np.multiply(ct.GetSpacing(), diameter_mm / np.cbrt(6 * case.block.volume_mm3 / np.pi)).tolist())
    return replace(case, ct=ct)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blocks", type=Path)
    parser.add_argument("scans", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--pictures", type=Path)
    arguments = parser.parse_args()
    segment, blocks = partial(lns.segment_nodule, model=arguments.model), read_blocks(arguments.blocks, "val")

    def picture(name, ct, mask):
        if arguments.pictures and mask.any():
            arguments.pictures.mkdir(exist_ok=True)
            overlay_picture(ct, lns.Volume.of(ct).image_of(mask)).save(arguments.pictures / f"{name}.png")

    for case in (Case.of(block) for block in blocks if (arguments.scans / block.patient).is_dir()):
        scan, point = lns.read_ct(arguments.scans / case.block.patient), case.points()[0]
        in_block, in_scan = case.mask(segment, point), case.mask(lambda _, at, ct=scan: segment(ct, at), point)
        print(
            f"{case.block.id} ({case.block.readers} readers): Dice of scan and block {dice(in_scan, in_block):.3f},",
            end="",
        )
        print(f" of scan and readers {dice(in_scan, case.reference):.3f}")
        picture(case.block.id, case.ct, in_scan)

    ct = lns.read_ct(arguments.scans / TUMOUR_SCAN)
    tumour = tumour_mask(arguments.scans / TUMOUR_SCAN, ct)
    case = Case(replace(blocks[0], id=TUMOUR_SCAN), ct, tumour[None], tumour)
    for name, masks in [
        ("one click", [case.mask(segment, point) for point in case.points()]),
        ("with an include point on the click", [case.mask(segment, point, include=[point]) for point in case.points()]),
    ]:
        print(f"4D-Lung tumour, {name}: Dice", ", ".join(f"{dice(mask, tumour):.3f}" for mask in masks))
    seconds = timeit.repeat(partial(segment, ct, case.points()[0]), number=1, repeat=9)
    print(f"A click on it takes {1000 * np.median(seconds):.0f} ms")
    picture(TUMOUR_SCAN, ct, masks[0])

    rng, scores = np.random.default_rng(0), []
    for block in (block for block in blocks if block.scored and block.volume_mm3 >= MAGNIFIED_FROM_MM3):
        case = magnified(Case.of(block), rng.uniform(40, 80))
        scores.append(dice(case.mask(segment, case.points()[0]), case.reference))
    print(f"{len(scores)} nodules of {MAGNIFIED_FROM_MM3} mm3 and over, magnified: Dice {np.mean(scores):.3f}")


if __name__ == "__main__":
    main()
