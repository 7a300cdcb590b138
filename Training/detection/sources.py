"""What a detector learns from, and its packing into caches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from LungNoduleSegLib import InputError

from ..blocks import Block
from ..data.cache import Cache, packed
from ..data.example import Example
from ..data.sources import Cases, Sources
from ..recipe import Recipe
from .examples import example_of_block, example_of_scan
from .scans import Roles, WholeScan


@dataclass(frozen=True)
class DetectorSources(Sources):
    scans: Roles = field(default_factory=Roles)

    @classmethod
    def of(cls, blocks: Path, scans: Path, recipe: Recipe) -> "DetectorSources":
        found, roles = Sources.find(blocks, [], recipe), Roles.of(scans, recipe)
        if not roles.training:
            raise InputError(f"{scans} lists no whole scan of a training patient, which the detector needs.")
        # These are first read after training, which is late to learn that they are gone.
        for scan in (*roles.tuning, *roles.validation):
            if not scan.source.exists():
                raise InputError(f"The scan {scan.id} is no longer at {scan.source}, where it was prepared from.")
        return cls(found.training, found.validation, {}, 0, scans=roles)

    @property
    def patients(self) -> tuple[str, ...]:
        return tuple(sorted({*super().patients, *(scan.patient for scan in self.scans.training)}))

    @property
    def fingerprint(self) -> str:
        scans = [(scan.id, len(scan.findings)) for scan in self.scans.training]
        return sha256(repr((super().fingerprint, scans)).encode()).hexdigest()

    def pack(self, folder: Path) -> tuple[Cache, Cache]:
        return (
            packed(folder / "train", self.fingerprint, _examples(self.training, self.scans.training)),
            packed(folder / "val", self.fingerprint, _examples(self.stopping or self.validation, ())),
        )


def _examples(blocks: Cases, scans: tuple[WholeScan, ...]) -> Iterator[tuple[Example, dict[str, Any]]]:
    rng = np.random.default_rng(0)
    for block in tqdm(blocks, "Packing", disable=None):
        if isinstance(block, Block) and (example := example_of_block(block, rng)):
            yield example, {"kind": "nodule", "readers": block.readers}
    for scan in tqdm(scans, "Packing whole scans", disable=None if scans else True):
        # A scan that cannot be read now stops the run: the cache would lack it for good.
        volume = scan.volume().slices_first()
        try:
            yield example_of_scan(volume, scan.findings, rng), {"kind": "normal"}
        except InputError as error:
            tqdm.write(f"{scan.id} is left out: {error}")
