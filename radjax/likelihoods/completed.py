"""The likelihood of a sample covariance with missing entries: (4) at their most probable values.

    L = max over the missing entries of  −N [ln det R + tr(R⁻¹S)] + ν [ln det S − ln det S₀].

That is the Wishart density of S, and S₀ is a fixed completion, so with nothing missing L is (4).
The density has ν = N − K; taking the measured entries in a row for K keeps the score unbiased.
"""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from radjax import checks, hermitian
from radjax.hermitian import Packed
from radjax.likelihoods.base import DataTerm, Expansion
from radjax.likelihoods.completion import complete, inner_tolerance, without_missing
from radjax.likelihoods.gaussian import Gaussian, GaussianExpansion
from radjax.likelihoods.wishart import WishartExpansion
from radjax.linear import Scalar

Mask = Bool[Array, "looks antennas antennas"]

# With few snapshots S is nearly singular. Its diagonal is then raised by this share, so that a
# completion exists, and ν is held above this share of N.
_PADDING = 1e-3
_LEAST_FREEDOM = 1 / 8


def whole_looks(measured: Mask) -> Bool[Array, " looks"]:
    """Where only whole antennas are missing, so that (4) is exact for the rest."""
    heard = measured.any(axis=2)
    return (measured == (heard[:, :, None] & heard[:, None, :])).all(axis=(1, 2))


def padding(measured: Mask, snapshots: Float[Array, " looks"]) -> Float[Array, " looks"]:
    """The share by which each look's diagonal must be raised: zero unless N is below about 2K."""
    broken = ~whole_looks(measured)
    if checks.is_concrete(broken) and not broken.any():
        return _PADDING * broken  # Concrete even if N is traced, so that the term stays (4).
    few = checks.numbers(snapshots, "snapshots") < 2 * _row_length(measured)
    return _PADDING * (few & broken)


class CompletedExpansion(Expansion):
    value: Scalar
    slope: Packed
    whole: WishartExpansion
    missing: Mask
    tolerance: Float[Array, " looks"]
    entrywise: GaussianExpansion

    def metric(self, change: Packed) -> Packed:
        whole = self.whole.metric(change)
        return self._reduced(whole) + self.entrywise.metric(change)

    def weights(self) -> Packed:
        return ~self.missing * self.whole.weights() + self.entrywise.weights()

    def precision_matrix(self) -> Packed:
        # For a look that falls back, a diagonal one that gives about the same weights.
        rough = jnp.sqrt(self.entrywise.precision.mean(axis=2) / self.whole.snapshots[:, 0])
        return self.whole.precision_matrix() + hermitian.from_diagonal(rough)

    def draw(self, key: PRNGKeyArray) -> Packed:
        first, second = jax.random.split(key)
        return self._reduced(self.whole.draw(first)) + self.entrywise.draw(second)

    def _reduced(self, matrices: Packed) -> Packed:
        inverse = self.whole.precision_matrix()
        return jax.vmap(without_missing)(inverse, self.missing, matrices, self.tolerance)


class Completed(DataTerm):
    """`present` marks the pairs of antennas that it covers, and `fallback` has the other looks:
    those with no positive definite completion, or with a power that neither an autocorrelation
    nor the instrument gives."""

    data: Packed
    measured: Mask
    present: Mask
    snapshots: Float[Array, " looks"]
    reference: Float[Array, " looks"]  # ln det S₀
    fallback: Gaussian

    @classmethod
    def of(
        cls,
        gaussian: Gaussian,
        power: Float[Array, "looks antennas"],
        snapshots: Float[Array, " looks"],
        noise_known: bool,
    ) -> Self:
        """From the Gaussian term of the same data, and a rough power for each antenna."""
        return _prepared(gaussian, power, snapshots, noise_known)

    def expand(self, model: Packed) -> CompletedExpansion:
        missing, eye = self.present & ~self.measured, jnp.eye(model.shape[-1])
        inverse, log_det = hermitian.invert(jnp.where(self.present, model, eye))
        inverse = jnp.where(self.present, inverse, 0)
        n = self.snapshots
        freedom = jnp.maximum(n - _row_length(self.measured), n * _LEAST_FREEDOM)
        precision = (n / freedom)[:, None, None] * inverse
        filled, barrier = _fill(precision, self.data, self.present, missing, n)
        barrier += model.shape[-1] + self.reference
        value = -n * (log_det + jnp.sum(inverse * self.data, axis=(1, 2))) - freedom * barrier

        parts, n = hermitian.parts(inverse), n[:, None, None]
        slope = n * hermitian.sandwich(parts, jnp.where(missing, filled, self.data) - model)
        whole = WishartExpansion(value.sum(), slope, parts, n)
        rest = self.fallback.expand(model)
        tolerance = inner_tolerance(model, inverse)
        return CompletedExpansion(
            whole.value + rest.value, slope + rest.slope, whole, missing, tolerance, rest
        )

    def scaled(self, factor: ArrayLike) -> Self:
        changed = factor * self.snapshots, self.fallback.scaled(factor)
        return eqx.tree_at(lambda term: (term.snapshots, term.fallback), self, changed)


def _row_length(measured: Mask) -> Float[Array, " looks"]:
    return measured.sum(axis=(1, 2)) / measured.any(axis=2).sum(axis=1).clip(1)


def _fill(
    precision: Packed, data: Packed, present: Mask, missing: Mask, snapshots: Array
) -> tuple[Packed, Float[Array, " looks"]]:
    """Each look's completion and its value. Whatever needs none becomes an identity matrix."""
    needed = present & missing.any(axis=(1, 2), keepdims=True)
    padded = (jnp.where(needed, each, jnp.eye(data.shape[-1])) for each in (precision, data))
    done = jax.vmap(complete)(*padded, missing, snapshots)
    return done.matrix, done.value


@jax.jit
def _prepared(gaussian: Gaussian, power: Array, snapshots: Array, noise_known: bool) -> Completed:
    measured, data = gaussian.measured, gaussian.data
    heard = measured.any(axis=2)
    pairs = heard[:, :, None] & heard[:, None, :]
    powers = noise_known | (hermitian.diagonal(measured) == heard).all(axis=1)
    present = pairs & powers[:, None, None]
    fixed = jax.lax.stop_gradient((hermitian.from_diagonal(1 / power), data))
    filled, value = _fill(*fixed, present, present & ~measured, snapshots)
    reference = hermitian.invert(filled)[1]
    exists = jnp.isfinite(value + reference)
    present &= exists[:, None, None]
    fallback = Gaussian(data, ~present * gaussian.precision)
    return Completed(data, measured, present, snapshots, jnp.where(exists, reference, 0), fallback)
