import jax
import jax.numpy as jnp
import numpy as np
import pytest

import radjax as rj


def error(image, sky):
    return np.sum((np.asarray(image) - sky) ** 2) / np.sum(sky**2)


def test_default_beats_the_best_good_weight_and_invents_no_point(spiral):
    sky, fit = spiral
    ladder = rj.sweep(fit.observation, fit.grid)
    assert fit.converged
    assert fit.points == ()
    assert fit.notes == ()
    assert fit.misfit == pytest.approx(1, abs=0.1)
    assert error(fit.image, sky) < min(error(each.image, sky) for each in ladder.fits)
    assert np.all(np.diff(ladder.chi_squared) > 0)
    assert np.all(np.diff(ladder.parameters) < 0)
    assert ladder.evidence[0] > 0 > ladder.evidence[4]
    assert len(rj.plot.sweep(ladder, sky).axes) >= 8


@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_default_image_scales_with_the_data(spiral, factor):
    _, fit = spiral
    instrument = fit.observation.instrument
    scaled = rj.Observation(
        instrument.replace(noise_power=factor * instrument.noise_power),
        factor * fit.observation.covariance,
    )
    image = rj.reconstruct(scaled, fit.grid).image / factor
    assert abs(image - fit.image).max() < 1e-6 * fit.image.max()


def test_a_source_far_above_the_noise(observe):
    sky = rj.phantom("spiral", 48)
    assert error(rj.reconstruct(*observe(sky, noise_power=1e-3)).image, sky) < 0.05


def test_visibilities_alone_gain_no_pedestal(spiral):
    sky, whole = spiral
    instrument = whole.observation.instrument.replace(noise_power=None)
    lengths = np.linalg.norm(
        instrument.positions[:, :, None] - instrument.positions[:, None], axis=-1
    )
    observation = whole.observation.replace(instrument=instrument, weights=1e30 * (lengths > 600))
    assert rj.reconstruct(observation, whole.grid).image.sum() == pytest.approx(sky.sum(), rel=0.25)


@pytest.mark.parametrize("overstated", [1, 10])
def test_the_entropy_gets_a_weight_even_if_the_noise_is_understated(spiral, overstated):
    sky, whole = spiral
    instrument = whole.observation.instrument.replace(snapshots=2000 * overstated)
    fit = rj.reconstruct(whole.observation.replace(instrument=instrument), whole.grid, rj.Entropy())
    assert error(fit.image, sky) < 0.15


def test_fewer_snapshots_than_antennas(observe):
    sky = rj.phantom("spiral", 48)
    fit = rj.reconstruct(*observe(sky, noise_power=100.0, snapshots=12))
    assert fit.converged
    assert error(fit.image, sky) < 0.4


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_is_flat_faint_and_no_detection(observe, seed):
    fit = rj.reconstruct(*observe(np.zeros((48, 48)), seed))
    flux, deviation = fit.flux()
    sensitivity = 2304.0 / np.sqrt(2000 * 3 * 27**2)
    assert fit.converged
    assert fit.points == ()
    assert abs(flux) < 3 * deviation
    assert deviation > sensitivity
    assert fit.image.max() < 0.1 * sensitivity


def test_points_are_found_between_pixels_and_do_not_ring(observe, point_at):
    sky, truths = rj.phantom("spiral", 48), [(900, 2.57e-4, -1.93e-4), (400, -1.1e-4, 2.4e-5)]
    fit = rj.reconstruct(*observe(sky, extra=sum(point_at(*truth) for truth in truths)))
    assert len(fit.points) == 2
    for found, truth in zip(fit.points, truths, strict=True):
        assert np.all(abs(np.array(found[:3]) - truth) < 4 * np.array(found[3:]))
        assert found.flux_error < 0.1 * found.flux
    assert error(fit.diffuse, sky) < 0.15
    assert fit.image.sum() == pytest.approx(sky.sum() + 1300, rel=0.03)
    maps = fit.maps()
    l, m = fit.grid.directions.reshape(2, -1)[:, maps.restored.argmax()]
    assert np.hypot(l - truths[0][1], m - truths[0][2]) < fit.grid.pixel_size


@pytest.mark.parametrize("flux", [5e3, 1e6])
def test_a_point_between_pixels_far_above_the_noise(observe, point_at, flux):
    observation, grid = observe(np.zeros((48, 48)), snapshots=10**6)
    exact = observation.replace(covariance=point_at(flux, 0.7e-4, -0.5e-4) + 2304 * np.eye(27))
    fit = rj.reconstruct(exact, grid)
    assert [point.flux for point in fit.points] == [pytest.approx(flux, rel=1e-3)]
    assert fit.notes == ()


