"""A training run in a folder: start or resume it, then export and score its model."""

import itertools
import json
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from LungNoduleSegLib import InputError
from LungNoduleSegLib.inference.model_folder import Card, find_folder, read_card, read_weights
from LungNoduleSegLib.inference.torch_runtime import load_weights
from LungNoduleSegLib.networks import build_network
from LungNoduleSegLib.records import from_mapping

from .data.sources import Sources
from .detection.learner import DetectorLearner
from .export import export_model
from .hardware import Hardware
from .learner import Learner
from .monitor import CHECKPOINT, Monitor
from .recipe import Recipe

FORMAT = 1
MODEL = "model"
_RECORD = "run.json"


@dataclass(frozen=True)
class Start:
    """The model that fine-tuning starts from."""

    card: Card
    weights: bytes

    @classmethod
    def of(cls, model: str | Path) -> "Start":
        card = read_card(folder := find_folder(model))
        return cls(card, read_weights(folder, card))


@dataclass(frozen=True)
class Options:
    """How a run is carried out, beside its recipe and data."""

    hardware: Hardware
    minutes: float | None = None
    cache: Path | None = None
    start: Start | None = None


def train(recipe: Recipe, sources: Sources, folder: Path, options: Options) -> Path | None:
    """Train to the end, and return the exported model's folder; None in all but the first of several processes."""
    hardware, start = options.hardware, options.start
    sources = sources.with_stopping() if recipe.schedule.patience else sources
    check(recipe, sources, options)
    claim(folder, recipe, sources, start)
    budget_s = options.minutes * 60 if options.minutes else None
    learner_type = DetectorLearner if recipe.detection else Learner
    learner = learner_type(recipe, *sources.pack(options.cache or folder / "cache"), budget_s)
    if start:
        load_weights(learner.network, start.card, start.weights)

    trainer = hardware.trainer(learner, [Monitor(folder, learner)])
    with _held(folder) if trainer.is_global_zero else nullcontext():
        checkpoint = folder / CHECKPOINT if (folder / CHECKPOINT).is_file() else None
        trainer.print(f"{'Resuming' if checkpoint else 'Starting'} on {hardware} in {trainer.precision}.")
        trainer.fit(learner, itertools.count(), ckpt_path=checkpoint, weights_only=True)
        return _export(learner, sources, folder, options) if trainer.is_global_zero else None


def _held(folder: Path) -> AbstractContextManager[object]:
    """Two commands in one folder would overwrite each other's checkpoint and export."""
    try:
        return FileLock(folder / "training.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is training in {folder}.") from None


def _export(learner: Learner, sources: Sources, folder: Path, options: Options) -> Path:
    if learner.diverged:
        raise InputError("Training diverged: the loss is not a number. Start a new run at a lower learning rate.")
    minutes, start = round(learner.elapsed_s / 60, 1), options.start.card if options.start else None
    training: dict[str, Any] = {"steps": learner.global_step, "minutes": minutes, "device": str(options.hardware)}
    if learner.best_weights:
        learner.network.load_state_dict(learner.best_weights)
        training["best_step"] = learner.history[-1 - learner.stale_validations]["step"]
    if start:
        training["from"] = {"name": start.name, "weights_sha256": start.weights_sha256}
    return export_model(learner.network, learner.recipe, sources, training, folder / MODEL, start)


def check(recipe: Recipe, sources: Sources, options: Options) -> None:
    """Refuse now what would otherwise fail, or mislead, once the data is packed."""
    recipe.schedule.piece(options.hardware.all_processes)
    network, patch = recipe.network, recipe.patch
    if network.architecture == "click-unet" and not patch.prompted:
        raise InputError("The architecture 'click-unet' needs patch.prompted.")
    with torch.device("meta"):
        built = build_network(network.architecture, network.arguments, inputs=patch.channels).eval()
        try:
            fits = built(torch.empty(1, len(patch.channels), *patch.shape))[0].shape[2:] == patch.shape
        except (RuntimeError, ValueError, ZeroDivisionError):
            fits = False
    if not fits and not recipe.detection:
        raise InputError(
            f"The network does not take patches of {patch.shape}: each side that it pools must halve at every level."
        )
    if options.start:
        card = options.start.card
        if (card.network, card.inputs) != (network, patch.channels):
            raise InputError(f"The recipe's network or inputs are not those of the model {card.name!r}.")
        if seen := {case.patient for case in sources.validation} & set(card.training_patients):
            raise InputError(f"The model {card.name!r} has learnt from {len(seen)} of the patients to validate on.")


def claim(folder: Path, recipe: Recipe, sources: Sources, start: Start | None = None, **more: Any) -> None:
    """Make sure that the folder is new, or holds this same run. How a mask is decided may change between exports."""
    identity = {"format": FORMAT, **_learnt(recipe), "sources": sources.fingerprint, **more}
    identity = json.loads(json.dumps(identity | {"from": start.card.weights_sha256 if start else None}))
    record, unfinished, lock = folder / _RECORD, folder / f"{_RECORD}.part", folder / "run.lock"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if set(folder.iterdir()) - {unfinished, lock} and not record.is_file():
            raise InputError(f"{folder} is not empty and holds no training run; choose a new folder.")
        with FileLock(lock):
            if not record.is_file():
                unfinished.write_text(json.dumps(identity, indent=1))
                unfinished.replace(record)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from error
    stored = _record(folder) | json.loads(json.dumps(_learnt(as_started(folder, recipe))))
    if changed := [key for key in identity | stored if stored.get(key) != identity.get(key)]:
        resume = ", or add --as-started to resume by its own recipe" if set(changed) & asdict(recipe).keys() else ""
        raise InputError(
            f"{folder} holds a run with other settings ({', '.join(changed)}); choose a new folder{resume}."
        )


def as_started(folder: Path, recipe: Recipe) -> Recipe:
    """The recipe that a run was started with, and this one's `decision`. Keys that it lacks have their defaults."""
    stored = _record(folder)
    return from_mapping(Recipe, {key: stored.get(key, value) for key, value in asdict(recipe).items()})


def _record(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / _RECORD).read_text())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / _RECORD} is missing or damaged; choose a new folder.") from error


def _learnt(recipe: Recipe) -> dict[str, Any]:
    return {key: value for key, value in asdict(recipe).items() if key != "decision"}
