"""Tables read cell by cell as text, for those whose columns have no fixed roles."""

import pyarrow as pa
import pyarrow.parquet as pq

from tripshed.io.files import damage_reported
from tripshed.io.options import ReadOptions
from tripshed.io.parquet import parquet_head
from tripshed.io.sources import TableFile
from tripshed.io.text import Layout, blocks, find_delimiter, read_head, records
from tripshed.io.values import as_text

_BLOCK_BYTES = 2**22


def read_cells(
    file: TableFile, options: ReadOptions, role: str, *, whole: bool = True
) -> list[list[str]]:
    """Return the rows that are not empty, titles and header included; or only the first few."""
    with damage_reported(file.name):
        if file.is_parquet:
            rows = _parquet_cells(file, whole)
        else:
            text, lines = read_head(file, file.encoding or options.encoding)
            delimiter = find_delimiter(file, lines, options, role) if lines else ","
            if whole:
                content = b"".join(blocks(text, Layout(None, 1, 1), 0, None, _BLOCK_BYTES))
                lines = content.decode().split("\n")
            rows = [fields for _, fields in records(lines, delimiter)]
    stripped = ([cell.strip() for cell in row] for row in rows)
    return [row for row in stripped if any(row)]


def _parquet_cells(file: TableFile, whole: bool) -> list[list[str]]:
    if not whole:
        layout, rows, _ = parquet_head(file)
        return [list(layout.header or ()), *rows]
    with file.path.open("rb") as stream:
        table = pq.ParquetFile(stream).read()
    plain = [n for n, field in enumerate(table.schema) if not pa.types.is_nested(field.type)]
    table = table.select(plain)
    columns = [as_text(each.combine_chunks()).fill_null("").tolist() for each in table.columns]
    return [table.column_names, *map(list, zip(*columns, strict=True))]
