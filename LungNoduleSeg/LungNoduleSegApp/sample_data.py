"""Slicer's sample chest CT. Sample Data would download, check and read it on the main thread; this does not."""

import tempfile
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer

import LungNoduleSegLib as lns
from LungNoduleSegLib.progress import Progress

from .scene.nodes import add_ct
from .worker import Job

SAMPLE = "CTChest"
_STEP = "Downloading the sample CT"


def load_sample(loaded: Callable[[Any], None]) -> Job:
    """The file is kept in the cache where Sample Data looks for it."""
    import SampleData

    source = SampleData.SampleDataLogic().sourceForSampleName(SAMPLE)
    address = SampleData.SampleDataLogic.rewriteUrl(source.uris[0])
    cached = Path(slicer.mrmlScene.GetCacheManager().GetRemoteCacheDirectory()) / source.fileNames[0]
    algorithm, digest = slicer.util.extractAlgoAndDigest(source.checksums[0])

    def is_whole(path: Path) -> bool:
        return path.is_file() and slicer.util.computeChecksum(algorithm, path) == digest

    def download(report: Progress) -> None:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
            part = Path(folder) / cached.name
            urllib.request.urlretrieve(address, part, lambda n, size, total: report(max(n * size / total, 0), _STEP))
            if not is_whole(part):
                raise OSError("another file arrived in its place")
            part.replace(cached)

    def work(report: Progress) -> lns.Volume:
        try:
            if not is_whole(cached):
                download(report)
        except OSError as error:
            raise lns.InputError(
                f"The sample could not be downloaded. Check the internet connection. ({error})"
            ) from error
        report(0, "Reading the sample CT")
        return lns.Volume.of(lns.read_ct(cached))

    return Job("Loading the sample CT", work, lambda volume: loaded(add_ct(volume, SAMPLE)))
