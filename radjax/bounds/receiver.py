"""From the sky's covariance to information: gains, noise, the quantizer and the data term."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Complex, Float

from radjax import checks, hermitian
from radjax.hermitian import Packed
from radjax.likelihoods.base import Expansion
from radjax.likelihoods.components import Component, Values, apply_gains
from radjax.likelihoods.quantized import equivalent_covariance
from radjax.likelihoods.wishart import Wishart
from radjax.model import Instrument

NUISANCES = ("noise", "common-noise", "gains")
Names = str | Iterable[str]
Slopes = Float[Array, "parameters looks antennas antennas"]


def as_names(names: Names | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else () if names is None else tuple(names)


def chosen(names: Names, choices: Iterable[str], what: str = "unknown") -> tuple[str, ...]:
    picked = as_names(names)
    for name in picked:
        checks.one_of(name, choices, f"each name in {what}")
    return tuple(name for name in choices if name in picked)


class Receiver(Component):
    """All that follows 𝒜. Its values are the nuisance parameters, which are zero at the truth.

    "noise" is each antenna's ln noise power, "common-noise" one for all, and "gains" each
    antenna's ln amplitude and phase. The mean ln amplitude is known: it is the flux scale.
    """

    stage: ClassVar[int] = 1
    snapshots: Float[Array, " looks"]
    noise_power: Float[Array, "looks antennas"]
    gains: Complex[Array, "looks antennas"] | None
    quantizer: Any = eqx.field(static=True)
    unknown: tuple[str, ...] = eqx.field(static=True)

    @classmethod
    def of(cls, instrument: Instrument, unknown: Names = ()) -> Self:
        checks.instance(instrument, Instrument)
        noise, names = instrument.known_noise("a bound"), chosen(unknown, NUISANCES)
        return cls(instrument.snapshots, noise, instrument.gains, instrument.quantizer, names)

    @property
    def sizes(self) -> dict[str, int]:
        antennas = self.noise_power.shape[-1]
        sizes = dict(zip(NUISANCES, (antennas, 1, 2 * antennas), strict=True))
        return {name: sizes[name] for name in self.unknown}

    def start(self) -> Values:
        return jnp.zeros(sum(self.sizes.values()))

    def apply(self, covariance: Packed, values: Values) -> Packed:
        noise = self.noise_power
        for name, size in self.sizes.items():
            own, values = values[:size], values[size:]
            if name == "gains":
                amplitude, phase = own.reshape(2, -1)
                errors = jnp.exp(amplitude - amplitude.mean() + 1j * phase)
                covariance = apply_gains(errors, covariance)
            else:
                noise = noise * jnp.exp(own)
        if self.gains is not None:
            covariance = apply_gains(self.gains, covariance)
        return equivalent_covariance(covariance + hermitian.from_diagonal(noise), self.quantizer)

    def information(self, values: Values, model: Packed, weights: Packed) -> Values:
        if not self.unknown:
            return values
        signal = model - hermitian.from_diagonal(self.noise_power)
        _, push = jax.linearize(lambda x: self.apply(signal, x), values)
        return lax.map(lambda unit: jnp.sum(weights * push(unit) ** 2), jnp.eye(len(values)))

    def linearize(self, covariance: Packed) -> tuple[Expansion, Callable[..., Packed]]:
        """The data term at the truth, and R's change with the sky's covariance and the values."""
        model, push = jax.linearize(self.apply, covariance, self.start())
        return expected_term(model, self.snapshots).expand(model), push

    def fisher(self, covariance: Packed, slopes: Slopes) -> Float[Array, "all all"]:
        """About parameters, from the slopes of the sky's covariance, and then the nuisances."""
        model, push = jax.linearize(self.apply, covariance, self.start())
        columns = jax.vmap(push, (0, None))(slopes, self.start())
        if self.unknown:
            more = jax.vmap(push, (None, 0))(0 * covariance, jnp.eye(len(self.start())))
            columns = jnp.concatenate([columns, more])
        return gram(model, self.snapshots, columns)


def expected_term(model: Packed, snapshots: Float[Array, " looks"]) -> Wishart:
    """(4) for data that equal their expectation."""
    return Wishart(model, jnp.ones(model.shape, bool), snapshots)


@jax.custom_jvp
def gram(
    model: Packed, snapshots: Float[Array, " looks"], slopes: Slopes
) -> Float[Array, "parameters parameters"]:
    """Slepian and Bangs' formula, F_ij = N Σ_looks tr(R⁻¹ ∂_i R R⁻¹ ∂_j R)."""
    return _pairs(expected_term(model, snapshots).expand(model), slopes, slopes)


@gram.defjvp
def _gram_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """Symmetry halves the work: a change dR acts as if one slope changed by −dR R⁻¹ ∂R."""
    (model, snapshots, slopes), (d_model, d_snapshots, d_slopes) = primals, tangents
    expansion = expected_term(model, snapshots).expand(model)
    relative = hermitian.from_diagonal(
        (d_snapshots / snapshots)[:, None] * jnp.ones(model.shape[-1])
    )
    factor = hermitian.unpack(d_model) @ lax.complex(*expansion.inverse) - relative / 2

    def hermitian_part(slope: Packed) -> Packed:
        """Of factor · slope."""
        real, imaginary, turned = factor.real, factor.imag, slope.mT
        return (real @ slope + imaginary @ turned - (imaginary @ slope - real @ turned).mT) / 2

    change = d_slopes - jax.vmap(hermitian_part)(slopes)
    return _pairs(expansion, slopes, slopes), 2 * _pairs(expansion, change, slopes)


def _pairs(expansion: Expansion, left: Slopes, right: Slopes) -> Array:
    weighted = jax.vmap(expansion.metric)(right)
    product = left.reshape(len(left), -1) @ weighted.reshape(len(right), -1).T
    return (product + product.T) / 2


def sum_over_looks(function: Callable[..., Array], *stacks: Any) -> Array:
    """Σ `function` of one look at a time, so that memory does not grow with the looks."""
    looks = jax.tree.map(lambda x: x[:, None], stacks)
    like = jax.eval_shape(function, *jax.tree.map(lambda x: x[0], looks))
    term = jax.checkpoint(function)
    return lax.scan(lambda total, x: (total + term(*x), None), jnp.zeros_like(like), looks)[0]
