"""What every scoring command shares: which nodules to score, and what to print and save."""

import argparse
from collections.abc import Callable
from pathlib import Path

from LungNoduleSegLib import InputError
from LungNoduleSegLib.io import check_output, new_file

from ..blocks import SCORED_READERS, Block, read_blocks
from ..reports import REPORT, write_report
from ..split import bucket_of
from ..tables import write_table
from .contact_sheet import contact_sheet
from .protocol import Case, Segment, score_blocks
from .summary import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="a folder of nodule blocks, with its index.csv")
    parser.add_argument("--split", choices=("val", "train"), default="val")
    parser.add_argument("--buckets", type=int, nargs="+", help="only patients in these buckets of the split rule")
    parser.add_argument("--quick", action="store_true", help="leave out clicks anywhere and corrections")
    parser.add_argument("-o", "--out", type=Path, help="a folder for report.md, nodules.csv and worst.png")


def chosen_blocks(arguments: argparse.Namespace) -> list[Block]:
    blocks = [
        block
        for block in read_blocks(arguments.data, arguments.split)
        if block.scored and (not arguments.buckets or bucket_of(block.patient) in arguments.buckets)
    ]
    if not blocks:
        raise InputError(f"None of the chosen nodules was outlined by {SCORED_READERS} or more readers.")
    return blocks


def evaluate(blocks: list[Block], segment_for: Callable[[Case], Segment], arguments: argparse.Namespace) -> None:
    if out := arguments.out:
        check_output(out / REPORT, overwrite=True)
    results = score_blocks(blocks, segment_for, thorough=not arguments.quick)
    print(text := report(results))
    if out:
        write_report(out / REPORT, text)
        rows = [{"id": r.block.id, "patient": r.block.patient, **r.figures} for r in results]
        write_table(out / "nodules.csv", dict.fromkeys(column for row in rows for column in row), rows)
        with new_file(out / "worst.png", overwrite=True) as temporary:
            contact_sheet(results, segment_for).save(temporary)
