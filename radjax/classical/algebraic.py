"""The algebraic reconstruction technique: Kaczmarz's projections, kept non-negative."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from radjax import checks, hermitian
from radjax.classical.measurements import BlurredImage, posed
from radjax.classical.result import Estimate, one_number, require_kind
from radjax.likelihoods import Likelihood
from radjax.linear import Scalar
from radjax.model import Grid, Observation
from radjax.operators import make_operator
from radjax.operators.base import Image
from radjax.operators.dense import steering_vectors

# One datum: the part of the image that it sees, its coefficients there, and the least and the
# most that it allows. Those differ only for an autocorrelation with unknown noise.
Row = tuple[Any, np.ndarray, float, float]

_STALLED = 0.995  # A sweep must bring χ² below this fraction of the best so far.
_HALVINGS = 4

_steer = jax.jit(steering_vectors, static_argnums=2)


def art(
    observation: Observation | BlurredImage,
    grid: Grid | None = None,
    *,
    relaxation: float = 0.5,
    max_steps: int = 100,
) -> Estimate:
    """Move the map `relaxation` of the way to fitting each datum in turn, and clip it at zero.

    A step is one sweep through the data. It stops when χ² is down to the number of data. Noise
    makes the sweeps circle, so each time χ² stalls the relaxation is halved, up to four times.
    """
    require_kind(observation, Observation, BlurredImage)
    share = one_number(relaxation, "relaxation", most=2)
    max_steps = checks.whole_number(max_steps, "max_steps", 0)
    _, grid, likelihood = posed(observation, grid, None)
    count = int(np.count_nonzero(likelihood.term.measured))
    inside = np.ones(grid.shape) if grid.support is None else 1.0 * grid.support
    rng, image = np.random.default_rng(0), np.zeros(grid.shape)
    best, lowest, steps, stalls = image.copy(), float(_chi_squared(likelihood, image)), 0, 0
    while lowest > count and steps < max_steps and stalls <= _HALVINGS:
        if isinstance(observation, BlurredImage):
            rows = _pixel_rows(observation, rng)
        else:
            rows = _baseline_rows(observation, grid, likelihood, rng)
        for where, row, least, most in rows:
            part, row = image[where], row * inside[where]
            if size := np.einsum("ij,ij", row, row):
                value = np.einsum("ij,ij", row, part)
                part += share / 2**stalls * (min(max(value, least), most) - value) / size * row
                np.maximum(part, 0, out=part)
        found, steps = float(_chi_squared(likelihood, image)), steps + 1
        stalls += found > _STALLED * lowest
        if found < lowest:
            best, lowest = image.copy(), found
    short = f"ART stopped after {steps} sweeps, with χ² = {lowest:.6g} for {count} data."
    return Estimate(
        image=best,
        chi_squared=lowest,
        data_count=count,
        converged=lowest <= count,
        steps=steps,
        settings={"method": "art", "relaxation": share},
        notes=() if lowest <= count else (short,),
        observation=observation if isinstance(observation, Observation) else None,
        grid=grid,
    )


@jax.jit
def _chi_squared(likelihood: Likelihood, image: Image) -> Scalar:
    return -2 * likelihood.term.expand(likelihood.model(likelihood.start(image))).value


def _pixel_rows(blurred: BlurredImage, rng: np.random.Generator) -> Iterator[Row]:
    kernel = blurred.psf[::-1, ::-1]
    for pixel in rng.permutation(np.argwhere(blurred.precision)).tolist():
        seen, used = [], []
        for at, width, side in zip(pixel, kernel.shape, blurred.image.shape, strict=True):
            first = at - (width - 1) // 2
            seen.append(slice(max(first, 0), min(first + width, side)))
            used.append(slice(seen[-1].start - first, seen[-1].stop - first))
        value = blurred.image[tuple(pixel)]
        yield tuple(seen), kernel[tuple(used)], value, value


def _baseline_rows(
    observation: Observation, grid: Grid, likelihood: Likelihood, rng: np.random.Generator
) -> Iterator[Row]:
    """One row for each packed entry, so two for each baseline."""
    instrument = observation.instrument
    dense: Any = make_operator(instrument, grid, "dense")
    term: Any = likelihood.term
    data, used = np.asarray(term.data), np.asarray(term.precision) > 0
    if instrument.noise_power is not None:
        data = data - np.asarray(instrument.noise_power)[..., None] * np.eye(instrument.antennas)
    least = np.where(np.asarray(term.measured), data, -np.inf)
    taper, geometry = np.broadcast_to(dense.taper, data.shape), np.asarray(dense.geometry)
    for look in rng.permutation(instrument.looks):
        a = geometry[look]
        if dense.directions is not None:
            a = np.asarray(_steer(a, dense.directions, instrument.phase_tracked))
        if instrument.gains is not None:
            a = a * np.asarray(instrument.gains)[look, :, None]
        a = a.reshape(-1, *grid.shape) * np.sqrt(np.asarray(dense.beam))
        for k, l in rng.permutation(np.argwhere(used[look])):
            row = taper[look, k, l] * hermitian.pack(a[k] * a[l].conj())
            yield ..., row, least[look, k, l], data[look, k, l]
