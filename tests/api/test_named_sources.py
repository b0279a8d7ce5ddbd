"""Several sources in one study, and trips whose ends are coarse."""

import numpy as np
import pandas as pd
import pytest

import tripshed as ts
from tripshed.trips.combining import KIND

ENDS = ["origin_lon", "origin_lat", "dest_lon", "dest_lat"]


@pytest.fixture(scope="module")
def precise(town_trips):
    return ts.read_trips(town_trips)


@pytest.fixture(scope="module")
def coarse(precise):
    """The same trips, with each end at the centre of a cell of 0.007 degrees."""
    table = precise.table[["start", *ENDS]]
    return ts.read_trips(table.assign(**(table[ENDS] / 0.007).round() * 0.007))


def test_only_ends_that_lie_far_apart_are_coarse(precise, coarse):
    assert precise.coarse_ends is None
    assert coarse.coarse_ends.spacing_m == pytest.approx(
        0.007 * 111_400 * np.cos(np.radians(52.9)), 0.01
    )
    assert ts.read_trips(precise.table[ENDS].round(3)).coarse_ends is None


def test_junctions_in_manhattan_are_not_coarse(real_data):
    assert ts.read_trips(real_data / "manhattan" / "trips.csv").coarse_ends is None


def test_coarse_trips_divide_areas_and_not_roads(town, coarse):
    found = ts.find_communities(coarse, town.roads)
    assert len(found.segments) <= len(coarse.coarse_ends.lon)
    assert set(found.segments.geom_type) == {"Polygon"}
    assert (found.segments["trips"] > 0).all()
    assert not found.borders["streets"].any()
    assert "not of roads" in found.summary["notes"][0]


def test_names_and_weights_outlast_saving(tmp_path, town_trips, precise, coarse):
    ts.save_trips(coarse, tmp_path / "b.parquet")
    both = ts.read_trips([f"cabs={town_trips}", f"bikes={tmp_path}/b.parquet"], weights="bikes=0.5")
    ts.save_trips(both, tmp_path / "both.parquet")
    for limits in ({}, {"city_radius_km": 400}):
        again = ts.read_trips(tmp_path / "both.parquet", **limits)
        counts = again.table.groupby("source", sort=False)["count"].sum()
        assert counts.to_dict() == {"cabs": len(precise), "bikes": len(coarse) / 2}
    assert both.account["kind"] == KIND
    np.testing.assert_array_equal(both.select(sources="cabs").paths.lon, precise.paths.lon)
    expected = precise.coverage.rate() + coarse.coverage.rate() / 2
    assert both.coverage.rate() == pytest.approx(expected)


def test_sources_are_compared_on_the_same_units(tmp_path, town, precise, coarse):
    sources = {"cabs": precise, "bikes": coarse}
    change = ts.over_time(sources, "source", "communities", roads=town.roads)
    assert list(change.parts) == ["cabs", "bikes"]
    assert change.parts["cabs"].segments.geometry.equals(change.parts["bikes"].segments.geometry)
    change.save(tmp_path / "out")
    assert list(ts.load(tmp_path / "out").parts) == ["cabs", "bikes"]


def test_a_weight_is_no_evidence(town, precise):
    """A trip that counts fifty times is still one trip, and noise stays noise."""
    table = precise.table[ENDS].copy()
    table[ENDS[2:]] = np.random.default_rng(0).permutation(table[ENDS[2:]])
    sources = {"light": table[:2000], "heavy": table[2000:]}
    found = ts.find_communities(sources, town.roads, weights={"heavy": 50})
    assert found.summary["scores"]["structure"] == "none"
    assert (
        ts.find_districts(sources, weights={"heavy": 50}).summary["scores"]["structure"] == "none"
    )


def test_faulty_sources(town_trips, precise):
    zones = pd.DataFrame({"origin": [1, 2], "destination": [2, 1]})
    elsewhere = precise.table[ENDS] - 3
    for source, given, complaint in [
        ([f"cabs={town_trips}", town_trips], {}, "every input or none"),
        ({"../up": precise}, {}, "distinct names"),
        ({"cabs": precise}, {"weights": "buses=2"}, "any of cabs"),
        ({"cabs": precise}, {"weights": "cabs=-1"}, "positive number"),
        (precise, {"weights": "cabs=2"}, "needs named inputs"),
        (precise, {"sources": "cabs"}, "not of named sources"),
        ({"cabs": precise, "buses": zones}, {}, "buses only zones"),
        ({"cabs": precise, "buses": elsewhere}, {}, "another city"),
    ]:
        with pytest.raises(ts.TripshedError, match=complaint):
            ts.read_trips(source, **given)
