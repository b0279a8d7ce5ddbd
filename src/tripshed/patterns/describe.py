"""The layers, tables and summary of travel patterns.

`facts` has a row for each clustered track, and its index is the position in `trips`.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.core.projection import WGS84
from tripshed.core.workers import Workers
from tripshed.patterns.clustering import Clustering, sets_coverage
from tripshed.patterns.distance import DIRECTION, Compared, Metric, distance_matrix
from tripshed.patterns.findings import Patterns
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.routes import portray
from tripshed.patterns.scores import LARGEST_SHARE, LEAST_COVERAGE, Scores, silhouette_by_pattern
from tripshed.patterns.tuning import Tuned, parameters
from tripshed.trips.trips import Trips

_SECTORS = 16


def by_trip(
    trips: Trips, facts: pd.DataFrame, clustering: Clustering
) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """Return the layer of all trips and the table of all memberships."""
    pairs = clustering.memberships
    memberships = pd.DataFrame(
        {
            "trip_id": facts["trip_id"].to_numpy()[pairs["row"]],
            "pattern": pairs["pattern"].to_numpy(),
            "role": np.where(pairs["core"], "core", "border"),
            "membership": pairs["membership"].to_numpy(),
        }
    ).sort_values("trip_id", kind="stable", ignore_index=True)
    table = (
        trips.table[["trip_id"]]
        .merge(memberships.drop_duplicates("trip_id"), how="left")
        .fillna({"pattern": 0, "role": "noise", "membership": 0})
        .astype({"pattern": np.int32})
        .assign(start_hour=trips.hours(), direction_deg=facts["direction_deg"])
    )
    return gpd.GeoDataFrame(table, geometry=trips.paths.to_lines(), crs=WGS84), memberships


def by_hour(facts: pd.DataFrame) -> pd.DataFrame:
    """Count each pattern's trips by the hour in which they start."""
    timed = facts.dropna(subset="start_hour")
    return _by_pattern(timed, timed["start_hour"].to_numpy(), 24, "hour")


def by_direction(facts: pd.DataFrame) -> pd.DataFrame:
    """Count each pattern's trips by compass sector."""
    width = 360 / _SECTORS
    sector = np.round(facts["direction_deg"].to_numpy() / width) % _SECTORS
    table = _by_pattern(facts, sector, _SECTORS, "direction_deg")
    return table.assign(direction_deg=table["direction_deg"] * width)


def by_duration(facts: pd.DataFrame) -> pd.DataFrame:
    """Count trips by their time, up to an hour and over."""
    return _in_steps(facts, facts["duration_s"].to_numpy(float) / 60, 5, 60, "min")


def by_length(facts: pd.DataFrame) -> pd.DataFrame:
    """Count trips by their length, up to 30 km and over."""
    return _in_steps(facts, facts["distance_m"].to_numpy(float) / 1000, 1, 30, "km")


def _by_pattern(facts: pd.DataFrame, bins: Floats, count: int, name: str) -> pd.DataFrame:
    patterns, row = np.unique(facts["pattern"], return_inverse=True)
    return pd.DataFrame(
        {
            "pattern": np.repeat(patterns, count),
            name: np.tile(np.arange(count), len(patterns)),
            "trips": np.bincount(row * count + bins.astype(int), minlength=len(patterns) * count),
        }
    )


