"""`radjax simulate`: an observation of a known sky, in radjax's format or another imager's."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import radjax as rj
from radjax.cli import arrays, options, quantities, skies, words

_SUFFIXES = (".npz", ".ms", ".uvfits")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        default="simulated.npz",
        metavar="FILE",
        help=f"its suffix names the format: {', '.join(_SUFFIXES)} (default: simulated.npz)",
    )
    add_scene(parser)


def add_scene(parser: ArgumentParser) -> None:
    positive = quantities.positive
    skies.add_sky(parser)
    parser.add_argument("--flux", type=positive, metavar="JY", help="rescale the sky to this total")
    parser.add_argument(
        "--right-ascension", type=float, metavar="DEG", help="of the field's centre"
    )
    parser.add_argument("--seed", type=quantities.seed, default=0, help="of the noise (default: 0)")
    options.add_grid(parser)
    arrays.add_array(parser)
    errors = parser.add_argument_group("gain errors", "Constant, and not recorded in the file.")
    errors.add_argument("--phase-error", type=positive, metavar="DEG", help="rms, such as 20")
    errors.add_argument("--amplitude-error", type=positive, metavar="F", help="rms, such as 0.1")


def scene(arguments: Namespace) -> tuple[Any, rj.Grid, rj.Observation, arrays.Array]:
    """The sky, its grid, the observation of it and the array that made it."""
    import jax
    import numpy as np

    array = arrays.array_of(arguments)
    sky, grid = skies.sky_and_grid(arguments, array.field())
    sky = sky if grid.support is None else sky * grid.support
    sky = sky * arguments.flux / sky.sum() if arguments.flux else sky
    pointing = _pointing(arguments, array, grid.pointing)
    grid = rj.Grid(grid.shape, grid.pixel_size, pointing=pointing)
    true = array.instrument(array.layout.positions, sky.sum())
    if arguments.phase_error or arguments.amplitude_error:
        size, phase = np.random.default_rng(arguments.seed).normal(size=(2, true.antennas))
        size, phase = size * (arguments.amplitude_error or 0), phase * (arguments.phase_error or 0)
        true = true.replace(gains=np.exp(size + 1j * np.radians(phase)))
    observation = rj.simulate(sky, true, grid, key=jax.random.key(arguments.seed))
    calibrated = observation.instrument.noise_power is not None
    provenance = rj.Provenance(
        pointing=pointing,
        telescope=array.layout.observatory,
        frequency=arguments.frequency,
        unit="Jy" if calibrated else "",
        antenna_names=array.layout.names,
        pixel_size=grid.pixel_size,
        shape=grid.shape,
    )
    recorded = observation.instrument.replace(gains=None)
    return sky, grid, observation.replace(instrument=recorded, provenance=provenance), array


def _pointing(arguments: Namespace, array: arrays.Array, own: rj.Pointing | None) -> rj.Pointing:
    """A FITS sky keeps its place, unless the options or the array's track move it."""
    if own and arguments.right_ascension is None and array.hour_angles is None:
        return own
    if not 0 <= (arguments.right_ascension or 0) < 360:
        raise rj.InputError("--right-ascension must be from 0 to 360 degrees")
    return rj.Pointing(arguments.right_ascension or 0.0, array.declination)


def run(arguments: Namespace) -> None:
    suffix = Path(arguments.output).suffix
    if suffix.lower() in _SUFFIXES:
        arguments.output = arguments.output.rstrip("/").removesuffix(suffix)
    elif suffix[1:].isalpha() or suffix.lower() in (".uvh5", ".h5", ".hdf5"):
        raise rj.InputError(f"the suffix {suffix} is not one of {', '.join(_SUFFIXES)}")
    else:
        suffix = ".npz"
    paths = options.outputs(arguments, suffix, "-sky.fits")
    sky, grid, observation, array = scene(arguments)
    with rj.replacing(*paths) as (data, picture):
        rj.write_observation(data, observation, layout=array.layout, hour_angles=array.hour_angles)
        rj.write_image(picture, sky, grid, observation.provenance, unit="Jy/pixel")
    lines = [words.data_line(observation), words.grid_line(grid), ("Flux", f"{sky.sum():.6g} Jy")]
    if hidden := arguments.looks - observation.instrument.looks:
        lines.append(("Note", f"{words.counted(hidden, 'look')} fell below the elevation limit."))
    words.show([*lines, ("Wrote", ", ".join(map(str, paths)))])
