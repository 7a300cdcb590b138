"""Compare one nodule in two scans: change in volume and diameter, doubling time, and growth thresholds."""

import argparse
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ...spaces import to_lps
from .. import exports, options

if TYPE_CHECKING:
    import SimpleITK as sitk

    from ...export import Finding

_SCANS = ("earlier", "later")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for scan in _SCANS:
        group = parser.add_argument_group(f"the {scan} scan")
        group.add_argument(scan, metavar=scan.upper(), type=Path, help="DICOM, NIfTI, NRRD or MetaImage")
        nodule = group.add_mutually_exclusive_group(required=True)
        nodule.add_argument(f"--{scan}-point", nargs=3, type=float, metavar=("X", "Y", "Z"), help="in the nodule")
        nodule.add_argument(f"--{scan}-mask", type=Path, metavar="MASK", help="a mask of that one nodule")
        group.add_argument(f"--{scan}-date", type=_day, metavar="YYYY-MM-DD", help="default: the DICOM study's")
        group.add_argument(f"--{scan}-series", metavar="SERIES", help="which DICOM series, by number or UID")
    options.add_space(parser)
    options.add_method(parser)
    exports.add_exports(parser, dicom=False)


def run(arguments: argparse.Namespace) -> int:
    from ...export import Comparison

    inputs = [getattr(arguments, scan + part) for scan in _SCANS for part in ("", "_mask")]
    outputs = exports.check_exports(arguments, filter(None, inputs))
    earlier, later = (_measured(arguments, scan) for scan in _SCANS)
    comparison = Comparison(*earlier, *later, arguments.earlier_date, arguments.later_date)
    exports.write_exports(arguments, outputs, comparison.later_ct, comparison)
    return 0


def _measured(arguments: argparse.Namespace, scan: str) -> tuple["sitk.Image", "Finding"]:
    from ...click import segment_nodule
    from ...export import Finding
    from ...io import read_ct, read_mask
    from ...measurement import split_mask

    path, series, point, mask = (getattr(arguments, scan + part) for part in ("", "_series", "_point", "_mask"))
    try:
        ct = read_ct(path, series)
        if point:
            lps = to_lps(ct, point, arguments.space)
            return ct, Finding.of(ct, segment_nodule(ct, lps, **options.method_keywords(arguments)))
        if len(nodules := split_mask(read_mask(mask))) > 1:
            raise InputError(f"The mask holds {len(nodules)} nodules; give a mask of one, or a point.")
        return ct, Finding.of(ct, nodules[0][1])
    except InputError as error:
        message = str(error).replace("--series", f"--{scan}-series")
        raise type(error)(f"{scan.capitalize()} scan: {message}") from error


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date written as YYYY-MM-DD") from None
