"""Small networks with known answers, and slow, literal ways to judge a partition."""

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import shapely
from hypothesis import strategies as st
from scipy import sparse

from tripshed.communities.graph import Edges, Graph
from tripshed.communities.method import find_communities
from tripshed.communities.options import CommunityOptions
from tripshed.core.workers import Workers
from tripshed.roads.zones import Zones
from tripshed.trips.paths import Paths
from tripshed.trips.trips import Trips

WORKERS = Workers(threads=1, quiet=True)


def find(trips, network, **options):
    return find_communities(trips, network, CommunityOptions.of(**options), WORKERS)


def joined(found, trips, level=1):
    """The outline at all origins, then all destinations, by a spatial join; 0 for none."""
    lon, lat = np.concatenate([trips.origins, trips.destinations], axis=1)
    ends = gpd.GeoDataFrame(geometry=shapely.points(lon, lat), crs=4326)
    outlines = found.outlines[found.outlines["level"] == level]
    return ends.sjoin(outlines, how="left")["community"].fillna(0).to_numpy(int)


def square_zones(corners):
    """Zones of about a kilometre, numbered from 0, at these (column, row)."""
    x, y = np.array(corners).T / 100
    layer = gpd.GeoDataFrame(
        {"zone": np.arange(len(x))}, geometry=shapely.box(x, y, x + 0.01, y + 0.01), crs=4326
    )
    return Zones.from_polygons(layer, id_column="zone")


def trips_of(**columns):
    table = pd.DataFrame(columns)
    for name in {"origin_lon", "origin_lat", "dest_lon", "dest_lat"} - set(columns):
        table[name] = np.nan
    table.insert(0, "trip_id", np.arange(len(table)) + 1)
    return Trips(table, Paths.absent(len(table)))


def zone_trips(counts):
    """A zone-to-zone table from a square matrix."""
    origin, dest = np.nonzero(counts)
    count = np.asarray(counts)[origin, dest]
    return trips_of(origin_zone=origin.astype(str), dest_zone=dest.astype(str), count=count)


@st.composite
def networks(draw):
    """Symmetric flows with loops, any adjacency, connected communities and a generator."""
    size = draw(st.integers(2, 24))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    trips = rng.poisson(draw(st.sampled_from([0.05, 0.5, 4])), (size, size))
    trips[0, 1] += 1
    touching = np.triu(rng.random((size, size)) < draw(st.sampled_from([1.5, 3, 6])) / size, 1)
    adjacency = touching | touching.T
    colour = rng.integers(draw(st.integers(1, 4)), size=size)
    labels = np.zeros(size, np.int32)
    alike = nx.from_numpy_array(adjacency & (colour == colour[:, None]))
    for label, members in enumerate(nx.connected_components(alike)):
        labels[list(members)] = label
    return (trips + trips.T).astype(float), adjacency, labels, rng


def graph_of(flows, adjacency, resolution=1.0):
    near = Edges.of(sparse.csr_array(adjacency))
    return Graph.of(sparse.csr_array(flows), near, flows.sum(axis=1), resolution)


def literal_modularity(flows, labels, resolution=1.0):
    strength = flows.sum(axis=1)
    excess = flows - resolution * np.outer(strength, strength) / flows.sum()
    return excess[labels == labels[:, None]].sum() / flows.sum()


def all_connected(adjacency, labels):
    graph = nx.from_scipy_sparse_array(sparse.csr_array(adjacency))
    members = (np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0]))
    return all(nx.is_connected(graph.subgraph(each.tolist())) for each in members)


def moved(labels, vertex, target):
    labels = labels.copy()
    labels[vertex] = target
    return labels
