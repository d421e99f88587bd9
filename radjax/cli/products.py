"""What an imaging run leaves: its files, under WSClean's names, and its closing summary."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import radjax as rj
from radjax.cli import words
from radjax.cli.inspect import measured_uv

ENDINGS = (
    "-model.fits", "-image.fits", "-residual.fits", "-dirty.fits", "-psf.fits", "-uncertainty.fits",
    "-sources.csv", "-gains.csv", ".png",
)  # fmt: skip


def write(
    paths: dict[str, Path],
    result: Any,
    observation: rj.Observation,
    grid: rj.Grid,
    settings: dict[str, Any],
    truth: Any = None,
) -> list[words.Line]:
    """Write all the files of a `Fit` or of a classical method's result, or none of them."""
    about, maps, is_fit = observation.provenance, result.maps(), isinstance(result, rj.Fit)
    uncertainty = result.uncertainty() if is_fit and not result.interrupted else None
    per_pixel, per_beam = (f"{about.unit or 'uncalib'}/{area}" for area in ("pixel", "beam"))
    images = {
        "-model.fits": (maps.model, per_pixel),
        "-image.fits": (maps.restored, per_beam),
        "-residual.fits": (maps.residual, per_beam),
        "-dirty.fits": (maps.dirty, per_beam),
        "-psf.fits": (maps.psf, ""),
    }
    if uncertainty is not None:
        images["-uncertainty.fits"] = (uncertainty, per_pixel)
    tables = dict(_tables(result, grid.pointing or about.pointing, about)) if is_fit else {}
    lines = [words.data_line(observation), words.grid_line(grid)]
    lines += _summary(result, maps, grid, settings["method"], about.unit, truth)
    notes = list(dict.fromkeys([*about.notes, *result.notes, *_coarse(observation, grid)]))
    page = rj.plot.summary(
        maps,
        grid,
        about,
        uncertainty=uncertainty,
        truth=truth,
        title=words.title(settings["input"], about),
        lines=[f"{label}: {text}" for label, text in lines],
        notes=notes,
    )
    header = settings | result.settings | {"converged": result.converged, "steps": result.steps}
    endings = [*images, *tables, ".png"]
    with rj.replacing(*(paths[ending] for ending in endings)) as drafts:
        draft = dict(zip(endings, drafts, strict=True))
        for ending, (image, unit) in images.items():
            beam = None if unit == per_pixel else maps.beam
            rj.write_image(draft[ending], image, grid, about, unit=unit, beam=beam, settings=header)
        for ending, table in tables.items():
            rj.write_table(draft[ending], *table)
        page.savefig(draft[".png"], pil_kwargs={"compress_level": 1})
    stale = [str(path) for ending, path in paths.items() if ending not in endings and path.exists()]
    if stale:
        notes.append(f"Not from this run, and left as they were: {', '.join(stale)}.")
    lines += [("Note", note) for note in notes]
    return [*lines, ("Wrote", ", ".join(str(paths[ending]) for ending in endings))]


def _coarse(observation: rj.Observation, grid: rj.Grid) -> Iterator[str]:
    """A simulated sky lies on its own grid's pixels, however far apart they are."""
    import numpy as np

    simulated = grid.pixel_size == observation.provenance.pixel_size
    if simulated or observation.instrument.positions is None:
        return
    fringe = 1 / np.hypot(*measured_uv(observation).T).max()
    if grid.pixel_size > fringe:
        yield (
            f"The pixels are wider than the finest fringe, {words.angle(fringe)}, so sources "
            "between them are lost or misplaced: lower --pixel-size."
        )


def _tables(
    fit: rj.Fit, pointing: rj.Pointing | None, about: rj.Provenance
) -> Iterator[tuple[str, tuple[list[str], list[Any]]]]:
    import numpy as np

    names = ["flux", "flux_error", "l", "l_error", "m", "m_error"]
    rows: list[Any] = [
        [float(getattr(point, name)) for name in names]
        + (rj.sky_position(pointing, point.l, point.m).tolist() if pointing else ["", ""])
        for point in fit.points
    ]
    yield "-sources.csv", ([*names, "right_ascension_deg", "declination_deg"], rows)
    if fit.gains is not None:
        rows = [
            [look, about.antenna_names[k] if about.antenna_names else k, abs(g), np.angle(g, True)]
            for (look, k), g in np.ndenumerate(np.atleast_2d(fit.gains))
        ]
        yield "-gains.csv", (["look", "antenna", "amplitude", "phase_deg"], rows)


def _summary(
    result: Any, maps: rj.Maps, grid: rj.Grid, method: str, unit: str, truth: Any
) -> Iterator[words.Line]:
    import numpy as np

    unit, beam = unit or "(uncalibrated)", maps.beam
    yield "Beam", f"{words.angle(beam.major)} × {words.angle(beam.minor)}"
    state = "converged" if result.converged else "NOT converged"
    state = "interrupted" if getattr(result, "interrupted", False) else state
    yield "Method", f"{method}, {state} after {words.counted(result.steps, 'step')}"
    if isinstance(result, rj.Fit):
        yield "Penalty", f"{result.settings.get('penalty', 'none')}, weight {result.weight:.4g}"
        yield "Goodness of fit", f"χ² per degree of freedom {result.misfit:.4g}"
        flux, error = result.flux()
        yield "Flux", f"{flux:.5g} ± {float(f'{error:.2g}'):.5g} {unit}"
        yield "Point sources", str(len(result.points))
    else:
        yield "Goodness of fit", f"χ² {result.chi_squared:.5g} for {result.data_count:,} data"
        yield "Flux", f"{np.sum(maps.model):.5g} {unit}"
    residual = maps.residual if grid.support is None else maps.residual[grid.support]
    rms, peak = np.sqrt(np.mean(residual**2)), abs(residual).max()
    yield (
        "Residual",
        f"rms {rms:.3g}, peak {peak:.3g}; image peak {maps.restored.max():.3g}",
    )
    if truth is not None:
        error = np.sum((np.asarray(result.image) - truth) ** 2) / np.sum(truth**2)
        yield "Against the truth", f"flux {truth.sum():.5g}, relative squared error {error:.3g}"
