"""What a folder holds, judged by each file's content and not by the folder's layout."""

import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

from LungNoduleSegLib import InputError
from LungNoduleSegLib.io.dicom_headers import Other, files_in, read_header
from LungNoduleSegLib.io.formats import image_extension

from ..lidc.marks import series_of_xml
from ..workers import in_parallel
from .folder import Folder, fingerprint
from .images import DicomSeries
from .scan import Skip

_FILES_PER_TASK = 1000
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".7z")


@dataclass
class Survey:
    series: list[DicomSeries] = field(default_factory=list)
    images: list[Path] = field(default_factory=list)
    """NIfTI, NRRD and MetaImage files."""
    xml: dict[str, list[Path]] = field(default_factory=dict)
    """LIDC's reading files, by series."""
    skipped: list[Skip] = field(default_factory=list)


def survey(source: Path, folder: Folder, workers: int) -> Survey:
    files = [file for file in files_in(source, nested=True) if _wanted(file, source, folder.path)]
    neighbours = [list(group) for _, group in groupby(files, lambda file: file.parent)]
    tasks = [group[n : n + _FILES_PER_TASK] for group in neighbours for n in range(0, len(group), _FILES_PER_TASK)]
    results = in_parallel(partial(_identify_all, folder), tasks, workers, "Finding scans")

    found, series = Survey(), defaultdict(list)
    for file, (kind, detail) in zip(files, (pair for result in results for pair in result), strict=True):
        if kind == "ct":
            series[detail].append(file)
        elif kind == "image":
            found.images.append(file)
        elif kind == "xml":
            found.xml.setdefault(detail, []).append(file)
        elif kind in ("unusable", "unreadable"):
            found.skipped.append((str(file), detail))
    found.series = [DicomSeries(uid, slices) for uid, slices in series.items()]
    return found


def _wanted(file: Path, source: Path, out: Path) -> bool:
    """Hidden files are a system's own, such as the "._" twins that macOS leaves in archives."""
    return not file.is_relative_to(out) and not any(part.startswith(".") for part in file.relative_to(source).parts)


def _identify_all(folder: Folder, files: list[Path]) -> list[tuple[str, str]]:
    name = f"files/{fingerprint(files)}"
    if (kinds := folder.recall(name)) is None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pydicom")  # Its warnings quote values, such as a patient's name.
            kinds = [_identify(file) for file in files]
        if all(kind != "unreadable" for kind, _ in kinds):
            folder.note(name, kinds)
    return kinds


def _identify(file: Path) -> tuple[str, str]:
    """A file's kind, with its series or the reason why it is of no use."""
    if image_extension(file):
        return "image", ""
    if file.name.lower().endswith(_ARCHIVES):
        return "unusable", "It is an archive; unpack it first."
    try:
        if file.suffix.lower() == ".xml":
            return ("xml", uid) if (uid := series_of_xml(file)) else ("ignored", "")
        header = read_header(file)
    except (InputError, OSError):
        return "unreadable", "It cannot be opened; check its permissions."
    if isinstance(header, Other):
        return "unusable", f"It is not a CT slice: {header.kind}."
    return ("ct", header[0].series_uid) if header else ("ignored", "")
