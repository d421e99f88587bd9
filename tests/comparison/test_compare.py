import csv

import numpy as np
import optax
import pytest

import radjax as rj
from radjax.cli import main

SEARCH = rj.StepSearch(optax.sgd(1.0), "log")


@pytest.fixture(scope="module")
def race(small):
    sky, observation, grid = small
    solvers = {"EM": rj.EM(), "$ascent": SEARCH}
    return rj.compare(observation, grid, solvers, rj.Good(), 20.0, truth=sky, keep=[3, 10])


def test_a_run_is_what_reconstruct_gives(small, race):
    sky, observation, grid = small
    fit = rj.reconstruct(
        observation, grid, rj.Good(), 20.0, solver=rj.EM(), max_steps=10, tolerance=0
    )
    run = race["EM"]
    np.testing.assert_allclose(run.images[10], fit.image, rtol=1e-10)
    np.testing.assert_allclose(run.objective[1:11], fit.history.objective, rtol=1e-12)
    assert run.error[-1] == pytest.approx(np.sum((run.image - sky) ** 2) / np.sum(sky**2))
    assert np.all(np.diff(run.seconds) > 0)


def test_no_nearby_step_size_beats_the_searched_one(small, race):
    size = float(race["$ascent"].solver.step_size)
    rivals = {str(factor): SEARCH.at(factor * size) for factor in (0.1, 10**-0.5, 10**0.5)}
    others = rj.compare(*small[1:], rivals, rj.Good(), 20.0)
    steps = race["$ascent"].reaches(race.optimum - 0.1)
    # A size that is too large is cut down as the run goes, so a rival can tie within a few steps.
    rival = min(run.reaches(race.optimum - 0.1) or np.inf for run in others.values())
    assert rival >= 0.95 * steps


def test_table_and_plot(race):
    header, rows = race.table()
    em = dict(zip(header, rows[0], strict=True))
    assert race.gap("EM")[em["steps"]] <= 0.1 < race.gap("EM")[em["steps"] - 1]
    assert em["reached"] == "yes"
    assert "$ascent" in str(race)
    figure = rj.plot.comparison(race)
    assert [len(axes.lines) for axes in figure.axes] == [3, 3, 3, 2, 2, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solvers": [rj.EM()]}, "dictionary"),
        ({"solvers": {"EM": rj.EM}}, "solver must be an object"),
        ({"keep": [20], "max_steps": 10}, "cannot be kept"),
        ({"truth": np.ones((2, 2))}, "truth has shape"),
    ],
)
def test_bad_arguments_are_named(small, options, message):
    with pytest.raises(rj.InputError, match=message):
        rj.compare(*small[1:], **{"solvers": {"EM": rj.EM()}} | options)


def test_command_line(small, tmp_path, capsys):
    rj.write_observation(tmp_path / "in.npz", small[1])
    command = ["compare", str(tmp_path / "in.npz"), "-o", str(tmp_path / "race"), "--weight", "20"]
    command += ["--size", "6", "--pixel-size", repr(small[2].pixel_size), "--solvers"]
    assert main([*command, "em,sgd"]) == 2
    assert "'sgd' is not one of" in capsys.readouterr().err
    assert not list(tmp_path.glob("race*"))
    assert main([*command, "EM, ascent_log"]) == 0
    rows = list(csv.DictReader((tmp_path / "race.csv").read_text().splitlines()))
    assert [(row["solver"], row["reached"]) for row in rows] == [
        ("em", "yes"),
        ("ascent-log", "yes"),
    ]
    assert (tmp_path / "race.png").read_bytes().startswith(b"\x89PNG")
