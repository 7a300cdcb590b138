"""Options that several commands share, so that they are spelled and behave alike. Imports are late, for start-up."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..spaces import SPACES

if TYPE_CHECKING:
    import SimpleITK as sitk


def add_ct(parser: argparse.ArgumentParser) -> None:
    """CT and --series; `load_ct` reads them."""
    parser.add_argument("ct", metavar="CT", type=Path, help="a DICOM folder or file, or NIfTI, NRRD or MetaImage")
    parser.add_argument("--series", help="which DICOM series, by number or UID, where the folder holds several")


def add_output(parser: argparse.ArgumentParser) -> None:
    """-o and --overwrite, for a label map."""
    meaning = "the label map to write, on the CT's grid: .nii.gz, .nii, .seg.nrrd, .nrrd, .mha or .mhd"
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, required=True, help=meaning)
    parser.add_argument("--overwrite", action="store_true", help="replace an existing output (never an input)")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_space(parser: argparse.ArgumentParser) -> None:
    """--space; `spaces.to_lps` applies it."""
    parser.add_argument(
        "--space",
        choices=SPACES,
        default="lps",
        type=str.lower,
        help="points are millimetres in lps (DICOM, ITK; the default) or ras (3D Slicer), or voxel indices from 0",
    )


def add_method(parser: argparse.ArgumentParser) -> None:
    """--method, --model, --device and --runtime; `method_keywords` hands them to `segment_nodule`."""
    parser.add_argument("--method", choices=("network", "mixture"), default="network", help="default: network")
    parser.add_argument("--model", default="default", help="a name that `models` lists, or an exported model's folder")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="default: auto")
    parser.add_argument("--runtime", choices=("auto", "onnx", "torch"), default="auto", help="default: auto")


def add_detector(parser: argparse.ArgumentParser) -> None:
    """--detector and --threshold, for `find_nodules`."""
    parser.add_argument("--detector", default="detector", help="what searches a scan: an exported detector's folder")
    parser.add_argument(
        "--threshold", type=float, help="a candidate's least score, from 0 to 1; lower finds more, true and false"
    )


def method_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("method", "model", "device", "runtime")}


def load_ct(arguments: argparse.Namespace) -> "sitk.Image":
    """Read the CT, and say on standard error whatever reading had to correct."""
    from ..io import read_ct, reading_notes

    ct = read_ct(arguments.ct, arguments.series)
    for note in reading_notes(ct):
        say(note)
    return ct


def say(message: str) -> None:
    """A note or an error, on standard error, which leaves standard output to the result."""
    print(f"lungnoduleseg: {message}", file=sys.stderr)
