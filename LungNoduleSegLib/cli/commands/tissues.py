"""Sort the lungs, or a region, into classes of attenuation with a logistic-type mixture."""

import argparse
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from .. import options
from ..summary import print_json

if TYPE_CHECKING:
    from ...mixture import Tissues


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_ct(parser)
    parser.add_argument("--region", metavar="MASK", type=Path, help="classify where this is not 0; default: the lungs")
    parser.add_argument("--classes", type=int, help="how many, from 1 to 8; default: chosen from the histogram")
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--p", type=float, default=4.0, help="the shape of every class, from 4 to 1000; default: 4")
    shape.add_argument("--fit-p", action="store_true", help="fit each class's shape")
    parser.add_argument("--unweighted", action="store_true", help="label voxels as if all classes were equally common")
    parser.add_argument(
        "--smoothing", metavar="MM", type=float, default=1.0, help="neighbours vote; 0: off; default: 1"
    )
    parser.add_argument("--histogram", metavar="PNG", type=Path, help="also draw the histogram and the fitted curves")
    options.add_output(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from ...io import Segment, check_output, check_segments_output, new_file, read_mask, reading_notes, write_segments
    from ...mixture import classify_tissues, draw_histogram
    from ...terminology import TISSUE

    inputs = [path for path in (arguments.ct, arguments.region) if path]
    safely: dict[str, Any] = {"overwrite": arguments.overwrite, "inputs": inputs}
    check_segments_output(arguments.output, **safely)
    if arguments.histogram:
        if arguments.histogram.suffix.lower() != ".png":
            raise InputError(f"The histogram is a PNG picture; {arguments.histogram.name} should end in .png.")
        check_output(arguments.histogram, **safely)
    ct = options.load_ct(arguments)
    tissues = classify_tissues(
        ct,
        read_mask(arguments.region) if arguments.region else None,
        classes=arguments.classes,
        p=None if arguments.fit_p else arguments.p,
        weighted=not arguments.unweighted,
        smoothing_mm=arguments.smoothing,
    )
    segments = []
    for found in tissues.classes:
        red, green, blue = (channel / 255 for channel in found.colour)
        segments.append(
            Segment(tissues.labels, replace(TISSUE, name=found.name, color=(red, green, blue)), found.label)
        )
    write_segments(arguments.output, ct, segments, **safely)
    if arguments.histogram:
        with new_file(arguments.histogram, **safely) as temporary:
            draw_histogram(tissues).save(temporary, "PNG")

    if arguments.json:
        print_json(arguments.output, reading_notes(ct), **_record(tissues))
        return 0
    for found in tissues.classes:
        size = f"{found.volume_ml:,.2f} mL, {found.share:.1%}" if found.voxels else "no voxels"
        print(f"{found.name}: {size}")
    print(f"Wrote {arguments.output}" + (f" and {arguments.histogram}" if arguments.histogram else ""))
    return 0


def _record(tissues: "Tissues") -> dict[str, Any]:
    mixture = tissues.mixture
    fitted = zip(tissues.classes, mixture.weights, mixture.locations_hu, mixture.scales_hu, mixture.p, strict=True)
    return {
        "log_likelihood": mixture.log_likelihoods[-1],
        "classes": [
            {**asdict(found), "component": dict(zip(("weight", "location_hu", "scale_hu", "p"), values, strict=True))}
            for found, *values in fitted
        ],
    }
