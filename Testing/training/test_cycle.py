"""The training script as a user runs it, on a few real blocks."""

import csv
import json
import shutil
import subprocess
import sys
import time

import pytest

import LungNoduleSegLib as lns
from Testing.data import BLOCKS, ROOT, needs_data
from Training.blocks import read_blocks
from Training.evaluation.protocol import Case, dice, segmenter
from Training.tables import write_table

TRAIN = ROOT / "Training" / "train.py"
SMALL = [
    "network.arguments={widths=[8,16,16], depths=[0,1,1]}",
    "schedule={steps=120, batch=4, learning_rate=0.02, validate_every=20}",
    "decision.refuse_below=0",
]


@pytest.fixture(scope="module")
def few_blocks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few blocks")
    with (BLOCKS / "index.csv").open() as lines:
        rows = [r for r in csv.DictReader(lines) if r["readers"] == "4" and r["texture"] == "5.0"]
    rows = [row for row in rows if 150 < float(row["volume_mm3"]) < 1500]
    rows = [row for row in rows if row["split"] == "train"][:12] + [row for row in rows if row["split"] == "val"][:3]
    for row in rows:
        (folder / row["split"]).mkdir(exist_ok=True)
        for path in (BLOCKS / row["split"]).glob(f"{row['id']}_*"):
            shutil.copyfile(path, folder / row["split"] / path.name)
    write_table(folder / "index.csv", rows[0], rows)
    return folder


def command(data, *more):
    settings = [word for setting in SMALL for word in ("--set", setting)]
    return [sys.executable, TRAIN, "--data", data, "-o", "run", "--device", "cpu", *settings, *more]


def run(folder, arguments):
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True)


@needs_data
def test_a_killed_run_resumes_and_its_export_segments(few_blocks, tmp_path):
    with subprocess.Popen(command(few_blocks), cwd=tmp_path) as first:
        while not (tmp_path / "run" / "curves.png").exists():
            assert first.poll() is None
            time.sleep(0.02)
        first.kill()
    before = (tmp_path / "run" / "curves.csv").read_text()

    second = run(tmp_path, command(few_blocks))

    assert second.returncode == 0, second.stderr
    assert "Resuming" in second.stdout
    curves = (tmp_path / "run" / "curves.csv").read_text()
    assert curves.startswith(before)
    assert [int(row["step"]) for row in csv.DictReader(curves.splitlines())] == [20, 40, 60, 80, 100, 120]
    model = tmp_path / "run" / "model"
    card = lns.load_model(model).card
    assert set(card.training_patients) <= {block.patient for block in read_blocks(few_blocks, "train")}
    assert card.training["steps"] == 120
    assert card.validation["dice"] > 0.5
    case = Case.of(read_blocks(few_blocks, "val")[0])
    onnx, pytorch = (case.mask(segmenter(model=model, runtime=r)(case), case.points()[0]) for r in ("onnx", "torch"))
    assert dice(onnx, pytorch) > 0.99

    changed = run(tmp_path, command(few_blocks, "--set", "seed=1"))
    assert changed.returncode == 2
    assert "other settings (seed)" in changed.stderr
    assert "--as-started" in changed.stderr
    assert run(tmp_path, command(few_blocks, "--set", "seed=1", "--as-started")).returncode == 0
    assert lns.load_model(model).card.weights_sha256 == card.weights_sha256


@needs_data
def test_a_time_budget_ends_the_run_with_a_model(few_blocks, tmp_path):
    done = run(tmp_path, command(few_blocks, "--set", "schedule.steps=1000000", "--minutes", "0.02"))
    assert done.returncode == 0, done.stderr
    assert 0 < json.loads((tmp_path / "run" / "model" / "model.json").read_text())["training"]["steps"] < 1000000


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--set", "schedule.stpes=3"], "schedule.stpes is not a known key"),
        (["--set", "schedule.steps='many'"], "schedule.steps should be of type int"),
        (["--set", "data.miss_share=2"], "data.miss_share should be from 0 to 1"),
        (["--recipe", "none"], "There is no recipe 'none'"),
        ([], "it has no index.csv"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, more, cause):
    done = run(tmp_path, command("nowhere", *more))
    assert done.returncode == 2
    assert cause in done.stderr
    assert not list(tmp_path.iterdir())


def test_missing_packages_give_the_install_command_for_this_interpreter(tmp_path):
    done = run(tmp_path, [sys.executable, "-S", TRAIN, "--data", "blocks", "-o", "run"])
    assert done.returncode == 2
    install = done.stderr.splitlines()[-1]
    assert install.startswith(f"{sys.executable} -m pip install ")
    assert {"torch", "lightning", "onnx"} <= set(install.split())
