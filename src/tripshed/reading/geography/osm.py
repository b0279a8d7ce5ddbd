"""The drivable ways of an OpenStreetMap extract."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeAlias

import geopandas as gpd
import numpy as np
import osmium
import pandas as pd
import shapely

from tripshed.core.errors import InputError
from tripshed.core.projection import WGS84
from tripshed.reading.files.suffixes import OSM_SUFFIXES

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
