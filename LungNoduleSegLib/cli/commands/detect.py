"""Search a whole scan for nodules, list the candidates best first and write their masks."""

import argparse
from dataclasses import replace

from .. import options
from ..summary import nodule_record, print_json, size_in_words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_ct(parser)
    options.add_detector(parser)
    options.add_method(parser)
    options.add_output(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ...detection import find_nodules, measured_performance
    from ...io import Segment, check_segments_output, reading_notes, write_segments
    from ...measurement import measure
    from ...terminology import candidate_name, numbered_nodule

    check_segments_output(arguments.output, overwrite=arguments.overwrite, inputs=[arguments.ct])
    performance = measured_performance(arguments.detector)
    ct = options.load_ct(arguments)
    with tqdm(total=100, bar_format="{desc:<21}{percentage:3.0f}%|{bar}|", leave=False, disable=None) as bar:

        def show(done: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(round(100 * done) - bar.n)

        nodules = find_nodules(
            ct,
            threshold=arguments.threshold,
            detector=arguments.detector,
            progress=show,
            **options.method_keywords(arguments),
        )
    found = [(label, nodule, measure(ct, nodule.mask)) for label, nodule in enumerate(nodules, start=1)]
    segments = [
        Segment(nodule.mask, replace(numbered_nodule(label).on_side(size.side), name=candidate_name(label)))
        for label, nodule, size in found
    ]
    write_segments(arguments.output, ct, segments, overwrite=arguments.overwrite)

    summary = performance.summary(len(found), arguments.threshold)
    if arguments.json:
        records = [
            {"label": label, "point_lps": nodule.point, **nodule_record(nodule, size)} for label, nodule, size in found
        ]
        threshold = performance.default_threshold if arguments.threshold is None else arguments.threshold
        notes = [*reading_notes(ct), summary]
        print_json(arguments.output, notes, threshold=threshold, reviewed=False, nodules=records)
        return 0
    for label, nodule, size in found:
        print(f"Candidate {label}: score {nodule.score:.2f}, {size_in_words(size)}")
        print("  At {:z.1f} {:z.1f} {:z.1f} (LPS mm).".format(*nodule.point))
        for note in size.notes:
            print(f"  {note}")
    print(f"{summary}\nWrote {arguments.output}")
    return 0
