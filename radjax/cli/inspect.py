"""`radjax inspect`: what a file holds, and how radjax would image it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import radjax as rj
from radjax.cli import options, words


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument("-o", "--output", metavar="PREFIX", help="draw the coverage in PREFIX.png")


def run(arguments: Namespace) -> None:
    pictures = options.outputs(arguments, ".png") if arguments.output else []
    chosen = options.reading_options(arguments)
    lines = [("File", str(arguments.file)), *rj.describe_file(arguments.file, **chosen)]
    try:
        observation = rj.read_observation(arguments.file, **chosen)
    except rj.InputError as error:
        if pictures or len(lines) == 2:  # Nothing is known but the format.
            raise
        reason = str(error).removeprefix(f"{arguments.file}: ")
        return words.show([*lines, ("Cannot be imaged", reason)])
    lines.append(words.data_line(observation))
    names = observation.provenance.antenna_names
    if dead := [names[k] if names else str(k) for k in observation.dead_antennas]:
        lines.append(("Left out as dead", ", ".join(dead)))
    if observation.instrument.positions is not None:
        lines += _geometry(observation)
    lines += [("Note", note) for note in observation.provenance.notes]
    for path in pictures:
        title = words.title(arguments.file.name, observation.provenance)
        with rj.replacing(path) as (draft,):
            rj.plot.coverage(observation, title).savefig(draft)
        lines.append(("Wrote", str(path)))
    words.show(lines)


def measured_uv(observation: rj.Observation) -> Any:
    """Of each baseline that has data, in wavelengths."""
    import numpy as np

    positions, mask = np.asarray(observation.instrument.positions), observation.mask
    i, j = np.triu_indices(observation.instrument.antennas, 1)
    uv = (positions[:, i] - positions[:, j])[..., :2]
    return uv.reshape(-1, 2) if mask is None else uv[np.asarray(mask)[:, i, j]]


def _geometry(observation: rj.Observation) -> list[words.Line]:
    import numpy as np

    uv = measured_uv(observation)
    lengths, grid = np.hypot(*uv.T), rj.default_grid(observation)
    # Twice as many columns as rows, because a character is twice as tall as it is wide.
    edges = [np.linspace(-1, 1, n + 1) * lengths.max() for n in (19, 39)]
    counts = np.histogramdd(np.concatenate([uv, -uv])[:, ::-1], edges)[0][::-1, ::-1]
    levels = np.ceil(4 * np.log1p(counts) / np.log1p(counts.max())).astype(int)
    rows = ["|" + "".join(" .:o#"[level] for level in row) + "|" for row in levels]
    return [
        ("Baselines", f"{len(uv):,}, from {lengths.min():.4g} to {lengths.max():.4g} wavelengths"),
        ("Resolution", f"about {words.angle(1 / lengths.max())}"),
        ("Suggested grid", f"--size {max(grid.shape)} --pixel-size {words.angle(grid.pixel_size)}"),
        *(("" if number else "uv coverage", row) for number, row in enumerate(rows)),
    ]
