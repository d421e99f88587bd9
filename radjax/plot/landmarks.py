"""The Galactic plane and the brightest radio sources, for finding one's way on a wide field."""

import numpy as np
from matplotlib.axes import Axes

from radjax.model import Pointing, celestial

# Right ascension and declination, J2000, in degrees.
_SOURCES = {
    "Cas A": (350.86, 58.81), "Cyg A": (299.87, 40.73), "Tau A": (83.63, 22.01),
    "Vir A": (187.71, 12.39), "Cen A": (201.37, -43.02), "Sgr A": (266.42, -29.01),
}  # fmt: skip
_GALACTIC_POLE = (192.859, 27.128)


def mark_landmarks(axes: Axes, pointing: Pointing, time: str = "") -> None:
    """On axes in direction cosines. With a `time`, the Sun is marked too."""
    import erfa

    project = celestial.axes_of(pointing)
    directions = {name: celestial.local_axes(*place)[2] for name, place in _SOURCES.items()}
    if time:
        days = celestial.seconds_of(time) / celestial.DAY
        earth = erfa.ufunc.epv00(celestial.JULIAN_DATE_OF_MJD_ZERO, days)[0]["p"]
        directions["Sun"] = -earth / np.linalg.norm(earth)
    axes.set_autoscale_on(False)
    turn = np.linspace(0, 2 * np.pi, 361)
    plane = np.stack([np.cos(turn), np.sin(turn)], 1) @ celestial.local_axes(*_GALACTIC_POLE)[:2]
    l, m, n = project @ plane.T
    axes.plot(np.where(n > 0, l, np.nan), m, color="white", alpha=0.45, lw=0.7, dashes=(2, 5))
    for name, direction in directions.items():
        l, m, n = project @ direction
        if n > 0.15:  # Antennas see little of what is lower.
            axes.plot(l, m, "o", markersize=17, fillstyle="none", color="#8fe3ff", mew=0.7)
            side, shift = ("left", 12) if l > 0 else ("right", -12)
            label = axes.annotate(name, (l, m), (shift, 0), textcoords="offset points")
            label.set(color="#8fe3ff", ha=side, va="center", size=9)
