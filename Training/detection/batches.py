"""The detector's batches: nodules, false peaks and plain tissue, all cut and augmented in the same way."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from LungNoduleSegLib.detection.sweep import CELL_VOXELS
from LungNoduleSegLib.geometry import box
from LungNoduleSegLib.inference.patch import Grid

from ..data.appearance import restyled
from ..data.batches import Batch, Batches
from ..data.cache import Cache
from ..data.example import Example
from ..data.view import View, thickened, varied
from ..recipe import Recipe
from .examples import BLOCK_BORDER_MM, IGNORED, RIM

PEAK = np.dtype([("example", "<i8"), ("index", "<i8", 3), ("logit", "<f8")])

_BLOCK_MM = 45.0
_IN_NODULE = (IGNORED + RIM) / 2 / 255
_HARD_LOGIT = -3.0
"""False peaks above this are drawn about equally often: the highest are often nodules that nobody outlined."""


class DetectorBatches(Batches):
    """Targets are by cell. `target` is 1 in a nodule's middle and falls to 0; `within` leaves out what is ignored."""

    def __init__(self, cache: Cache, recipe: Recipe) -> None:
        super().__init__(cache, recipe)
        assert recipe.detection
        self._settings = recipe.detection
        self._is_scan = cache.entries["kind"] == "normal"
        self._plain_odds = self._by_source(self._is_scan, cache.entries["misses"] > 0)
        self.use(np.empty(0, PEAK))

    def use(self, peaks: np.ndarray) -> None:
        """Draw hard cases from these false peaks from now on."""
        self.peaks = peaks
        self._peak_odds = self._by_source(
            self._is_scan[peaks["example"]], 1 / (1 + np.exp(_HARD_LOGIT - peaks["logit"]))
        )

    def random(self, rng: np.random.Generator, device: torch.device, size: int | None = None) -> Batch:
        spec, settings = self._recipe.patch, self._recipe.augmentation
        patches = []
        for _ in range(size or self._recipe.schedule.batch):
            hit = rng.random() < self._settings.nodule_share or not self._plain_odds.any()
            example, point = self._nodule(rng) if hit else self._other(rng)
            if settings.enabled and rng.random() < settings.thicken_share:
                example, point = thickened(example, point, rng)
            offset = rng.triangular(-1, 0, 1, 3) * self._settings.offset_mm / example.spacing_mm
            view = self._view(example, point + (np.rint(offset) if rng.random() < 0.5 else offset))
            view = varied(view, point, spec, settings, rng) if settings.enabled else view
            patch = view.sample(example, spec, device)
            patch[1] = patch[1] if hit else patch[1].clamp(max=IGNORED / 255)
            if settings.enabled:
                patch[0] = restyled(patch[0], (patch[1] > _IN_NODULE).float(), settings, rng)
            patches.append(patch)
        return self._by_cell(patches)

    def first_looks(self, numbers: range, device: torch.device) -> Batch:
        spec, examples = self._recipe.patch, map(self._cache.__getitem__, numbers)
        return self._by_cell([self._view(e, e.hits[0]).sample(e, spec, device) for e in examples])

    def _nodule(self, rng: np.random.Generator) -> tuple[Example, np.ndarray]:
        example = self._cache[rng.choice(len(self._hit_odds), p=self._hit_odds)]
        return example, example.hits[0]

    def _other(self, rng: np.random.Generator) -> tuple[Example, np.ndarray]:
        if len(self.peaks) and rng.random() < self._settings.mined_share:
            number, point, _ = self.peaks[rng.choice(len(self.peaks), p=self._peak_odds)]
            example = self._cache[number]
        else:
            example = self._cache[number := rng.choice(len(self._plain_odds), p=self._plain_odds)]
            point = rng.choice(example.misses)
        # A scan is cut down to a block, so that an edge in view says nothing of the label.
        start, stop = np.zeros(3, int), np.array(example.hu.shape)
        if self._is_scan[number]:
            before_mm = _BLOCK_MM / 2 + rng.triangular(-1, 0, 1, 3) * (_BLOCK_MM / 2 - BLOCK_BORDER_MM)
            start = np.maximum(point - before_mm / example.spacing_mm, 0).astype(int)
            stop = start + np.ceil(_BLOCK_MM / example.spacing_mm)
        part = box(start, stop)
        ignored = (example.target[part] > 0) * np.uint8(255)
        return replace(example, hu=example.hu[part], target=ignored), point - start

    def _view(self, example: Example, centre: np.ndarray) -> View:
        spec = self._recipe.patch
        step = np.array(spec.finest_mm) / example.spacing_mm
        return View.of(Grid(centre - step * (np.array(spec.shape) // 2), step, spec.shape), example)

    def _by_source(self, from_scan: np.ndarray, weights: np.ndarray) -> np.ndarray:
        share = self._settings.scan_share
        groups = ((weights * from_scan, share + 1e-9), (weights * ~from_scan, 1 - share + 1e-9))
        odds = np.sum([part * group / (group.sum() or 1) for group, part in groups], axis=0)
        return odds / (np.sum(odds) or 1)

    def _by_cell(self, patches: list[Tensor]) -> Batch:
        hu, marks, within = torch.stack(patches).split(1, dim=1)
        middle = functional.avg_pool3d((marks - _IN_NODULE).clamp(min=0), CELL_VOXELS).square()
        highest = middle.amax((2, 3, 4), keepdim=True)
        target = middle / highest.clamp(min=1e-12)
        free = functional.avg_pool3d(within * (marks < IGNORED / 510), CELL_VOXELS) > 0.7
        inputs = self._recipe.patch.windowed(hu).contiguous(memory_format=torch.channels_last_3d)
        return Batch(inputs, target, (free | (target > 0)).float(), (highest.flatten() > 0).float(), [], [])
