"""Gradient ascent by any optax optimizer."""

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, PyTree

from radjax import checks
from radjax.errors import InputError
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar, add, dot, scale, select
from radjax.penalties.base import safe_log
from radjax.solvers.base import Solver, Step
from radjax.solvers.problem import Point, Problem

SPACES = ("log", "sqrt", "linear")
# The projection lets a pixel fall to this fraction of itself in one step, and of the mean in all.
# At zero itself the roughness penalties are infinite.
_STEEPEST, _FAINTEST = 0.5, 1e-10
# Failed line searches in a row, each from a first step ten times shorter, before giving up.
_RESTARTS = 8


class _Recipe:
    """An optimizer that equals any other built the same way, so that the two compile once.

    optax makes new closures at each call, which `jit` would take for new functions.
    """

    def __init__(self, optimizer: Any) -> None:
        self.optimizer, self._key = optimizer, _fingerprint(optimizer)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Recipe) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _fingerprint(value: Any, depth: int = 0) -> Any:
    kind: Any
    if isinstance(value, int | float | str | None):
        return type(value), value
    if isinstance(value, FunctionType) and str(value.__module__).startswith("optax."):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        kind, parts = value.__code__, [*cells, value.__defaults__, value.__kwdefaults__]
    elif isinstance(value, partial):
        kind, parts = partial, [value.func, value.args, value.keywords]
    elif isinstance(value, tuple | list | dict):
        kind, parts = type(value), list(value.items() if isinstance(value, dict) else value)
    else:
        return id(value)  # The recipe holds the optimizer, so no other object can take this id.
    return id(value) if depth > 20 else (kind, *(_fingerprint(x, depth + 1) for x in parts))


class _Memory(NamedTuple):
    parameters: Unknowns
    state: PyTree  # the optimizer's
    unit: Scalar  # the start's mean pixel
    origin: Scalar  # the start's objective
    step_size: Scalar
    best: Scalar
    waited: Array  # steps since the best objective


