"""A criterion as a compiled function of the layout, over one sky or several."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from radjax import checks
from radjax.bounds import Sources
from radjax.bounds.sources import checked_sources
from radjax.design.criteria import as_criterion, squared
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

        def mean_log(method: Any, places: Array, *more: Any) -> Scalar:
            try:
                array = instrument_of(places)
            except jax.errors.JAXTypeError as error:
                raise InputError(
                    "instrument_of must be differentiable: build it from jax.numpy, not NumPy"
                ) from error
            return jnp.log(jnp.array([method(one, array, square, *more) for one in skies])).mean()

        def guide(places: Array, key: PRNGKeyArray, step: Array) -> Scalar:
            return mean_log(rule.guide, places, jax.random.fold_in(key, step))

        self._value = eqx.filter_jit(lambda places: mean_log(rule.value, places))
        self._slope = eqx.filter_jit(jax.value_and_grad(guide))

    def value(self, points: Points) -> float:
        """Infinite where the bound does not exist."""
        value = float(np.exp(np.asarray(self._value(as_places(points)))))
        return np.inf if np.isnan(value) else value

    def slope(self, points: Points, key: PRNGKeyArray, step: int) -> tuple[float, Points]:
        """The criterion's guide, and the gradient of its logarithm."""
        log, gradient = map(np.asarray, self._slope(as_places(points), key, np.asarray(step)))
        usable = np.isfinite(log) and np.isfinite(gradient).all()
        return (float(np.exp(log)), as_points(gradient)) if usable else (np.inf, 0 * points)


def _skies(sky: Any, instrument: Instrument, grid: Grid | None) -> list[Any]:
    several = [sky] if isinstance(sky, Sources) else sky
    if isinstance(several, list | tuple) and several and isinstance(several[0], Sources):
        return [checked_sources(one, instrument) for one in several]
    if not isinstance(grid, Grid):
        raise InputError("a sky of pixels needs its Grid")
    images = checks.numbers(sky, "sky")
    return [grid.image(one) for one in (images if images.ndim == 3 and len(images) else [images])]
