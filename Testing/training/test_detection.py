"""The detector's data, loss, scoring and training cycle, on phantoms."""

import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from numpy.lib.stride_tricks import sliding_window_view

import LungNoduleSegLib as lns
from LungNoduleSegLib.detection import measured_performance
from LungNoduleSegLib.detection.sweep import patch_at
from LungNoduleSegLib.inference.patch import Grid
from LungNoduleSegLib.phantom import chest_phantom
from Testing.data import ROOT
from Training.blocks import read_blocks
from Training.detection.batches import DetectorBatches
from Training.detection.insertion import Graft, Host
from Training.detection.learner import DetectorLearner
from Training.detection.protocol import MISSED, Outcome, Target, score_scans
from Training.detection.report import interval
from Training.detection.scans import Finding, Roles, read_scans
from Training.detection.sources import DetectorSources
from Training.recipe_files import read_recipe
from Training.split import bucket_of
from Training.tables import read_table, write_table

RECIPE = read_recipe("detector")
NODULE = (-82.0, 28.0, 10.0)
MARK = (80.0, 0.0, 10.0)
BUCKETS = {"test": 0, "val": 2, "tune": 3, "train": 4}
PATIENTS = {role: next(f"P{n}" for n in count() if bucket_of(f"P{n}") == bucket) for role, bucket in BUCKETS.items()}


@pytest.fixture(scope="module")
def phantom():
    phantom = chest_phantom(spacing_mm=(1.25, 1.25, 2.5), nodule_diameter_mm=10, nodule_lps=NODULE)
    return replace(phantom, **{name: getattr(phantom, name)[:, :, 44:64] for name in ("ct", "lungs", "nodule")})


@pytest.fixture(scope="module")
def folder(phantom, tmp_path_factory):
    """A prepared folder in which each role's patient has the same scan."""
    folder = tmp_path_factory.mktemp("prepared")
    sitk.WriteImage(phantom.ct, folder / "ct.nrrd")
    x, y, _ = phantom.ct.TransformPhysicalPointToIndex(NODULE)
    (folder / "blocks").mkdir()
    index, scans, findings = [], [], []
    for patient in PATIENTS.values():
        for kind, image in (("ct", phantom.ct), ("readers", phantom.nodule * 15)):
            sitk.WriteImage(image[x - 18 : x + 18, y - 18 : y + 18, :], folder / "blocks" / f"{patient}_{kind}.nii.gz")
        sizes = {"readers": 4, "slice_step_mm": 2.5, "volume_mm3": 524, "texture": 5}
        index.append({"id": patient, "patient": patient, "split": "blocks", **sizes})
        source = {"source": folder / "ct.nrrd", "series_uid": "", "missing_slices": 0}
        scans.append({"id": patient, "patient": patient, **source})
        for kind, point, readers, size in (("nodule", NODULE, 4, 10), ("non-nodule", MARK, 1, "")):
            place = {f"{axis}_mm": mm for axis, mm in zip("xyz", point, strict=True)}
            marks = {"kind": kind, "readers": readers, "diameter_mm": size, "block": ""}
            findings.append({"scan": patient, "patient": patient, **marks, **place})
    for name, rows in (("index", index), ("scans", scans), ("findings", findings)):
        write_table(folder / f"{name}.csv", rows[0], rows)
    return folder


@pytest.fixture(scope="module")
def caches(folder):
    return DetectorSources.of(folder, folder, RECIPE).pack(folder / "cache")


def test_each_patient_has_one_role_and_test_patients_none(folder):
    roles = Roles.of(folder, RECIPE)
    patients = [[scan.patient for scan in scans] for scans in (roles.training, roles.tuning, roles.validation)]
    assert patients == [[PATIENTS["train"]], [PATIENTS["tune"]], [PATIENTS["val"]]]
    assert DetectorSources.of(folder, folder, RECIPE).patients == (PATIENTS["train"],)
    held_out = replace(RECIPE, data=replace(RECIPE.data, held_out_patients=(PATIENTS["train"],)))
    assert not Roles.of(folder, held_out).training
    with pytest.raises(lns.InputError, match="needs whole scans"):
        Roles.of(folder / "blocks", RECIPE)


