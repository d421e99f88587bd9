import numpy as np
import pytest

import radjax as rj


@pytest.mark.parametrize("steps", [1, 6, 11])
def test_a_resumed_default_fit_ends_at_the_same_image(observe, point_at, tmp_path, steps):
    data = observe(rj.phantom("spiral", 48), extra=point_at(900, 2.57e-4, -1.93e-4))
    whole = rj.reconstruct(*data)
    rj.write_fit(tmp_path / "fit.npz", rj.reconstruct(*data, max_steps=steps))
    resumed = rj.reconstruct(*data, resume=rj.read_fit(tmp_path / "fit.npz"))
    np.testing.assert_array_equal(resumed.image, whole.image)
    np.testing.assert_array_equal(resumed.history, whole.history)


def test_a_checkpoint_resumes_a_solver_with_memory(small, tmp_path):
    options = {"penalty": None, "solver": rj.Anderson(rj.EM()), "max_steps": 40, "tolerance": 0}
    save = rj.Checkpoint(tmp_path / "fit.npz", seconds=0)
    stopped = rj.reconstruct(*small[1:], **options, callback=lambda p: save(p) or p.steps > 1)
    assert stopped.interrupted
    assert stopped.steps < 40
    resumed = rj.reconstruct(*small[1:], **options, resume=rj.read_fit(tmp_path / "fit.npz"))
    np.testing.assert_array_equal(resumed.image, rj.reconstruct(*small[1:], **options).image)


def test_ctrl_c_keeps_the_estimate_so_far(spiral):
    def press(progress):
        if progress.steps > 3:
            raise KeyboardInterrupt

    fit = rj.reconstruct(spiral[1].observation, spiral[1].grid, callback=press)
    assert (fit.interrupted, fit.converged) == (True, False)
    assert np.corrcoef(fit.image.ravel(), spiral[0].ravel())[0, 1] > 0.8


@pytest.mark.parametrize(("answer", "stops"), [(np.True_, True), (np.False_, False), (7, False)])
def test_a_callback_stops_the_fit_with_any_kind_of_true(spiral, answer, stops):
    data = spiral[1].observation, spiral[1].grid
    assert rj.reconstruct(*data, max_steps=2, callback=lambda _: answer).interrupted == stops


def test_a_loaded_fit_answers_as_the_saved_one(spiral, tmp_path):
    _, fit = spiral
    rj.write_fit(tmp_path / "fit", fit)
    loaded = rj.read_fit(tmp_path / "fit")
    np.testing.assert_array_equal(loaded.image, fit.image)
    assert loaded.flux() == pytest.approx(fit.flux())
    assert (loaded.settings, loaded.converged, loaded.steps) == (fit.settings, True, fit.steps)


def test_saved_fits_that_cannot_be_used_say_why(small, spiral, tmp_path):
    def bright(sky):
        return (sky**2).sum()

    path = tmp_path / "fit.npz"
    fit = rj.reconstruct(*small[1:], bright, 1.0, max_steps=0)
    rj.write_fit(path, fit)
    assert rj.read_fit(path, penalty=bright).settings["penalty"] == "bright"
    with pytest.raises(rj.InputError, match="give it again as penalty="):
        rj.read_fit(path)
    with pytest.raises(rj.InputError, match="begun with other data"):
        rj.reconstruct(spiral[1].observation, spiral[1].grid, resume=fit)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(rj.InputError, match="truncated"):
        rj.read_fit(path)
    np.savez(path, fit_version=99)
    with pytest.raises(rj.InputError, match="newer radjax"):
        rj.read_fit(path)


def test_a_fit_is_not_resumed_on_another_problem(spiral):
    fit = spiral[1]
    observation, grid, instrument = fit.observation, fit.grid, fit.observation.instrument
    moved = instrument.replace(positions=1.01 * np.asarray(instrument.positions))
    for data, pixels, message in [
        (observation.replace(instrument=moved), grid, "another instrument"),
        (observation.replace(instrument=instrument.replace(snapshots=9)), grid, "another instr"),
        (observation, rj.Grid(grid.shape, grid.pixel_size, "square"), "another grid"),
    ]:
        with pytest.raises(rj.InputError, match=message):
            rj.reconstruct(data, pixels, resume=fit)


def test_a_pointing_of_numpy_numbers_is_saved(spiral, tmp_path):
    grid = rj.Grid(
        48, spiral[1].grid.pixel_size, pointing=rj.Pointing(np.float32(1.5), np.int64(2))
    )
    rj.write_fit(tmp_path / "fit.npz", rj.reconstruct(spiral[1].observation, grid, max_steps=0))
    assert rj.read_fit(tmp_path / "fit.npz").grid.pointing == rj.Pointing(1.5, 2.0)
