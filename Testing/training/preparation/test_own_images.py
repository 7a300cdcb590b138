import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import LungNoduleSegLib as lns
from LungNoduleSegLib.phantom import chest_phantom
from Testing.benchmarks.prepared_masks import table
from Testing.data import ROOT
from Training.blocks import read_blocks
from Training.detection.scans import read_scans
from Training.lidc.slices import read_slices
from Training.plain.pairs import find_pairs, is_mask
from Training.plain.patients import Register
from Training.preparation import run
from Training.preparation.folder import claimed
from Training.preparation.images import DicomSeries, ImageFile
from Training.preparation.run import prepare
from Training.preparation.tables import summary
from Training.split import split_of


@pytest.fixture(scope="module")
def chest():
    return chest_phantom(spacing_mm=(2.5, 2.5, 5), nodule_diameter_mm=20)


def save(source, name, ct, mask):
    for folder, image in (("images", ct), ("masks", mask)):
        (source / folder).mkdir(parents=True, exist_ok=True)
        sitk.WriteImage(image, source / folder / f"{name}.nrrd")
    return source


def cohort(source, chest, count):
    for number in range(count):
        save(source, f"Smith {number}", chest.ct, chest.nodule)
    return source


def contents(out):
    return {
        path.relative_to(out): path.read_bytes()
        for path in out.rglob("*")
        if path.is_file() and ".preparation" not in path.parts
    }


@pytest.mark.parametrize(
    ("image", "mask", "patient"),
    [
        ("images/p1.nii.gz", "masks/p1.nii.gz", "p1"),
        ("imagesTr/lung_001_0000.nii.gz", "labelsTr/lung_001.nii.gz", "lung-001"),
        ("imagesTr/lung_0000.nii.gz", "labelsTr/lung_0000.nii.gz", "lung-0000"),
        ("P1.NII", "p1_Mask.mha", "p1"),
        ("p1.nrrd", "p1.seg.nrrd", "p1"),
        ("p1/2020/ct.nii", "p1/2020/Segmentation-label.nrrd", "p1"),
        ("images/p1/baseline.nii", "labels/p1/baseline.nii", "p1"),
        ("p1/study/series", "p1/mask.nrrd", "p1"),
    ],
)
def test_usual_layouts_pair_up(image, mask, patient):
    source = Path("/segmentations")
    assert (is_mask(source / image, source), is_mask(source / mask, source)) == (False, True)
    found = ImageFile(source / image) if "." in image else DicomSeries("1.2", [source / image / "1.dcm"])
    (pair,), skipped = find_pairs(source, [found, ImageFile(source / "p2.nii")], [source / mask])
    assert (pair.name[0], pair.image, len(skipped)) == (patient, found, 1)


def test_two_masks_for_one_image_are_not_guessed_between():
    masks = [Path("a_mask.nii"), Path("a_seg.nii")]
    pairs, skipped = find_pairs(Path(), [ImageFile(Path("a.nii"))], masks)
    assert (pairs, len(skipped)) == ([], 3)


@pytest.mark.parametrize(("count", "held_out"), [(1, 0), (2, 1), (7, 1), (50, 10)])
def test_own_patients_fill_both_sides_and_never_the_test_side(count, held_out):
    register = Register()
    register.admit([f"p{n}" for n in range(count)])
    before = dict(register.patients)
    assert sorted(map(split_of, before.values())) == ["train"] * (count - held_out) + ["val"] * held_out
    register.admit([f"p{n}" for n in range(count + 20)])
    assert before.items() <= register.patients.items()


def test_two_patients_are_enough_and_their_names_stay_out(chest, tmp_path):
    out = tmp_path / "out"
    whole = prepare(cohort(tmp_path / "own", chest, 2), out)
    assert "Not enough" not in summary(whole, out)
    voxels = sitk.GetArrayViewFromImage(chest.nodule).sum()
    for split in ("train", "val"):
        (block,) = read_blocks(out, split)
        assert block.scored
        assert sitk.GetArrayFromImage(block.marks()).sum() == voxels
        assert sum(item.load()[2].sum() for item in read_slices(out, split) if item.scored) == voxels
    assert [str(name) for name, data in contents(out).items() if b"Smith" in data + bytes(name)] == ["scans.csv"]


def test_one_patients_scans_stay_together_and_are_not_enough(chest, tmp_path):
    (source := tmp_path / "own" / "p1").mkdir(parents=True)
    for year in (2020, 2021):
        sitk.WriteImage(chest.ct, source / f"{year}.nii")
        sitk.WriteImage(chest.nodule, source / f"{year}_mask.nii")
    whole = prepare(source.parent, tmp_path / "out")
    assert [row["patient"] for row in whole.index] == ["own-train-0001"] * 2
    assert "there is no validation nodule" in summary(whole, tmp_path)


def test_validation_is_refilled_when_its_patient_is_unusable(chest, tmp_path):
    source, out = cohort(tmp_path / "own", chest, 3), tmp_path / "out"
    (held_out,) = [
        Path(row["source"]).stem for row in prepare(source, tmp_path / "trial").scans if row["split"] == "val"
    ]
    save(source, held_out, chest.ct, chest.nodule * 0)
    assert [row["reason"] for row in prepare(source, out).skipped] == ["Its mask is empty."]
    assert [len(read_blocks(out, split)) for split in ("train", "val")] == [1, 1]
    assert len(list(out.rglob("*_ct.nii.gz"))) == 2


