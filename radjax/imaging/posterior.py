"""Error bars from the Laplace covariance H⁻¹, with no pixels × pixels matrix."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from radjax.imaging.maps import Plane
from radjax.imaging.probes import Answer, ask, seed
from radjax.imaging.sources import Placed
from radjax.likelihoods.likelihood import Unknowns
from radjax.model import Grid
from radjax.operators import Operator
from radjax.operators.base import Image
from radjax.penalties.adaptive import blur
from radjax.solvers import Point, Problem

# Up to this many pixels each gets its own solve; beyond, variances come from samples.
_EXACT_PIXELS = 256


@jax.jit
def render(operator: Operator, sky: Image) -> Image:
    return operator.render(sky)


@jax.jit
def _render_transpose(operator: Operator, sky: Image, image: Image) -> Image:
    return jax.linear_transpose(operator.render, sky)(image)[0]


@dataclass(frozen=True)
class Posterior:
    """`inflation` multiplies the variances, for any misfit that the problem does not allow for."""

    problem: Problem
    point: Point
    grid: Grid
    placed: Placed | None
    inflation: float

    def image_of(self, unknowns: Unknowns) -> Plane:
        diffuse = np.asarray(render(self.problem.operator, unknowns.sky))
        if self.placed is None:
            return diffuse
        return diffuse + self.placed.image(np.asarray(unknowns.extras[0]), self.grid)

    def respond(self, weights: Plane, tolerance: float = 0.01) -> Answer:
        """For the sum of the image times `weights`; its `value` is that sum's variance."""
        sky, extras = self.point.unknowns
        slopes = [np.zeros(values.shape) for values in extras]
        if self.placed is not None:
            slopes[0] = self.placed.gradient(weights, slopes[0])
        b = Unknowns(
            np.asarray(_render_transpose(self.problem.operator, sky, weights)), tuple(slopes)
        )  # type: ignore[arg-type]
        return ask(self.problem, self.point, b, tolerance=tolerance)

    def deviation(self, weights: Plane) -> float:
        return float(np.sqrt(self.inflation * self.respond(weights).value))

    def draw(self, key: PRNGKeyArray, tolerance: float) -> tuple[Unknowns, Answer]:
        answer = ask(self.problem, self.point, key=key, prior=True, tolerance=tolerance)
        return jax.tree.map(lambda x: np.sqrt(self.inflation) * x, answer.x), answer

    def samples(self, key: PRNGKeyArray, count: int) -> Float[np.ndarray, "count ny nx"]:
        """Gaussian in √s, so that no pixel is negative."""
        sky, extras = jax.device_get(self.point.unknowns)
        images = []
        for bits in np.asarray(jax.random.bits(key, (count, 2), np.uint32)):
            change, _ = self.draw(bits, 0.02)
            moved = (sky + change.sky / 2) ** 2 / np.where(sky > 0, sky, 1)
            others = tuple(x + dx for x, dx in zip(extras, change.extras, strict=True))
            images.append(np.maximum(self.image_of(Unknowns(moved, others)), 0))
        return np.array(images)

    def uncertainty(self, draws: int, resolution: float) -> Plane:
        shape = self.grid.shape
        if np.prod(shape) <= _EXACT_PIXELS:
            pixels = np.eye(np.prod(shape)).reshape(-1, *shape)
            return np.reshape([self.deviation(pixel) for pixel in pixels], shape)
        changes, answers = zip(*(self.draw(seed(100 + i), 0.05) for i in range(draws)), strict=True)
        operator, sky = self.problem.operator, np.asarray(self.point.unknowns.sky)
        variance = np.mean([np.asarray(render(operator, x.sky)) ** 2 for x in changes], axis=0)
        # Against the penalty's local scale the variance is smooth, so neighbours can be pooled.
        stiffness = answers[0].stiffness
        guide = (
            np.asarray(render(operator, sky / np.sqrt(np.where(stiffness > 0, stiffness, np.inf))))
            ** 2
        )
        known = guide > 0
        ratios = np.stack([variance / np.where(known, guide, 1), known * 1.0])
        pooled, share = np.asarray(_blur(ratios, np.float64(resolution)))
        variance = guide * pooled / np.where(known, share, 1)
        if self.placed is not None:
            each = [self.placed.image(x.extras[0], self.grid) ** 2 for x in changes]
            variance += np.mean(each, axis=0)
        return np.sqrt(variance)


_blur = jax.jit(blur)
