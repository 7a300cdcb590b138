"""Scoring `find_nodules` on whole scans, as LUNA16 does, and on copies of them with nodules blended in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

import LungNoduleSegLib as lns
from LungNoduleSegLib.lungs import LUNGS

from ..blocks import Block
from .insertion import Graft, Host
from .scans import Finding, WholeScan

MISSED = -1.0
_NODULES_A_COPY = 20

Find = Callable[[lns.Volume], Sequence[lns.DetectedNodule]]


@dataclass(frozen=True)
class Target:
    patient: str
    diameter_mm: float
    texture: float
    score: float
    """Of the best detection on it, or `MISSED`."""
    block: str = ""


@dataclass
class Outcome:
    false_scores: list[list[float]] = field(default_factory=list)
    """For each untouched scan."""
    real: list[Target] = field(default_factory=list)
    inserted: list[Target] = field(default_factory=list)
    controls: list[Target] = field(default_factory=list)
    """Nodule-free tissue, blended in alike. A detection anywhere in the blended ball counts."""

    def false_per_scan(self, threshold: float) -> float:
        return float(np.mean([sum(score >= threshold for score in scores) for scores in self.false_scores]))

    def threshold_for(self, false_per_scan: float) -> float:
        """The lowest threshold that gives no more false positives than this."""
        scores = sorted((score for scores in self.false_scores for score in scores), reverse=True)
        allowed = int(false_per_scan * len(self.false_scores))
        return float(np.nextafter(scores[allowed], 2)) if allowed < len(scores) else 0.0


def found(targets: Sequence[Target], threshold: float) -> int:
    return sum(target.score >= threshold for target in targets)


def best_score(detections: Sequence[lns.DetectedNodule], point: np.ndarray, radius_mm: float) -> float:
    return max((one.score for one in detections if np.linalg.norm(one.point - point) <= radius_mm), default=MISSED)


def false_scores(detections: Sequence[lns.DetectedNodule], findings: Sequence[Finding]) -> list[float]:
    """The scores of the detections that lie on nothing that a reader marked."""
    return [one.score for one in detections if all(best_score([one], f.point, f.radius_mm) == MISSED for f in findings)]


def score_scans(
    scans: Sequence[WholeScan],
    find: Find,
    *,
    inserted: Sequence[Block] = (),
    known: Sequence[Block] = (),
    seed: int = 0,
) -> Outcome:
    """`inserted` are blended in, each once. `known` gives real nodules their texture.

    A scan that the search refuses, such as a crop with no lungs, is named and left out.
    """
    outcome, rng = Outcome(), np.random.default_rng(seed)
    textures, searched, steps_mm = {block.id: block.texture for block in known}, [], []
    for scan in tqdm(scans, "Searching scans", disable=None):
        volume = scan.volume()
        try:
            detections = find(volume)
        except lns.InputError as error:
            tqdm.write(f"{scan.id} is left out: {error}")
            continue
        searched.append(scan)
        steps_mm.append(volume.slices_first().spacing_mm[0])
        outcome.false_scores.append(false_scores(detections, scan.findings))
        for one in (finding for finding in scan.findings if finding.scored):
            score = best_score(detections, one.point, one.radius_mm)
            outcome.real.append(
                Target(scan.patient, 2 * one.radius_mm, textures.get(one.block, np.nan), score, one.block)
            )
    if not searched:
        raise lns.InputError("None of the whole scans to score can be searched.")

    controls: list[Graft] = []
    for number, blocks in tqdm(_dealt(inserted, steps_mm, rng), "Blending", disable=None if inserted else True):
        scan, grafts = searched[number], [Graft.of(block) for block in blocks]
        volume = scan.volume()
        lungs = np.isin(lns.Volume.of(lns.segment_lungs(volume)).slices_first().array, LUNGS)
        host = Host(volume.slices_first(), lungs, scan.findings)
        # Each copy gives its controls to the next, so that they too come from elsewhere.
        given, controls = controls, [plain for graft in grafts if (plain := host.plain_tissue(graft, rng))]
        placed = [(graft, host.insert(graft, rng)) for graft in (*grafts, *given)]
        detections = find(host.volume)
        for graft, point in placed:
            if point is None:
                continue
            if block := graft.block:
                score = best_score(detections, point, graft.radius_mm)
                outcome.inserted.append(Target(block.patient, 2 * graft.radius_mm, block.texture, score, block.id))
            else:
                score = best_score(detections, point, graft.outer_mm)
                outcome.controls.append(Target(scan.patient, 2 * graft.radius_mm, np.nan, score))
    return outcome


def _dealt(blocks: Sequence[Block], steps_mm: list[float], rng: np.random.Generator) -> list[tuple[int, list[Block]]]:
    """Copies of scans, each a scan's number and its blocks. A block goes where the slices are most like its own."""
    shares: dict[int, list[Block]] = {}
    for block in blocks:
        misfit = np.abs(np.log(np.divide(steps_mm, block.slice_step_mm)))
        shares.setdefault(int(rng.choice(np.flatnonzero(misfit <= misfit.min() + 0.05))), []).append(block)
    copies = []
    for number, share in shares.items():
        count = -(-len(share) // _NODULES_A_COPY)
        copies += [(number, share[first::count]) for first in range(count)]
    return [copies[n] for n in rng.permutation(len(copies))]
