"""Scoring a chromosome: train it briefly, and judge it on patients that it was not trained on."""

import itertools
import json
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import asdict, dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch

from LungNoduleSegLib.inference.model_folder import Network
from LungNoduleSegLib.io import new_file
from LungNoduleSegLib.networks.chromosome import Chromosome

from ..data.cache import Cache
from ..hardware import Hardware
from ..learner import Learner
from ..losses import dice
from ..recipe import Recipe
from ..workers import SPAWN, worker_pool


@dataclass(frozen=True)
class Trial:
    dice: float
    accuracy: float
    cpu_s: float
    """The processor time of one pass over one patch."""
    parameters: int


@dataclass(frozen=True)
class Judge:
    """Gives fitness. Each trial is kept in a file, so no chromosome is trained twice and a killed search resumes."""

    recipe: Recipe
    caches: tuple[Cache, Cache]
    folder: Path
    hardware: Hardware
    measure: str = "dice"
    """A field of `Trial`: "dice", or "accuracy" as in the paper."""
    time_penalty: float = 0.0
    """Fitness lost for each second of `Trial.cpu_s`."""
    workers: int = 1

    def __call__(self, chromosomes: Sequence[Chromosome]) -> list[float]:
        return [getattr(trial, self.measure) - self.time_penalty * trial.cpu_s for trial in self.trials(chromosomes)]

    def trials(self, chromosomes: Sequence[Chromosome]) -> list[Trial]:
        new = [chromosome for chromosome in dict.fromkeys(chromosomes) if not self._path(chromosome).is_file()]
        for chromosome, trial in self._run(new):
            with new_file(self._path(chromosome), overwrite=True) as path:
                path.write_text(json.dumps({"chromosome": str(chromosome), "trial": asdict(trial)}))
            print(f"Dice {trial.dice:.3f}  {chromosome.outline}")
        return [Trial(**json.loads(self._path(chromosome).read_text())["trial"]) for chromosome in chromosomes]

    def _path(self, chromosome: Chromosome) -> Path:
        return self.folder / f"seed-{self.recipe.seed}-{sha256(str(chromosome).encode()).hexdigest()[:16]}.json"

    def _run(self, chromosomes: list[Chromosome]) -> Iterator[tuple[Chromosome, Trial]]:
        if (workers := min(self.workers, len(chromosomes))) < 2:
            yield from ((chromosome, self._train(chromosome)) for chromosome in chromosomes)
            return
        gpus = torch.cuda.device_count() if self.hardware.on_cuda else 0
        threads = max(1, torch.get_num_threads() // workers)
        with worker_pool(workers, partial(_take_share, SPAWN.Value("i"), gpus, threads)) as pool:
            pending = {pool.submit(self._train, chromosome): chromosome for chromosome in chromosomes}
            yield from ((pending[done], done.result()) for done in as_completed(pending))

    def _train(self, chromosome: Chromosome) -> Trial:
        network = Network(
            self.recipe.network.architecture, self.recipe.network.arguments | {"chromosome": str(chromosome)}
        )
        learner = Learner(replace(self.recipe, network=network), *self.caches, None)
        trainer = self.hardware.trainer(learner, [])
        trainer.fit(learner, itertools.count())
        if learner.best_weights:
            learner.network.load_state_dict(learner.best_weights)

        overlaps, accuracies = [], []
        for logits, _, batch in learner.to(trainer.strategy.root_device).validation_outputs():
            drawn, wanted = (logits > 0).float(), (batch.target > 0.5).float()
            overlaps.append(dice(drawn, wanted, batch.within))
            accuracies.append(((drawn == wanted) * batch.within).flatten(1).sum(1) / batch.within.flatten(1).sum(1))
        return Trial(
            float(torch.cat(overlaps).mean()),
            float(torch.cat(accuracies).mean()),
            _pass_s(learner.network.cpu().eval(), batch.inputs[:1].cpu()),
            sum(weight.numel() for weight in learner.network.parameters()),
        )


def _pass_s(network: torch.nn.Module, patch: torch.Tensor) -> float:
    times_s = []
    with torch.no_grad():
        for _ in range(3):
            started = time.process_time()
            network(patch)
            times_s.append(time.process_time() - started)
    return min(times_s)


def _take_share(counter: Any, gpus: int, threads: int) -> None:
    """Give a worker its part of the cores and, in turn, one of the GPUs."""
    torch.set_num_threads(threads)
    with counter.get_lock():
        number, counter.value = counter.value, counter.value + 1
    if gpus:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible[number % gpus]