def test_the_horns_of_a_crescent_are_no_points():
    sky, grid = rj.phantom("shapes", 128), rj.Grid(128, 1e-3 / 128)
    instrument = rj.Instrument(rj.y_array(), 100_000, sky.sum())
    fit = rj.reconstruct(rj.simulate(sky, instrument, grid, key=jax.random.key(0)), grid)
    assert fit.points == ()


def test_a_point_is_spread_on_a_grid_far_finer_than_the_beam(observe, point_at):
    observation, _ = observe(np.zeros((48, 48)), extra=point_at(2000, 0, 0))
    fit = rj.reconstruct(observation, rj.Grid(128, 2e-6))
    assert len(fit.points) == 1
    assert fit.image.sum() == pytest.approx(2000, rel=0.05)
    assert fit.image.max() < 0.2 * 2000


def test_a_point_just_off_the_grid_is_reported(observe, point_at):
    fit = rj.reconstruct(*observe(np.zeros((48, 48)), extra=point_at(500, 5.05e-4, 0.0)))
    assert any("just outside the field" in note for note in fit.notes)


def test_a_faint_source_has_an_error_no_less_than_the_noise(observe, point_at):
    sensitivity = 2304.0 / np.sqrt(2000 * 3 * 27**2)
    fits = [
        rj.reconstruct(*observe(np.zeros((48, 48)), seed, extra=point_at(3 * sensitivity, 0, 0)))
        for seed in range(8)
    ]
    disc = np.hypot(*fits[0].grid.directions) < 1e-4
    flux, deviation = np.transpose([fit.flux(disc) for fit in fits])
    assert np.all(deviation > sensitivity)
    assert np.all(abs(flux - 3 * sensitivity) < 3 * deviation)


def test_a_narrow_primary_beam_leaves_the_flux_at_its_centre_right(observe, point_at):
    observation, grid = observe(np.zeros((48, 48)), extra=point_at(500, 0, 0))
    instrument = observation.instrument.replace(beam=rj.GaussianBeam(width=2e-4))
    observation = rj.Observation(instrument, observation.covariance)
    fit = rj.reconstruct(observation, grid, rj.Good())
    flux, deviation = fit.flux(np.hypot(*grid.directions) < 8e-5)
    assert abs(flux - 500) < 2 * deviation < 80
    assert any("primary beam" in note for note in fit.notes)
    assert rj.default_grid(observation).width < 5e-4


@pytest.mark.parametrize(("others_size", "points"), [(0.0, 4), (1.2, 0)])
def test_a_doubtful_source_is_judged_by_its_company(observe, others_size, points):
    y, x = np.indices((48, 48))
    sky = rj.phantom("spiral", 48)
    for row, column in ((10, 12), (37, 9), (38, 36)):
        knot = np.exp(-((y - row) ** 2 + (x - column) ** 2) / (2 * others_size**2 + 1e-9))
        sky = sky + 700 * knot / knot.sum()
    sky[11, 37] += 130
    assert len(rj.reconstruct(*observe(sky)).points) == points


def test_errors_that_repeat_do_not_average_out(spiral):
    whole = spiral[1].observation

    def fit(copies):
        instrument = rj.Instrument(np.tile(whole.instrument.positions, (copies, 1, 1)), 1)
        data = np.tile(whole.covariance, (copies, 1, 1))
        weights = np.broadcast_to(1 - np.eye(27), data.shape)
        return rj.reconstruct(
            rj.Observation(instrument, data, weights=weights), spiral[1].grid, rj.Good()
        )

    once, repeated, region = fit(1), fit(6), spiral[0] > 3
    assert repeated.flux(region)[1] == pytest.approx(once.flux(region)[1], rel=0.25)
    assert error(repeated.image, spiral[0]) < 1.25 * error(once.image, spiral[0])
    assert ["Errors repeat" in " ".join(each.notes) for each in (once, repeated)] == [False, True]


def test_a_beam_that_repeats_is_reported_and_no_point_is_placed():
    lattice = 4000.0 * np.indices((3, 3)).reshape(2, 1, 9).transpose(1, 2, 0)
    grid, sky = rj.Grid(32, 1e-3 / 32), np.zeros((32, 32))
    sky[12, 20] = 1
    observation = rj.simulate(sky, rj.Instrument(lattice, 5000, 1.0), grid, key=jax.random.key(0))
    fit = rj.reconstruct(observation, grid, max_steps=0)
    assert any("beam repeats" in note for note in fit.notes)
    assert fit.run.tuning.points is None


