"""Choosing between ONNX Runtime and PyTorch, and loading a model once."""

import ctypes
import importlib.util
import sys
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from ..errors import InputError, RuntimeUnavailableError
from .model_folder import CARD, MASS, WEIGHTS, Card, find_folder, read_card, read_weights

DEVICES = ("auto", "cpu", "cuda")
RUNTIMES = ("auto", "onnx", "torch")


class Runtime(Protocol):
    name: str
    device: str

    def __call__(self, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mask logits (n, 1, z, y, x) and nodule logits (n, 1) for float32 patches (n, channels, z, y, x)."""


@dataclass
class Model:
    card: Card
    weights: bytes
    runtime: Runtime
    may_leave_gpu: bool
    """The GPU was not asked for by name, so the CPU may take over when it fails."""

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def device(self) -> str:
        return self.runtime.device

    def for_masses(self) -> "Model":
        """The model that this one hands masses to, on the same device and runtime."""
        where = {} if self.may_leave_gpu else {"device": self.device, "runtime": self.runtime.name}
        return load_model(MASS, **where)

    def __call__(self, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            return self.runtime(patches)
        except RuntimeUnavailableError:
            if not self.may_leave_gpu or self.device == "cpu":
                raise
            self.runtime = _onnx(self.weights)
            return self.runtime(patches)


def load_model(model: str | Path = "default", *, device: str = "auto", runtime: str = "auto") -> Model:
    """A shipped model by name, or an exported one by folder. It is read again only when its files change."""
    for kind, value, choices in (("device", device, DEVICES), ("runtime", runtime, RUNTIMES)):
        if value not in choices:
            raise InputError(f"There is no {kind} {value!r}; choose from {', '.join(choices)}.")
    if device == "cuda" and runtime == "onnx":
        raise InputError("CUDA needs the torch runtime; ONNX Runtime runs on the CPU only.")
    folder = find_folder(model).resolve()
    stamps = tuple((found.st_mtime_ns, found.st_size) for found in map(Path.stat, (folder / CARD, folder / WEIGHTS)))
    return _load(folder, stamps, device, runtime)


@lru_cache(maxsize=8)
def _load(folder: Path, stamps: object, device: str, runtime: str) -> Model:
    card = read_card(folder)
    weights = read_weights(folder, card)
    if device == "cuda" or runtime == "torch":
        return Model(card, weights, _torch(card, weights, device), may_leave_gpu=False)
    if device == runtime == "auto" and has_cuda_driver() and importlib.util.find_spec("torch"):
        try:
            return Model(card, weights, _torch(card, weights, "cuda"), may_leave_gpu=True)
        except RuntimeUnavailableError:
            pass
    return Model(card, weights, _onnx(weights), may_leave_gpu=False)


@cache
def has_cuda_driver() -> bool:
    """Whether NVIDIA's driver is installed. Asking torch instead would cost more than a whole run on the CPU."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _onnx(weights: bytes) -> Runtime:
    try:
        from .onnx_runtime import OnnxRuntime
    except ImportError as error:
        raise RuntimeUnavailableError(
            f"The network needs the onnxruntime package ({error}). Install it, or use the mixture method."
        ) from error
    return OnnxRuntime(weights)


def _torch(card: Card, weights: bytes, device: str) -> Runtime:
    try:
        from .torch_runtime import TorchRuntime
    except (ImportError, OSError) as error:
        raise RuntimeUnavailableError(
            f"PyTorch cannot be imported ({error}). Install it, or leave the device and runtime at 'auto'."
        ) from error
    return TorchRuntime(card, weights, device)
