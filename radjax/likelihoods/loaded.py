"""A data term with one fixed amount of noise added to both the data and the model."""

from typing import Self

from jaxtyping import Array, ArrayLike, Bool, Float

from radjax import hermitian
from radjax.hermitian import Packed
from radjax.likelihoods.base import DataTerm, Expansion


class Loaded(DataTerm):
    """`inner` is a term for `data` with `load` added to its diagonal."""

    data: Packed
    measured: Bool[Array, "looks antennas antennas"]
    inner: DataTerm
    load: Float[Array, "looks antennas"]

    def expand(self, model: Packed) -> Expansion:
        return self.inner.expand(model + hermitian.from_diagonal(self.load))

    def scaled(self, factor: ArrayLike) -> Self:
        return type(self)(self.data, self.measured, self.inner.scaled(factor), self.load)
