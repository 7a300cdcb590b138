"""What the files say of a scan that another program has read, such as Slicer."""

from collections.abc import Iterable
from pathlib import Path

import SimpleITK as sitk

from .provenance import record


def has_uneven_slices(files: Iterable[str | Path]) -> bool:
    """Whether these are DICOM slices with a gap, or with steps that differ."""
    from .dicom import has_uneven_steps

    return has_uneven_steps(map(Path, files))


def provenance_of(files: list[Path], *, resampled: bool) -> sitk.Image:
    """The record that `read_ct` would have made of these files, on an image of one voxel."""
    from .dicom_headers import read_header

    frames = read_header(files[0]) if files and files[0].is_file() else None
    first = frames[0] if isinstance(frames, list) else None
    holder = sitk.Image(1, 1, 1, sitk.sitkUInt8)
    record(holder, files, dicom=bool(first), day=first.day if first else None, resampled=resampled)
    return holder
