import numpy as np
import pytest

from tests.communities.cases import all_connected, find, square_zones, zone_trips
from tripshed.communities import baselines
from tripshed.core.errors import OptionError


def test_every_method_finds_two_plain_blocks_of_zones():
    side = np.arange(8) < 4
    counts = np.where(side == side[:, None], 50, 1)
    zones = square_zones([(column, 0) for column in range(8)])
    table = find(zone_trips(counts), zones, baselines=True, runs=3).baselines
    assert table["method"].unique().tolist() == [
        "tripshed",
        "Scleiden",
        "Scleiden+",
        "Grid Scleiden",
    ]
    assert (table["communities"] == 2).all()
    assert table["modularity"].tolist() == pytest.approx([50 / 51 - 0.5] * 8)


def test_on_roads_the_rivals_are_connected_and_no_better_on_unseen_trips(city, roads):
    found = find(city.trip_ends, roads, baselines=True, runs=3, levels=2)
    unseen = found.baselines.query("level == 1").set_index("method")["unseen_modularity"]
    assert unseen.idxmax() == "tripshed"
    for column in ("community", "community_2"):
        labels = found.baseline_segments[column].to_numpy()
        assert all_connected(roads.adjacency, labels)
        assert np.bincount(labels)[1:].min() >= baselines.MIN_SEGMENTS


def test_without_igraph_the_message_says_what_to_install(city, roads, monkeypatch):
    monkeypatch.setattr(baselines, "find_spec", lambda name: None)
    with pytest.raises(OptionError, match="pip install igraph"):
        find(city.trip_ends, roads, baselines=True)
