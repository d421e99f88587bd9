import csv
from argparse import ArgumentParser

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import radjax as rj
from radjax.cli import main, planning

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


def plan_of(*words):
    planning.add_plan(parser := ArgumentParser())
    return planning.plan_of(parser.parse_args(words))


def test_a_penalized_bound_is_about_the_estimate_and_not_the_true_sky():
    plan = plan_of(*ARRAY, "--sky", "shapes", "--penalty", "good", "--weight", "1")
    assert plan.sky.min() == 0 < plan.estimator(plan.instrument).scene.sky.min()


def test_the_default_grid_shrinks_until_it_has_a_bound():
    rj.write_layout("line.cfg", rj.Layout(np.outer([0, 1, 3, 7, 12, 20, 30, 44, 65], [10, 0])))
    plan = plan_of("--layout", "line.cfg", "--latitude", "52", "--hours", "1", "--looks", "6")
    assert plan.grid.shape == (4, 4)  # The count of data alone gives 6.
    assert plan.has_bound()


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


def test_pads_are_judged_at_their_own_site_and_scale(monkeypatch):
    pads = rj.random_layout(50, 12)
    rj.write_layout("pads.cfg", rj.Layout(pads, site=rj.Site(-30.0, 21.0)))
    seen = []

    def choose(places, antennas, instrument_of, sky, grid, **_):
        seen.append((instrument_of(places), grid))
        raise rj.InputError("far enough")

    monkeypatch.setattr(rj, "choose_pads", choose)
    main(["design", "--pads", "pads.cfg", "--antennas", "6", "--size", "4"])
    instrument, grid = seen[0]
    track = rj.earth_rotation(pads * 1.4e9 / 299792458, -30, -30, np.linspace(-1.6, 1.6, 5))
    assert_allclose(instrument.positions[..., :2], track[..., :2], atol=1e-9)
    assert 1 < grid.width * np.ptp(track[..., 0]) < 6


def test_a_design_for_a_continent_is_refused(tmp_path, capsys):
    (tmp_path / "vlbi.txt").write_text("6378000 0 0\n4510000 4510000 0\n4510000 0 4495000")
    assert main(["design", "--layout", "vlbi.txt", "--size", "4"]) == 2
    assert "ground as level" in capsys.readouterr().err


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
