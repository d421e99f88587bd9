"""Finding the columns of a typed table of antennas, whatever separates them."""

import csv
import re
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from radjax.errors import InputError

# In order of preference, where two split a table equally well. A space stands for any blanks.
_SEPARATORS = ";|\t, "
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([ed][+-]?\d+)?", re.IGNORECASE)
# Not one of a spreadsheet's errors, such as #DIV/0! and #N/A.
_COMMENT = re.compile(r'[ \t"]*(#(?!N/A|[A-Z/0]+[!?])|//|%|!)')
_TWO_NUMBERS = re.compile(r"[+-]?[\d.,]+[;|\s]+[+-]?[\d.,]+([;|\s].*)?")
_SETTING = re.compile(r"[#\s\"]*(observatory|coordsys|cofa)\s*[=:](.*)", re.IGNORECASE)
_HEADINGS = {
    "x": ("x", "e", "east", "easting"),
    "y": ("y", "n", "north", "northing"),
    "z": ("z", "u", "up", "h", "height", "alt", "altitude", "elevation"),
    "diameter": ("d", "diam", "diameter", "dish"),
    "name": ("name", "station", "pad", "antenna", "ant", "label", "id"),
    "angle": ("lat", "latitude", "lon", "long", "longitude"),
}
_METRES = {"m": 1, "meters": 1, "metres": 1, "km": 1e3, "cm": 1e-2, "mm": 1e-3}
_METRES |= {"ft": 0.3048, "feet": 0.3048, "ns": 0.299792458}
_LENGTHS = ("x", "y", "z", "diameter")


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool

    @property
    def numeric(self) -> list[int]:
        return [i for i, cell in enumerate(self.cells) if _NUMBER.fullmatch(cell)]


class Column(NamedTuple):
    place: int
    metres: float = 1.0


class AntennaTable(NamedTuple):
    lengths: dict[str, Float[np.ndarray, " antennas"]]  # x and y, and z and diameter if given
    names: tuple[str, ...]
    settings: dict[str, str]  # CASA's "# key=value" lines


def parse_table(text: str) -> AntennaTable:
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as a UTF-8 table")
    settings, lines = {}, []
    for number, line in enumerate(text.replace("−", "-").splitlines(), 1):
        if setting := _SETTING.match(line):
            settings[setting[1].lower()] = setting[2].strip(_SEPARATORS + '"')
        elif line.strip(_SEPARATORS + '"\x1a\xa0'):
            lines.append((number, line))
    rows = max(([_split(*line, mark) for line in lines] for mark in _SEPARATORS), key=_numbers)
    first = next((i for i, row in enumerate(rows) if _is_data(row)), None)
    if first is None:
        raise InputError("it has no row of antenna coordinates, such as '12.5 -40.0 0.0'")
    while first and _is_damaged(rows[first - 1], rows[first]):
        first -= 1
    heading, columns = _columns(rows[:first], rows[first:], casa="coordsys" in settings)
    data = [row for row in rows[first:] if not row.comment and row.cells != heading]
    while not any(re.search(r"^[+-]?[\d.]+\S*$", cell) for cell in data[-1].cells):
        data.pop()  # A closing remark.
    _check_rows(data)
    lengths = {key: _lengths(data, key, columns[key]) for key in _LENGTHS if key in columns}
    names = [_cell(row, columns["name"]) if "name" in columns else "" for row in data]
    return AntennaTable(lengths, tuple(names), settings)


def _split(number: int, line: str, separator: str) -> Row:
    comment = bool(_COMMENT.match(line))
    line = line.lstrip(" \t#/%!") if comment else re.split(r"\s#\s", line)[0]
    if separator == " ":
        line = " ".join(re.sub(r"\s+([(\[]\w+[)\]])", r"\1", line).split())
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"line {number}: {error}") from None
    cells = [cell.strip() for cell in cells]
    if separator == "\t":  # CASA's own files mix tabs and spaces.
        mixed = [bool(cell and _NUMBER.fullmatch(cell.split()[0])) for cell in cells]
        pairs = zip(cells, mixed, strict=True)
        cells = [part for cell, split in pairs for part in (cell.split() if split else [cell])]
    while cells and not cells[-1]:
        cells.pop()
    return Row(number, cells, comment)


def _is_data(row: Row) -> bool:
    return not row.comment and len(row.numeric) >= 2


def _is_damaged(row: Row, below: Row) -> bool:
    """An antenna with a bad value must not pass for a title."""
    return (
        not row.comment
        and len(row.cells) == len(below.cells)
        and bool(set(row.numeric) & set(below.numeric))
    )


