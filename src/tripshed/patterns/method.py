"""TC-FDBSCAN: travel patterns as fuzzy clusters of trips alike in route, time and direction.

Liu, Bi, Hao, Gao and Tang, Journal of Advanced Transportation 2021, 6651718. Unlike the paper,
the defaults scale space by a percentile, choose every parameter, and split sprawling clusters.
"""

from dataclasses import asdict
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.core.errors import UnsuitableTripsError
from tripshed.core.projection import WGS84
from tripshed.core.workers import Workers
from tripshed.patterns import histograms
from tripshed.patterns.baselines import compare_with_rivals
from tripshed.patterns.clustering import Clustering, cluster_tracks
from tripshed.patterns.distances import candidate_metrics, distance_matrix, usable_trips
from tripshed.patterns.findings import Patterns
from tripshed.patterns.metric import Metric
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.portraits import portray
from tripshed.patterns.radii import Probes, choose_ladder
from tripshed.patterns.scores import LARGEST_SHARE, LEAST_COVERAGE, Scores, silhouette_by_pattern
from tripshed.patterns.tracks import DIRECTION, to_tracks
from tripshed.patterns.tuning import choose_metric, parameters
from tripshed.trips.trips import Trips

_FEWEST_TRIPS = 5
_MOST_SCORED = 5000


def find_patterns(trips: Trips, options: PatternOptions, workers: Workers) -> Patterns:
    """Find the routes that many trips share, with their hours and directions.

    Raises:
        UnsuitableTripsError: The trips have no paths, or there are fewer than five.
    """
    usable, timed = usable_trips(trips, options)
    with workers.stage("Weighing route, time and direction"):
        tracks, facts = _shuffled_tracks(trips, usable, options.seed)
        candidates = candidate_metrics(tracks, options, timed=timed)
        metric, weightings = choose_metric(tracks, candidates, options, workers)
    with workers.stage("Clustering trips"):
        probes = Probes(tracks, metric)
        ladder = choose_ladder(probes, options)
        clustering = cluster_tracks(tracks, metric, ladder, options, workers)
        facts["pattern"] = clustering.labels
    with workers.stage("Describing patterns"):
        patterns, routes = portray(trips, facts, clustering)
        scores, silhouettes = _score(tracks, metric, clustering.labels, workers)
        layer, memberships = _by_trip(trips, facts, clustering)
    baselines = None
    if options.baselines:
        with workers.stage("Running the rival methods"):
            baselines = compare_with_rivals(tracks, metric, options, workers)

    fitted = parameters(metric, ladder) | {"space_scale_m": metric.scale_m}
    automatic = [name for name in fitted if getattr(options, name) is None]
    used = asdict(options) | fitted | {"automatic": automatic}
    return Patterns(
        summary={"parameters": used, **_account(len(trips), patterns, scores, timed=timed)},
        trips=layer,
        memberships=memberships,
        patterns=patterns.assign(silhouette=patterns["pattern"].map(silhouettes).astype(float)),
        routes=routes,
        hours=histograms.by_hour(facts),
        directions=histograms.by_direction(facts),
        durations=histograms.by_duration(facts),
        lengths=histograms.by_length(facts),
        weightings=weightings,
        neighbours=probes.curve(ladder),
        baselines=baselines,
    )


def _shuffled_tracks(trips: Trips, usable: Bools, seed: int) -> tuple[Floats, pd.DataFrame]:
    """Return tracks whose first so many are a sample, and their facts by position in `trips`."""
    if usable.sum() < _FEWEST_TRIPS:
        raise UnsuitableTripsError(
            f"Travel patterns need at least {_FEWEST_TRIPS} trips with paths, and there are "
            f"{usable.sum()}. Give more trips, or widen --days, --hours, --dates or --area."
        )
    by_lot = np.argsort(trips.lots(seed)[usable])
    tracks = to_tracks(trips.take(usable))[by_lot]
    facts = trips.table[["trip_id", "distance_m", "duration_s"]].reset_index(drop=True)
    facts = facts.assign(start_hour=trips.hours()).loc[usable].iloc[by_lot]
    return tracks, facts.assign(direction_deg=tracks[:, DIRECTION].astype(float) * 360 % 360)


def _score(
    tracks: Floats, metric: Metric, labels: Ints, workers: Workers
) -> tuple[Scores, dict[int, float]]:
    sample = np.flatnonzero(labels)[:_MOST_SCORED]
    distances = distance_matrix(tracks[sample], metric, workers)
    scores = Scores.counted(labels).with_indices(distances, labels[sample])
    return scores, silhouette_by_pattern(distances, labels[sample])


def _by_trip(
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


def _account(trips: int, patterns: pd.DataFrame, scores: Scores, *, timed: bool) -> dict[str, Any]:
    """Return the summary's counts, scores and notes."""
    clustered, cores, shared = (int(patterns[name].sum()) for name in ("trips", "cores", "shared"))
    analysed = clustered + scores.noise
    notes = {
        f"{trips - analysed:,} trips with no path or no time were left out.": trips > analysed,
        "Trips were compared by route and direction, not by time.": not timed,
        f"The three scores come from a sample of {_MOST_SCORED:,} of the trips in patterns.": (
            clustered > _MOST_SCORED
        ),
        f"Only {scores.coverage:.0%} of the trips follow a pattern.": (
            scores.coverage < LEAST_COVERAGE
        ),
        f"One pattern holds {scores.largest_share:.0%} of the trips that follow any.": (
            scores.largest_share > LARGEST_SHARE
        ),
    }
    return {
        "counts": {
            "trips": trips,
            "analysed": analysed,
            "patterns": scores.patterns,
            "core": cores,
            "border": clustered - cores,
            "noise": scores.noise,
            "shared": shared,
        },
        "scores": {
            name: None if pd.isna(value) else value for name, value in scores.as_row().items()
        }
        | {"scored_trips": min(clustered, _MOST_SCORED), "sampled": clustered > _MOST_SCORED},
        "notes": [note for note, applies in notes.items() if applies],
    }
