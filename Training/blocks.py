"""A folder of blocks: small cuts of CT around outlined nodules, listed in its index.csv."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from LungNoduleSegLib import InputError

from .tables import Row, read_split

OTHER_NODULE_BIT = 7
SCORED_READERS = 3
"""A nodule is scored when at least this many readers outlined it."""


@dataclass(frozen=True)
class Block:
    id: str
    patient: str
    readers: int
    slice_step_mm: float
    volume_mm3: float
    texture: float
    """The readers' mean rating, from 1 (ground-glass) to 5 (solid); NaN if nobody rated it."""
    folder: Path
    own_mask: bool = False
    """It comes from a user's mask, which is a reference though it is one reader's."""

    @property
    def scored(self) -> bool:
        """Whether validation and evaluation count it."""
        return is_scored(self.readers, own_mask=self.own_mask)

    def ct(self) -> sitk.Image:
        return self._read("ct")

    def marks(self) -> sitk.Image:
        """Bits 0 to 3 are the readers' masks, and `OTHER_NODULE_BIT` marks other nodules."""
        return self._read("readers")

    def reader_masks(self, marks: np.ndarray) -> np.ndarray:
        """One boolean mask for each reader, from the voxels of `marks()`."""
        return np.stack([marks >> bit & 1 for bit in range(self.readers)]).astype(bool)

    def _read(self, kind: str) -> sitk.Image:
        path = block_path(self.folder, self.id, kind)
        try:
            return sitk.ReadImage(path)
        except RuntimeError as error:
            raise InputError(f"{path} is missing or damaged.") from error


def is_own(row: Row) -> bool:
    """Whether a row of index.csv comes from a user's mask."""
    return row.get("annotation_ids") == ""


def is_scored(readers: int, *, own_mask: bool) -> bool:
    return own_mask or readers >= SCORED_READERS


def block_path(split_folder: Path, block_id: str, kind: str) -> Path:
    return split_folder / f"{block_id}_{kind}.nii.gz"


def consensus(reader_masks: np.ndarray) -> np.ndarray:
    """The voxels that at least half of the readers marked."""
    return 2 * reader_masks.sum(axis=0) >= len(reader_masks)


def read_blocks(folder: Path, split: str) -> list[Block]:
    """The blocks of one split. No voxels are read until `Block.ct` or `Block.marks`."""

    def block_of(row: Row) -> Block:
        step_mm, volume_mm3, texture = (float(row[column]) for column in ("slice_step_mm", "volume_mm3", "texture"))
        home, own_mask = folder / row["split"], is_own(row)
        return Block(row["id"], row["patient"], int(row["readers"]), step_mm, volume_mm3, texture, home, own_mask)

    return read_split(folder / "index.csv", split, "blocks", block_of)
