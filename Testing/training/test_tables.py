import pytest

from LungNoduleSegLib import InputError
from Testing.training.balls import write_balls
from Training.blocks import read_blocks
from Training.lidc.slices import read_slices
from Training.reports import markdown_table
from Training.tables import read_table, write_table


@pytest.mark.parametrize(("read", "name"), [(read_blocks, "index.csv"), (read_slices, "slices.csv")])
def test_a_table_saved_by_a_spreadsheet_reads_alike_and_a_damaged_one_is_named(read, name, tmp_path):
    cases, table = read(write_balls(tmp_path), "val"), tmp_path / name
    text = table.read_text()
    table.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read(tmp_path, "val") == cases != []
    with pytest.raises(InputError, match="of test patients"):
        read(tmp_path, "test")
    for damaged in (text.replace("readers", "raters"), text.rstrip().rsplit(",", 3)[0], text + '"' + "x" * 200_000):
        table.write_text(damaged)
        with pytest.raises(InputError, match=f"{name} lacks a column or holds a bad value"):
            read(tmp_path, "val")
    table.unlink()
    with pytest.raises(InputError, match=f"has no {name}"):
        read(tmp_path, "val")


def test_a_path_that_is_not_utf_8_comes_back_as_it_was_written(tmp_path):
    rows = [{"source": b"scans/M\xfcller".decode(errors="surrogateescape")}]
    write_table(tmp_path / "scans.csv", ["source"], rows)
    assert read_table(tmp_path / "scans.csv", dict) == rows


def test_a_write_that_fails_leaves_the_earlier_table(tmp_path):
    write_table(table := tmp_path / "curves.csv", ["step"], [{"step": 1}])
    with pytest.raises(ValueError, match="loss"):
        write_table(table, ["step"], [{"step": 2}, {"loss": 0}])
    assert (read_table(table, dict), list(tmp_path.iterdir())) == ([{"step": "1"}], [table])


def test_a_models_name_stays_in_its_cell():
    assert markdown_table(["Model", "MB"], [["a|b", 2]]) == "| Model | MB |\n|---|---|\n| a\\|b | 2 |"
