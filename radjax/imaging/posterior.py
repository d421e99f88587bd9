"""Error bars from the Laplace covariance H⁻¹, with no pixels × pixels matrix."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from radjax import checks
from radjax.compiling import compiled
from radjax.imaging.field import BLIND
from radjax.imaging.maps import Plane
from radjax.imaging.probes import Answer, Reading, ask, roughness, seed, zeros_like
from radjax.imaging.setting import Setting
from radjax.imaging.sources import Placed
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar
from radjax.model import Grid
from radjax.operators import Operator
from radjax.operators.base import Image
from radjax.penalties.adaptive import Adaptive, blur
from radjax.solvers import Point, Problem

# Up to this many pixels each gets its own solve; beyond, variances come from draws.
_EXACT_PIXELS = 256
# The loosened prior has this share of the weight that the evidence would give it.
_LOOSE = 0.1
# It lets flux that no baseline sees differ from the fit's by about twice this fraction,
_UNSEEN = 0.1
# and the flux in each beam by at least this many times the noise.
_FAINTEST = 4.0
# Over this range of sigmas, a leak across a region's edge shows a sharp edge in the sky there.
_SHARP = (1.5, 3.5)
# The data then miss this many times the leak that they show, give or take this share.
_UNSEEN_LEAK, _LEAK_ERROR = 2.2, 0.2


@dataclass(frozen=True)
class Posterior:
    """`inflation` multiplies the variances, for any misfit that the problem does not allow for.
    `point` sets the curvature, and `fitted` is the estimate itself."""

    problem: Problem
    point: Point
    fitted: Point
    grid: Grid
    placed: Placed | None
    inflation: float
    width: float = 0.0  # the beam's standard deviation in pixels, once loosened

    def loosened(self, reading: Reading, setting: Setting) -> Self:
        """With a weak prior, blind to positivity, that lets even empty sky vary by the noise."""
        sky, answer = np.asarray(self.fitted.unknowns.sky), reading.answer
        used = answer.information > 0
        beam = max(setting.beam_area(np.asarray(answer.response)), 1)
        information: Any = answer.typical_information
        if setting.observation.instrument.beam is not None:
            information = np.clip(answer.information, BLIND**2 * information, information)
        noise = used * np.sqrt(self.inflation / information)
        lifted = used * (sky + np.maximum(sky[used].mean(), noise / beam))
        penalty = Adaptive.uniform(sky.shape)
        problem = replace(self.problem, penalty=penalty)
        parameters = max(reading.sky_parameters, 1)
        # The cap keeps a flat fit from making it infinitely stiff.
        evidence = parameters / max(
            2 * float(roughness(problem, sky)), 5 * parameters * lifted[used].mean()
        )
        weight = _LOOSE * self.inflation * evidence
        spread = max(_UNSEEN * lifted.sum(), _FAINTEST * np.sqrt(np.sum(noise**2) / beam))
        mass = self.inflation * lifted.sum() / (2 * weight * spread**2)
        penalty = replace(penalty, mass=checks.on_device(np.float64(mass)))
        price = jax.tree.map(np.zeros_like, problem.price)
        problem = Problem(problem.likelihood, penalty, checks.on_device(np.float64(weight)), price)
        point = _balanced(problem, self.fitted, lifted)
        return replace(self, problem=problem, point=point, width=math.sqrt(beam / (2 * math.pi)))

    def respond(self, weights: Plane) -> Answer:
        """For the sum of the image times `weights`; its `value` is that sum's variance."""
        b: Any = zeros_like(self.point.unknowns)
        if self.placed is not None:
            b.extras[0][:] = self.placed.gradient(weights, b.extras[0])
        b = b._replace(sky=np.asarray(_render_transpose(self.problem.operator, b.sky, weights)))
        return ask(self.problem, self.point, b, tolerance=0.02)

    def flux_error(self, weights: Plane) -> tuple[float, float]:
        """For a loosened posterior: the correction to a sum, and the standard deviation after it.

        The fit's own penalty leaks flux from a source to the sky around it, by several sigma.
        One Newton step on the likelihood, under the weak prior, takes that bias out, but for what
        leaks across a sharp edge on scales finer than the data.
        """
        correction, deviation, _ = self._corrected(weights)
        if abs(correction) < _SHARP[0] * deviation:
            return correction, deviation
        used = np.ones(weights.shape) if self.grid.support is None else 1.0 * self.grid.support
        near, share = np.asarray(_blur(np.stack([used * weights, used]), np.asarray(self.width)))
        leak, doubt, noise = self._corrected(used * (weights - near / np.where(used, share, 1)))
        more = _UNSEEN_LEAK * float(np.interp(abs(leak), np.multiply(_SHARP, doubt), (0, 1)))
        # The two corrections share their noise.
        deviation = math.hypot(deviation + more * noise, _LEAK_ERROR * more * leak)
        return correction + more * leak, deviation

    def _corrected(self, weights: Plane) -> tuple[float, float, float]:
        """One Newton step for a sum, the standard deviation after it, and that of noise alone."""
        answer = self.respond(weights)
        correction, noise = map(float, _newton_step(self.problem, self.fitted, answer.x))
        variance = noise + _LOOSE * max(float(answer.value) - noise, 0)
        return correction, (self.inflation * variance) ** 0.5, (self.inflation * abs(noise)) ** 0.5

    def draw(self, key: PRNGKeyArray, tolerance: float) -> Answer:
        answer = ask(self.problem, self.point, key=key, prior=True, tolerance=tolerance)
        return answer._replace(x=jax.tree.map(lambda x: np.sqrt(self.inflation) * x, answer.x))

    def samples(
        self, image: Plane, key: PRNGKeyArray, count: int
    ) -> Float[np.ndarray, "count ny nx"]:
        keys = np.asarray(jax.random.bits(key, (count, 2), np.uint32))
        changes = (self.draw(bits, 0.01).x for bits in keys)
        operator = self.problem.operator
        return np.maximum([image + image_of(x, operator, self.placed) for x in changes], 0)

    def uncertainty(self, draws: int, resolution: float, rooted: bool) -> Plane:
        """`rooted` takes √s to be Gaussian, and not s. If its variance is v, that of s is
        4sv + 2v², and the first term alone would call a pixel near zero certain."""
        variance, unknowns = self._variance(draws, resolution), self.fitted.unknowns
        if rooted:
            image = image_of(unknowns, self.problem.operator, self.placed)
            variance += 2 * (variance / np.where(image > 0, 4 * image, np.inf)) ** 2
        if self.placed is not None:
            variance += self.inflation * self.placed.wander(unknowns.extras[0])
        return np.sqrt(variance)

    def _variance(self, draws: int, resolution: float) -> Plane:
        """Of each pixel, to first order, with the point sources shown where they are."""
        shape, operator = self.grid.shape, self.problem.operator
        if np.prod(shape) <= _EXACT_PIXELS:
            pixels = np.eye(math.prod(shape)).reshape(-1, *shape)
            variances = [self.respond(pixel).value for pixel in pixels]
            return self.inflation * np.reshape(variances, shape)
        variance, of_points = np.zeros(shape), np.zeros(shape)
        for number in range(draws):
            answer = self.draw(seed(100 + number), 0.05)
            variance += image_of(answer.x, operator) ** 2 / draws
            if self.placed is not None:
                of_points += self.placed.image(answer.x.extras[0]) ** 2 / draws
        # Against the penalty's local scale the variance is smooth, so neighbours can be pooled.
        stiffness = np.where(answer.stiffness > 0, answer.stiffness, np.inf)
        scale = np.asarray(self.point.unknowns.sky) / np.sqrt(stiffness)
        guide = np.asarray(render(operator, scale)) ** 2
        known = guide > 0
        ratios = np.stack([variance / np.where(known, guide, 1), known * 1.0])
        pooled, share = np.asarray(_blur(ratios, np.asarray(resolution)))
        return guide * pooled / np.where(known, share, 1) + of_points


