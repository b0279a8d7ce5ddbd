"""How a text file is laid out: its delimiter, its header and the lines above the data."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import median_low, mode
from typing import NamedTuple

from tripshed.io.files import MAX_LINE_BYTES
from tripshed.io.headers import PATH, plain, roles_of

DELIMITERS = ",;\t|"
HEAD_LINES, MAX_LINES_IN_A_ROW = 60, 20
VALUE = re.compile(r"\s*[-+−]?\d[-+\d.,:/ TZEe年月日]*(?:[AP]M|UTC)?\s*")

# A path in one field outgrows the default of 128 kB.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Layout:
    """The shape of a table.

    Attributes:
        header: The column names, or None where there are none.
        width: The number of fields in most rows, counting empty ones at the end.
        columns: The number of fields that mean something.
        delimiter: A space stands for any run of white space.
        skip: The number of lines above the first row, the header included.
    """

    header: tuple[str, ...] | None
    width: int
    columns: int
    delimiter: str = ","
    skip: int = 0


def find_layout(lines: Sequence[str], named: Collection[str]) -> tuple[Layout, list[list[str]]]:
    """Work out the layout from the first lines; also return the first rows of data.

    `named` holds the column names that the user gave, in `plain` form.
    """
    delimiter, numbers, rows, values = _best_split(lines, named)
    usual = median_low([count for count in values if count] or [0])
    first = next((n for n, count in enumerate(values) if count and count >= usual), len(rows))
    # A table of names alone, such as zone to zone, has no row that is plainly data.
    top = _header_row(rows[: first if usual else len(rows)], named)
    data = [cells for cells in rows[first if top is None else top + 1 :] if any(cells)]
    width = mode(map(len, data)) if data else len(rows[top or 0])
    filled = max((_filled(cells) for cells in data if len(cells) == width), default=0)
    if top is None:
        start = next((n for n, cells in enumerate(rows) if values[n] and len(cells) == width), 0)
        return Layout(None, width, filled, delimiter, numbers[start]), data
    header = tuple(name.strip() for name in rows[top][: max(filled, _filled(rows[top]))])
    skip = numbers[top + 1] if top + 1 < len(rows) else len(lines)
    return Layout(header, width, max(filled, min(len(header), width)), delimiter, skip), data


def records(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each row's first line, and its fields.

    A quoted field may hold line breaks, but a stray quote must not swallow the rows after it.
    """
    counts = sorted(line.count(delimiter) for line in lines[:100]) or [0]
    usual = counts[len(counts) * 4 // 5]
    number = 0
    while number < len(lines):
        cells, used = _fields(lines[number], delimiter), 1
        if cells is None:
            cells, used = _across_lines(
                lines[number : number + MAX_LINES_IN_A_ROW], delimiter, usual
            )
        yield number, cells
        number += used


def count_values(cells: Sequence[str]) -> int:
    """Count the fields that are numbers, times or paths, with a path as two."""
    return sum(2 if PATH.match(cell) else bool(VALUE.fullmatch(cell)) for cell in cells)


def count_names(cells: Sequence[str], named: Collection[str]) -> int:
    """Count the fields that are known column names."""
    return sum(bool(cell and (roles_of(cell) or plain(cell) in named)) for cell in cells)


def _fields(text: str, delimiter: str) -> list[str] | None:
    """Split one row, or return None if its quotes do not pair up."""
    if '"' not in text:
        return text.split(None if delimiter == " " else delimiter)
    try:
        reader = csv.reader([text.strip(" ")], delimiter=delimiter, skipinitialspace=True)
        cells = next(reader)
    except csv.Error:
        return None
    return None if text.count('"') % 2 and text.count(f'{delimiter}"') + (text[0] == '"') else cells


def _across_lines(lines: Sequence[str], delimiter: str, usual: int) -> tuple[list[str], int]:
    opens_whole = lines[0].count(delimiter) >= usual
    for used in range(2, len(lines) + 1):
        if opens_whole and lines[used - 1].count(delimiter) >= usual:
            break
        if cells := _fields(" ".join(lines[:used]), delimiter):
            return cells, used
    return _fields(lines[0].replace('"', ""), delimiter) or [], 1


class _Split(NamedTuple):
    """Lines split one way: each row's first line, its fields, and how many of them are values."""

    delimiter: str
    numbers: list[int]
    rows: list[list[str]]
    values: list[int]

    @classmethod
    def of(cls, lines: Sequence[str], delimiter: str) -> "_Split":
        numbers, rows = zip(*records(lines, delimiter), strict=True)
        return cls(delimiter, list(numbers), list(rows), list(map(count_values, rows)))

    def merit(self, named: Collection[str]) -> tuple[bool, int, int]:
        """Return whether the rows look like data, the names in the header, and all the values."""
        is_data = sum(count >= 2 for count in self.values) * 3 >= sum(map(any, self.rows))
        above = self.rows[: max(1, self.values.count(0))]
        return is_data, max(count_names(cells, named) for cells in above), sum(self.values)


def _best_split(lines: Sequence[str], named: Collection[str]) -> _Split:
    """Choose the delimiter that gives the most values. Spaces come last, since times hold them."""
    text = "".join(lines)
    splits = [_Split.of(lines, each) for each in DELIMITERS if each in text or each == ","]
    best = max(splits, key=lambda split: split.merit(named))
    is_data, names, _ = best.merit(named)
    if is_data or names >= 2:
        return best
    return max(best, _Split.of(lines, " "), key=lambda split: split.merit(named))


def _header_row(above: Sequence[list[str]], named: Collection[str]) -> int | None:
    """Return the row with the most known names, or else the last of the fullest rows of words."""
    names = [count_names(cells, named) for cells in above]
    if max(names, default=0) >= 2:
        return names.index(max(names))
    words = [
        (sum(map(bool, cells)), names[number], number)
        for number, cells in enumerate(above)
        if not count_values(cells) and (names[number] or sum(map(bool, cells)) >= 2)
    ]
    return max(words)[2] if words else None


def _filled(cells: Sequence[str]) -> int:
    """Count the fields up to the last that is not blank."""
    return next((number for number in range(len(cells), 0, -1) if cells[number - 1].strip()), 0)
