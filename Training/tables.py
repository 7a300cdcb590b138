"""CSV tables, read and written alike everywhere. A path in a cell keeps its bytes, even if they are not UTF-8."""

import csv
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from LungNoduleSegLib import InputError
from LungNoduleSegLib.io import new_file

from .split import split_of

Item = TypeVar("Item")
Row = dict[str, str]


def read_table(path: Path, item_of: Callable[[Row], Item | None]) -> list[Item]:
    """An item for each row of a prepared folder's table, but for the rows that give None."""
    if not path.is_file():
        raise InputError(f"{path.parent} is not a folder that Training/prepare.py made: it has no {path.name}.")
    try:
        with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as lines:
            return [item for row in csv.DictReader(lines) if (item := item_of(row)) is not None]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (KeyError, TypeError, ValueError, csv.Error) as error:
        raise InputError(f"{path} lacks a column or holds a bad value: {error}") from error


def read_split(path: Path, split: str, noun: str, item_of: Callable[[Row], Item]) -> list[Item]:
    """The items of one split. A patient's split comes from the rule, whatever the table says."""
    items = read_table(path, lambda row: item_of(row) if split_of(row["patient"]) == split else None)
    if not items:
        raise InputError(f"{path.parent} holds no {noun} of {split} patients.")
    return items


def write_table(path: Path, columns: Iterable[str], rows: Iterable[Mapping[str, object]]) -> None:
    """The table appears whole or not at all."""
    with (
        new_file(path, overwrite=True) as temporary,
        temporary.open("w", newline="", encoding="utf-8", errors="surrogateescape") as lines,
    ):
        table = csv.DictWriter(lines, list(columns))
        table.writeheader()
        table.writerows(rows)
