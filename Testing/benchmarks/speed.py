"""Time every feature through the library, the command line and the Slicer test host, beside the baselines (Linux).

    python -m Testing.benchmarks.speed --scan SMALL X Y Z --scan LARGE X Y Z

Each scan comes with the centre of a nodule in LPS mm. Every figure is from a new process. "Cold" is its first call,
with imports and loading the model; "warm" is the median of the calls after it.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import LungNoduleSegLib as lns
from Testing.benchmarks.command_line import run

WARM_FOR_S = 1.0


def tissues(ct, point):
    from LungNoduleSegLib.mixture import classify_tissues

    lungs = lns.segment_lungs(ct)
    return partial(classify_tissues, ct, (lungs == 1) | (lungs == 2))


def growcut(ct, point):
    import numpy as np
    import SimpleITK as sitk

    from Testing.benchmarks.growcut import growcut_for

    volume = lns.Volume.of(ct)
    block = ct[volume.box_around(volume.index_of(point), 22.5)[::-1]]
    mask = sitk.Resample(lns.segment_nodule(ct, point).mask, block, interpolator=sitk.sitkNearestNeighbor)
    case = SimpleNamespace(ct=block, reference=sitk.GetArrayFromImage(mask).astype(np.bool_))
    return partial(growcut_for(case), block, point)


def nnunet_pass(ct, point):
    import torch
    from monai.networks.nets import DynUNet

    strides = [1, 2, 2, 2, 2, 2]
    network = DynUNet(3, 1, 2, [3] * 6, strides, strides[1:], filters=[32, 64, 128, 256, 320, 320]).eval()
    return partial(torch.inference_mode()(network), torch.zeros(1, 1, 128, 128, 128))


def plain_lungs(ct, point):
    from Testing.benchmarks.lungs import plain_recipe

    return partial(plain_recipe, ct)


CALLS = {
    "`segment_nodule`, network": lambda ct, point: lambda: lns.segment_nodule(ct, point),
    "`segment_nodule`, `fast` model": lambda ct, point: lambda: lns.segment_nodule(ct, point, model="fast"),
    "`segment_nodule`, mixture": lambda ct, point: lambda: lns.segment_nodule(ct, point, method="mixture"),
    "`measure`": lambda ct, point: partial(lns.measure, ct, lns.segment_nodule(ct, point).mask),
    "`segment_lungs`": lambda ct, point: lambda: lns.segment_lungs(ct),
    "`classify_tissues`, both lungs": tissues,
    "`find_nodules`": lambda ct, point: lambda: lns.find_nodules(ct),
    "Baseline: GrowCut on a 45 mm block": growcut,
    "Baseline: plain lung recipe": plain_lungs,
    "Baseline: one 128-cube pass of DynUNet": nnunet_pass,
}


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def timed(name, path, point):
    """Cold and warm seconds, and the peak megabytes of a process that holds the scan."""
    call = CALLS[name](lns.read_ct(path), point) if name in CALLS else lambda: lns.read_ct(path)
    cold_s, warm_s = seconds(call), []
    while sum(warm_s) < WARM_FOR_S:
        warm_s.append(seconds(call))
    return cold_s, statistics.median(warm_s), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def library_rows(scans):
    for name in ["`read_ct`", *CALLS]:
        cells = []
        for path, point in scans[: 1 if CALLS.get(name) is nnunet_pass else None]:
            with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
                cold_s, warm_s, peak_mb = pool.submit(timed, name, path, point).result()
            cells.append(f"{1000 * cold_s:,.0f} / {1000 * warm_s:,.0f} ms, {peak_mb:,.0f} MB")
        yield name, cells


def command_rows(scans, scratch):
    def cell(*words):
        _warm_up, *runs = (
            run([sys.executable, *map(str, words)], scratch) for _ in range(2 if "detect" in words else 4)
        )
        wall_s, _, peak_mb = map(statistics.median, zip(*runs, strict=True))
        return f"{wall_s:.2f} s, {peak_mb:,.0f} MB"

    yield "`import LungNoduleSegLib`", [cell("-c", "import LungNoduleSegLib")]
    for command, output in [
        ("segment", "a.nii.gz"),
        ("measure", "a.html"),
        ("lungs", "a.nii.gz"),
        ("tissues", "a.nii.gz"),
        ("detect", "a.nii.gz"),
    ]:
        cells = []
        for path, point in scans:
            at = ["--point", *point] if command in ("segment", "measure") else []
            cells.append(cell("-m", "LungNoduleSegLib", command, path, *at, "-o", Path(scratch, output), "--overwrite"))
        yield f"`{command} -o {output}`", cells


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scan", nargs=4, action="append", required=True, metavar=("CT", "X", "Y", "Z"))
    parser.add_argument("--only", nargs="+", choices=("library", "commands", "slicer"))
    arguments = parser.parse_args()
    scans = [(path, tuple(map(float, point))) for path, *point in arguments.scan]
    wanted = arguments.only or ("library", "commands", "slicer")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=scratch)
        for part, title, rows in [
            ("commands", "Whole process", command_rows(scans, scratch)),
            ("library", "Library: cold / warm, peak", library_rows(scans)),
        ]:
            if part in wanted:
                print(f"\n| {title} | {' | '.join(Path(path).name for path, _ in scans)} |\n|---{'|---' * len(scans)}|")
                for name, cells in rows:
                    print(f"| {name} | {' | '.join(cells + [''] * (len(scans) - len(cells)))} |", flush=True)
        for path, _ in scans if "slicer" in wanted else ():
            subprocess.run([sys.executable, "-m", "Testing.benchmarks.slicer_speed", path], check=True)


if __name__ == "__main__":
    main()
