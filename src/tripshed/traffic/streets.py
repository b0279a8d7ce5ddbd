"""Grouping links into the two directions of each street, by the roads alone."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Floats, Ints
from tripshed.core.components import components
from tripshed.roads.roads import Roads

# Segments of one name are one street across gaps of about half this.
_CELL_M = 1000
# A road without a name goes on through a junction where it turns by less than 30°.
_STRAIGHT_ON = np.cos(np.radians(30))
_HEADINGS = np.array(["eastbound", "westbound", "northbound", "southbound"])


class Streets(NamedTuple):
    """The street of each row of `Roads.edges`, from 0, and each street's `name` and `heading`."""

    of_edge: Ints
    table: pd.DataFrame

    @classmethod
    def of(cls, roads: Roads) -> Self:
        """Join nearby segments of one name, and unnamed segments that run straight on."""
        names = street_names(roads.links)
        nodes = np.column_stack(
            roads.projection.to_metres(*roads.nodes[["lon", "lat"]].to_numpy().T)
        )
        ends = roads.links[["from_node", "to_node"]].to_numpy()
        pairs = np.hstack([_namesakes(names, nodes[ends]), _continuations(roads, names)])
        road = components(pairs[0], pairs[1], len(names))

        edges = roads.edges
        segment = edges["segment"].to_numpy()
        chords = nodes[edges["to_node"]] - nodes[edges["from_node"]]
        heading = _headings(road[segment], chords[:, 0] + 1j * chords[:, 1])
        key = road[segment].astype(np.int64) * len(_HEADINGS) + heading
        _, first, of_edge = np.unique(key, return_index=True, return_inverse=True)
        table = pd.DataFrame(
            {
                "street_id": np.arange(len(first)) + 1,
                "name": names.array[segment[first]],
                "heading": _HEADINGS[heading[first]],
                "length_m": np.bincount(of_edge, edges["length_m"]),
            }
        )
        return cls(of_edge, table)


def street_names(links: pd.DataFrame) -> "pd.Series[str]":
    """Return each row's name, or else its road number."""
    names, numbers = (links[column].astype("str").replace("", None) for column in ("name", "ref"))
    return names.fillna(numbers)


def cross_streets(roads: Roads, edges: Ints) -> "pd.Series[str]":
    """Return the name of another street at either end of each of these edges, if there is one."""
    names = street_names(roads.links)
    ends = ("to_node", "from_node")
    named = pd.concat(pd.DataFrame({"node": roads.links[end], "other": names}) for end in ends)
    own = roads.edges.iloc[edges].reset_index(drop=True)
    own = own.assign(own=names.array[own["segment"].to_numpy()], row=own.index)
    met = own.melt(["row", "own"], list(ends), value_name="node").merge(named.dropna(), on="node")
    return met[met["other"] != met["own"]].groupby("row")["other"].first().reindex(own.index)


def _namesakes(names: "pd.Series[str]", ends: Floats) -> Ints:
    """Pair the segments of one name that have an end in one cell, on two staggered grids."""
    segment = np.repeat(np.flatnonzero(names.notna()), 2)
    name, points = pd.factorize(names)[0][segment], ends[segment[::2]].reshape(-1, 2)
    pairs = []
    for shift in (0, 0.5):
        cells = np.floor(points / _CELL_M + shift).T
        first = pd.Series(segment).groupby([name, *cells]).transform("first")
        pairs.append([segment, first.to_numpy(np.int64)])
    return np.hstack(pairs)


def _continuations(roads: Roads, names: "pd.Series[str]") -> Ints:
    """Pair the unnamed segments that are each other's straightest way on through a junction."""
    unnamed = np.flatnonzero(names.isna())
    lines = roads.segments.geometry.to_numpy()[unnamed]

    def vertex(index: int) -> Floats:
        lon, lat = shapely.get_coordinates(shapely.get_point(lines, index)).T
        return np.array(roads.projection.to_metres(lon, lat))

    east, north = np.hstack([vertex(1) - vertex(0), vertex(-2) - vertex(-1)])
    ends = pd.DataFrame(
        {
            "node": roads.links[["from_node", "to_node"]].to_numpy()[unnamed].T.ravel(),
            "segment": np.tile(unnamed, 2),
            "angle": np.arctan2(north, east),
        }
    )
    met = ends.merge(ends, on="node")
    met["straightness"] = -np.cos(met["angle_x"] - met["angle_y"])
    met = met[met["straightness"] > _STRAIGHT_ON]
    met = met.sort_values("straightness", ascending=False, kind="stable")
    best = ~met.duplicated(["node", "segment_x"]) & ~met.duplicated(["node", "segment_y"])
    return np.asarray(met.loc[best, ["segment_x", "segment_y"]], np.int64).T


def _headings(road: Ints, chords: np.typing.NDArray[np.complex128]) -> Ints:
    """Return the place in `_HEADINGS` of each edge, by the way it runs along its road's axis."""
    # Doubling the angles makes the two directions of a road agree.
    doubled = np.abs(chords) * np.exp(2j * np.angle(chords))
    axis = np.angle(np.bincount(road, doubled.real) + 1j * np.bincount(road, doubled.imag)) / 2
    north_south = np.abs(axis) > np.pi / 4
    axis = np.where(north_south, axis % np.pi, axis)
    against = (chords * np.exp(-1j * axis[road])).real < 0
    return np.asarray(2 * north_south[road] + against)
