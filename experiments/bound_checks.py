"""Check the bounds and the layout design against references, Monte Carlo imaging and the clock."""

import resource
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import radjax as rj
from experiments import common

Row = tuple[str, Any]
FIELD = 1e-3


def galaxy(size: int) -> np.ndarray:
    return common.yardstick("scenes").phantom("galaxy", size)


def images(
    observed: Any, instrument: rj.Instrument, grid: rj.Grid, draws: int, batch: int
) -> np.ndarray:
    """Maximum-likelihood images, of data drawn from `observed`: (sky, instrument, grid)."""

    def estimate(key: jax.Array) -> jax.Array:
        observation = rj.Observation(instrument, rj.simulate(*observed, key=key).covariance)
        return rj.solve(observation, grid, tolerance=1e-2, max_steps=100).image

    estimates = jax.jit(jax.vmap(estimate))
    keys = jax.random.split(jax.random.key(0), (draws // batch, batch))
    return np.concatenate([estimates(some) for some in keys])


def reference(small: bool) -> Iterator[Row]:
    scene = common.yardstick("scenes").paper_scene(4 if small else 16)
    dense, (observation, grid) = common.yardstick("dense").Dense(scene), common.from_scene(scene)
    forms = {"point": dense.fisher_information, "square": dense.square_pixel_fisher_information}
    for pixels, form in forms.items():
        grid = rj.Grid(grid.shape, grid.pixel_size, pixels)
        ours, theirs = (
            rj.fisher_information(scene.sky, observation.instrument, grid),
            form(scene.sky),
        )
        yield (
            f"F of {pixels} pixels, relative error",
            float(abs(ours - theirs).max() / theirs.max()),
        )


def attained(small: bool) -> Iterator[Row]:
    size, draws = (4, 20) if small else (8, 4000)
    sky, grid = 0.5 + 0.5 * galaxy(size), rj.Grid(size, FIELD / size)
    instrument = rj.Instrument(rj.y_array(cycles=6), 5000, sky.sum())
    variances = images((sky, instrument, grid), instrument, grid, draws, 20).var(axis=0, ddof=1)
    ratio = variances / np.asarray(rj.cramer_rao_bound(sky, instrument, grid))
    yield f"variance over bound, {draws} draws", f"{ratio.min():.3f} to {ratio.max():.3f}"


def design(small: bool) -> Iterator[Row]:
    size, effort = (4, {"starts": 1, "steps": 3}) if small else (16, {})
    sky, grid = galaxy(size), rj.Grid(size, FIELD / size, "square")
    y = rj.y_array(cycles=0.75 * size)[0]
    radius = float(np.hypot(*y.T).max())

    def instrument_of(layout: Any, snapshots: int = 500) -> rj.Instrument:
        return rj.Instrument(rj.rotated(layout), snapshots, sky.sum())

    def summed(image: np.ndarray, instrument: rj.Instrument) -> float:
        return float(np.sum(rj.cramer_rao_bound(image, instrument, grid)))

    started = time.perf_counter()
    limits: Any = {"max_radius": radius, "min_spacing": radius / 50}
    found = rj.optimize_layout(y, instrument_of, sky, grid, **limits, **effort)
    yield "seconds to design, compilation included", time.perf_counter() - started
    yield "summed bound: the Y", f"{found.start_value:.1f}"
    randoms = [summed(sky, instrument_of(rj.random_layout(radius, 27, seed))) for seed in range(50)]
    yield "summed bound: best of 50 random", f"{min(randoms):.1f}"
    yield "summed bound: each start", ", ".join(f"{value:.2f}" for value in found.outcomes)
    if small:  # `attained` runs the same imaging, which takes long to compile.
        return

    fine, finer = (0.5 + 0.5 * galaxy(2 * size)) / 4, rj.Grid(2 * size, FIELD / size / 2, "square")
    binned, coarse = fine.reshape(size, 2, size, 2).sum(axis=(1, 3)), 0.5 + 0.5 * sky
    errors: dict[str, list[float]] = {"bound": [], "imaging": [], "imaging a finer sky": []}
    for layout in (y, found.positions):
        deep = instrument_of(layout, 20_000)
        # Moved by a quarter of a coarse pixel, four fine pixels tile each coarse one.
        shift = np.exp(-0.5j * np.pi * grid.pixel_size * np.sum(deep.positions, axis=-1))
        errors["bound"].append(summed(coarse, deep))
        cases = {
            "imaging": ((coarse, deep, grid), coarse),
            "imaging a finer sky": ((fine, deep.replace(gains=shift), finer), binned),
        }
        for name, (observed, truth) in cases.items():
            misses = images(observed, deep, grid, 100, 4) - truth
            errors[name].append(np.sum(misses**2) / len(misses))
    for name, pair in errors.items():
        gain = f"{pair[0]:.3g} for the Y, {pair[1]:.3g} designed: {pair[0] / pair[1]:.2f} times"
        yield f"squared error at N = 20,000: {name}", gain


def large(small: bool) -> Iterator[Row]:
    size, antennas, steps = (8, 8, 2) if small else (64, 64, 100)
    sky, grid = galaxy(size), rj.Grid(size, FIELD / size)
    radius = size / 4 / FIELD

    def instrument_of(layout: Any) -> rj.Instrument:
        return rj.Instrument(rj.rotated(layout), 500, sky.sum())

    started = time.perf_counter()
    found = rj.optimize_layout(
        rj.spiral_layout(radius, antennas),
        instrument_of,
        sky,
        grid,
        max_radius=radius,
        min_spacing=radius / 100,
        criterion=(criterion := rj.LaplaceVariance(rj.Good(), 0.1)),
        starts=1,
        steps=steps,
    )
    yield f"{antennas} antennas, {size}² pixels: seconds", time.perf_counter() - started
    yield "Laplace variance", f"{found.start_value:.0f} for a spiral, {found.value:.0f} designed"
    for name in () if small else ("ring", "random"):
        other = instrument_of(rj.LAYOUTS[name](radius, antennas))
        yield f"Laplace variance, {name}", f"{criterion(sky, other, grid):.0f}"
    yield "peak memory (on Linux), GB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def region(small: bool) -> Iterator[Row]:
    size = 16 if small else 256
    sky, grid = galaxy(size), rj.Grid(size, FIELD / size)
    instrument = rj.Instrument(rj.y_array(), 500, sky.sum())
    disc = np.hypot(*grid.directions) < FIELD / 12
    for tolerance in (1e-2, 1e-3, 1e-4, 1e-6):
        started = time.perf_counter()
        estimator = rj.PenalizedEstimator(
            sky, instrument, grid, rj.Good(), 0.1, tolerance=tolerance
        )
        result = f"{float(estimator.variance(disc)):.7g} in {time.perf_counter() - started:.2f} s"
        yield f"penalized variance at {size}², tolerance {tolerance:g}", result


def main() -> None:
    parts = {part.__name__: part for part in (reference, attained, design, large, region)}
    options = common.options(__doc__, parts=list(parts))
    rows = [row for name in options.parts for row in parts[name](options.small)]
    common.report(options.output / "bound_checks.md", ("check", "result"), rows)


if __name__ == "__main__":
    main()
