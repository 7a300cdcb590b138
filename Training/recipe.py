"""A recipe: everything that decides what a training run learns."""

from dataclasses import asdict, dataclass, fields, replace
from math import ceil
from typing import Any

from LungNoduleSegLib import InputError
from LungNoduleSegLib.inference.model_folder import DETECTOR, Decision, Network
from LungNoduleSegLib.inference.patch import PatchSpec

from .detection.settings import Detection


def _require_choice(key: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise InputError(f"{key} should be one of {', '.join(choices)}, not {value!r}")


def _require_shares(section: Any, name: str) -> None:
    for key in (f.name for f in fields(section) if f.name.endswith("_share")):
        if not 0 <= getattr(section, key) <= 1:
            raise InputError(f"{name}.{key} should be from 0 to 1, not {getattr(section, key)}")


@dataclass(frozen=True)
class Data:
    credit: str
    weight_by_readers: tuple[float, float, float, float]
    """How often a nodule that 1, 2, 3 or 4 readers outlined is drawn."""
    miss_share: float
    """Patches whose click hits no nodule."""
    mass_share: float
    """Patches of a synthetic mass. They need background scans."""
    correction_share: float
    """Patches that get include and exclude clicks on the network's own errors."""
    blocks_per_background: int
    """Nodule-free blocks cut from each background scan."""
    masses_per_block: float = 0.125
    """Synthetic masses made in a background scan, for each of those blocks."""
    smallest_mm3: float = 0.0
    """Smaller nodules are left out of training and validation."""
    held_out_buckets: tuple[int, ...] = ()
    """Training patients in these buckets (3 to 9) are left out, to settle choices on."""
    held_out_patients: tuple[str, ...] = ()
    source: str = "blocks"
    """Nodule "blocks", or whole "slices", which Training/prepare.py makes."""
    folds: int = 0
    """Cross-validate over this many folds of the training patients, with a model for each; 0 trains one model."""

    def __post_init__(self) -> None:
        _require_shares(self, "data")
        _require_choice("data.source", self.source, "blocks", "slices")
        if min(self.weight_by_readers) < 0 or not any(self.weight_by_readers):
            raise InputError("data.weight_by_readers should have a weight above 0, and none under 0")
        if not set(self.held_out_buckets) <= set(range(3, 10)):
            raise InputError(f"data.held_out_buckets should be from 3 to 9, not {list(self.held_out_buckets)}")
        if self.folds and self.folds < 3:
            raise InputError(f"data.folds should be 0, or 3 or more, not {self.folds}")


@dataclass(frozen=True)
class Augmentation:
    """Each share is the chance that its change applies."""

    resample_share: float
    """Rotate and scale, which leaves the scan's own grid."""
    scale: tuple[float, float]
    tilt_degrees: float
    thicken_share: float
    """Average thin slices into thicker ones, of up to 5 mm."""
    cut_share: float
    """End the scan inside the patch."""
    fade_share: float
    """Lower the nodule's contrast towards ground-glass."""
    sharpness_share: float
    noise_share: float
    noise_hu: float
    shift_hu: float
    hollow_share: float = 0.0
    """Give the nodule a cavity, if it is thick enough for one."""
    magnify_share: float = 0.0
    """Tell the network that a large nodule is 30 to 110 mm wide, to show it masses with real texture."""
    slab_share: float = 0.0
    """Keep only 1 to 5 slices of the scan."""
    enabled: bool = True
    flips: tuple[bool, bool, bool] = (True, True, True)
    """Across slices, top to bottom, and left to right."""
    transpose: bool = True
    turn_degrees: tuple[float, float] = (0.0, 90.0)
    """The rotation within slices."""
    stretch: float = 0.06
    """The deviation of each axis's own scale, as a logarithm."""
    move_pixels: int = 0
    """The most that a patch is shifted within slices."""
    blur_share: float = 0.0
    """A Gaussian of 3 pixels."""
    sharpen_share: float = 0.0
    """A 3 x 3 kernel of -0.55 with 5.4 in its centre."""

    def __post_init__(self) -> None:
        _require_shares(self, "augmentation")
        if min(self.scale) <= 0 or min(self.stretch, self.move_pixels, self.shift_hu) < 0:
            raise InputError("augmentation.scale should be above 0, and stretch, move_pixels and shift_hu not under 0")


@dataclass(frozen=True)
class Loss:
    """The weight of each term."""

    dice: float
    """A form of Dice that suits soft targets."""
    cross_entropy: float
    nodule: float
    soft_dice: float = 0.0
    """The usual form, 1 - (2 |CS| + 1) / (|C| + |S| + 1)."""
    squared_error: float = 0.0
    side_outputs: float = 1.0
    """Each further output (deep supervision, or the complementary label), beside the result's 1."""

    def __post_init__(self) -> None:
        if min(asdict(self).values()) < 0 or not (
            self.dice or self.cross_entropy or self.soft_dice or self.squared_error
        ):
            raise InputError("loss should weigh at least one of the mask's terms above 0, and none under 0")


@dataclass(frozen=True)
class Schedule:
    steps: int
    """0 leaves it to `epochs`."""
    batch: int
    """Patches in one step, over all processes."""
    learning_rate: float
    weight_decay: float
    """With "adam" and "sgd" this is an L2 term of the loss."""
    warmup_share: float
    validate_every: int
    """In steps; 0 is once an epoch."""
    epochs: int = 0
    """An epoch draws as many patches as there are examples."""
    accumulate: int = 1
    """Each process takes its part of a batch in this many pieces, to save memory."""
    optimiser: str = "adamw"
    momentum: float = 0.9
    """SGD's momentum, or Adam's first beta."""
    decay: str = "linear"
    """The rate is "constant", "halving", or "linear" down to zero at the last step or the time budget's end."""
    halve_every: int = 10
    """In validations."""
    clip_norm: float = 1.0
    """The longest gradient; 0 leaves it alone."""
    patience: int = 0
    """Stop after this many validations without a lower loss, and keep the best weights; 0 never stops early."""

    def __post_init__(self) -> None:
        _require_shares(self, "schedule")
        _require_choice("schedule.optimiser", self.optimiser, "adamw", "adam", "sgd")
        _require_choice("schedule.decay", self.decay, "linear", "halving", "constant")
        if negative := [key for key, value in asdict(self).items() if not isinstance(value, str) and not value >= 0]:
            raise InputError(f"schedule.{negative[0]} should not be under 0")
        if min(self.steps or self.epochs, self.batch, self.accumulate, self.halve_every) < 1:
            raise InputError("schedule.steps (or epochs), batch, accumulate and halve_every should be at least 1")
        if self.momentum >= 1:
            raise InputError(f"schedule.momentum should be under 1, not {self.momentum}")

    def in_steps(self, examples: int) -> "Schedule":
        """With epochs turned into steps, for a training set of this size."""
        epoch = ceil(examples / self.batch)
        return replace(self, steps=self.steps or self.epochs * epoch, validate_every=self.validate_every or epoch)

    def piece(self, processes: int) -> int:
        """The patches in one pass through the network."""
        if self.batch % (self.accumulate * processes):
            raise InputError(
                f"schedule.batch ({self.batch}) should be a multiple of schedule.accumulate ({self.accumulate}) "
                f"times the number of processes ({processes})."
            )
        return self.batch // (self.accumulate * processes)


@dataclass(frozen=True)
class Recipe:
    name: str
    network: Network
    patch: PatchSpec
    decision: Decision
    data: Data
    augmentation: Augmentation
    loss: Loss
    schedule: Schedule
    seed: int = 0
    detection: Detection | None = None

    def __post_init__(self) -> None:
        if (self.network.architecture == DETECTOR) != bool(self.detection):
            raise InputError(f"the table `detection` and the architecture {DETECTOR!r} go together")
        if self.detection and (
            self.data.folds or self.patch.channels != ("ct",) or any(n % 4 for n in self.patch.shape)
        ):
            raise InputError("a detector takes no folds and only the CT, in patches whose sides are multiples of 4")
        if self.seed < 0:
            raise InputError(f"seed should not be under 0, as {self.seed} is")
        if self.data.source == "slices" and not self.patch.single_slice:
            raise InputError('data.source = "slices" needs a patch.shape of one slice')
        if self.data.source == "blocks" and (self.patch.whole_slice or self.patch.lung_mask):
            raise InputError('patch.whole_slice and patch.lung_mask need data.source = "slices"')
        if not self.patch.prompted and (self.data.miss_share or self.data.correction_share or self.loss.nodule):
            raise InputError("without patch.prompted, data.miss_share, correction_share and loss.nodule should be 0")
