"""What each file of a DICOM folder says about its slices. No pixels are read here."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, FileDataset

from ..errors import InputError
from .quiet import pydicom_remarks_dropped


@dataclass(frozen=True)
class Frame:
    """One CT slice: a whole file, or one frame of a multi-frame file."""

    path: Path
    index: int
    instance_number: int | None
    series_uid: str
    series_number: int | None
    description: str
    phase: tuple[str, ...]
    """What tells apart several passes over the same place within one series."""
    day: date | None
    shape: tuple[int, int]
    pixel_mm: tuple[float, ...]
    """The distance between columns, then between rows."""
    orientation: tuple[float, ...]
    corner_lps: tuple[float, ...]
    thickness_mm: float | None
    slope: float | None
    intercept: float | None
    """This and the slope are None where the file states none."""


@dataclass(frozen=True)
class Other:
    """A DICOM file that holds no usable CT slice."""

    path: Path
    kind: str
    """What it is, for a message."""
    series_uid: str = ""
    damaged: bool = False
    """It is, or may be, a CT slice that cannot be read."""


def files_in(folder: Path, *, nested: bool) -> Iterator[Path]:
    """The regular files of a folder, in a fixed order. Linked folders are followed once."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(folders) if nested else []
        yield from (path for name in sorted(names) if (path := Path(parent, name)).is_file())


@pydicom_remarks_dropped()
def read_header(path: Path) -> list[Frame] | Other | None:
    """The CT slices of a file, what else it is, or None if it is not DICOM."""
    try:
        with path.open("rb") as file:
            start = file.read(132)
            if len(start) < 132 and path.suffix.lower() == ".dcm" and not path.name.startswith("."):
                return Other(path, "a damaged file", damaged=True)
            # Old archives leave out the preamble and begin with an element of group 2 or 8.
            marked = start[128:] == b"DICM"
            if not marked and start[:2] not in (b"\x02\x00", b"\x08\x00"):
                return None
            file.seek(0)
            try:
                return _describe(path, pydicom.dcmread(file, defer_size=1024, force=True), marked)
            except Exception:  # pydicom raises a dozen types on damaged files.
                return Other(path, "a damaged file", damaged=True) if marked else None
    except OSError as error:
        raise InputError(f"The file {path.name} cannot be read: {error.strerror}.") from error


def _describe(path: Path, header: FileDataset, marked: bool) -> list[Frame] | Other | None:
    sop_class = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
    class_name = sop_class.name if sop_class and "Storage" in sop_class.name else ""
    ct_class = class_name.endswith("CT Image Storage")
    modality = header.get("Modality") or ("CT" if ct_class else class_name)
    series_uid = str(header.get("SeriesInstanceUID", ""))
    # pydicom takes a file that ends early for a whole one with fewer elements, or with none.
    if not modality or (ct_class and "PixelData" not in header):
        return Other(path, "a damaged file", series_uid, damaged=True) if marked else None
    if modality != "CT":
        return Other(path, str(modality), series_uid)
    if "LOCALIZER" in (header.get("ImageType") or ()):
        return Other(path, "a CT localiser", series_uid)
    if "PixelData" not in header:
        return Other(path, class_name or "CT data with no image", series_uid)
    if header.get("SamplesPerPixel", 1) != 1 or "PALETTE" in header.get("PhotometricInterpretation", ""):
        return Other(path, "a colour (RGB) picture", series_uid)
    per_frame = header.get("PerFrameFunctionalGroupsSequence") or [Dataset()]
    if int(header.get("NumberOfFrames") or 1) == len(per_frame):
        frames = [_frame(path, header, index, groups) for index, groups in enumerate(per_frame)]
        if placed := [frame for frame in frames if frame]:
            return placed if len(placed) == len(frames) else Other(path, "a damaged file", series_uid, damaged=True)
    return Other(path, "a CT picture with no position, orientation or pixel size", series_uid)


def _frame(path: Path, header: Dataset, index: int, own_groups: Dataset) -> Frame | None:
    shared_groups = (header.get("SharedFunctionalGroupsSequence") or [Dataset()])[0]

    def value(group: str, keyword: str) -> Any:
        """A frame's own value, else the one that all frames share, else a single-frame file's (PS3.3 C.7.6.16)."""
        places = [groups[group][0] for groups in (own_groups, shared_groups) if len(groups) and groups.get(group)]
        return next((found for place in [*places, header] if (found := place.get(keyword)) not in (None, "")), None)

    corner = _numbers(value("PlanePositionSequence", "ImagePositionPatient"), 3)
    orientation = _numbers(value("PlaneOrientationSequence", "ImageOrientationPatient"), 6)
    pixel_mm = _numbers(value("PixelMeasuresSequence", "PixelSpacing"), 2)
    if not (corner and orientation and pixel_mm) or min(pixel_mm) <= 0:
        return None
    thickness = _numbers(value("PixelMeasuresSequence", "SliceThickness"), 1)
    slope, intercept = (value("PixelValueTransformationSequence", f"Rescale{part}") for part in ("Slope", "Intercept"))
    phase = (
        value("FrameContentSequence", "TemporalPositionIndex") or header.get("TemporalPositionIdentifier"),
        value("FrameContentSequence", "StackID"),
        value("FrameContentSequence", "FrameAcquisitionNumber") or header.get("AcquisitionNumber"),
        header.get("ConvolutionKernel"),
    )
    return Frame(
        path=path,
        index=index,
        instance_number=None if len(own_groups) else _integer(header.get("InstanceNumber")),
        series_uid=str(header.get("SeriesInstanceUID", "")),
        series_number=_integer(header.get("SeriesNumber")),
        description=str(header.get("SeriesDescription") or ""),
        phase=tuple(str(part) for part in phase),
        day=_day(header.get("StudyDate")),
        shape=(int(header.Rows), int(header.Columns)),
        pixel_mm=pixel_mm[::-1],
        orientation=orientation,
        corner_lps=corner,
        thickness_mm=thickness[0] if thickness and thickness[0] > 0 else None,
        slope=float(slope) if slope else None,
        intercept=None if intercept is None else float(intercept),
    )


def _numbers(value: Any, count: int) -> tuple[float, ...] | None:
    try:
        numbers = np.array(value, dtype=float).reshape(count)
    except ValueError:
        return None
    return tuple(numbers.tolist()) if np.isfinite(numbers).all() else None


def _integer(value: object) -> int | None:
    return int(value) if isinstance(value, int) else None


def _day(value: object) -> date | None:
    try:
        return date.fromisoformat(str(value).replace(".", ""))
    except ValueError:  # De-identification often blanks or scrambles dates.
        return None
