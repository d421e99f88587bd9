"""A criterion as a compiled function of the layout, over one sky or several."""

from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from radjax import checks
from radjax.bounds import Sources
from radjax.bounds.sources import checked_sources
from radjax.compiling import compiled
from radjax.design.criteria import BUILT_IN, Criterion, as_criterion, squared
from radjax.design.ground import Points, as_places, as_points
from radjax.errors import InputError
from radjax.linear import Scalar
from radjax.model import Grid, Instrument

InstrumentOf = Callable[[Any], Instrument]


class Judge:
    """Several skies count by the geometric mean of their values, so brightness is no weight."""

    def __init__(
        self,
        points: Points,
        instrument_of: InstrumentOf,
        sky: Any,
        grid: Grid | None,
        criterion: Any,
    ) -> None:
        instrument = instrument_of(as_places(points)) if callable(instrument_of) else None
        if not isinstance(instrument, Instrument):
            raise InputError("instrument_of must be a function from a layout to an Instrument")
        skies, square = _skies(sky, instrument, grid), squared(grid)
        rule = as_criterion(criterion, skies[0])
        # As arguments, our own criteria compile once for all designs. A user's may need the sky
        # concrete or read variables that have changed since, and a mask must be concrete.
        shared = type(rule) in BUILT_IN and (square is None or square.mask is None)

        def bound(function: Callable[..., Any]) -> Callable[..., Any]:
            if shared:
                return partial(compiled(function), rule, skies, square)
            return compiled(partial(function, rule, skies, square))

        def observe(places: Array) -> Instrument:
            with checks.differentiable("instrument_of"):
                return instrument_of(places)

        def pull(places: Array, slopes: list[Array]) -> Array:
            return jax.vjp(lambda x: _arrays(observe(x)), places)[1](slopes)[0]

        self._observe, self._pull = compiled(observe), compiled(pull)
        self._values, self._slope = bound(_values), bound(_slope)

    def value(self, points: Points) -> float:
        """Infinite where the bound does not exist."""
        values = np.asarray(self._values(self._observe(as_places(points))))
        if (values <= 0).any():
            raise InputError(f"a criterion must be positive, but this one gave {values.min():g}")
        return np.inf if np.isnan(values).any() else float(np.exp(np.log(values).mean()))

    def slope(self, points: Points, key: PRNGKeyArray, step: int) -> tuple[float, Points]:
        """The criterion's guide, and the gradient of its logarithm."""
        places = as_places(points)
        log, slopes = self._slope(self._observe(places), key, np.asarray(step))
        log, gradient = map(np.asarray, (log, self._pull(places, slopes)))
        usable = np.isfinite(log) and np.isfinite(gradient).all()
        return (float(np.exp(log)), as_points(gradient)) if usable else (np.inf, 0 * points)


def _values(
    rule: Criterion, skies: list[Any], grid: Grid | None, instrument: Instrument
) -> Float[Array, " skies"]:
    return jnp.array([rule.value(sky, instrument, grid) for sky in skies])


def _slope(
    rule: Criterion,
    skies: list[Any],
    grid: Grid | None,
    instrument: Instrument,
    key: PRNGKeyArray,
    step: Array,
) -> tuple[Scalar, list[Array]]:
    """The mean logarithm of the guides, and its gradient in the instrument's arrays."""

    def mean_log(array: Instrument) -> Scalar:
        guides = [rule.guide(sky, array, grid, jax.random.fold_in(key, step)) for sky in skies]
        return jnp.log(jnp.array(guides)).mean()

    log, gradient = eqx.filter_value_and_grad(mean_log)(instrument)
    return log, _arrays(gradient)


def _arrays(instrument: Instrument) -> list[Array]:
    return jax.tree.leaves(eqx.filter(instrument, eqx.is_inexact_array))


def _skies(sky: Any, instrument: Instrument, grid: Grid | None) -> list[Any]:
    several = [sky] if isinstance(sky, Sources) else sky
    if isinstance(several, list | tuple) and several and isinstance(several[0], Sources):
        return [checked_sources(one, instrument) for one in several]
    if not isinstance(grid, Grid):
        raise InputError("a sky of pixels needs its Grid")
    images = checks.numbers(sky, "sky")
    return [grid.image(one) for one in (images if images.ndim == 3 and len(images) else [images])]
