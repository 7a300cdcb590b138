"""What a run shows and saves as it goes: progress, curves and the checkpoint."""

import time
from pathlib import Path
from typing import Any

import lightning
from matplotlib.figure import Figure
from tqdm import tqdm

from .learner import Learner
from .reports import write_plot
from .tables import write_table

CHECKPOINT = "checkpoint.ckpt"
_SAVE_EVERY_S = 60


class Monitor(lightning.Callback):
    def __init__(self, folder: Path, learner: Learner) -> None:
        self._folder, self._learner = folder, learner

    def on_fit_start(self, trainer: lightning.Trainer, *_: Any) -> None:
        """Make good what a kill left: unfinished files, and curves that are behind the checkpoint."""
        if trainer.is_global_zero:
            for leftover in self._folder.glob(".partial-*"):
                leftover.unlink()
            if self._learner.history:
                write_curves(self._learner.history, self._folder)

    def on_train_start(self, trainer: lightning.Trainer, *_: Any) -> None:
        self._saved_at, self._rows = time.monotonic(), len(self._learner.history)
        self._bar = tqdm(
            total=1.0,
            initial=self._learner.done,
            bar_format="Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
            disable=None if trainer.is_global_zero else True,
        )

    def on_train_batch_start(self, trainer: lightning.Trainer, *_: Any) -> None:
        self._bar.update(self._learner.done - self._bar.n)
        due = len(self._learner.history) > self._rows or time.monotonic() - self._saved_at > _SAVE_EVERY_S
        if self._learner.between_steps and trainer.strategy.broadcast(due):
            self._save(trainer)

    def on_train_end(self, trainer: lightning.Trainer, *_: Any) -> None:
        self._bar.close()
        self._save(trainer)

    def _save(self, trainer: lightning.Trainer) -> None:
        unfinished = self._folder / f"{CHECKPOINT}.part"
        trainer.save_checkpoint(unfinished, weights_only=False)
        history = self._learner.history
        if trainer.is_global_zero:
            unfinished.replace(self._folder / CHECKPOINT)
            if len(history) > self._rows:
                tqdm.write("  ".join(f"{name} {value:.5g}" for name, value in history[-1].items()))
                write_curves(history, self._folder)
        self._saved_at, self._rows = time.monotonic(), len(history)


def write_curves(history: list[dict[str, float]], folder: Path) -> None:
    write_table(folder / "curves.csv", history[0], history)
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (key, label) in zip(figure.subplots(1, 2), {"loss": "Loss", "dice": "Patch Dice"}.items(), strict=True):
        for side, name in (("train", "training, augmented"), ("val", "validation, first look")):
            axes.plot([row["step"] for row in history], [row[f"{side}_{key}"] for row in history], ".-", label=name)
        axes.set(xlabel="Step", ylabel=label)
        axes.legend()
    write_plot(folder / "curves.png", figure)
