from argparse import Namespace

import numpy as np
import pytest
import SimpleITK as sitk

import LungNoduleSegLib as lns
from Testing.data import BLOCKS, needs_data
from Testing.training.balls import write_balls
from Training.blocks import consensus, read_blocks
from Training.evaluation.command import evaluate
from Training.evaluation.contact_sheet import contact_sheet
from Training.evaluation.protocol import Case, score_blocks
from Training.evaluation.summary import estimate, headline, report
from Training.split import split_of
from Training.tables import read_table


@pytest.fixture(scope="module")
def blocks():
    return [block for block in read_blocks(BLOCKS, "val") if block.readers >= 3][:5]


def oracle_for(case):
    mask = sitk.GetImageFromArray(case.reference.astype(np.uint8))
    mask.CopyInformation(case.ct)
    return lambda *_, **__: lns.Nodule(mask[3:, 2:, :], "oracle")


def refuse(*_, **__):
    raise lns.NoNoduleError("nothing")


def test_the_split_follows_the_stated_rule():
    assert [split_of(f"LIDC-IDRI-{n:04}") for n in (1, 2, 3, 7)] == ["train", "val", "train", "val"]


def test_the_reference_is_what_at_least_half_marked():
    votes = np.tri(4, 5, dtype=bool)
    assert consensus(votes).tolist() == [True, True, True, False, False]
    assert consensus(votes[:3]).tolist() == [True, True, False, False, False]


def test_intervals_are_over_patients_not_nodules():
    values = np.repeat([0.2, 0.9, 0.5, 0.7], 25)
    _, low, high = estimate(values, [str(value) for value in values])
    _, naive_low, naive_high = estimate(values, [str(n) for n in range(100)])
    assert high - low > 3 * (naive_high - naive_low)


def test_scores_are_saved_and_an_unusable_output_is_refused_before_scoring(tmp_path):
    balls, out = read_blocks(write_balls(tmp_path), "val"), tmp_path / "scores"
    evaluate(balls, oracle_for, Namespace(quick=True, out=out))
    assert {path.name for path in out.iterdir()} == {"report.md", "nodules.csv", "worst.png"}
    assert read_table(out / "nodules.csv", lambda row: row["dice"]) == ["1.0", "1.0"]
    with pytest.raises(lns.InputError, match="cannot be written"):
        evaluate(balls, pytest.fail, Namespace(quick=True, out=out / "report.md"))


@needs_data
def test_clicks_are_seeded_and_deep_in_the_reference(blocks):
    for case in map(Case.of, blocks):
        depth_mm = case.depth_mm(case.reference)
        assert case.points() == Case.of(case.block).points()
        for point in case.points():
            assert depth_mm[case.ct.TransformPhysicalPointToIndex(point)[::-1]] >= depth_mm.max() / 2


@needs_data
def test_the_reference_scores_one_and_a_refusal_zero(blocks):
    assert headline(score_blocks(blocks, oracle_for, thorough=True))["dice"] == 1
    refused = score_blocks(blocks, lambda _: refuse, thorough=True)
    assert "| Dice, one click | 0.000 |" in report(refused)
    assert "| Share of clicks refused | 1.000 |" in report(refused)


@needs_data
def test_the_contact_sheet_shows_both_outlines(blocks):
    sheet = contact_sheet(score_blocks(blocks, oracle_for, thorough=False), oracle_for)
    assert {(60, 220, 90), (255, 70, 70)} <= {colour for _, colour in sheet.getcolors(1000)}
