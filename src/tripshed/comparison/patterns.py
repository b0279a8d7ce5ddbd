"""Travel patterns over time.

Periods share no trips, so each period's patterns are extended to the trips of both, by nearest
neighbour. Every trip then has a label before and a label after, and the two periods are compared
by how their trips spread over those pairs. How finely a period happened to be clustered, which
depends on its size, moves the trips of both alike and cannot pass for change.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.comparison.matching import Event, Evidence, Kind, Overlaps, Overlay, Series
from tripshed.core.arrays import Bools, Floats, Ints, ratio
from tripshed.core.partitions import contingency
from tripshed.core.projection import Projection
from tripshed.patterns.distance import (
    DIRECTION,
    END,
    POINTS,
    START,
    Metric,
    Weights,
    mean_direction,
    outline_tracks,
    spaced_points,
)
from tripshed.patterns.findings import Patterns
from tripshed.patterns.neighbours import nearest_tracks
from tripshed.trips.paths import Paths

MOST_TRIPS = 20_000
# A pattern reaches this many times as far as nine in ten of its trips lie from their neighbours.
_REACH = 2.0
# Periods with less of their hours in common than this are compared by route and direction alone.
_SAME_HOURS = 0.5

_HALVINGS = 300
_DEVIATIONS = 3.3
_OVERALL_FLOOR, _LOCAL_FLOOR = 0.02, 0.1
_TREND = {Kind.GREW: 1, Kind.APPEARED: 1, Kind.SHRANK: -1, Kind.VANISHED: -1}


class _Sample(NamedTuple):
    """Some of a period's trips: (trip, x or y, point) in metres, start hours and patterns."""

    points: Floats
    hours: Floats
    labels: Ints

    @classmethod
    def of(cls, found: Patterns, projection: Projection) -> Self:
        trips = found.trips[found.trips["direction_deg"].notna()]
        trips = trips.sample(min(len(trips), MOST_TRIPS), random_state=0)
        places, owner = shapely.get_coordinates(trips.geometry.to_numpy(), return_index=True)
        points = spaced_points(Paths.of_sizes(np.bincount(owner), *places.T), projection, POINTS)
        return cls(points, trips["start_hour"].to_numpy(), trips["pattern"].to_numpy())

    def by_hour(self) -> Floats:
        trips, _ = np.histogram(self.hours[~np.isnan(self.hours)], np.arange(25))
        return np.asarray(trips / len(self.hours))


@dataclass(frozen=True)
class TripOverlay(Overlay):
    """How two periods' trips spread over the `pairs` of labels.

    Attributes:
        periods: The share of each period's trips in each pair, as (before or after, pair).
        halves: The same for random halves, as (one half or the other, halving, pair). They have
            the mix of both periods together and the size of the smaller.
    """

    periods: Floats
    halves: Floats

    @classmethod
    def of(cls, counts: Ints) -> Self:
        """Build from the trips by (period, label before, label after)."""
        totals = counts.sum(axis=(1, 2))
        shares = counts / totals[:, None, None]
        shared = shares.mean(axis=0)
        held, half = shared > 0, max(int(totals.min()) // 2, 1)
        halves = np.random.default_rng(0).multinomial(half, shared[held], (2, _HALVINGS))
        return cls(Overlaps(shared), shares[:, held], halves / half)

    def shares(self, event: Event) -> tuple[float, float]:
        """Return the share of each period's trips that follow any of the event's patterns."""
        before, after = self.periods[:, self.pairs(event)].sum(axis=1)
        return float(before), float(after)

    def evidence(self, event: Event | None) -> Evidence:
        """Measure a change of size by the trips' share, and any other by how they spread."""
        pairs = self.pairs(event)
        periods, halves = self.periods[:, pairs], self.halves[:, :, pairs]
        if event and event.kind in _TREND:
            difference = max(_TREND[event.kind] * float(_growth(periods)), 0.0)
            chance = np.abs(_growth(halves))
        else:
            difference, chance = float(_total_variation(periods)), _total_variation(halves)
        floor = _LOCAL_FLOOR if event else _OVERALL_FLOOR
        threshold = np.clip(chance.mean() + _DEVIATIONS * chance.std(), floor, 1)
        return Evidence(difference, float(chance.mean()), float(threshold))


class PatternSeries(Series[Patterns]):
    """Patterns of one city, compared trip by trip, whatever the settings that found them."""

    def __init__(self, found: Mapping[str, Patterns]) -> None:
        super().__init__(found)
        lon, lat, *_ = next(iter(found.values())).trips.bounds.to_numpy().T
        projection = Projection.around(lon, lat)
        self._samples = {period: _Sample.of(each, projection) for period, each in found.items()}

    def groups(self, period: str) -> gpd.GeoDataFrame:
        """Return the patterns with their typical routes."""
        found = self.found[period]
        table = found.routes[["pattern", "geometry"]].merge(found.patterns, on="pattern")
        name = [
            f"{metres / 1000:.1f} km {heading}"
            for metres, heading in zip(table["distance_m"], table["heading"], strict=True)
        ]
        return table.assign(label=table["pattern"], name=pd.array(name, "str"), size=table["trips"])

    def _lay_over(self, before: str, after: str) -> Overlay:
        one, other = self._samples[before], self._samples[after]
        points = np.concatenate([one.points, other.points])
        tracks = outline_tracks(points)
        tracks[:, START] = tracks[:, END] = np.nan_to_num(np.append(one.hours, other.hours)) / 24
        tracks[:, DIRECTION] = mean_direction(points)
        timed = np.minimum(one.by_hour(), other.by_hour()).sum() >= _SAME_HOURS
        period = np.repeat([0, 1], [len(one.labels), len(other.labels)])
        labels = [
            _extend(sample.labels, tracks, period == which, _metric(self.found[name], timed=timed))
            for which, (name, sample) in enumerate([(before, one), (after, other)])
        ]
        sizes = [len(self.found[name].patterns) + 1 for name in (before, after)]
        return TripOverlay.of(contingency(period, *labels, shape=(2, *sizes)))


def _metric(found: Patterns, *, timed: bool) -> Metric:
    used = found.summary["parameters"]
    weights = Weights(used["space_weight"], used["time_weight"] * timed, used["direction_weight"])
    return Metric(weights, used["space_scale_m"])


def _extend(labels: Ints, tracks: Floats, own: Bools, metric: Metric) -> Ints:
    """Give every track the pattern of the nearest of a period's `own`, if that reaches it."""
    neighbour, distance = nearest_tracks(tracks, tracks[own], metric)
    reach = _REACH * pd.Series(distance[own]).groupby(labels).transform("quantile", 0.9).to_numpy()
    return np.where(distance <= reach[neighbour], labels[neighbour], 0)


def _growth(shares: Floats) -> Floats:
    """Return (after - before) / (after + before), from -1 for vanished to 1 for new."""
    before, after = shares.sum(axis=-1)
    return ratio(after - before, after + before, of_nothing=0)


def _total_variation(shares: Floats) -> Floats:
    """Return the share of one side's trips that must move for it to spread as the other."""
    before, after = ratio(shares, shares.sum(axis=-1, keepdims=True), of_nothing=0)
    return np.asarray(np.abs(after - before).sum(axis=-1) / 2)
