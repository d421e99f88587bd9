"""What a race between solvers records, and its table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from radjax.solvers import Solver

Plane = Float[np.ndarray, "ny nx"]


@dataclass(frozen=True)
class Run:
    """One solver's record. Its arrays have an entry for the start, and one after each step.

    The clock is read and the error is measured at the `sampled` steps, about ten in each decade.
    `seconds` is interpolated between those, and leaves out compilation and any step-size search.
    """

    solver: Solver  # with the step size that a search chose
    objective: Float[np.ndarray, " steps+1"]
    operator_uses: Int[np.ndarray, " steps+1"]
    seconds: Float[np.ndarray, " steps+1"]
    sampled: Int[np.ndarray, " samples"]
    error: Float[np.ndarray, " samples"]  # Σ (image − truth)² / Σ truth²
    image: Plane
    images: dict[int, Plane]  # at the steps in `keep`
    compile_seconds: float
    search_seconds: float = 0.0

    @property
    def steps(self) -> int:
        return len(self.objective) - 1

    def reaches(self, objective: float) -> int | None:
        """The first step with at least this objective."""
        steps = np.flatnonzero(self.objective >= objective)
        return int(steps[0]) if len(steps) else None


@dataclass(frozen=True, repr=False)
class Comparison(Mapping[str, Run]):
    """Each solver's `Run`, by name. Printing it gives the table.

    `optimum` is the objective of `FisherScoring`, run to a thousandth of a nat. If that fails, or
    is beaten, it is the best objective seen and `certain` is false: each gap is then a lower
    bound. Without a true sky, errors are measured from that solver's image.
    """

    runs: dict[str, Run]
    optimum: float
    certain: bool
    tolerance: float
    weight: float
    has_truth: bool

    def __getitem__(self, name: str) -> Run:
        return self.runs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)

    def gap(self, name: str) -> Float[np.ndarray, " steps+1"]:
        """The nats that a solver had left to gain, at the start and after each step."""
        return self.optimum - self[name].objective

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """The header and the rows. Costs are up to the first step within the tolerance, or else
        to the last; the error is at the end of the run."""
        header = ["solver", "reached", "steps", "operator uses", "seconds", "gap (nats)", "error"]
        rows = []
        for name, run in self.items():
            first = run.reaches(self.optimum - self.tolerance)
            step, size = run.steps if first is None else first, getattr(run.solver, "step_size", "")
            costs = [step, int(run.operator_uses[step]), float(run.seconds[step])]
            ends = [float(self.gap(name)[step]), float(run.error[-1]), run.compile_seconds]
            search = [float(size), run.search_seconds] if run.search_seconds else ["", ""]
            rows.append([name, "no" if first is None else "yes", *costs, *ends, *search])
        header += ["compile (s)", "step size", "search (s)"]
        used = len(header) - 2 * (not any(run.search_seconds for run in self.values()))
        return header[:used], [row[:used] for row in rows]

    def __repr__(self) -> str:
        header, rows = self.table()
        cells = [[f"{x:.3g}" if isinstance(x, float) else str(x) for x in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in (header, *cells)
        ]
        lines.append(
            f"Reached: within {self.tolerance:g} nat of the optimum, at weight {self.weight:.4g}. "
            f"Error: squared and relative, from the {'true sky' if self.has_truth else 'optimum'}."
        )
        if not self.certain:
            lines.append("The optimum itself was not reached, so each gap is a lower bound.")
        return "\n".join(lines)
