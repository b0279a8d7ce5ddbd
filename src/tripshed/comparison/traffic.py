"""Change in traffic: which streets carry another share of the trips, or run at another speed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.special import ndtri

from tripshed.comparison.matching import Verdict, step_pairs
from tripshed.core.errors import InputError
from tripshed.traffic.findings import VEHICLES, Traffic
from tripshed.trips.combining import trip_weight_in

SHARE, SPEED = "share", "speed"
# Millions of trips make any difference significant, so a change must also be this large.
LEAST_CHANGE = 0.1
_LEAST_CITY_CHANGE = 0.03
# The chance that one step shows any change where there is none.
_FALSE_ALARMS = 0.02
_CITY_ERRORS = 2.6
_FEWEST_EXPECTED, _FEWEST_TIMED = 10, 30
# On a shorter stretch, such as an alley, the count follows the matcher's guesses between fixes.
_LEAST_STRETCH_M = 200
# A street is drawn where it carries this share of the trips of its busiest link.
_USED_STRETCH = 0.1
_TOO_FEW = "No street has enough trips in both periods."


class TrafficTables(NamedTuple):
    """The rows that traffic adds to `periods` and `steps`, and the frames that only it has."""

    periods: pd.DataFrame
    steps: pd.DataFrame
    street_changes: pd.DataFrame
    links: gpd.GeoDataFrame


def compare_traffic(periods: Mapping[str, Traffic]) -> TrafficTables:
    """Test the share and the speed of each street, from each period to the next.

    Raises:
        InputError: The periods are on different roads.
    """
    first, *others = periods
    for other in others:
        _require_same_roads(periods, first, other)
    rows, tables = [], []
    for (before, after), consecutive in step_pairs(list(periods)).items():
        step = {"before": before, "after": after}
        tested, row = _compare_step(periods[before], periods[after])
        rows.append({**step, "consecutive": consecutive, **row})
        tables.append(tested.assign(**step)[[*step, *tested]])
    changes = pd.concat(tables, ignore_index=True)
    sizes = [
        (name, int(found.summary["counts"]["trips_used"]), len(found.streets))
        for name, found in periods.items()
    ]
    return TrafficTables(
        pd.DataFrame(sizes, columns=["period", "trips", "groups"]),
        pd.DataFrame(rows).astype({"reason": "str"}),
        changes,
        _changed_links(periods, changes),
    )


def _require_same_roads(periods: Mapping[str, Traffic], one: str, other: str) -> None:
    here, there = (periods[name].links[["street_id", "length_m"]] for name in (one, other))
    if len(here) != len(there) or not np.allclose(here, there, rtol=0, atol=0.5):
        raise InputError(
            f"The traffic of {one} and {other} is on different roads. Find both again with the "
            "same --roads and --oneway."
        )


def _compare_step(before: Traffic, after: Traffic) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the tests of one step, the clearest change first, and its row of `steps`."""
    one, other = (pd.DataFrame(each.streets).set_index("street_id") for each in (before, after))
    one, other = one.align(other, axis=0)
    summaries = before.summary, after.summary
    totals = [each["counts"]["trips_used"] / trip_weight_in(each) for each in summaries]
    speeds = _speed_tests(one, other)
    if not same_timing(before, after):
        speeds = speeds.iloc[:0]
    tests = pd.concat({SHARE: _share_tests(one, other, *totals), SPEED: speeds}, names=["measure"])
    tests = tests.reset_index()
    streets = {
        "label": one["label"].fillna(other["label"]),
        "vehicles_before": one[VEHICLES].fillna(0).astype(np.int64),
        "vehicles_after": other[VEHICLES].fillna(0).astype(np.int64),
    }
    tests = tests.join(pd.DataFrame(streets), on="street_id")
    errors_needed = -ndtri(_FALSE_ALARMS / 2 / max(len(tests), 1))
    error, low = tests.pop("error"), tests[["value_before", "value_after"]].min(axis=1)
    difference = (tests["value_after"] - tests["value_before"]).abs()
    tests["threshold"] = np.maximum(errors_needed * error, LEAST_CHANGE * low)
    tests["strength"] = difference / tests["threshold"]
    changed = tests["strength"] > 1
    tests["verdict"] = np.where(changed, Verdict.CHANGED.value, Verdict.WITHIN_NOISE.value)

    speed_change, speed_threshold = _city_speed(speeds, before, after)
    verdict = Verdict.WITHIN_NOISE if len(tests) else Verdict.UNCLEAR
    if changed.any() or abs(speed_change) > speed_threshold:
        verdict = Verdict.CHANGED
    row = {
        "changes": tests.loc[changed, "street_id"].nunique(),
        "verdict": verdict.value,
        "reason": verdict.reason(_TOO_FEW),
        "speed_change": speed_change,
        "speed_threshold": speed_threshold,
    }
    return tests.sort_values("strength", ascending=False, kind="stable"), row


