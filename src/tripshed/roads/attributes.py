"""The user's own columns, carried into results without loss or clash."""

import re
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from tripshed.core.arrays import Ints, Shapes
from tripshed.core.projection import WGS84

# Columns that results add or GeoPackage keeps for itself. GIS formats ignore case.
_RESERVED = re.compile(r"segment_id|community(_\d+)?|confidence|trips|geometry|geom|fid", re.I)


def attributes_of(layer: gpd.GeoDataFrame) -> pd.DataFrame:
    """Return all but the geometry, with distinct text names and types that Parquet can store."""
    table = pd.DataFrame(layer).drop(columns=layer.geometry.name)
    has_ids = any(table.index.names) or not pd.api.types.is_integer_dtype(table.index)
    ids = [name for name in table.index.names if name not in table.columns] if has_ids else []
    table = table.reset_index(drop=not ids, allow_duplicates=True)
    columns: dict[str, Any] = {}
    for name, values in table.items():
        own = "source_geometry" if name == "geometry" else str(name)
        columns[_free_name(own, list(columns))] = _storable(values)
    return pd.DataFrame(columns, index=table.index)


def rank_rows(attributes: pd.DataFrame) -> Ints:
    """Rank rows by their values, column by column; equal rows rank equal."""
    if attributes.columns.empty:
        return np.zeros(len(attributes), np.int64)
    groups = attributes.groupby(list(attributes.columns), dropna=False, observed=True)
    return groups.ngroup().to_numpy(np.int64)


def as_segments(attributes: pd.DataFrame, geometries: Shapes) -> tuple[gpd.GeoDataFrame, list[str]]:
    """Put `segment_id` before the attributes, and return notes on any that had to be renamed.

    The user's own `segment_id` serves as long as it tells every segment apart.
    """
    table = attributes.reset_index(drop=True)
    own = table.get("segment_id")
    usable = own is not None and own.is_unique and not own.hasnans
    ids = table.pop("segment_id") if usable else np.arange(1, len(table) + 1)
    notes = []
    for name in filter(_RESERVED.fullmatch, list(table.columns)):
        renamed = _free_name(f"source_{name}", list(table.columns))
        table = table.rename(columns={name: renamed})
        notes.append(f"The input's own column {name} is kept as {renamed}.")
    table.insert(0, "segment_id", ids)
    return gpd.GeoDataFrame(table, geometry=geometries, crs=WGS84), notes


def _free_name(name: str, taken: list[str]) -> str:
    while name.lower() in map(str.lower, taken):
        name += "_"
    return name


def _storable(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Turn lists, shapes and mixed types into text, as OSMnx columns need."""
    if values.dtype.name not in ("object", "geometry"):
        return values
    values = pd.Series(values.to_numpy(object), dtype=object)
    if pd.api.types.infer_dtype(values) in (
        "boolean",
        "integer",
        "floating",
        "mixed-integer-float",
    ):
        return pd.Series(pd.array(values.to_numpy()))
    return values.map(_text, na_action="ignore").astype("str")


def _text(value: object) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        return ";".join(map(str, sorted(value, key=str) if isinstance(value, set) else value))
    return str(value)
