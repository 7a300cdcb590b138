"""Segment the nodule under each point, print its size and write the masks."""

import argparse

from .. import options
from ..points import add_points, segment_points
from ..summary import nodule_record, print_json, size_in_words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_ct(parser)
    add_points(parser, required=True)
    options.add_output(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from ...io import Segment, check_segments_output, reading_notes, write_segments
    from ...measurement import measure
    from ...terminology import numbered_nodule

    check_segments_output(arguments.output, overwrite=arguments.overwrite, inputs=[arguments.ct])
    ct = options.load_ct(arguments)
    found = [(nodule, measure(ct, nodule.mask), points) for nodule, points in segment_points(ct, arguments)]
    segments = [
        Segment(nodule.mask, numbered_nodule(label).on_side(size.side))
        for label, (nodule, size, _) in enumerate(found, start=1)
    ]
    write_segments(arguments.output, ct, segments, overwrite=arguments.overwrite)

    if arguments.json:
        nodules = [
            {"label": label, "points": points, **nodule_record(nodule, size)}
            for label, (nodule, size, points) in enumerate(found, start=1)
        ]
        print_json(arguments.output, reading_notes(ct), nodules=nodules)
        return 0
    for label, (nodule, size, points) in enumerate(found, start=1):
        print(f"Nodule {label}: {size_in_words(size)}")
        if points != [label]:
            print(f"  From point {' and point '.join(map(str, points))}.")
        if nodule.doubtful:
            print("  Doubtful: this may be a vessel or other normal tissue. Look at it on the scan.")
        for note in size.notes:
            print(f"  {note}")
    print(f"Wrote {arguments.output}")
    return 0
