"""The whole scans of a prepared folder, each with what its readers marked."""

from collections import defaultdict
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

import LungNoduleSegLib as lns

from ..blocks import is_own, is_scored
from ..recipe import Recipe
from ..split import bucket_of, split_of
from ..tables import Row, read_table

POINT_RADIUS_MM = 5.0
"""LUNA16 gives a finding that was marked by a point a diameter of 10 mm."""


@dataclass(frozen=True)
class Finding:
    point: np.ndarray
    radius_mm: float
    scored: bool
    """A reference nodule. A detection on any other finding counts neither way."""
    block: str = ""


@dataclass(frozen=True)
class WholeScan:
    id: str
    patient: str
    source: Path
    series_uid: str
    findings: tuple[Finding, ...]

    def volume(self) -> lns.Volume:
        return lns.Volume.of(lns.read_ct(self.source, self.series_uid or None))


@dataclass(frozen=True)
class Roles:
    """Which scans train, choose the threshold, and report. No patient has two roles, and test patients have none."""

    training: tuple[WholeScan, ...] = ()
    tuning: tuple[WholeScan, ...] = ()
    validation: tuple[WholeScan, ...] = ()

    @classmethod
    def of(cls, folder: Path, recipe: Recipe) -> "Roles":
        assert recipe.detection
        roles: dict[str, list[WholeScan]] = {"train": [], "tune": [], "val": [], "test": []}
        for scan in read_scans(folder):
            role = split_of(scan.patient)
            if role == "train" and scan.patient in recipe.data.held_out_patients:
                role = "val"
            elif role == "train" and bucket_of(scan.patient) in recipe.data.held_out_buckets:
                role = "tune"
            roles[role].append(scan)
        return cls(*(tuple(roles[role][: recipe.detection.most_scans]) for role in ("train", "tune", "val")))


def read_scans(folder: Path) -> list[WholeScan]:
    """The scans that lack no slice, in the order of a hash, so that the first few are a fair sample."""
    if not (folder / "scans.csv").is_file():
        raise lns.InputError(
            f"{folder} has no scans.csv. Detection needs whole scans: "
            "name a folder that Training/prepare.py made, with --data or --scans."
        )
    own_blocks = set(read_table(folder / "index.csv", lambda row: row["id"] if is_own(row) else None))
    findings = defaultdict(list)
    for scan, finding in read_table(folder / "findings.csv", lambda row: (row["scan"], _finding(row, own_blocks))):
        findings[scan].append(finding)

    def whole_scan(row: Row) -> WholeScan | None:
        if int(row["missing_slices"] or 0):
            return None
        return WholeScan(row["id"], row["patient"], Path(row["source"]), row["series_uid"], tuple(findings[row["id"]]))

    return sorted(read_table(folder / "scans.csv", whole_scan), key=lambda scan: sha256(scan.id.encode()).digest())


def _finding(row: Row, own_blocks: set[str]) -> Finding:
    point = np.array([float(row[f"{axis}_mm"]) for axis in "xyz"])
    if row["kind"] != "nodule":
        return Finding(point, POINT_RADIUS_MM, scored=False)
    scored = is_scored(int(row["readers"]), own_mask=row["block"] in own_blocks)
    return Finding(point, float(row["diameter_mm"]) / 2, scored, row["block"])