def test_emission_outside_the_field_is_reported(observe, point_at):
    fit = rj.reconstruct(*observe(rj.phantom("spiral", 48), extra=point_at(150, 1.3e-3, -4e-4)))
    assert (fit.outside.l, fit.outside.m) == pytest.approx((1.3e-3, -4e-4), abs=6e-5)
    assert any("outside the field" in note for note in fit.notes)


@pytest.mark.parametrize(("factor", "advice"), [(0.9, "more"), (1.1, "less")])
def test_a_wrong_noise_power_is_reported(spiral, factor, advice):
    observation, grid = spiral[1].observation, spiral[1].grid
    instrument = observation.instrument.replace(noise_power=factor * 2304)
    fit = rj.reconstruct(observation.replace(instrument=instrument), grid)
    assert any(f"call for {advice} noise power" in note for note in fit.notes)


def test_overstated_snapshots_enter_the_weight_and_the_errors(spiral):
    _, honest = spiral
    observation = honest.observation
    boastful = observation.replace(instrument=observation.instrument.replace(snapshots=20_000))
    fit = rj.reconstruct(boastful, honest.grid)
    assert fit.misfit == pytest.approx(10, rel=0.1)
    assert fit.weight == pytest.approx(10 * honest.weight, rel=0.25)
    assert fit.flux()[1] == pytest.approx(honest.flux()[1], rel=0.1)
    assert any("expected variance" in note for note in fit.notes)


@pytest.mark.parametrize("rule", ["evidence", "cross-validation", "discrepancy"])
def test_a_chosen_weight_is_the_weight_of_the_image(spiral, rule):
    sky, default = spiral
    data = default.observation, default.grid
    fit = rj.reconstruct(*data, rj.Good(), rule)
    again = rj.reconstruct(*data, rj.Good(), fit.weight)
    assert fit.history.objective[-1] == pytest.approx(again.history.objective[-1], abs=0.1)
    assert error(fit.image, sky) < 0.2
    if rule == "discrepancy":
        assert rj.sweep(*data, weights=[fit.weight]).chi_squared[0] == pytest.approx(2187, rel=0.01)


def test_unknown_noise_and_a_dead_antenna(small):
    sky, _, grid = small
    noise = sky.sum() * np.linspace(0.3, 0.9, 9)
    instrument = small[1].instrument.replace(noise_power=noise)
    data = np.array(rj.simulate(sky, instrument, grid, key=jax.random.key(1)).covariance)
    data[:, 4] = data[:, :, 4] = 0
    observation = rj.Observation(instrument.replace(noise_power=None), data)
    fit = rj.reconstruct(observation, grid, rj.Good())
    assert np.isnan(fit.noise_power[:, 4]).all()
    np.testing.assert_allclose(np.delete(fit.noise_power[0], 4), np.delete(noise, 4), rtol=0.15)
    assert "Dead antennas were dropped: 4." in fit.notes


def test_explicit_fit_is_a_stationary_point_and_solve_agrees(small):
    _, observation, grid = small
    options = {"penalty": rj.Good(), "weight": 3.0, "tolerance": 1e-6}
    fit = rj.reconstruct(observation, grid, **options)
    value, slope = jax.value_and_grad(rj.objective)(fit.image, observation, grid, rj.Good(), 3.0)
    assert fit.history.objective[-1] == pytest.approx(float(value), abs=1e-6)
    assert abs(slope * fit.image).max() < 0.01
    assert np.all(np.diff(fit.history.objective) >= 0)

    def image(covariance):
        return rj.solve(rj.Observation(observation.instrument, covariance), grid, **options).image

    images = jax.jit(jax.vmap(image))(jnp.stack([observation.covariance] * 100))
    np.testing.assert_allclose(images[-1], fit.image, rtol=1e-3)


def test_a_seed_is_not_a_key(spiral):
    sky, fit = spiral
    with pytest.raises(rj.InputError, match="key must be a key"):
        fit.samples(0, 2)
    with pytest.raises(rj.InputError, match="key must be a key"):
        rj.simulate(sky, fit.observation.instrument, fit.grid, key=0)


