"""A sweep of the weight: the images, and what each rule for choosing it sees."""

import numpy as np
from jaxtyping import ArrayLike, Float
from matplotlib.figure import Figure

from radjax.imaging import Sweep
from radjax.plot.panels import page, sky_panel


def sweep(result: Sweep, truth: Float[ArrayLike, "ny nx"] | None = None) -> Figure:
    """Four of the images above, and the rules' curves below, with the error if `truth` is given."""
    figure, axes = page(2, 4, panel=(3.6, 3.0))
    for panel, index in zip(axes[0], np.linspace(0, len(result.fits) - 1, 4).round(), strict=True):
        fit = result.fits[int(index)]
        sky_panel(panel, fit.image, fit.grid, f"weight {fit.weight:.3g}", stretch="sqrt")
    last = "Parameters that the data fix", result.parameters, None
    if truth is not None:
        sky = np.asarray(truth)
        errors = [
            np.sum((np.asarray(fit.image) - sky) ** 2) / np.sum(sky**2) for fit in result.fits
        ]
        last = "Relative squared error", np.array(errors), None
    curves = [
        ("Evidence: best at zero", result.evidence, 0),
        ("Discrepancy: χ² / data", result.chi_squared / result.data_count, 1),
        ("Cross-validation: best where least", result.cross_validation, None),
        last,
    ]
    for panel, (title, values, target) in zip(axes[1], curves, strict=True):
        panel.plot(result.weights, values, "o-")
        panel.set(
            title=title, xlabel="weight α", xlim=result.weights[[0, -1]] * [0.7, 1.4], xscale="log"
        )
        if target is not None:
            panel.axhline(target, color="grey", linestyle=":")
    return figure
