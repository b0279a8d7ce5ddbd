"""The one table reader: any file, in parts that workers read alone, as columns by role."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tripshed.core.arrays import Bools, Ints
from tripshed.core.errors import InputError
from tripshed.reading.tables.columns import Columns, Given, Heading, map_columns
from tripshed.reading.tables.layout import Layout, find_layout
from tripshed.reading.tables.ledger import LINE_BITS, Ledger
from tripshed.reading.tables.limits import MAX_COLUMNS
from tripshed.reading.tables.sources import TableFile, damage_reported
from tripshed.reading.tables.text import HEAD_LINES, TextFile, blocks, parse_block, read_head

BLOCK_BYTES = 4 * 2**20
PART_BYTES = 16 * 2**20
BYTES_PER_ROW = 64
USUAL_UNPACKING_RATIO = 5


@dataclass(frozen=True)
class Table:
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
    table: Table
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

    table: Table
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


def open_table(file: TableFile, given: Given, encoding: str | None, role: str) -> Table | None:
    """Read the top of a file and map its columns. Return None if it has no rows."""
    with damage_reported(file.name):
        if file.is_parquet:
            text, (layout, rows, size) = None, _parquet_head(file)
        else:
            text, lines = read_head(file, file.encoding or encoding)
            if not lines:
                return None
            if max(lines[0].count(each) for each in ",;\t|") > MAX_COLUMNS and '"' not in lines[0]:
                raise _too_wide(file)
            layout, rows = find_layout(lines, given.names)
            size = (file.path.stat().st_size,)
    if layout.width > MAX_COLUMNS:
        raise _too_wide(file)
    if not rows and (text is None or len(lines) < HEAD_LINES):
        return None
    return Table(
        file, text, layout, map_columns(Heading(file.name, role, layout, rows), given), size
    )


def parts_of(tables: Sequence[Table]) -> list[Part]:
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


def _blocks(part: Part, wanted: Sequence[int]) -> Iterator[tuple[Any, Ints, Any, int]]:
    table = part.table
    if table.text is not None:
        for block in blocks(table.text, table.layout, part.start, part.stop, part.block_bytes):
            yield parse_block(block, table.layout, wanted)
        return
    with table.file.path.open("rb") as file:
        parquet = pq.ParquetFile(file)
        names = parquet.schema_arrow.names
        unique = len(set(names)) == len(names)
        for batch in parquet.iter_batches(
            part.block_bytes // BYTES_PER_ROW,
            range(len(table.size))[part.start : part.stop],
            list({names[position] for position in wanted}) if unique else None,
            use_threads=False,
        ):
            fields = [_simple(batch[names[n] if unique else n]) for n in wanted]
            yield fields, np.arange(len(batch)), {}, len(batch)


def _simple(values: pa.Array) -> pa.Array:
    """Bring a Parquet column to one of the few types that the value readers know."""
    if isinstance(values.type, pa.BaseExtensionType):
        values = values.storage
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_nested(values.type):
        texts = [
            each if each is None else json.dumps(each, default=str) for each in values.tolist()
        ]
        return pa.array(texts, pa.string())
    if values.type in (pa.large_string(), pa.string_view(), pa.null()):
        return values.cast(pa.string())
    return (
        values.cast(pa.binary()) if values.type in (pa.large_binary(), pa.binary_view()) else values
    )


def _parquet_head(file: TableFile) -> tuple[Layout, list[list[str]], tuple[int, ...]]:
    with file.path.open("rb") as stream:
        parquet = pq.ParquetFile(stream)
        names, groups = parquet.schema_arrow.names, range(parquet.num_row_groups)
        size = tuple(parquet.metadata.row_group(group).num_rows for group in groups)
        first = next(parquet.iter_batches(HEAD_LINES, use_threads=False), None) if names else None
    columns = [_as_text(_simple(column)) for column in first.columns] if first else []
    rows = [list(row) for row in zip(*columns, strict=True)]
    return Layout(tuple(names), len(names), len(names)), rows, size


def _as_text(values: pa.Array) -> list[str]:
    if pa.types.is_binary(values.type) or pa.types.is_fixed_size_binary(values.type):
        # Only a path is stored as bytes, and only the look of a value matters here.
        return ["LINESTRING" if value else "" for value in values.tolist()]
    return ["" if value in (None, "nan") else value for value in values.cast(pa.string()).tolist()]


def _too_wide(file: TableFile) -> InputError:
    return InputError(
        f"{file.name} has over {MAX_COLUMNS:,} columns, which is the limit. "
        "Pass a table with one fix or one trip on each row."
    )
