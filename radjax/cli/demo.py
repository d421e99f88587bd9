"""`radjax demo`: the paper's array observes a test sky, and the default estimator images it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from radjax.cli import image, options, simulate


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output(parser, "demo")
    simulate.add_scene(parser)
    image.add_method(parser)


def run(arguments: Namespace) -> int:
    paths = image.output_paths(arguments)
    sky, grid, observation, _ = simulate.scene(arguments)
    # One bit leaves the image in units of the system's power, which is the sky's and the noise.
    if observation.instrument.noise_power is None:
        sky = sky / (sky.sum() + (arguments.noise_power or sky.sum() / arguments.snr))
    return image.make(arguments, paths, observation, grid, "radjax demo", truth=sky)
