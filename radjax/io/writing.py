"""`write_observation`: radjax's own file, or visibilities for other imagers."""

from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float

from radjax import checks
from radjax.errors import InputError
from radjax.io import npz
from radjax.io.atomic import PathLike, replacing
from radjax.io.directions import FRAMES
from radjax.io.export import Visibilities, write_measurement_set, write_uvfits
from radjax.io.layouts import Layout
from radjax.model import Observation, Pointing, celestial
from radjax.model.instrument import SPEED_OF_LIGHT

_WRITERS = {".ms": write_measurement_set, ".uvfits": write_uvfits}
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
    """Write the format that the suffix names: .npz, .ms or .uvfits.

    Only .npz keeps everything. The others get one time for each look, at the provenance's frequency
    (or a wavelength of 1 m), with XX and YY both equal to the data. `layout` fills their table of
    antennas, and `hour_angles`, in hours, set their times; imagers need neither.
    """
    suffix = Path(path).suffix.lower()
    checks.one_of(suffix, [".npz", *_WRITERS], f"the suffix of {path}")
    if suffix == ".npz":
        return npz.write_npz(path, observation)
    if observation.instrument.positions is None:
        raise InputError(f"steering matrices have no uvw for a {suffix} file: write .npz")
    visibilities = _visibilities(observation, layout, hour_angles)
    with replacing(path) as (draft,):
        _WRITERS[suffix](draft, visibilities)


def _visibilities(observation: Observation, layout: Layout | None, hours: Any) -> Visibilities:
    instrument, about = observation.instrument, observation.provenance
    pointing, frequency = about.pointing or Pointing(0.0, 0.0), about.frequency or SPEED_OF_LIGHT
    checks.one_of(pointing.frame, FRAMES, "the pointing's frame")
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
    if not 1e-30 < abs(values).max() < 1e30:
        raise InputError("the data are out of single precision's range: rescale, or write .npz")
    if not 1e-30 < weights.max() < 1e30:
        weights = weights / weights.max()
    north_up = celestial.local_axes(pointing.right_ascension, pointing.declination)
    uvw = uvw @ celestial.axes_of(pointing) @ north_up.T * SPEED_OF_LIGHT / frequency

    layout = layout or Layout(positions[0] * SPEED_OF_LIGHT / frequency, about.antenna_names)
    if len(layout.positions) != instrument.antennas:
        raise InputError(f"the layout has {len(layout.names)} antennas, not {instrument.antennas}")
    site = layout.site or celestial.Site(pointing.declination, 0.0)
    # N = bandwidth × time × two hands, with a channel too narrow for any imager to smear.
    snapshots = np.asarray(instrument.snapshots)
    width = min(snapshots.max() / 2 / _DEFAULT_STEP, 1e-3 * frequency)
    return Visibilities(
        layout.observatory or about.telescope or "radjax",
        layout.names,
        celestial.earth_centred(site, layout.positions),
        np.zeros(instrument.antennas) if layout.diameters is None else layout.diameters,
        pointing,
        frequency,
        float(width),
        about.unit,
        np.repeat(_times(about.time, site, pointing, looks, hours), len(i)),
        np.repeat(snapshots / 2 / width, len(i)),
        np.tile(i, looks),
        np.tile(j, looks),
        uvw.reshape(-1, 3),
        values.ravel(),
        weights.ravel() / 2,
    )


def _weights(observation: Observation) -> Float[np.ndarray, "looks antennas antennas"]:
    """1 / E|error|², which for a sample covariance is N / (S_kk S_ll)."""
    if observation.weights is not None:
        return np.asarray(observation.weights)
    power = np.asarray(observation.covariance).diagonal(axis1=1, axis2=2).real
    power = np.where(power > 0, power, power.max() or 1.0)
    snapshots = np.asarray(observation.instrument.snapshots)[:, None, None]
    weights = snapshots / power[:, :, None] / power[:, None, :]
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
