"""Results of a small simulated city, made once for the tests of the report and of the figures."""

from dataclasses import replace
from functools import cache

import tripshed as ts
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions

HOSTILE = [
    "</script><script>window.hacked=1</script>",
    "<img src=x onerror='window.hacked=1'>",
    '=`${a}` {{ 7*7 }} $x_$ <!-- "&amp;',
    "汉口中央活动区",
]


@cache
def city():
    return simulate_city(CityOptions(trips=2500, segments=3000))


def renamed(layer):
    return layer.assign(name=[*HOSTILE, *layer["name"][len(HOSTILE) :]])


@cache
def full_run():
    """Every analysis with every extra, and with hostile names wherever a user can give one."""
    trips = city().trips
    plates = "CAB-" + (trips.table["trip_id"] % 40 + 7000).astype(str)
    return ts.run(
        replace(trips, table=trips.table.assign(vehicle=plates)),
        roads=city().streets.assign(name=HOSTILE[1]),
        checkins=city().checkins,
        plan=renamed(city().plan),
        landmarks=renamed(city().landmarks),
        baselines=True,
        sweep=True,
        runs=3,
        levels=2,
        resamples=5,
        threads=1,
    )
