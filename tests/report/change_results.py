"""Comparisons of a small simulated city, made once for the tests of their report and figures."""

from functools import cache

import tripshed as ts
from tests.comparison import samples
from tests.comparison.samples import FIRST, SECOND
from tests.report.results import HOSTILE, renamed

PERIODS = ["07-09", HOSTILE[0], HOSTILE[2]]


@cache
def periods():
    """Three runs: a city, another sample of it, and the city with a community split."""
    runs = []
    for lots, splits in ((FIRST, 0), (SECOND, 0), (SECOND, 1)):
        made = samples.city(0, trips=16_000, splits=splits)
        trips = samples.sample(made.trips, lots)
        options = {
            "time_weight": 0.1,
            "direction_weight": 0.3,
            "levels": 1,
            "resamples": 5,
        }
        runs.append(
            ts.run(trips, roads=made.streets, plan=renamed(made.plan), threads=1, **options)
        )
    return runs


@cache
def three_periods():
    return ts.compare(dict(zip(PERIODS, periods(), strict=True)))


@cache
def two_periods(kind, later):
    return ts.compare({"then": periods()[0].parts[kind], "now": periods()[later].parts[kind]})
