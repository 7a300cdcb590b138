"""The Hounsfield units of DICOM slices. pydicom decodes them, or SimpleITK where pydicom would need a plug-in."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import get_decoder

from ..errors import InputError
from ..geometry import AIR_HU
from ..intensity import METAL_HU
from .dicom_headers import Frame
from .dicom_series import damaged
from .quiet import native_messages_dropped

_PIXEL_MODULE = (
    "SamplesPerPixel",
    "Rows",
    "Columns",
    "BitsAllocated",
    "BitsStored",
    "HighBit",
    "PixelRepresentation",
)
_GDCM_SYNTAXES = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)


def slices_in_hu(frames: Sequence[Frame]) -> Iterator[np.ndarray]:
    """Each frame's pixels, as int16 where that loses nothing and otherwise as float32."""
    path, dataset = None, Dataset()
    for frame in frames:
        try:
            if frame.path != path:
                path, dataset = frame.path, pydicom.dcmread(frame.path, force=True)
            stored = _decode(dataset, frame).reshape(frame.shape)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Each codec has its own types.
            raise damaged(frame.path) from error
        yield _rescale(stored, frame, dataset.get("PixelPaddingValue"))


def _decode(dataset: Dataset, frame: Frame) -> np.ndarray:
    # A file with no meta information is in DICOM's default transfer syntax.
    syntax = dataset.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        dataset.file_meta.TransferSyntaxUID = syntax
        return get_decoder(syntax).as_array(dataset, index=frame.index, raw=True)[0]
    if syntax not in _GDCM_SYNTAXES:
        raise InputError(f"The file {frame.path.name} is compressed as {syntax.name}; export the series uncompressed.")
    return _decode_with_gdcm(dataset, frame.index)


def _decode_with_gdcm(dataset: Dataset, index: int) -> np.ndarray:
    """GDCM reads only files, and rescales all frames of one alike, so it gets the bare pixels of one frame."""
    bare = Dataset()
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    bare.PhotometricInterpretation = "MONOCHROME2"
    for keyword in _PIXEL_MODULE:
        bare.add(dataset[keyword])
    count = int(dataset.get("NumberOfFrames") or 1)
    bare.PixelData = encapsulate([get_frame(dataset.PixelData, index, number_of_frames=count)])
    with tempfile.TemporaryDirectory() as folder:
        bare.save_as(path := Path(folder, "frame.dcm"), enforce_file_format=True)
        with native_messages_dropped():
            return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))


def _rescale(stored: np.ndarray, frame: Frame, padding: object) -> np.ndarray:
    slope, intercept = frame.slope or 1.0, frame.intercept or 0.0
    hu = stored * np.float32(slope) + np.float32(intercept)
    # Unsigned files may mark the corners outside the field of view with a value that would read as metal.
    if isinstance(padding, int) and padding * slope + intercept > METAL_HU:
        hu[stored == padding] = AIR_HU
    with np.errstate(invalid="ignore"):
        whole = hu.astype(np.int16)
    return whole if np.array_equal(whole, hu) else hu.astype(np.float32, copy=False)
