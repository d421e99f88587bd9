import jax
import numpy as np
import pytest
from astropy import units
from astropy.coordinates import AltAz, EarthLocation, HADec, SkyCoord
from astropy.time import Time
from astropy.utils import iers
from numpy.testing import assert_allclose

import radjax as rj


@pytest.mark.parametrize(("latitude", "declination"), [(34.1, 52.0), (-30.7, -8.0)])
def test_the_axes_match_astropy(latitude, declination):
    hours, step = np.array([-4.5, 0, 2]), 1e-3 * units.deg
    site = {
        "location": EarthLocation(21 * units.deg, latitude * units.deg),
        "obstime": Time("2020-01-01"),
    }

    def local(ha, dec):
        with iers.conf.set_temp("auto_download", False):
            seen = SkyCoord(HADec(ha=ha, dec=dec + 0 * ha, **site)).transform_to(AltAz(**site))
        return seen.cartesian.xyz.value[[1, 0, 2]].T, seen.alt.deg

    ha, dec = hours * 15 * units.deg, declination * units.deg
    w, altitude = local(ha, dec)
    # Right ascension, and so u, grows as the hour angle falls.
    u = local(ha - step, dec)[0] - local(ha + step, dec)[0]
    v = local(ha, dec + step)[0] - local(ha, dec - step)[0]
    axes = np.stack([u, v, w], axis=-1)
    expected = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    assert_allclose(rj.earth_rotation(np.eye(3), latitude, declination, hours), expected, atol=1e-5)
    assert_allclose(rj.elevation(latitude, declination, hours), altitude, atol=1e-3)


def test_low_looks_are_left_out_and_the_layout_can_be_traced():
    def track(layout):
        return rj.earth_rotation(layout, 0, 0, [-5.5, -4, 0, 5], elevation_limit=30)

    layout = rj.ring_layout(10, 4)
    assert_allclose(jax.jit(track)(layout), rj.earth_rotation(layout, 0, 0, [-4, 0]), atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((52, -60, [0]), "never rises"),
        ((52, 0, [8, 9]), "at every hour angle"),
        ((100, 0, [0]), "latitude must be"),
        ((52, 0, [-60, 60]), "in hours"),
    ],
)
def test_impossible_tracks_are_named(arguments, message):
    with pytest.raises(rj.InputError, match=message):
        rj.earth_rotation(np.eye(3), *arguments)
