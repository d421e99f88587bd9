"""The picture of a race between solvers."""

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.figure import Figure

from radjax.comparison import Comparison
from radjax.plot.panels import literal, page


def comparison(result: Comparison) -> Figure:
    """The gap (top) and the image's error (bottom) against steps, operator uses and seconds."""
    figure, axes = page(2, 3, (4.2, 3.3))
    # Gaps far below the finish line are no part of the race, and can be zero or negative.
    floor = (result.tolerance or 0.1) / 10
    for index, (name, run) in enumerate(result.items()):
        style = {"color": colormaps["tab10"](index % 10), "ls": ("-", "--", ":")[index // 10 % 3]}
        gap = np.maximum(result.gap(name), floor)
        for column, cost in enumerate((np.arange(run.steps + 1), run.operator_uses, run.seconds)):
            axes[0, column].loglog(cost[1:], gap[1:], **style)
            axes[1, column].loglog(cost[run.sampled[1:]], np.maximum(run.error[1:], 1e-12), **style)
    labels = [
        literal(f"{name} (compiled in {run.compile_seconds:.1f} s)") for name, run in result.items()
    ]
    figure.legend(
        list(axes[0, 0].lines), labels, loc="outside lower center", ncols=3, frameon=False
    )
    for top, bottom, label in zip(*axes, ("steps", "operator uses", "seconds"), strict=True):
        top.axhline(10 * floor, color="grey", linewidth=0.7)
        bottom.sharex(top)
        bottom.set_xlabel(label)
    for panel in axes.flat:  # Minor ticks and typeset powers would be most of the drawing's time.
        panel.minorticks_off()
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axes[0, 0].set_ylabel(f"gap to the {'optimum' if result.certain else 'best seen'} (nats)")
    axes[1, 0].set_ylabel(f"squared error from the {'true sky' if result.has_truth else 'optimum'}")
    return figure
