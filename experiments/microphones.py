"""Four loudspeakers in the near field of 128 microphones: real data, and no Fourier transform.

The steering vectors are exp(−jkr) / r, to a plane 4.6 m away. Each method's four highest peaks
are paired with the positions that come with the data.
"""

import numpy as np
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter, maximum_filter
from scipy.optimize import linear_sum_assignment

import radjax as rj
from experiments.common import options, report, shared

RANGE = 4.6
EXTENT = (-2.0, 0.6, -1.2, 0.0)  # metres


def misses(image: np.ndarray, places: np.ndarray, sources: np.ndarray, step: float) -> np.ndarray:
    """In centimetres. A blur of 3 cm joins the pixels that share one source."""
    smooth = gaussian_filter(image, 0.03 / step)
    peaks = np.flatnonzero(smooth == maximum_filter(smooth, 3))
    highest = peaks[np.argsort(-smooth.flat[peaks])[: len(sources)]]
    apart = np.linalg.norm(sources[:, None, :2] - places[highest, :2], axis=-1)
    return 100 * apart[linear_sum_assignment(apart)]


def main() -> None:
    arguments = options(__doc__)
    folder = shared() / "data" / "microphones"
    data, sources = loadmat(folder / "data_sfw.mat"), loadmat(folder / "Xgt.mat")["Xgt"]
    step, chosen = (0.1, slice(0, None, 4)) if arguments.small else (0.05, slice(None))
    x, y = np.meshgrid(np.arange(*EXTENT[:2], step), np.arange(*EXTENT[2:], step))
    places = np.stack([x.ravel(), y.ravel(), np.full(x.size, RANGE)], axis=-1)
    r = np.linalg.norm(data["Pmic"][chosen, None] - places, axis=-1)
    steering = np.exp(-1j * data["k"].item() * r) / r
    instrument = rj.Instrument.from_steering(steering, snapshots=data["data"].shape[1])
    observation = rj.Observation(instrument, data["Data"][chosen, chosen])
    grid = rj.Grid(x.shape, 1e-3)  # With steering matrices, only its shape matters.

    methods = {
        "beamforming": lambda: rj.dirty_map(observation, grid),
        "CLEAN": lambda: rj.clean(observation, grid).components,
        "maximum entropy": lambda: rj.maximum_entropy(observation, grid).image,
        "maximum likelihood": lambda: rj.reconstruct(observation, grid, None).image,
    }
    figure, axes = rj.plot.page(2, 2, (5.2, 2.8))
    rows = []
    for (name, method), panel in zip(methods.items(), axes.flat, strict=True):
        image = np.asarray(method())
        rows.append([name, *(f"{each:.0f}" for each in misses(image, places, sources, step))])
        panel.pcolormesh(x, y, np.sqrt(image.clip(0)), cmap="magma")
        panel.scatter(*sources.T[:2], s=200, facecolors="none", edgecolors="cyan")
        panel.set(title=name, aspect="equal", xlabel="metres")
    header = ["miss in cm", *(f"source {number + 1}" for number in range(len(sources)))]
    report(arguments.output / "microphones.md", header, rows)
    figure.savefig(arguments.output / "microphones.png", dpi=90)


if __name__ == "__main__":
    main()
