"""A labelled scan, cut into blocks and slices and described in rows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

import LungNoduleSegLib as lns
from LungNoduleSegLib.geometry import box
from LungNoduleSegLib.intensity import clean_hu
from LungNoduleSegLib.io import new_file, was_resampled, write_image
from LungNoduleSegLib.lungs.labels import LUNGS

from ..blocks import OTHER_NODULE_BIT, block_path, is_scored
from ..lidc.slices import slice_path
from ..outlines import OutlinedNodule
from ..split import split_of
from .scan import Labelled, Scan

BLOCK_PIXELS = 64
_LEAST_SIDE_MM = 29.0
"""What 64 of LIDC-IDRI's finest pixels span. A finer scan gets more pixels."""
_MARGIN_MM = 3.0

Row = dict[str, Any]


@dataclass
class Cut:
    """What one scan adds to the output."""

    files: list[str] = field(default_factory=list)
    """Relative to the output."""
    index: list[Row] = field(default_factory=list)
    slices: list[Row] = field(default_factory=list)
    findings: list[Row] = field(default_factory=list)
    scans: list[Row] = field(default_factory=list)
    skipped: list[Row] = field(default_factory=list)


def cut_scan(scan: Scan, labelled: Labelled, out: Path) -> Cut:
    """Write a scan's files."""
    cut, volume, split = Cut(), labelled.volume, split_of(scan.patient)
    whose, source = {"split": split, "patient": scan.patient}, str(labelled.source)
    unfit = {name: "its readers agree on no voxel" for name, it in labelled.nodules.items() if not it.consensus.any()}
    unfit |= labelled.unfit
    cut.skipped += [{"source": source, "reason": f"Nodule {name} has no block: {why}."} for name, why in unfit.items()]
    for name, nodule in labelled.nodules.items():
        if nodule.votes.size:
            cut.findings.append(
                {"scan": scan.id, **whose, **_finding(nodule, volume), "block": "" if name in unfit else name}
            )
        if name not in unfit:
            start, images = _block(labelled, nodule)
            for kind, image in images.items():
                write_image(path := block_path(out / split, name, kind), image, overwrite=True)
                cut.files.append(path.relative_to(out).as_posix())
            cut.index.append({"id": name, **whose, **_block_row(labelled, nodule, start)})
    for mark in labelled.marks or []:
        cut.findings.append({"scan": scan.id, **whose, "kind": mark.kind, "readers": 1, **_position(mark.point_lps)})

    if through := _slices_through([nodule for name, nodule in labelled.nodules.items() if name not in unfit]):
        try:
            lungs = lns.Volume.of(lns.segment_lungs(labelled.ct)).slices_first()
        except lns.InputError as error:
            cut.skipped.append({"source": source, "reason": f"It gives blocks but no whole slices: {error}"})
        else:
            for k, row in through.items():
                name = f"{scan.id}_{k:04d}"
                _write_slice(path := slice_path(out, name), labelled, lungs, k)
                cut.files.append(path.relative_to(out).as_posix())
                cut.slices.append({"id": name, **whose, "scan": scan.id, "slice": k, **row})

    cut.scans.append(
        {
            "id": scan.id,
            **whose,
            "series_uid": labelled.series_uid,
            "source": source,
            "slices": int(volume.shape[0]),
            "missing_slices": labelled.missing_slices,
            "nodules": sum(row["kind"] == "nodule" for row in cut.findings),
            "marks_known": int(labelled.marks is not None),
        }
    )
    return cut


