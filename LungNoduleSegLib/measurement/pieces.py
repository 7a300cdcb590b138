"""The separate nodules of a label map."""

from collections.abc import Collection

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import InputError
from ..geometry import Volume, box
from .region import crop_labels

GAP_MM = 3.0
"""Pieces of one label whose boxes are no further apart than this are one nodule."""

MAX_PIECES = 500


def split_mask(mask: sitk.Image | Volume, only: Collection[int] | None = None) -> list[tuple[int, sitk.Image]]:
    """Each nodule's label and cropped mask: by label, and within one label from the largest to the smallest."""
    from scipy.sparse.csgraph import connected_components  # Slow to import, and `measure` does not need it.

    labels = Volume.of(mask)
    values, corner = crop_labels(labels.array)
    if values.dtype.kind == "f":
        values = values.astype(np.uint32)
    nodules, room = [], MAX_PIECES
    for label, where in enumerate(ndimage.find_objects(values), start=1):
        if where is None or (only and label not in only):
            continue
        pieces, count = ndimage.label(values[where] == label, np.ones((3, 3, 3)))
        if (room := room - count) < 0:
            raise InputError(f"The mask is in more than {MAX_PIECES} pieces, so it is not a mask of nodules.")
        starts, stops = np.array([[(s.start, s.stop) for s in found] for found in ndimage.find_objects(pieces)]).T
        gaps = np.maximum(starts.T[:, None] - stops.T, starts.T - stops.T[:, None]).clip(0) * labels.spacing_mm
        count, groups = connected_components(np.linalg.norm(gaps, axis=-1) <= GAP_MM)
        found = []
        for members in (np.flatnonzero(groups == group) for group in range(count)):
            first = starts[:, members].min(axis=1)
            inside = np.isin(pieces[box(first, stops[:, members].max(axis=1))], members + 1)
            found.append((inside, corner + [s.start for s in where] + first))
        nodules += [(label, labels.image_of(*one)) for one in sorted(found, key=lambda one: -one[0].sum())]
    if missing := set(only or ()) - {label for label, _ in nodules}:
        raise InputError(f"The mask has no label {min(missing)}.")
    return nodules