def test_training_and_the_search_see_the_same_patch(caches):
    example, spec = caches[1][0], RECIPE.patch
    step = np.array(spec.finest_mm) / example.spacing_mm
    grid = Grid(example.hits[0] - step * (np.array(spec.shape) // 2), step, spec.shape)
    learnt = DetectorBatches(caches[1], RECIPE).first_looks(range(1), torch.device("cpu")).inputs[0].numpy()
    assert learnt == pytest.approx(patch_at(example.hu, example.spacing_mm, spec, grid), abs=0.02)


def test_targets_lie_on_nodules_and_a_scans_own_nodule_is_no_negative(caches):
    batch = DetectorBatches(caches[0], RECIPE).random(np.random.default_rng(0), torch.device("cpu"), 48)
    cells = torch.nn.functional.avg_pool3d(batch.inputs, 2)
    assert 10 < batch.is_nodule.sum() < 38 and not batch.target[batch.is_nodule == 0].any()
    assert cells[batch.target == 1].median() > 0.3
    block, scan = caches[0][0], caches[0][1]
    z, y, x = block.hits[0]
    [nodule] = np.argwhere((sliding_window_view(scan.hu, 8, axis=2) == block.hu[z, y, x : x + 8]).all(axis=-1))
    assert scan.target[tuple(nodule)] and not scan.target[tuple(scan.misses.T)].any()


def test_the_loss_wants_one_peak_on_the_nodule_and_none_elsewhere(caches):
    learner = DetectorLearner(RECIPE, *caches, None)
    batch = DetectorBatches(caches[1], RECIPE).first_looks(range(1), torch.device("cpu"))
    right = torch.where(batch.target > 0, 15.0, -20.0)
    one_false = right.clone()
    one_false[0, 0, 0, 0, 0] = 5
    losses = [learner.loss(logits, None, batch) for logits in (right, right + 30 * (1 - batch.within), one_false)]
    assert losses == pytest.approx([0, 0, 5], abs=0.01) and learner.loss(right.clamp(max=-20), None, batch) > 10


def test_a_graft_lands_in_the_lung_whole_and_changes_nothing_far_away(phantom, folder):
    volume, rng = lns.Volume.of(phantom.ct), np.random.default_rng(0)
    before, lungs = volume.array.copy(), lns.Volume.of(phantom.lungs).array > 0
    host, graft = Host(volume, lungs, (Finding(np.array(NODULE), 5, True),)), Graft.of(read_blocks(folder, "val")[0])
    control = host.plain_tissue(graft, rng)
    point = host.insert(graft, rng)
    changed = volume.point_at(np.argwhere(host.volume.array != before))
    assert np.linalg.norm(changed - point, axis=1).max() <= graft.outer_mm < np.linalg.norm(point - NODULE)
    assert lns.segment_nodule(host.volume, point, method="mixture").volume_mm3 == pytest.approx(524, rel=0.3)
    assert (volume.array == before).all() and np.median(control.hu) < -700


def test_scoring_follows_luna16(folder):
    def at(point, offset_mm, score):
        return lns.DetectedNodule(None, "network", score=score, point=tuple(np.add(point, (offset_mm, 0, 0))))

    detections = [at(NODULE, 4, 0.6), at(NODULE, -1, 0.7), at(NODULE, 6, 0.9), at(MARK, 4, 0.8), at(MARK, 30, 0.3)]
    outcome = score_scans(read_scans(folder)[:1], lambda _: detections)
    assert ([one.score for one in outcome.real], outcome.false_scores) == ([0.7], [[0.9, 0.3]])
    assert [outcome.false_per_scan(outcome.threshold_for(rate)) for rate in (0.5, 1, 8)] == [0, 1, 2]
    assert score_scans(read_scans(folder)[:1], lambda _: []).real[0].score == MISSED


def test_a_scan_that_the_search_refuses_is_named_and_left_out(folder, capsys):
    first, second = read_scans(folder)[:2]
    answers = iter([None, [], [], None])

    def find(_):
        if (answer := next(answers)) is None:
            raise lns.InputError("No lungs were found.")
        return answer

    outcome = score_scans([first, second], find, inserted=read_blocks(folder, "val"))
    assert (outcome.false_scores, len(outcome.inserted)) == ([[]], 1)
    assert [target.patient for target in outcome.real] == [second.patient]
    assert f"{first.id} is left out: No lungs" in capsys.readouterr().out
    with pytest.raises(lns.InputError, match="None of the whole scans"):
        score_scans([first], find)


@pytest.mark.parametrize("role", ["train", "tune", "val"])
def test_a_whole_scan_that_is_gone_stops_the_run_before_it_trains(folder, tmp_path, role):
    for name in ("index.csv", "findings.csv"):
        shutil.copyfile(folder / name, tmp_path / name)
    scans = read_table(folder / "scans.csv", dict)
    scans = [scan | {"source": tmp_path / "gone.nrrd"} if scan["id"] == PATIENTS[role] else scan for scan in scans]
    write_table(tmp_path / "scans.csv", scans[0], scans)
    with pytest.raises(lns.InputError, match=r"gone\.nrrd"):
        DetectorSources.of(folder, tmp_path, RECIPE).pack(tmp_path / "cache")


def test_six_of_six_still_has_a_wide_interval():
    targets = [Target(f"P{n}", 8, 5, 0.9) for n in range(6)]
    assert interval(Outcome([[0.1]]), targets, lambda _: 0.5) == pytest.approx([0.541, 1], abs=0.001)


def test_a_run_mines_and_exports_a_detector_with_its_figures(folder, tmp_path):
    settings = [
        "network.arguments={widths=[8,8], depths=[0,1]}",
        "schedule={steps=60, batch=8, learning_rate=0.03, validate_every=30}",
        "detection.mine_at=[0.5]",
        "decision={mirrors=1, refuse_below=0.2}",
    ]
    command = [sys.executable, ROOT / "Training" / "train.py", "--recipe", "detector", "--data", folder, "-o", tmp_path]
    command += ["--device", "cpu", *(word for setting in settings for word in ("--set", setting))]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    performance = measured_performance(tmp_path / "model")
    assert (performance.scans, performance.real, performance.inserted) == (1, 1, 1)
    assert "chosen on 1 scans" in result.stdout and (tmp_path / "froc.png").is_file()
    command = [sys.executable, ROOT / "Training" / "evaluate_detector.py", "--data", folder, "-o", tmp_path / "again"]
    again = subprocess.run([*command, "--detector", tmp_path / "model"], capture_output=True, text=True)
    assert again.returncode == 0, again.stderr
    assert set((tmp_path / "report.md").read_text().splitlines()) <= set(again.stdout.splitlines())
    learner = DetectorLearner(RECIPE, *DetectorSources.of(folder, folder, RECIPE).pack(tmp_path / "cache"), None)
    learner.on_load_checkpoint(torch.load(tmp_path / "checkpoint.ckpt"))
    assert learner._minings == 1 and len(learner._training.peaks)
