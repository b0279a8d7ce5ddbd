"""Delimited text files: their encoding, delimiter and header, and their rows in blocks."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median_low, mode
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tripshed.core.arrays import Bools, Ints
from tripshed.core.errors import InputError
from tripshed.io import account as why
from tripshed.io.files import (
    MAX_LINE_BYTES,
    detect_encoding,
    line_too_long,
    opened,
    require_sane_unpacking,
)
from tripshed.io.headers import PATH, plain, roles_of
from tripshed.io.options import DELIMITERS, OptionNeededError, ReadOptions, parse_delimiter, spelled
from tripshed.io.sources import TableFile

HEAD_LINES, MAX_LINES_IN_A_ROW = 60, 20
HEAD_BYTES = 2**15
# The encoding of an uncompressed file is detected from so much of it.
ENCODING_SAMPLE_BYTES = 4 * 2**20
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


def is_prose(lines: Sequence[str], named: Collection[str]) -> bool:
    """Tell whether these are all the lines of a short note: no values, names or delimiters."""
    if len(lines) >= HEAD_LINES:
        return False
    text = "\n".join(lines)
    delimited = any(each in text for each in DELIMITERS.values() if each != " ")
    return not (delimited or count_values(text.split()) or count_names(text.split(), named) >= 2)


def find_delimiter(file: TableFile, lines: Sequence[str], options: ReadOptions, role: str) -> str:
    """Return the delimiter that is declared, or else the one that CleverCSV finds in `lines`."""
    if declared := file.delimiter or options.delimiter:
        return parse_delimiter(declared)
    sample = "\n".join(lines)[:HEAD_BYTES].replace("\0", "")
    in_first = [each for each in DELIMITERS.values() if each in lines[0]]
    in_any = [each for each in DELIMITERS.values() if each != " " and each in sample] or [" "]
    # CleverCSV is slow to import, and a table with one candidate leaves it nothing to choose.
    if in_first == in_any and len(in_any) == 1:
        return in_any[0]
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, list(DELIMITERS.values()))
    if dialect is None or not dialect.delimiter:
        raise OptionNeededError(
            f"{file.name} is not a table, or its delimiter is unclear. If it is a table, name what "
            f"separates its fields, as in {spelled('delimiter', 'comma', role)}.",
            "delimiter",
            role=role,
        )
    return str(dialect.delimiter)


def find_layout(
    lines: Sequence[str], delimiter: str, named: Collection[str]
) -> tuple[Layout, list[list[str]]]:
    """Find the header and the first row of data. Return the layout and the rows among `lines`.

    `named` holds the column names that the user gave, in `plain` form.
    """
    numbers, rows = zip(*records(lines, delimiter), strict=True)
    values = [count_values(fields) for fields in rows]
    usual = median_low([count for count in values if count] or [0])
    first = next((n for n, count in enumerate(values) if count and count >= usual), len(rows))
    # A table of names alone, such as zone to zone, has no row that is plainly data.
    top = _header_row(rows[: first if usual else len(rows)], named)
    data = [fields for fields in rows[first if top is None else top + 1 :] if any(fields)]
    width = mode(map(len, data)) if data else len(rows[top or 0])
    filled = max((_filled(fields) for fields in data if len(fields) == width), default=0)
    if top is None:
        start = next((n for n, fields in enumerate(rows) if values[n] and len(fields) == width), 0)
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
        fields, used = _fields(lines[number], delimiter), 1
        if fields is None:
            fields, used = _across_lines(
                lines[number : number + MAX_LINES_IN_A_ROW], delimiter, usual
            )
        yield number, fields
        number += used


def count_values(fields: Sequence[str]) -> int:
    """Count the fields that are numbers, times or paths, with a path as two."""
    return sum(2 if PATH.match(field) else bool(VALUE.fullmatch(field)) for field in fields)


def count_names(fields: Sequence[str], named: Collection[str]) -> int:
    """Count the fields that are known column names."""
    return sum(bool(field and (roles_of(field) or plain(field) in named)) for field in fields)


def _fields(text: str, delimiter: str) -> list[str] | None:
    """Split one row, or return None if its quotes do not pair up."""
    if '"' not in text:
        return text.split(None if delimiter == " " else delimiter)
    try:
        reader = csv.reader([text.strip(" ")], delimiter=delimiter, skipinitialspace=True)
        fields = next(reader)
    except csv.Error:
        return None
    return (
        None if text.count('"') % 2 and text.count(f'{delimiter}"') + (text[0] == '"') else fields
    )


def _across_lines(lines: Sequence[str], delimiter: str, usual: int) -> tuple[list[str], int]:
    opens_whole = lines[0].count(delimiter) >= usual
    for used in range(2, len(lines) + 1):
        if opens_whole and lines[used - 1].count(delimiter) >= usual:
            break
        if fields := _fields(" ".join(lines[:used]), delimiter):
            return fields, used
    return _fields(lines[0].replace('"', ""), delimiter) or [], 1


def _header_row(above: Sequence[list[str]], named: Collection[str]) -> int | None:
    """Return the row with the most known names, or else the last of the fullest rows of words."""
    names = [count_names(fields, named) for fields in above]
    if max(names, default=0) >= 2:
        return names.index(max(names))
    words = [
        (sum(map(bool, fields)), names[number], number)
        for number, fields in enumerate(above)
        if not count_values(fields) and (names[number] or sum(map(bool, fields)) >= 2)
    ]
    return max(words)[2] if words else None


def _filled(fields: Sequence[str]) -> int:
    """Count the fields up to the last that is not blank."""
    return next((number for number in range(len(fields), 0, -1) if fields[number - 1].strip()), 0)


@dataclass(frozen=True)
class TextFile:
    """A text file and how to get its lines.

    Attributes:
        file: The file.
        encoding: None where the beginning is ASCII. The rest is then read as UTF-8.
        recoded: Whether its lines do not end in the byte 10, as in UTF-16 and on old Macs.
        packed: Whether it is compressed.
    """

    file: TableFile
    encoding: str | None
    recoded: bool
    packed: bool

    @property
    def splittable(self) -> bool:
        """Whether reading can begin at any line."""
        return not (self.recoded or self.packed)


def read_head(file: TableFile, encoding: str | None) -> tuple[TextFile, list[str]]:
    """Find out how a file is stored, and return its first lines."""
    with opened(file.path) as (stream, raw):
        packed = stream is not raw
        head = stream.read(HEAD_BYTES if packed else ENCODING_SAMPLE_BYTES)
    encoding = encoding or detect_encoding(head)
    recoded = b"\0" in "\n".encode(encoding) or (b"\r" in head and b"\n" not in head)
    text = TextFile(file, None if encoding == "ascii" else encoding, recoded, packed)
    start = first_text(text, HEAD_BYTES)
    if start.count("\0") > len(start) / 20 or start[257:262] == "ustar":
        raise InputError(
            f"{file.name} is not a table. Pass CSV or other delimited text, Parquet or Excel, "
            "alone or in a gzip or zip file. If it is text, name its encoding with --encoding."
        )
    return text, start.split("\n", HEAD_LINES)[:HEAD_LINES] if start.strip() else []


def first_text(text: TextFile, size: int) -> str:
    """Return about so many bytes from the top of a file whose layout is not known."""
    return next(blocks(text, Layout(None, 1, 1), 0, None, size), b"").decode()


def blocks(
    text: TextFile, layout: Layout, start: int, stop: int | None, size: int
) -> Iterator[bytes]:
    """Yield whole rows as UTF-8, from the first row boundary after `start` to that after `stop`."""
    unpacked = 0
    with _lines_of(text) as (stream, raw):
        for block in _raw_blocks(stream, text, layout, start, stop, size):
            first, unpacked = not (start or unpacked), unpacked + len(block)
            require_sane_unpacking(text.file.name, raw.tell(), unpacked)
            block = block if text.recoded else _as_utf8(block, text.encoding)
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if first:
                lines = block.removeprefix(b"\xef\xbb\xbf").split(b"\n", layout.skip)
                block = b"".join(lines[layout.skip :])
            yield block


class _Recoded(io.BytesIO):
    """A text stream read as UTF-8, with every kind of line end as the byte 10."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text

    def read(self, size: int | None = -1, /) -> bytes:
        return self._text.read(size).encode()

    def readline(self, size: int | None = -1, /) -> bytes:
        return self._text.readline(size or -1).encode()


