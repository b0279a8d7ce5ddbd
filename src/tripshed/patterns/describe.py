"""The layers, tables and summary of travel patterns.

`facts` has a row for each clustered trajectory, and its index is the position in `trips`.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import cast

import geopandas as gpd
import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.core.projection import WGS84
from tripshed.core.workers import Workers
from tripshed.patterns.clustering import sets_coverage
from tripshed.patterns.distance import DIRECTION, Compared, Metric, distance_matrix, resample
from tripshed.patterns.fdbscan import FuzzyDBSCAN
from tripshed.patterns.findings import PatternParameters, Patterns, PatternScores, PatternSummary
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.routes import describe_patterns
from tripshed.patterns.scores import (
    LARGEST_SHARE,
    LEAST_COVERAGE,
    Scores,
    silhouette_by_pattern,
    tally,
)
from tripshed.patterns.tuning import Tuned, parameters
from tripshed.trips.trips import Trips

_SECTORS = 16


def describe(
    trips: Trips,
    compared: Compared,
    tuned: Tuned,
    model: FuzzyDBSCAN,
    options: PatternOptions,
    workers: Workers,
) -> Patterns:
    """Describe each pattern, score them, and count their trips."""
    labels, drawn = model.labels_ + 1, resample(compared.counts)
    facts = _facts(trips, compared).assign(pattern=labels)
    scorable = drawn[labels[drawn] > 0]
    sample = scorable[: options.scored_trips]
    scores, silhouettes = _score(compared, tuned.metric, labels, sample, workers)
    routes = describe_patterns(trips, facts, model)
    routes.insert(
        routes.shape[1] - 1, "silhouette", routes["pattern"].map(silhouettes).astype(float)
    )
    patterns = pd.DataFrame(routes.drop(columns="geometry"))
    layer, memberships = _by_trip(trips, facts, model)
    return Patterns(
        summary=_summarise(trips, compared, patterns, scores, options, tuned, len(scorable)),
        trips=layer,
        memberships=memberships,
        patterns=patterns,
        routes=routes,
        hours=_by_hour(facts),
        directions=_by_direction(facts),
        durations=_by_duration(facts),
        lengths=_by_length(facts),
        weightings=tuned.weightings,
        neighbours=tuned.neighbours,
    )


def _by_trip(
    trips: Trips, facts: pd.DataFrame, model: FuzzyDBSCAN
) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """Return the layer of all trips and the table of all memberships."""
    pairs = model.membership_table_
    memberships = pd.DataFrame(
        {
            "trip_id": facts["trip_id"].to_numpy()[pairs["row"]],
            "pattern": pairs["cluster"].to_numpy() + 1,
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
        .assign(end_hour=trips.hours("end"))
    )
    if "count" in trips.table:
        table["count"] = trips.counts
    return gpd.GeoDataFrame(table, geometry=trips.paths.to_lines(), crs=WGS84), memberships


def _by_hour(facts: pd.DataFrame) -> pd.DataFrame:
    """Count each pattern's trips by the hour in which they start."""
    timed = facts.dropna(subset="start_hour")
    return _by_pattern(timed, timed["start_hour"].to_numpy(), 24, "hour")


def _by_direction(facts: pd.DataFrame) -> pd.DataFrame:
    """Count each pattern's trips by compass sector."""
    width = 360 / _SECTORS
    sector = np.round(facts["direction_deg"].to_numpy() / width) % _SECTORS
    table = _by_pattern(facts, sector, _SECTORS, "direction_deg")
    return table.assign(direction_deg=table["direction_deg"] * width)


def _by_duration(facts: pd.DataFrame) -> pd.DataFrame:
    """Count trips by their time, up to an hour and over."""
    return _in_steps(facts, facts["duration_s"].to_numpy(float) / 60, 5, 60, "min")


def _by_length(facts: pd.DataFrame) -> pd.DataFrame:
    """Count trips by their length, up to 30 km and over."""
    return _in_steps(facts, facts["distance_m"].to_numpy(float) / 1000, 1, 30, "km")


