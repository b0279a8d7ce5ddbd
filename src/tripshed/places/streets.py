"""The names of streets: at a position, at its nearest junction, and along a line."""

from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Floats, Ints, Shapes
from tripshed.places.cities import offsets_km
from tripshed.places.sources import AT_POINT_M, Anchor, Found, coded, tidy_names
from tripshed.roads.network import in_metres
from tripshed.roads.roads import Roads
from tripshed.roads.snapping import EdgeTree, index_lines, nearest_lines

# A shorter street has so few houses that its name is all but an address.
_SHORTEST_STREET_M = 400.0
_ON_STREET_M = 100.0
_ALONG_M = 20.0
_STEP_M = 10.0
# A line that only crosses a street is nearest to it for less than this.
_SHORTEST_RUN_M = 60.0


class Streets:
    """The roads that have a name, or else a route number, and are no private lane."""

    def __init__(self, roads: Roads) -> None:
        links = roads.links
        names = tidy_names(links["name"]).fillna(links["ref"].reset_index(drop=True))
        length_m = pd.Series(links["length_m"].to_numpy()).groupby(names).transform("sum")
        self._codes, self.names = coded(names.where(length_m >= _SHORTEST_STREET_M))
        self._roads = roads

    def find(self, lon: Floats, lat: Floats) -> Found:
        """Return the street that each position is on."""
        codes = self._nearest(*self._roads.projection.to_metres(lon, lat), _ON_STREET_M)
        return Found(self.names, codes, codes >= 0, streets=True)

    def anchor(self, code: int, lon: float, lat: float) -> Anchor:
        """Return the middle of the nearest segment of a street, and the way that it runs."""
        lines = self._roads.segments.geometry.to_numpy()[self._codes == code]
        line = lines[shapely.distance(lines, shapely.Point(lon, lat)).argmin()]
        spots = shapely.line_interpolate_point(line, [0, 0.5, 1], normalized=True)
        start, middle, end = shapely.get_coordinates(spots)
        east, north = offsets_km(*start, *end)
        return Anchor(middle[0], middle[1], (np.degrees(np.arctan2(north, east)) + 90) % 180 - 90)

    def junctions(self, lon: Floats, lat: Floats) -> list[str | None]:
        """Name the nearest meeting of two streets, as in "Market St at 4th St", if one is near."""
        x, y, pairs = self._junctions
        names: list[str | None] = []
        for east, north in zip(*self._roads.projection.to_metres(lon, lat), strict=True):
            distances_m = np.hypot(x - east, y - north)
            near = distances_m.min(initial=np.inf) <= AT_POINT_M
            names.append(pairs[distances_m.argmin()] if near else None)
        return names

    def along(self, lines: Shapes, most: int) -> list[list[str]]:
        """Return the streets that each WGS84 line runs along, the longest run first."""
        flat = shapely.segmentize(in_metres(lines, self._roads.projection), _STEP_M)
        parts, line = shapely.get_parts(flat, return_index=True)
        points, part = shapely.get_coordinates(parts, return_index=True)
        starts = np.flatnonzero(part[1:] == part[:-1])
        first, second = points[starts], points[starts + 1]
        x, y = (first + second).T / 2
        steps = pd.DataFrame(
            {
                "line": line[part[starts]],
                "street": self._nearest(x, y, _ALONG_M),
                "length_m": np.hypot(*(second - first).T),
            }
        )
        steps = steps[steps["street"] >= 0]
        # Each stretch counts alone, so that crossing a street several times is no run along it.
        stretch = steps[["line", "street"]].diff().any(axis=1).cumsum()
        steps = steps[steps.groupby(stretch)["length_m"].transform("sum") >= _SHORTEST_RUN_M]
        runs = steps.groupby(["line", "street"], as_index=False).sum()
        runs = (
            runs.sort_values("length_m", ascending=False, kind="stable").groupby("line").head(most)
        )
        streets: list[list[str]] = [[] for _ in lines]
        for row, street in zip(runs["line"], runs["street"], strict=True):
            streets[row].append(self.names[street])
        return streets

    def _nearest(self, x: Floats, y: Floats, reach_m: float) -> Ints:
        rows = nearest_lines(self._tree, x, y, reach_m)[0]
        return np.append(self._codes[self._codes >= 0], -1)[rows]

    @cached_property
    def _tree(self) -> EdgeTree:
        named = self._roads.segments.geometry.to_numpy()[self._codes >= 0]
        return index_lines(named, self._roads.projection)

    @cached_property
    def _junctions(self) -> tuple[Floats, Floats, list[str]]:
        """The x and y of each node where streets meet, and the names of its two longest."""
        links = self._roads.links.assign(street=self._codes)[self._codes >= 0]
        links["street_m"] = links.groupby("street")["length_m"].transform("sum")
        ends = links.melt(["street", "street_m"], ["from_node", "to_node"], value_name="node")
        ends = ends.drop_duplicates(["node", "street"])
        ends = ends.sort_values(["street_m", "street"], ascending=False)
        rank = ends.groupby("node").cumcount()
        pairs = ends[rank == 0].merge(ends[rank == 1], on="node")
        lon, lat = self._roads.nodes.to_numpy()[pairs["node"]].T
        streets = zip(pairs["street_x"], pairs["street_y"], strict=True)
        names = [f"{self.names[one]} at {self.names[other]}" for one, other in streets]
        return *self._roads.projection.to_metres(lon, lat), names
