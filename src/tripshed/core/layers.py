"""A user's layer or table, as messages name it and as the check for another city takes it."""

import geopandas as gpd
import pandas as pd
import shapely

from tripshed.core.places import Place


def named(role: str, table: pd.DataFrame) -> str:
    """Write "the plan in plan.shp", or just "the plan" for a table that came from no file."""
    source = table.attrs.get("account", {}).get("source")
    return f"{role} in {source}" if source else role


def place_of(role: str, layer: gpd.GeoDataFrame) -> Place:
    """Return where a WGS84 layer lies."""
    return Place(named(role, layer), *shapely.get_coordinates(layer.geometry.to_numpy()).T)
