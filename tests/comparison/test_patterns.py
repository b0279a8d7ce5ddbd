from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.comparison import samples
from tests.comparison.samples import (
    FIRST,
    SECOND,
    SEEDS,
    SMALL,
    changes,
    compared,
    patterns,
    verdicts,
)


def pattern_of(found, seed, corridor):
    """Return the pattern that holds most of a corridor's trips."""
    truth = samples.city(seed, trips=8000).corridor[found.trips["trip_id"] - 1]
    return str(np.bincount(found.trips["pattern"][truth == corridor]).argmax())


# Corridors 3 and 5 share their route and direction, and differ only in hour.
@pytest.mark.parametrize(("seed", "corridor"), list(zip(SEEDS, (1, 3, 5), strict=True)))
def test_a_dropped_corridor_vanishes_and_an_added_one_appears(seed, corridor):
    whole, without = patterns(seed, FIRST), patterns(seed, SECOND, corridor)
    label = pattern_of(whole, seed, corridor)
    gone, come = changes(compared(whole, without)), changes(compared(without, whole))
    assert gone[["event", "sources"]].to_numpy().tolist() == [["vanished", label]]
    assert come[["event", "targets"]].to_numpy().tolist() == [["appeared", label]]
    assert gone["share_after"].item() < gone["share_before"].item() / 4


def test_a_thinned_corridor_shrinks():
    made = samples.city(0)
    thinned = made.trips.take((made.corridor != 2) | (made.trips.random_keys(7) < 0.4))
    before, after = samples.sample(made.trips, FIRST), samples.sample(thinned, SECOND)
    (event,) = changes(compared(*map(samples.patterns_of, (before, after)))).itertuples()
    assert event.event == "shrank"
    assert event.share_after / event.share_before == pytest.approx(0.4, abs=0.15)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("lots", [SECOND, SMALL])
def test_two_samples_of_one_city_show_no_change(seed, lots):
    assert verdicts(compared(patterns(seed, FIRST), patterns(seed, lots))) == ["within noise"]


def test_a_period_does_not_differ_from_itself():
    found = compared(patterns(0, FIRST), patterns(0, FIRST))
    assert found.steps["difference"].item() == 0
    assert (found.events["sources"] == found.events["targets"]).all()


def test_periods_of_different_hours_are_matched_by_route():
    trips = samples.sample(samples.city(0).trips, (0, 1)).select(hours="7-9")
    early, late = samples.sample(trips, FIRST), samples.sample(trips, SECOND)
    later = {end: late.table[end] + pd.Timedelta(hours=10) for end in ("start", "end")}
    late = replace(late, table=late.table.assign(**later))
    found = compared(samples.patterns_of(early), samples.patterns_of(late))
    assert verdicts(found) == ["within noise"]
    assert (found.events["event"] == "continued").sum() >= 3
