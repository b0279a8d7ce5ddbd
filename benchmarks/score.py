"""Scoring a zoning: speed against GeoPandas, k-means against scikit-learn, and claims on noise."""

import time
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import tripshed as ts
from benchmarks.harness import SAN_FRANCISCO, main, san_francisco_trips, side_by_side, table
from tripshed.communities.flows import Flows
from tripshed.core.workers import Workers
from tripshed.datasets import structureless
from tripshed.evidence.chance import modularity_terms
from tripshed.zoning.ends import Ends
from tripshed.zoning.kmeans import fit_kmeans, nearest_centres
from tripshed.zoning.measures import measure, summed
from tripshed.zoning.zonings import of_polygons


def _inputs():
    zones = ts.read_polygons(SAN_FRANCISCO / "neighborhoods.geojson")
    return ts.read_trips(san_francisco_trips(), quiet=True), zones[["name", "geometry"]]


def _with_geopandas(trips, zones):
    """Label both ends, count the flows, and work out self-containment and modularity."""
    ends = {}
    for end, at in (("origin", trips.origins), ("dest", trips.destinations)):
        points = gpd.GeoDataFrame(geometry=gpd.points_from_xy(*at), crs=zones.crs)
        # The quickest way round: the tree holds the points, and the polygons are prepared.
        zone = points.sjoin(zones[["geometry"]], predicate="within")["index_right"]
        ends[end] = zone[~zone.index.duplicated()]
    flows = pd.DataFrame(ends).dropna().astype(int).groupby(["origin", "dest"]).size()
    origin, dest = (flows.index.get_level_values(end).to_numpy() for end in ends)
    return modularity_terms(origin, dest, flows.to_numpy()).sum()


def _same_job(trips, zones):
    """Run the steps of `score` that give the same, with intervals and balance too."""
    labels = of_polygons("zones", zones, None, Ends.of(trips, None, Workers())).labels
    flows = Flows(*np.split(labels, 2), trips.counts)
    return measure(summed(flows.where((flows.origin >= 0) & (flows.dest >= 0))))["modularity"]


def _whole(trips, zones):
    return ts.score(trips, zones, quiet=True, threads=1).scores["modularity"].item()


def _processor_seconds(job):
    started = time.process_time()
    job()
    return time.process_time() - started


def speed():
    """Time San Francisco's trips in its neighbourhoods. The target for the same job is 5 times."""
    trips, zones = _inputs()
    jobs = {
        "GeoPandas: spatial join and groupby": partial(_with_geopandas, trips, zones),
        "tripshed: the same labels, flows and scores": partial(_same_job, trips, zones),
        "ts.score: also distance, k-means, changes and findings": partial(_whole, trips, zones),
    }
    found = {name: float(job()) for name, job in jobs.items()}
    costs = side_by_side({name: partial(_processor_seconds, job) for name, job in jobs.items()})
    peer = next(iter(costs.values())).seconds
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
