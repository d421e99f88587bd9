"""What a layout is judged by. Each is a positive number that is smaller for a better array."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, PRNGKeyArray

from radjax import checks
from radjax.bounds import NoBoundError, PenalizedEstimator, flux_bound
from radjax.bounds.information import checked_basis, joint_information
from radjax.bounds.inversion import Bound, existing, log_determinant
from radjax.bounds.penalized import laplace_solution
from radjax.bounds.pixels import marginal, outnumbered
from radjax.bounds.receiver import Names, as_names, chosen
from radjax.bounds.sources import Sources, checked_sources, free_fields, source_solution
from radjax.errors import InputError
from radjax.linear import Scalar, dot
from radjax.model import Grid, Instrument

SUMMARIES = ("A", "D", "worst")
NO_BOUND = (
    "the criterion has no finite value for this layout, because the Fisher information is "
    "singular: use a coarser grid, a basis, a penalty (LaplaceVariance) or source parameters"
)
# Descent replaces the largest variance by this norm of them all, which has a gradient.
_SOFT_MAXIMUM = 40
# Up to this many pixels, a matrix is quicker than random probes.
_DENSE_PIXELS = 600


class Criterion(eqx.Module):
    """`criterion(sky, instrument, grid)` gives the value. Subclasses give `value`."""

    @abstractmethod
    def value(self, sky: Any, instrument: Instrument, grid: Any) -> Scalar: ...

    def guide(self, sky: Any, instrument: Instrument, grid: Any, key: PRNGKeyArray) -> Scalar:
        """What descent follows: the value, or a smoother or cheaper, perhaps random, one."""
        return self.value(sky, instrument, grid)

    def __call__(self, sky: Any, instrument: Instrument, grid: Grid | None = None) -> Scalar:
        checks.instance(instrument, Instrument)
        return existing(self.value(sky, instrument, squared(grid)), NO_BOUND)


def squared(grid: Grid | None) -> Grid | None:
    """Point pixels would reward baselines that alias on the grid."""
    if grid is None:
        return None
    checks.instance(grid, Grid)
    return Grid(grid.shape, grid.pixel_size, "square", mask=grid.mask, pointing=grid.pointing)


def _optional(check: Callable[[Any, str], Any], name: str) -> Callable[[Any], Any]:
    """A field is checked as it is set, because a design traces it."""
    return lambda value: None if value is None else check(value, name)


class PixelBound(Criterion):
    """The Cramér–Rao bounds of the pixels, or of the coefficients of a `basis`.

    summary: "A" is their sum, "worst" the largest, and "D" the nth root of the determinant of
        their n × n covariance.
    """

    summary: str = eqx.field(static=True, default="A")
    basis: Any = eqx.field(converter=_optional(checks.finite, "basis"), default=None)
    unknown: Names = eqx.field(static=True, converter=as_names, default=())

    def value(self, sky: Any, instrument: Instrument, grid: Any) -> Scalar:
        return _summarize(self._bound(sky, instrument, grid), self.summary)

    def guide(self, sky: Any, instrument: Instrument, grid: Any, key: PRNGKeyArray) -> Scalar:
        return _summarize(self._bound(sky, instrument, grid), self.summary, soft=True)

    def _bound(self, sky: Any, instrument: Instrument, grid: Any) -> Bound:
        basis = checked_basis(self.basis, _needed(sky, grid))
        if basis is None and outnumbered(instrument, grid):
            raise NoBoundError(NO_BOUND)
        information = joint_information(sky, instrument, grid, basis, self.unknown, None)
        slopes = jnp.eye(math.prod(grid.shape) if basis is None else len(basis))
        if basis is None and grid.support is not None:
            slopes = slopes[:, grid.support.ravel()]
        return marginal(information, slopes)


class SourceBound(Criterion):
    """The bounds on the parameters `of` some `Sources`, which take the place of the sky.

    The other parameters are nuisances unless `known`. Only "D" can mix fluxes with angles.
    """

    of: Names = eqx.field(static=True, converter=as_names, default=("l", "m"))
    summary: str = eqx.field(static=True, default="A")
    known: Names = eqx.field(static=True, converter=as_names, default=())
    unknown: Names = eqx.field(static=True, converter=as_names, default=())

    def value(self, sky: Any, instrument: Instrument, grid: Any) -> Scalar:
        return _summarize(self._bound(sky, instrument), self.summary)

    def guide(self, sky: Any, instrument: Instrument, grid: Any, key: PRNGKeyArray) -> Scalar:
        return _summarize(self._bound(sky, instrument), self.summary, soft=True)

    def _bound(self, sky: Any, instrument: Instrument) -> Bound:
        sources = checked_sources(sky, instrument)
        free = free_fields(sources, self.known)
        wanted, count = chosen(self.of, free, "of"), len(sources.flux)
        if not wanted or ("flux" in wanted and len(wanted) > 1 and self.summary != "D"):
            raise InputError('of= must name fluxes or angles; only summary="D" can take both')
        kept = [free.index(name) * count + i for name in wanted for i in range(count)]
        bound = source_solution(sources, instrument, free, self.unknown)
        return jax.tree.map(lambda part: part[..., kept], bound)


class RegionFlux(Criterion):
    """The variance of a region's flux, or the sum for a stack of regions.

    It is the Cramér–Rao bound or, given a penalty and its weight, the Laplace variance.
    """

    region: Any = eqx.field(converter=_optional(checks.finite, "region"))
    basis: Any = eqx.field(converter=_optional(checks.finite, "basis"), default=None)
    penalty: Any = None
    weight: Any = eqx.field(converter=_optional(checks.positive, "weight"), default=None)
    unknown: Names = eqx.field(static=True, converter=as_names, default=())

    def value(self, sky: Any, instrument: Instrument, grid: Any) -> Scalar:
        arguments = sky, instrument, _needed(sky, grid)
        if self.penalty is None and self.weight is None:
            return flux_bound(*arguments, self.region, basis=self.basis, unknown=self.unknown).sum()
        if self.basis is not None:
            raise InputError("give a basis or a penalty, not both")
        estimator = PenalizedEstimator(
            *arguments, self.penalty, self.weight, unknown=self.unknown, tolerance=1e-2
        )
        return estimator.laplace_variance(self.region).sum()


class LaplaceVariance(Criterion):
    """The pixels' summed posterior variance, tr (F + αΦ″)⁻¹, which exists on any grid.

    Large grids need no matrix: the value is then an estimate from `probes` fixed random images,
    and each step of a descent draws a new one.
    """

    penalty: Any
    weight: Any = eqx.field(converter=_optional(checks.positive, "weight"))
    probes: int = eqx.field(static=True, default=8)
    unknown: Names = eqx.field(static=True, converter=as_names, default=())

    def value(self, sky: Any, instrument: Instrument, grid: Any) -> Scalar:
        estimator = self._estimator(sky, instrument, grid, 3e-2)
        if not is_small(grid):
            count = checks.whole_number(self.probes, "probes")
            return estimator.laplace_variance(_probes(jax.random.key(0), count, grid)).mean()
        information = joint_information(sky, instrument, grid, None, self.unknown, None)
        parts = estimator.scene.sky, grid.support, estimator.penalty, estimator.weight
        return laplace_solution(information, *parts).variances.sum()

    def guide(self, sky: Any, instrument: Instrument, grid: Any, key: PRNGKeyArray) -> Scalar:
        if is_small(_needed(sky, grid)):
            return self.value(sky, instrument, grid)
        curvature = self._estimator(sky, instrument, grid, 1e-1).curvature()
        b = curvature.gradient(_probes(key, 1, grid)[0])
        x = lax.stop_gradient(curvature.solve(b)[0])
        # This is stationary in x, so its gradient needs no second solve.
        return 2 * dot(b, x) - dot(x, curvature.newton.product(x))

    def _estimator(self, sky: Any, instrument: Instrument, grid: Any, tolerance: float) -> Any:
        arguments = sky, instrument, _needed(sky, grid), self.penalty, self.weight
        return PenalizedEstimator(*arguments, unknown=self.unknown, tolerance=tolerance)


class Custom(Criterion):
    function: Callable[[Any, Instrument, Any], Scalar] = eqx.field(static=True)

    def value(self, sky: Any, instrument: Instrument, grid: Any) -> Scalar:
        with checks.differentiable("a criterion"):
            result = jnp.asarray(self.function(sky, instrument, grid))
        if result.shape:
            raise InputError(f"a criterion must return one number, not shape {result.shape}")
        return result


BUILT_IN = (PixelBound, SourceBound, RegionFlux, LaplaceVariance)


def as_criterion(criterion: Any, sky: Any) -> Criterion:
    """A summary's name stands for the bound on the pixels, or on the positions of sources."""
    if isinstance(criterion, Criterion):
        return criterion
    if callable(criterion) and not isinstance(criterion, type):
        return Custom(criterion)
    checks.one_of(criterion, SUMMARIES, "criterion, unless it is an object or a function,")
    return SourceBound(summary=criterion) if isinstance(sky, Sources) else PixelBound(criterion)


def is_small(grid: Grid) -> bool:
    return math.prod(grid.shape) <= _DENSE_PIXELS


def _needed(sky: Any, grid: Grid | None) -> Grid:
    if grid is None or isinstance(sky, Sources):
        raise InputError("this criterion needs an image and its grid; for Sources use SourceBound")
    return grid


def _probes(key: PRNGKeyArray, count: int, grid: Grid) -> Float[Array, "probes ny nx"]:
    return jax.random.rademacher(key, (count, *grid.shape), float)


def _summarize(bound: Bound, summary: str, soft: bool = False) -> Scalar:
    checks.one_of(summary, SUMMARIES, "summary")
    variances = bound.variances
    if summary == "A":
        return variances.sum()
    if summary == "D":
        mean = log_determinant(bound.covariance) / len(variances)
        return jnp.where(bound.exists.all(), jnp.exp(mean), jnp.inf)
    largest = variances.max()
    if not soft:
        return largest
    return largest * jnp.linalg.norm(variances / largest, _SOFT_MAXIMUM)
