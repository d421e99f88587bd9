"""Sample covariances drawn from the model, at a cost that does not grow with N."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Complex, Float, PRNGKeyArray

from radjax import checks, hermitian
from radjax.likelihoods.likelihood import model_covariance
from radjax.model import Grid, Instrument, Observation, Quantizer
from radjax.operators import Operator

# Rounded signals are drawn for this many snapshots, or for eight times the antennas.
_DRAWN = 1024


def simulate(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    *,
    key: PRNGKeyArray,
    operator: str | Operator | None = None,
) -> Observation:
    """An observation of `sky`: for each look, a draw of S in (12), which is Wishart.

    With a quantizer the signals are rounded first, and the result is corrected for that.
    """
    checks.instance(instrument, Instrument)
    checks.instance(grid, Grid)
    instrument.known_noise("simulate")
    checks.random_key(key)
    snapshots = checks.numbers(instrument.snapshots, "snapshots")
    checks.require(
        (snapshots >= instrument.antennas) | (snapshots % 1 == 0),
        "fewer snapshots than antennas must be a whole number",
    )
    model = model_covariance(sky, instrument, grid, operator=operator)
    if instrument.quantizer is None:
        return Observation(instrument, draw_wishart(model, instrument.snapshots, key))
    quantizer = replace(instrument.quantizer, corrected=False)
    raw = draw_quantized(model, instrument.snapshots, quantizer, key)
    return Observation(instrument.replace(quantizer=quantizer), raw)


@jax.jit
def draw_wishart(
    covariance: Complex[Array, "looks antennas antennas"],
    snapshots: Float[Array, " looks"],
    key: PRNGKeyArray,
) -> Complex[Array, "looks antennas antennas"]:
    """Bartlett's decomposition. With N < K its triangle keeps N columns, so S has rank N."""
    normal_key, gamma_key = jax.random.split(key)
    freedom = snapshots[:, None] - jnp.arange(covariance.shape[-1])
    lengths = jnp.sqrt(jax.random.gamma(gamma_key, jnp.where(freedom > 0, freedom, 1)))
    below = jnp.tril(jax.random.normal(normal_key, covariance.shape, covariance.dtype), -1)
    triangle = (below + hermitian.from_diagonal(lengths)) * (freedom > 0)[:, None, :]
    factor = hermitian.cholesky(covariance) @ triangle
    return factor @ factor.conj().mT / snapshots[:, None, None]


@partial(jax.jit, static_argnames="quantizer")
def draw_quantized(
    covariance: Complex[Array, "looks antennas antennas"],
    snapshots: Float[Array, " looks"],
    quantizer: Quantizer,
    key: PRNGKeyArray,
) -> Complex[Array, "looks antennas antennas"]:
    """A quantizing correlator's output, before any correction.

    Beyond the snapshots that are drawn, their departure from the mean is shrunk, which gives the
    sums the exact mean and covariance for any N.
    """
    antennas = covariance.shape[-1]
    most = max(_DRAWN, 8 * antennas)

    def look(arguments: tuple[Array, Array, Array]) -> Array:
        model, wanted, key = arguments
        root = jnp.sqrt(hermitian.diagonal(model).real)
        coherence = model / jnp.outer(root, root)
        used = jnp.arange(most) < wanted
        white = jax.random.normal(key, (antennas, most), model.dtype)
        signals = hermitian.cholesky(coherence) @ white
        rounded = quantizer.round(signals) * used
        shrink = jnp.sqrt(jnp.minimum(used.sum() / wanted, 1))
        mean = quantizer.distort(coherence).at[jnp.diag_indices(antennas)].set(1)
        output = mean + shrink * (rounded @ rounded.conj().T / used.sum() - mean)
        scale = 1 / jnp.sqrt(hermitian.diagonal(output).real)
        if quantizer.total_power:
            power = 1 + shrink * (jnp.mean(abs(signals) ** 2, axis=1, where=used) - 1)
            scale *= root * jnp.sqrt(power)
        return output * jnp.outer(scale, scale)

    return jax.lax.map(look, (covariance, snapshots, jax.random.split(key, len(covariance))))
