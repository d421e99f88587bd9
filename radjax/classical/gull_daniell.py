"""Gull and Daniell's maximum entropy: the most uniform map that fits the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import jax
import numpy as np
from jaxtyping import ArrayLike, Float, PRNGKeyArray

from radjax import checks
from radjax.classical.entropies import ENTROPIES
from radjax.classical.measurements import Measurements, flux_notes, posed
from radjax.classical.multiplier import FITTED, FLAT, OUT_OF_REACH, UNFINISHED, Search, Trial
from radjax.classical.result import Estimate, one_number
from radjax.imaging.maps import Plane
from radjax.model import Grid, Observation
from radjax.operators import Operator

_NOTES = {
    FLAT: "A flat map already fits, with χ² = {found:.6g} against {target:.6g}: the data show no "
    "structure, or their errors are overstated.",
    OUT_OF_REACH: "χ² = {target:.6g} is out of reach: it levels off near {found:.6g}. The errors "
    "are understated, or the model is wrong, as when there is emission outside the grid.",
    UNFINISHED: "The search stopped unfinished, with χ² = {found:.6g} against {target:.6g}.",
}


@dataclass(frozen=True, kw_only=True)
class EntropyMap(Estimate):
    """`status` is "fitted", "flat" (a flat map fits, and is the image), "out of reach" (the image
    is the flattest whose χ² is about as low as any) or "unfinished".

    `multiplier` is the λ of f = exp(Σ p ln f − λ ∂χ²/∂f) for H2, and of 1 / f = λ ∂χ²/∂f for H1.
    `alternatives` are the maps from the other starts, best first.
    """

    status: str
    entropy: float
    multiplier: float
    operator_uses: int
    alternatives: tuple["EntropyMap", ...] = ()


def maximum_entropy(
    observation: Observation | Measurements,
    grid: Grid | None = None,
    *,
    entropy: str = "H2",
    chi_squared: float | None = None,
    starts: int | Float[ArrayLike, "*starts ny nx"] | None = None,
    key: PRNGKeyArray | None = None,
    max_steps: int = 500,
    operator: str | Operator | None = None,
) -> EntropyMap:
    """The map of greatest entropy whose χ² is the number of data, or else `chi_squared`.

    observation: an `Observation`, `Amplitudes`, a `BlurredImage` or a `ForwardModel`.
    entropy: "H2" is −Σ p ln p with p = f / Σf, and "H1" is Σ ln f.
    starts: for a χ² with several minima, some positive images, or how many to draw with `key`.
    max_steps: of Fisher scoring, for each start.
    """
    checks.one_of(entropy, ENTROPIES, "entropy")
    max_steps = checks.whole_number(max_steps, "max_steps")
    data, grid, likelihood = posed(observation, grid, operator)
    count = int(np.count_nonzero(likelihood.term.measured))
    target = count if chi_squared is None else one_number(chi_squared, "chi_squared")
    inside = np.ones(grid.shape) if grid.support is None else 1.0 * grid.support
    guesses = list(_guesses(data.default_starts if starts is None else starts, grid, key))

    def attempt(guess: Plane | None) -> EntropyMap:
        search = Search(likelihood, ENTROPIES[entropy], target, max_steps, data.tolerance)
        trial, status = search.run(inside, guess)
        return EntropyMap(
            image=trial.image,
            chi_squared=trial.chi_squared,
            data_count=count,
            status=status,
            entropy=trial.entropy,
            multiplier=0.5 / trial.temperature,
            converged=status in (FITTED, FLAT),
            steps=search.steps,
            operator_uses=search.uses,
            settings={"method": "mem", "entropy": entropy, "status": status},
            notes=_notes(status, trial, target) + flux_notes(observation, likelihood),
            observation=observation if isinstance(observation, Observation) else None,
            grid=grid,
        )

    best, *others = sorted(map(attempt, guesses), key=_rank)
    return replace(best, alternatives=tuple(others))


def _notes(status: str, trial: Trial, target: float) -> tuple[str, ...]:
    if status == FITTED:
        return ()
    return (_NOTES[status].format(found=trial.chi_squared, target=target),)


def _rank(result: EntropyMap) -> tuple[bool, float]:
    return (False, -result.entropy) if result.converged else (True, result.chi_squared)


def _guesses(starts: object, grid: Grid, key: PRNGKeyArray | None) -> Iterator[Plane | None]:
    """None stands for the flat map. Random starts are a few blobs near the centre."""
    if np.ndim(starts):  # type: ignore[arg-type]
        images = checks.positive(starts, "starts", or_zero=True)
        for image in images if images.ndim == 3 else [images]:
            checks.require(grid.image(image, "a start").any(), "a start is zero everywhere")
            yield image / image.max() + 1e-6
        return
    yield None
    seed = [0, 0] if key is None else np.asarray(jax.random.key_data(key))
    rng = np.random.default_rng(seed)
    places = np.indices(grid.shape).T / grid.shape - 0.5
    for _ in range(checks.whole_number(starts, "starts") - 1):
        offsets = places[:, :, None] - rng.normal(0, 0.1, (5, 2))
        blobs = np.exp(-0.5 * np.sum(offsets**2, axis=-1) / rng.uniform(0.03, 0.1, 5) ** 2)
        yield (blobs @ rng.uniform(0.2, 1, 5)).T + 0.01