def _in_steps(facts: pd.DataFrame, values: Floats, step: int, last: int, unit: str) -> pd.DataFrame:
    known = np.isfinite(values)
    starts = np.arange(0, last + 1 if known.any() else 0, step)
    bins = (np.clip(values[known], 0, last) // step).astype(int)
    trips = np.bincount(bins, minlength=len(starts))
    clustered = bins[facts["pattern"].to_numpy()[known] > 0]
    return pd.DataFrame(
        {
            f"from_{unit}": starts,
            f"to_{unit}": np.where(starts < last, starts + step, np.nan),
            "trips": trips,
            "share": trips / len(bins),
            "in_patterns": np.bincount(clustered, minlength=len(starts)),
        }
    )


_MOST_SCORED = 5000


def score_sample(
    tracks: Floats, metric: Metric, labels: Ints, workers: Workers
) -> tuple[Scores, dict[int, float]]:
    """Return the scores of the whole and the silhouette of each pattern, for shuffled tracks."""
    sample = np.flatnonzero(labels)[:_MOST_SCORED]
    distances = distance_matrix(tracks[sample], metric, workers)
    scores = Scores.counted(labels).with_indices(distances, labels[sample])
    return scores, silhouette_by_pattern(distances, labels[sample])


def summarise(
    trips: int,
    patterns: pd.DataFrame,
    scores: Scores,
    options: PatternOptions,
    tuned: Tuned,
    *,
    timed: bool,
) -> dict[str, Any]:
    """Return the `summary` that `Patterns` describes."""
    fitted = parameters(tuned.metric, tuned.ladder) | {"space_scale_m": tuned.metric.scale_m}
    clustered, cores, shared = (int(patterns[name].sum()) for name in ("trips", "cores", "shared"))
    automatic = [name for name in fitted if getattr(options, name) is None]
    known = {name: None if pd.isna(value) else value for name, value in scores.as_row().items()}
    return {
        "parameters": asdict(options) | fitted | {"automatic": automatic},
        "counts": {
            "trips": trips,
            "trips_used": clustered + scores.noise,
            "patterns": scores.patterns,
            "core": cores,
            "border": clustered - cores,
            "noise": scores.noise,
            "shared": shared,
        },
        "scores": known
        | {
            "scored_trips": min(clustered, _MOST_SCORED),
            "sampled": clustered > _MOST_SCORED,
            "coverage_guarded": sets_coverage(scores.coverage, patterns),
        },
        "notes": list(_notes(trips - clustered - scores.noise, scores, timed=timed)),
    }


def _notes(left_out: int, scores: Scores, *, timed: bool) -> Iterator[str]:
    if left_out:
        yield f"{left_out:,} trips with no path or no time were left out."
    if not timed:
        yield "Trips were compared by route and direction, not by time."
    if 0 < scores.coverage < LEAST_COVERAGE:
        yield f"Only {scores.coverage:.1%} of the trips follow a pattern."
    if scores.largest_share > LARGEST_SHARE:
        yield f"One pattern holds {scores.largest_share:.0%} of the trips that follow any."


def describe(
    trips: Trips,
    compared: Compared,
    tuned: Tuned,
    clustering: Clustering,
    options: PatternOptions,
    workers: Workers,
) -> Patterns:
    """Portray each pattern, score them, and count their trips."""
    facts = _facts(trips, compared).assign(pattern=clustering.labels)
    scores, silhouettes = score_sample(compared.tracks, tuned.metric, clustering.labels, workers)
    routes = portray(trips, facts, clustering)
    routes.insert(
        routes.shape[1] - 1, "silhouette", routes["pattern"].map(silhouettes).astype(float)
    )
    patterns = pd.DataFrame(routes.drop(columns="geometry"))
    layer, memberships = by_trip(trips, facts, clustering)
    return Patterns(
        summary=summarise(len(trips), patterns, scores, options, tuned, timed=compared.timed),
        trips=layer,
        memberships=memberships,
        patterns=patterns,
        routes=routes,
        hours=by_hour(facts),
        directions=by_direction(facts),
        durations=by_duration(facts),
        lengths=by_length(facts),
        weightings=tuned.weightings,
        neighbours=tuned.neighbours,
    )


def _facts(trips: Trips, compared: Compared) -> pd.DataFrame:
    """Return a row for each track, indexed by its position in `trips`."""
    facts = trips.table[["trip_id", "distance_m", "duration_s"]].reset_index(drop=True)
    facts = facts.assign(start_hour=trips.hours()).iloc[compared.rows]
    return facts.assign(direction_deg=compared.tracks[:, DIRECTION].astype(float) * 360 % 360)
