"""Label the right lung (1), the left lung (2) and the central airways (3), and measure each lung."""

import argparse
import json
from dataclasses import asdict

from .. import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_ct(parser)
    options.add_output(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    import numpy as np

    from ...geometry import Volume
    from ...io import Segment, check_segments_output, write_segments
    from ...lungs import LUNGS, measure_lungs, segment_lungs
    from ...terminology import LUNG_STRUCTURES

    check_segments_output(arguments.output, overwrite=arguments.overwrite, inputs=[arguments.ct])
    ct = options.load_ct(arguments)
    labels = segment_lungs(ct)
    segments = [Segment(labels, structure, label) for label, structure in LUNG_STRUCTURES.items()]
    write_segments(arguments.output, ct, segments, overwrite=arguments.overwrite)

    labelled = Volume.of(labels)
    if any(np.isin(labelled.stored.take([0, -1], axis), LUNGS).any() for axis in range(3)):
        options.say("The lungs reach the edge of the scan, so the figures are of the part that it holds.")
    lungs = measure_lungs(ct, labels)
    if arguments.json:
        print(json.dumps({side.name.lower(): asdict(lungs[side]) if side in lungs else None for side in LUNGS}))
        return 0
    for side in LUNGS:
        found = f"{lungs[side].volume_ml:.0f} mL, mean {lungs[side].mean_hu:.0f} HU" if side in lungs else "not found"
        print(f"{LUNG_STRUCTURES[side].name}: {found}")
    print(f"Wrote {arguments.output}")
    return 0
