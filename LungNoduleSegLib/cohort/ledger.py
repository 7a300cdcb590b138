"""The output folder's record of what is finished, which lets a run that was killed go on where it stopped."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..io import check_output, new_file
from ..io.reading import possible_sources
from .settings import SEG, SR
from .table import Entry

TABLE = "results.csv"
MASKS = "masks"
_RECORDS = ".finished"


@dataclass(frozen=True)
class Ledger:
    """A row's files are named after all that they were made from, so changed input never lands on an earlier file."""

    folder: Path
    fingerprint: str
    """Of the settings."""
    search_fingerprint: str = ""
    """Of those that only rows with no point depend on."""

    def stem(self, entry: Entry, stamp: str) -> str:
        """The path of a row's files within the folder, without their endings."""
        readable = re.sub(r"[^\w-]+", "_", f"{entry.case} {entry.name}").strip("_-")[:48] or "case"
        return f"{MASKS}/{readable}_{_digest([self.key(entry), stamp])[:10]}"

    def key(self, entry: Entry) -> str:
        what = (entry.case, entry.name, entry.scan, entry.series, entry.point, entry.space, entry.lobe)
        return _digest([self.fingerprint + ("" if entry.point else self.search_fingerprint), *what])[:24]

    def stamp(self, scan: Path) -> str | None:
        """Changes when a scan's files do. None if they are gone."""
        masks, records = self.folder / MASKS, self.folder / _RECORDS
        try:
            files = (
                file
                for file in possible_sources(scan)
                if not (file.parent in (masks, records) or file.name.startswith(".") or file.suffix.lower() == ".csv")
            )
            found = sorted((stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files))
        except (OSError, ValueError):
            return None
        return _digest(found) if found else None

    def record(self, entry: Entry) -> dict[str, Any] | None:
        try:
            return json.loads(self._record_path(entry).read_bytes())
        except (OSError, ValueError):
            return None

    def is_finished(self, entry: Entry, stamp: str | None, endings: Iterable[str]) -> bool:
        record = self.record(entry)
        if record is None or stamp not in (None, record["stamp"]):
            return False
        endings = possible_endings(endings, record["rows"])
        return all((self.folder / (record["stem"] + ending)).is_file() for ending in endings)

    def write_record(self, entry: Entry, stamp: str, rows: list[dict[str, Any]]) -> None:
        with new_file(self._record_path(entry), overwrite=True) as temporary:
            temporary.write_text(json.dumps({"stem": self.stem(entry, stamp), "stamp": stamp, "rows": rows}))

    def open(self, *, overwrite: bool, inputs: Iterable[str | Path]) -> None:
        """Refuse a folder whose table of results cannot be written, and clear away what a killed run left."""
        check_output(self.folder / TABLE, overwrite=True, inputs=inputs)
        self._require_own_table(overwrite)
        for leftover in self.folder.glob("*/.partial-*"):
            if leftover.parent.name in (MASKS, _RECORDS):
                leftover.unlink(missing_ok=True)

    def write_table(self, content: bytes, *, overwrite: bool) -> None:
        self._require_own_table(overwrite)
        with new_file(self._table_mark(content), overwrite=True) as temporary:
            temporary.touch()
        with new_file(self.folder / TABLE, overwrite=True) as temporary:
            temporary.write_bytes(content)

    def _require_own_table(self, overwrite: bool) -> None:
        table = self.folder / TABLE
        if not overwrite and table.exists() and not self._table_mark(table.read_bytes()).exists():
            raise InputError(f"{table} was edited, or is not from this command: rename it, or give --overwrite.")

    def _table_mark(self, content: bytes) -> Path:
        return self.folder / _RECORDS / f"{sha256(content).hexdigest()[:24]}.table"

    def _record_path(self, entry: Entry) -> Path:
        return self.folder / _RECORDS / f"{self.key(entry)}.json"


def possible_endings(endings: Iterable[str], rows: list[dict[str, Any]]) -> list[str]:
    """A DICOM SEG needs a segment, so a search that found nothing has none."""
    return [ending for ending in endings if ending not in (SEG, SR) or "label" in rows[0]]


def _digest(values: list[Any]) -> str:
    return sha256(json.dumps(values).encode()).hexdigest()
