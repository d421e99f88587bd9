"""`write_observation`: radjax's own file, or visibilities for other imagers."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float

from radjax import checks
from radjax.errors import InputError
from radjax.io import npz
from radjax.io.atomic import PathLike, replacing
from radjax.io.extras import import_extra
from radjax.io.layouts import Layout
from radjax.model import Observation, Pointing, celestial
from radjax.model.instrument import SPEED_OF_LIGHT

_SUFFIXES = (".npz", ".ms", ".uvfits", ".uvh5")
_DEFAULT_TIME = "2020-01-01T00:00:00"
_DEFAULT_STEP = 10.0  # seconds between looks
_SIDEREAL_HOUR = 3590.1704  # seconds


def write_observation(
    path: PathLike,
    observation: Observation,
    *,
    layout: Layout | None = None,
    hour_angles: Float[ArrayLike, " looks"] | None = None,
) -> None:
    """Write the format that the suffix names: .npz, .ms, .uvfits or .uvh5.

    Only .npz keeps everything. The others get one time for each look, at the provenance's frequency
    (or a wavelength of 1 m), with XX and YY both equal to the data. `layout` fills their table of
    antennas, and `hour_angles`, in hours, set their times; imagers need neither.
    """
    suffix = Path(path).suffix.lower()
    checks.one_of(suffix, _SUFFIXES, f"the suffix of {path}")
    if suffix == ".npz":
        return npz.write_npz(path, observation)
    if observation.instrument.positions is None:
        raise InputError(f"steering matrices have no uvw for a {suffix} file: write .npz")
    if suffix == ".ms":
        import_extra("casacore.tables", "ms")
    pyuvdata = import_extra("pyuvdata", "files")
    from astropy.utils import data, iers

    with (
        replacing(path) as (draft,),
        data.conf.set_temp("allow_internet", False),
        iers.conf.set_temp("auto_download", False),
        iers.conf.set_temp("auto_max_age", None),
        # pyuvdata warns that the uvw are not those that it would compute from the times.
        warnings.catch_warnings(action="ignore"),
    ):
        visibilities = _uvdata(pyuvdata, observation, layout, hour_angles)
        try:
            getattr(visibilities, f"write_{suffix[1:]}")(str(draft), run_check=False)
        except RuntimeError as error:  # casacore's way of reporting a full disk
            raise OSError(str(error)) from error


def _uvdata(pyuvdata: Any, observation: Observation, layout: Layout | None, hours: Any) -> Any:
    instrument, about = observation.instrument, observation.provenance
    pointing, frequency = about.pointing or Pointing(0.0, 0.0), about.frequency or SPEED_OF_LIGHT
    looks, (i, j) = instrument.looks, np.triu_indices(instrument.antennas)
    positions = np.asarray(instrument.positions)
    positions = np.pad(positions, [(0, 0), (0, 0), (0, 3 - positions.shape[2])])
    uvw = positions[:, i] - positions[:, j]
    values, weights = np.asarray(observation.covariance)[:, i, j], _weights(observation)[:, i, j]
    if not instrument.phase_tracked:
        values = values * np.exp(-2j * np.pi * uvw[..., 2])
    if instrument.gains is not None:
        gains = np.asarray(instrument.gains)
        scale = gains[:, i] * gains[:, j].conj()
        values, weights = values / np.where(scale == 0, 1, scale), weights * abs(scale) ** 2
    north_up = celestial.local_axes(pointing.right_ascension, pointing.declination)
    uvw = uvw @ celestial.axes_of(pointing) @ north_up.T * SPEED_OF_LIGHT / frequency

    layout = layout or Layout(positions[0] * SPEED_OF_LIGHT / frequency, about.antenna_names)
    if len(layout.positions) != instrument.antennas:
        raise InputError(
            f"the layout has {len(layout.positions)} antennas, not {instrument.antennas}"
        )
    site = layout.site or celestial.Site(pointing.declination, 0.0)
    seconds = _times(about.time, site, pointing, looks, hours)
    # N = bandwidth × time × two hands, with a channel too narrow for any imager to smear.
    snapshots = np.asarray(instrument.snapshots)
    width = min(snapshots.max() / 2 / _DEFAULT_STEP, 1e-3 * frequency)
    centre = {"cat_name": "radjax", "cat_type": "sidereal", "cat_frame": pointing.frame}
    centre |= {"cat_epoch": 1950.0 if pointing.frame == "fk4" else 2000.0}
    place = np.radians([pointing.right_ascension % 360, pointing.declination])

    def both_hands(array: np.ndarray) -> np.ndarray:
        return np.repeat(array.reshape(-1, 1, 1), 2, axis=2)

    visibilities = pyuvdata.UVData.new(
        freq_array=np.array([frequency]),
        channel_width=width,
        polarization_array=["xx", "yy"],
        times=np.repeat(seconds / celestial.DAY + celestial.JULIAN_DATE_OF_MJD_ZERO, len(i)),
        integration_time=np.repeat(snapshots / 2 / width, len(i)),
        antpairs=np.tile(np.stack([i, j], axis=1), (looks, 1)),
        do_blt_outer=False,
        telescope=_telescope(pyuvdata, layout, site, about.telescope),
        update_telescope_from_known=False,
        phase_center_catalog={0: centre | {"cat_lon": place[0], "cat_lat": place[1]}},
        vis_units="Jy" if about.unit == "Jy" else "uncalib",
    )
    visibilities.uvw_array = uvw.reshape(-1, 3)
    visibilities.data_array = both_hands(np.where(i == j, values.real, values))
    visibilities.flag_array = both_hands(weights == 0)
    visibilities.nsample_array = both_hands(weights / 2)
    return visibilities


def _weights(observation: Observation) -> Float[np.ndarray, "looks antennas antennas"]:
    """1 / E|error|², which for a sample covariance is N / (S_kk S_ll)."""
    if observation.weights is not None:
        return np.asarray(observation.weights)
    power = np.asarray(observation.covariance).diagonal(axis1=1, axis2=2).real
    power = np.where(power > 0, power, power.max() or 1.0)
    snapshots = np.asarray(observation.instrument.snapshots)[:, None, None]
    weights = snapshots / power[:, :, None] / power[:, None, :]
    if not 1e-30 < np.median(weights) < 1e30:  # The files hold single precision.
        weights /= np.median(weights)
    return weights if observation.mask is None else weights * np.asarray(observation.mask)


def _times(
    time: str, site: celestial.Site, pointing: Pointing, looks: int, hour_angles: Any
) -> Float[np.ndarray, " looks"]:
    start = celestial.seconds_of(time or _DEFAULT_TIME)
    if hour_angles is None:
        return start + _DEFAULT_STEP * (np.arange(looks) - (looks - 1) / 2)
    hours = checks.broadcast(checks.finite(hour_angles, "hour_angles"), (looks,), "hour_angles")
    overhead = celestial.pointing_of(celestial.horizon_axes(site, start)).right_ascension
    return start + _SIDEREAL_HOUR * (hours + (pointing.right_ascension - overhead) % 360 / 15)


def _telescope(pyuvdata: Any, layout: Layout, site: celestial.Site, name: str) -> Any:
    from astropy.coordinates import EarthLocation

    count, name = len(layout.names), layout.observatory or name or "radjax"
    return pyuvdata.Telescope.new(
        name=name,
        instrument=name,
        location=EarthLocation.from_geodetic(site.longitude, site.latitude, site.height),
        antenna_positions=layout.positions @ celestial.local_axes(site.longitude, site.latitude),
        antenna_names=list(layout.names) if len(set(layout.names)) == count else None,
        antenna_numbers=list(range(count)),
        antenna_diameters=layout.diameters,
        feeds=["x", "y"],
        x_orientation="north",
        mount_type="equatorial",
        update_from_known=False,
    )