def _block(labelled: Labelled, nodule: OutlinedNodule) -> tuple[np.ndarray, dict[str, sitk.Image]]:
    """A cube about the nodule that grows to hold it whole, and moves or shrinks to stay inside the scan."""
    volume = labelled.volume
    side = np.round(max(BLOCK_PIXELS * volume.spacing_mm[1], _LEAST_SIDE_MM) / volume.spacing_mm)
    needed = nodule.stop - nodule.start + 2 * np.ceil(_MARGIN_MM / volume.spacing_mm)
    shape = np.minimum(np.maximum(side, needed), volume.shape).astype(int)
    start = np.clip((nodule.start + nodule.stop - shape) // 2, 0, volume.shape - shape)

    marks = np.zeros(shape, np.uint8)
    for other in labelled.nodules.values():
        for reader, outline in enumerate(other.outlines):
            bit = reader if other is nodule else OTHER_NODULE_BIT
            marks[_paste(outline.mask, outline.start - start, shape)] |= 1 << bit
    readers = volume.image_of(marks, start)
    corner = labelled.ct.TransformPhysicalPointToIndex(readers.GetOrigin())
    region = sitk.RegionOfInterest(labelled.ct, readers.GetSize(), corner)
    ct = sitk.GetImageFromArray(_whole_hu(sitk.GetArrayViewFromImage(region)))
    ct.CopyInformation(readers)
    return start, {"ct": ct, "readers": readers}


def _block_row(labelled: Labelled, nodule: OutlinedNodule, start: np.ndarray) -> Row:
    spacing_mm, outlines = labelled.volume.spacing_mm, nodule.outlines
    return {
        "series_uid": labelled.series_uid,
        "readers": nodule.readers,
        "annotation_ids": " ".join(str(it.annotation_id) for it in outlines if it.annotation_id is not None),
        "pixel_mm": round(float(spacing_mm[2]), 4),
        "slice_step_mm": round(float(spacing_mm[0]), 4),
        "slice_thickness_mm": labelled.thickness_mm,
        "volume_mm3": round(float(nodule.consensus.sum() * spacing_mm.prod()), 1),
        "texture": round(float(np.mean([it.texture for it in outlines])), 2),
        "malignancy": round(float(np.mean([it.malignancy for it in outlines])), 2),
        **dict(zip(("first_slice", "first_row", "first_column"), start.tolist(), strict=True)),
        "z_interpolated": int(was_resampled(labelled.ct)),
        "cut_by_block": 0,
    }


def _finding(nodule: OutlinedNodule, volume: lns.Volume) -> Row:
    voxels = np.argwhere(nodule.consensus)
    centre = voxels.mean(axis=0) if len(voxels) else (nodule.stop - nodule.start - 1) / 2
    diameter_mm = float(np.cbrt(6 / np.pi * len(voxels) * volume.spacing_mm.prod()))
    position = _position(volume.point_at(nodule.start + centre))
    return {"kind": "nodule", "readers": nodule.readers, **position, "diameter_mm": round(diameter_mm, 2)}


def _position(point_lps: np.ndarray) -> Row:
    return dict(zip(("x_mm", "y_mm", "z_mm"), point_lps.round(2).tolist(), strict=True))


def _slices_through(nodules: list[OutlinedNodule]) -> dict[int, Row]:
    rows: dict[int, Row] = {}
    for nodule in sorted(nodules, key=lambda nodule: nodule.readers):
        scored = is_scored(nodule.readers, own_mask=nodule.outlines[0].annotation_id is None)
        for k in nodule.start[0] + np.flatnonzero(nodule.consensus.any(axis=(1, 2))):
            rows[int(k)] = {"readers": nodule.readers, "scored": int(scored)}
    return dict(sorted(rows.items()))


def _write_slice(path: Path, labelled: Labelled, lungs: lns.Volume, k: int) -> None:
    volume = labelled.volume
    target = np.zeros((1, *volume.shape[1:]), bool)
    for nodule in labelled.nodules.values():
        if nodule.start[0] <= k < nodule.stop[0]:
            target |= _paste(nodule.consensus, nodule.start - (k, 0, 0), np.array(target.shape))
    hu, inside = _whole_hu(volume.array[k]), np.isin(lungs.array[k], LUNGS)
    with new_file(path, overwrite=True) as temporary:
        np.savez_compressed(temporary, hu=hu, lungs=inside, target=target[0], spacing_mm=volume.spacing_mm[1:])


def _paste(mask: np.ndarray, start: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The part of a mask that falls in a box of the shape given, when its corner is at `start`."""
    pasted = np.zeros(shape, bool)
    first, last = np.maximum(start, 0), np.minimum(start + mask.shape, shape)
    if (first < last).all():
        pasted[box(first, last)] = mask[box(first - start, last - start)]
    return pasted


def _whole_hu(voxels: np.ndarray) -> np.ndarray:
    return np.rint(clean_hu(voxels)).astype(np.int16)
