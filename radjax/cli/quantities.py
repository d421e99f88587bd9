"""Values as people type them: angles, frequencies, counts and ranges. Each is an argparse type."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

_DEGREE = math.pi / 180
ANGLES = {
    "": 1.0, "rad": 1.0, "deg": _DEGREE, "°": _DEGREE,
    "arcmin": _DEGREE / 60, "amin": _DEGREE / 60, "'": _DEGREE / 60,
    "arcsec": _DEGREE / 3600, "asec": _DEGREE / 3600, '"': _DEGREE / 3600,
    "mas": _DEGREE / 3.6e6, "masec": _DEGREE / 3.6e6, "uas": _DEGREE / 3.6e9,
}  # fmt: skip
_FREQUENCIES = {"": 1.0, "hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
_QUANTITY = re.compile(r"\s*(\+?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(\S*)\s*")


def _quantity(text: str, units: dict[str, float], wanted: str) -> float:
    match = _QUANTITY.fullmatch(text.lower())
    if not match or match[2] not in units or not 0 < float(match[1]) < math.inf:
        raise ArgumentTypeError(f"{text!r} is not {wanted}")
    return float(match[1]) * units[match[2]]


def angle(text: str) -> float:
    """In radians, which is also the unit of a bare number."""
    wanted = "a positive angle in uas, mas, arcsec, arcmin, deg or rad, such as 0.2mas"
    return _quantity(text, ANGLES, wanted)


def frequency(text: str) -> float:
    """In hertz, which is also the unit of a bare number."""
    return _quantity(text, _FREQUENCIES, "a positive frequency, such as 1.4GHz or 60MHz")


def positive(text: str) -> float:
    return _quantity(text, {"": 1.0}, "a positive number")


def count(text: str) -> int:
    value = _quantity(text, {"": 1.0}, "a positive whole number")
    if value % 1:
        raise ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(value)


def indices(text: str) -> slice:
    """`5`, or `START:STOP` or `START:STOP:STEP` as in Python."""
    if not re.fullmatch(r"\d+|\d*:\d*(:[1-9]\d*)?", text := text.replace(" ", "")):
        raise ArgumentTypeError(f"{text!r} is not an index or a range such as 10:20")
    if text.isdigit():
        return slice(int(text), int(text) + 1)
    return slice(*(int(part) if part else None for part in text.split(":")))


def name(text: str) -> str:
    """A choice, whatever its letter case and its separator."""
    return text.strip().lower().replace("_", "-")


def name_or_file(names: tuple[str, ...]) -> Callable[[str], str | Path]:
    return lambda text: name(text) if name(text) in names else Path(text)


def seed(text: str) -> int:
    if not re.fullmatch(r"\d{1,18}", text.strip()):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)
