"""Which of a folder's DICOM files make the one scan that the user means."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..progress import Progress
from .dicom_headers import Frame, Other, files_in, read_header

SAME_PLACE_MM = 0.01
_SAME_COSINE = 2e-3
_SAME_PIXEL_MM = 1e-3
_MOST_LISTED = 20


def find_series(path: Path, series: str | None, report: Progress) -> list[Frame]:
    """The slices, in no order, of the CT series in a folder, or of the one that a file belongs to."""
    whole_folder = _means_whole_folder(path)
    if not whole_folder:
        _require_ct_slice(path)
    files = files_to_search(path)
    frames: list[Frame] = []
    others: list[Other] = []
    for done, file in enumerate(files):
        report(0.3 * done / len(files), "Reading headers")
        found = read_header(file)
        if isinstance(found, Other):
            others.append(found)
        elif found:
            frames += found

    scans = _named(_scans(frames))
    if not whole_folder and series is None:
        scans = {name: scan for name, scan in scans.items() if any(frame.path.samefile(path) for frame in scan)}
    chosen = _choose(scans, series) if scans else []
    for other in others:
        # A file too damaged to name its series is taken to belong with the files beside it.
        if other.damaged and other.series_uid not in {frame.series_uid for frame in frames}:
            concerned = not chosen or any(frame.path.parent == other.path.parent for frame in chosen)
        else:
            concerned = other.damaged and other.series_uid == chosen[0].series_uid
        if concerned:
            raise damaged(other.path)
    if not chosen:
        kinds = ", ".join(sorted({other.kind for other in others}))
        found_instead = f"only: {kinds}" if kinds else "nor any other DICOM file. For NIfTI or NRRD, name the file"
        raise InputError(f"The folder holds no CT series, {found_instead}.")
    return chosen


def files_to_search(path: Path) -> list[Path]:
    """All that is under a folder or its DICOMDIR, or directly beside one slice."""
    return list(files_in(path if path.is_dir() else path.parent, nested=_means_whole_folder(path)))


def _means_whole_folder(path: Path) -> bool:
    return path.is_dir() or path.name.upper() == "DICOMDIR"


def damaged(path: Path) -> InputError:
    return InputError(f"The DICOM file {path.name} is truncated or damaged; copy or export the series again.")


def _require_ct_slice(path: Path) -> None:
    found = read_header(path)
    if found is None:
        raise InputError(
            f"The file {path.name} is not DICOM, NIfTI (.nii, .nii.gz), NRRD (.nrrd, .nhdr) or MetaImage (.mha, .mhd)."
        )
    if isinstance(found, Other):
        raise damaged(path) if found.damaged else InputError(f"The file {path.name} is not a CT slice: {found.kind}.")


def _scans(frames: list[Frame]) -> list[list[Frame]]:
    """Group slices into volumes. One series may hold several: reformats, a scout picture, or repeated passes."""
    scans = []
    for series in _grouped(frames, lambda frame: frame.series_uid):
        grids: list[list[Frame]] = []
        for frame in series:
            if grid := next((grid for grid in grids if _same_grid(grid[0], frame)), None):
                grid.append(frame)
            else:
                grids.append([frame])
        # Reformats often begin with one picture, in another plane, of where they were taken.
        for grid in [grid for grid in grids if len(grid) > 1] or grids:
            passes = _grouped(grid, lambda frame: frame.phase)
            # Acquisition numbers also change along one pass of a step-and-shoot scan.
            repeated = sum(map(_count_places, passes)) > 1.25 * _count_places(grid)
            scans += passes if repeated else [grid]
    return scans


def _same_grid(a: Frame, b: Frame) -> bool:
    return (
        a.shape == b.shape
        and all(abs(x - y) < _SAME_PIXEL_MM for x, y in zip(a.pixel_mm, b.pixel_mm, strict=True))
        and all(abs(x - y) < _SAME_COSINE for x, y in zip(a.orientation, b.orientation, strict=True))
    )


def _count_places(frames: list[Frame]) -> int:
    normal = np.cross(frames[0].orientation[:3], frames[0].orientation[3:])
    depths = np.sort(np.array([frame.corner_lps for frame in frames]) @ normal)
    return 1 + int(np.count_nonzero(np.diff(depths) > SAME_PLACE_MM))


def _grouped(frames: Iterable[Frame], key: Callable[[Frame], Hashable]) -> list[list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        groups[key(frame)].append(frame)
    return list(groups.values())


def _named(scans: list[list[Frame]]) -> dict[str, list[Frame]]:
    """Name each scan by its series number, as 3.1, 3.2 and so on where several share one."""

    def order(scan: list[Frame]) -> tuple:
        phase = [(len(part), part) for part in min(frame.phase for frame in scan)]
        return scan[0].series_number or 0, scan[0].series_uid, phase, scan[0].orientation, scan[0].pixel_mm

    totals, seen = Counter(scan[0].series_number or 0 for scan in scans), Counter[int]()
    named = {}
    for scan in sorted(scans, key=order):
        number = scan[0].series_number or 0
        seen[number] += 1
        named[f"{number}.{seen[number]}" if totals[number] > 1 else str(number)] = scan
    return named


def _choose(scans: dict[str, list[Frame]], series: str | None) -> list[Frame]:
    if series is None:
        # A lone picture, such as a dose sheet or a contrast-timing slice, does not compete with a volume.
        matches = {name: scan for name, scan in scans.items() if _count_places(scan) > 1} or scans
    else:
        matches = {
            name: scan for name, scan in scans.items() if series in (name, name.split(".")[0], scan[0].series_uid)
        }
    if len(matches) == 1:
        return next(iter(matches.values()))
    listed = [_summary(name, scan) for name, scan in (matches or scans).items()]
    listing = "; ".join(listed[:_MOST_LISTED]) + ("; and more" if len(listed) > _MOST_LISTED else "")
    problem = f"There are {len(matches)} CT series" if matches else f"There is no CT series {series!r}"
    raise InputError(f"{problem}. Choose one with --series: {listing}.")


def _summary(name: str, scan: list[Frame]) -> str:
    first = scan[0]
    thickness = f" of {first.thickness_mm:g} mm" if first.thickness_mm else ""
    description = f", {first.description!r}" if first.description else ""
    return f"{name} ({_count_places(scan)} slices{thickness}{description})"
