"""A data term with the diagonals of the data and the model raised by one factor, which acts as
noise that grows with each antenna's power and adds no bias."""

from typing import Self

from jaxtyping import Array, ArrayLike, Bool, PRNGKeyArray

from radjax.hermitian import Packed
from radjax.likelihoods.base import DataTerm, Expansion
from radjax.linear import Scalar


class LoadedExpansion(Expansion):
    value: Scalar
    slope: Packed
    inner: Expansion
    loading: Packed

    def metric(self, change: Packed) -> Packed:
        return self.loading * self.inner.metric(self.loading * change)

    def weights(self) -> Packed:
        return self.loading**2 * self.inner.weights()

    def precision_matrix(self) -> Packed | None:
        return self.inner.precision_matrix()

    def draw(self, key: PRNGKeyArray) -> Packed:
        return self.loading * self.inner.draw(key)


class Loaded(DataTerm):
    """`inner` is a term for `loading` times `data`, entry by entry."""

    data: Packed
    measured: Bool[Array, "looks antennas antennas"]
    inner: DataTerm
    loading: Packed

    def expand(self, model: Packed) -> LoadedExpansion:
        inner = self.inner.expand(self.loading * model)
        return LoadedExpansion(inner.value, self.loading * inner.slope, inner, self.loading)

    def scaled(self, factor: ArrayLike) -> Self:
        return type(self)(self.data, self.measured, self.inner.scaled(factor), self.loading)
