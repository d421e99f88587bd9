"""`simulate`, `inspect`, `image` and `demo`, on one small scene so that they share compilations."""

import numpy as np
import pytest
from astropy.io import fits

import radjax as rj
from radjax.cli import main

SCENE = "--layout random --antennas 9 --looks 3 --size 16 --pixel-size 8arcsec --radius 1500"
SCENE += " --snapshots 1e4"


@pytest.fixture
def radjax(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return printed.err if status == 2 else printed.out

    return run


def test_simulate_then_image(radjax, tmp_path):
    radjax(f"simulate {SCENE} --flux 5 -o a")
    summary = radjax("image a.npz -o a")
    assert all(word in summary for word in (" converged", "weight", "χ²", "Flux", "a.png"))
    endings = ("model", "image", "residual", "dirty", "psf", "uncertainty", "sky")
    names = {"a.npz", "a.png", "a-sources.csv", *(f"a-{ending}.fits" for ending in endings)}
    assert {path.name for path in tmp_path.iterdir()} == names
    (model, _), (sky, _) = rj.read_image("a-model.fits"), rj.read_image("a-sky.fits")
    assert model.sum() == pytest.approx(5, rel=0.05)
    assert np.sum((model - sky) ** 2) < 0.3 * np.sum((model[::-1] - sky) ** 2)
    header = fits.getheader("a-image.fits")
    assert (header["BUNIT"], header["METHOD"], header["CONVERGED"]) == ("Jy/beam", "scoring", True)
    assert header["BMAJ"] > header["CDELT2"]


def test_a_resumed_run_ends_at_the_same_image(radjax):
    radjax(f"simulate {SCENE} -o a")
    radjax("image a.npz -o whole")
    assert "NOT converged" in radjax("image a.npz -o part --checkpoint fit.npz --max-steps 4")
    assert rj.read_fit("fit.npz").steps == 4
    radjax("image a.npz -o part --checkpoint fit.npz")
    assert fits.getdata("part-model.fits") == pytest.approx(fits.getdata("whole-model.fits"))


def test_the_demo_scores_itself_and_an_unfinished_fit_says_so(radjax, tmp_path):
    summary = radjax(f"demo {SCENE} --method EM --weight 0.1 --max-steps 3")
    assert "NOT converged after 3 steps" in summary
    assert "relative squared error" in summary
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_a_classical_method_says_which_files_are_stale(radjax, tmp_path):
    radjax(f"simulate {SCENE} -o a.npz")
    (tmp_path / "a-uncertainty.fits").write_text("older")
    assert "left as they were: a-uncertainty.fits" in radjax("image a.npz -o a --method clean")
    assert fits.getheader("a-model.fits")["METHOD"] == "clean"


def test_a_classical_method_takes_its_own_options(radjax):
    radjax(f"simulate {SCENE} -o a.npz")
    line = "image a.npz -o a --method clean --robust 0 --threshold 2 --max-steps 5"
    assert "NOT converged after 5 steps" in radjax(line)
    assert [fits.getheader("a-model.fits")[key] for key in ("ROBUST", "THRESHOLD")] == [0, 2]


def test_pixels_too_coarse_for_the_baselines_get_a_note(radjax):
    radjax(f"simulate {SCENE} -o a.npz")
    for arcseconds in (9, 30):
        summary = radjax(f"image a.npz -o a --method clean --size 16 --pixel-size {arcseconds}asec")
        assert ("wider than the finest fringe" in summary) == (arcseconds == 30)


def test_a_fits_sky_is_rebinned_with_its_flux_and_place(radjax):
    sky = np.zeros((64, 64))
    sky[40, 12] = 3.0
    rj.write_image("in.fits", sky, rj.Grid(64, 1e-5, pointing=rj.Pointing(10.0, 20.0)))
    radjax("simulate --sky in.fits --layout random --antennas 9 --looks 3 --size 16 -o a")
    small, grid = rj.read_image("a-sky.fits")
    assert small[10, 3] == pytest.approx(3)
    assert (grid.pixel_size, grid.pointing.declination) == pytest.approx((4e-5, 20))


def test_earth_rotation_and_inspect(radjax, tmp_path):
    rj.write_layout("a.cfg", rj.Layout(rj.y_layout(500, 6), site=rj.Site(52.0, 6.0)))
    track = "--layout a.cfg --size 8 --declination 0 --hours 12 --looks 12"
    assert "2 looks fell below" in radjax(f"simulate {track} -o a.uvfits")
    report = radjax("inspect a.uvfits -o coverage")
    assert all(text in report for text in ("10 looks", "1400 MHz", "0% flagged", "--pixel-size"))
    assert (tmp_path / "coverage.png").exists()
    assert "never rises" in radjax("simulate --layout a.cfg --declination -60", 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("image missing.npz -o b", "No such file"),
        ("image a.npz -o nowhere/b", "there is no folder nowhere"),
        ("image a.npz -o ./", "is a folder"),
        ("image a.npz -o b --size 1000000", "too large for memory"),
        ("image a.npz -o b --method clean --weight 1", "--weight does not apply"),
        ("image a.npz -o b --chi-squared 9", "--chi-squared does not apply"),
        ("compare a.npz --truth a-sky.fits --pixel-size 1arcsec", "has pixels of 8arcsec"),
        ("image a.npz -o b --penalty good --weight -1", "weight must not be negative"),
        ("image a.npz -o b --subband 3", "takes no option subband"),
        ("simulate --sky galaxy", "neither a file nor one of spiral"),
        ("simulate --sky a-sky.fits -o a", "is an input"),
        ("simulate --declination 10", "needs the array's --latitude"),
        ("simulate -o b.fits", "not one of .npz"),
        ("simulate -o b.uvh5", "not one of .npz"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(radjax, tmp_path, line, cause):
    radjax(f"simulate {SCENE} -o a")
    before = set(tmp_path.iterdir())
    message = radjax(line, 2)
    assert cause in message
    assert message.count("\n") == 1
    assert set(tmp_path.iterdir()) == before