def same_timing(one: Traffic, other: Traffic) -> bool:
    """Tell whether the speeds of both come from the times of fixes, or both from whole trips."""
    shares = [each.summary["scores"]["whole_trip_share"] for each in (one, other)]
    return shares[0] is None or shares[1] is None or abs(shares[0] - shares[1]) < 0.5


def _share_tests(one: pd.DataFrame, other: pd.DataFrame, *totals: float) -> pd.DataFrame:
    columns = ["trips", "driven_km", "share", "share_error"]
    one, other = (each[columns].fillna(0) for each in (one, other))
    stretch_m = 1000 * (one["driven_km"] + other["driven_km"]) / (one["trips"] + other["trips"])
    pooled = (one["share"] * totals[0] + other["share"] * totals[1]) / sum(totals)
    binomial = np.sqrt(pooled * (1 - pooled) * sum(1 / total for total in totals))
    tests = _tests(one, other, "share", "trips")
    tests["error"] = np.maximum(np.hypot(one["share_error"], other["share_error"]), binomial)
    return tests[(pooled * min(totals) >= _FEWEST_EXPECTED) & (stretch_m >= _LEAST_STRETCH_M)]


def _speed_tests(one: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    tests = _tests(one, other, "speed_kmh", "timed_trips")
    # A few trips can agree by chance, so their spread is taken to be at least the other period's.
    spreads = [each["speed_error_kmh"] * each["timed_trips"] ** 0.5 for each in (one, other)]
    spread = np.maximum(spreads[0], spreads[1])
    tests["error"] = spread * np.sqrt(1 / one["timed_trips"] + 1 / other["timed_trips"])
    return tests[(one["timed_trips"] >= _FEWEST_TIMED) & (other["timed_trips"] >= _FEWEST_TIMED)]


def _tests(one: pd.DataFrame, other: pd.DataFrame, value: str, trips: str) -> pd.DataFrame:
    columns = {
        "value_before": one[value],
        "value_after": other[value],
        "trips_before": one[trips],
        "trips_after": other[trips],
    }
    return pd.DataFrame(columns, dtype=float)


def _city_speed(speeds: pd.DataFrame, *periods: Traffic) -> tuple[float, float]:
    """Return the mean change of speed on the same streets, and the least that is not noise."""
    if speeds.empty:
        return np.nan, np.nan
    weights = speeds[["trips_before", "trips_after"]].min(axis=1)
    change = np.average(np.log(speeds["value_after"] / speeds["value_before"]), weights=weights)
    # One slow day slows every street, so each period has an error beside those of its streets.
    shared = [each.summary["scores"]["speed_error"] or 0 for each in periods]
    own = speeds["error"] / speeds["value_before"] * weights / weights.sum()
    error = np.linalg.norm([*shared, *own])
    return float(np.expm1(change)), max(float(_CITY_ERRORS * error), _LEAST_CITY_CHANGE)


def _changed_links(periods: Mapping[str, Traffic], changes: pd.DataFrame) -> gpd.GeoDataFrame:
    """Return the used links of the streets that changed, with the most that any period had."""
    links = next(iter(periods.values())).links[["link_id", "street_id", "geometry"]]
    for name in ("trips", VEHICLES):
        links[name] = np.max([found.links[name] for found in periods.values()], axis=0)
    used = links["trips"] >= _USED_STRETCH * links.groupby("street_id")["trips"].transform("max")
    changed = changes.loc[changes["verdict"] == Verdict.CHANGED, "street_id"]
    return links[used & links["street_id"].isin(changed)].reset_index(drop=True)
