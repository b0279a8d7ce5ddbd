"""Text files as UTF-8, a block of whole rows at a time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from tripshed.core.errors import InputError
from tripshed.io.files import (
    MAX_LINE_BYTES,
    detect_encoding,
    line_too_long,
    opened,
    refuse_overpacked,
    require_sane_unpacking,
)
from tripshed.io.layout import HEAD_LINES, MAX_LINES_IN_A_ROW, Layout
from tripshed.io.sources import TableFile

HEAD_BYTES = 2**15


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


def read_head(file: TableFile, encoding: str | None) -> tuple[TextFile, list[str]]:
    """Find out how a file is stored, and return its first lines."""
    with opened(file.path) as (stream, raw):
        head, packed = stream.read(HEAD_BYTES), stream is not raw
        if packed:
            refuse_overpacked(file.name, stream, raw)
    encoding = encoding or detect_encoding(head)
    recoded = b"\0" in "\n".encode(encoding) or (b"\r" in head and b"\n" not in head)
    text = TextFile(file, None if encoding == "ascii" else encoding, recoded, packed)
    start = first_text(text, HEAD_BYTES)
    if start.count("\0") > len(start) / 20 or start[257:262] == "ustar":
        raise InputError(
            f"{file.name} is not a table. Pass CSV or other delimited text, Parquet or Excel, "
            "alone or in a gzip or zip file. If it is text, name its encoding with --encoding."
        )
    return text, start.split("\n")[:HEAD_LINES] if start.strip() else []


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
    return block.decode(encoding or detect_encoding(block), "replace").encode()