def image_of(unknowns: Unknowns, operator: Operator, placed: Placed | None = None) -> Plane:
    diffuse = np.asarray(render(operator, unknowns.sky))
    return diffuse if placed is None else diffuse + placed.image(np.asarray(unknowns.extras[0]))


@compiled
def render(operator: Operator, sky: Image) -> Image:
    return operator.render(sky)


@compiled
def _render_transpose(operator: Operator, sky: Image, image: Image) -> Image:
    return jax.linear_transpose(operator.render, sky)(image)[0]


@compiled
def _balanced(problem: Problem, point: Point, sky: Image) -> Point:
    """The data's curvature at `point` and the penalty's at `sky`, as if that were an optimum."""
    unknowns = point.unknowns._replace(sky=sky)
    changed = unknowns, jax.grad(problem.cost)(unknowns)
    return eqx.tree_at(lambda p: (p.unknowns, p.score), point, changed)


@compiled
def _newton_step(problem: Problem, point: Point, x: Unknowns) -> tuple[Scalar, Scalar]:
    """xᵀ∇L, and its variance xᵀFx."""
    _, jacobian, _ = problem.likelihood.linearize(point.covariance, point.unknowns.extras)
    change = jacobian(x)
    return jnp.sum(change * point.expansion.slope), jnp.sum(change * point.expansion.metric(change))


_blur = compiled(blur)
