"""The files that a volume was loaded from."""

from __future__ import annotations

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import slicer

import LungNoduleSegLib as lns


def stacked_files(node: Any) -> tuple[str, ...]:
    """The files of a volume that Add Data stacked, one a slice. The DICOM module keeps no such list."""
    storage, slices = node.GetStorageNode(), node.GetImageData().GetDimensions()[2]
    if not storage or storage.GetNumberOfFileNames() != slices or node.GetAttribute("DICOM.instanceUIDs"):
        return ()
    return tuple(storage.GetFullNameFromNthFileName(n) for n in range(slices))


@lru_cache(maxsize=8)
def require_even_steps(files: tuple[str, ...]) -> None:
    """Add Data spreads the slices evenly between the first and the last, wherever they were taken."""
    from LungNoduleSegLib.io import has_uneven_slices

    if has_uneven_slices(files):
        raise lns.InputError(
            "A slice of this scan is missing, or its slices are unevenly spaced, so Add Data has distorted it."
            " Load it with Add DICOM Data."
        )


class Source:
    """Made on the main thread; `provenance` suits a worker."""

    def __init__(self, node: Any, *, is_regular: bool) -> None:
        database, uids = getattr(slicer, "dicomDatabase", None), (node.GetAttribute("DICOM.instanceUIDs") or "").split()
        names = [database.fileForInstance(uid) for uid in uids] if uids and database and database.isOpen else []
        self.is_in_slice_order = is_regular and all(names) and len(names) == node.GetImageData().GetDimensions()[2]
        """Whether the files are the volume's slices, one each and in its order."""
        if not (names and all(names)):
            storage = node.GetStorageNode()
            count = storage.GetNumberOfFileNames() if storage else 0
            names = [storage.GetFullNameFromNthFileName(n) for n in range(-1, count)] if storage else []
        self._files = [Path(name) for name in names if name]

    @cached_property
    def provenance(self) -> Any:
        from LungNoduleSegLib.io import provenance_of

        return provenance_of(self._files, resampled=not self.is_in_slice_order)
