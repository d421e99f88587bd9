"""Time radjax beside its peers and the arithmetic floor. Run it on an otherwise idle machine."""

import os
import resource
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

import radjax as rj
from experiments import features, peers
from experiments.common import from_scene, options, report, seconds, yardstick

Rows = Iterator[list[Any]]


def paper(arguments: Namespace) -> Rows:
    """The paper's array, warm, through `reconstruct` with its set-up."""
    yield ["job", "grid", "ms", "dense EM step, ms", "ratio", "over the floor"]
    for size in (32,) if arguments.small else (128, 256):
        scene = yardstick("scenes").paper_scene(size)
        data, dense = from_scene(scene), peers.at_its_best(peers.dense_step, scene)
        floor = peers.floor(*data)
        em = partial(rj.reconstruct, *data, None, solver=rj.EM(), max_steps=500, tolerance=0)
        step = seconds(lambda em=em: em().image, 4) / 500
        yield [
            "EM step",
            size,
            1e3 * step,
            1e3 * dense,
            f"{dense / step:.0f}× faster",
            step / floor,
        ]
        for penalty, weight in ((rj.Good(), 0.1), (rj.Silverman(), 1.0)):
            fit = partial(rj.reconstruct, *data, penalty, weight)
            time, history = seconds(lambda fit=fit: fit().image, 5), fit().history
            gap = fit(tolerance=1e-5).history.objective[-1] - history.objective[-1]
            name = f"{type(penalty).__name__} fit, to {gap:.1g} nat"
            over = time / (history.operator_uses[-1] * floor)
            yield [name, size, 1e3 * time, 1e3 * dense, f"{time / dense:.1f} dense steps", over]


def operators(arguments: Namespace) -> Rows:
    """One 𝒜 and one 𝒜* at an accuracy of 1e-6, with the packing into matrices."""
    yield ["antennas × looks", "grid", "operator", "ms", "finufft, ms", "ratio"]
    scenes = yardstick("scenes")
    sizes = [
        (24, 6, 64),
        (24, 6, 128),
        (48, 10, 128),
        (64, 20, 256),
        (64, 100, 512),
        (64, 100, 2048),
    ]
    both = rj.compiling.compiled(
        lambda op, sky, count: jax.lax.fori_loop(
            0, count, lambda _, s: op.adjoint(op.forward(s)) * 1e-9, sky
        )
    )
    for antennas, looks, size in sizes[: 1 if arguments.small else None]:
        positions = scenes.spiral_array(looks, antennas, cycles=size / 4)
        scene = scenes.Scene(scenes.phantom("galaxy", size), 1e-3 / size, positions, 500, 1.0, None)
        grid = rj.Grid(size, scene.pixel_size)
        operator: Any = rj.make_operator(rj.Instrument(positions, 500), grid, accuracy=1e-6)
        time = seconds(partial(both, operator, scene.sky, np.asarray(5)), 4) / 5
        peer = peers.planned_finufft(scene)
        kind = type(getattr(operator, "flat", operator)).__name__
        yield [f"{antennas} × {looks}", size, kind, 1e3 * time, 1e3 * peer, time / peer]


def _large_scene(size: int, looks: int) -> Any:
    """Past its own size the yardstick takes minutes to draw one, so radjax draws those."""
    scenes = yardstick("scenes")
    if size * size * looks <= 512 * 512 * 100:
        return scenes.large_scene(size, looks)
    sky, positions = scenes.phantom("galaxy", size), scenes.spiral_array(looks)
    instrument, grid = rj.Instrument(positions, 500, sky.sum()), rj.Grid(size, scenes.FIELD / size)
    data = rj.simulate(sky, instrument, grid, key=jax.random.key(0)).covariance
    return scenes.Scene(sky, grid.pixel_size, positions, 500, sky.sum(), np.asarray(data))


def scale(cases: list[tuple[str, int, int]], arguments: Namespace) -> Rows:
    """A 64-antenna spiral, warm. Memory is the process's peak so far."""
    yield ["fit", "looks", "grid", "s", "WSClean, s", "ratio", "uses", "over the floor", "GB"]
    for name, looks, size in [("Good", 2, 32)] if arguments.small else cases:
        scene = _large_scene(size, looks)
        data = from_scene(scene)
        job = partial(rj.reconstruct, *data, rj.Good() if name == "Good" else "auto")
        fit = job()
        uses, name = (
            fit.history.operator_uses[-1],
            name if fit.converged else f"{name}, unconverged",
        )
        del fit
        time, peer = seconds(lambda job=job: job().image), peers.wsclean().clean(scene).seconds
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        yield [
            name,
            looks,
            size,
            time,
            peer,
            time / peer,
            uses,
            time / uses / peers.floor(*data),
            memory,
        ]


def commands(arguments: Namespace) -> Rows:
    """Whole processes. The first run has an empty compilation cache."""
    yield ["radjax …", "first run, s", "second run, s", "first / import jax", "second / import jax"]
    lines = [
        "--help",
        "simulate --layout spiral --size 128 -o small.npz",
        "inspect small.npz",
        "image small.npz -o small",
        "image small.npz -o small --method clean",
        "image small.npz -o small --method mem",
        "simulate --layout random --antennas 64 --looks 40 --size 384 -o large.npz",
        "image large.npz -o large",
        "compare small.npz -o race --penalty good --weight 0.1 --max-steps 100",
        "bound --layout spiral -o bound",
        "design --layout ring --antennas 12 --size 6 -o design",
        "demo",
    ]
    bare = peers.bare_import()
    with tempfile.TemporaryDirectory() as folder:
        for number, line in enumerate(lines[: 3 if arguments.small else None]):
            cache = {"JAX_COMPILATION_CACHE_DIR": str(Path(folder, f"cache{number}"))}
            command = [sys.executable, "-m", "radjax", *line.split()]
            run = partial(subprocess.check_output, command, cwd=folder, env=os.environ | cache)
            first, second = seconds(run), seconds(run)
            yield [f"`{line}`", first, second, first / bare, second / bare]


PARTS: dict[str, Callable[[Namespace], Rows]] = {
    "scale": partial(scale, [("Good", 10, 512), ("Good", 100, 512), ("default", 100, 512)]),
    "huge": partial(scale, [("Good", 1000, 512), ("Good", 100, 2048)]),
    "paper": paper,
    "operators": operators,
    "library": features.library,
    "commands": commands,
}


def main() -> None:
    arguments = options(__doc__, parts=list(PARTS))
    print(f"Peak rate: {peers.peak_rate() / 1e9:.0f} GFLOP/s\n")
    for name in arguments.parts:
        print(name, end="\n\n")
        rows = PARTS[name](arguments)
        report(arguments.output / f"benchmark_{name}.md", next(rows), rows)


if __name__ == "__main__":
    main()
