"""Layers with a shape for every trip, held as compressed GeoParquet until they are asked for."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

if TYPE_CHECKING:
    import geopandas as gpd

_ROWS_PER_GROUP = 20_000
# Routes repeat each other's points, which large pages let the compressor find: a twelfth is left.
_SETTINGS = {
    "compression": "zstd",
    "compression_level": 5,
    "data_page_size": 16 << 20,
    "use_dictionary": False,
    "write_statistics": False,
}


@dataclass(frozen=True, eq=False, repr=False)
class PackedLayer:
    """The bytes of a GeoParquet file, which take a fraction of the shapes' memory."""

    content: Any

    @classmethod
    def of(cls, batches: Iterable["gpd.GeoDataFrame"]) -> Self:
        """Pack one batch of rows or more, holding only one at a time."""
        sink, writer = pa.BufferOutputStream(), None
        for batch in batches:
            table = pa.Table.from_pandas(
                pd.DataFrame(batch.drop(columns="geometry")), preserve_index=False
            )
            shapes = pa.array(shapely.to_wkb(batch.geometry.to_numpy()), pa.large_binary())
            table = table.append_column("geometry", shapes)
            schema = table.schema.with_metadata({"geo": _geo_metadata(batch)})
            writer = writer or pq.ParquetWriter(sink, schema, **_SETTINGS)
            writer.write_table(table, _ROWS_PER_GROUP)
        if writer is not None:
            writer.close()
        return cls(sink.getvalue())

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file that holds `content`.

        Raises:
            ValueError: It is not a whole Parquet file.
        """
        content = path.read_bytes()
        pq.read_metadata(pa.BufferReader(content))
        return cls(content)

    @cached_property
    def layer(self) -> "gpd.GeoDataFrame":
        """The rows and their shapes."""
        import geopandas as gpd

        return gpd.read_parquet(pa.BufferReader(self.content))


def _geo_metadata(layer: "gpd.GeoDataFrame") -> str:
    column = {"encoding": "WKB", "geometry_types": [], "crs": layer.crs.to_json_dict()}
    return json.dumps(
        {"version": "1.0.0", "primary_column": "geometry", "columns": {"geometry": column}}
    )