def _numbers(rows: list[Row]) -> tuple[int, int]:
    """How well a separator splits the table: into many rows of numbers, with few broken cells."""
    data = [row for row in rows if _is_data(row)]
    return len(data), -sum(bool(_TWO_NUMBERS.fullmatch(c)) for row in data for c in row.cells)


def _columns(above: list[Row], rows: list[Row], casa: bool) -> tuple[list[str], dict[str, Column]]:
    """The heading, if a row names x and y, and the columns by that or else by their order."""
    first = rows[0]
    for row in reversed(above):
        if casa and row.comment:  # CASA itself goes by the order.
            continue
        named = _named(row)
        if "x" in named and "y" in named and (not row.comment or _fits(named, first)):
            return row.cells, named
        if "angle" in named and not row.comment:
            raise InputError(
                f"line {row.line} names latitudes or longitudes; give east and north, or "
                "Earth-centred X, Y and Z, in metres"
            )
    data = [row for row in rows if _is_data(row)]
    fullest = max(data, key=lambda row: len(row.numeric))
    # A number in a form that is not read must not pass for a name.
    odd = [i for i, cell in enumerate(fullest.cells) if re.fullmatch(r"\W*\d[\W\d]*", cell)]
    numeric = sorted({*fullest.numeric, *odd})
    counter = [row.cells[numeric[0]] for row in data if len(row.cells) > numeric[0]]
    counts = any(counter == [str(i + start) for i in range(len(data))] for start in (0, 1))
    if counts and len(numeric) > 2 and len(data) > 2 and not casa:
        raise InputError(
            "its first column counts the rows, so it may be a number or x; add a heading such as "
            "'id x y z' or 'x y z'"
        )
    columns = {key: Column(place) for key, place in zip(_LENGTHS, numeric, strict=False)}
    spare = [i for i, cell in enumerate(first.cells) if cell and i not in numeric[:4]]
    return [], columns | ({"name": Column(spare[0])} if spare else {})


def _named(row: Row) -> dict[str, Column]:
    found: dict[str, list[tuple[int, Column]]] = {}
    for place, cell in enumerate(row.cells):
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())
        metres = next((_METRES[word] for word in words[1:] if word in _METRES), 1.0)
        for key, known in _HEADINGS.items():
            if ranks := [known.index(word) for word in words if word in known]:
                found.setdefault(key, []).append((min(ranks), Column(place, metres)))
                break
    for key in ("x", "y"):
        if len(found.get(key, ())) > 1 and len({"x", "y"} & set(found)) == 2 and not row.comment:
            both = " and ".join(repr(row.cells[each.place]) for _, each in found[key][:2])
            raise InputError(f"line {row.line}: both {both} could be {key}; keep one")
    return {key: min(candidates)[1] for key, candidates in found.items()}


def _fits(columns: dict[str, Column], row: Row) -> bool:
    return all(columns[key].place in row.numeric for key in _LENGTHS if key in columns)


def _check_rows(data: list[Row]) -> None:
    for row in data:
        if mixed := next(filter(_TWO_NUMBERS.fullmatch, row.cells), None):
            raise InputError(
                f"line {row.line}: {mixed!r} is not a plain number; use one separator between "
                "columns, and write numbers as in 1234.5"
            )
        if any(
            cell.lower().rstrip(":") in ("total", "sum", "mean", "average") for cell in row.cells
        ):
            raise InputError(f"line {row.line} is a summary, not an antenna; remove it")


def _cell(row: Row, column: Column) -> str:
    return row.cells[column.place] if column.place < len(row.cells) else ""


def _lengths(data: list[Row], key: str, column: Column) -> Float[np.ndarray, " antennas"]:
    cells = [_cell(row, column) for row in data]
    for row, cell in zip(data, cells, strict=True):
        if not _NUMBER.fullmatch(cell):
            found = f"{cell!r}, which is not a plain number" if cell else "missing"
            raise InputError(f"line {row.line}: {key} is {found}")
    _check_commas(data)
    return column.metres * np.array(
        [re.sub("[dD]", "e", c.replace(",", ".")) for c in cells], float
    )


def _check_commas(data: list[Row]) -> None:
    """Commas are decimal marks only if no number has a point and one cannot be in thousands."""
    numbers = [(row.line, row.cells[place]) for row in data for place in row.numeric]
    commas = [(line, cell) for line, cell in numbers if "," in cell]
    thousands = all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) for _, cell in commas)
    if commas and (thousands or any("." in cell for _, cell in numbers)):
        raise InputError(
            f"line {commas[0][0]}: the comma in {commas[0][1]!r} may mark decimals or thousands; "
            "write numbers as in 1234.5"
        )
