"""Batches of augmented patches, and the corrections that a user would add to them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from LungNoduleSegLib.inference.patch import INPUTS, PatchSpec
from LungNoduleSegLib.nodule import Clicks

from ..recipe import Recipe
from .appearance import hollowed, restyled
from .cache import Cache
from .view import View, first_grid, magnified, random_grid, thickened, varied


@dataclass
class Batch:
    inputs: Tensor
    target: Tensor
    within: Tensor
    """1 where the patch lies within the scan. Nothing is learnt elsewhere."""
    is_nodule: Tensor
    clicks: list[Clicks]
    steps_mm: list[np.ndarray]

    def correct(self, number: int, drawn: np.ndarray, spec: PatchSpec, rng: np.random.Generator) -> None:
        """Click on up to three errors of the mask `drawn` for one patch, the larger ones by preference."""
        wanted, clicks = (self.target[number, 0] > 0.5).cpu().numpy(), self.clicks[number]
        wrong = (drawn != wanted) & (self.within[number, 0] > 0).cpu().numpy()
        if not wrong.any():
            return
        places = np.argwhere(wrong)
        weight = ndimage.uniform_filter(wrong.astype(np.float32), 3)[wrong].astype(float) ** 4
        chosen = places[rng.choice(len(places), rng.choice([1, 1, 2, 2, 3]), p=weight / weight.sum())]
        missing = wanted[tuple(chosen.T)]
        clicks = replace(clicks, include=chosen[missing], exclude=chosen[~missing])
        self.inputs[number, 1 : len(INPUTS)] = torch.from_numpy(spec.prompts(clicks, self.steps_mm[number]))


class Batches:
    """Draws patches from a cache. The same random generator gives the same batch, so a resumed run repeats nothing."""

    def __init__(self, cache: Cache, recipe: Recipe) -> None:
        self._cache, self._recipe = cache, recipe
        kinds, has_misses = cache.entries["kind"], cache.entries["misses"] > 0
        by_readers = np.take(recipe.data.weight_by_readers, cache.entries["readers"] - 1, mode="clip")
        mass_share = recipe.data.mass_share
        self._hit_odds = _mixed([(by_readers * (kinds == "nodule"), 1 - mass_share), (kinds == "mass", mass_share)])
        self._miss_odds = _mixed([(has_misses & (kinds == "nodule"), 0.4), (kinds == "normal", 0.6)])

    def random(self, rng: np.random.Generator, device: torch.device, size: int | None = None) -> Batch:
        spec, settings = self._recipe.patch, self._recipe.augmentation
        patches = []
        for _ in range(size or self._recipe.schedule.batch):
            hit = rng.random() >= self._recipe.data.miss_share or not self._miss_odds.any()
            example = self._cache[rng.choice(len(self._hit_odds), p=self._hit_odds if hit else self._miss_odds)]
            click = rng.choice(example.hits if hit else example.misses).copy()
            if spec.single_slice:
                # Any slice of the nodule, or one just beyond, where the network must learn that it has ended.
                click[0] = rng.integers(
                    max(example.corners[0, 0] - 1, 0), min(example.corners[1, 0] + 1, len(example.hu))
                )
            if settings.enabled and rng.random() < settings.thicken_share:
                example, click = thickened(example, click, rng)
            if settings.enabled and settings.magnify_share and rng.random() < settings.magnify_share and hit:
                example = magnified(example, rng)
            view = View.of(random_grid(example, click, hit, spec, rng), example)
            view = varied(view, click, spec, settings, rng) if settings.enabled else view
            patch = view.sample(example, spec, device)
            if settings.enabled:
                if hit and settings.hollow_share and rng.random() < settings.hollow_share:
                    patch[0] = hollowed(patch[0], patch[1], view.step_mm, rng)
                patch[0] = restyled(patch[0], patch[1], settings, rng)
            patches.append((patch, view, click + rng.uniform(-0.5, 0.5, 3) * rng.integers(2), hit))
        return self._batch(patches)

    def first_looks(self, numbers: range, device: torch.device) -> Batch:
        """What inference first sees of some examples, with no augmentation."""
        spec, patches = self._recipe.patch, []
        for example in map(self._cache.__getitem__, numbers):
            view = View.of(first_grid(example, example.hits[0], spec), example)
            patches.append((view.sample(example, spec, device), view, example.hits[0], True))
        return self._batch(patches)

    def every_first_look(self, size: int, device: torch.device) -> Iterator[Batch]:
        count = len(self._cache.entries)
        return (self.first_looks(range(first, min(first + size, count)), device) for first in range(0, count, size))

    def _batch(self, patches: list[tuple[Tensor, View, np.ndarray, bool]]) -> Batch:
        spec = self._recipe.patch
        hu, target, within = torch.stack([patch for patch, *_ in patches]).split(1, dim=1)
        clicks = [Clicks(view.to_patch(click)) for _, view, click, _ in patches]
        steps_mm = [view.step_mm for _, view, *_ in patches]
        channels = [ct := spec.windowed(hu)]
        if spec.filters:
            channels[0] = _stacked(map(spec.filtered, ct[:, 0].cpu().numpy()), hu.device)[:, None]
        if spec.prompted:
            channels.append(_stacked(map(spec.prompts, clicks, steps_mm), hu.device))
        if spec.mixture_components:
            channels.append(_stacked(map(spec.posteriors, ct[:, 0].cpu().numpy()), hu.device))
        inputs = torch.cat(channels, dim=1).contiguous(memory_format=torch.channels_last_3d)
        is_nodule = torch.tensor([float(hit) for *_, hit in patches], device=hu.device)
        return Batch(inputs, target, within, is_nodule, clicks, steps_mm)


def _stacked(arrays: Iterator[np.ndarray], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(list(arrays))).to(device)


def _mixed(groups: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """Probabilities that give each group of weights its share. An empty group's share goes to the others."""
    odds = np.sum([share * weights / (weights.sum() or 1) for weights, share in groups], axis=0)
    return odds / (odds.sum() or 1)
