"""Which LIDC-IDRI patient a file is of, by its path, so that a converted scan stays on their side of the split."""

import re
from functools import cache

from .annotations import read_series
from .scan import UID_ROOT

_PATIENT = re.compile(r"LIDC[-_]IDRI[-_](\d{4})", re.IGNORECASE)
_UID = re.compile(rf"{re.escape(UID_ROOT)}\d+")
_known_series = cache(read_series)


def patient_named_in(path: str) -> str | None:
    """By the patient's id or, as LUNA16 names its files, by the series' UID."""
    if numbers := _PATIENT.findall(path):
        return f"LIDC-IDRI-{numbers[-1]}"
    return next((_known_series()[uid].patient for uid in _UID.findall(path) if uid in _known_series()), None)