@contextmanager
def _lines_of(text: TextFile) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    with opened(text.file.path) as (stream, raw):
        if not text.recoded:
            yield stream, raw
            return
        with io.TextIOWrapper(stream, text.encoding or "utf-8", "replace") as decoded:
            yield _Recoded(decoded), raw


def _raw_blocks(
    stream: IO[bytes], text: TextFile, layout: Layout, start: int, stop: int | None, size: int
) -> Iterator[bytes]:
    if not text.splittable:
        while block := stream.read(size):
            yield block + _rest_of_row(stream, text, layout)
        return
    begin = _row_boundary(stream, start, text, layout)
    stop = stop or text.file.path.stat().st_size
    for offset in range(start + size, stop + size, size):
        end = _row_boundary(stream, min(offset, stop), text, layout)
        if end > begin:
            stream.seek(begin)
            yield stream.read(end - begin)
            begin = end


def _row_boundary(stream: IO[bytes], offset: int, text: TextFile, layout: Layout) -> int:
    """Find the row boundary that the two blocks which meet at an offset agree on."""
    stream.seek(offset)
    if offset:
        _rest_of_row(stream, text, layout)
    return stream.tell()


def _rest_of_row(stream: IO[bytes], text: TextFile, layout: Layout) -> bytes:
    """Read on to the end of a line that plainly ends a row, and so is not inside a quoted field."""
    lines: list[bytes] = []
    delimiter = layout.delimiter.encode()
    for number in range(MAX_LINES_IN_A_ROW):
        lines.append(line := stream.readline(MAX_LINE_BYTES + 1))
        if len(line) > MAX_LINE_BYTES:
            raise line_too_long(text.file.name)
        if line.count(b'"') % 2:
            before, _, after = line.rstrip().rpartition(b'"')
            ends_row = before[-1:] not in (b"", delimiter) and after[:1] in (b"", delimiter)
        else:
            ends_row = line.count(delimiter) >= layout.columns - 1
        if not line or (number and ends_row):
            break
    return b"".join(lines)


