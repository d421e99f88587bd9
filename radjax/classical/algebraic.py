"""The algebraic reconstruction technique: Kaczmarz's projections, kept non-negative."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Complex, Float, Int

from radjax import checks, hermitian
from radjax.classical.measurements import BlurredImage, flux_notes, posed
from radjax.classical.result import Estimate, one_number
from radjax.hermitian import Packed
from radjax.imaging.maps import Plane
from radjax.likelihoods import Likelihood
from radjax.linear import Scalar
from radjax.model import Grid, Observation
from radjax.operators import make_operator
from radjax.operators.base import Image
from radjax.operators.dense import Dense, steering_vectors

_STALLED = 0.995  # A sweep must bring χ² below this fraction of the best so far.
_HALVINGS = 4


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
    checks.instance(observation, Observation, BlurredImage)
    share = one_number(relaxation, "relaxation", most=2)
    max_steps = checks.whole_number(max_steps, "max_steps", 0)
    _, grid, likelihood = posed(observation, grid, None)
    count = int(np.count_nonzero(likelihood.term.measured))
    inside = np.ones(grid.shape) if grid.support is None else 1.0 * grid.support
    rng, image = np.random.default_rng(0), np.zeros(grid.shape)
    best, lowest, steps, stalls = image.copy(), float(_chi_squared(likelihood, image)), 0, 0
    while lowest > count and steps < max_steps and stalls <= _HALVINGS:
        if isinstance(observation, BlurredImage):
            _sweep_pixels(image, observation, inside, share / 2**stalls, rng)
        else:
            image = _sweep_looks(image, observation, grid, likelihood, share / 2**stalls, rng)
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
        notes=(short,) * (lowest > count) + flux_notes(observation, likelihood),
        observation=observation if isinstance(observation, Observation) else None,
        grid=grid,
    )


@jax.jit
def _chi_squared(likelihood: Likelihood, image: Image) -> Scalar:
    return -2 * likelihood.term.expand(likelihood.model(likelihood.start(image))).value


def _projected(xp: Any, image: Any, row: Any, least: Any, most: Any, share: Any) -> Any:
    """Towards least ≤ row · image ≤ most. They differ for an autocorrelation with unknown noise."""
    value, size = xp.vdot(row, image), xp.vdot(row, row)
    miss = xp.minimum(xp.maximum(value, least), most) - value
    return xp.maximum(image + share * miss / (size + (size == 0)) * row, 0)


def _sweep_pixels(
    image: Plane, blurred: BlurredImage, inside: Plane, share: float, rng: np.random.Generator
) -> None:
    kernel = blurred.psf[::-1, ::-1]
    for pixel in rng.permutation(np.argwhere(blurred.precision)).tolist():
        seen, used = [], []
        for at, width, side in zip(pixel, kernel.shape, blurred.image.shape, strict=True):
            first = at - (width - 1) // 2
            seen.append(slice(max(first, 0), min(first + width, side)))
            used.append(slice(seen[-1].start - first, seen[-1].stop - first))
        where, value = tuple(seen), blurred.image[tuple(pixel)]
        row = kernel[tuple(used)] * inside[where]
        image[where] = _projected(np, image[where], row, value, value, share)


def _sweep_looks(
    image: Any,
    observation: Observation,
    grid: Grid,
    likelihood: Likelihood,
    share: float,
    rng: np.random.Generator,
) -> Plane:
    """One datum for each packed entry, so two for each baseline."""
    instrument = observation.instrument
    dense: Any = make_operator(instrument, grid, "dense")
    term: Any = likelihood.term
    data, used = np.asarray(term.data), np.asarray(term.precision) > 0
    if instrument.noise_power is not None:
        data = data - np.asarray(instrument.noise_power)[..., None] * np.eye(instrument.antennas)
    least = np.where(np.asarray(term.measured), data, -np.inf)
    taper = np.broadcast_to(dense.taper, data.shape)
    gains = np.ones(data.shape[:2]) if instrument.gains is None else np.asarray(instrument.gains)
    for look in rng.permutation(instrument.looks):
        pairs = rng.permutation(np.argwhere(used[look]))
        padded = np.pad(pairs, [(0, used[look].size - len(pairs)), (0, 0)])  # One shape for all.
        limits = np.stack([least[look], data[look]])
        a = _steering(dense, np.asarray(look), gains[look])
        image = _sweep_look(image, a, taper[look], limits, padded, len(pairs), share)
    return np.asarray(image)


@eqx.filter_jit
def _steering(
    dense: Dense, look: Int[np.ndarray, ""], gains: Complex[np.ndarray, " antennas"]
) -> Complex[Array, "antennas ny nx"]:
    a = dense.geometry[look]
    if dense.directions is not None:
        a = steering_vectors(a, dense.directions, dense.phase_tracked)
    seen = dense.inside(jnp.sqrt(dense.beam) * jnp.ones(dense.shape))
    return (gains[:, None] * a).reshape(-1, *dense.shape) * seen


@jax.jit
def _sweep_look(
    image: Image,
    a: Complex[Array, "antennas ny nx"],
    taper: Packed,
    limits: Float[Array, "2 antennas antennas"],
    pairs: Int[Array, "entries 2"],
    count: int,
    share: float,
) -> Image:
    def project(index: Array, image: Image) -> Image:
        k, l = pairs[index]
        row = taper[k, l] * hermitian.pack(a[k] * a[l].conj())
        least, most = limits[:, k, l]
        return _projected(jnp, image, row, least, most, share)

    return lax.fori_loop(0, count, project, image)
