"""What each column of a table of antennas holds, and its unit: by the heading, or by the order."""

import re
from itertools import pairwise
from typing import NamedTuple

from radjax.errors import InputError

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([ed][+-]?\d+)?", re.IGNORECASE)
LENGTHS = ("x", "y", "z", "diameter")
_HEADINGS = {
    "x": ("x", "e", "east", "easting", "ew"),
    "y": ("y", "n", "north", "northing"),
    "z": ("z", "u", "up", "h", "height", "alt", "altitude", "elevation"),
    "diameter": ("d", "diam", "diameter", "dish"),
    "name": ("name", "station", "pad", "antenna", "ant", "label", "id"),
    "angle": ("lat", "latitude", "lon", "long", "longitude"),
}
_METRES = {
    prefix + word: factor
    for prefix, factor in {"": 1.0, "kilo": 1e3, "centi": 1e-2, "milli": 1e-3}.items()
    for word in ("meter", "metre", "meters", "metres")
}
_METRES |= {"m": 1, "km": 1e3, "cm": 1e-2, "mm": 1e-3, "ns": 0.299792458, "nsec": 0.299792458}
_METRES |= {"ft": 0.3048, "feet": 0.3048, "mi": 1609.344, "miles": 1609.344}
_NOT_LENGTHS = {"deg", "degrees", "rad", "radians", "wavelengths", "lambda", "klambda", "λ", "kλ"}
_UNITS = {*_METRES, *_NOT_LENGTHS}


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool

    @property
    def numeric(self) -> list[int]:
        return [i for i, cell in enumerate(self.cells) if NUMBER.fullmatch(cell)]

    @property
    def is_data(self) -> bool:
        return not self.comment and len(self.numeric) >= 2


class Column(NamedTuple):
    place: int
    unit: str = ""

    @property
    def metres(self) -> float:
        return _METRES.get(self.unit, 1.0)


Columns = dict[str, Column]


def find_columns(above: list[Row], rows: list[Row], casa: bool) -> tuple[list[str], Columns]:
    """The heading, if a row `above` the table names x and y, and the columns."""
    above = [row for row in above if not (casa and row.comment)]  # CASA itself goes by the order.
    data = [row for row in rows if row.is_data]
    heading, columns = _by_heading(above, rows[0], data) or ([], _by_order(rows[0], data, casa))
    if not columns["x"].unit:
        _refuse_stray_unit(above)
    return heading, columns


def _by_heading(above: list[Row], first: Row, data: list[Row]) -> tuple[list[str], Columns] | None:
    for row, below in reversed(list(pairwise([*above, first]))):
        named, width = _named(row, _units(below)), max(len(each.cells) for each in data)
        if "x" in named and "y" in named:
            if not _fits(row, named, first) and (row.comment or len(row.cells) > width):
                continue  # A remark that happens to mention them.
            _check_heading(row, named, data)
            return row.cells, named
        heads = len(row.cells) == width and not row.numeric
        if "angle" in named and (not row.comment or (heads and named["angle"].place < 2)):
            raise InputError(
                f"line {row.line} names latitudes or longitudes; give east and north, or "
                "Earth-centred X, Y and Z, in metres"
            )
    return None


