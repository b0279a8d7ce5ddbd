"""Roads from GIS files, OpenStreetMap extracts and OSMnx graphs."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import osmium
import pandas as pd
import shapely

from tripshed.core.errors import InputError
from tripshed.core.projection import WGS84
from tripshed.io.files import OSM_SUFFIXES, files_behind, gis_damage_reported, local_path
from tripshed.io.layers import read_layer
from tripshed.roads.roads import Roads

Edge = tuple[Any, Any, Mapping[str, Any]]


def read_graphml(path: Path) -> gpd.GeoDataFrame:
    """Return a line for each edge of a GraphML file."""
    names: dict[str | None, str] = {}
    nodes, edges, graph = {}, [], {}
    with path.open("rb") as file:
        for _, element in ElementTree.iterparse(file):
            tag = element.tag.rpartition("}")[2]
            if tag == "key":
                names[element.get("id")] = element.get("attr.name", "")
            elif tag in ("node", "edge", "graph"):
                data = {names[key]: each.text for each in element if (key := each.get("key"))}
                if tag == "node":
                    nodes[element.get("id")] = data
                elif tag == "edge":
                    edges.append((element.get("source"), element.get("target"), data))
                else:
                    graph = data
                element.clear()
    return _edge_lines(nodes, edges, graph.get("crs"))


def is_graph(source: object) -> bool:
    """Tell a NetworkX graph by its parts, since tripshed does not depend on NetworkX."""
    return all(hasattr(source, part) for part in ("nodes", "edges", "graph"))


def read_graph(graph: Any) -> gpd.GeoDataFrame:
    """Return a line for each edge of a NetworkX graph."""
    return _edge_lines(graph.nodes, graph.edges(data=True), graph.graph.get("crs"))


def _edge_lines(
    nodes: Mapping[Any, Mapping[str, Any]], edges: Iterable[Edge], crs: object
) -> gpd.GeoDataFrame:
    """Give each edge its own geometry, or else a straight line between its nodes."""
    table = pd.DataFrame([{**data, "u": u, "v": v} for u, v, data in edges])
    if table.empty:
        raise ValueError("the graph has no edges")
    try:
        ends = [[(nodes[n]["x"], nodes[n]["y"]) for n in pair] for pair in table[["u", "v"]].values]
    except KeyError:
        raise ValueError("its nodes need an x and a y, as OSMnx gives them") from None
    lines = shapely.linestrings(np.array(ends, np.float64))
    if "geometry" in table:
        drawn = table.pop("geometry").dropna()
        lines[drawn.index] = [shapely.from_wkt(g) if isinstance(g, str) else g for g in drawn]
    return gpd.GeoDataFrame(table, geometry=lines, crs=crs)


_Points: TypeAlias = dict[int, tuple[float, float]]
_File: TypeAlias = osmium.io.File | osmium.io.FileBuffer

_LINKED = ("motorway", "trunk", "primary", "secondary", "tertiary")
_DRIVABLE = (
    *_LINKED,
    *(f"{kind}_link" for kind in _LINKED),
    *("unclassified", "residential", "living_street", "road", "service"),
)
_NOT_STREETS = ("parking_aisle", "parking", "driveway", "drive-through", "emergency_access")
# From the most particular to the most general: the first that a way has decides.
_ACCESS_TAGS = ("taxi", "psv", "motorcar", "motor_vehicle", "vehicle", "access")
_KEPT_TAGS = ("name", "highway", "ref", "oneway", "lanes", "maxspeed", "bridge", "tunnel")


def read_osm(path: Path) -> gpd.GeoDataFrame:
    """Return a line for each way that a taxi may use, with its `osmid` and main tags."""
    file = _opened(path)
    ways = (
        osmium.FileProcessor(file, osmium.osm.WAY)
        .with_filter(osmium.filter.TagFilter(*(("highway", kind) for kind in _DRIVABLE)))
        .with_filter(_node_locations(file))
    )
    factory = osmium.geom.WKBFactory()
    new_nodes = cache(lambda: _nodes_not_uploaded(file))
    rows = []
    shapes: list[str | None] = []
    for way in ways:
        if isinstance(way, osmium.osm.Way) and _open_to_taxis(way.tags):
            rows.append((way.id, *map(way.tags.get, _KEPT_TAGS)))
            try:
                shapes.append(factory.create_linestring(way.nodes))
            except (osmium.InvalidLocationError, RuntimeError):
                shapes.append(_stretches_wkb(way, new_nodes))
    if not any(shapes):
        raise InputError(
            f"{path} has no drivable way with its nodes. "
            "Pass --roads an extract that has both the highways and their nodes."
        )
    table = pd.DataFrame(rows, columns=["osmid", *_KEPT_TAGS])
    return gpd.GeoDataFrame(table, geometry=shapely.from_wkb(np.array(shapes, object)), crs=WGS84)


def _opened(path: Path) -> _File:
    form = next(suffix for suffix in OSM_SUFFIXES if path.name.lower().endswith(suffix))[1:]
    if str(path).isascii():
        return osmium.io.File(str(path), form)
    # On Windows, Osmium can open no path with other letters.
    return osmium.io.FileBuffer(path.read_bytes(), form)


def _open_to_taxis(tags: osmium.osm.TagList) -> bool:
    access = next(filter(None, map(tags.get, _ACCESS_TAGS)), "yes")
    is_street = tags.get("area") != "yes" and tags.get("service") not in _NOT_STREETS
    return is_street and access not in ("no", "private")


def _node_locations(file: _File) -> osmium.NodeLocationsForWays:
    """Index the nodes in a pass of their own, since Overpass lists them after the ways."""
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    with osmium.io.Reader(file, osmium.osm.NODE) as nodes:
        osmium.apply(nodes, locations)
    return locations


def _nodes_not_uploaded(file: _File) -> _Points:
    """Return the nodes drawn in an editor, whose negative ids the index does not hold."""
    return {
        node.id: (node.lon, node.lat)
        for node in osmium.FileProcessor(file, osmium.osm.NODE)
        if isinstance(node, osmium.osm.Node) and node.id < 0
    }


def _stretches_wkb(way: osmium.osm.Way, new_nodes: Callable[[], _Points]) -> str | None:
    """Return the way as hexadecimal WKB, broken where the extract lacks its nodes."""
    stretches: list[list[tuple[float, float]]] = [[]]
    for node in way.nodes:
        if node.location.valid():
            stretches[-1].append((node.lon, node.lat))
        elif node.ref < 0 and node.ref in new_nodes():
            stretches[-1].append(new_nodes()[node.ref])
        else:
            stretches.append([])
    lines = [stretch for stretch in stretches if len(stretch) > 1]
    return str(shapely.MultiLineString(lines).wkb_hex) if lines else None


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
        if is_graph(source):
            lines = read_graph(source)
        elif name.lower().endswith(".graphml"):
            lines = read_graphml(local_path(source, "roads"))
        elif name.lower().endswith(OSM_SUFFIXES):
            lines = read_osm(local_path(source, "roads"))
        else:
            return None
    lines.attrs["source"] = name
    return lines
