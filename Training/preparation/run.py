"""Prepare a source folder, doing only what no earlier run finished."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from LungNoduleSegLib import InputError

from ..plain.patients import Register
from ..workers import in_parallel
from .cutting import Cut, cut_scan
from .folder import Folder, claimed, fingerprint
from .plan import plan
from .scan import Scan
from .survey import survey
from .tables import gathered, write_tables


def prepare(
    source: Path,
    out: Path,
    *,
    workers: int = 1,
    test_patients: bool = False,
    label: int | None = None,
    xml: Path | None = None,
) -> Cut:
    """Write blocks, slices and tables into `out`, and return the tables' rows.

    Args:
        label: The one value that marks nodules in a user's masks.
        xml: A folder of LIDC's reading files, if they are not in `source`.
    """
    for given in filter(None, (source, xml)):
        if not given.is_dir():
            raise InputError(f"There is no folder {given}.")
    source, out = source.resolve(), out.resolve()
    if source.is_relative_to(out):
        raise InputError(f"The output {out} holds the source; name a new or empty folder.")
    with claimed(out, source) as folder:
        found = survey(source, folder, workers)
        if xml:
            found.xml |= survey(xml.resolve(), folder, workers).xml
        register = Register(**folder.recall("register") or {})
        while True:
            scans, skipped = plan(source, found, register, test_patients=test_patients, label=label)
            if scans:
                folder.note("source", str(source))
                folder.note("register", asdict(register))
            done = {scan.id: cut for scan in scans if (cut := _finished(folder, scan))}
            left = [scan for scan in scans if scan.id not in done]
            cuts = in_parallel(partial(_attempt, folder), left, workers, "Preparing scans")
            done |= {scan.id: cut for scan, cut in zip(left, cuts, strict=True)}
            whole = gathered([done[scan.id] for scan in scans], found.skipped + skipped)
            usable = {row["patient"] for row in whole.index if row["split"] != "test"}
            if not (moved := register.fill_empty_side(usable)):
                break
            for scan in scans:
                if scan.patient == moved:
                    _discard(folder, scan)
        write_tables(whole, out)
    return whole


def _finished(folder: Folder, scan: Scan) -> Cut | None:
    note = folder.recall(f"scans/{scan.id}")
    if note is None or note["fingerprint"] != fingerprint(scan.files, scan):
        return None
    cut = Cut(**note["cut"])
    return cut if all((folder.path / name).is_file() for name in cut.files) else None


def _attempt(folder: Folder, scan: Scan) -> Cut:
    """One scan's fault must not hold up a thousand others. An output that cannot be written does stop the run."""
    try:
        return _prepare_scan(folder, scan)
    except InputError:
        raise
    except Exception as error:
        return _left_out(scan, f"Preparing it failed unexpectedly: {error!r}")


def _left_out(scan: Scan, reason: str) -> Cut:
    return Cut(skipped=[{"source": str(scan.path), "reason": reason}])


def _prepare_scan(folder: Folder, scan: Scan) -> Cut:
    """A scan that cannot be read leaves no note, so the next run tries it again."""
    before_reading = fingerprint(scan.files, scan)
    try:
        labelled = scan.read(folder.scratch)
    except InputError as error:
        return _left_out(scan, str(error))
    _discard(folder, scan)
    cut = cut_scan(scan, labelled, folder.path)
    folder.note(f"scans/{scan.id}", {"fingerprint": before_reading, "cut": asdict(cut)})
    return cut


def _discard(folder: Folder, scan: Scan) -> None:
    if note := folder.recall(f"scans/{scan.id}"):
        for name in note["cut"]["files"]:
            (folder.path / name).unlink(missing_ok=True)
        folder.forget(f"scans/{scan.id}")
