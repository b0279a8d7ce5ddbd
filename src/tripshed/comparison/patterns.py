"""Travel patterns over time.

Periods share no trips, so each period's patterns are extended to the trips of both, by nearest
neighbour. Every trip then has a label before and a label after, and the two periods are compared
by how their trips spread over those pairs. A period with more trips is clustered more finely, but
that affects the trips of both periods equally, and so is not mistaken for change.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.comparison.matching import (
    Event,
    EventKind,
    NoiseTest,
    Overlaps,
    PeriodPair,
    PeriodSeries,
)
from tripshed.core.arrays import Bools, Floats, Ints, ratio
from tripshed.core.partitions import contingency
from tripshed.core.projection import Projection
from tripshed.patterns.distance import (
    DIRECTION,
    END,
    POINTS,
    START,
    Metric,
    mean_direction,
    outline_trajectories,
    spaced_points,
)
from tripshed.patterns.findings import Patterns
from tripshed.patterns.neighbours import nearest_trajectories
from tripshed.trips.paths import Paths

MOST_TRIPS = 20_000
# A pattern extends to this multiple of the 90th percentile of its nearest-neighbour distances.
_REACH = 2.0
# Periods with less of their hours in common than this are compared by route and direction alone.
_SAME_HOURS = 0.5

_HALVINGS = 300
_DEVIATIONS = 3.3
_OVERALL_FLOOR, _LOCAL_FLOOR = 0.02, 0.1
_TREND = {EventKind.GREW: 1, EventKind.APPEARED: 1, EventKind.SHRANK: -1, EventKind.VANISHED: -1}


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
class PatternPair(PeriodPair):
    """How two periods' trips spread over the pairs of labels.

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
        before, after = self.periods[:, self.touched(event)].sum(axis=1)
        return float(before), float(after)

    def noise_test(self, event: Event | None) -> NoiseTest:
        """Measure a change of size by the trips' share, and any other by how they spread."""
        pairs = self.touched(event)
        periods, halves = self.periods[:, pairs], self.halves[:, :, pairs]
        if event and event.kind in _TREND:
            difference = max(_TREND[event.kind] * float(_growth(periods)), 0.0)
            chance = np.abs(_growth(halves))
        else:
            difference, chance = float(_total_variation(periods)), _total_variation(halves)
        floor = _LOCAL_FLOOR if event else _OVERALL_FLOOR
        threshold = np.clip(chance.mean() + _DEVIATIONS * chance.std(), floor, 1)
        return NoiseTest(difference, float(chance.mean()), float(threshold))


class PatternSeries(PeriodSeries[Patterns]):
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

    def trips(self, period: str) -> int:
        """Count the trips that were used."""
        return int(self.found[period].summary["counts"]["trips_used"])

    def _match(self, before: str, after: str) -> PeriodPair:
        one, other = self._samples[before], self._samples[after]
        points = np.concatenate([one.points, other.points])
        tracks = outline_trajectories(points)
        tracks[:, START] = tracks[:, END] = np.nan_to_num(np.append(one.hours, other.hours)) / 24
        tracks[:, DIRECTION] = mean_direction(points)
        timed = np.minimum(one.by_hour(), other.by_hour()).sum() >= _SAME_HOURS
        period = np.repeat([0, 1], [len(one.labels), len(other.labels)])
        labels = [
            _extend(sample.labels, tracks, period == which, _metric(self.found[name], timed=timed))
            for which, (name, sample) in enumerate([(before, one), (after, other)])
        ]
        sizes = [len(self.found[name].patterns) + 1 for name in (before, after)]
        return PatternPair.of(contingency(period, *labels, shape=(2, *sizes)))


def _metric(found: Patterns, *, timed: bool) -> Metric:
    metric = Metric.of_result(found.summary["parameters"])
    weights = metric.weights._replace(time=metric.weights.time * timed)
    return replace(metric, weights=weights, time_form="clock")


def _extend(labels: Ints, tracks: Floats, own: Bools, metric: Metric) -> Ints:
    """Give every track the pattern of its nearest `own` track, or 0 if that is too far."""
    neighbour, distance = nearest_trajectories(tracks, tracks[own], metric)
    reach = _REACH * pd.Series(distance[own]).groupby(labels).transform("quantile", 0.9).to_numpy()
    return np.where(distance <= reach[neighbour], labels[neighbour], 0)


def _growth(shares: Floats) -> Floats:
    """Return (after - before) / (after + before), from -1 for vanished to 1 for new."""
    before, after = shares.sum(axis=-1)
    return ratio(after - before, after + before, of_nothing=0)


def _total_variation(shares: Floats) -> Floats:
    """Return the total variation distance between two distributions of trips."""
    before, after = ratio(shares, shares.sum(axis=-1, keepdims=True), of_nothing=0)
    return np.asarray(np.abs(after - before).sum(axis=-1) / 2)
