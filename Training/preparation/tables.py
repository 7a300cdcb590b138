"""The tables of a prepared folder, and what the command says of them."""

from collections import Counter
from pathlib import Path

from LungNoduleSegLib import InputError

from ..blocks import is_own, is_scored
from ..tables import write_table
from .cutting import Cut
from .scan import Skip

COLUMNS = {
    "skipped": "source,reason",
    "scans": "id,split,patient,series_uid,source,slices,missing_slices,nodules,marks_known",
    "findings": "scan,split,patient,kind,readers,x_mm,y_mm,z_mm,diameter_mm,block",
    "slices": "id,split,patient,scan,slice,readers,scored",
    "index": "id,split,patient,series_uid,readers,annotation_ids,pixel_mm,slice_step_mm,slice_thickness_mm,volume_mm3,"
    "texture,malignancy,first_slice,first_row,first_column,z_interpolated,cut_by_block",
}
_REASONS_SHOWN = 8


def gathered(cuts: list[Cut], skipped: list[Skip]) -> Cut:
    whole = Cut(**{name: [row for cut in cuts for row in getattr(cut, name)] for name in COLUMNS})
    whole.skipped += [{"source": source, "reason": reason} for source, reason in skipped]
    return whole


def write_tables(whole: Cut, out: Path) -> None:
    """With no scan at all, as when the source's disk is not mounted, an earlier run's tables stay."""
    for name in COLUMNS if whole.scans else ["skipped"]:
        write_table(out / f"{name}.csv", COLUMNS[name].split(","), getattr(whole, name))
    if not whole.scans:
        expected = "The source should hold LIDC-IDRI, LUNA16, or images with masks (see docs/data.md)."
        raise InputError("\n".join([f"No scan could be prepared. {expected}", *_skipped(whole, out)]))


def summary(whole: Cut, out: Path) -> str:
    lines = []
    for split in ("train", "val", "test"):
        scans, blocks, slices = (
            [row for row in rows if row["split"] == split] for rows in (whole.scans, whole.index, whole.slices)
        )
        if scans:
            patients = len({row["patient"] for row in scans})
            lines.append(
                f"{split}: patients {patients}, scans {len(scans)}, blocks {len(blocks)}, slices {len(slices)}"
            )
    lines += _skipped(whole, out)
    scored = [row for row in whole.index if is_scored(row["readers"], own_mask=is_own(row))]
    for split, side, rows in (("train", "training", whole.index), ("val", "validation", scored)):
        if not any(row["split"] == split for row in rows):
            lines.append(
                f"Not enough to train on: there is no {side} nodule. Training needs nodules of at least two patients,"
                " one on each side of the split. Of your own images, all under one top folder are one patient's."
            )
    return "\n".join(lines)


def _skipped(whole: Cut, out: Path) -> list[str]:
    if not whole.skipped:
        return []
    reasons = Counter(row["reason"] for row in whole.skipped).most_common(_REASONS_SHOWN)
    heading = f"Skipped {len(whole.skipped)}, all listed in {out / 'skipped.csv'}:"
    return [heading, *(f"{count:6} x {reason}" for reason, count in reasons)]
