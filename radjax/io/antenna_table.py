"""Splitting a typed table of antennas into cells and numbers, whatever separates them."""

import csv
import re
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from radjax.errors import InputError
from radjax.io.antenna_columns import LENGTHS, NUMBER, Column, Row, find_columns

# In order of preference, where two split a table equally well. A space stands for any blanks.
_SEPARATORS = ";|,\t "
# Not one of a spreadsheet's errors, such as #DIV/0! and #N/A.
_HASH = r"#(?!N/A|[A-Z/0]+[!?])"
_COMMENT = re.compile(rf'[ \t"]*({_HASH}|//|%|!)')
# It follows a number, unlike the heading "Ant #", and is not the name "#2".
_REMARK = re.compile(rf"(\d.*?)\s{_HASH}(?!\d).*")
_TWO_NUMBERS = re.compile(r"[+-]?[\d.,]+[;|\s]+[+-]?[\d.,]+([;|\s].*)?")
# A no-break space that groups digits must not part columns.
_THOUSANDS = re.compile(r"(?<=\d)[\xa0\u202f](?=\d{3}\b)")
_SETTING = re.compile(r"[#\s\"]*(observatory|coordsys|cofa)\s*[=:](.*)", re.IGNORECASE)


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
    first = next((i for i, row in enumerate(rows) if row.is_data), None)
    if first is None:
        raise InputError("it has no row of antenna coordinates, such as '12.5 -40.0 0.0'")
    while first and _is_damaged(rows[first - 1], rows[first]):
        first -= 1
    heading, columns = find_columns(rows[:first], rows[first:], casa="coordsys" in settings)
    data = [row for row in rows[first:] if not row.comment and row.cells != heading]
    while not any(re.search(r"^[+-]?[\d.]+\S*$", cell) for cell in data[-1].cells):
        data.pop()  # A closing remark.
    _check_rows(data)
    lengths = {key: _lengths(data, key, columns[key]) for key in LENGTHS if key in columns}
    names = [_cell(row, columns["name"]) if "name" in columns else "" for row in data]
    return AntennaTable(lengths, tuple(names), settings)


def _split(number: int, line: str, separator: str) -> Row:
    comment = bool(_COMMENT.match(line))
    line = _THOUSANDS.sub("'", line)
    line = line.lstrip(" \t#/%!") if comment else _REMARK.sub(r"\1", line)
    if separator == "\t" and "\t" not in line:
        separator = " "
    if separator == " ":
        line = " ".join(re.sub(r"(?<=\w)\s+([(\[]\w+[)\]])", r"\1", line).split())
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"line {number}: {error}") from None
    cells = [cell.strip() for cell in cells]
    if separator == "\t":  # CASA's own files mix tabs and spaces.
        mixed = [bool(cell and NUMBER.fullmatch(cell.split()[0])) for cell in cells]
        pairs = zip(cells, mixed, strict=True)
        cells = [part for cell, split in pairs for part in (cell.split() if split else [cell])]
    while cells and not cells[-1]:
        cells.pop()
    return Row(number, cells, comment)


def _is_damaged(row: Row, below: Row) -> bool:
    """An antenna with a bad value must not pass for a title."""
    return (
        not row.comment
        and len(row.cells) == len(below.cells)
        and bool(set(row.numeric) & set(below.numeric))
    )


def _numbers(rows: list[Row]) -> tuple[int, int]:
    """How well a separator splits the table: into many rows of numbers, with few broken cells."""
    data = [row for row in rows if row.is_data]
    return len(data), -sum(bool(_TWO_NUMBERS.fullmatch(c)) for row in data for c in row.cells)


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
        if not NUMBER.fullmatch(cell):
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
