"""Visibilities of one channel and one field, written as UVFITS or as a Measurement Set."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Complex, Float, Int

from radjax.io.directions import EQUINOXES
from radjax.io.extras import import_extra
from radjax.io.images import header_value
from radjax.model import Pointing, celestial
from radjax.model.instrument import SPEED_OF_LIGHT

# ICRS is within 0.03″ of J2000, and not every imager knows it.
_DIRECTION_FRAMES = {"icrs": "J2000", "fk5": "J2000", "fk4": "B1950"}


class Visibilities(NamedTuple):
    """In metres, seconds and hertz. `uvw` is the first antenna's position minus the second's."""

    telescope: str
    names: tuple[str, ...]
    earth_centred: Float[np.ndarray, "antennas 3"]
    diameters: Float[np.ndarray, " antennas"]
    centre: Pointing
    frequency: float
    width: float
    unit: str
    times: Float[np.ndarray, " rows"]
    durations: Float[np.ndarray, " rows"]
    first: Int[np.ndarray, " rows"]
    second: Int[np.ndarray, " rows"]
    uvw: Float[np.ndarray, "rows 3"]
    values: Complex[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"]  # of each hand; zero where flagged


def write_uvfits(path: Path, data: Visibilities) -> None:
    """In double precision, which keeps the times and the uvw of long baselines."""
    from astropy.io import fits

    days, a, b = data.times / celestial.DAY, data.first + 1, data.second + 1
    date = celestial.iso_time(data.times.min())[:10]
    parameters = dict(zip(("UU", "VV", "WW"), data.uvw.T / SPEED_OF_LIGHT, strict=True)) | {
        "DATE": days + celestial.JULIAN_DATE_OF_MJD_ZERO,
        "BASELINE": 256 * a + b if len(data.names) < 256 else 2048 * a + b + 65536,
        "INTTIM": data.durations,
    }
    sample = np.stack([data.values.real, data.values.imag, data.weights], axis=1)
    cube = np.repeat(sample.reshape(-1, 1, 1, 1, 1, 1, 3), 2, axis=5)
    groups = fits.GroupsHDU(fits.GroupData(cube, -64, list(parameters.values()), list(parameters)))
    axes = {
        "COMPLEX": (1, 1), "STOKES": (-5, -1), "FREQ": (data.frequency, data.width), "IF": (1, 1),
        "RA": (data.centre.right_ascension, 1), "DEC": (data.centre.declination, 1),
    }  # fmt: skip
    for n, (name, (value, step)) in enumerate(axes.items(), start=2):
        groups.header.update({f"CTYPE{n}": name, f"CRVAL{n}": float(value)})
        groups.header.update({f"CRPIX{n}": 1.0, f"CDELT{n}": float(step)})
    telescope, equinox = header_value(data.telescope), EQUINOXES.get(data.centre.frame, 2000.0)
    groups.header.update(
        OBJECT="radjax", TELESCOP=telescope, INSTRUME=telescope, EPOCH=equinox, EQUINOX=equinox,
        RADESYS=data.centre.frame, BUNIT=header_value(data.unit or "UNCALIB"),
    )  # fmt: skip
    groups.header["DATE-OBS"] = date
    fits.HDUList([groups, _antenna_table(data, date)]).writeto(path)


def _antenna_table(data: Visibilities, date: str) -> Any:
    import erfa
    from astropy.io import fits

    count, names = len(data.names), [header_value(name) for name in data.names]
    columns = {
        "ANNAME": (f"{max(8, *map(len, names))}A", names), "STABXYZ": ("3D", data.earth_centred),
        "NOSTA": ("1J", np.arange(count) + 1), "MNTSTA": ("1J", [1] * count),
        "STAXOF": ("1E", [0] * count), "DIAMETER": ("1E", data.diameters),
        "POLTYA": ("1A", ["X"] * count), "POLAA": ("1E", [0] * count),
        "POLTYB": ("1A", ["Y"] * count), "POLAB": ("1E", [90] * count),
    }  # fmt: skip
    table = fits.BinTableHDU.from_columns(
        [fits.Column(name, form, array=values) for name, (form, values) in columns.items()],
        name="AIPS AN",
        ver=1,
    )
    midnight = (celestial.JULIAN_DATE_OF_MJD_ZERO, data.times.min() // celestial.DAY)
    # An array centre of zero makes the antennas' coordinates Earth-centred.
    table.header.update(
        dict.fromkeys(("ARRAYX", "ARRAYY", "ARRAYZ", "POLARX", "POLARY", "UT1UTC", "DATUTC"), 0.0),
        ARRNAM=header_value(data.telescope), FRAME="ITRF", XYZHAND="RIGHT", TIMSYS="UTC",
        RDATE=date, GSTIA0=float(np.degrees(erfa.gmst82(*midnight))), DEGPDY=360.985647,
        FREQ=data.frequency, NO_IF=1, NUMORB=0, NOPCAL=0, FREQID=1, POLTYPE="X-Y LIN",
    )  # fmt: skip
    return table


def write_measurement_set(path: Path, data: Visibilities) -> None:
    """With the signs that CASA writes."""
    tables = import_extra("casacore.tables", "ms")
    values, weights = (np.repeat(x[:, None, None], 2, 2) for x in (data.values, data.weights))
    units = {"QuantumUnits": data.unit} if data.unit else {}
    extra = tables.makearrcoldesc("DATA", 0j, shape=[1, 2], valuetype="complex", keywords=units)
    main = {
        "TIME": data.times, "TIME_CENTROID": data.times, "UVW": data.uvw,
        "INTERVAL": data.durations, "EXPOSURE": data.durations,
        "ANTENNA1": data.first, "ANTENNA2": data.second, "STATE_ID": np.full(len(values), -1),
        "DATA": values.astype("c8"), "FLAG": weights == 0, "WEIGHT": weights[:, 0],
        "SIGMA": np.where(weights > 0, weights, np.inf)[:, 0] ** -0.5,
    }  # fmt: skip
    try:
        with tables.default_ms(str(path), tables.maketabdesc([extra])) as table:
            table.addrows(len(values))
            for name, column in main.items():
                table.putcol(name, column)
            table.putcolkeyword("UVW", "MEASINFO.Ref", _DIRECTION_FRAMES[data.centre.frame])
        for name, rows in _subtables(data).items():
            with tables.table(str(path / name), readonly=False, ack=False) as table:
                table.addrows(len(rows))
                for number, row in enumerate(rows):
                    for column, value in row.items():
                        table.putcell(column, number, value)
                        if name == "FIELD" and column.endswith("_DIR"):
                            frame = _DIRECTION_FRAMES[data.centre.frame]
                            table.putcolkeyword(column, "MEASINFO.Ref", frame)
    except RuntimeError as error:  # casacore's way of reporting a full disk
        raise OSError(str(error)) from error


def _subtables(data: Visibilities) -> dict[str, list[dict[str, Any]]]:
    direction = np.radians([[data.centre.right_ascension, data.centre.declination]])
    span = np.array([data.times.min(), data.times.max()])
    antenna = {"TYPE": "GROUND-BASED", "MOUNT": "EQUATORIAL", "OFFSET": np.zeros(3)}
    feed = {
        "SPECTRAL_WINDOW_ID": -1, "BEAM_ID": -1, "NUM_RECEPTORS": 2, "TIME": span.mean(),
        "POLARIZATION_TYPE": ["X", "Y"], "RECEPTOR_ANGLE": np.array([0, np.pi / 2]),
        "POL_RESPONSE": np.eye(2, dtype="c8"), "BEAM_OFFSET": np.zeros((2, 2)),
    }  # fmt: skip
    window = dict.fromkeys(("CHAN_WIDTH", "EFFECTIVE_BW", "RESOLUTION"), np.array([data.width])) | {
        "NUM_CHAN": 1, "CHAN_FREQ": np.array([data.frequency]), "REF_FREQUENCY": data.frequency,
        "TOTAL_BANDWIDTH": data.width, "NET_SIDEBAND": 1, "MEAS_FREQ_REF": 5,  # topocentric
    }  # fmt: skip
    hands = {
        "NUM_CORR": 2,
        "CORR_TYPE": np.array([9, 12]),
        "CORR_PRODUCT": np.array([[0, 0], [1, 1]]),
    }
    directions = dict.fromkeys(("PHASE_DIR", "DELAY_DIR", "REFERENCE_DIR"), direction)
    return {
        "ANTENNA": [
            antenna | {"NAME": name, "STATION": name, "POSITION": place, "DISH_DIAMETER": size}
            for name, place, size in zip(
                data.names, data.earth_centred, data.diameters, strict=True
            )
        ],
        "FEED": [feed | {"ANTENNA_ID": k} for k in range(len(data.names))],
        "SPECTRAL_WINDOW": [window],
        "POLARIZATION": [hands],
        "DATA_DESCRIPTION": [{"SPECTRAL_WINDOW_ID": 0, "POLARIZATION_ID": 0}],
        "FIELD": [directions | {"NAME": "radjax", "TIME": span[0], "SOURCE_ID": -1}],
        "OBSERVATION": [{"TELESCOPE_NAME": data.telescope, "TIME_RANGE": span}],
    }
