import json
import shutil

import pytest

import LungNoduleSegLib as lns
from LungNoduleSegLib.inference.model_folder import SHIPPED
from Testing.data import ROOT
from Training.split import split_of


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "default", tmp_path / "mon modèle")


def edit_card(folder, **changes):
    card = folder / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | changes))


def test_a_folder_loads_like_a_shipped_name(folder):
    assert lns.load_model(folder).card == lns.load_model("default").card


def test_a_model_is_loaded_once_until_its_files_change(folder):
    first = lns.load_model(folder)
    assert lns.load_model(str(folder)) is first
    edit_card(folder, name="mine")
    assert lns.load_model(folder).name == "mine"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: shutil.rmtree(f), "There is no model"),
        (lambda f: (f / "model.json").unlink(), "no model.json"),
        (lambda f: (f / "model.onnx").unlink(), "no model.onnx"),
        (lambda f: (f / "model.onnx").write_bytes((f / "model.onnx").read_bytes()[:-9]), "damaged"),
        (lambda f: (f / "model.json").write_text("{"), "model.json cannot be used"),
        (lambda f: (f / "model.json").write_text('{"format": "layers-model"}'), "not a LungNoduleSeg model"),
        (lambda f: edit_card(f, format=99), "newer"),
        (lambda f: edit_card(f, inputs=["pet"]), "pet"),
        (lambda f: edit_card(f, seed="one"), "seed should be"),
        (lambda f: edit_card(f, patch={}), "patch.shape is missing"),
    ],
)
def test_a_broken_folder_is_refused_with_its_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(lns.InputError, match=cause):
        lns.load_model(folder)


def test_an_unknown_architecture_still_runs_through_onnx(folder):
    edit_card(folder, network={"architecture": "from-elsewhere"})
    assert lns.load_model(folder).runtime.name == "onnx"
    with pytest.raises(lns.InputError, match="from-elsewhere"):
        lns.load_model(folder, runtime="torch")


def test_shipped_models_are_small_and_learnt_from_training_patients_only():
    assert sum(path.stat().st_size for path in SHIPPED.glob("*/*")) < 20e6
    for path in SHIPPED.glob("*/model.json"):
        patients = json.loads(path.read_text())["training_patients"]
        assert {split_of(patient) for patient in patients if not patient.startswith("background-")} == {"train"}
    assert not any(str(ROOT).encode() in path.read_bytes() for path in SHIPPED.glob("*/model.*"))