def _as_utf8(block: bytes, encoding: str | None) -> bytes:
    if block.isascii():
        return block
    return block.decode(encoding or "utf-8", "replace").encode()


BLANKS = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "NaT", "\\N"]
NEWLINE = 10


class Block(NamedTuple):
    """The wanted fields of the rows of a block, with lines counted from 0 within it."""

    fields: list[pa.Array]
    lines: Ints
    rejected: dict[str, list[int]]
    line_count: int


def parse_block(
    block: bytes, layout: Layout, wanted: Sequence[int], types: Mapping[int, pa.DataType]
) -> Block:
    """Split a block of UTF-8 into rows and fields.

    Args:
        block: Whole lines.
        layout: The delimiter and the width of the table.
        wanted: The positions of the fields to return.
        types: The positions that should hold plain numbers, with their types. If any row holds
            something else there, all fields are returned as text.
    """
    if layout.delimiter == " ":
        block = _single_spaced(block)
    if types and block.endswith(b"\n"):
        count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == NEWLINE))
        typed = _parse(block, layout, wanted, count, types)
        # With a number on every line, none is empty or a header.
        if typed and not all(typed[wanted.index(position)].null_count for position in types):
            return Block(typed, np.arange(count), {}, count)
    return _parse_untidy(block, layout, wanted)


def _parse_untidy(block: bytes, layout: Layout, wanted: Sequence[int]) -> Block:
    """Parse a block as text, rejecting the lines that are empty, headers or of the wrong width."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == NEWLINE)
    ends = np.append(ends, len(block)) if block[-1:] not in (b"\n", b"") else ends
    lines: Ints = np.arange(len(ends))
    rejected: dict[str, list[int]] = {}
    fields = _parse(block, layout, wanted, len(lines), {})
    if fields is None:
        mended, lines, rejected = _mended(block, layout)
        fields = _parse(mended, layout, wanted, len(lines), {}) or []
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


def _parse(
    block: bytes, layout: Layout, wanted: Sequence[int], rows: int, types: Mapping[int, pa.DataType]
) -> list[pa.Array] | None:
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
                column_types={name: types.get(int(name), pa.string()) for name in distinct},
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
    for number, fields in records(lines, layout.delimiter):
        if len(fields) == layout.width and '"' not in lines[number]:
            rows.append(lines[number])
        elif len(fields) == layout.width or (
            len(fields) >= layout.columns and not "".join(fields[layout.columns :]).strip()
        ):
            padded = (fields + [""] * layout.width)[: layout.width]
            rows.append(layout.delimiter.join('"' + c.replace('"', '""') + '"' for c in padded))
        else:
            rejected.setdefault(_not_a_row(fields, layout) or why.WRONG_WIDTH, []).append(number)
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


def _not_a_row(fields: Sequence[str], layout: Layout) -> str | None:
    """Tell an empty row or a header, as files that were joined by hand have them, from data."""
    names = [plain(field) for field in fields]
    if not any(names):
        return None if count_values(fields) else why.EMPTY
    header = [plain(name) for name in layout.header or ()]
    if header and names[: len(header)] == header:
        return why.REPEATED_HEADER
    if count_values(fields) or count_names(fields, header) < 3:
        return None
    return why.OTHER_HEADER if header else why.REPEATED_HEADER


def _is_cut_short(last_field: pa.Array) -> bool:
    """A file that ends in mid-number has a last value well shorter than any before it."""
    lengths = np.asarray(pc.binary_length(last_field).fill_null(0))
    return len(lengths) > 20 and 0 < lengths[-1] < lengths[:-1].min() - 1
