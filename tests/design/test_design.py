import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import radjax as rj
from radjax.design import criteria

RADIUS = 2500.0
START = rj.y_layout(RADIUS, 9)
SQUARES = rj.Grid(6, 1e-3 / 6, "square")
SKY = 0.5 + 0.5 * rj.phantom("spiral", 6)


def instrument_of(layout):
    return rj.Instrument(rj.rotated(layout, 3, 25.0), snapshots=2000, noise_power=12.0)


def energy(sky, instrument, grid):
    """Least when the antennas are evenly spread on the circle. It compiles at once."""
    places = instrument.positions[0] / RADIUS
    first, second = np.triu_indices(len(places), 1)
    return jnp.sum(1 / jnp.linalg.norm(places[first] - places[second], axis=1))


def test_a_design_beats_its_start_and_random_layouts_within_the_constraints():
    lake, skies = rj.Disc((-1500, 1500), 900), np.stack([SKY, SKY.T])
    limits = {"max_radius": RADIUS, "min_spacing": 400.0, "fixed": [2], "forbidden": [lake]}
    points = rj.Grid(6, SQUARES.pixel_size)
    design = rj.optimize_layout(START, instrument_of, skies, points, starts=2, steps=60, **limits)

    def bound(layout):
        sums = [np.sum(rj.cramer_rao_bound(sky, instrument_of(layout), SQUARES)) for sky in skies]
        return np.sqrt(np.prod(sums))

    assert_allclose([design.start_value, design.value], [bound(START), bound(design.positions)])
    assert design.value < 0.95 * min(bound(rj.random_layout(RADIUS, 9, seed)) for seed in range(20))
    assert np.hypot(*design.positions.T).max() <= RADIUS
    assert pdist(design.positions).min() >= 400
    assert np.hypot(*(design.positions - lake.centre).T).min() >= lake.radius
    assert (design.positions[2] == START[2]).all()


def test_the_criteria_are_what_they_say():
    instrument, region = instrument_of(START), np.eye(6, dtype=bool)
    inverse = np.linalg.inv(rj.fisher_information(SKY, instrument, SQUARES))
    estimator = rj.PenalizedEstimator(SKY, instrument, SQUARES, rj.Good(), 5.0)
    laplace, c = np.asarray(estimator.laplace_covariance()), region.ravel()
    for criterion, expected in [
        (rj.PixelBound(), np.trace(inverse)),
        (rj.PixelBound("worst"), inverse.diagonal().max()),
        (rj.PixelBound("D"), np.linalg.det(inverse) ** (1 / 36)),
        (rj.RegionFlux(region), c @ inverse @ c),
        (rj.RegionFlux(region, penalty=rj.Good(), weight=5.0), c @ laplace @ c),
        (rj.LaplaceVariance(rj.Good(), 5.0), np.trace(laplace)),
    ]:
        assert_allclose(criterion(SKY, instrument, SQUARES), expected, 1e-3)


def test_random_probes_estimate_the_laplace_variance(monkeypatch):
    criterion, instrument = rj.LaplaceVariance(rj.Good(), 5.0, probes=200), instrument_of(START)
    exact = criterion(SKY, instrument, SQUARES)
    monkeypatch.setattr(criteria, "_DENSE_PIXELS", 0)
    guide = jax.jit(lambda key: criterion.guide(SKY, instrument, SQUARES, key))
    assert_allclose(criterion(SKY, instrument, SQUARES), exact, 0.08)
    assert_allclose(np.mean([guide(jax.random.key(seed)) for seed in range(200)]), exact, 0.08)


def test_one_source_is_best_placed_from_the_rim():
    source = rj.Sources(flux=1.0, l=1e-4, m=0.0)
    design = rj.optimize_layout(
        START, instrument_of, source, max_radius=RADIUS, criterion="D", starts=1
    )
    ring = rj.source_bound(source, instrument_of(rj.ring_layout(RADIUS, 9)))
    assert_allclose(design.value, np.sqrt(ring.l * ring.m)[0], 1e-3)


def test_a_lone_start_with_no_bound_is_joined_by_a_random_one():
    def height(sky, instrument, grid):
        return 1 / instrument.positions[0, :, 1].var()

    line, options = np.outer(np.arange(4), [100, 0]), {"criterion": height, "steps": 5}
    design = rj.optimize_layout(
        line, instrument_of, SKY, SQUARES, max_radius=500, starts=1, **options
    )
    assert design.value < design.start_value == np.inf


def test_another_sky_compiles_no_criterion_and_a_changed_function_is_seen(monkeypatch):
    traces, noise, value = [], [12.0], rj.SourceBound.value
    monkeypatch.setattr(rj.SourceBound, "value", lambda *x: traces.append(0) or value(*x))

    def changing(layout):
        return rj.Instrument(layout, 100, noise[0])

    for flux, noise[0] in (1.0, 12.0), (2.0, 5.0):
        source = rj.Sources(flux, 0.0, 0.0)
        bound = rj.source_bound(source, changing(START))
        assert_allclose(rj.choose_pads(START, 9, changing, source).value, bound.l + bound.m)
    assert len(traces) == 1


def test_an_antenna_is_added_in_the_gap():
    ring = rj.ring_layout(RADIUS, 7)
    design = rj.add_antenna(
        ring[:6], instrument_of, SKY, SQUARES, max_radius=RADIUS, criterion=energy, sites=30
    )
    assert (design.positions[:6] == ring[:6]).all()
    assert_allclose(design.positions[6], ring[6], atol=0.01 * RADIUS)


@pytest.mark.parametrize("trials", [1000, 150])
def test_the_best_pads_are_chosen(trials):
    pads = rj.random_layout(RADIUS, 14)
    choices = [(3, *more) for more in itertools.combinations({*range(14)} - {3}, 4)]
    allowed = [choice for choice in choices if pdist(pads[list(choice)]).min() >= 500]
    best = min(allowed, key=lambda choice: np.sum(1 / pdist(pads[list(choice)])))
    options = {"criterion": energy, "fixed": [3], "min_spacing": 500, "trials": trials}
    design = rj.choose_pads(pads, 5, instrument_of, SKY, SQUARES, **options)
    assert design.pads == tuple(sorted(best))
    assert (design.positions == pads[sorted(best)]).all()
    with pytest.raises(rj.InputError, match="cannot be met"):
        rj.choose_pads(pads, 5, instrument_of, SKY, SQUARES, **options | {"min_spacing": 4000})


def test_a_criterion_that_never_exists_and_a_numpy_instrument_are_named():
    options = {"max_radius": RADIUS, "starts": 2}
    with pytest.raises(rj.InputError, match="any layout tried"):
        rj.optimize_layout(
            START, instrument_of, SKY, SQUARES, criterion=lambda *_: np.inf, **options
        )
    for criterion, message in [
        (lambda *scene: -energy(*scene), "must be positive"),
        (lambda _, array, __: np.asarray(array.positions).var(), "criterion must be differ"),
    ]:
        with pytest.raises(rj.InputError, match=message):
            rj.optimize_layout(START, instrument_of, SKY, SQUARES, criterion=criterion, **options)
    with pytest.raises(rj.InputError, match="must be differentiable"):
        rj.optimize_layout(START, lambda x: instrument_of(np.asarray(x)), SKY, SQUARES, **options)
