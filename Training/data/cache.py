"""Examples packed into flat files, which training maps into memory instead of loading."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from LungNoduleSegLib import InputError

from .example import Example

FORMAT = 3
_ENTRY = np.dtype(
    [
        ("kind", "<U6"),
        ("readers", "<i4"),
        ("first_voxel", "<i8"),
        ("shape", "<i8", 3),
        ("spacing_mm", "<f8", 3),
        ("zoom", "<f8"),
        ("corners", "<i8", (2, 3)),
        ("first_click", "<i8"),
        ("hits", "<i8"),
        ("misses", "<i8"),
    ]
)
_FILES: dict[str, np.dtype] = {
    "hu": np.dtype("<i2"),
    "target": np.dtype(np.uint8),
    "clicks": np.dtype(("<i4", 3)),
    "entries": _ENTRY,
}


class Cache:
    """A sequence of examples. `entries` has a row for each, with its kind and its counts of readers and clicks."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._hu, self._target, self._clicks, self.entries = (
            np.asarray(np.memmap(folder / name, dtype, "r")) for name, dtype in _FILES.items()
        )

    def __getitem__(self, number: int) -> Example:
        entry = self.entries[number]
        span = slice(entry["first_voxel"], entry["first_voxel"] + entry["shape"].prod())
        hu, target = (flat[span].reshape(entry["shape"]) for flat in (self._hu, self._target))
        clicks = self._clicks[entry["first_click"] :][: entry["hits"] + entry["misses"]].astype(int)
        hits, misses = np.split(clicks, [entry["hits"]])
        return Example(hu, target, entry["spacing_mm"], entry["corners"], hits, misses, entry["zoom"])

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """Another process maps the same files, rather than being sent their contents."""
        return Cache, (self.folder,)


def packed(folder: Path, source: str, examples: Iterable[tuple[Example, dict[str, Any]]]) -> Cache:
    """The cache of a `source`. Runs may share a folder; `examples` is read only if it holds no whole such cache."""
    whole = folder / f"{FORMAT}-{source[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(whole.with_suffix(".lock")):
            if not whole.is_dir():
                _pack(unfinished := whole.with_suffix(".part"), examples)
                unfinished.rename(whole)
    except OSError as error:
        raise InputError(f"The data cannot be packed into {folder}: {error.strerror}.") from error
    return Cache(whole)


def _pack(folder: Path, examples: Iterable[tuple[Example, dict[str, Any]]]) -> None:
    folder.mkdir(exist_ok=True)
    voxels = clicks = 0
    with ExitStack() as stack:
        files = [stack.enter_context((folder / name).open("wb")) for name in _FILES]
        for example, notes in examples:
            points = np.vstack([example.hits, example.misses])
            geometry = (voxels, example.hu.shape, example.spacing_mm, example.zoom, example.corners)
            entry = (notes["kind"], notes.get("readers", 1), *geometry, clicks, len(example.hits), len(example.misses))
            parts = (np.round(example.hu.clip(max=32767)), example.target, points, [entry])
            for file, part, dtype in zip(files, parts, _FILES.values(), strict=True):
                file.write(np.asarray(part, dtype.base).tobytes())
            voxels, clicks = voxels + example.hu.size, clicks + len(points)
    if not voxels:
        raise InputError("None of the chosen outlines holds a voxel, so there is nothing to learn from or score.")
