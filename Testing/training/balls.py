"""A tiny prepared folder of bright balls in noise, for tests of training that need no real CT."""

import numpy as np
import SimpleITK as sitk

from Training.blocks import block_path
from Training.lidc.slices import slice_path
from Training.split import own_id
from Training.tables import write_table


def ball(centre, radius, shape=(20, 40, 40)):
    return np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - centre, axis=-1) <= radius


def ct_of(mask, seed=0):
    return (np.where(mask, 30, -850) + np.random.default_rng(seed).normal(0, 30, mask.shape)).astype(np.int16)


def write_balls(folder, training=6, validation=2):
    rng, blocks, slices = np.random.default_rng(0), [], []
    for name in ("train", "val", "slices"):
        (folder / name).mkdir(parents=True)
    for number, split in enumerate(["train"] * training + ["val"] * validation):
        patient, mask = own_id(split, number), ball((10, *rng.integers(16, 24, 2)), rng.uniform(4, 6))
        hu = ct_of(mask, number)
        for kind, voxels in (("ct", hu), ("readers", mask.astype(np.uint8))):
            sitk.WriteImage(sitk.GetImageFromArray(voxels), block_path(folder / split, patient, kind))
        lungs = np.broadcast_to(np.arange(40) > 4, (40, 40))
        np.savez(slice_path(folder, patient), hu=hu[10], lungs=lungs, target=mask[10], spacing_mm=[1.0, 1.0])
        row = {"id": patient, "patient": patient, "split": split, "readers": 1}
        blocks.append(row | {"slice_step_mm": 1, "volume_mm3": mask.sum(), "texture": 5, "annotation_ids": ""})
        slices.append(row | {"scan": patient, "slice": 10, "scored": 1})
    for name, rows in (("index.csv", blocks), ("slices.csv", slices)):
        write_table(folder / name, rows[0], rows)
    return folder
