"""How often the one-sigma intervals of `fit.flux` cover the truth, over many noise draws."""

from dataclasses import replace
from typing import Any

import numpy as np

import radjax as rj
from experiments.common import from_scene, options, report, yardstick

# The sky's power over the noise, the true N, and the N that the fit is told.
REGIMES = {
    "weak": (0.01, 500_000, 500_000),
    "strong": (30.0, 500, 500),
    "weak, N overstated": (0.03, 50_000, 500_000),
    "strong, N overstated": (30.0, 50, 500),
}


def regions(sky: np.ndarray, beam: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Discs one, two and three beams wide, anywhere on the source; its peak; and all of it."""
    y, x = np.indices(sky.shape)

    def disc(pixel: Any, beams: float) -> np.ndarray:
        return np.hypot(y - y.flat[pixel], x - x.flat[pixel]) <= beams * beam / 2

    centres = rng.choice(np.flatnonzero(sky > 0.05 * sky.max()), 3)
    return [*map(disc, centres, (1, 2, 3)), disc(sky.argmax(), 1), sky > 0.01 * sky.max()]


def coverage(sky: str, regime: str, size: int, draws: int) -> list[float]:
    snr, drawn, stated = REGIMES[regime]
    rng, hits, beam = np.random.default_rng(0), [], None
    for seed in range(draws):
        scene = yardstick("scenes").paper_scene(size, sky, snr, drawn, 1000 + seed)
        observation, grid = from_scene(replace(scene, snapshots=stated))
        beam = beam or rj.fit_beam(rj.point_spread(observation, grid), grid)
        fit, places = (
            rj.reconstruct(observation, grid),
            regions(scene.sky, beam.major / grid.pixel_size, rng),
        )
        flux, deviation = np.transpose([fit.flux(region) for region in places])
        hits.append(abs(flux - [scene.sky[region].sum() for region in places]) < deviation)
    shares = 100 * np.mean(hits, axis=0)
    return [shares[:3].mean(), *shares[3:]]


def main() -> None:
    arguments = options(__doc__, skies=["galaxy", "ring"], regimes=list(REGIMES))
    cases = [(sky, regime) for sky in arguments.skies for regime in arguments.regimes]
    draws = 2 if arguments.small else 200
    rows = [
        [*case, *coverage(*case, 64, draws)] for case in cases[: 1 if arguments.small else None]
    ]
    header = ["sky", "regime", "discs, %", "peak, %", "whole source, %"]
    report(arguments.output / "coverage.md", header, rows)


if __name__ == "__main__":
    main()
