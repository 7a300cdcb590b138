"""How often clicks on normal tissue are refused: python -m Testing.benchmarks.refusals CT...

Places are model-labelled by attenuation and by `segment_lungs`, not by a reader. Give scans that the model has not
seen. A few "vessel" clicks fall on real nodules, which counts against the method.
"""

import argparse

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

import LungNoduleSegLib as lns


def places(ct):
    """Masks of plain lung, of soft tissue outside the lungs (muscle, heart, liver) and of vessels in them."""
    hu = sitk.GetArrayFromImage(ct)
    lungs = np.isin(sitk.GetArrayFromImage(lns.segment_lungs(ct)), (1, 2))
    box = np.round(6 / np.array(ct.GetSpacing()[::-1])).astype(int) | 1
    smooth = ndimage.uniform_filter(hu, (1, 3, 3))
    inner = ndimage.minimum_filter(lungs, box)
    return {
        "Plain lung": inner & ndimage.minimum_filter(smooth < -700, box),
        "Muscle and organs": ndimage.minimum_filter(~lungs & (smooth > -20) & (smooth < 150), box),
        "Vessel": inner & (smooth > -300),
    }


def outcome(ct, index, **options):
    try:
        nodule = lns.segment_nodule(ct, ct.TransformIndexToPhysicalPoint([int(n) for n in index[::-1]]), **options)
    except lns.NoNoduleError:
        return "refused"
    return "doubtful" if nodule.doubtful else "accepted"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", nargs="+")
    parser.add_argument("--method", default="network")
    parser.add_argument("--model", default="default")
    parser.add_argument("--clicks", type=int, default=25, help="of each kind, in each scan")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, outcomes = np.random.default_rng(arguments.seed), {}
    for path in arguments.scans:
        ct = lns.read_ct(path)
        for kind, mask in places(ct).items():
            for flat in rng.choice(np.flatnonzero(mask), arguments.clicks):
                found = outcome(ct, np.unravel_index(flat, mask.shape), method=arguments.method, model=arguments.model)
                outcomes.setdefault(kind, []).append(found)
    print("| Click on | Clicks | Refused | Refused or doubtful |\n|---|---|---|---|")
    for kind, found in outcomes.items():
        refused, accepted = (found.count(word) / len(found) for word in ("refused", "accepted"))
        print(f"| {kind} | {len(found)} | {refused:.0%} | {1 - accepted:.0%} |")
