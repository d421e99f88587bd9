"""The likelihood of an observation as a function of everything unknown."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Complex, Float

from radjax import checks, hermitian
from radjax.hermitian import Packed
from radjax.likelihoods.base import DataTerm
from radjax.likelihoods.components import Component, KnownGains, KnownNoise, UnknownNoise, Values
from radjax.likelihoods.terms import data_term
from radjax.linear import Scalar, scale
from radjax.model import Grid, Instrument, Observation
from radjax.operators import Operator, make_operator
from radjax.operators.base import Image


class Unknowns(NamedTuple):
    sky: Image
    extras: tuple[Values, ...]  # one array for each of the likelihood's components


class Likelihood(eqx.Module):
    """A data term of the model R = components(𝒜(sky))."""

    term: DataTerm
    operator: Operator
    components: tuple[Component, ...]

    @classmethod
    def of(cls, observation: Observation, operator: Operator) -> Self:
        """With the noise power among the unknowns if the instrument does not give it."""
        term, components = data_term(observation), known_components(observation.instrument)
        if observation.instrument.noise_power is None:
            components += _unknown_noise(term, observation.instrument)
        return cls(term, operator, components)

    def including(self, component: Component) -> Self:
        components = sorted((*self.components, component), key=lambda each: each.stage)
        return type(self)(self.term, self.operator, tuple(components))

    def index(self, kind: type[Component]) -> int | None:
        """Where a component of this kind, and so its values among the extras, can be found."""
        return next((i for i, each in enumerate(self.components) if isinstance(each, kind)), None)

    def start(self, sky: Image | None = None) -> Unknowns:
        """The components' own starts, with `sky` or else a uniform one that suits the data."""
        extras = tuple(each.start() for each in self.components)
        if sky is None:
            sky = jnp.full(self.operator.shape, self._uniform_level(extras))
        return Unknowns(self.operator.inside(sky), extras)

    def assemble(self, covariance: Packed, extras: tuple[Values, ...]) -> Packed:
        for component, values in zip(self.components, extras, strict=True):
            covariance = component.apply(covariance, values)
        return covariance

    def model(self, unknowns: Unknowns) -> Packed:
        return self.assemble(self.operator.forward(unknowns.sky), unknowns.extras)

    def linearize(
        self, covariance: Packed, extras: tuple[Values, ...]
    ) -> tuple[Packed, Callable[[Unknowns], Packed], Callable[[Packed], Unknowns]]:
        """The model, its Jacobian and the Jacobian's transpose, where 𝒜(sky) is `covariance`."""
        model, push = jax.linearize(self.assemble, covariance, extras)
        pull = jax.linear_transpose(push, covariance, extras)

        def jacobian(change: Unknowns) -> Packed:
            return push(self.operator.forward(change.sky), change.extras)

        def transpose(matrices: Packed) -> Unknowns:
            through_sky, through_extras = pull(matrices)
            return Unknowns(self.operator.adjoint(through_sky), through_extras)

        return model, jacobian, transpose

    def _uniform_level(self, extras: tuple[Values, ...]) -> Scalar:
        """The power that the autocorrelations leave for the sky, or at least the power that
        the cross-correlations show, which their noise keeps above zero."""
        measured, data = self.term.measured, self.term.data
        own = jnp.eye(data.shape[-1], dtype=bool)
        empty, jacobian, _ = self.linearize(jnp.zeros_like(data), extras)
        # jaxlib 0.10.2 can miscompile a matrix product with a constant, uniform factor.
        ones = jax.lax.optimization_barrier(jnp.ones(self.operator.shape))
        unit = jacobian(Unknowns(ones, scale(extras, 0.0)))

        def mean(values: Packed, where: Array) -> Scalar:
            return jnp.sum(values, where=where) / jnp.maximum(where.sum(), 1)

        spare = mean(data - empty, measured & own)
        shown = jnp.sqrt(mean(data**2, measured & ~own))
        least = 1e-6 * mean(data, measured & own)
        return jnp.max(jnp.array([spare, shown, least])) / hermitian.diagonal(unit).mean()


def known_components(instrument: Instrument) -> tuple[Component, ...]:
    known = ((KnownGains, instrument.gains), (KnownNoise, instrument.noise_power))
    return tuple(kind(value) for kind, value in known if value is not None)


def _unknown_noise(term: DataTerm, instrument: Instrument) -> tuple[Component, ...]:
    """One power for each antenna, or for each look too if the autocorrelations clearly drift."""
    concrete = checks.is_concrete(term, instrument.snapshots)
    xp: Any = np if concrete else jnp
    data, measured = xp.asarray(term.data), xp.asarray(term.measured)
    known = hermitian.diagonal(measured)
    if concrete and not known.any():
        return ()
    power, count = hermitian.diagonal(data), known.sum(axis=0, keepdims=True)
    typical = xp.where(known.any(), power.sum() / known.sum().clip(1), 1)
    guess = xp.where(count > 0, power.sum(axis=0, keepdims=True) / xp.maximum(count, 1), typical)
    if concrete and (freedom := known.sum() - np.count_nonzero(count)):
        drift = np.asarray(instrument.snapshots)[:, None] * known * (power / guess - 1) ** 2
        if drift.sum() > 3 * freedom + 30:
            guess = np.where(known, power, typical)
    cross = measured & ~xp.eye(data.shape[-1], dtype=bool)
    coherence = xp.sqrt(xp.sum((data / typical) ** 2 * cross) / xp.maximum(cross.sum(), 1))
    return (UnknownNoise(checks.on_device(guess * xp.maximum(1 - coherence, 0.1))),)


def fully_known(
    observation: Observation, grid: Grid, operator: str | Operator | None, purpose: str
) -> Likelihood:
    """The likelihood of the sky alone, for the functions that take nothing else."""
    likelihood = Likelihood.of(observation, make_operator(observation.instrument, grid, operator))
    if likelihood.index(UnknownNoise) is not None:
        observation.instrument.known_noise(purpose)
    return likelihood


def log_likelihood(
    sky: Float[ArrayLike, "ny nx"],
    observation: Observation,
    grid: Grid,
    *,
    operator: str | Operator | None = None,
) -> Scalar:
    """Equation (4), L = −N Σ_looks [ln det R + tr(R⁻¹S)], or the observation's other data term."""
    return _value(fully_known(observation, grid, operator, "log_likelihood"), grid.image(sky))


@jax.jit
def _value(likelihood: Likelihood, sky: Image) -> Scalar:
    return likelihood.term.expand(likelihood.model(likelihood.start(sky))).value


def model_covariance(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    *,
    operator: str | Operator | None = None,
) -> Complex[Array, "looks antennas antennas"]:
    """Equation (3): R = Σ s_i a_i a_iᴴ + noise."""
    instrument.known_noise("the model covariance")
    sky_operator = make_operator(instrument, grid, operator)
    return _covariance(sky_operator, known_components(instrument), grid.image(sky))


@jax.jit
def _covariance(operator: Operator, components: tuple[Component, ...], sky: Image) -> Array:
    covariance = operator.forward(sky)
    for component in components:
        covariance = component.apply(covariance, component.start())
    return hermitian.unpack(covariance)
