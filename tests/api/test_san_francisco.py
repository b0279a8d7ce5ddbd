"""Raw logs to a report on real data. A few days of it keep the test short."""

import networkx as nx
import numpy as np
import pytest
import shapely

import tripshed as ts


@pytest.fixture(scope="module")
def city(real_data):
    return real_data / "san-francisco"


@pytest.fixture(scope="module")
def trips(city):
    return ts.read_trips(city / "cabs", columns=["lat", "lon", "status", "time"])


@pytest.fixture(scope="module")
def result(city, trips):
    return ts.run(
        trips.select(dates="2008-05-19..2008-05-21"),
        roads=city / "roads" / "stclines.shp",
        checkins=city / "checkins.csv",
        plan=city / "neighborhoods.geojson",
    )


def test_every_fix_is_accounted_for(trips):
    rows = trips.account["rows"]
    assert rows["read"] == 11_219_955 == rows["kept"] + sum(rows["dropped"].values())
    assert 400_000 <= len(trips) <= 450_000


def test_communities_are_connected_on_the_map(result):
    segments = result.communities.segments.query("community > 0").to_crs(32610)
    lines = segments.geometry.to_numpy()
    touching = shapely.STRtree(lines).query(lines, predicate="dwithin", distance=0.5).T
    assert 2 <= segments["community"].nunique() <= 10
    for level in segments.filter(regex="^community"):
        labels = segments[level].to_numpy()
        graph = nx.Graph(touching[np.equal(*labels[touching].T)].tolist())
        assert nx.number_connected_components(graph) == len(set(labels))


def test_patterns_and_districts_are_found_and_reported(result, tmp_path):
    assert len(result.patterns.patterns) >= 2
    assert len(result.districts.districts) >= 3
    assert "to San Francisco Airport" in " ".join(repr(result.patterns).split())
    assert result.save(tmp_path).stat().st_size < 15e6
