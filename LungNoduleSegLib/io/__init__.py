"""Reading scans and masks, and writing results without ever damaging a file."""

from .elsewhere import has_uneven_slices, provenance_of
from .output import check_output, new_file
from .provenance import dicom_files, reading_notes, source_files, study_date, was_resampled
from .reading import read_ct, read_mask
from .segments import Segment, write_segments
from .writing import check_segments_output, write_image

__all__ = [
    "Segment",
    "check_output",
    "check_segments_output",
    "dicom_files",
    "has_uneven_slices",
    "new_file",
    "provenance_of",
    "read_ct",
    "read_mask",
    "reading_notes",
    "source_files",
    "study_date",
    "was_resampled",
    "write_image",
    "write_segments",
]
