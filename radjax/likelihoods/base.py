"""What every data term offers. All matrices are packed as in `radjax.hermitian`."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Self

import equinox as eqx
from jaxtyping import Array, ArrayLike, Bool, PRNGKeyArray

from radjax.hermitian import Packed
from radjax.linear import Scalar


class Expansion(eqx.Module):
    """A data term to second order about one model covariance R."""

    value: eqx.AbstractVar[Scalar]
    slope: eqx.AbstractVar[Packed]  # ∂L/∂R

    @abstractmethod
    def metric(self, change: Packed) -> Packed:
        """The Fisher information about R, times a change in R."""

    @abstractmethod
    def weights(self) -> Packed:
        """About the diagonal of `metric`, for preconditioners."""

    @abstractmethod
    def draw(self, key: PRNGKeyArray) -> Packed:
        """A Gaussian draw whose covariance is `metric`."""

    def precision_matrix(self) -> Packed | None:
        """R⁻¹, from the terms whose noise grows with the sky."""
        return None


class DataTerm(eqx.Module):
    """`data` is S, with zeros that are never read where `measured` is false."""

    data: eqx.AbstractVar[Packed]
    if TYPE_CHECKING:  # A field or a property will do, which AbstractVar does not tell mypy.

        @property
        def measured(self) -> Bool[Array, "looks antennas antennas"]: ...
    else:
        measured: eqx.AbstractVar[Bool[Array, "looks antennas antennas"]]

    @abstractmethod
    def expand(self, model: Packed) -> Expansion:
        """Its value is NaN where the model is not a covariance that the term can take."""

    @abstractmethod
    def scaled(self, factor: ArrayLike) -> Self:
        """The same data with `factor` times the information, as from that many times N."""
