import numpy as np
import pytest

import radjax as rj
from radjax.imaging.hedging import Hedge, reshaping
from radjax.imaging.odds import odds_on_points

Y, X = np.indices((48, 48))


def knot(flux, row, column, size):
    shape = np.exp(-((Y - row) ** 2 + (X - column) ** 2) / (2 * size**2))
    return flux * shape / shape.sum()


@pytest.mark.parametrize(
    ("company", "is_point"),
    [([], True), ([0.0] * 3, True), ([0.3, 0.2], True), ([0.08] * 3, False)],
)
def test_only_company_of_a_size_that_it_may_share_counts_against_a_point(company, is_point):
    errors = [0.04] + [0.02] * len(company)
    assert odds_on_points(np.array([0.02, *company]), np.array(errors)).are_points[0] == is_point


def test_good_company_makes_no_point_of_a_size_that_says_nothing():
    odds = odds_on_points(np.zeros(6), np.array([2.0] + [0.02] * 5))
    assert odds.are_points.tolist() == [False] + [True] * 5
    assert odds.stakes[0] < 0.01


@pytest.mark.parametrize("seed", range(20))
def test_a_hedge_keeps_the_flux_the_sign_and_the_mask(seed):
    rng, grid = np.random.default_rng(seed), rj.Grid(48, 1.0e-5)
    row, column = rng.uniform(0, 47, 2)
    sky = (0.1 + knot(500, row, column, 1.5)) * (rng.random((48, 48)) > 0.1)
    place = (np.array([column, row]) - 24) * grid.pixel_size
    hedges = [Hedge(*place, rng.uniform(0.1, 1), 10 ** rng.uniform(-8, -5), 2.5e-5)] * 2
    change, variance = reshaping(sky, grid, hedges)
    assert (sky + change).max() > sky.max()
    assert abs(change.sum()) < 1e-9
    assert np.array_equal(sky + change > 0, sky > 0)
    assert variance.argmax() == change.argmax()


def test_barely_resolved_knots_are_no_points_and_keep_their_size(observe):
    sky = sum(knot(f, *at, 0.62) for f, at in ((900, (10, 12)), (700, (37, 9)), (500, (30, 36))))
    fit = rj.reconstruct(*observe(sky, snapshots=20_000))
    assert fit.points == ()
    assert np.sum((fit.image - sky) ** 2) < 0.02 * np.sum(sky**2)


def test_a_doubtful_core_is_unlisted_but_sharpened_and_saved_so(observe, tmp_path):
    sky = rj.phantom("spiral", 48) + knot(700, 10, 12, 1.2) + knot(700, 37, 9, 1.2)
    sky[11, 37] += 130
    fit = rj.reconstruct(*observe(sky))
    around = np.asarray(fit.image)[10:13, 36:39].ravel()
    assert fit.points == ()
    assert around[4] > 2 * np.delete(around, 4).max()
    assert abs(130 - around[4]) < 3 * fit.uncertainty()[11, 37]
    rj.write_fit(tmp_path / "fit.npz", fit)
    assert np.allclose(rj.read_fit(tmp_path / "fit.npz").image, fit.image)
