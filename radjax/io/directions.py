"""The celestial frames that files name, brought to the three that a `Pointing` can be in."""

from dataclasses import replace
from typing import Any

from radjax.model import Pointing, celestial

FRAMES = ("icrs", "fk5", "fk4")
EQUINOXES = {"fk5": 2000.0, "fk4": 1950.0}
_ALIASES = {"j2000": "fk5", "b1950": "fk4", "b1950_vla": "fk4", "fk4-no-e": "fk4"}


def frame_named(name: str) -> str:
    """From the names of FITS and of casacore, in any letter case."""
    name = name.strip().lower()
    return _ALIASES.get(name, name)


def frame_of_header(header: Any, epoch: float | None = None) -> tuple[str, float | None]:
    """RADESYS, or what the FITS standard infers from the equinox, and that equinox in years."""
    stated = str(epoch or header.get("EQUINOX", header.get("EPOCH"))).strip().lstrip("JB")
    equinox = float(stated) if stated.replace(".", "", 1).isdigit() else None
    inferred = "icrs" if not equinox else "fk4" if equinox < 1984 else "fk5"
    named = frame_named(str(header.get("RADESYS", header.get("RADECSYS", ""))))
    return named or inferred, equinox


def precessed(pointing: Pointing, equinox: float | None) -> Pointing:
    """From `equinox` to its frame's usual one. North turns too, and the axes must not."""
    usual = EQUINOXES.get(pointing.frame)
    if not equinox or usual in (None, equinox):
        return pointing
    import erfa

    # Newcomb's precession, which FK4 uses, differs from this by a hundredth of an arcsecond a year.
    then, now = (erfa.pmat76(*erfa.epj2jd(year)) for year in (equinox, usual))
    axes = celestial.axes_of(pointing) @ then @ now.T
    return replace(celestial.pointing_of(axes), frame=pointing.frame)
