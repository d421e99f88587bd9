import jax
import numpy as np
import optax

import radjax as rj

CALLS = []


class Counting(rj.Operator):
    """Notes each time that 𝒜 really runs."""

    inner: rj.Operator
    shape = (6, 6)
    mask = None

    def forward(self, sky):
        jax.debug.callback(lambda: CALLS.append(1))
        return self.inner.forward(sky)

    def adjoint(self, matrices):
        return self.inner.adjoint(matrices)

    def sensitivity(self, weights):
        return self.inner.sensitivity(weights)


def test_a_line_search_counts_every_use_of_the_operator_and_wastes_none(small):
    sky, observation, grid = small
    operator = Counting(rj.make_operator(observation.instrument, grid))
    options = {"max_steps": 15, "tolerance": 0, "start": 30 * sky, "operator": operator}
    uses = rj.solve(observation, grid, solver=rj.Gradient(), **options).history.operator_uses
    jax.effects_barrier()
    assert uses[-1] == len(CALLS)
    assert np.diff(uses).min() == 1 < np.diff(uses, prepend=1).max()


def test_plain_ascent_follows_the_gradient_in_its_space(small):
    sky, observation, grid = small
    solver = rj.Gradient(optax.sgd(1e-4), "log")
    image = rj.solve(observation, grid, solver=solver, max_steps=1, tolerance=0, start=sky).image
    score = jax.jit(jax.grad(rj.log_likelihood))(sky, observation, grid)
    np.testing.assert_allclose(np.log(image / sky), 1e-4 * sky * score, rtol=1e-4)
