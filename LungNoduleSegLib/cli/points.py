"""From --point, --include and --exclude to nodules, for `segment` and `measure`. Imports are late, for start-up."""

import argparse
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import InputError, NoNoduleError
from ..spaces import to_lps
from . import options

if TYPE_CHECKING:
    import SimpleITK as sitk

    from ..nodule import Nodule


def add_points(parser: argparse.ArgumentParser, *, required: bool) -> None:
    """The points, their space and the method; `segment_points` uses them."""
    point: dict[str, Any] = {"nargs": 3, "type": float, "action": "append", "default": [], "metavar": ("X", "Y", "Z")}
    parser.add_argument("--point", required=required, help="a place in a nodule; repeat it for more nodules", **point)
    parser.add_argument("--include", help="a place that the nearest point's mask must hold; repeatable", **point)
    parser.add_argument("--exclude", help="a place that the nearest point's mask must not hold; repeatable", **point)
    options.add_space(parser)
    options.add_method(parser)


def segment_points(ct: "sitk.Image", arguments: argparse.Namespace) -> list[tuple["Nodule", list[int]]]:
    """Nodules that share no voxel, each with the numbers of the points that hit it, from 1."""
    import SimpleITK as sitk

    from ..click import segment_nodule

    points, include, exclude = (
        [to_lps(ct, point, arguments.space) for point in given]
        for given in (arguments.point, arguments.include, arguments.exclude)
    )

    def nearest(place: tuple[float, ...]) -> int:
        return 1 + min(range(len(points)), key=lambda n: math.dist(points[n], place))

    found: list[tuple[Nodule, list[int]]] = []
    for number, point in enumerate(points, start=1):
        try:
            nodule = segment_nodule(
                ct,
                point,
                include=[place for place in include if nearest(place) == number],
                exclude=[place for place in exclude if nearest(place) == number],
                **options.method_keywords(arguments),
            )
        except InputError as error:
            message = f"Point {number}: {error}" if len(points) > 1 else str(error)
            # A point in RAS that is read as LPS usually lands inside the scan, in the other lung.
            if isinstance(error, NoNoduleError) and arguments.space == "lps":
                message += " Points are read as LPS; for 3D Slicer's coordinates give --space ras."
            raise type(error)(message) from error
        own = nodule
        for earlier, numbers in found:
            taken = sitk.Resample(earlier.mask, nodule.mask, interpolator=sitk.sitkNearestNeighbor)
            own = replace(own, mask=sitk.MaskNegated(own.mask, taken))
            if own.volume_mm3 < nodule.volume_mm3 / 2:
                numbers.append(number)
                break
        else:
            found.append((own, [number]))
    return found
