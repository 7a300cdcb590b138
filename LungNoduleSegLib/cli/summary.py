"""What the commands that write a label map print, in words or as JSON. Imports are late, for start-up."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..version import __version__

if TYPE_CHECKING:
    from ..measurement import Measurements
    from ..nodule import Nodule

_SIZES = ("volume_mm3", "long_axis_mm", "short_axis_mm", "mean_diameter_mm", "nodule_type", "side", "centre_lps")


def size_in_words(size: "Measurements") -> str:
    """Such as "14.2 x 13.8 mm (mean 14.0 mm), 1437 mm3, solid, right lung", rounded as in a report."""
    from ..measurement import rounded

    long, short, mean = (rounded(mm, 1) for mm in (size.long_axis_mm, size.short_axis_mm, size.mean_diameter_mm))
    side = f", {size.side} lung" if size.side else ""
    return f"{long} x {short} mm (mean {mean} mm), {rounded(size.volume_mm3)} mm3, {size.nodule_type}{side}"


def nodule_record(nodule: "Nodule", size: "Measurements") -> dict[str, Any]:
    return {
        **{name: getattr(size, name) for name in _SIZES},
        **{name: getattr(nodule, name) for name in ("method", "model", "score", "doubtful")},
        "notes": size.notes,
    }


def print_json(output: Path, notes: list[str], **results: Any) -> None:
    print(json.dumps({"version": __version__, "output": str(output), "notes": notes, **results}, indent=2))
