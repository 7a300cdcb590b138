"""The output folder, and its notes of finished work. A note is written last, so whatever it lists is whole."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from LungNoduleSegLib import InputError, __version__
from LungNoduleSegLib.io import check_output, new_file

NOTES = ".preparation"


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def scratch(self) -> Path:
        return self.path / NOTES / "scratch"

    def recall(self, name: str) -> Any:
        """A note, or None."""
        try:
            return json.loads(self._note(name).read_bytes())
        except FileNotFoundError:
            return None

    def note(self, name: str, value: object) -> None:
        with new_file(self._note(name), overwrite=True) as temporary:
            temporary.write_bytes(json.dumps(value).encode())

    def forget(self, name: str) -> None:
        self._note(name).unlink(missing_ok=True)

    def _note(self, name: str) -> Path:
        return self.path / NOTES / f"{name}.json"


@contextmanager
def claimed(path: Path, source: Path) -> Iterator[Folder]:
    """Hold a folder that is new, empty, or prepared before from the same source, and clear what a kill left in it."""
    if path.exists() and not (path / NOTES).is_dir() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"The output {path} exists and was not made by this command; name a new or empty folder.")
    check_output(path / NOTES / "lock", overwrite=True)
    (path / NOTES).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / NOTES / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is preparing {path}.") from None
    with lock:
        folder = Folder(path)
        if (earlier := folder.recall("source")) not in (None, str(source)):
            raise InputError(f"{path} was prepared from {earlier}; name a new folder for another source.")
        for leftover in path.rglob(".partial-*"):
            leftover.unlink()
        shutil.rmtree(folder.scratch, ignore_errors=True)
        folder.scratch.mkdir(exist_ok=True)
        yield folder


def fingerprint(files: Iterable[Path], *settings: object) -> str:
    """Changes when a file, a setting or this software's version does."""
    return sha256(repr(([_state(file) for file in files], settings, __version__)).encode()).hexdigest()


def _state(file: Path) -> tuple[str, int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None  # Reading it will name the cause.
    return str(file), status.st_size, status.st_mtime_ns
