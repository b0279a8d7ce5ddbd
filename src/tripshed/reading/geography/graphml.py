"""Street graphs as OSMnx makes them, in memory or saved as GraphML."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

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
