"""Flagged baselines, gain errors and one-bit data in simulation, and self-calibration of RS509."""

import os
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import radjax as rj
from experiments import common
from radjax.likelihoods import UnknownGains

FIELD = 1e-3
# The sky's power over the noise power, and N.
REGIMES = {"weak": (0.01, 500_000), "strong": (30.0, 500), "deep": (1.0, 100_000)}
SKIES = ("spiral", "shapes", "lobes")
CATALOGUE = {"Cas A": (-0.311, 0.179), "Cyg A": (-0.757, 0.369)}  # l and m at RS509


class Study:
    """The paper's array, and the default estimator unless the run is small."""

    def __init__(self, small: bool) -> None:
        self.small, size = small, 12 if small else 64
        self.grid = rj.Grid(size, FIELD / size)
        self.positions = rj.y_array(2, cycles=5) if small else rj.y_array()

    def scenes(self) -> Iterator[tuple[str, np.ndarray, rj.Instrument, int]]:
        cases = [(name, regime) for name in SKIES for regime in REGIMES]
        for seed, (name, regime) in enumerate(cases[:1] if self.small else cases):
            sky, (ratio, snapshots) = rj.phantom(name, self.grid.shape), REGIMES[regime]
            instrument = rj.Instrument(self.positions, snapshots, sky.sum() / ratio)
            yield f"{name}, {regime}", sky, instrument, seed

    def observe(self, sky: np.ndarray, instrument: rj.Instrument, seed: int) -> rj.Observation:
        return rj.simulate(sky, instrument, self.grid, key=jax.random.key(seed))

    def image(self, observation: rj.Observation, **options: Any) -> np.ndarray:
        quick = {"penalty": rj.Good(), "weight": 0.1} if self.small else {}
        return np.asarray(rj.reconstruct(observation, self.grid, **quick, **options).image)


def error(image: np.ndarray, sky: np.ndarray) -> float:
    return float(np.sum((image - sky) ** 2) / np.sum(sky**2))


def flags(study: Study) -> Iterator[list[Any]]:
    yield ["scene", "error, whole", "30% flagged", "change with garbage", "no autocorrelations"]
    for name, sky, instrument, seed in study.scenes():
        whole = study.observe(sky, instrument, seed)
        rng, shape = np.random.default_rng(seed), whole.covariance.shape
        flagged = np.triu(rng.random(shape) < 0.3, 1)
        mask = ~(flagged | flagged.mT)
        garbage = np.where(mask, whole.covariance, rng.choice([np.nan, np.inf, -1e30j], shape))
        clean = study.image(whole.replace(mask=mask))
        dirty = study.image(rj.Observation(instrument, garbage, mask=mask))
        crosses = study.image(whole.replace(mask=~np.eye(shape[1], dtype=bool)))
        change = float(abs(dirty - clean).max())
        yield [name, error(study.image(whole), sky), error(clean, sky), change, error(crosses, sky)]


def gains(study: Study) -> Iterator[list[Any]]:
    """The last column's errors have no net flux scale or shift, which no data can tell."""
    yield ["scene", "gains", "error, perfect", "ignored / perfect", "fitted / perfect", "knowable"]
    for kind in ("constant",) if study.small else ("constant", "look"):
        for name, sky, instrument, seed in study.scenes():
            shape = (1 if kind == "constant" else instrument.looks, instrument.antennas)
            amplitude, phase = np.random.default_rng(seed).normal(size=(2, *shape))
            logs = np.log(1 + 0.1 * amplitude), np.deg2rad(20) * phase
            gauge = UnknownGains.of(study.observe(sky, instrument, seed), kind)
            errors = []
            for true in (np.exp(logs[0] + 1j * logs[1]), gauge.gains(jnp.array(logs))):
                known = study.observe(sky, instrument.replace(gains=true), seed)
                raw = known.replace(instrument=instrument)
                images = study.image(known), study.image(raw), study.image(raw, gains=kind)
                errors.append([error(image, sky) for image in images])
            (perfect, ignored, fitted), (ideal, _, knowable) = errors
            yield [name, kind, perfect, ignored / perfect, fitted / perfect, knowable / ideal]


def bits(study: Study) -> Iterator[list[Any]]:
    """A source as strong as the noise, where rounding is far from linear."""
    yield ["correlator", "error", "flux / true flux"]
    sky = rj.phantom("lobes", study.grid.shape)
    exact = rj.Instrument(study.positions, 100_000, sky.sum())

    def row(name: str, image: Any) -> list[Any]:
        return [name, error(image, sky), float(image.sum() / sky.sum())]

    yield row("exact", study.image(study.observe(sky, exact, 0)))
    for count in (1,) if study.small else (2, 1):
        quantizer = rj.Quantizer(count)
        observation = study.observe(sky, exact.replace(quantizer=quantizer), 0)
        image = study.image(observation)
        image = image if quantizer.total_power else rj.absolute_power(image, exact, study.grid)
        yield row(f"{count} bit", image)
    if not study.small:
        raw = rj.Observation(
            exact.replace(noise_power=None), quantizer.distort(observation.covariance)
        )
        yield row("1 bit, uncorrected", rj.absolute_power(study.image(raw), exact, study.grid))


def station(study: Study) -> Iterator[list[Any]]:
    yield ["gains", "misfit", *(f"{name}, degrees off" for name in CATALOGUE), "converged"]
    folder = common.shared() / "data" / "lofar" / "rs509"
    table = next(folder.glob("CalTable*"))
    observation = rj.read_observation(next(folder.glob("*xst.dat")), calibration=table)
    for kind in (None, "constant"):
        fit = rj.reconstruct(observation, gains=kind)
        offsets = [offset(fit, place) for place in CATALOGUE.values()]
        yield [kind or "table", fit.misfit, *offsets, fit.converged]


def offset(fit: rj.Fit, place: tuple[float, float]) -> float:
    """From a catalogue position to the nearest point source, in degrees."""
    l, m = np.transpose([place, *((point.l, point.m) for point in fit.points)])
    true, *found = np.column_stack([l, m, np.sqrt(np.maximum(1 - l**2 - m**2, 0))])
    return float(np.rad2deg(np.linalg.norm(found - true, axis=1).min()))


def main() -> None:
    parts = {part.__name__: part for part in (flags, gains, bits, station)}
    options = common.options(__doc__, parts=list(parts))
    study = Study(options.small)
    for name in options.parts:
        if name == "station" and (options.small or "RADJAX_SHARED" not in os.environ):
            print("RS509 is left out: it needs a full run and RADJAX_SHARED.")
            continue
        header, *rows = parts[name](study)
        common.report(options.output / f"real_effects_{name}.md", header, rows)


if __name__ == "__main__":
    main()
