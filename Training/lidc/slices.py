"""Whole slices through outlined nodules, each with its lung mask, listed in a prepared folder's slices.csv."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from LungNoduleSegLib import InputError

from ..tables import Row, read_split


@dataclass(frozen=True)
class Slice:
    id: str
    patient: str
    scan: str
    index: int
    """The slice's place in its scan, counted from the feet."""
    readers: int
    """The most readers that outlined any one nodule in it."""
    scored: bool
    """Whether it cuts a nodule that validation counts (see `Block.scored`)."""
    folder: Path

    def load(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """`(hu, lungs, target, spacing_mm)`, indexed [row, column] as `Volume.slices_first` shows a slice.

        `hu` is int16 and not yet masked. `lungs` is boolean and is what `segment_lungs` finds without seeing any
        outline. `target` is boolean: the consensus of each nodule.
        """
        path = slice_path(self.folder, self.id)
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                return arrays["hu"], arrays["lungs"], arrays["target"], arrays["spacing_mm"]
        except (OSError, EOFError, KeyError, ValueError, BadZipFile, zlib.error) as error:
            raise InputError(f"{path} is missing or damaged.") from error


def slice_path(folder: Path, slice_id: str) -> Path:
    return folder / "slices" / f"{slice_id}.npz"


def read_slices(folder: Path, split: str) -> list[Slice]:
    """The slices of one split. No pixels are read until `Slice.load`."""

    def slice_of(row: Row) -> Slice:
        index, readers, scored = (int(row[column]) for column in ("slice", "readers", "scored"))
        return Slice(row["id"], row["patient"], row["scan"], index, readers, bool(scored), folder)

    return read_split(folder / "slices.csv", split, "slices", slice_of)