@pytest.mark.parametrize("order", ["RAI", "SPL"])
def test_a_mask_is_placed_by_its_geometry(order, chest, tmp_path):
    mask = chest.nodule[20:50, 40:, 10:]
    prepare(save(tmp_path / "own", "a", sitk.DICOMOrient(chest.ct, order), mask), tmp_path / "out")
    (block,) = read_blocks(tmp_path / "out", "train")
    hu, marks = sitk.GetArrayFromImage(block.ct()), sitk.GetArrayFromImage(block.marks())
    expected = sitk.GetArrayViewFromImage(chest.ct)[sitk.GetArrayViewFromImage(chest.nodule) > 0]
    assert sorted(hu[marks == 1]) == sorted(expected)
    slices = [item.load() for item in read_slices(tmp_path / "out", "train")]
    assert sorted(np.concatenate([hu[target] for hu, _, target, _ in slices])) == sorted(expected)


def test_each_piece_is_a_nodule_and_sees_the_other(chest, tmp_path):
    mask = chest.nodule + sitk.CyclicShift(chest.nodule, (12, 0, 0))
    prepare(save(tmp_path / "own", "a", chest.ct, mask), tmp_path / "out")
    blocks = read_blocks(tmp_path / "out", "train")
    assert [np.unique(sitk.GetArrayFromImage(block.marks())).tolist() for block in blocks] == [[0, 1, 128]] * 2


def test_masks_that_would_teach_wrongly_are_refused(chest, tmp_path):
    bare = sitk.GetImageFromArray(sitk.GetArrayFromImage(chest.nodule))
    with pytest.raises(lns.InputError, match="another origin, spacing or direction"):
        prepare(save(tmp_path / "bare", "a", chest.ct, bare), tmp_path / "out1")
    source = save(tmp_path / "organs", "a", chest.ct, sitk.Maximum(chest.lungs, chest.nodule * 9))
    with pytest.raises(lns.InputError, match="--label"):
        prepare(source, tmp_path / "out2")
    assert len(prepare(source, tmp_path / "out2", label=9).index) == 1


def test_a_converted_lidc_scan_keeps_its_patient(chest, tmp_path):
    whole = prepare(save(tmp_path / "own", "lidc_idri_0002", chest.ct, chest.nodule), tmp_path / "out")
    assert [(row["patient"], row["split"]) for row in whole.index] == [("LIDC-IDRI-0002", "val")]


@pytest.mark.parametrize("name", ["a", "LIDC-IDRI-0002"])
def test_a_search_is_scored_on_a_users_nodules_but_not_on_specks(name, chest, tmp_path):
    ct = chest.ct[:, :, :]
    ct.SetSpacing((1.2, 1.2, 2.4))
    mask = chest.nodule[:, :, :]
    mask.CopyInformation(ct)
    mask[100, 60, 30] = 1
    prepare(save(tmp_path / "own", name, ct, mask), tmp_path / "out")
    (scan,) = read_scans(tmp_path / "out")
    assert [finding.scored for finding in sorted(scan.findings, key=lambda one: one.radius_mm)] == [False, True]


def test_only_changed_scans_are_prepared_again(chest, tmp_path, monkeypatch):
    source = cohort(tmp_path / "own", chest, 3)
    out = source / "prepared"
    prepare(source, out)
    again, cut_scan = [], run.cut_scan
    monkeypatch.setattr(run, "cut_scan", lambda scan, *rest: again.append(scan.path.stem) or cut_scan(scan, *rest))
    save(source, "Smith 1", chest.ct, sitk.BinaryErode(chest.nodule))
    whole = prepare(source, out)
    assert (again, whole.skipped) == (["Smith 1"], [])
    assert len({row["volume_mm3"] for row in table(out / "index.csv").values()}) == 2
    assert len(list((out / "slices").iterdir())) == len(whole.slices)


def test_no_folder_is_overwritten(chest, tmp_path):
    source, out = cohort(tmp_path / "own", chest, 1), tmp_path / "out"
    with pytest.raises(lns.InputError, match="not made by this command"):
        prepare(source, source / "masks")
    prepare(source, out)
    index = (out / "index.csv").read_bytes()
    with pytest.raises(lns.InputError, match="was prepared from"):
        prepare(cohort(tmp_path / "other", chest, 1), out)
    with claimed(out, source.resolve()), pytest.raises(lns.InputError, match="Another run"):
        prepare(source, out)
    shutil.rmtree(source / "images")
    with pytest.raises(lns.InputError, match="No scan could be prepared"):
        prepare(source, out)
    assert (out / "index.csv").read_bytes() == index


def test_a_killed_parallel_run_resumes_to_the_same_files(chest, tmp_path):
    source, out = cohort(tmp_path / "own", chest, 8), tmp_path / "out"
    command = [sys.executable, ROOT / "Training" / "prepare.py", source, "-o", out, "--workers", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not any(out.glob(".preparation/scans/own*.json")):
            time.sleep(0.005)
        process.kill()
        process.communicate(timeout=120)  # The pipe closes only when the workers have ended too.
    assert not (out / "index.csv").exists()
    prepare(source, out)
    prepare(source, tmp_path / "unbroken")
    assert contents(out) == contents(tmp_path / "unbroken")
