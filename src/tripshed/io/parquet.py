"""Parquet files, in the few types that the value readers know."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tripshed.io.fields import Block
from tripshed.io.layout import HEAD_LINES, Layout


def parquet_head(path: Path) -> tuple[Layout, list[list[str]], tuple[int, ...]]:
    """Return the layout, the first rows as text, and the number of rows in each row group."""
    with path.open("rb") as stream:
        parquet = pq.ParquetFile(stream)
        names, groups = parquet.schema_arrow.names, range(parquet.num_row_groups)
        size = tuple(parquet.metadata.row_group(group).num_rows for group in groups)
        first = next(parquet.iter_batches(HEAD_LINES, use_threads=False), None) if names else None
    columns = [_as_text(_simple(column)) for column in first.columns] if first else []
    rows = [list(row) for row in zip(*columns, strict=True)]
    return Layout(tuple(names), len(names), len(names)), rows, size


def parquet_blocks(path: Path, groups: slice, rows: int, wanted: Sequence[int]) -> Iterator[Block]:
    """Yield the wanted columns of some row groups, so many rows at a time."""
    with path.open("rb") as file:
        parquet = pq.ParquetFile(file)
        names = parquet.schema_arrow.names
        unique = len(set(names)) == len(names)
        for batch in parquet.iter_batches(
            rows,
            range(parquet.num_row_groups)[groups],
            list({names[position] for position in wanted}) if unique else None,
            use_threads=False,
        ):
            fields = [_simple(batch[names[n] if unique else n]) for n in wanted]
            yield Block(fields, np.arange(len(batch)), {}, len(batch))


def write_sample(path: Path, sample: Path, rows: int) -> bool:
    """Copy about so many rows of the first, middle and last row groups, if there are more.

    Returns whether it did.
    """
    with path.open("rb") as file:
        parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        if parquet.metadata.num_rows <= rows:
            return False
        groups = sorted({0, parquet.num_row_groups // 2, parquet.num_row_groups - 1})
        firsts = (islice(parquet.iter_batches(rows // len(groups), [group]), 1) for group in groups)
        table = pa.Table.from_batches(chain.from_iterable(firsts), parquet.schema_arrow)
    with sample.open("wb") as file:
        pq.write_table(table, file)
    return True


def _simple(values: pa.Array) -> pa.Array:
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


def _as_text(values: pa.Array) -> list[str]:
    if pa.types.is_binary(values.type) or pa.types.is_fixed_size_binary(values.type):
        # Only a path is stored as bytes, and only the look of a value matters here.
        return ["LINESTRING" if value else "" for value in values.tolist()]
    return ["" if value in (None, "nan") else value for value in values.cast(pa.string()).tolist()]
