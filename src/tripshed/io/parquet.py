"""The rows of a Parquet file."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tripshed.io.sources import TableFile
from tripshed.io.text import HEAD_LINES, Block, Layout


def parquet_head(file: TableFile) -> tuple[Layout, list[list[str]], tuple[int, ...]]:
    """Return the layout, the first rows as text and each row group's size."""
    with file.path.open("rb") as stream:
        parquet = pq.ParquetFile(stream)
        own, groups = parquet.schema_arrow.names, range(parquet.num_row_groups)
        size = tuple(parquet.metadata.row_group(group).num_rows for group in groups)
        first = next(parquet.iter_batches(HEAD_LINES, use_threads=False), None) if own else None
    columns = [_as_text(_simple(column)) for column in first.columns] if first else []
    rows = [list(row) for row in zip(*columns, strict=True)]
    return Layout(tuple(own), len(own), len(own)), rows, size


def parquet_blocks(
    file: TableFile, groups: slice, rows: int, wanted: Sequence[int]
) -> Iterator[Block]:
    """Yield the wanted columns of some row groups, so many rows at a time."""
    with file.path.open("rb") as stream:
        parquet = pq.ParquetFile(stream)
        names, in_utc = parquet.schema_arrow.names, _int96_columns(parquet)
        unique = len(set(names)) == len(names)
        for batch in parquet.iter_batches(
            rows,
            range(parquet.num_row_groups)[groups],
            list({names[n] for n in wanted}) if unique else None,
            use_threads=False,
        ):
            fields = []
            for n in wanted:
                values = _simple(batch[names[n] if unique else n])
                fields.append(_as_utc(values) if names[n] in in_utc else values)
            yield Block(fields, np.arange(len(batch)), {}, len(batch))


def _int96_columns(parquet: pq.ParquetFile) -> set[str]:
    """Return the columns of times as Spark and Hive store them, which is in UTC with no label."""
    columns = map(parquet.schema.column, range(len(parquet.schema)))
    return {column.path for column in columns if column.physical_type == "INT96"}


def _as_utc(times: pa.Array) -> pa.Array:
    return times.cast(pa.timestamp(times.type.unit, "UTC"))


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
