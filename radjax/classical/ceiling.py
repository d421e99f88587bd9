"""What autocorrelations say when the noise power is unknown: the sky's power is no greater."""

from dataclasses import replace
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool

from radjax import checks, hermitian
from radjax.hermitian import Packed
from radjax.likelihoods.base import DataTerm
from radjax.likelihoods.gaussian import Gaussian, GaussianExpansion


class Ceiling(DataTerm):
    """The Gaussian term, where an autocorrelation counts only while the model exceeds it.

    Without this, a map can fit any noise by standing on a huge pedestal, which entropy favours.
    """

    data: Packed
    precision: Packed
    measured: Bool[Array, "looks antennas antennas"]  # the baselines alone

    @classmethod
    def of(cls, term: Gaussian) -> Self:
        """No ceiling is below its look's mean, so that one weak antenna does not cap the sky."""
        data: Any = np.array(term.data)
        precision: Any = np.asarray(term.precision)
        power, known = hermitian.diagonal(data), hermitian.diagonal(precision) > 0
        mean = np.sum(power * known, axis=1) / known.sum(axis=1).clip(1)
        own = np.arange(data.shape[-1])
        data[:, own, own] = np.maximum(power, mean[:, None])
        measured = (precision > 0) & ~np.eye(len(own), dtype=bool)
        checks.require(measured.any(), "there is no baseline, and no known noise power")
        return cls(*map(checks.on_device, (data, precision, measured)))

    def expand(self, model: Packed) -> GaussianExpansion:
        slack = jnp.eye(model.shape[-1], dtype=bool) & (model < self.data)
        return Gaussian(data=self.data, precision=jnp.where(slack, 0, self.precision)).expand(model)

    def scaled(self, factor: ArrayLike) -> Self:
        return replace(self, precision=self.precision * factor)
