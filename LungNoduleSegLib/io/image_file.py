"""NIfTI, NRRD and MetaImage files. SimpleITK decodes them; this checks what it lets pass."""

import gzip
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..geometry import AIR_HU, set_grid
from .formats import ITK_READERS, METAIMAGE, NIFTI, NRRD, require_name_for_itk
from .limits import require_within_limit
from .nifti import Nifti
from .provenance import record
from .quiet import native_messages_dropped
from .stack import SQUARE, Stack, cosines, is_sheared

_TEXT_HEADER_BYTES = 2**20
_GEOMETRY_FIELDS = {
    NRRD: (rb"(?i:space ?directions:|spacings:(?!.*nan))", rb"(?i:space:)"),
    METAIMAGE: (rb"Element(Spacing|Size)\b", rb"(TransformMatrix|Orientation|Rotation)\b"),
}
"""The lines of a header that state the voxel size, and the orientation. Without them ITK takes 1 mm along LPS."""


def read_image_file(path: Path, extension: str, *, labels: bool) -> sitk.Image:
    """A 3D scalar image on a grid with perpendicular axes."""
    require_name_for_itk(path)
    reader = sitk.ImageFileReader()
    reader.SetImageIO(ITK_READERS[extension])
    with _naming_the_cause(path):
        nifti = Nifti(path) if reader.GetImageIO() == NIFTI else None
        with nifti.for_itk() if nifti else nullcontext(path) as readable:
            reader.SetFileName(str(readable))
            reader.ReadImageInformation()
            _require_3d_scalar(reader, path, labels)
            require_within_limit(reader.GetSize())
            grid = nifti.geometry(_geometry(reader)) if nifti else _geometry(reader)
            if nifti:
                nifti.require_all_voxels()
            if nifti and nifti.is_float and not labels:
                image = sitk.GetImageFromArray(nifti.float_voxels(reader.GetSize()[2::-1]))
            else:
                image = reader.Execute()
        while image.GetDimension() > 3:
            image = image[..., 0]
        if not all(key.isascii() for key in image.GetMetaDataKeys()):
            image = image[:, :, :]  # A copy has no metadata. SimpleITK cannot erase a key that is not UTF-8.
        if nifti:
            set_grid(image, grid[:3], grid[3])

    if nifti:
        oriented = nifti.is_oriented
        sized = oriented or not (np.abs(grid[:3]) == np.eye(3)).all()
    else:
        with path.open("rb") as file:
            header = file.read(_TEXT_HEADER_BYTES)
        fields = _GEOMETRY_FIELDS[reader.GetImageIO()]
        sized, oriented = (bool(re.search(rb"(?m)^[ \t]*" + field, header)) for field in fields)
    if not sized:
        raise InputError(f"The file {path.name} states no voxel size; save it again with its geometry.")
    notes = [] if oriented else ["The file states no orientation, so left and right may be swapped."]
    tilt: list[str] = []
    if is_sheared(grid[:3]):
        image, tilt = _straightened(image, grid[:3], grid[3], labels)
    record(image, [path], resampled=bool(tilt), notes=notes + tilt)
    return image


@contextmanager
def _naming_the_cause(path: Path) -> Iterator[None]:
    try:
        with native_messages_dropped():
            yield
    except (RuntimeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        if "allocate" in str(error) or "bad_alloc" in str(error):
            raise MemoryError from error
        if any(word in str(error).lower() for word in ("spacing", "determinant", "orthonormal")):
            problem = "has an unusable geometry: a spacing or an axis is zero"
        else:
            problem = "is truncated or damaged, lacks its data file, or is not the format that its name says"
        raise InputError(f"The file {path.name} {problem}.") from error


def _require_3d_scalar(reader: sitk.ImageFileReader, path: Path, labels: bool) -> None:
    size, values = reader.GetSize(), reader.GetNumberOfComponents()
    if len(size) < 3 or math.prod(size[3:]) > 1:
        raise InputError(
            f"The file {path.name} is {len(size)}D ({' x '.join(map(str, size))}); one 3D image is needed."
        )
    if values > 1:
        meaning = "layers of overlapping segments, or colour" if labels else "RGB colour, a vector or a 4D sequence"
        raise InputError(f"The file {path.name} has {values} values a voxel ({meaning}); one is needed.")


def _geometry(reader: sitk.ImageFileReader) -> np.ndarray:
    """The steps along i, j and k, and the origin, as rows."""
    steps = (np.reshape(reader.GetDirection(), (reader.GetDimension(), -1)) * reader.GetSpacing()).T
    return np.vstack([steps[:3, :3], reader.GetOrigin()[:3]])


def _straightened(image: sitk.Image, steps: np.ndarray, origin: np.ndarray, labels: bool) -> tuple[sitk.Image, list]:
    """Treat a sheared image as the tilted slices that it is."""
    if not (square := np.flatnonzero(cosines(steps) <= SQUARE)).size:
        raise InputError("No two of the image's axes are perpendicular; resample it to a regular grid.")
    across = square[-1]
    order = [*(axis for axis in range(3) if axis != across), across]
    voxels = sitk.GetArrayViewFromImage(image).T.transpose(order).T
    steps = steps[order]
    pixel_mm = np.linalg.norm(steps[:2], axis=1)
    plane = steps[:2] / pixel_mm[:, None]
    normal = np.cross(*plane)
    normal *= np.sign(normal @ steps[2])
    corners = origin + np.arange(len(voxels))[:, None] * steps[2]
    stack = Stack(voxels.shape[1:], pixel_mm, np.vstack([plane, normal]), corners, float(normal @ steps[2]))
    # An unsigned image cannot hold air; it is refused later, by its values.
    outside = 0 if labels or voxels.dtype.kind == "u" or voxels.itemsize == 1 else AIR_HU
    return stack.image(voxels, outside=outside, labels=labels), stack.irregularities()
