from dataclasses import replace

import pytest

import tripshed as ts
from tests.report.reading import Page
from tests.traffic import grid
from tests.traffic.grid import said

SLOW = "Avenue 3 northbound"


def changed(comparison, measure):
    rows = comparison.street_changes.query("verdict == 'changed'")
    return set(rows.loc[rows["measure"] == measure, "label"])


def test_two_samples_of_one_city_do_not_differ():
    comparison = ts.compare({"a": grid.even(1), "b": grid.even(2)})
    assert comparison.summary["scores"] == {"traffic": "within noise"}
    assert len(comparison.street_changes) == 2 * 4 * grid.SIZE
    assert comparison.explore().html
    assert comparison.plot().axes


def test_a_street_that_slowed_is_named_and_no_other(tmp_path):
    slowed = grid.traffic(grid.drive(2000, seed=3, slow_kmh=20).trips)
    ts.compare({"a": grid.even(1), "b": slowed}).save(tmp_path)
    comparison = ts.load(tmp_path)
    assert (changed(comparison, "speed"), changed(comparison, "share")) == ({SLOW}, set())
    assert said(comparison, f"on {SLOW} it fell from")["evidence"] == "solid"
    assert comparison.plot("traffic-speed").axes


def test_a_closed_street_loses_its_share_in_one_step_of_several():
    closed = grid.traffic(grid.drive(2000, seed=3, closed=True).trips)
    comparison = ts.compare({"a": grid.even(1), "b": grid.even(2), "c": closed})
    assert SLOW in changed(comparison, "share")
    assert said(comparison, "Traffic changed in 1 of the 2 steps")
    assert "to almost none" in said(comparison, f"on {SLOW} it fell")["text"]
    assert SLOW in Page(comparison).text


def test_periods_of_one_input_are_compared():
    trips = grid.jammed()[0].trips
    comparison = ts.over_time(trips, "10-16,17-18", "traffic", roads=grid.roads(), quiet=True)
    assert comparison.parts["17-18"].summary["scores"]["speed_kmh"] < 20
    assert changed(comparison, "share") == set()


def test_a_city_that_slowed_everywhere_is_told_as_one_figure():
    trips = grid.drive(2000, seed=3).trips
    trips = replace(trips, paths=trips.paths._replace(elapsed_s=trips.paths.elapsed_s / 0.93))
    comparison = ts.compare({"a": grid.even(1), "b": grid.traffic(trips)})
    assert comparison.steps["speed_change"].item() == pytest.approx(-0.07, abs=0.01)
    assert said(comparison, "same streets fell by")


def test_other_roads_are_refused():
    other = ts.find_traffic(grid.drive(200).trips, grid.streets().iloc[1:], quiet=True)
    with pytest.raises(ts.InputError, match="different roads"):
        ts.compare(grid.even(1), other)
