"""Text files, a block of whole lines at a time, with every line accounted for."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tripshed.core.arrays import Bools, Ints
from tripshed.core.errors import InputError
from tripshed.reading.encoding import detect_encoding
from tripshed.reading.tables import ledger
from tripshed.reading.tables.headers import plain
from tripshed.reading.tables.layout import (
    MAX_LINES_IN_A_ROW,
    Layout,
    count_names,
    count_values,
    records,
)
from tripshed.reading.tables.limits import (
    MAX_LINE_BYTES,
    MAX_UNPACKING_RATIO,
    line_too_long,
    require_sane_unpacking,
)
from tripshed.reading.tables.sources import TableFile, opened

HEAD_BYTES, HEAD_LINES = 2**15, 60
BLANKS = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "NaT", "\\N"]
NEWLINE = 10


@dataclass(frozen=True)
class TextFile:
    """A text file and how to get its lines.

    Attributes:
        file: The file.
        encoding: None where the beginning is ASCII, which any encoding could follow.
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


class Block(NamedTuple):
    """The wanted fields of the rows of a block, with lines counted from 0 within it."""

    fields: list[pa.Array]
    lines: Ints
    rejected: dict[str, list[int]]
    line_count: int


def read_head(file: TableFile, encoding: str | None) -> tuple[TextFile, list[str]]:
    """Find out how a file is stored, and return its first lines."""
    with opened(file.path) as (stream, raw):
        head, packed = stream.read(HEAD_BYTES), stream is not raw
        if packed and _claims_too_much(file):
            while stream.read(2**20):
                require_sane_unpacking(file.name, raw.tell(), stream.tell())
    encoding = encoding or detect_encoding(head)
    recoded = b"\0" in "\n".encode(encoding) or (b"\r" in head and b"\n" not in head)
    text = TextFile(file, None if encoding == "ascii" else encoding, recoded, packed)
    start = next(blocks(text, Layout(None, 1, 1), 0, None, HEAD_BYTES), b"").decode()
    if start.count("\0") > len(start) / 20 or start[257:262] == "ustar":
        raise InputError(
            f"{file.name} is not a table. Pass CSV or other delimited text, Parquet or Excel, "
            "alone or in a gzip or zip file. If it is text, name its encoding with --encoding."
        )
    return text, start.split("\n")[:HEAD_LINES] if start.strip() else []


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
    rejected.setdefault(ledger.EMPTY, []).extend(lines[~keep].tolist())
    doubtful = _rows_without_numbers(fields)
    for row in doubtful[keep[doubtful]]:
        line = lines[row]
        text = block[ends[line - 1] + 1 if line else 0 : ends[line]].decode()
        if reason := _not_a_row(next(records([text], layout.delimiter))[1], layout):
            rejected.setdefault(reason, []).append(line)
            keep[row] = False
    if not block.endswith(b"\n") and layout.width - 1 in wanted and len(lines) and keep[-1]:
        keep[-1] = not _is_cut_short(fields[wanted.index(layout.width - 1)])
        rejected[ledger.CUT_SHORT] = [] if keep[-1] else [lines[-1]]
    if not keep.all():
        fields, lines = [field.filter(keep) for field in fields], lines[keep]
    return Block(fields, lines, rejected, len(ends))


def _claims_too_much(file: TableFile) -> bool:
    """A gzip file ends with its unpacked size, which tells what is worth checking at once."""
    with file.path.open("rb") as packed:
        size = packed.seek(-min(4, file.path.stat().st_size), io.SEEK_END)
        return int.from_bytes(packed.read(), "little") > MAX_UNPACKING_RATIO * size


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
    return block.decode(encoding or detect_encoding(block), "replace").encode()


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
            rejected.setdefault(_not_a_row(cells, layout) or ledger.WRONG_WIDTH, []).append(number)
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
        return None if count_values(cells) else ledger.EMPTY
    header = [plain(name) for name in layout.header or ()]
    if header and names[: len(header)] == header:
        return ledger.REPEATED_HEADER
    if count_values(cells) or count_names(cells, header) < 3:
        return None
    return ledger.OTHER_HEADER if header else ledger.REPEATED_HEADER


def _is_cut_short(last_field: pa.Array) -> bool:
    """A file that ends in mid-number has a last value well shorter than any before it."""
    lengths = np.asarray(pc.binary_length(last_field).fill_null(0))
    return len(lengths) > 20 and 0 < lengths[-1] < lengths[:-1].min() - 1
