"""Information and bounds for any parameters of any covariance model, by differentiation."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, ArrayLike, Complex, Float, PyTree

from radjax import checks, hermitian
from radjax.bounds.inversion import existing, invert
from radjax.bounds.receiver import gram
from radjax.errors import InputError
from radjax.likelihoods.quantized import equivalent_covariance

Model = Callable[[PyTree], Complex[Array, "*looks antennas antennas"]]


def parameter_information(
    model: Model, parameters: PyTree, snapshots: ArrayLike, *, quantizer: Any = None
) -> Float[Array, "parameters parameters"]:
    """F_ij = N Σ_looks tr(R⁻¹ ∂_i R R⁻¹ ∂_j R), where R = `model(parameters)`, noise included.

    `parameters` is any pytree of real arrays. F is in the order of its flattened leaves.
    """
    flat, unflatten = _flattened(parameters)
    covariance = checks.finite(model(unflatten(flat)), "the model covariance", complex)
    if covariance.ndim not in (2, 3) or covariance.shape[-1] != covariance.shape[-2]:
        raise InputError(
            f"the model must return (looks, antennas, antennas), not shape {covariance.shape}"
        )
    shape = (-1, *covariance.shape[-2:])
    covariance = covariance.reshape(shape)
    slack = 1e-8 * abs(covariance).max()
    checks.require(abs(covariance - covariance.conj().mT) <= slack, "the model is not Hermitian")
    counts = checks.positive(snapshots, "snapshots")
    counts = checks.broadcast(counts, covariance.shape[:1], "snapshots")
    checks.require_memory(
        8 * len(flat) * (6 * covariance.size + 4 * len(flat)),
        f"the information about {len(flat)} parameters",
        "for an image use fisher_information or fisher_product",
    )

    def packed(x: Array) -> Array:
        with checks.differentiable("the model"):
            matrices = jnp.asarray(model(unflatten(x))).reshape(shape)
        return equivalent_covariance(hermitian.pack(matrices), quantizer)

    @jax.jit
    def differentiate(x: Array, counts: Array) -> tuple[Array, Array]:
        value, push = jax.linearize(packed, x)
        definite = jnp.isfinite(hermitian.invert(value)[1]).all()
        return gram(value, counts, jax.vmap(push)(jnp.eye(len(x)))), definite

    information, definite = differentiate(flat, counts)
    checks.require(definite, "the model covariance is not positive definite: has it any noise?")
    return information


def parameter_bound(
    model: Model,
    parameters: PyTree,
    snapshots: ArrayLike,
    *,
    of: Callable[[PyTree], PyTree] = lambda parameters: parameters,
    quantizer: Any = None,
) -> PyTree:
    """The bound on the variance of each entry of `of(parameters)`, with all parameters unknown.

    Those that `of` leaves out are nuisances, and may be degenerate among themselves.
    """
    information = parameter_information(model, parameters, snapshots, quantizer=quantizer)
    flat, unflatten = _flattened(parameters)
    _, arrange = _flattened(of(unflatten(flat)))
    slopes = jax.jacfwd(lambda x: ravel_pytree(of(unflatten(x)))[0])(flat)
    variances = arrange(_variances(information, slopes.T))
    for path, variance in jax.tree.leaves_with_path(variances):
        existing(
            variance,
            f"no Cramér–Rao bound exists for the quantity{jax.tree_util.keystr(path)}: the Fisher "
            "information is singular for it. Hold a parameter that it trades against fixed, or ask "
            "with of= for a combination that the data determine",
        )
    return variances


@jax.jit
def _variances(information: Array, slopes: Array) -> Array:
    return invert(information, slopes).variances


def _flattened(tree: PyTree) -> tuple[Array, Callable[[Array], PyTree]]:
    flat, unflatten = ravel_pytree(jax.tree.map(lambda x: checks.finite(x, "a parameter"), tree))
    if not len(flat):
        raise InputError("there are no parameters to bound")
    return flat, unflatten
