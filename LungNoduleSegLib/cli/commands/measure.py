"""Measure the nodules of a mask, or under points, and export them as CSV, JSON, HTML or DICOM."""

import argparse
from collections import Counter
from pathlib import Path

from ...errors import InputError
from .. import exports, options
from ..points import add_points, segment_points


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_ct(parser)
    parser.add_argument("mask", metavar="MASK", type=Path, nargs="?", help="a label map, in place of --point")
    add_points(parser, required=False)
    parser.add_argument("--label", type=int, action="append", help="measure only this label of MASK; repeatable")
    parser.add_argument("--lobe", action="append", help="such as RUL or 'right upper'; one for each nodule, in order")
    parser.add_argument(
        "--type",
        action="append",
        type=str.lower,
        choices=("solid", "part-solid", "ground-glass"),
        help="your own reading, in place of the estimated type; one for each nodule, in order",
    )
    exports.add_exports(parser, dicom=True)


def run(arguments: argparse.Namespace) -> int:
    from ...export import Finding
    from ...io import read_mask
    from ...measurement import split_mask
    from ...terminology import numbered_nodule

    if (arguments.mask is None) == (not arguments.point):
        raise InputError("Give either a MASK or --point X Y Z.")
    if arguments.label if arguments.point else arguments.include or arguments.exclude:
        raise InputError("--label goes with a MASK, and --include and --exclude with --point.")
    outputs = exports.check_exports(arguments, filter(None, [arguments.ct, arguments.mask]))
    ct = options.load_ct(arguments)
    if arguments.point:
        hits = segment_points(ct, arguments)
        for _, (first, *others) in hits:
            for number in others:
                options.say(f"Point {number} is in the nodule of point {first}, which is measured once.")
        # A nodule keeps the number of its first point, and takes that point's lobe and type.
        nodules = {numbers[0] - 1: (numbers[0], nodule) for nodule, numbers in hits}
    else:
        nodules = dict(enumerate(split_mask(read_mask(arguments.mask), arguments.label)))
    count = len(arguments.point or nodules)
    lobes, types = (given or [None] * count for given in (arguments.lobe, arguments.type))
    for option, given in (("--lobe", lobes), ("--type", types)):
        if len(given) != count:
            each = "point" if arguments.point else "nodule"
            raise InputError(f"Give {option} once for each {each}: there are {count}, not {len(given)}.")

    findings, totals, seen = [], Counter(label for label, _ in nodules.values()), Counter[int]()
    for place, (label, nodule) in nodules.items():
        seen[label] += 1
        look = numbered_nodule(label)
        name = look.name + (f".{seen[label]}" if totals[label] > 1 else "")
        findings.append(Finding.of(ct, nodule, name, lobe=lobes[place], nodule_type=types[place], color=look.color))
    exports.write_exports(arguments, outputs, ct, findings)
    return 0
