"""Bounds on the fluxes, positions and sizes of a few compact sources."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Complex, Float

from radjax import checks, hermitian
from radjax.bounds.inversion import Bound, existing
from radjax.bounds.pixels import marginal
from radjax.bounds.receiver import NUISANCES, Names, Receiver, chosen, sum_over_looks
from radjax.errors import InputError
from radjax.hermitian import Packed
from radjax.model import Instrument
from radjax.operators.dense import steering_vectors


class Sources(NamedTuple):
    """Each field has a value for each source. `size` is a circular Gaussian's full width at half
    maximum, or None for points. Positions and sizes are in direction cosines."""

    flux: Any
    l: Any
    m: Any
    size: Any = None


def source_covariance(
    sources: Sources, instrument: Instrument
) -> Complex[Array, "looks antennas antennas"]:
    """R for these sources, noise included: a model for `parameter_bound`, or data to draw from."""
    receiver = Receiver.of(instrument)
    signal = _signal(checked_sources(sources, instrument), None, instrument.positions, instrument)
    unquantized = Receiver(receiver.snapshots, receiver.noise_power, receiver.gains, None, ())
    return hermitian.unpack(unquantized.apply(signal, receiver.start()))


def source_bound(
    sources: Sources, instrument: Instrument, *, known: Names = (), unknown: Names = ()
) -> Sources:
    """The bound on the variance of each source's flux, l, m and size.

    known: those of "flux", "l", "m" and "size" that need no estimate. Their variance is zero.
    unknown: nuisance parameters to marginalize, of "noise", "common-noise", "gains" and
        "coherence", which is the correlation between the signals of each pair of sources.
    """
    sources = checked_sources(sources, instrument)
    free = free_fields(sources, known)
    variances = source_solution(sources, instrument, free, unknown).variances.reshape(len(free), -1)
    for name, variance in zip(free, variances, strict=True):
        existing(
            variance,
            f"no Cramér–Rao bound exists for a source's {name}: the Fisher information is singular "
            f"for it, as with coincident sources, a size or flux of zero, a line of antennas, or "
            f"positions with unknown gains. Merge sources, or add {name!r} to known=",
        )
    zero = jax.tree.map(jnp.zeros_like, sources)
    return zero._replace(**dict(zip(free, variances, strict=True)))


def free_fields(sources: Sources, known: Names) -> tuple[str, ...]:
    fixed = chosen(known, Sources._fields, "known")
    free = tuple(k for k, x in sources._asdict().items() if x is not None and k not in fixed)
    if not free:
        raise InputError("every parameter of the sources is known, so there is nothing to bound")
    return free


def source_solution(
    sources: Sources, instrument: Instrument, free: tuple[str, ...], unknown: Names
) -> Bound:
    """For each field in `free` in turn, and within it each source."""
    names = chosen(unknown, (*NUISANCES, "coherence"))
    receiver = Receiver.of(instrument, [name for name in names if name != "coherence"])
    count = len(sources.flux)
    parameters = count * (len(free) + count * ("coherence" in names)) + 3 * instrument.antennas
    size = 8 * parameters * (8 * parameters + (6 + 4 * count) * instrument.antennas**2)
    checks.require_memory(size, f"the information about {count} sources", "use fewer")
    return _solution(sources, instrument, receiver, free, "coherence" in names)


@eqx.filter_jit
def _solution(
    sources: Sources,
    instrument: Instrument,
    receiver: Receiver,
    free: tuple[str, ...],
    coherent: bool,
) -> Bound:
    count = len(sources.flux)
    coherence = jnp.zeros((count, count)) if coherent else None
    flat, unflatten = ravel_pytree(([getattr(sources, name) for name in free], coherence))

    def look(positions: Array, receiver: Receiver) -> Array:
        def signal(x: Array) -> Packed:
            fields, coherence = unflatten(x)
            moved = sources._replace(**dict(zip(free, fields, strict=True)))
            return _signal(moved, coherence, positions, instrument)

        covariance, push = jax.linearize(signal, flat)
        return receiver.fisher(covariance, jax.vmap(push)(jnp.eye(len(flat))))

    information = sum_over_looks(look, instrument.positions, receiver)
    return marginal(information, jnp.eye(len(free) * count))


def _signal(sources: Sources, coherence: Packed | None, positions: Any, instrument: Any) -> Packed:
    a = steering_vectors(positions, jnp.stack([sources.l, sources.m]), instrument.phase_tracked)
    power = sources.flux
    if instrument.beam is not None:
        power = power * instrument.beam(sources.l, sources.m)
    if sources.size is None:
        signal = (a * power) @ a.conj().mT
    else:
        lengths = jnp.sum((positions[:, :, None, :2] - positions[:, None, :, :2]) ** 2, axis=-1)
        taper = jnp.exp(-((np.pi * sources.size) ** 2) * lengths[..., None] / np.log(16))
        signal = jnp.sum(taper * (a * power)[:, :, None] * a.conj()[:, None], axis=-1)
    if coherence is not None:
        signal += a @ hermitian.unpack(coherence * (1 - jnp.eye(len(power)))) @ a.conj().mT
    return hermitian.pack(signal)


def checked_sources(sources: Sources, instrument: Instrument) -> Sources:
    """With every field a vector of one length."""
    checks.instance(sources, Sources)
    if getattr(instrument, "positions", None) is None:
        raise InputError("sources need an instrument with positions; use parameter_bound")
    given = {k: checks.finite(x, k) for k, x in sources._asdict().items() if x is not None}
    if not all(name in given and given[name].size for name in ("flux", "l", "m")):
        raise InputError("there must be at least one source, with a flux, an l and an m")
    count = max(x.size for x in given.values())
    vectors: dict[str, Float[Array, " sources"]] = {
        name: checks.broadcast(x, (count,), name) for name, x in given.items()
    }
    for name in set(vectors) & {"flux", "size"}:
        checks.positive(vectors[name], name, or_zero=True)
    checks.require(vectors["l"] ** 2 + vectors["m"] ** 2 < 1, "a source is below the horizon")
    return Sources(**vectors)
