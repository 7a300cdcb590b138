"""Runs pip in processes of its own, and keeps every package that is already installed at its version."""

import importlib
import importlib.metadata
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, ClassVar

import slicer

import LungNoduleSegLib as lns

Step = Callable[..., Any]
"""Starts a process. It takes `blocking`, `logCallback` and `completedCallback`, as Slicer's own functions do."""

ADVICE = "Check the internet connection, and that you may write to Slicer's folder."


class Installation:
    """Runs the steps in turn until one fails. It cannot be cancelled: an interrupted pip can leave half a package."""

    running: ClassVar["Installation | None"] = None

    def __init__(
        self, package: str, steps: Sequence[Step], on_end: Callable[["Installation"], None] = lambda _: None
    ) -> None:
        self.package, self._steps, self._on_end = package, list(steps), on_end
        self.ended, self.last_error = threading.Event(), ""
        Installation.running = self
        self._go_on(0)

    def _go_on(self, status: int) -> None:
        if status == 0 and self._steps:
            try:
                self._steps.pop(0)(blocking=False, logCallback=self._read, completedCallback=self._go_on)
                if not slicer.app.testingEnabled():  # There pip_install blocks, and calls nothing back.
                    return
            except (OSError, RuntimeError, CalledProcessError) as error:
                self.last_error = str(error)
        Installation.running = None
        importlib.invalidate_caches()
        self.ended.set()
        self._on_end(self)

    def _read(self, line: str) -> None:
        if line.startswith("ERROR"):
            self.last_error = line


def user_agrees(question: str) -> bool:
    """Two pips at once would damage each other's work, so this refuses while one runs."""
    import slicer.packaging

    if Installation.running or slicer.packaging.isPipInstallInProgress():
        raise lns.InputError("Another Python package is being installed. Try again when that has ended.")
    return slicer.util.confirmOkCancelDisplay(question, "LungNoduleSeg")


def pip_step(*arguments: str) -> Step:
    import slicer.packaging

    return partial(slicer.packaging.pip_install, ["--only-binary=:all:", *arguments], show_progress=False)


def keep_installed() -> str:
    """The option that forbids pip to change any installed package."""
    found = {package.name: package.version for package in reversed(list(importlib.metadata.distributions()))}
    pins = Path(slicer.app.temporaryPath) / "LungNoduleSeg-constraints.txt"
    pins.write_text("".join(f"{name}=={version}\n" for name, version in found.items() if name), encoding="utf-8")
    return f"--constraint={pins}"
