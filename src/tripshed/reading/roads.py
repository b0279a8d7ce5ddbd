"""Roads from any source."""

import os
from dataclasses import replace
from typing import Any

import geopandas as gpd

from tripshed.reading.files.damage import gis_damage_reported
from tripshed.reading.files.paths import files_behind, local_path
from tripshed.reading.files.suffixes import OSM_SUFFIXES
from tripshed.reading.geography import graphml, osm
from tripshed.reading.geography.layers import read_layer
from tripshed.roads.roads import Roads


def read_roads(
    source: Any, *, crs: object = None, datum: str | None = None, encoding: str | None = None
) -> Roads:
    """Read road centre lines and cut them into segments.

    Args:
        source: An OpenStreetMap extract (`.osm.pbf`, `.osm`), an OSMnx graph or its GraphML file,
            a GeoDataFrame, or a Shapefile, GeoPackage, GeoJSON or GeoParquet file, which may be
            in a zip or folder. One layer of several is named as `city.gpkg/roads`.
        crs: The coordinate system, in place of what the source says.
        datum: `wgs84`, `gcj02` or `bd09`.
        encoding: The encoding of the text in a Shapefile or GeoJSON.
    """
    surveyed = _surveyed_lines(source)
    lines = read_layer(
        source if surveyed is None else surveyed,
        crs=crs,
        datum=datum,
        encoding=encoding,
        role="roads",
        shape="line",
    )
    roads = Roads.from_lines(lines, surveyed=surveyed is not None)
    return replace(roads, input_files=files_behind(source))


def _surveyed_lines(source: Any) -> gpd.GeoDataFrame | None:
    """Read a source that states its junctions. Return None for one that only draws them."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the road graph"
    with gis_damage_reported(name):
        if graphml.is_graph(source):
            lines = graphml.read_graph(source)
        elif name.lower().endswith(".graphml"):
            lines = graphml.read_graphml(local_path(source, "roads"))
        elif name.lower().endswith(OSM_SUFFIXES):
            lines = osm.read_osm(local_path(source, "roads"))
        else:
            return None
    lines.attrs["source"] = name
    return lines
