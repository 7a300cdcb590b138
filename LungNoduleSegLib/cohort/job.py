"""One worker's task: read a scan once, and finish each of its rows."""

from dataclasses import dataclass
from typing import Any

import SimpleITK as sitk

from ..click import segment_nodule
from ..detection import find_nodules, measured_performance
from ..errors import InputError
from ..export import Finding, check_dicom_sources, finding_row, write_dicom, write_json, write_report
from ..io import Segment, dicom_files, read_ct, reading_notes, write_segments
from ..spaces import to_lps
from ..terminology import NODULE, candidate_name
from .ledger import Ledger, possible_endings
from .settings import HTML, JSON, MASK, SEG, SR, Settings
from .table import Entry


@dataclass(frozen=True)
class Job:
    entries: tuple[Entry, ...]
    """All of one scan and series."""
    stamp: str
    settings: Settings
    ledger: Ledger
    overwrite: bool


def run_job(job: Job) -> dict[int, str]:
    """The cause of each failure, by line. Nothing is raised: one bad case must not end a cohort, or reach a log."""
    try:
        ct = read_ct(job.entries[0].path, job.entries[0].series)
    except Exception as error:
        return {entry.line: _cause(error).replace("--series", "a series column") for entry in job.entries}
    failures = {}
    for entry in job.entries:
        try:
            _finish(job, entry, ct)
        except Exception as error:
            failures[entry.line] = _cause(error)
    return failures


def _findings(ct: sitk.Image, entry: Entry, settings: Settings) -> list[Finding]:
    """A row's nodules. They become the labels of its mask, in this order, and a row each in the results."""
    options: dict[str, Any] = {name: getattr(settings, name) for name in ("method", "model", "device", "runtime")}
    if entry.point is None:
        found = find_nodules(ct, threshold=settings.threshold, detector=settings.detector, **options)
        return [Finding.of(ct, nodule, candidate_name(number)) for number, nodule in enumerate(found, start=1)]
    nodule = segment_nodule(ct, to_lps(ct, entry.point, entry.space), **options)
    return [Finding.of(ct, nodule, entry.name or NODULE.name, lobe=entry.lobe)]


def _finish(job: Job, entry: Entry, ct: sitk.Image) -> None:
    stem = job.ledger.stem(entry, job.stamp)
    paths = {ending: job.ledger.folder / (stem + ending) for ending in job.settings.endings}
    if SEG in paths:
        check_dicom_sources(dicom_files(ct))
    findings = _findings(ct, entry, job.settings)
    notes = []
    if entry.point is None:
        notes = [measured_performance(job.settings.detector).summary(len(findings), job.settings.threshold)]
    rows: list[dict[str, Any]] = [finding_row(found) | {"label": label} for label, found in enumerate(findings, 1)]
    rows = rows or [{"notes": " ".join(reading_notes(ct))}]
    for row in rows:
        row["notes"] = " ".join([row["notes"], *notes]).strip()
    job.ledger.write_record(entry, job.stamp, rows)

    # A file that is there is whole, and may have been corrected by hand since.
    wanted = {ending for ending in possible_endings(paths, rows) if job.overwrite or not paths[ending].exists()}
    if MASK in wanted:
        write_segments(paths[MASK], ct, [Segment(finding.mask) for finding in findings], overwrite=job.overwrite)
    if JSON in wanted:
        write_json(paths[JSON], findings, notes=notes, overwrite=job.overwrite)
    if HTML in wanted:
        write_report(paths[HTML], ct, findings, notes=notes, overwrite=job.overwrite)
    if wanted & {SEG, SR}:  # The SR names its SEG, so one is never kept without the other.
        paths[SR].unlink(missing_ok=True)
        paths[SEG].unlink(missing_ok=True)
        write_dicom(paths[SEG], findings, dicom_files(ct), sr_path=paths[SR])


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"Unexpected {type(error).__name__}: {error}"
