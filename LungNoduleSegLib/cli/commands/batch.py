"""Segment and measure a table of scans and points; a rerun skips what is finished."""

import argparse
from pathlib import Path

from .. import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table",
        metavar="CASES.csv",
        type=Path,
        help="a row for each nodule: scan, x, y, z, and optionally case, name, series, space and lobe; "
        "a row with no point has its scan searched",
    )
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="for results.csv and masks")
    parser.add_argument("--overwrite", action="store_true", help="redo finished rows, and replace their files")
    parser.add_argument(
        "--export",
        choices=("json", "html", "dicom"),
        action="append",
        default=[],
        help="also write this for each row (dicom is a SEG and an SR); repeatable",
    )
    options.add_space(parser)
    options.add_method(parser)
    options.add_detector(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, metavar="N", help="local processes; default: one a core, up to 8")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which must see the same files")


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ...cohort import Settings, read_table, run_cohort

    entries = read_table(arguments.table, space=arguments.space)
    search = {"detector": arguments.detector, "threshold": arguments.threshold}
    settings = Settings(**options.method_keywords(arguments), **search, exports=tuple(arguments.export))
    with tqdm(total=len(entries), unit="row", disable=None) as bar:
        summary = run_cohort(
            entries,
            arguments.output,
            settings,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            overwrite=arguments.overwrite,
            inputs=[arguments.table],
            progress=lambda done, _: bar.update(round(done * len(entries)) - bar.n),
        )
    for line, cause in summary.failures.items():
        options.say(f"line {line}: {cause}")
    print(f"{summary.done} done, {summary.skipped} finished before, {len(summary.failures)} failed: {summary.table}")
    return 1 if summary.failures else 0
