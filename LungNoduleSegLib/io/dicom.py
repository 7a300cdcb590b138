"""A DICOM series as one image, with every slice's own position checked."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.lib.stride_tricks import sliding_window_view

from ..errors import InputError
from ..geometry import AIR_HU
from ..progress import Progress
from .dicom_headers import Frame, read_header
from .dicom_pixels import slices_in_hu
from .dicom_series import SAME_PLACE_MM, find_series
from .limits import require_within_limit
from .provenance import record
from .quiet import pydicom_remarks_dropped
from .stack import Stack

_GAP = 1.6
"""A step this many times its neighbours' has lost a slice."""


def read_dicom(path: Path, series: str | None, report: Progress) -> sitk.Image:
    with pydicom_remarks_dropped():
        frames = find_series(path, series, report)
        axes = _sort(frames)
        rows, columns = frames[0].shape
        require_within_limit((columns, rows, len(frames)))
        _require_rescale(frames)
        frames = _without_copies(frames, axes[2])
        first, stack = frames[0], _stack(frames, axes)
        _require_no_gap(frames, stack)
        voxels = _voxels(frames, report)
    image = stack.image(voxels, outside=AIR_HU)
    notes = stack.irregularities()
    resampled = bool(notes)
    if len(frames) == 1 and first.thickness_mm is None:
        notes.append("The only slice has no stated thickness; 1 mm is assumed.")
    record(image, [frame.path for frame in frames], dicom=True, day=first.day, resampled=resampled, notes=notes)
    return image


def has_uneven_steps(files: Iterable[Path]) -> bool:
    """Whether a reader that stacks these slices at their mean step distorts them. False if they are no CT slices."""
    headers = (read_header(file) for file in files if file.is_file())
    frames = [frame for header in headers if isinstance(header, list) for frame in header]
    if len(frames) < 3:
        return False
    stack = _stack(frames, _sort(frames))
    return stack.mean_step_mm == 0 or stack.uneven


def _sort(frames: list[Frame]) -> np.ndarray:
    """Put the slices in their order along the last of the axes returned."""
    axes = _axes(frames[0])
    frames.sort(key=lambda frame: float(axes[2] @ frame.corner_lps))
    return axes


def _stack(frames: list[Frame], axes: np.ndarray) -> Stack:
    first, corners = frames[0], np.array([frame.corner_lps for frame in frames])
    return Stack(first.shape, np.array(first.pixel_mm), axes, corners, first.thickness_mm or 1.0)


def _axes(frame: Frame) -> np.ndarray:
    along, down = np.reshape(frame.orientation, (2, 3))
    stated = np.array([along, down, np.cross(along, down)])
    if not np.allclose(stated @ stated.T, np.eye(3), atol=0.01):
        raise InputError(f"The orientation in {frame.path.name} is not two perpendicular unit vectors.")
    left, _, right = np.linalg.svd(stated)
    return left @ right  # The nearest exact rotation, since cosines are stored rounded.


def _require_rescale(frames: list[Frame]) -> None:
    """A slice may leave out its rescale only where the others' changes nothing. Else it could be on either scale."""
    for part, neutral in (("slope", 1), ("intercept", 0)):
        values = [getattr(frame, part) for frame in frames]
        if None in values and set(values) - {None, neutral}:
            raise InputError(
                f"The slice {_name(frames[values.index(None)])} lacks the rescale {part} that the others have, so its"
                " Hounsfield units are unknown. Export the series again."
            )


def _without_copies(frames: list[Frame], normal: np.ndarray) -> list[Frame]:
    kept = frames[:1]
    for frame in frames[1:]:
        if normal @ np.subtract(frame.corner_lps, kept[-1].corner_lps) > SAME_PLACE_MM:
            kept.append(frame)
            continue
        original, second = slices_in_hu([kept[-1], frame])
        if not np.array_equal(original, second):
            raise InputError(
                f"Two different slices, {_name(kept[-1])} and {_name(frame)}, lie at the same position: the series is"
                " 4D or mixes scans. Export one phase of one scan."
            )
    return kept


def _require_no_gap(frames: list[Frame], stack: Stack) -> None:
    """Tell lost slices from a protocol that changes its step, which does so for a run of consecutive slices."""
    steps = np.diff(stack.depths_mm)
    if len(steps) < 2:
        return
    usual = np.median(sliding_window_view(np.pad(steps, 3, mode="reflect"), 7), axis=1)
    jumps = np.abs(np.diff([frame.instance_number or 0 for frame in frames]))
    if (jumps == 1).any():
        # Where the numbering skips just as the position does, slices are lost however many in a row.
        unbroken = np.median(steps[jumps == 1])
        usual = np.where((jumps > 1) & np.isclose(steps, jumps * unbroken, rtol=0.1), unbroken, usual)
    if (gaps := np.flatnonzero(steps > _GAP * usual)).size:
        at = gaps[0]
        count = max(1, round(steps[at] / usual[at]) - 1)
        elsewhere = f" There are {gaps.size} such gaps." if gaps.size > 1 else ""
        raise InputError(
            f"{'A slice is' if count == 1 else f'{count} slices are'} missing between {_name(frames[at])} and"
            f" {_name(frames[at + 1])}: they are {steps[at]:.2f} mm apart, and the others {usual[at]:.2f} mm."
            f"{elsewhere} Copy or export the whole series again."
        )


def _name(frame: Frame) -> str:
    number = f"frame {frame.index + 1}" if frame.instance_number is None else f"image {frame.instance_number}"
    return f"{frame.path.name} ({number}, z = {frame.corner_lps[2]:g} mm)"


def _voxels(frames: list[Frame], report: Progress) -> np.ndarray:
    voxels = np.empty((len(frames), 0, 0), np.int16)
    for k, pixels in enumerate(slices_in_hu(frames)):
        report(0.3 + 0.7 * k / len(frames), "Reading slices")
        if k == 0:  # Only now is the header's size known to be true.
            voxels = np.empty((len(frames), *pixels.shape), pixels.dtype)
        elif not np.can_cast(pixels.dtype, voxels.dtype):
            voxels = voxels.astype(pixels.dtype)
        voxels[k] = pixels
    return voxels
