"""How every row of a cohort is segmented and exported."""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

from ..click import METHODS
from ..detection.find import JUDGE, require_threshold
from ..errors import InputError
from ..inference.model_folder import CARD, DETECTOR, find_folder, read_card, read_weights, shipped_models
from ..version import __version__

MASK, JSON, HTML, SEG, SR = ".nii.gz", ".json", ".html", ".seg.dcm", ".sr.dcm"
_ENDINGS = {"json": (JSON,), "html": (HTML,), "dicom": (SEG, SR)}


@dataclass(frozen=True)
class Settings:
    method: str = "network"
    model: str = "default"
    device: str = "auto"
    runtime: str = "auto"
    exports: tuple[str, ...] = ()
    """Any of "json", "html" and "dicom"."""
    detector: str = DETECTOR
    threshold: float | None = None
    """This and the detector are for rows with no point."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method {self.method!r}; choose {' or '.join(METHODS)}.")
        if unknown := sorted(set(self.exports) - _ENDINGS.keys()):
            raise InputError(f"There is no export {unknown[0]!r}; choose from {', '.join(_ENDINGS)}.")

    @property
    def endings(self) -> list[str]:
        """Of the files that each row gets."""
        return [MASK, *(ending for export in self.exports for ending in _ENDINGS[export])]

    def portable(self) -> Self:
        """The same settings for a worker with another working directory."""
        model = _portable(self.model) if self.method == "network" else self.model
        return replace(self, model=model, detector=_portable(self.detector))

    def fingerprint(self) -> str:
        """Changes with whatever could change a mask. A model that cannot be used is refused here, before any row."""
        card = _card(self.model, detector=False) if self.method == "network" else b""
        return f"{__version__} {self.method} {sha256(card).hexdigest()}"

    def search_fingerprint(self) -> str:
        """Changes with whatever else could change what a search finds."""
        require_threshold(self.threshold)
        cards = _card(self.detector, detector=True) + _card(JUDGE, detector=False)
        return f" {self.threshold} {sha256(cards).hexdigest()}"


def _portable(model: str) -> str:
    return model if model in shipped_models() else str(find_folder(model).resolve())


def _card(model: str, *, detector: bool) -> bytes:
    card = read_card(folder := find_folder(model))
    card.require(detector=detector)
    read_weights(folder, card)
    return (folder / CARD).read_bytes()
