"""ONNX Runtime, which the network and the search need."""

import importlib.util

import LungNoduleSegLib as lns
from LungNoduleSegLib.progress import Progress

from ..worker import Job
from .installation import ADVICE, Installation, keep_installed, pip_step, user_agrees

_PACKAGE = "onnxruntime"
_STEP = f"Installing {_PACKAGE}"
_WITHOUT = "The logistic mixture and the Lungs effect work without it."
_MISSING = f"The nodule network needs the package {_PACKAGE}, which is not installed. {_WITHOUT}"
_QUESTION = (
    f"The nodule network needs the Python package {_PACKAGE}. Download and install it now?\n\n"
    "This is done once. It changes none of Slicer's own packages, and no scan leaves this computer."
)


def has_runtime() -> bool:
    return importlib.util.find_spec(_PACKAGE) is not None


def require_runtime() -> None:
    if not has_runtime():
        raise lns.InputError(_MISSING)


def install_runtime() -> Job | None:
    """Ask, then install in the background. None if there is nothing to install. Cancel only stops the wait."""
    installation = Installation.running
    if installation is None or installation.package != _PACKAGE:
        importlib.invalidate_caches()
        if has_runtime():
            return None
        if not user_agrees(_QUESTION):
            raise lns.InputError(_MISSING)
        installation = Installation(_PACKAGE, [pip_step(keep_installed(), f"{_PACKAGE}>=1.23")])

    def wait(report: Progress) -> None:
        while not installation.ended.wait(0.05):
            report(0, _STEP)

    def finish(_: None) -> None:
        if not has_runtime():
            failure = f"{_PACKAGE} could not be installed. {ADVICE} {_WITHOUT}\n{installation.last_error}"
            raise lns.InputError(failure.strip())

    return Job(_STEP, wait, finish)
