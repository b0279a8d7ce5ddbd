"""Split a block of text into fields, with every line accounted for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tripshed.core.arrays import Bools, Ints
from tripshed.io import ledger as why
from tripshed.io.headers import plain
from tripshed.io.layout import Layout, count_names, count_values, records

BLANKS = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "NaT", "\\N"]
NEWLINE = 10


class Block(NamedTuple):
    """The wanted fields of the rows of a block, with lines counted from 0 within it."""

    fields: list[pa.Array]
    lines: Ints
    rejected: dict[str, list[int]]
    line_count: int


def parse_block(block: bytes, layout: Layout, wanted: Sequence[int]) -> Block:
    """Split a block into rows and return the fields at the wanted positions, as text."""
    if layout.delimiter == " ":
        block = _single_spaced(block)
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == NEWLINE)
    ends = np.append(ends, len(block)) if block[-1:] not in (b"\n", b"") else ends
    lines: Ints = np.arange(len(ends))
    rejected: dict[str, list[int]] = {}
    fields = _parse(block, layout, wanted, len(lines))
    if fields is None:
        mended, lines, rejected = _mended(block, layout)
        fields = _parse(mended, layout, wanted, len(lines)) or []
    keep = (np.diff(ends, prepend=-1) > 1)[lines]
    rejected.setdefault(why.EMPTY, []).extend(lines[~keep].tolist())
    doubtful = _rows_without_numbers(fields)
    for row in doubtful[keep[doubtful]]:
        line = lines[row]
        text = block[ends[line - 1] + 1 if line else 0 : ends[line]].decode()
        if reason := _not_a_row(next(records([text], layout.delimiter))[1], layout):
            rejected.setdefault(reason, []).append(line)
            keep[row] = False
    if not block.endswith(b"\n") and layout.width - 1 in wanted and len(lines) and keep[-1]:
        keep[-1] = not _is_cut_short(fields[wanted.index(layout.width - 1)])
        rejected[why.CUT_SHORT] = [] if keep[-1] else [lines[-1]]
    if not keep.all():
        fields, lines = [field.filter(keep) for field in fields], lines[keep]
    return Block(fields, lines, rejected, len(ends))


def _single_spaced(block: bytes) -> bytes:
    codes = np.frombuffer(block, np.uint8) <= ord(" ")
    if b"\t" in block or codes[:1].any() or (codes[1:] & codes[:-1]).any():
        return re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]{2,}|\t", b" ", block))
    return block


def _parse(block: bytes, layout: Layout, wanted: Sequence[int], rows: int) -> list[pa.Array] | None:
    """Parse a block in which each line is one row of the usual width, or return None."""
    if not rows:
        return [pa.array([], pa.string()) for _ in wanted]
    names = [str(position) for position in range(layout.width)]
    distinct = [names[position] for position in sorted(set(wanted))]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(block) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(distinct, pa.string()),
                include_columns=distinct,
                null_values=BLANKS,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != rows:
        return None
    columns = [table[names[position]] for position in wanted]
    return [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in columns]


def _mended(block: bytes, layout: Layout) -> tuple[bytes, Ints, dict[str, list[int]]]:
    """Rewrite a block with one row of the usual width on each line, leaving out the rest."""
    lines = block.decode().removesuffix("\n").split("\n")
    rows, numbers, rejected = [], [], dict[str, list[int]]()
    for number, cells in records(lines, layout.delimiter):
        if len(cells) == layout.width and '"' not in lines[number]:
            rows.append(lines[number])
        elif len(cells) == layout.width or (
            len(cells) >= layout.columns and not "".join(cells[layout.columns :]).strip()
        ):
            padded = (cells + [""] * layout.width)[: layout.width]
            rows.append(layout.delimiter.join('"' + c.replace('"', '""') + '"' for c in padded))
        else:
            rejected.setdefault(_not_a_row(cells, layout) or why.WRONG_WIDTH, []).append(number)
            continue
        numbers.append(number)
    # The parser would drop a byte-order mark at the very start, and with it an otherwise empty row.
    mended = "".join(row + "\n" for row in rows).replace("\ufeff", "").encode()
    return mended, np.array(numbers, np.int64), rejected


def _rows_without_numbers(fields: Sequence[pa.Array]) -> Ints:
    """Find the few rows that could be empty or a header, trying the cheapest test first."""
    rows = np.arange(len(fields[0]))
    # A column of numbers rules out nearly every row at once, and one of names none.
    for field in sorted(fields, key=lambda field: _unlike_numbers(field[:8]).sum()):
        rows = rows[_unlike_numbers(field if len(rows) == len(field) else field.take(rows))]
    for field in fields:
        rows = rows[_unless(pc.match_substring_regex(field.take(rows), r"^[ \"'\[(+]*-?\d|\d\d"))]
    return rows


def _unlike_numbers(field: pa.Array) -> Bools:
    return _unless(pc.and_(pc.greater(field, "-"), pc.less(field, ":")))


def _unless(flags: pa.Array) -> Bools:
    return ~np.asarray(flags.fill_null(False))


def _not_a_row(cells: Sequence[str], layout: Layout) -> str | None:
    """Tell an empty row or a header, as files that were joined by hand have them, from data."""
    names = [plain(cell) for cell in cells]
    if not any(names):
        return None if count_values(cells) else why.EMPTY
    header = [plain(name) for name in layout.header or ()]
    if header and names[: len(header)] == header:
        return why.REPEATED_HEADER
    if count_values(cells) or count_names(cells, header) < 3:
        return None
    return why.OTHER_HEADER if header else why.REPEATED_HEADER


def _is_cut_short(last_field: pa.Array) -> bool:
    """A file that ends in mid-number has a last value well shorter than any before it."""
    lengths = np.asarray(pc.binary_length(last_field).fill_null(0))
    return len(lengths) > 20 and 0 < lengths[-1] < lengths[:-1].min() - 1
