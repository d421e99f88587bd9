"""The options that describe an array, its track and its noise."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from typing import Any

import radjax as rj
from radjax.cli import quantities

LAYOUTS = ("y", "ring", "reuleaux", "spiral", "random")
_SPEED_OF_LIGHT = 299_792_458.0
# The paper's Y, whose longest baseline has 24 fringes across a milliradian.
_ANTENNAS, _FRINGES, _WAVELENGTHS = 27, 24, 24e3 / math.sqrt(3)


def add_array(parser: ArgumentParser) -> None:
    array = parser.add_argument_group("array")
    array.add_argument(
        "--layout",
        type=quantities.name_or_file(LAYOUTS),
        default="y",
        help=f"{', '.join(LAYOUTS)}, or a .cfg, simms or CSV file (default: the paper's y)",
    )
    count, positive = quantities.count, quantities.positive
    array.add_argument("--antennas", type=count, metavar="K", help="of a built-in layout (27)")
    array.add_argument("--radius", type=positive, metavar="METRES", help="of a built-in layout")
    array.add_argument(
        "--frequency", type=quantities.frequency, default=1.4e9, metavar="F", help="default: 1.4GHz"
    )
    track = parser.add_argument_group(
        "track",
        "The Earth turns the array if its latitude is known. Otherwise it turns about its centre "
        "by 10 degrees a look, as in the paper.",
    )
    track.add_argument("--looks", type=count, default=5, metavar="M", help="default: 5")
    track.add_argument("--latitude", type=float, metavar="DEG", help="default: the layout file's")
    track.add_argument("--declination", type=float, metavar="DEG", help="default: the latitude")
    track.add_argument("--hours", type=positive, metavar="H", help="centred on transit (4)")
    track.add_argument("--elevation-limit", type=float, metavar="DEG", help="default: 10")
    noise = parser.add_argument_group("noise")
    noise.add_argument("--snapshots", type=count, default=500, metavar="N", help="in a look (500)")
    level = noise.add_mutually_exclusive_group()
    level.add_argument("--snr", type=positive, default=1.0, help="sky power over noise power (1)")
    level.add_argument("--noise-power", type=positive, metavar="P", help="in the sky's unit")
    noise.add_argument("--bits", type=count, metavar="B", help="of a quantizing correlator")


@dataclass(frozen=True)
class Array:
    """What `add_array` was given. `hour_angles` is None for the paper's track."""

    layout: rj.Layout
    declination: float
    hour_angles: Any
    arguments: Namespace

    def track(self, metres: Any) -> Any:
        """Positions at each look, in wavelengths. Differentiable."""
        wavelengths = metres * (self.arguments.frequency / _SPEED_OF_LIGHT)
        if self.layout.site is None:
            return rj.rotated(wavelengths[:, :2], self.arguments.looks)
        latitude = self.layout.site.latitude
        return rj.earth_rotation(wavelengths, latitude, self.declination, self.hour_angles, -90)

    def instrument(self, metres: Any, sky_power: float) -> rj.Instrument:
        """With antennas at `metres`, (K, 2 or 3). Differentiable."""
        bits = self.arguments.bits
        return rj.Instrument(
            self.track(metres),
            self.arguments.snapshots,
            self.arguments.noise_power or sky_power / self.arguments.snr,
            phase_tracked=self.layout.site is not None,
            quantizer=rj.Quantizer(bits) if bits else None,
        )

    def field(self, fringes: float = _FRINGES) -> float:
        """The width that holds this many fringes of the longest baseline."""
        track = self.track(self.layout.positions)[..., :2]
        longest = max(((look[:, None] - look) ** 2).sum(axis=2).max() for look in track) ** 0.5
        if longest == 0:
            raise rj.InputError("the layout has no baseline: its antennas are all in one place")
        return min(float(fringes / longest), 1.4)


def array_of(arguments: Namespace) -> Array:
    import numpy as np

    if arguments.layout in LAYOUTS:
        radius = arguments.radius or _WAVELENGTHS * _SPEED_OF_LIGHT / arguments.frequency
        layout = rj.Layout(rj.LAYOUTS[arguments.layout](radius, arguments.antennas or _ANTENNAS))
    elif arguments.antennas or arguments.radius:
        raise rj.InputError("--antennas and --radius are for built-in layouts, not for a file")
    else:
        layout = rj.read_layout(arguments.layout)
    if arguments.latitude is not None:
        site = (layout.site or rj.Site(0.0, 0.0))._replace(latitude=arguments.latitude)
        layout = layout.replace(site=site)
    if layout.site is None:
        if (arguments.declination, arguments.hours, arguments.elevation_limit) != (None,) * 3:
            raise rj.InputError("Earth rotation needs the array's --latitude")
        return Array(layout, 0.0, None, arguments)
    latitude = layout.site.latitude
    declination = latitude if arguments.declination is None else arguments.declination
    limit = 10.0 if arguments.elevation_limit is None else arguments.elevation_limit
    hours = ((np.arange(arguments.looks) + 0.5) / arguments.looks - 0.5) * (arguments.hours or 4)
    rj.earth_rotation(layout.positions, latitude, declination, hours, limit)  # It must rise.
    risen = rj.elevation(latitude, declination, hours) >= limit - 1e-9
    return Array(layout, declination, hours[risen], arguments)
