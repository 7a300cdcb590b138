import numpy as np
import pytest
from scipy import ndimage

from LungNoduleSegLib.detection import OperatingPoint, Performance, sweep
from LungNoduleSegLib.detection.outlines import Outline, distinct
from LungNoduleSegLib.inference.patch import PatchSpec

STEP_MM = (1.25, 0.9, 0.9)
SPEC = PatchSpec((24, 32, 32), (-1024, 300), STEP_MM, STEP_MM, 0, prompted=False)


def brightness(patches):
    """A stand-in for the network, which likes whatever is bright."""
    z, y, x = patches.shape[2:]
    assert z % 4 == y % 4 == x % 4 == 0
    cells = ndimage.gaussian_filter(patches[0, 0], 2, truncate=3).reshape(z // 2, 2, y // 2, 2, x // 2, 2)
    return 10 * cells.mean(axis=(1, 3, 5))[None, None], None


@pytest.mark.parametrize("spacing_mm", [(2.5, 0.7, 0.7), (0.6, 0.6, 0.6)])
@pytest.mark.parametrize("tile_cells", [100, 7])
def test_each_bright_place_gives_one_peak_where_it_is_however_the_scan_is_tiled(spacing_mm, tile_cells, monkeypatch):
    monkeypatch.setattr(sweep, "_TILE_CELLS", np.full(3, tile_cells))
    spacing_mm, places_mm = np.array(spacing_mm), np.array([[20, 13.3, 38.1], [35, 30.8, 12.6], [10, 40, 20]])
    hu = np.full(np.rint(50 / spacing_mm).astype(int), -900.0)
    for place, height_hu in zip(places_mm, (1100, 900, 1100), strict=True):
        apart_mm = np.moveaxis(np.indices(hu.shape), 0, -1) * spacing_mm - place
        hu += height_hu * np.exp(-np.square(apart_mm).sum(-1) / 30)
    searched = np.ones(sweep.cell_grid(hu.shape, spacing_mm, SPEC).shape, bool)
    searched[:7, 16:] = False

    indices, logits = sweep.sweep(hu, spacing_mm, searched, SPEC, brightness, least_logit=-2)

    assert indices * spacing_mm == pytest.approx(places_mm[:2], abs=0.5) and logits[0] > logits[1]


def test_nothing_to_search_gives_no_peak():
    searched = np.zeros(sweep.cell_grid((8, 8, 8), np.ones(3), SPEC).shape, bool)
    assert sweep.sweep(np.zeros((8, 8, 8)), np.ones(3), searched, SPEC, None, least_logit=0)[0].shape == (0, 3)


def test_with_no_least_logit_peaks_still_lie_only_where_it_searched():
    hu = np.random.default_rng(0).normal(-500, 200, (24, 24, 24))
    cells = sweep.cell_grid(hu.shape, np.ones(3), SPEC)
    searched = np.indices(cells.shape)[0] < 4
    indices, logits = sweep.sweep(hu, np.ones(3), searched, SPEC, brightness, least_logit=-np.inf)
    assert len(logits) and np.isfinite(logits).all() and (cells.to_patch(indices)[:, 0] < 4).all()


def test_a_nodule_is_kept_once_and_neighbours_share_no_voxel():
    def cube(side, start, score):
        return Outline(np.ones((side,) * 3, bool), np.array(start), score)

    kept = distinct([cube(2, (1, 1, 1), 0.8), cube(6, (0, 0, 5), 0.7), cube(6, (0, 0, 0), 0.9), cube(2, (9, 9, 9), 1)])
    assert [(one.score, one.mask.sum()) for one in kept] == [(1, 8), (0.9, 216), (0.7, 180)]


def test_words_give_only_figures_that_were_measured():
    performance = Performance(0.5, 6, 4, 100, (OperatingPoint(0.8, 0.5, 3, 70), OperatingPoint(0.5, 2.0, 4, 90)))
    assert "4 of 4 real nodules and 90% of 100" in performance.in_words()
    assert "a threshold of 0.8" in performance.in_words(0.6) and "70%" in performance.in_words(0.6)
    assert "not measured" in performance.in_words(0.9) and "not measured" in Performance(0.5).in_words()
    assert "does not rule out" in performance.summary(0) and "90%" in performance.summary(0)
