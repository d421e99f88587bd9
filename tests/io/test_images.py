import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st

import radjax as rj


@given(st.integers(5, 8), st.integers(5, 8), st.floats(-90, 90), st.floats(-180, 180))
def test_the_wcs_puts_every_pixel_where_it_is(tmp_path_factory, ny, nx, declination, rotation):
    path, pointing = (
        tmp_path_factory.mktemp("wcs") / "a.fits",
        rj.Pointing(20.0, declination, rotation),
    )
    grid, image = rj.Grid((ny, nx), 0.1, pointing=pointing), np.arange(ny * nx).reshape(ny, nx)
    rj.write_image(path, image, grid)
    data, header = fits.getdata(path, header=True)
    y, x = np.unravel_index(np.argsort(data, axis=None), data.shape)
    true = SkyCoord(*rj.sky_position(pointing, *grid.directions.reshape(2, -1)), unit="deg")
    assert WCS(header).pixel_to_world(x, y).separation(true).deg.max() < 1e-6
    sky, again = rj.read_image(path)
    assert np.array_equal(sky, image)
    assert again.pixel_size == pytest.approx(0.1)


def test_east_is_left_and_the_header_keeps_text_as_text(tmp_path):
    grid, image = rj.Grid(8, 1e-4), np.zeros((8, 8))
    image[5, 7] = 1  # north, and further east
    about = rj.Provenance(rj.Pointing(10.0, 0.0, 5.0), "Ω'\n", "2020-01-01T12:00:00", 1e9)
    settings = {"weight": np.inf, "converged": True, "naxis": 7, "excess misfit": 2.5}
    settings["input"] = "é" + "long name " * 20 + ".ms"
    beam = rj.Beam(3e-4, 2e-4, 30.0)
    rj.write_image(
        tmp_path / "a.fits", image, grid, about, unit="Jy/beam", beam=beam, settings=settings
    )
    data, header = fits.getdata(tmp_path / "a.fits", header=True)
    assert data[5, 0] == 1
    assert WCS(header).pixel_to_world(0, 5).ra.deg > 10
    assert (header["BMAJ"], header["BPA"]) == pytest.approx((np.degrees(3e-4), 35))
    assert (header["NAXIS"], header["RADJAX_NAXIS"], header["EXCESS_MISFIT"]) == (2, 7, 2.5)
    assert (header["TELESCOP"], header["WEIGHT"]) == ("\\u03a9'\\n", "inf")
    assert header["INPUT"].endswith("long name .ms")
    assert rj.read_image(tmp_path / "a.fits")[0].sum() == pytest.approx(1 / beam.area(grid))


def test_skies_with_extra_axes_blanks_and_no_scale(tmp_path):
    fits.writeto(tmp_path / "a.fits", np.array([[[[np.nan, -1], [2, 3]]]]))
    sky, grid = rj.read_image(tmp_path / "a.fits")
    assert (sky.tolist(), grid) == ([[0, 0], [3, 2]], None)
    fits.writeto(tmp_path / "cube.fits", np.ones((3, 4, 4)))
    with pytest.raises(rj.InputError, match="a sky is one plane"):
        rj.read_image(tmp_path / "cube.fits")
    (tmp_path / "short.fits").write_bytes((tmp_path / "a.fits").read_bytes()[:2890])
    with pytest.raises(rj.InputError, match="truncated"):
        rj.read_image(tmp_path / "short.fits")


def _point(path, kind=fits.ImageHDU, **cards):
    """One lit pixel of 3.6″, far from the reference pixel and near the pole."""
    header = {"CTYPE1": "RA---SIN", "CRVAL1": 30.0, "CRPIX1": -300.0, "CDELT1": -1e-3}
    header |= {"CTYPE2": "DEC--SIN", "CRVAL2": 88.0, "CRPIX2": 7.0, "CDELT2": 1e-3}
    image = np.zeros((40, 50), "i2")
    image[30, 10] = 1
    fits.HDUList([fits.PrimaryHDU(), kind(image, fits.Header(header | cards))]).writeto(path)


@pytest.mark.parametrize("equinox", [2000.0, 2025.0, 1950.0])
def test_a_cut_out_of_any_equinox_keeps_its_place(tmp_path, equinox):
    _point(tmp_path / "a.fits", EQUINOX=equinox)
    true = WCS(fits.getheader(tmp_path / "a.fits", 1)).pixel_to_world(10, 30)
    rj.write_image(tmp_path / "b.fits", *rj.read_image(tmp_path / "a.fits"))
    data, header = fits.getdata(tmp_path / "b.fits", header=True)
    found = WCS(header).pixel_to_world(*np.argwhere(data)[0][::-1])
    assert found.icrs.separation(true.icrs).arcsec < 0.2


@pytest.mark.parametrize(
    ("cards", "janskys"),
    [
        ({"BUNIT": "mJy/pixel"}, 1e-3),
        ({"BUNIT": "uJy/beam", "BMAJ": 4e-3}, 1e-6 * np.log(2) / (4 * np.pi)),
        ({"BUNIT": "Jy/arcsec2"}, 3.6**2),
        ({"BUNIT": "MJy/sr"}, 1e6 * np.radians(1e-3) ** 2),
        ({"BUNIT": "JY/PIXEL", "CUNIT1": "DEGREE", "CUNIT2": "Deg"}, 1),
    ],
)
def test_units_become_janskys_per_pixel(tmp_path, cards, janskys):
    _point(tmp_path / "a.fits", **cards)
    assert rj.read_image(tmp_path / "a.fits")[0].sum() == pytest.approx(janskys)


@pytest.mark.parametrize(("name", "kind"), [("a.fz", fits.CompImageHDU), ("a.bz2", fits.ImageHDU)])
def test_a_compressed_sky_is_not_taken_for_a_truncated_one(tmp_path, name, kind):
    _point(tmp_path / name, kind)
    assert rj.read_image(tmp_path / name)[0].sum() == 1
