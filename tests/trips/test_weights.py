"""A source's weight multiplies its trips, but neither the evidence nor what a page may show."""

import pandas as pd
import pytest

import tripshed as ts
from tests.traffic import grid
from tripshed.plot.public import public
from tripshed.report.traffic import statements


@pytest.fixture(scope="module")
def plain_and_weighted():
    trips = grid.drive(300).trips
    return [ts.read_trips({"a": trips}, weights={"a": weight}) for weight in (1, 100)]


def test_traffic_rests_on_the_trips_that_were_observed(plain_and_weighted):
    plain, weighted = (public(grid.traffic(trips)) for trips in plain_and_weighted)
    columns = ["timed_trips", "speed_kmh", "speed_error_kmh", "share_error"]
    pd.testing.assert_frame_equal(plain.streets[columns], weighted.streets[columns])
    assert len(plain.profile) == len(weighted.profile)
    grades = [[said.trust for said in statements(each)] for each in (plain, weighted)]
    assert grades[0] == grades[1]


def test_the_same_small_counts_are_withheld(plain_and_weighted):
    plain, weighted = (
        public(ts.find_communities(trips, grid.roads(), quiet=True)).segments["trips"]
        for trips in plain_and_weighted
    )
    assert (plain == 0).any()
    assert (100 * plain == weighted).all()
