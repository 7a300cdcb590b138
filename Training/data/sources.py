"""Which patients' data a run may use, and its packing into caches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import LungNoduleSegLib as lns

from ..blocks import Block, read_blocks
from ..lidc.names import patient_named_in
from ..lidc.slices import Slice, read_slices, slice_path
from ..recipe import Recipe
from ..split import bucket_of, split_of
from .background import normal_examples
from .cache import Cache, packed
from .example import Example, example_of, example_of_slice
from .masses import mass_examples

_MASS_SHAPE_FROM_MM3 = 400
_MASS_SHAPES_KEPT = 200
_STOPPING_PARTS = 9
"""Early stopping watches one training patient in this many, which makes 8:1:1 of ten folds."""

Cases = Sequence[Block | Slice]


@dataclass(frozen=True)
class Sources:
    training: Cases
    validation: Cases
    backgrounds: dict[str, Path]
    """Whole scans with no nodule, by patient."""
    blocks_per_background: int
    lung_mask: bool = False
    masses_per_block: float = 0.0
    patch_pixels: int = 32
    stopping: Cases = field(default_factory=list)
    """Training patients set aside to decide when to stop, so that validation decides nothing."""

    @classmethod
    def find(cls, folder: Path, backgrounds: list[Path], recipe: Recipe) -> "Sources":
        data, patch = recipe.data, recipe.patch

        def allowed(patient: str) -> bool:
            held_out = bucket_of(patient) in data.held_out_buckets or patient in data.held_out_patients
            return split_of(patient) == "train" and not held_out

        def large(case: Block | Slice) -> bool:
            return isinstance(case, Slice) or case.volume_mm3 >= data.smallest_mm3

        if data.source == "slices" and backgrounds:
            raise lns.InputError("A recipe of whole slices takes no background scans.")
        read = read_slices if data.source == "slices" else read_blocks
        training = [case for case in read(folder, "train") if allowed(case.patient) and large(case)]
        validation = [case for case in read(folder, "val") if case.scored and large(case)]
        if not training or not validation:
            raise lns.InputError(f"{folder} leaves no {'validation' if training else 'training'} nodules to use.")
        scans: dict[str, Path] = {}
        for path in backgrounds:
            if not path.exists():
                raise lns.InputError(f"The background scan {path} does not exist.")
            named = patient_named_in(str(path.resolve()))
            if named and not allowed(named):
                raise lns.InputError(f"The background scan {path} is of a patient who is kept out of training.")
            if named in scans:
                raise lns.InputError(f"The background scans {scans[named]} and {path} are of one patient; give one.")
            scans[named or f"background-{len(scans) + 1}"] = path
        return cls(
            training,
            validation,
            scans,
            data.blocks_per_background,
            patch.lung_mask,
            data.masses_per_block,
            patch.shape[1],
        )

    def fold(self, number: int, folds: int) -> "Sources":
        """Validate on one fold of the training patients, counted from 0, and train on the others."""
        training, held_out = _divided(self.training, number, folds)
        return replace(self, training=training, validation=held_out)

    def with_stopping(self) -> "Sources":
        patients = len({case.patient for case in self.training if case.scored})
        training, held_out = _divided(self.training, 0, max(2, min(_STOPPING_PARTS, patients)))
        return replace(self, training=training, stopping=held_out)

    @property
    def patients(self) -> tuple[str, ...]:
        """Everyone whose scan the network learns from."""
        return tuple(sorted({case.patient for case in (*self.training, *self.stopping)} | self.backgrounds.keys()))

    @property
    def fingerprint(self) -> str:
        used = [self._identity(case) for case in (*self.training, *self.validation, *self.stopping)]
        scans = [(patient, path.name) for patient, path in self.backgrounds.items()]
        return sha256(repr((used, scans, self.blocks_per_background)).encode()).hexdigest()

    def pack(self, folder: Path) -> tuple[Cache, Cache]:
        """The caches to train on and to draw the curves from, made if they are not there yet."""
        key = sha256(repr((self.fingerprint, self.masses_per_block, self.patch_pixels)).encode()).hexdigest()
        return (
            packed(folder / "train", key, self._examples(self.training, self.backgrounds)),
            packed(folder / "val", key, self._examples(self.stopping or self.validation, {})),
        )

    def _identity(self, case: Block | Slice) -> tuple[object, ...]:
        if isinstance(case, Block):
            return case.id, case.readers, case.volume_mm3
        try:
            return case.id, case.readers, slice_path(case.folder, case.id).stat().st_size, self.lung_mask
        except OSError as error:
            raise lns.InputError(f"{error.filename} is missing.") from error

    def _examples(self, cases: Cases, scans: dict[str, Path]) -> Iterator[tuple[Example, dict[str, Any]]]:
        rng = np.random.default_rng(0)
        shapes: list[Example] = []
        for case in tqdm(cases, "Packing", disable=None):
            if isinstance(case, Slice):
                example = example_of_slice(case, rng, lung_mask=self.lung_mask)
            else:
                example = example_of(case, rng)
                if example and case.volume_mm3 >= _MASS_SHAPE_FROM_MM3 and len(shapes) < _MASS_SHAPES_KEPT:
                    shapes.append(example)
            if example:
                yield example, {"kind": "nodule", "readers": case.readers}
        masses = round(self.masses_per_block * self.blocks_per_background)
        for path in tqdm(scans.values(), "Packing background scans", disable=None if scans else True):
            volume = lns.Volume.of(lns.read_ct(path)).slices_first()
            for example in normal_examples(volume, self.blocks_per_background, self.patch_pixels, rng):
                yield example, {"kind": "normal"}
            for example in mass_examples(volume, shapes, masses, self.patch_pixels, rng):
                yield example, {"kind": "mass"}


def _divided(cases: Cases, number: int, parts: int) -> tuple[Cases, Cases]:
    """All but one part of the patients, and that part's scored cases. Patients are dealt in the order of a hash."""
    scored = {case.patient for case in cases if case.scored}
    if len(scored) < parts:
        raise lns.InputError(f"{parts} parts need as many training patients with a scored nodule, not {len(scored)}.")
    held_out = set(sorted(scored, key=lambda patient: sha256(patient.encode()).digest())[number::parts])
    return (
        [case for case in cases if case.patient not in held_out],
        [case for case in cases if case.patient in held_out and case.scored],
    )
