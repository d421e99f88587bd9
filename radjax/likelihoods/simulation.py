"""Sample covariances drawn from the model, at a cost that does not grow with N."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Complex, Float, PRNGKeyArray

from radjax import checks, hermitian
from radjax.likelihoods.likelihood import model_covariance
from radjax.model import Grid, Instrument, Observation
from radjax.operators import Operator


def simulate(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    *,
    key: PRNGKeyArray,
    operator: str | Operator | None = None,
) -> Observation:
    """An observation of `sky`: for each look, a draw of S in (12), which is Wishart."""
    instrument.known_noise("simulate")
    snapshots = checks.numbers(instrument.snapshots, "snapshots")
    checks.require(
        (snapshots >= instrument.antennas) | (snapshots % 1 == 0),
        "fewer snapshots than antennas must be a whole number",
    )
    model = model_covariance(sky, instrument, grid, operator=operator)
    return Observation(instrument, draw_wishart(model, instrument.snapshots, key))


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
