"""Tables in memory and GIS layers as Parquet, so that they go through the same checks as files."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from tripshed.core.errors import InputError
from tripshed.core.projection import WGS84
from tripshed.io.headers import POINT_COLUMNS
from tripshed.io.options import ReadOptions
from tripshed.trips.trips import PANDAS_ATTRS, SOURCE_DATUM

ROWS_PER_GROUP = 250_000


def needs_gis_reader(path: Path) -> bool:
    """Tell GeoParquet from plain Parquet, and from lines in WGS84, which are read as they are."""
    with path.open("rb") as file:
        described = (pq.read_metadata(file).metadata or {}).get(b"geo")
    if not described:
        return False
    try:
        geo = json.loads(described)
        column = geo["columns"][geo["primary_column"]]
        code = (column.get("crs") or {}).get("id", {}).get("code") if "crs" in column else WGS84
        lines = set(column["geometry_types"]) <= {"LineString"} and column["encoding"] == "WKB"
    except (ValueError, KeyError, TypeError, AttributeError):
        return False
    return not (lines and code in (WGS84, "CRS84"))


def source_datum(path: Path) -> str | None:
    """Return the datum that a Parquet file's trips were first read in, if pandas has kept it."""
    with path.open("rb") as file, suppress(pa.ArrowException, OSError, ValueError, KeyError):
        datum: str | None = json.loads((pq.read_schema(file).metadata or {})[PANDAS_ATTRS])[
            SOURCE_DATUM
        ]
        return datum
    return None


def read_gis(path: Path, is_parquet: bool) -> Any:
    """Return what `write_frame` takes for a GIS file."""
    if not is_parquet:
        return path
    import geopandas as gpd

    with path.open("rb") as file:
        return gpd.read_parquet(file)


def write_frame(frame: Any, path: Path, name: str, options: ReadOptions, role: str) -> bool:
    """Write a pandas, GeoPandas, Polars or Arrow table, or the GIS file at a path.

    Returns whether it has a geometry, which is then in WGS84.
    """
    datum = frame.attrs.get(SOURCE_DATUM) if isinstance(frame, pd.DataFrame) else None
    if datum:
        options = replace(options, crs=None, datum=options.datum if datum == "wgs84" else None)
    has_geometry = isinstance(frame, Path) or _has_shapes(frame)
    if has_geometry:
        frame = _flattened(frame, name, options, role)
    if isinstance(frame, pd.DataFrame):
        table = _from_pandas(frame)
    elif hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pd.Series):
        table = pa.table(frame)
    elif hasattr(frame, "collect"):
        table = pa.table(frame.collect())
    else:
        raise InputError(
            f"A {type(frame).__name__} cannot be read as {role}. Pass a path, or a pandas, "
            "GeoPandas, Polars or Arrow table."
        )
    plain = [_storable(column) for column in table.columns]
    with path.open("wb") as file:
        pq.write_table(
            pa.table(
                plain,
                names=table.column_names,
                metadata={PANDAS_ATTRS: json.dumps({SOURCE_DATUM: datum})},
            ),
            file,
            ROWS_PER_GROUP,
            use_dictionary=False,
            compression="none",
            write_statistics=False,
        )
    return has_geometry


def _has_shapes(frame: Any) -> bool:
    column = getattr(type(frame), "active_geometry_name", None) and frame.active_geometry_name
    return bool(column) and column in frame and not frame.geometry.isna().all()


def _flattened(source: Any, name: str, options: ReadOptions, role: str) -> pd.DataFrame:
    """Replace points by two columns and lines by WKB; a polygon stands for a point within it."""
    from tripshed.io.gis_files import Wanted, read_gis_file
    from tripshed.io.layers import read_layer

    if isinstance(source, Path):
        source = read_gis_file(source, Wanted(role, None, options.encoding))
    # Rows with no shape stay in the table, to be counted where all other rows are.
    bare = source[[source.geometry.name]].assign(row=np.arange(len(source)))
    bare.attrs["source"] = name
    layer = read_layer(bare, crs=options.crs, datum=options.datum, role=role)
    shapes = np.full(len(source), None, object)
    shapes[layer["row"].to_numpy()] = layer.geometry.to_numpy()
    table = pd.DataFrame(source.drop(columns=source.geometry.name))
    if (shapely.get_dimensions(shapes) == 1).any():
        return table.assign(geometry=shapely.to_wkb(shapes))
    points = shapely.point_on_surface(shapes)
    coordinates = shapely.get_x(points), shapely.get_y(points)
    return table.assign(**dict(zip(POINT_COLUMNS, coordinates, strict=True)))


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    """Convert column by column, with the index levels that have a name or hold times."""
    columns: list[tuple[Any, Any]] = list(frame.items())
    for number, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(number)
        if level.dtype.kind == "M" if name is None else name not in frame:
            columns.append(("index" if name is None else name, level.to_series()))
    arrays = [_as_array(values) for _, values in columns]
    return pa.table(arrays, names=[str(name) for name, _ in columns])


def _as_array(values: "pd.Series[Any]") -> pa.Array:
    """Periods, bins, shapes and mappings are their text: Arrow would keep only their innards."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(values, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(kind, pa.BaseExtensionType | pa.StructType):
            return array
    text = values.astype(object).map(str, na_action="ignore")
    return pa.array(text, pa.string(), from_pandas=True)


def _storable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parquet cannot store the categories of Polars, which are a dictionary of views."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(kind.index_type, pa.large_string()))
    return column