def test_step_limits(small):
    _, observation, grid = small
    short = rj.reconstruct(observation, grid, rj.Good(), 3.0, max_steps=1)
    exact = rj.reconstruct(observation, grid, rj.Good(), 3.0, max_steps=30, tolerance=0)
    assert (short.steps, short.converged) == (1, False)
    assert (exact.steps, len(exact.history.operator_uses)) == (30, 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "good"}, "must be one of 'auto'"),
        ({"penalty": rj.Good}, "an object such as Good"),
        ({"penalty": rj.Good(), "weight": -1}, "weight must not be negative"),
        ({"penalty": rj.Good(), "weight": "best"}, "must be one of 'evidence'"),
        ({"penalty": rj.Entropy(), "weight": "evidence"}, "needs a roughness penalty"),
        ({"penalty": None, "weight": "evidence"}, "needs a penalty"),
        ({"start": np.zeros((6, 6))}, "start must be positive"),
        ({"start": np.ones((5, 6))}, r"shape \(5, 6\)"),
        ({"solver": "em"}, "solver must be an object"),
        ({"max_steps": 2.5}, "max_steps must be a whole number"),
        ({"tolerance": np.nan}, "tolerance holds NaN"),
        ({"tolerance": [1, 2]}, "tolerance must be one number"),
        ({"resume": "fit.npz"}, "resume must be a Fit"),
        ({"callback": rj.Checkpoint}, "callback must be a function"),
        ({"sieve": 2.0}, "sieve must be an object"),
        ({"operator": "fft"}, "operator must be one of"),
    ],
)
def test_bad_arguments_are_named(small, options, message):
    with pytest.raises(rj.InputError, match=message):
        rj.reconstruct(*small[1:], **options)


def test_arguments_of_the_wrong_kind_are_named(small, tmp_path):
    sky, observation, grid = small
    instrument, key = observation.instrument, jax.random.key(0)
    for kind, call in [
        ("Observation", lambda: rj.reconstruct("data.npz")),
        ("Instrument", lambda: rj.simulate(sky, grid, instrument, key=key)),
        ("Grid", lambda: rj.simulate(sky, instrument, 6, key=key)),
        ("Instrument", lambda: rj.Observation.from_snapshots(instrument.positions, sky)),
        ("Provenance", lambda: observation.replace(provenance={"unit": "Jy"})),
        ("Pointing", lambda: rj.Grid(6, 0.1, pointing=(10, 20))),
        ("Fit", lambda: rj.write_fit(tmp_path / "fit.npz", observation)),
    ]:
        with pytest.raises(rj.InputError, match=f"expected a radjax {kind}"):
            call()


def test_default_grid_samples_the_finest_fringe(spiral):
    observation = spiral[1].observation.replace(provenance=rj.Provenance())
    grid = rj.default_grid(observation)
    assert grid.pixel_size <= 1e-4 / 4
    assert grid.shape[0] * grid.pixel_size >= 1e-3
    assert rj.default_grid(observation, size=32).pixel_size <= 1e-4 / 2
    assert rj.default_grid(observation, pixel_size=1e-5).pixel_size == 1e-5


@pytest.mark.parametrize("name", ["se607", "rs509"])
def test_station_images_hold_cas_a_and_cyg_a(shared_data, name):
    folder = shared_data / "lofar" / name
    options = {"subband": 307} if name == "se607" else {}
    table, data = next(folder.glob("CalTable*")), next(folder.glob("*xst.dat"))
    fit = rj.reconstruct(rj.read_observation(data, calibration=table, **options))
    truths = {
        "se607": [0.513 + 0.410j, 0.404 - 0.188j],
        "rs509": [-0.311 + 0.179j, -0.757 + 0.369j],
    }
    found = np.array([point.l + 1j * point.m for point in fit.points])
    assert all(abs(found - truth).min() < 0.01 for truth in truths[name])
    assert fit.converged
    assert fit.misfit > 10


def test_the_polarisations_of_a_station_show_the_same_plane(shared_data):
    folder = shared_data / "lofar" / "se607"
    options = {"subband": 307, "calibration": next(folder.glob("CalTable*"))}
    path = next(folder.glob("*xst.dat"))
    parts = (rj.read_observation(path, polarisation=name, **options) for name in ("XX", "YY"))
    first, second = (np.asarray(rj.reconstruct(part).diffuse) for part in parts)
    assert 0.85 < np.corrcoef(first[first > 0], second[first > 0])[0, 1] < 0.999
