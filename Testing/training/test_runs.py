"""What a run can do beyond the default recipe, on drawn balls."""

import argparse
import csv
import json
import os
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from filelock import FileLock

import LungNoduleSegLib as lns
from LungNoduleSegLib.inference.model_folder import read_card
from LungNoduleSegLib.networks.chromosome import TABLE_1
from Testing.data import ROOT
from Testing.training.balls import ball, ct_of, write_balls
from Training.cross_validation import cross_validate
from Training.data.sources import Sources
from Training.evaluation import comparison
from Training.evolution.fitness import Judge
from Training.evolution.report import plot, report
from Training.evolution.search import Settings, genetic_search
from Training.hardware import Hardware
from Training.monitor import CHECKPOINT, Monitor
from Training.recipe_files import fine_tuning_recipe, read_recipe
from Training.run import Options, Start, claim, train

CPU = Options(Hardware("cpu"))
TINY = [
    "network.arguments={width=4, max_width=4}",
    "patch.shape=[1, 32, 32]",
    "data.folds=0",
    "schedule={steps=4, batch=4, accumulate=1, validate_every=2, patience=0}",
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_balls(tmp_path_factory.mktemp("balls"))


def tiny(data, *overrides, name="ga-unet-paper"):
    recipe = read_recipe(name, [*TINY, "patch.first_extent_mm=0", *overrides])
    return recipe, Sources.find(data, [], recipe)


def weights(run):
    return torch.load(run / CHECKPOINT)["state_dict"]


@pytest.fixture(scope="module")
def slice_model(data, tmp_path_factory):
    settings = ("schedule={steps=60, validate_every=60, learning_rate=0.05, decay='linear'}", "loss.cross_entropy=1")
    return train(*tiny(data, "network.arguments.chromosome='UNet'", *settings), tmp_path_factory.mktemp("run"), CPU)


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
def test_a_whole_slice_model_gives_the_clicked_ball_in_3d(slice_model, runtime):
    clicked = ball((10, 12, 12), 5)
    ct = sitk.GetImageFromArray(ct_of(clicked | ball((10, 29, 29), 5)))
    nodule = lns.segment_nodule(ct, (12, 12, 9), model=slice_model, runtime=runtime)
    mask = sitk.GetArrayFromImage(sitk.Resample(nodule.mask, ct)) > 0
    assert 2 * (mask & clicked).sum() / (mask.sum() + clicked.sum()) > 0.85
    assert read_card(slice_model).validation["dice"] > 0.85


def test_the_comparison_writes_its_tables_and_pictures(slice_model, data, tmp_path):
    parser = argparse.ArgumentParser()
    comparison.add_arguments(parser)
    arguments = parser.parse_args(["--data", str(data), "--models", str(slice_model), "mixture", "-o", str(tmp_path)])
    comparison.compare(comparison.chosen_methods(arguments), arguments)
    rows = list(csv.DictReader((tmp_path / "comparison.csv").read_text().splitlines()))
    assert [row["method"] for row in rows] == ["ga-unet-paper"] * 2 + ["mixture"] * 2
    assert all(float(row["dice"]) > 0.8 for row in rows)
    assert [float(row["auc"]) > 0.95 for row in rows] == [True, True, False, False]
    assert {path.name for path in tmp_path.iterdir()} >= {"comparison.md", "dice.png", "outlines.png"}


def test_fine_tuning_keeps_what_was_learnt_and_from_whom(slice_model, data, tmp_path):
    start = Start.of(slice_model)
    start = replace(start, card=replace(start.card, training_patients=("LIDC-IDRI-0001",)))
    recipe = fine_tuning_recipe(start.card, ["schedule.steps=2"])
    sources = Sources.find(data, [], recipe)

    card = read_card(train(recipe, sources, tmp_path / "tuned", replace(CPU, start=start)))

    assert (card.name, recipe.schedule.learning_rate) == ("ga-unet-paper-tuned", pytest.approx(0.005))
    assert card.validation["dice"] > 0.8
    assert set(card.training_patients) == {"LIDC-IDRI-0001", *sources.patients}
    with pytest.raises(lns.InputError, match="not those of the model"):
        train(*tiny(data), tmp_path / "other", replace(CPU, start=start))
    with pytest.raises(lns.InputError, match="has learnt from 2 of the patients"):
        train(recipe, sources.fold(0, 3), tmp_path / "fold", replace(CPU, start=Start.of(slice_model)))


def test_a_shipped_click_model_is_fine_tuned_on_a_users_own_masks(data, tmp_path):
    start = Start.of("rced-unet3plus")
    recipe = fine_tuning_recipe(start.card, ["schedule={steps=1, batch=2}"])
    card = read_card(train(recipe, Sources.find(data, [], recipe), tmp_path, replace(CPU, start=start)))
    assert card.validation["dice"] > 0.7
    assert "reader_dice" not in card.validation
    assert set(card.training_patients) > set(start.card.training_patients)


def test_a_model_tuned_from_the_default_outlines_masses_itself():
    card = Start.of("default").card
    assert card.decision.hand_over_masses
    assert not fine_tuning_recipe(card).decision.hand_over_masses


def test_a_run_that_accumulates_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    run = tiny(data, "schedule.accumulate=2", name="rced-unet3plus-paper")
    monkeypatch.setattr("Training.run.export_model", lambda *_: None)
    train(*run, tmp_path / "whole", CPU)

    def fail_within_a_step(_, trainer, *more):
        if trainer.global_step == 3 and more[-1] % 2 == 0:
            raise ConnectionError

    with monkeypatch.context() as patch, pytest.raises(ConnectionError):
        patch.setattr("Training.monitor._SAVE_EVERY_S", 0)
        patch.setattr(Monitor, "on_train_batch_end", fail_within_a_step, raising=False)
        train(*run, tmp_path / "broken", CPU)
    train(*run, tmp_path / "broken", CPU)

    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), rtol=0, atol=0)


