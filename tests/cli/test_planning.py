import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import radjax as rj
from radjax.cli import main

SMALL = ["--antennas", "9", "--looks", "3", "--size", "6", "--pixel-size", "1e-4"]
ARRAY = [*SMALL, "--layout", "random", "--radius", "1000"]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_bound_writes_the_librarys_figures(tmp_path):
    assert main(["bound", *ARRAY, "--disc=-1e-4,0,1.1e-4", "-o", "b"]) == 0
    sky, grid = rj.phantom("spiral", 6), rj.Grid(6, 1e-4, "square")
    track = rj.rotated(rj.random_layout(1000, 9), 3)
    instrument = rj.Instrument.from_metres(track, 1.4e9, 500, sky.sum())
    image, _ = rj.read_image("b-deviation.fits")
    assert_allclose(image**2, rj.cramer_rao_bound(sky, instrument, grid), 1e-5)
    disc = np.hypot(*(np.indices((6, 6)) - np.array([3, 2])[:, None, None])) <= 1
    rows = {name: row for name, *row in csv.reader((tmp_path / "b.csv").read_text().splitlines())}
    expected = sky[disc].sum(), np.sqrt(rj.flux_bound(sky, instrument, grid, disc))
    assert_allclose(np.array(rows["Disc 1"], float), expected)
    assert (tmp_path / "b.png").stat().st_size > 10_000


def test_a_penalized_bound_is_about_the_estimate_and_not_the_true_sky(monkeypatch):
    about = []

    def estimator(sky, *_, **__):
        about.append(np.asarray(sky))
        raise rj.InputError("far enough")

    monkeypatch.setattr(rj, "PenalizedEstimator", estimator)
    main(["bound", *ARRAY, "--sky", "shapes", "--penalty", "good", "--weight", "1"])
    assert rj.phantom("shapes", 6).min() == 0 < about[0].min()
    assert_allclose(about[0].sum(), 36, 0.05)


def test_the_default_grid_shrinks_until_it_has_a_bound(capsys):
    rj.write_layout("line.cfg", rj.Layout(np.outer([0, 1, 3, 7, 12, 20, 30, 44, 65], [10, 0])))
    line = ["bound", "--layout", "line.cfg", "--latitude", "52", "--hours", "1", "--looks", "6"]
    assert main([*line, "--size", "6"]) == 2
    assert main(line) == 0
    assert "4 × 4 pixels" in capsys.readouterr().out


def test_design_writes_a_layout_that_meets_the_constraints(tmp_path, capsys):
    rj.write_layout(
        "old.cfg", old := rj.Layout(rj.y_layout(1000, 9) + np.array([5000, 0]), diameters=150.0)
    )
    limits = ["--fixed", "a02", "--forbid", "5500,500,400", "--starts", "1", "--steps", "20"]
    assert main(["design", *SMALL[2:], "--layout", "old.cfg", *limits, "-o", "new"]) == 0
    new = rj.read_layout("new.cfg").positions
    assert (new[2] == old.positions[2]).all()
    assert pdist(new).min() >= 150
    assert np.linalg.norm(new - [5000, 0, 0], axis=1).max() <= 1000 + 1e-9
    assert np.linalg.norm(new - [5500, 500, 0], axis=1).min() >= 400
    line = next(line for line in capsys.readouterr().out.splitlines() if "Criterion" in line)
    assert float(line.split()[3]) < float(line.split()[1])
    assert (tmp_path / "new.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bound", "--size", "64"], "--size or --blocks"),
        (["bound", "--penalty", "good"], "--weight"),
        (["bound", "--disc", "1deg,0,1arcsec"], "holds no pixel"),
        (["bound", "--latitude", "52", "--declination", "-60"], "never rises"),
        (["design", "--radius", "100", "--min-spacing", "90"], "cannot be met"),
        (["design", "--fixed", "W01"], "is not one of A00"),
    ],
)
def test_refusals_write_nothing(words, message, tmp_path, capsys):
    assert main(words) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