class Gradient(Solver):
    """`optimizer`, by default `optax.lbfgs()`, minimizes −P in nats.

    space: its parameters are ln x ("log"), √x ("sqrt") or x ("linear", projected to stay
        positive), where x is the sky over the start's mean pixel. No unit of the data enters.
    step_size: a factor on every update, or with a line search the unit of the parameters. Unlike
        a new learning rate, a new step size does not recompile.
    patience: the step size halves after this many steps with no new best objective, without which
        a constant learning rate circles the optimum. It also halves at a step that would end
        below the start's objective, which is not taken.

    A line search that fails restarts its optimizer. Each of its trials counts as an operator use.
    """

    recipe: _Recipe = eqx.field(static=True, repr=False)
    space: str = eqx.field(static=True)
    step_size: Scalar
    patience: int = eqx.field(static=True)
    default_steps: ClassVar[int] = 50_000

    def __init__(
        self,
        optimizer: Any = None,
        space: str = "sqrt",
        *,
        step_size: ArrayLike = 1.0,
        patience: int = 100,
    ) -> None:
        import optax

        optimizer = optax.lbfgs() if optimizer is None else optimizer
        if not isinstance(optimizer, optax.GradientTransformation):
            raise InputError(
                f"Gradient needs an optax optimizer such as optax.adam(0.05), not {optimizer!r}"
            )
        checks.one_of(space, SPACES, "space")
        self.recipe, self.space = _Recipe(optax.with_extra_args_support(optimizer)), space
        self.step_size = checks.on_device(checks.positive(step_size, "step_size"))
        self.patience = checks.whole_number(patience, "patience")

    def init(self, problem: Problem, point: Point) -> _Memory:
        sky = point.unknowns.sky
        unit = jnp.mean(sky, where=problem.operator.mask)
        encode: Any = {"log": safe_log, "sqrt": jnp.sqrt, "linear": jnp.asarray}[self.space]
        parameters = point.unknowns._replace(sky=encode(sky / unit))
        state, value = self._fresh(parameters), point.objective
        return _Memory(parameters, state, unit, value, self.step_size, value, jnp.zeros((), int))

    def step(self, problem: Problem, point: Point, memory: _Memory, tolerance: Scalar) -> Step:
        here, searching = memory.parameters, bool(_trials(memory.state))
        held = (here.sky <= _FAINTEST) & (problem.gradient(point).sky < 0)

        def projected(parameters: Unknowns) -> Unknowns:
            if self.space != "linear":
                return parameters
            lowest = jnp.maximum(_STEEPEST * here.sky, jnp.minimum(here.sky, _FAINTEST))
            allowed = ~held & (parameters.sky >= lowest)
            return parameters._replace(sky=jnp.where(allowed, parameters.sky, lowest))

        def unknowns(parameters: Unknowns) -> Unknowns:
            decode: Any = {"log": jnp.exp, "sqrt": jnp.square, "linear": jnp.asarray}[self.space]
            sky = memory.unit * decode(projected(parameters).sky)
            return parameters._replace(sky=problem.operator.inside(sky))

        def evaluate(parameters: Unknowns) -> Point:
            return problem.evaluate(unknowns(parameters))

        def loss(parameters: Unknowns, at: Point) -> tuple[Scalar, Unknowns]:
            (slope,) = jax.vjp(unknowns, parameters)[1](scale(problem.gradient(at), -1.0))
            return jnp.where(jnp.isnan(at.objective), jnp.inf, memory.origin - at.objective), slope

        if searching:
            parameters, state, after, uses = self._search(memory, point, loss, evaluate)
        else:
            value, slope = loss(here, point)
            updates, state = self.recipe.optimizer.update(
                slope,
                memory.state,
                here,
                value=value,
                grad=slope,
                value_fn=lambda x: memory.origin - problem.value(unknowns(x)),
            )
            parameters = add(here, updates, memory.step_size)
            after, uses = evaluate(parameters), 1

        kept = after.objective > (point.objective if searching else memory.origin)
        waited = jnp.where(kept & (after.objective > memory.best), 0, memory.waited + 1)
        if searching:
            factor, stuck = jnp.where(waited > 1, 0.1, 1), waited > _RESTARTS
        else:
            factor = jnp.where(~kept | ((waited > 0) & (waited % self.patience == 0)), 0.5, 1)
            stuck = memory.step_size < 1e-30 * self.step_size
        memory = memory._replace(
            parameters=select(kept, projected(parameters), here),
            state=select(kept, state, self._fresh(here)),
            step_size=factor * memory.step_size,
            best=jnp.where(factor < 1, point.objective, jnp.fmax(memory.best, after.objective)),
            waited=waited,
        )
        return Step(select(kept, after, point), memory, uses, stuck=stuck)

    def _search(
        self, memory: _Memory, point: Point, loss: Callable, evaluate: Callable[[Unknowns], Point]
    ) -> tuple[Unknowns, PyTree, Point, ArrayLike]:
        """A step with a line search, on the parameters over the step size."""
        here, size = memory.parameters, memory.step_size
        origin = scale(here, 1 / size)

        def scaled_loss(move: Unknowns, at: Point) -> tuple[Scalar, Unknowns]:
            value, slope = loss(add(here, move, size), at)
            return value, jax.tree.map(lambda x: jnp.where(jnp.isfinite(x), size * x, 0), slope)

        value, slope = scaled_loss(scale(here, 0.0), point)
        update = partial(
            self.recipe.optimizer.update, slope, memory.state, origin, value=value, grad=slope
        )
        # optax does not hand back the points that it tries. A search that is told that any step
        # will do shows its first trial, which it nearly always keeps: evaluate that just once.
        guess = update(value_fn=lambda x: value - 1e30 + 0 * dot(x, x))[0]
        guessed = evaluate(add(here, guess, size))

        def visit(move: Unknowns) -> tuple[Point, Array]:
            miss = add(move, guess, -1.0)
            new = ~(dot(miss, miss) <= 1e-14 * dot(guess, guess))
            return lax.cond(new, lambda: evaluate(add(here, move, size)), lambda: guessed), new

        def value_fn(x: Unknowns) -> Scalar:
            fixed = lax.stop_gradient(x)
            move = add(fixed, origin, -1.0)
            value, slope = scaled_loss(move, visit(move)[0])
            return value + dot(slope, add(x, fixed, -1.0))

        move, state = update(value_fn=value_fn)
        after, new = visit(move)
        return add(here, move, size), state, after, new + sum(_trials(state), jnp.zeros((), int))

    def _fresh(self, parameters: Unknowns) -> PyTree:
        # A weakly typed leaf would change type at the first update, and compile the loop twice.
        state = self.recipe.optimizer.init(parameters)
        return jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), state)


def _trials(state: PyTree) -> list[Array]:
    """The number of points that each line search in an optimizer last tried."""
    import optax

    return [count for _, count in optax.tree.get_all_with_path(state, "num_linesearch_steps")]
