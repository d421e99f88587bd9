"""What the user should know about a fit, in sentences."""

from collections.abc import Iterator

import numpy as np

from radjax.imaging.field import BLIND, Outside
from radjax.imaging.probes import pull
from radjax.imaging.running import Run
from radjax.imaging.sources import Placed
from radjax.model import Grid
from radjax.operators.sharded import gathered

# Empty sky cannot go negative, which pulls even a true noise power down by up to five sigma.
_NOISE_SIGMAS = 10.0


def on_the_data(run: Run) -> Iterator[str]:
    observation, grid = run.setting.observation, run.setting.grid
    about = observation.provenance
    if dead := observation.dead_antennas:
        names = (about.antenna_names[k] if about.antenna_names else str(k) for k in dead)
        yield f"Dead antennas were dropped: {', '.join(names)}."
    if about.unsmeared_width and grid.width > 1.05 * about.unsmeared_width:
        yield "The data were averaged for a narrower field, so the edges are smeared."
    beam = observation.instrument.beam
    if beam is not None and np.mean(np.asarray(beam(*grid.directions)) < BLIND) > 0.25:
        yield (
            f"The primary beam is under {BLIND:.0%} in much of the field. The image there is a "
            "guess, and the error bars do not say how poor a one."
        )
    if run.setting.is_ambiguous:
        yield (
            "The baselines are too few or too alike to place a source: their beam repeats across "
            "the field, so the image is one of many that fit."
        )


def on_the_residuals(
    run: Run, misfit: float, inflated: bool, repetition: float, outside: Outside | None
) -> Iterator[str]:
    if run.setting.observation.weights is not None:
        yield f"The weights were scaled by {1 / misfit:.3g} to match the residuals."
    elif inflated:
        users = "error bars" if run.plan.rule is None else "weight and error bars"
        yield (
            f"The residuals have {misfit:,.1f} times the expected variance; "
            f"the {users} allow for it."
        )
    if repetition > 1:
        yield f"Errors repeat among like baselines, so the data count {repetition:.3g} times less."
    if run.tuning.excess is not None and (most := run.tuning.excess[1, 0]) > 1:
        yield f"Short baselines fit worst, and were weighted down by up to {most:.2g} times."
    if outside is not None:
        yield (
            f"There is emission outside the field, at (l, m) = ({outside.l:.3g}, {outside.m:.3g}) "
            f"and {outside.sigmas:.0f} sigma: widen the grid."
        )


def on_the_noise(run: Run) -> Iterator[str]:
    """For a converged fit. A weight that the data did not choose would pull on the noise too."""
    if run.plan.rule != "evidence" or not run.setting.measures_flux:
        return
    instrument = run.setting.observation.instrument
    noise = np.asarray(instrument.noise_power)[:, :, None] * np.eye(instrument.antennas)
    measured = np.asarray(run.setting.likelihood.term.measured)
    sigmas = float(gathered(pull(run.state.point, noise * measured)))
    if abs(sigmas) > _NOISE_SIGMAS:
        yield (
            f"The autocorrelations call for {'more' if sigmas > 0 else 'less'} noise power than "
            f"was stated, at {abs(sigmas):.0f} sigma. That biases the flux beyond its error bars: "
            "leave the noise power out to have it fitted."
        )


def on_the_points(placed: Placed | None, grid: Grid) -> Iterator[str]:
    corners, half = grid.directions.reshape(2, -1)[:, [0, -1]].T, grid.pixel_size / 2
    for place in () if placed is None else placed.places:
        if np.any((place < corners[0] - half) | (place > corners[1] + half)):
            yield (
                f"The point source at (l, m) = ({place[0]:.3g}, {place[1]:.3g}) is just outside "
                "the field, and is shown at its edge: widen the grid."
            )
