import geopandas as gpd
import networkx as nx
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from tripshed.core.polygons import polygons_at
from tripshed.evidence.flows import Flows, modularity_terms
from tripshed.zoning.kmeans import fit_kmeans, nearest_centres
from tripshed.zoning.measures import measure, modularity_lead, summed


@pytest.mark.parametrize("seed", range(3))
def test_the_raster_finds_the_polygon_that_a_spatial_join_finds(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.random((12, 2))), rng.uniform(0.02, 0.4, 12))
    discs[0] = discs[0].boundary.buffer(0.0002)
    polygons = np.append(discs, shapely.box(-50, 0.5, 50, 0.75))
    points = np.vstack([rng.random((30_000, 2)), shapely.get_coordinates(polygons), [np.nan] * 2])
    zones = gpd.GeoDataFrame({"area": shapely.area(polygons)}, geometry=polygons)
    joined = gpd.GeoDataFrame(geometry=shapely.points(points[:-1])).sjoin(zones, how="left")
    smallest = joined.sort_values("area").groupby(level=0)["index_right"].first().fillna(-1)
    assert list(polygons_at(polygons, *points.T)) == [*smallest, -1]


@given(st.lists(st.tuples(*[st.integers(0, 5)] * 2, st.floats(0.1, 50)), min_size=1))
def test_modularity_is_that_of_networkx(rows):
    graph = nx.MultiGraph()
    graph.add_weighted_edges_from(rows)
    expected = nx.community.modularity(graph, [{zone} for zone in graph])
    scores = measure(summed(Flows(*map(np.array, zip(*rows, strict=True)))))
    assert scores["modularity"] == pytest.approx(expected, abs=1e-9)


def test_intervals_hold_the_truth_nineteen_times_in_twenty():
    rng = np.random.default_rng(0)
    origin, dest = np.divmod(np.arange(16), 4)
    chances = (1 + origin) * (1 + 2 * (origin == dest))
    chances = chances / chances.sum()

    def scores(trips):
        flows = Flows(origin, dest, trips)
        return measure(flows) | modularity_lead(flows, flows.between(np.arange(4) // 2)).columns(
            "lead"
        )

    truth = scores(chances * 1e9)
    drawn = [scores(trips) for trips in rng.multinomial(2000, chances, 400)]
    for name in ("self_containment", "modularity", "balance", "lead"):
        held = [each[f"{name}_low"] <= truth[name] <= each[f"{name}_high"] for each in drawn]
        assert 0.92 <= np.mean(held) <= 0.985, name


def test_kmeans_is_as_tight_as_scikit_learns_and_keeps_as_many_trips():
    rng = np.random.default_rng(0)
    origins = rng.normal(0, 1500, (5000, 2)) + 4000 * rng.integers(3, size=(5000, 1))
    destinations = origins + rng.normal(0, 1500, (5000, 2))
    ends, ones = np.vstack([origins, destinations]), np.ones(5000)
    peer = KMeans(8, n_init=5, random_state=0).fit(ends)
    centres = fit_kmeans(origins, destinations, ones, 8)
    labels = nearest_centres(ends, centres)
    assert np.square(ends - centres[labels]).sum() < 1.05 * peer.inertia_
    ours, theirs = (
        modularity_terms(*np.split(each, 2), ones).sum() for each in (labels, peer.labels_)
    )
    assert ours > 0.99 * theirs