def _by_pattern(facts: pd.DataFrame, bins: Floats, count: int, name: str) -> pd.DataFrame:
    patterns, row = np.unique(facts["pattern"], return_inverse=True)
    return pd.DataFrame(
        {
            "pattern": np.repeat(patterns, count),
            name: np.tile(np.arange(count), len(patterns)),
            "trips": tally(
                row * count + bins.astype(int), facts["count"].to_numpy(), len(patterns) * count
            ),
        }
    )


def _in_steps(facts: pd.DataFrame, values: Floats, step: int, last: int, unit: str) -> pd.DataFrame:
    known = np.isfinite(values)
    starts = np.arange(0, last + 1 if known.any() else 0, step)
    bins = (np.clip(values[known], 0, last) // step).astype(int)
    counts, clustered = facts["count"].to_numpy()[known], facts["pattern"].to_numpy()[known] > 0
    trips = tally(bins, counts, len(starts))
    return pd.DataFrame(
        {
            f"from_{unit}": starts,
            f"to_{unit}": np.where(starts < last, starts + step, np.nan),
            "trips": trips,
            "share": trips / counts.sum(),
            "in_patterns": tally(bins[clustered], counts[clustered], len(starts)),
        }
    )


def _score(
    compared: Compared, metric: Metric, labels: Ints, sample: Ints, workers: Workers
) -> tuple[Scores, dict[int, float]]:
    """Return the scores of the whole and the silhouette of each pattern, from a sample."""
    distances = distance_matrix(compared.trajectories[sample], metric, workers)
    scores = Scores.counted(labels, compared.counts).with_indices(distances, labels[sample])
    return scores, silhouette_by_pattern(distances, labels[sample])


def _summarise(
    trips: Trips,
    compared: Compared,
    patterns: pd.DataFrame,
    scores: Scores,
    options: PatternOptions,
    tuned: Tuned,
    scorable: int,
) -> PatternSummary:
    fitted = parameters(tuned.metric, tuned.grid) | {"space_scale_m": tuned.metric.scale_m}
    clustered, cores, shared = (
        patterns[name].sum().item() for name in ("trips", "cores", "shared")
    )
    automatic = [name for name in fitted if getattr(options, name) is None]
    known = {name: None if pd.isna(value) else value for name, value in scores.as_row().items()}
    left_out = np.delete(trips.counts, compared.rows).sum()
    sampling = {
        "scored_trips": min(scorable, options.scored_trips),
        "sampled": scorable > options.scored_trips,
        "coverage_guarded": sets_coverage(scores.coverage, patterns),
    }
    return {
        "parameters": cast(PatternParameters, asdict(options) | fitted | {"automatic": automatic}),
        "counts": {
            "trips": trips.counts.sum().item(),
            "trips_used": clustered + scores.noise,
            "patterns": scores.patterns,
            "core": cores,
            "border": clustered - cores,
            "noise": scores.noise,
            "shared": shared,
        },
        "scores": cast(PatternScores, known | sampling),
        "notes": list(_notes(left_out, scores, timed=compared.timed)),
    }


def _notes(left_out: float, scores: Scores, *, timed: bool) -> Iterator[str]:
    if left_out:
        yield f"{left_out:,.10g} trips with no path or no time were left out."
    if not timed:
        yield "Trips were compared by route and direction, not by time."
    if 0 < scores.coverage < LEAST_COVERAGE:
        yield f"Only {scores.coverage:.1%} of the trips follow a pattern."
    if scores.largest_share > LARGEST_SHARE:
        yield f"One pattern holds {scores.largest_share:.0%} of the trips that follow any."


def _facts(trips: Trips, compared: Compared) -> pd.DataFrame:
    """Return a row for each trajectory, indexed by its position in `trips`."""
    facts = trips.table[["trip_id", "distance_m", "duration_s"]].reset_index(drop=True)
    facts = facts.assign(start_hour=trips.hours(), count=trips.counts).iloc[compared.rows]
    return facts.assign(direction_deg=compared.trajectories[:, DIRECTION].astype(float) * 360 % 360)
