"""Scoring a zoning: speed against GeoPandas, k-means against scikit-learn, and claims on noise."""

import time
from dataclasses import replace
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import tripshed as ts
from benchmarks.harness import SAN_FRANCISCO, main, san_francisco_trips, side_by_side, table
from tripshed.datasets import structureless
from tripshed.evidence.flows import modularity_terms
from tripshed.zoning.kmeans import fit_kmeans, nearest_centres


def _inputs():
    zones = ts.read_polygons(SAN_FRANCISCO / "neighborhoods.geojson")
    return ts.read_trips(san_francisco_trips(), quiet=True), zones[["name", "geometry"]]


def _with_geopandas(trips, zones, predicate):
    """Label both ends, count the flows, and work out self-containment and modularity."""
    ends = {}
    for end, at in (("origin", trips.origins), ("dest", trips.destinations)):
        points = gpd.GeoDataFrame(geometry=gpd.points_from_xy(*at), crs=zones.crs)
        zone = points.sjoin(zones[["geometry"]], predicate=predicate)["index_right"]
        ends[end] = zone[~zone.index.duplicated()]
    flows = pd.DataFrame(ends).dropna().astype(int).groupby(["origin", "dest"]).size()
    origin, dest = (flows.index.get_level_values(end).to_numpy() for end in ends)
    return modularity_terms(origin, dest, flows.to_numpy()).sum()


def _with_tripshed(trips, zones, quick):
    # A fresh object, since trips remember what was worked out about them.
    result = ts.score(replace(trips), zones, quick=quick, quiet=True, threads=1)
    return result.scores["modularity"].item()


def _processor_seconds(job):
    started = time.process_time()
    job()
    return time.process_time() - started


def speed():
    """Time San Francisco's trips in its neighbourhoods. The target is 5 times GeoPandas."""
    trips, zones = _inputs()
    jobs = {
        "GeoPandas, joined by within": partial(_with_geopandas, trips, zones, "within"),
        "GeoPandas, joined by intersects": partial(_with_geopandas, trips, zones, "intersects"),
        "ts.score, quick": partial(_with_tripshed, trips, zones, quick=True),
        "ts.score, in full": partial(_with_tripshed, trips, zones, quick=False),
    }
    found = {name: float(job()) for name, job in jobs.items()}
    costs = side_by_side({name: partial(_processor_seconds, job) for name, job in jobs.items()})
    peer = min(cost.seconds for name, cost in costs.items() if "GeoPandas" in name)
    rows = [(name, found[name], cost.seconds, peer / cost.seconds) for name, cost in costs.items()]
    table(f"{len(trips):,} trips", ("Job", "Modularity", "CPU seconds", "Times as fast"), rows)


def _city_ends():
    trips, zones = _inputs()
    trips = trips.select(area=zones)
    ends = (trips.projection.to_metres(*at) for at in (trips.origins, trips.destinations))
    return tuple(map(np.column_stack, ends)), trips.projection, zones


def kmeans():
    """Fit both to the same 30,000 trips, and score them on the others."""
    ends, rows = _city_ends()[0], []
    order = np.random.default_rng(0).permutation(len(ends[0]))
    seen, unseen = ([each[part] for each in ends] for part in np.split(order, [30_000]))
    for zones in (2, 8, 12, 37):
        fits = (
            fit_kmeans(*seen, np.ones(30_000), zones),
            KMeans(zones, n_init=10, random_state=0).fit(np.vstack(seen)).cluster_centers_,
        )
        labels = ([nearest_centres(each, centres) for each in unseen] for centres in fits)
        ones = np.ones(len(unseen[0]))
        rows.append((zones, *(float(modularity_terms(*each, ones).sum()) for each in labels)))
    table("Modularity of k-means on unseen trips", ("Zones", "tripshed", "scikit-learn"), rows)


def noise():
    """Score the neighbourhoods on trips that hold nothing. No run should claim anything."""
    (ends, projection, zones), rows = _city_ends(), []
    for kind in ("shuffled", "depot"):
        for size in (1000, 30_000):
            changes = claims = 0
            for seed in range(5):
                made = structureless.KINDS[kind][0](ends, size, np.random.default_rng(seed))
                result = ts.score(structureless.as_trips(made, projection), zones, quiet=True)
                changes += len(result.changes)
                claims += sum(
                    f["evidence"] not in (None, "none") for f in result.summary["findings"]
                )
            rows.append((kind, size, changes, claims))
    table("Five runs of each", ("Trips", "Number", "Changes", "Graded claims"), rows)


if __name__ == "__main__":
    main(speed, kmeans, noise)
