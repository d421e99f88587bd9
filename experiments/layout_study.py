"""The VLA's Y against classical and designed layouts, for weak and strong sources on four skies.

Each design sees only the spiral. The table gives the summed bound of each layout over the Y's.
"""

from functools import partial
from typing import Any

import numpy as np

import radjax as rj
from experiments import common

FIELD, LATITUDE = 1e-3, 34.1
SKIES = ("spiral", "shapes", "lobes", "stars")
REGIMES = {"weak": 0.01, "strong": 30.0}  # the sky's power over the noise's


def instrument_of(layout: Any, noise_power: float) -> rj.Instrument:
    track = rj.earth_rotation(layout, LATITUDE, declination=45, hour_angles=np.linspace(-2, 2, 5))
    return rj.Instrument(track[..., :2], 500, noise_power)


def main() -> None:
    options = common.options(__doc__)
    size, antennas, steps = (4, 9, 3) if options.small else (16, 27, 180)
    grid, radius = rj.Grid(size, FIELD / size, "square"), 0.75 * size / np.sqrt(3) / FIELD
    skies = {name: rj.phantom(name, size) for name in SKIES}
    observe = {
        name: partial(instrument_of, noise_power=size**2 / snr) for name, snr in REGIMES.items()
    }

    def bound(layout: np.ndarray, regime: str, sky: str = "spiral") -> np.ndarray:
        try:
            return np.asarray(rj.cramer_rao_bound(skies[sky], observe[regime](layout), grid))
        except rj.NoBoundError:
            return np.full(grid.shape, np.inf)

    layouts = {
        name: make(radius, antennas) for name, make in rj.LAYOUTS.items() if name != "random"
    }
    randoms = [rj.random_layout(radius, antennas, seed) for seed in range(50)]
    layouts["best of 50 random"] = min(randoms, key=lambda layout: bound(layout, "weak").sum())
    limits: Any = {"max_radius": radius, "min_spacing": radius / 50, "starts": 2, "steps": steps}
    for regime in list(REGIMES)[: 1 if options.small else None]:
        found = rj.optimize_layout(layouts["y"], observe[regime], skies["spiral"], grid, **limits)
        layouts[f"designed, {regime}"] = found.positions

    cases = [("weak", "spiral"), ("weak", "stars"), *(("strong", sky) for sky in SKIES)]
    baseline = [bound(layouts["y"], *case).sum() for case in cases]
    rows = []
    for name, layout in layouts.items():
        ratios = np.array([bound(layout, *case).sum() for case in cases]) / baseline
        beam = rj.array_beam(observe["weak"](layout), FIELD)
        rows.append([name, *ratios, f"{beam.peak_sidelobe:.0%}"])
    header = ["layout", *(", ".join(case) for case in cases), "peak sidelobe"]
    common.report(options.output / "layout_study.md", header, rows)

    shown = {
        name: rj.plot.Candidate(layout / 1e3, observe["strong"](layout), bound(layout, "strong"))
        for name, layout in layouts.items()
        if name == "y" or name.startswith("designed")
    }
    figure = rj.plot.design(
        shown, grid, "Bounds for the strong spiral", max_radius=radius / 1e3, unit="kλ"
    )
    figure.savefig(options.output / "layout_study.png", dpi=60)


if __name__ == "__main__":
    main()
