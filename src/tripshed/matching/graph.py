"""The directed edges and the turns between them, with what each costs to drive.

Costs are in metres. A metre of a busy road costs 1, and a metre of a quiet road costs more.
"""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from tripshed.core.arrays import Floats, Ints
from tripshed.roads.roads import Roads
from tripshed.trips.paths import runs

# A structured array. Kernels read a row's fields together, so they lie together in memory.
Records: TypeAlias = NDArray[Any]

# `x` and `y` are of the edge's end. `twin` is the other direction of its segment, or -1.
EDGE = np.dtype(
    [
        ("x", "f4"),
        ("y", "f4"),
        ("length_m", "f4"),
        ("cost_per_m", "f4"),
        ("first_turn", "i4"),
        ("stop_turn", "i4"),
        ("twin", "i4"),
    ]
)
TURN = np.dtype([("edge", "i4"), ("cost", "f4")])

RIGHT_ANGLE_COST = 60.0
U_TURN_COST = 200.0
# Many files draw a junction where a road passes over a motorway. No ramp joins at such an angle.
MOTORWAY_TURN_COST = 600.0
SHARPEST_RAMP_DEGREES = 45
MOTORWAY_KPH = 90
# What a metre costs more on a road with e times fewer trips than a busy one.
QUIET_ROAD_COST = 0.08
# What a turn costs more if e times fewer drivers take it.
RARE_TURN_COST = 45.0
# Counts are smoothed with so many trips, so that a few trips hardly change a cost.
PRIOR_TRIPS = 5.0


class Vertices(NamedTuple):
    """Segment `i` is drawn through the vertices `first[i]:first[i + 1]`.

    Attributes:
        x: Metres east of `corner`, which single precision holds to a centimetre.
        y: Metres north of it.
        along_m: The distance from the first vertex of the segment.
    """

    first: Ints
    lon: Floats
    lat: Floats
    x: Floats
    y: Floats
    along_m: Floats
    corner: tuple[float, float]

    @classmethod
    def of(cls, roads: Roads) -> "Vertices":
        """Measure the lines of the roads."""
        points, segment = shapely.get_coordinates(roads.segments.geometry, return_index=True)
        lon, lat = np.ascontiguousarray(points.T)
        x, y = roads.projection.to_metres(lon, lat)
        first = np.searchsorted(segment, np.arange(len(roads) + 1))
        along_m = np.concatenate([[0], np.cumsum(np.hypot(np.diff(x), np.diff(y)))])
        along_m -= along_m[first[segment]]
        corner = float(x.min()), float(y.min())
        return cls(first, lon, lat, x - corner[0], y - corner[1], along_m, corner)


class TurnGraph(NamedTuple):
    """The network as the search sees it.

    Attributes:
        edges: An `EDGE` for each row of `roads.edges`.
        turns: Each edge's `TURN`s, edge by edge: the next edge, and the cost of turning into it.
        directions: For each segment, its edge as drawn and its reversed edge, or -1.
    """

    edges: Records
    turns: Records
    directions: Ints

    @classmethod
    def of(cls, roads: Roads, vertices: Vertices) -> "TurnGraph":
        """Build the graph in which every metre costs the same, and a turn costs by its angle."""
        table = roads.edges
        segment, backward = table["segment"].to_numpy(), table["reversed"].to_numpy(np.int64)
        directions = np.full((len(roads), 2), -1, np.int32)
        directions[segment, backward] = np.arange(len(table))

        ends = np.array([vertices.first[segment], vertices.first[segment + 1] - 1])
        start, end = np.where(backward, ends[::-1], ends)
        points, onward = vertices.x + 1j * vertices.y, 1 - 2 * backward
        heading_in = np.angle(points[start + onward] - points[start])
        heading_out = np.angle(points[end] - points[end - onward])

        first_out = np.searchsorted(table["from_node"], table["to_node"])
        ways_out = np.searchsorted(table["from_node"], table["to_node"], "right") - first_out
        edges = np.empty(len(table), EDGE)
        edges["x"], edges["y"] = vertices.x[end], vertices.y[end]
        edges["length_m"], edges["cost_per_m"] = table["length_m"], 1
        edges["stop_turn"] = np.cumsum(ways_out)
        edges["first_turn"] = edges["stop_turn"] - ways_out
        edges["twin"] = directions[segment, 1 - backward]

        before, after = np.repeat(np.arange(len(table)), ways_out), runs(first_out, ways_out)
        cosine = np.cos(heading_in[after] - heading_out[before])
        motorway = (edges["twin"] < 0) & (
            (table["road_class"] == "motorway") | (table["speed_limit_kph"] >= MOTORWAY_KPH)
        ).to_numpy(bool, na_value=False)
        sharp = cosine < np.cos(np.radians(SHARPEST_RAMP_DEGREES))
        turns = np.empty(len(after), TURN)
        turns["edge"] = after
        turns["cost"] = np.select(
            [after == edges["twin"][before], sharp & (motorway[before] | motorway[after])],
            [U_TURN_COST, MOTORWAY_TURN_COST],
            RIGHT_ANGLE_COST * (1 - cosine),
        )
        return cls(edges, turns, directions)

    def learnt_from(self, before: Ints, after: Ints) -> Self:
        """Return the graph in which roads and turns cost more the less they are used.

        The commonest way on from each edge is free, unless it is a U-turn.

        Args:
            before: For each time that a trip passed a junction, the edge that it came by.
            after: The edge that it left by.
        """
        edges, turns = self.edges.copy(), self.turns.copy()
        # An edge's turns lead to consecutive edges.
        first_turn = edges["first_turn"][before]
        taken = np.bincount(first_turn + after - turns["edge"][first_turn], minlength=len(turns))
        owner = np.repeat(np.arange(len(edges)), edges["stop_turn"] - edges["first_turn"])
        trips = np.bincount(before, minlength=len(edges))

        busy = np.quantile(trips[before], 0.5) if len(before) else 0
        quietness = np.log((busy + PRIOR_TRIPS) / (trips + PRIOR_TRIPS))
        edges["cost_per_m"] = 1 + QUIET_ROAD_COST * np.maximum(quietness, 0)

        prior = np.exp(-turns["cost"] / RARE_TURN_COST)
        weight = taken + PRIOR_TRIPS * prior / np.bincount(owner, prior)[owner]
        commonest = np.zeros(len(edges))
        np.maximum.at(commonest, owner, weight)
        turns["cost"] = RARE_TURN_COST * np.log(commonest[owner] / weight)
        turns["cost"][turns["edge"] == edges["twin"][owner]] += RIGHT_ANGLE_COST
        return self._replace(edges=edges, turns=turns)
