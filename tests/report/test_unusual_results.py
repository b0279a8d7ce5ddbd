"""Results that lack something: times, zones in place of roads, or anything to find."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tripshed as ts
from tests.report.reading import Page
from tests.report.results import city
from tripshed.plot.catalogue import catalogue

QUICK = {"runs": 2, "resamples": 0, "threads": 1}


def shown(result):
    """Return the page's text, once every figure has been drawn."""
    for part in result.parts.values() or [result]:
        for name in catalogue(part, {}):
            part.plot(name).savefig(io.BytesIO(), dpi=20)
    text = Page(result).text
    assert not {"nan", "nan%", "None", "inf"} & {word.strip(".,") for word in text.split()}
    return text


@pytest.mark.parametrize("count", [6, 60])
def test_a_handful_of_trips(count):
    trips = city().trips.take(np.arange(count))
    text = shown(ts.run(trips, roads=city().streets, plan=city().plan, **QUICK))
    assert "No corridor stands out" in text


def test_trips_without_times():
    trips = city().trips.take(np.arange(800))
    unknown = {
        end: trips.table[end].where(pd.Series(False, range(800))) for end in ("start", "end")
    }
    untimed = replace(trips, table=trips.table.assign(**unknown, duration_s=np.nan))
    text = shown(ts.run(untimed, **QUICK))
    assert "Which way." in text
    assert "Main hours" not in text
    assert "Commuting direction, %" not in text
    assert "Communities. Skipped. Communities are found on a road network" in text


def test_one_trip_many_times_over():
    trips = city().trips.take(np.zeros(200, int))
    same = replace(trips, table=trips.table.assign(trip_id=np.arange(200) + 1))
    assert "100% of trips fall into 1 pattern." in shown(ts.run(same, **QUICK))


def test_zones_in_place_of_roads():
    zones = city().streets.dissolve("district").convex_hull.to_frame("geometry").reset_index()
    text = shown(ts.find_communities(city().trips, zones=zones, runs=2))
    assert "Communities of zones" in text
    assert "No. Name Zones Trips" in text
