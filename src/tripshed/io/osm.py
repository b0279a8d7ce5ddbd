"""OpenStreetMap extracts, and which lines are roads in them and in layers made from them."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import geopandas as gpd
import numpy as np
import osmium
import pandas as pd
import shapely

from tripshed.core.errors import InputError
from tripshed.core.projection import WGS84
from tripshed.io.files import OSM_SUFFIXES

_Points: TypeAlias = dict[int, tuple[float, float]]
_File: TypeAlias = osmium.io.File | osmium.io.FileBuffer

NOT_A_ROAD, CLOSED = "not_a_road", "closed_to_taxis"

_LINKED = ("motorway", "trunk", "primary", "secondary", "tertiary")
_DRIVABLE = {
    *_LINKED,
    *(f"{kind}_link" for kind in _LINKED),
    *("unclassified", "residential", "living_street", "road", "service"),
}
# These are roads only where a tag lets taxis in.
_RESTRICTED = {"pedestrian", "busway", "track", *(f"track_grade{grade}" for grade in "12345")}
_NEVER_DRIVABLE = {
    *("footway", "path", "steps", "cycleway", "bridleway", "corridor", "platform", "elevator"),
    *("sidewalk", "crosswalk", "construction", "proposed", "raceway", "bus_guideway"),
    *("rail", "light_rail", "subway", "tram", "monorail", "funicular", "narrow_gauge"),
    *("standard_gauge", "water", "river", "stream", "canal", "drain", "ditch", "ferry"),
}
_CLASSES = _DRIVABLE | _RESTRICTED | _NEVER_DRIVABLE
_OTHER_CLASS = rf"\b({'|'.join(sorted(_CLASSES - _DRIVABLE))})\b"
_NOT_STREETS = ("parking_aisle", "parking", "driveway", "drive-through", "emergency_access")

# From the most particular to the most general: the first that a way has decides.
_TAXI_TAGS = ("taxi", "psv")
_ACCESS_TAGS = (*_TAXI_TAGS, "motorcar", "motor_vehicle", "vehicle", "access")
_ONEWAY_TAGS = (*(f"oneway:{tag}" for tag in _ACCESS_TAGS[:-1]), "oneway")
# These values keep a way for other traffic, or for none.
_NO_ACCESS = {
    *("no", "private", "emergency", "agricultural", "forestry", "delivery"),
    *("bus", "military", "official", "permit"),
}
# Not cities, which are too large to name a part of, nor farms and hamlets, which are addresses.
_PLACE_KINDS = ("town", "village", "suburb", "quarter", "neighbourhood")
_KEPT_TAGS = (
    "name",
    "highway",
    "ref",
    "oneway",
    "lanes",
    "maxspeed",
    "bridge",
    "tunnel",
    "junction",
)


def why_left_out(tags: Mapping[str, str] | osmium.osm.TagList) -> str | None:
    """Return `NOT_A_ROAD` or `CLOSED` for a way that a taxi cannot use, and otherwise None."""
    kind = tags.get("highway")
    if tags.get("area") == "yes" or not (kind in _DRIVABLE or kind in _RESTRICTED):
        return NOT_A_ROAD
    if _first_tag(tags, _TAXI_TAGS) in ("yes", "designated"):
        return None
    if kind in _RESTRICTED or tags.get("service") in _NOT_STREETS:
        return NOT_A_ROAD
    access = _first_tag(tags, _ACCESS_TAGS) or "yes"
    return CLOSED if {each.strip() for each in access.split(";")} <= _NO_ACCESS else None


def _first_tag(tags: Mapping[str, str] | osmium.osm.TagList, keys: tuple[str, ...]) -> str | None:
    return next(filter(None, map(tags.get, keys)), None)


def rows_left_out(table: pd.DataFrame, *, check_access: bool) -> "pd.Series[Any]":
    """Apply `why_left_out` to each row of a layer that has OpenStreetMap's classes."""
    kinds = _classes(table)
    if kinds is None:
        return pd.Series(None, table.index, dtype=object)
    keys = ["area", "service", *(_ACCESS_TAGS if check_access else ())]
    tags = table.filter(keys).astype("str").assign(highway=kinds).fillna("")
    distinct = tags.drop_duplicates()
    reasons = [
        why_left_out(dict(zip(tags.columns, row, strict=True))) for row in distinct.to_numpy()
    ]
    judged = tags.merge(distinct.assign(reason=np.array(reasons, object)), how="left")
    return judged["reason"].set_axis(table.index)


def _classes(table: pd.DataFrame) -> "pd.Series[str] | None":
    """Return each row's class, from any columns that mostly hold OpenStreetMap's classes."""
    kinds = None
    for name in table.columns[table.dtypes == "str"]:
        values = table[name]
        counts = values.value_counts()
        known = counts[counts.index.isin(_CLASSES)]
        # A street's railway=tram or cycleway=track tag is no class: it never names a road.
        is_class = name in ("highway", "fclass", "subtype") or known.index.isin(_DRIVABLE).any()
        if is_class and known.sum() > counts.sum() / 2:
            kinds = pd.Series("road", table.index) if kinds is None else kinds
            # An edge that OSMnx merged from several ways lists all their classes.
            other = values.str.extract(_OTHER_CLASS, expand=False)
            kinds = kinds.mask(other.notna(), other)
    if (
        kinds is not None
        and "highway" in table
        and table.columns.isin(["waterway", "railway", "other_tags"]).any()
    ):
        return kinds.where(table["highway"].notna(), "")
    return kinds


