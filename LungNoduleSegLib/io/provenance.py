"""Where a scan came from, kept on the image that `read_ct` returns. Any other image simply has no such record."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from ..geometry import Volume

_KEY = "LungNoduleSeg.Provenance"


def record(
    image: sitk.Image,
    files: Iterable[Path],
    *,
    dicom: bool = False,
    day: date | None = None,
    resampled: bool = False,
    notes: Sequence[str] = (),
) -> None:
    """Replace all of the image's metadata, which may name the patient, with this record."""
    for key in image.GetMetaDataKeys():
        image.EraseMetaData(key)
    names = list(dict.fromkeys(str(file.absolute()) for file in files))
    entries = {"files": names, "dicom": dicom, "day": day and day.isoformat(), "resampled": resampled, "notes": notes}
    image.SetMetaData(_KEY, json.dumps(entries))


def add_note(image: sitk.Image, note: str) -> None:
    image.SetMetaData(_KEY, json.dumps(_entries(image) | {"notes": [*reading_notes(image), note]}))


def source_files(ct: sitk.Image | Volume) -> list[Path]:
    """The files that were read. DICOM slices come in the order of the image's third axis."""
    return [Path(name) for name in _entries(ct).get("files", ())]


def dicom_files(ct: sitk.Image | Volume) -> list[Path]:
    """The source files if they are DICOM, and otherwise none."""
    return source_files(ct) if _entries(ct).get("dicom") else []


def study_date(ct: sitk.Image | Volume) -> date | None:
    """The day of the study, which only DICOM records."""
    day = _entries(ct).get("day")
    return date.fromisoformat(day) if day else None


def was_resampled(ct: sitk.Image | Volume) -> bool:
    """Whether the slices were tilted or uneven, so that the image's voxels are not the files' own pixels."""
    return bool(_entries(ct).get("resampled"))


def reading_notes(ct: sitk.Image | Volume) -> list[str]:
    """Sentences for the user on anything that reading had to correct or assume."""
    return list(_entries(ct).get("notes", ()))


def _entries(ct: sitk.Image | Volume) -> dict[str, Any]:
    image = ct.owner if isinstance(ct, Volume) else ct
    return json.loads(image.GetMetaData(_KEY)) if isinstance(image, sitk.Image) and image.HasMetaDataKey(_KEY) else {}
