"""From a path to a CT in Hounsfield units, or to a mask."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..geometry import Volume
from ..intensity import has_default_grid, require_hu
from ..progress import Cancel, Progress, reporter
from .formats import image_extension
from .image_file import read_image_file
from .provenance import add_note

_ONE_SLICE = "The scan is a single slice, so masks and volumes cover only that section; use the whole series."
_DEFAULT_GRID = (
    "The voxels are exactly 1 mm at the origin, as when a script saves an array without its geometry;"
    " if so, sizes and sides are wrong."
)


def read_ct(
    path: str | Path, series: str | int | None = None, *, progress: Progress | None = None, cancel: Cancel | None = None
) -> sitk.Image:
    """Read a CT in HU, as int16 where that loses nothing and otherwise as float32.

    Tilted or unevenly spaced slices are put on a regular grid, which `reading_notes` then says.

    Args:
        path: A DICOM folder, one file of a DICOM series, or a NIfTI, NRRD or MetaImage file.
        series: Where a folder holds several, the series number (as the error lists it) or Series Instance UID.

    Raises:
        InputError: It is not one whole CT in HU, or is over the size limit. The message names the cause.
    """
    path, report = Path(path), reporter(progress, cancel)
    report(0.0, "Reading")
    with _opening(path):
        if path.is_file() and (extension := image_extension(path)):
            ct = read_image_file(path, extension, labels=False)
        else:
            from .dicom import read_dicom  # pydicom takes as long to import as a scan takes to read.

            ct = read_dicom(path, None if series is None else str(series).strip(), report)
        require_hu(Volume.of(ct))
        if 1 in ct.GetSize():
            add_note(ct, _ONE_SLICE)
        if has_default_grid(Volume.of(ct)):
            add_note(ct, _DEFAULT_GRID)
        if ct.GetPixelID() != sitk.sitkInt16:
            ct = _cast(ct, sitk.sitkInt16 if _fits(ct, np.int16) else sitk.sitkFloat32)
    report(1.0, "Read")
    return ct


def read_mask(path: str | Path) -> sitk.Image:
    """Read a label map on its own grid, as uint8, or as uint16 if it has labels over 255.

    Raises:
        InputError: The file is not a NIfTI, NRRD or MetaImage label map.
    """
    path = Path(path)
    with _opening(path):
        if not path.is_file() or not (extension := image_extension(path)):
            raise InputError(f"The mask {path.name} is not a NIfTI, NRRD or MetaImage file.")
        mask = read_image_file(path, extension, labels=True)
        voxels = Volume.of(mask).stored
        for pixel_id, dtype in ((sitk.sitkUInt8, np.uint8), (sitk.sitkUInt16, np.uint16)):
            if _fits(mask, dtype):
                return _cast(mask, pixel_id)
    raise InputError(
        f"The file {path.name} is not a mask: its values run from {voxels.min():g} to {voxels.max():g}, and labels are"
        " whole numbers from 0 to 65535."
    )


def possible_sources(path: Path) -> list[Path]:
    """The files on which `read_ct` may depend, found without opening any. A data file is known by its usual name."""
    if not path.exists():
        return []
    if path.is_file() and image_extension(path):
        detached = (path.with_suffix(suffix) for suffix in (".raw", ".zraw", ".raw.gz"))
        return [path, *filter(Path.is_file, detached)]
    from .dicom_series import files_to_search

    return files_to_search(path)


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        if not (path.is_dir() or path.is_file()):
            raise InputError(f"There is no file or folder {path}.")
        if path.is_file():
            path.open("rb").close()
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    except MemoryError:
        raise InputError(f"There is not enough memory to read {path.name}; crop it or close other programs.") from None


def _fits(image: sitk.Image, dtype: type) -> bool:
    voxels = sitk.GetArrayViewFromImage(image)
    with np.errstate(invalid="ignore"):
        return np.can_cast(voxels.dtype, dtype) or all(np.array_equal(part.astype(dtype), part) for part in voxels)


def _cast(image: sitk.Image, pixel_id: int) -> sitk.Image:
    if image.GetPixelID() == pixel_id:
        return image
    cast = sitk.Cast(image, pixel_id)
    for key in image.GetMetaDataKeys():
        cast.SetMetaData(key, image.GetMetaData(key))
    return cast
