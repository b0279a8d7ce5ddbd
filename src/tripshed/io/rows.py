"""The one table reader: any file, in parts that workers read alone, as columns by role."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tripshed.core.arrays import Bools, Ints
from tripshed.core.errors import InputError
from tripshed.io.columns import Columns, Given, Heading, map_columns
from tripshed.io.fields import Block, parse_block
from tripshed.io.files import MAX_COLUMNS, damage_reported
from tripshed.io.layout import DELIMITERS, HEAD_LINES, Layout, find_layout
from tripshed.io.ledger import LINE_BITS, Ledger
from tripshed.io.parquet import parquet_blocks, parquet_head
from tripshed.io.sources import TableFile
from tripshed.io.text import TextFile, blocks, read_head

BLOCK_BYTES = 4 * 2**20
PART_BYTES = 16 * 2**20
BYTES_PER_ROW = 64
USUAL_UNPACKING_RATIO = 5


@dataclass(frozen=True)
class MappedTable:
    """A file whose columns are known.

    Attributes:
        file: The file.
        text: How its text is stored; None for Parquet.
        layout: Its header and delimiter.
        columns: Its kind, and the column of each role.
        size: Its bytes on disk, or for Parquet the rows of each row group.
    """

    file: TableFile
    text: TextFile | None
    layout: Layout
    columns: Columns
    size: tuple[int, ...]


@dataclass(frozen=True)
class Part:
    """A stretch of a table: bytes of text, or row groups of Parquet. No `stop` means to the end."""

    number: int
    table: MappedTable
    start: int
    stop: int | None
    block_bytes: int

    @property
    def weight(self) -> int:
        """Roughly how many bytes of text this is."""
        text, size = self.table.text, self.table.size
        if text is None:
            return sum(size[self.start : self.stop]) * BYTES_PER_ROW
        return ((self.stop or size[0]) - self.start) * (USUAL_UNPACKING_RATIO if text.packed else 1)


@dataclass(frozen=True)
class Rows:
    """Some rows of one table: each role's values as the file has them, and each row's place."""

    table: MappedTable
    values: dict[str, pa.Array]
    places: Ints
    ledger: Ledger

    def __len__(self) -> int:
        return len(self.places)

    def faults(self, role: str, faults: Mapping[str, Bools]) -> Mapping[str, Bools]:
        """Return a column's faults as they are, after noting a count and an example of each."""
        for reason, faulty in faults.items():
            self.ledger.faults[reason] += int(np.count_nonzero(faulty))
            if reason not in self.ledger.examples and faulty.any():
                row = int(faulty.argmax())
                value = self.values[role].slice(row, 1)
                shown = value.cast(pa.string()) if pa.types.is_temporal(value.type) else value
                self.ledger.examples[reason] = int(self.places[row]), str(shown[0])[:60]
        return faults


def open_table(
    file: TableFile, given: Given, encoding: str | None, role: str
) -> MappedTable | None:
    """Read the top of a file and map its columns. Return None if it has no rows."""
    with damage_reported(file.name):
        if file.is_parquet:
            text, (layout, rows, size) = None, parquet_head(file.path)
        else:
            text, lines = read_head(file, file.encoding or encoding)
            if not lines:
                return None
            if (
                max(lines[0].count(each) for each in DELIMITERS) > MAX_COLUMNS
                and '"' not in lines[0]
            ):
                raise _too_wide(file)
            layout, rows = find_layout(lines, given.names)
            size = (file.path.stat().st_size,)
    if layout.width > MAX_COLUMNS:
        raise _too_wide(file)
    if not rows and (text is None or len(lines) < HEAD_LINES):
        return None
    heading = Heading(file.name, role, layout.header, layout.width, layout.columns, rows)
    return MappedTable(file, text, layout, map_columns(heading, given), size)


def parts_of(tables: Sequence[MappedTable]) -> list[Part]:
    """Split tables into parts of a size that one task reads in well under a second."""
    parts: list[Part] = []
    for table in tables:
        if table.text is None:
            starts = list(range(len(table.size)))
        else:
            starts = list(range(0, table.size[0] if table.text.splittable else 1, PART_BYTES))
        for start, stop in zip(starts, [*starts[1:], None], strict=True):
            parts.append(Part(len(parts), table, start, stop, BLOCK_BYTES))
    return parts


def read_rows(part: Part, ledger: Ledger) -> Iterator[Rows]:
    """Yield the rows of a part, a block at a time. Lines that are no rows go to the ledger."""
    table = part.table
    roles, wanted = zip(*table.columns.positions.items(), strict=True)
    with damage_reported(table.file.name):
        for fields, lines, rejected, line_count in _blocks(part, wanted):
            first = (part.number << LINE_BITS) + ledger.lines[part.number]
            ledger.lines[part.number] += line_count
            ledger.rows += len(lines) + sum(map(len, rejected.values()))
            for reason, numbers in rejected.items():
                ledger.reject(reason, first + np.array(numbers, np.int64))
            if len(lines):
                yield Rows(table, dict(zip(roles, fields, strict=True)), first + lines, ledger)


def _blocks(part: Part, wanted: Sequence[int]) -> Iterator[Block]:
    table = part.table
    if table.text is None:
        groups, rows = slice(part.start, part.stop), part.block_bytes // BYTES_PER_ROW
        return parquet_blocks(table.file.path, groups, rows, wanted)
    texts = blocks(table.text, table.layout, part.start, part.stop, part.block_bytes)
    return (parse_block(text, table.layout, wanted) for text in texts)


def _too_wide(file: TableFile) -> InputError:
    return InputError(
        f"{file.name} has over {MAX_COLUMNS:,} columns, which is the limit. "
        "Pass a table with one fix or one trip on each row."
    )
