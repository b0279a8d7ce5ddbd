"""The few changes to a zoning that would raise its modularity most.

A change takes the part of one zone that lies beyond a straight line. It gives that part to a
neighbour (a move) or makes it a zone (a split), or it gives the neighbour everything (a merge).
Changes are chosen on one half of the trips, and kept only if they also gain on the other.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from tripshed.core.arrays import Bools, Floats, Ints, Shapes
from tripshed.evidence.flows import Flows, chance_variance, end_shares, modularity_terms
from tripshed.evidence.structure import ERRORS_IN_INTERVAL, KEEPS_TRIPS
from tripshed.roads.zones import MAX_GAP_M
from tripshed.zoning.ends import ScoredTrips
from tripshed.zoning.measures import Estimate, containment_lead, modularity_lead

LEAST_GAIN = 0.001
NEW_ZONE = -1

_DIRECTIONS = np.array([(np.sin(turn), np.cos(turn)) for turn in np.arange(8) * np.pi / 4])
# Lines are tried at the tenths of a zone's trip ends.
_STEPS = 10
_MOST_ZONES = 60
_MOST_ENDS = 8_000
_MOST_OF_A_KIND = 3
_MOST_TRIED = 300
# A part that is moved must have this share of its outline along its new zone.
_LEAST_CONTACT = 0.1


class ZoneCut(NamedTuple):
    """The part of `zone` beyond `offset_m` in a direction goes to `to_zone`, for some `gain`."""

    gain: float
    zone: int
    to_zone: int
    direction: Floats
    offset_m: float

    @property
    def kind(self) -> str:
        """Which it is: "merge", "move" or "split"."""
        if self.to_zone == NEW_ZONE:
            return "split"
        return "move" if np.isfinite(self.offset_m) else "merge"

    def takes(self, points: Floats, zones: Ints) -> Bools:
        """Tell which of these ends change their zone."""
        taken = zones == self.zone
        taken[taken] = _along(points[taken], self.direction) >= self.offset_m
        return np.asarray(taken)


class Change(NamedTuple):
    """A cut that held on unseen trips, its part in metres, and the ends that lie in that part."""

    cut: ZoneCut
    part: shapely.Geometry
    origins: Bools
    destinations: Bools
    gain: Estimate
    containment_gain: float


def best_changes(flows: Flows, sample: ScoredTrips, polygons: Shapes, most: int) -> list[Change]:
    """Return up to `most` changes to different zones, by falling gain. Polygons are in metres."""
    if not (most and sample.first_half.any() and sample.second_half.any()):
        return []
    rows = np.flatnonzero(sample.second_half)
    before = Flows(flows.origin[rows], flows.dest[rows], sample.second_half[rows])
    cuts = _cuts(flows._replace(trips=sample.first_half), sample, polygons)
    changes = []
    for cut, part in _chosen(cuts, polygons, most):
        to_zone = len(polygons) if cut.to_zone == NEW_ZONE else cut.to_zone
        taken = cut.takes(sample.origins, flows.origin), cut.takes(sample.destinations, flows.dest)
        origin, dest = (np.where(at, to_zone, old) for at, old in zip(taken, flows, strict=False))
        after = Flows(origin[rows], dest[rows], before.trips)
        gain = modularity_lead(after, before)
        if _holds(gain, after):
            changes.append(Change(cut, part, *taken, gain, containment_lead(after, before).value))
    return sorted(changes, key=lambda change: -change.gain.value)


def _holds(gain: Estimate, after: Flows) -> bool:
    """Require a clear gain, and zones that beat chance: on noise, a merge can gain up to 0."""
    errors = KEEPS_TRIPS.standard_errors
    error = (gain.high - gain.value) / ERRORS_IN_INTERVAL
    beats_chance = modularity_terms(*after).sum() > errors * np.sqrt(chance_variance(*after))
    return bool(beats_chance and gain.value >= max(LEAST_GAIN, errors * error))


def _cuts(flows: Flows, sample: ScoredTrips, polygons: Shapes) -> list[ZoneCut]:
    """Return the cuts of the busiest zones that gain on these trips, the best first."""
    shares, seen = end_shares(*flows, len(polygons)), flows.trips > 0
    origin, dest, trips = flows.where(seen)
    own, other = np.append(origin, dest), np.append(dest, origin)
    points = np.concatenate([sample.origins[seen, :2], sample.destinations[seen, :2]])
    weights, tree = np.tile(trips / trips.sum(), 2), shapely.STRtree(polygons)
    cuts: list[ZoneCut] = []
    for zone in np.argsort(-shares, kind="stable")[: min(_MOST_ZONES, np.count_nonzero(shares))]:
        ends = np.flatnonzero(own == zone)
        ends = ends[:: -(-len(ends) // _MOST_ENDS)]
        near = np.sort(tree.query(polygons[zone], "dwithin", MAX_GAP_M))
        near = near[(near != zone) & (shares[near] > 0)]
        partners = points[(ends + len(trips)) % len(points)]
        scaled = weights[ends] * 2 * shares[zone] / weights[ends].sum()
        cuts += _cuts_of(int(zone), near, shares, points[ends], partners, other[ends], scaled)
    return sorted(cuts, key=lambda cut: -cut.gain)


def _cuts_of(
    zone: int,
    neighbours: Ints,
    shares: Floats,
    points: Floats,
    partners: Floats,
    partner_zones: Ints,
    weights: Floats,
) -> Iterator[ZoneCut]:
    """Yield the cuts of one zone that gain, given its trip ends and the other ends of those trips.

    A part with the share s of all ends leaves a zone with the share a for one with the share b.
    Modularity gains the trips that are now kept, less those now cut, less 2 s (b - a + s).
    """
    targets = np.append(neighbours, NEW_ZONE)
    slots = np.full(len(shares), len(neighbours))
    slots[neighbours] = np.arange(len(neighbours))
    slot, inside = slots[partner_zones], partner_zones == zone

    def beyond(step: Ints, weights: Floats, slot: Ints | int = 0, width: int = 1) -> Floats:
        table = np.bincount(step * width + slot, weights, _STEPS * width).reshape(_STEPS, width)
        return np.asarray(table[::-1].cumsum(axis=0)[::-1], float)

    for number, direction in enumerate(_DIRECTIONS):
        along = _along(points, direction)
        lines = np.sort(along)[np.arange(1, _STEPS) * len(along) // _STEPS]
        step = np.searchsorted(lines, along, "right")
        partner_step = np.searchsorted(lines, _along(partners[inside], direction), "right")
        kept = beyond(step, weights, slot, len(targets))
        part = kept.sum(axis=1, keepdims=True) / 2
        kept[:, -1] = 0
        both = np.minimum(step[inside], partner_step)
        internal = beyond(both, weights[inside]) / 2
        lost = beyond(step[inside], weights[inside]) - 2 * internal
        gains = kept - lost - 2 * part * (np.append(shares[neighbours], 0) - shares[zone] + part)
        # Halving a hot spot, such as an airport, would raise modularity too and help nobody. So a
        # move must gain mainly by keeping trips, and both parts of a split must beat chance.
        sound = kept - lost >= gains / 2
        rest = weights[inside].sum() / 2 - internal - lost
        sound[:, -1:] = (internal > part**2) & (rest > (shares[zone] - part) ** 2)
        # The first step is the whole zone, whatever the direction. Others take about half at most.
        sound[0] &= number == 0
        sound[1:] &= part[1:] <= 0.55 * shares[zone]
        offsets_m = np.append(-np.inf, lines)
        for row, column in np.argwhere(sound & (gains >= LEAST_GAIN)):
            yield ZoneCut(gains[row, column], zone, int(targets[column]), direction, offsets_m[row])


def _chosen(
    cuts: list[ZoneCut], polygons: Shapes, most: int
) -> Iterator[tuple[ZoneCut, shapely.Geometry]]:
    """Yield the best cuts that can be drawn and that share no zone, each with its part."""
    used: set[int] = set()
    kinds: Counter[str] = Counter()
    tried = 0
    for cut in cuts:
        if kinds.total() == most or tried == _MOST_TRIED:
            return
        zones = {cut.zone, cut.to_zone} - {NEW_ZONE}
        if used & zones or kinds[cut.kind] >= max(_MOST_OF_A_KIND, most // 2):
            continue
        tried += 1
        part = _part(polygons[cut.zone], cut)
        if part.area and (cut.kind == "split" or _adjoins(part, polygons[cut.to_zone], cut.kind)):
            used |= zones
            kinds[cut.kind] += 1
            yield cut, part


def _part(polygon: shapely.Geometry, cut: ZoneCut) -> shapely.Geometry:
    if cut.kind == "merge":
        return polygon
    middle, reach_m = shapely.get_coordinates(polygon.centroid)[0], 2 * polygon.envelope.length
    on_line = middle + (cut.offset_m - middle @ cut.direction) * cut.direction
    ray = shapely.LineString([on_line, on_line + reach_m * cut.direction])
    return polygon.intersection(ray.buffer(reach_m, cap_style="flat"))


def _adjoins(part: shapely.Geometry, zone: shapely.Geometry, kind: str) -> bool:
    """Tell whether two shapes share more than a corner."""
    contact_m = part.buffer(0).boundary.intersection(zone.buffer(MAX_GAP_M, quad_segs=1)).length
    return bool(contact_m > max(4 * MAX_GAP_M, _LEAST_CONTACT * part.length * (kind == "move")))


def _along(points: Floats, direction: Floats) -> Floats:
    return np.asarray(points[:, 0] * direction[0] + points[:, 1] * direction[1])
