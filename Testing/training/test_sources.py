from dataclasses import replace

import numpy as np
import pytest
import torch

import LungNoduleSegLib as lns
from Testing.data import BLOCKS, CHEST, needs_data
from Training.data.batches import Batches
from Training.data.sources import Sources
from Training.lidc.annotations import read_series
from Training.recipe_files import read_recipe
from Training.split import bucket_of

pytestmark = needs_data
RECIPE = read_recipe("default", ["data.blocks_per_background=24", "data.held_out_buckets=[3]"])
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    sources = Sources.find(BLOCKS, [CHEST], RECIPE)
    few = replace(sources, training=sources.training[:8], validation=sources.validation[:1])
    return few.pack(tmp_path_factory.mktemp("cache"))[0]


def test_held_out_and_validation_patients_are_never_trained_on(tmp_path):
    patients = Sources.find(BLOCKS, [], RECIPE).patients
    assert {bucket_of(patient) for patient in patients} == set(range(4, 10))
    assert "LIDC-IDRI-0005" not in patients
    uid = next(uid for uid, series in read_series().items() if series.patient == "LIDC-IDRI-0002")
    for name in ("LIDC-IDRI-0002", "lidc_idri_0002.nii.gz", f"{uid}.mhd"):
        (tmp_path / name).touch()
        with pytest.raises(lns.InputError, match="kept out of training"):
            Sources.find(BLOCKS, [tmp_path / name], RECIPE)


def test_hits_lie_on_the_target_and_misses_do_not(cache):
    assert set(cache.entries["kind"]) == {"nodule", "normal", "mass"}
    for example in map(cache.__getitem__, range(len(cache.entries))):
        assert not len(example.hits) or (example.target[tuple(example.hits.T)] > 127).mean() > 0.8
        assert not len(example.misses) or not example.target[tuple(example.misses.T)].any()


def test_a_seed_decides_the_batch(cache):
    a, b, c = (Batches(cache, RECIPE).random(np.random.default_rng(seed), CPU).inputs for seed in (1, 1, 2))
    assert torch.equal(a, b)
    assert not torch.equal(a, c)


@pytest.mark.parametrize(("drawn", "channel", "other"), [(False, 2, 3), (True, 3, 2)])
def test_corrections_fall_on_errors(cache, drawn, channel, other):
    batch = Batches(cache, RECIPE).first_looks(range(1), CPU)
    batch.correct(0, np.full(RECIPE.patch.shape, drawn), RECIPE.patch, np.random.default_rng(0))
    clicked = batch.inputs[0, channel] == 1
    assert clicked.any()
    assert ((batch.target[0, 0][clicked] > 0.5) != drawn).all()
    assert not batch.inputs[0, other].any()
