"""A model is a folder: its card (model.json) and its graph with the weights (model.onnx). Nothing is unpickled."""

import json
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..records import from_mapping
from .patch import PatchSpec

FORMAT = 1
CARD, WEIGHTS = "model.json", "model.onnx"
DETECTOR = "detector"
"""The shipped detector's name, and every detector's architecture."""
MASS = "mass"
"""The shipped model for lesions over 30 mm."""
SHIPPED = Path(__file__).resolve().parents[1] / "models"


@dataclass(frozen=True)
class Network:
    architecture: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Decision:
    """How the network's outputs become a mask or a refusal."""

    threshold: float
    """The probability above which a voxel is in the mask."""
    mirrors: int
    """How many mirror images of the last patch are averaged, from 1 to 8."""
    refuse_below: float
    """A nodule score under this is "no nodule here"."""
    doubt_below: float
    """A score under this marks the result as doubtful."""
    hand_over_masses: bool = False
    """The shipped model `MASS` takes over when the lesion turns out to be one, and lies against an organ."""
    recentre: bool = True
    """Look again with the lesion centred. Only that look is mirrored, and with it the click's place matters less."""

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise InputError(f"decision.threshold should be between 0 and 1, not {self.threshold}")
        if not 1 <= self.mirrors <= 8:
            raise InputError(f"decision.mirrors should be from 1 to 8, not {self.mirrors}")
        if not 0 <= min(self.refuse_below, self.doubt_below) <= max(self.refuse_below, self.doubt_below) <= 1:
            raise InputError("decision.refuse_below and doubt_below should be from 0 to 1")


@dataclass(frozen=True)
class Card:
    format: int
    name: str
    network: Network
    inputs: tuple[str, ...]
    patch: PatchSpec
    decision: Decision
    credit: str
    validation: dict[str, Any]
    training: dict[str, Any]
    recipe: dict[str, Any]
    seed: int
    training_patients: tuple[str, ...]
    weights_sha256: str
    tensors: dict[str, tuple[int, str]]
    """Each weight's byte offset in model.onnx and its numpy type, so that PyTorch can read it with no ONNX parser."""

    def require(self, *, detector: bool) -> None:
        """Refuse a model of the other kind."""
        if detector and self.network.architecture != DETECTOR:
            raise InputError(f"The model {self.name!r} outlines a nodule from a click, and cannot search a scan.")
        if not detector and self.network.architecture == DETECTOR:
            raise InputError(
                f"The model {self.name!r} searches whole scans and draws no outline; choose another, such as 'default'."
            )

    def write(self, folder: Path) -> None:
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in asdict(self).items())
        (folder / CARD).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def shipped_models() -> list[str]:
    """The names of the models that come with the package, the default first."""
    return sorted((card.parent.name for card in SHIPPED.glob(f"*/{CARD}")), key=lambda name: (name != "default", name))


def find_folder(model: str | Path) -> Path:
    """A shipped model's folder by its name, or the folder given."""
    if isinstance(model, str) and model in shipped_models():
        return SHIPPED / model
    folder = Path(model)
    if not folder.is_dir():
        raise InputError(f"There is no model {str(model)!r}; give a folder or one of: {', '.join(shipped_models())}.")
    for name in (CARD, WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(f"{folder} is not a model folder: it has no {name}.")
    return folder


def read_card(folder: Path) -> Card:
    try:
        table = json.loads((folder / CARD).read_bytes())
        if not isinstance(table, dict) or not isinstance(table.get("format"), int):
            raise InputError("it is not a LungNoduleSeg model card")
        if table["format"] > FORMAT:
            raise InputError(f"it has format {table['format']}, newer than this release's {FORMAT}; upgrade to use it")
        card = from_mapping(Card, table)
        if card.inputs != card.patch.channels:
            raise InputError(f"its inputs are {', '.join(card.inputs)}, not {', '.join(card.patch.channels)}")
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / CARD} cannot be used: {error}.") from error
    return card


def read_weights(folder: Path, card: Card) -> bytes:
    try:
        weights = (folder / WEIGHTS).read_bytes()
    except OSError as error:
        raise InputError(f"{folder / WEIGHTS} cannot be read: {error.strerror}.") from error
    if sha256(weights).hexdigest() != card.weights_sha256:
        raise InputError(f"{folder / WEIGHTS} is damaged or belongs to another model: its checksum is not the card's.")
    return weights