def test_the_same_command_makes_good_what_a_kill_left(data, tmp_path, monkeypatch):
    run = tiny(data)
    with monkeypatch.context() as patch, pytest.raises(ConnectionError):
        patch.setattr("Training.export._validation", Mock(side_effect=ConnectionError))
        patch.setattr("Training.export.shutil", Mock())  # A killed process clears nothing up.
        train(*run, tmp_path, CPU)
    assert not (tmp_path / "model").exists()
    curves = (tmp_path / "curves.csv").read_text()
    (tmp_path / "curves.csv").rename(tmp_path / ".partial-0.csv")

    for _ in ("export", "export again"):
        train(*run, tmp_path, CPU)
        left = {path.name for path in tmp_path.iterdir() if path.suffix != ".lock"}
        assert left == {"cache", CHECKPOINT, "curves.csv", "curves.png", "model", "run.json"}
    assert (tmp_path / "curves.csv").read_text() == curves


def test_a_second_command_in_a_running_folder_is_refused(data, tmp_path):
    claim(tmp_path, *tiny(data))
    with FileLock(tmp_path / "training.lock"), pytest.raises(lns.InputError, match="Another run"):
        train(*tiny(data), tmp_path, CPU)
    assert not (tmp_path / CHECKPOINT).exists()


def test_two_processes_learn_what_one_does_in_two_pieces(data, tmp_path):
    settings = ["schedule={steps=1, optimiser='sgd', learning_rate=0.5}", "patch.first_extent_mm=0"]
    words = [word for setting in (*TINY, *settings) for word in ("--set", setting)]
    command = [sys.executable, ROOT / "Training" / "train.py", "--data", data, "--recipe", "ga-unet-paper", *words]
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(
        [*command, "--device", "cpu", "--processes", "2", "-o", tmp_path / "two"],
        env=os.environ | loopback,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("The model is in") == 1

    for name, pieces in (("pieces", 2), ("whole", 1)):
        train(*tiny(data, *settings, f"schedule.accumulate={pieces}"), tmp_path / name, CPU)
    two, pieces, whole = (
        weights(tmp_path / name)["network.backbone.head.weight"] for name in ("two", "pieces", "whole")
    )
    assert (two - pieces).abs().max() < 0.05 * (two - whole).abs().max()


def test_early_stopping_watches_training_patients_and_keeps_the_best(data, tmp_path, monkeypatch):
    losses = iter([3.0, 1.0, 2.0, 2.0])

    def scripted(logits, *_):
        return logits.float().mean() if logits.requires_grad else torch.tensor(next(losses))

    monkeypatch.setattr("Training.learner.loss_of", scripted)
    recipe, sources = tiny(data, "schedule={steps=50, patience=2}")
    for _ in ("run", "run again"):
        model = train(recipe, sources, tmp_path, CPU)
        assert [read_card(model).training[key] for key in ("steps", "best_step")] == [8, 4]
    exported = lns.load_model(model, runtime="torch").runtime._network.backbone.head.bias
    assert exported == torch.load(tmp_path / CHECKPOINT)["best_weights"]["backbone.head.bias"]
    assert exported != weights(tmp_path)["network.backbone.head.bias"]
    divided = sources.with_stopping()
    assert {case.patient for case in divided.stopping} == set(sources.patients) - {c.patient for c in divided.training}


def test_cross_validation_scores_each_patient_once_on_a_model_that_never_saw_them(data, tmp_path):
    recipe, sources = tiny(data, "data.folds=3", "schedule.steps=1", name="mdru-net-paper")
    table = cross_validate(recipe, sources, tmp_path, CPU).read_text()
    assert table.count("| fold-0") == 3
    unseen = [set(sources.patients) - set(read_card(model).training_patients) for model in tmp_path.glob("*/model")]
    assert sorted(patient for fold in unseen for patient in fold) == list(sources.patients)
    assert cross_validate(recipe, sources, tmp_path, CPU).read_text() == table

    cross_validate(replace(recipe, decision=replace(recipe.decision, threshold=0.01)), sources, tmp_path, CPU)
    assert [read_card(model).decision.threshold for model in tmp_path.glob("*/model")] == [0.01] * 3


def test_a_search_trains_each_chromosome_once_wherever_it_runs(data, tmp_path, monkeypatch):
    recipe, sources = tiny(data, "schedule.steps=2")
    judge = Judge(recipe, sources.pack(tmp_path), tmp_path / "trials", Hardware("cpu"), measure="accuracy")
    pair = [TABLE_1["UNet"], TABLE_1["AUnet"]]
    assert replace(judge, workers=2, folder=tmp_path / "parallel")(pair) == pytest.approx(judge(pair), abs=0.01)
    assert replace(judge, time_penalty=1.0)(pair)[0] == judge(pair)[0] - judge.trials(pair)[0].cpu_s

    trained, trial = [], judge.trials(pair)[0]
    monkeypatch.setattr(Judge, "_train", lambda _, chromosome: trained.append(chromosome) or trial)
    history = genetic_search(Settings(6, 3), judge)
    assert genetic_search(Settings(6, 3), judge) == history
    assert len(trained) == len({chromosome for generation in history for chromosome, _ in generation} - set(pair))
    assert report(history, [], judge).count("Table 1") == 6
    assert len(plot(history, history[0]).axes[0].lines) == 4


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("patch.shape=[1, 40, 40]", "does not take patches"),
        ("schedule.accumulate=3", "should be a multiple"),
        ("network.arguments.chromosome='C_1X1X1'", "does not fit"),
        ("data.folds=7", "7 parts need as many"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_anything_is_written(data, tmp_path, setting, cause):
    recipe, sources = tiny(data, setting)
    with pytest.raises(lns.InputError, match=cause):
        (cross_validate if recipe.data.folds else train)(recipe, sources, tmp_path, CPU)
    assert not list(tmp_path.iterdir())


def test_a_record_that_leaves_out_a_key_has_its_default(data, tmp_path):
    recipe, sources = tiny(data)
    claim(tmp_path, recipe, sources)
    record = json.loads((tmp_path / "run.json").read_text())
    del record["schedule"]["halve_every"], record["from"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    claim(tmp_path, recipe, sources)
    with pytest.raises(lns.InputError, match=r"other settings \(schedule\)"):
        claim(tmp_path, *tiny(data, "schedule.halve_every=3"))


def test_a_diverged_run_exports_nothing(data, tmp_path, monkeypatch):
    monkeypatch.setattr("Training.learner.loss_of", lambda logits, *_: logits.float().mean() * np.nan)
    with pytest.raises(lns.InputError, match="diverged"):
        train(*tiny(data), tmp_path, CPU)
    assert not (tmp_path / "model").exists()
