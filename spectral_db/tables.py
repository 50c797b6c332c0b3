"""Delimited text with numbers in it, as instruments, people and spreadsheets save it."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from spectral_db.errors import SpectralError

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


class Row(NamedTuple):
    """A line's number, and its cells, stripped and without the empty ones at either end."""

    line: int
    cells: list[str]


def to_number(cell: str) -> float | None:
    """Return the number in a cell, with a decimal point or comma and perhaps "nm", or None.

    Example:
        >>> to_number("0,25"), to_number("400 nm"), to_number("red")
        (0.25, 400.0, None)
    """
    cell = cell.removesuffix("nm").strip()
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def split_rows(text: str) -> list[Row]:
    """Return the rows that are not empty, split at the delimiter that yields the most numbers."""
    lines = text.splitlines()

    def split(delimiter: str) -> list[Row]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = [Row(reader.line_num, _trimmed(cells)) for cells in reader]
        return [row for row in rows if row.cells]

    def score(rows: list[Row]) -> float:
        cells = [to_number(cell) is not None for row in rows for cell in row.cells]
        return sum(cells) ** 2 / max(len(cells), 1)

    return max(map(split, "\t;,| "), key=score)


def numbers(path: Path, row: Row, count: int, skip: int = 0) -> list[float]:
    """Return the `count` numbers that must fill `row` after its first `skip` cells."""
    values = [to_number(cell) for cell in row.cells[skip:]]
    found = [value for value in values if value is not None]
    if None in values:
        cell = row.cells[skip + values.index(None)]
        raise SpectralError(f"{path}, line {row.line}: {cell[:40]!r} is not a number; correct it")
    if len(found) != count:
        raise SpectralError(
            f"{path}, line {row.line}: {len(found)} numbers where {count} belong; correct the row"
        )
    return found


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    filled = [index for index, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1] if filled else []