def with_osm_tags(layer: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Add a column for each tag that Overture nests, or that GDAL packs into `other_tags`."""
    tags: dict[str, Any] = {}
    if "other_tags" in layer:
        packed = layer["other_tags"].astype("str")
        for key in (*_KEPT_TAGS, *_ACCESS_TAGS, "area", "service"):
            values = packed.str.extract(f'"{key}"=>"([^"]*)"', expand=False)
            if key == "oneway" or values.notna().any():
                tags[key] = values
    elif "subtype" in layer and "class" in layer:
        nested = layer.filter(["names", "access_restrictions", "speed_limits", "subclass"])
        rows = pd.DataFrame(nested).to_dict("records")
        found = pd.DataFrame(map(_overture_tags, rows), index=layer.index)
        tags = {key: found[key] for key in found.columns}
    return layer.assign(**{key: values for key, values in tags.items() if key not in layer})


def _overture_tags(row: Mapping[Any, Any]) -> dict[str, str | None]:
    """Translate the rules that hold for cars, always and along the whole segment."""
    names = _nested(row.get("names"))
    tags = {"name": names.get("primary") if isinstance(names, dict) else None}
    if row.get("subclass") in _NOT_STREETS:
        tags["service"] = row["subclass"]
    for rule in _nested(row.get("speed_limits")):
        if limit := rule.get("max_speed"):
            tags.setdefault("maxspeed", f"{limit['value']} {limit['unit']}")
    # Of the rules that apply, the last decides.
    is_open = {"forward": True, "backward": True}
    for rule in _nested(row.get("access_restrictions")):
        when = {key: value for key, value in (rule.get("when") or {}).items() if value is not None}
        for_cars = {"vehicle", "motor_vehicle", "car"} & set(when.pop("mode", ["car"]))
        headings = [when.pop("heading")] if "heading" in when else list(is_open)
        allowed = rule.get("access_type") != "denied"
        if "as_private" in when.get("recognized", ()) and allowed:
            when, allowed = {}, False
        if allowed and "at_destination" in when.get("using", ()) and not any(is_open.values()):
            when = {}
        if for_cars and not when and rule.get("between") is None:
            is_open |= dict.fromkeys(headings, allowed)
    if not any(is_open.values()):
        tags["access"] = "no"
    elif not all(is_open.values()):
        tags["oneway"] = "yes" if is_open["forward"] else "-1"
    return tags


def _nested(value: Any) -> Any:
    """Return a list or mapping that a flat format may hold as JSON. A blank is an empty list."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        return json.loads(value)
    return value if isinstance(value, list | dict | np.ndarray) else []


def read_osm(path: Path) -> tuple[gpd.GeoDataFrame, Counter[str]]:
    """Return each way that a taxi may use, with its `osmid` and main tags, and count the rest."""
    file = _opened(path)
    ways = (
        osmium.FileProcessor(file, osmium.osm.WAY)
        .with_filter(osmium.filter.KeyFilter("highway"))
        .with_filter(_node_locations(file))
    )
    factory = osmium.geom.WKBFactory()
    new_nodes = cache(lambda: _nodes_not_uploaded(file))
    rows, oneway = [], []
    shapes: list[str | None] = []
    left_out: Counter[str] = Counter()
    for way in ways:
        if not isinstance(way, osmium.osm.Way):
            continue
        if reason := why_left_out(way.tags):
            left_out[reason] += 1
            continue
        rows.append((way.id, *map(way.tags.get, _KEPT_TAGS)))
        oneway.append(_first_tag(way.tags, _ONEWAY_TAGS))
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
    table["oneway"] = pd.Series(oneway, dtype="str")
    lines = shapely.from_wkb(np.array(shapes, object))
    return gpd.GeoDataFrame(table, geometry=lines, crs=WGS84), left_out


def read_osm_places(path: Path) -> gpd.GeoDataFrame:
    """Return the `name` and point of each town, suburb and neighbourhood."""
    kinds = osmium.filter.TagFilter(*(("place", kind) for kind in _PLACE_KINDS))
    nodes = osmium.FileProcessor(_opened(path), osmium.osm.NODE).with_filter(kinds)
    rows = [
        (node.tags["name"], shapely.Point(node.lon, node.lat))
        for node in nodes
        if isinstance(node, osmium.osm.Node) and "name" in node.tags and node.location.valid()
    ]
    return gpd.GeoDataFrame(rows, columns=["name", "geometry"], geometry="geometry", crs=WGS84)


def _opened(path: Path) -> _File:
    form = next(suffix for suffix in OSM_SUFFIXES if path.name.lower().endswith(suffix))[1:]
    if str(path).isascii():
        return osmium.io.File(str(path), form)
    # On Windows, Osmium can open no path with other letters.
    return osmium.io.FileBuffer(path.read_bytes(), form)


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
