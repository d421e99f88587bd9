"""A progress bar for `rj.reconstruct`, drawn only on a terminal."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import radjax as rj


@contextmanager
def progress_bar(tolerance: float, max_steps: int) -> Iterator[Callable[[rj.Progress], None]]:
    """The bar fills as a stage's gap falls to the tolerance, or as its steps run out."""
    from tqdm import tqdm

    widest: dict[str, float] = {}
    layout = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed}{postfix}"
    with tqdm(desc="compiling", total=1, bar_format=layout, leave=False, disable=None) as bar:

        def show(progress: rj.Progress) -> None:
            done, status = progress.steps / max_steps, f"step {progress.steps}"
            if 0 < progress.gap < math.inf:
                status += f", {progress.gap:.3g} nats to go"
                start = widest[progress.stage] = max(widest.get(progress.stage, 0), progress.gap)
                if 0 < tolerance < start:
                    done = max(done, math.log(start / progress.gap) / math.log(start / tolerance))
            bar.n = min(done, 1)
            bar.set_description_str(progress.stage, refresh=False)
            bar.set_postfix_str(status)

        yield show
