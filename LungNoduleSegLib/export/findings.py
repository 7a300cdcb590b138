"""What gets exported: a measured nodule with its name and origin, and one nodule in two scans."""

from dataclasses import dataclass, field
from datetime import date
from typing import Self

import SimpleITK as sitk

from ..detection import DetectedNodule
from ..geometry import Volume
from ..io import dicom_files, reading_notes, study_date
from ..measurement import Growth, Measurements, compare, measure
from ..nodule import Nodule
from ..terminology import NODULE, Color
from .identity import different_patients

MANUAL, IMPORTED = "manual", "imported"
"""The methods of a mask drawn by hand, and of one from a file that does not say how it was made."""


@dataclass(frozen=True)
class Finding:
    """One measured nodule.

    >>> Finding.of(ct, lns.segment_nodule(ct, point), "Nodule 1")  # doctest: +SKIP
    """

    name: str
    mask: sitk.Image
    measurements: Measurements
    method: str = IMPORTED
    """A method of `segment_nodule`, `MANUAL` or `IMPORTED`."""
    model: str | None = None
    edited: bool = False
    """The method's mask was changed by hand afterwards."""
    doubtful: bool = False
    color: Color = NODULE.color
    unreviewed_score: float | None = None
    """A search's score, for as long as nobody has reviewed what it found."""
    scan_notes: tuple[str, ...] = ()
    """The scan's `reading_notes`, for the exports in which a finding stands alone."""

    @classmethod
    def of(
        cls,
        ct: sitk.Image | Volume,
        nodule: Nodule | sitk.Image,
        name: str = NODULE.name,
        *,
        lobe: str | None = None,
        nodule_type: str | None = None,
        color: Color = NODULE.color,
    ) -> Self:
        """Measure what `segment_nodule` or `find_nodules` returned, or a bare mask."""
        if not isinstance(nodule, Nodule):
            nodule = Nodule(nodule, IMPORTED)
        figures = measure(ct, nodule.mask, lobe=lobe, nodule_type=nodule_type)
        score = nodule.score if isinstance(nodule, DetectedNodule) else None
        made = (nodule.method, nodule.model, False, nodule.doubtful)
        return cls(name, nodule.mask, figures, *made, color, score, tuple(reading_notes(ct)))

    @property
    def notes(self) -> tuple[str, ...]:
        doubt = ("This may be a vessel or other normal tissue: check the outline.",)
        unreviewed = ("This was found automatically and has not been reviewed.",) * (self.unreviewed_score is not None)
        return unreviewed + doubt * self.doubtful + self.measurements.notes


@dataclass(frozen=True)
class Comparison:
    """One nodule in two scans. A date that is not given is the DICOM study's, if `read_ct` read the scan."""

    earlier_ct: sitk.Image | Volume
    earlier: Finding
    later_ct: sitk.Image | Volume
    later: Finding
    earlier_date: date | None = None
    later_date: date | None = None
    growth: Growth = field(init=False)
    notes: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        growth = compare(
            self.earlier.measurements,
            self.later.measurements,
            earlier_date=self.earlier_date or study_date(self.earlier_ct),
            later_date=self.later_date or study_date(self.later_ct),
        )
        notes = []
        if different_patients(dicom_files(self.earlier_ct), dicom_files(self.later_ct)):
            notes.append("The scans have different patient IDs: are they of the same person?")
        if (self.earlier.method, self.earlier.model) != (self.later.method, self.later.model):
            notes.append("The two masks come from different methods, which adds to the uncertainty.")
        if self.earlier.doubtful or self.later.doubtful:
            notes.append("One of the findings may be a vessel or other normal tissue: check both outlines.")
        for scan, ct in (("Earlier", self.earlier_ct), ("Later", self.later_ct)):
            notes += [f"{scan} scan: {note}" for note in reading_notes(ct)]
        object.__setattr__(self, "growth", growth)
        object.__setattr__(self, "notes", (*notes, *growth.notes))