def _words(cell: str) -> list[str]:
    return re.findall(r"[a-zλ]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())


def _units(row: Row) -> dict[int, str]:
    """By place, if the row holds nothing else."""
    units = {place: " ".join(_words(cell)) for place, cell in enumerate(row.cells)}
    return units if set(units.values()) <= {"", *_UNITS} else {}


def _named(row: Row, units: dict[int, str]) -> Columns:
    found: dict[str, list[tuple[int, Column]]] = {}
    for place, cell in enumerate(row.cells):
        words = _words(cell)
        words[:1] = ["north"] if words[:1] == ["ns"] else words[:1]  # Later it is nanoseconds.
        unit = next((word for word in words[1:] if word in _UNITS), units.get(place, ""))
        for key, known in _HEADINGS.items():
            if ranks := [known.index(word) for word in words if word in known]:
                found.setdefault(key, []).append((min(ranks), Column(place, unit)))
                break
    for key in ("x", "y"):
        if len(found.get(key, ())) > 1 and len({"x", "y"} & set(found)) == 2 and not row.comment:
            both = " and ".join(repr(row.cells[each.place]) for _, each in found[key][:2])
            raise InputError(f"line {row.line}: both {both} could be {key}; keep one")
    return {key: min(candidates)[1] for key, candidates in found.items()}


def _fits(heading: Row, columns: Columns, row: Row) -> bool:
    """Lengths stand over numbers, and no stray word, as in "ITRF x y z", over a coordinate."""
    last = max(columns["x"].place, columns["y"].place)
    stray = [place for place in row.numeric if place < last and not _is_known(heading.cells[place])]
    lengths = [columns[key].place for key in LENGTHS if key in columns]
    return set(lengths) <= set(row.numeric) and all(row.cells[place].isdigit() for place in stray)


def _is_known(cell: str) -> bool:
    return bool(_named(Row(0, [cell], True), {}))


def _check_heading(heading: Row, columns: Columns, data: list[Row]) -> None:
    for key in LENGTHS:
        if key in columns and columns[key].unit in _NOT_LENGTHS:
            raise InputError(f"line {heading.line}: {key} is in {columns[key].unit}; give metres")
    # A blank in a name, or a column with no heading, would shift the coordinates.
    if not heading.comment and min(columns["x"].place, columns["y"].place) > 0:
        for row in data:
            if row.numeric[-1] >= len(heading.cells):
                raise InputError(
                    f"line {row.line} has more columns than the heading on line {heading.line}; "
                    "name every column, and put quotes around names with blanks"
                )


def _by_order(first: Row, data: list[Row], casa: bool) -> Columns:
    fullest = max(data, key=lambda row: len(row.numeric))
    # A number in a form that is not read must not pass for a name.
    odd = [i for i, cell in enumerate(fullest.cells) if re.fullmatch(r"\W*\d[\W\d]*", cell)]
    numeric = sorted({*fullest.numeric, *odd})
    advice = "add a heading such as 'id x y z' or 'x y z'"
    if not casa and len(numeric) > 2 and _counts_rows(data, numeric[0]):
        raise InputError(f"its first column counts the rows, so it may be a number or x; {advice}")
    if not casa and len(numeric) > len(LENGTHS) + 1:
        raise InputError(
            f"line {fullest.line} has {len(numeric)} numbers; give each antenna a row, and {advice}"
        )
    columns = {key: Column(place) for key, place in zip(LENGTHS, numeric, strict=False)}
    spare = [i for i, cell in enumerate(first.cells) if cell and i not in numeric[:4]]
    return columns | ({"name": Column(spare[0])} if spare else {})


def _counts_rows(data: list[Row], place: int) -> bool:
    """Whole numbers that rise by one, or with gaps where the next column has decimals."""
    cells = [row.cells[place : place + 2] for row in data if len(row.cells) > place + 1]
    if len(cells) < 3 or not all(own.isdecimal() for own, _ in cells):
        return False
    numbers = [int(own) for own, _ in cells]
    decimals = any(re.search(r"[.,]\d", following) for _, following in cells)
    return numbers == sorted(set(numbers)) and (decimals or numbers[-1] - numbers[0] < len(cells))


def _refuse_stray_unit(above: list[Row]) -> None:
    for row in above:
        words = _words(" ".join(row.cells))
        said = [b for a, b in pairwise(words) if a in ("in", "unit", "units")]
        for unit in [*said, *_units(row).values()]:
            if unit in _METRES and _METRES[unit] != 1:
                raise InputError(
                    f"line {row.line} mentions {unit}; say which columns are in it with a heading "
                    f"such as 'x({unit}) y({unit}) z(m)'"
                )
