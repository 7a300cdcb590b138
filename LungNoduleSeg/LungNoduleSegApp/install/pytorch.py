"""PyTorch, which only a GPU needs.

This installs what Slicer's PyTorch extension would, by the same tool, so that other extensions find what they expect:
torch and torchvision, in the build that light-the-torch picks for the NVIDIA driver. That extension's own call
holds the window until it ends.
"""

import importlib.util
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import slicer

import LungNoduleSegLib as lns

from .installation import ADVICE, Installation, Step, keep_installed, pip_step, user_agrees

_INSTALLING = "Installing PyTorch… You can go on working, but leave Slicer open."
_QUESTION = (
    "Download and install PyTorch, to run the network on the NVIDIA GPU?\n\n"
    "It is several gigabytes. You can go on working meanwhile, but leave Slicer open. "
    "It changes none of Slicer's own packages, and no scan leaves this computer."
)


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def has_nvidia_driver() -> bool:
    """As light-the-torch decides it. Without this program it would fetch a build that uses no GPU."""
    return shutil.which("nvidia-smi") is not None


def set_up_gpu(say: Callable[[str], None]) -> None:
    """Ask, then install in the background. `say` hears how it goes, also after this has returned."""
    try:
        if not has_nvidia_driver():
            say("No NVIDIA driver was found, so the network runs on the CPU.")
        elif Installation.running and Installation.running.package == "torch":
            say(_INSTALLING)
        elif has_torch():
            say("PyTorch is installed. The network uses the GPU if PyTorch finds it.")
        elif user_agrees(_QUESTION):
            _install(say)
    except lns.InputError as error:
        say(str(error))


def _install(say: Callable[[str], None]) -> None:
    # light-the-torch needs an older pip than Slicer's. Both go into a folder that `-m` searches first.
    folder = tempfile.mkdtemp(dir=slicer.app.temporaryPath)
    command = [sys.executable, "-m", "light_the_torch", "install", "--only-binary=:all:", keep_installed()]
    steps: list[Step] = [
        pip_step(f"--target={folder}", "light-the-torch>=0.8"),
        partial(
            slicer.util.launchConsoleProcess,
            [*command, "torch>=2.6", "torchvision"],
            useStartupEnvironment=False,
            cwd=folder,
        ),
    ]

    def finish(installation: Installation) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        failure = f"PyTorch could not be installed. {ADVICE}\n{installation.last_error}".strip()
        say("PyTorch is installed. Restart Slicer to use the GPU." if has_torch() else failure)

    say(_INSTALLING)
    Installation("torch", steps, finish)
