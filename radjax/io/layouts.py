"""Antenna layouts on disk: CASA configuration files, simms tables and CSV."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from radjax import checks
from radjax.errors import InputError
from radjax.io.antenna_table import AntennaTable, parse_table
from radjax.io.atomic import PathLike, replacing
from radjax.model.celestial import Site, earth_centred, local_axes
from radjax.model.tracks import checked_layout

_LARGEST_FILE = 16e6  # bytes
_GROUND = (6.35e6, 6.39e6)  # the least and greatest distance from the Earth's centre, in metres


# CASA's local files name only their observatory.
_SITES = {"ALMA": Site(-23.0229, -67.7549, 5057.0), "VLA": Site(34.0788, -107.6183, 2115.0)}
_SITES |= {"ACA": _SITES["ALMA"], "EVLA": _SITES["VLA"], "JVLA": _SITES["VLA"]}


@dataclass(frozen=True, eq=False)
class Layout:
    """Antennas on the ground, in metres east, north and up of `site`, which may be unknown.

    Positions may leave out the height, and one diameter serves every antenna. `earth_centred`
    says that the file had Earth-centred coordinates, and has a `.cfg` file written with them.
    """

    positions: Float[np.ndarray, "antennas 3"]
    names: tuple[str, ...] = ()
    diameters: Any = None
    observatory: str = ""
    site: Site | None = None
    earth_centred: bool = False

    def __post_init__(self) -> None:
        places = checked_layout(self.positions, (2, 3), "positions")
        count = len(places)
        if len(self.names) not in (0, count):
            raise InputError(f"there are {len(self.names)} names for {count} antennas")
        if not isinstance(self.site, Site | None):
            raise InputError(f"site must be a Site(latitude, longitude), not {self.site!r}")
        if self.earth_centred and self.site is None:
            raise InputError("an Earth-centred layout needs its site")
        given = list(map(str, self.names)) or [""] * count
        names = tuple(name or f"A{k:02}" for k, name in enumerate(given))
        object.__setattr__(self, "positions", np.pad(places, [(0, 0), (0, 3 - places.shape[1])]))
        object.__setattr__(self, "names", names)
        if self.diameters is not None:
            sizes = checks.positive(self.diameters, "diameters", or_zero=True)
            object.__setattr__(self, "diameters", checks.broadcast(sizes, (count,), "diameters"))

    def replace(self, **changes: Any) -> "Layout":
        return replace(self, **changes)


def read_layout(path: PathLike) -> Layout:
    """A CASA `.cfg` file (XYZ or LOC), a simms table, or any table of x, y and optionally z,
    diameter and name. Earth-centred coordinates become local ones about the antennas' mean."""
    try:
        if Path(path).stat().st_size > _LARGEST_FILE:
            raise InputError(f"it is over {_LARGEST_FILE / 1e6:g} MB")
        return _layout(parse_table(Path(path).read_text("utf-8-sig", errors="replace")))
    except (OSError, InputError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the layout {os.fspath(path)}: {reason}") from None


def write_layout(path: PathLike, layout: Layout) -> None:
    """A CASA `.cfg` file. Blanks in names become underscores, and an unknown diameter 1 m."""
    checks.instance(layout, Layout)
    site, places = layout.site, layout.positions
    lines = [f"# observatory={_word(layout.observatory) or 'unknown'}"]
    if site is not None:
        lines.append(f"# COFA={site.longitude:.10f},{site.latitude:.10f}")
    if site is not None and layout.earth_centred:
        lines.append("# coordsys=XYZ")
        places = earth_centred(site, places)
    else:
        lines.append("# coordsys=LOC (local tangent plane)")
    lines.append("# x y z diam name")
    diameters = np.ones(len(places)) if layout.diameters is None else layout.diameters
    for place, diameter, name in zip(places, diameters, layout.names, strict=True):
        lines.append(" ".join([*(repr(float(x)) for x in (*place, diameter)), _word(name)]))
    with replacing(path) as (draft,):
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _word(text: str) -> str:
    """One cell that no reader splits or takes for a comment or a setting."""
    return re.sub(r'[\s#=,;|"]', "_", text)


def _layout(table: AntennaTable) -> Layout:
    lengths, observatory = table.lengths, table.settings.get("observatory", "")
    places = np.stack([lengths[axis] for axis in "xyz" if axis in lengths], axis=-1)
    radii = np.linalg.norm(checks.finite(places, "the table"), axis=1)
    grounded = (radii > _GROUND[0]) & (radii < _GROUND[1]) & ("z" in lengths)
    frame = table.settings.get("coordsys", "XYZ" if grounded.any() else "LOC").upper()[:3]
    if frame not in ("XYZ", "ITR", "LOC", "ENU"):
        raise InputError(f"coordsys={table.settings['coordsys']} is not read; use XYZ or LOC")
    site: Site | None
    if geocentric := frame in ("XYZ", "ITR"):
        if not grounded.all():
            raise InputError(
                f"its coordinates are Earth-centred, but antenna {grounded.argmin() + 1} is "
                f"{radii[grounded.argmin()] / 1e3:.0f} km from the Earth's centre"
            )
        site = _site(places.mean(axis=0))
        places = (places - places.mean(axis=0)) @ local_axes(site.longitude, site.latitude).T
    else:
        site = _centre_of_array(table.settings.get("cofa")) or _SITES.get(observatory.upper())
    return Layout(places, table.names, lengths.get("diameter"), observatory, site, geocentric)


def _centre_of_array(setting: str | None) -> Site | None:
    if setting is None:
        return None
    try:
        longitude, latitude = map(float, re.split(r"[,;\s]+", setting))
    except ValueError:
        raise InputError(f"COFA={setting} is not 'longitude,latitude' in degrees") from None
    return Site(latitude, longitude)


def _site(centre: Float[np.ndarray, "3"]) -> Site:
    import erfa

    longitude, latitude, height = erfa.gc2gd(erfa.WGS84, centre)
    return Site(*map(float, (np.degrees(latitude), np.degrees(longitude), height)))
