"""Traffic in San Francisco: predicted durations, speeds without times, false alarms, and cost."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import tripshed as ts
from benchmarks.harness import (
    CACHE,
    SAN_FRANCISCO,
    TRIPSHED,
    main,
    process,
    san_francisco_trips,
    table,
)

ROADS = SAN_FRANCISCO / "roads" / "osm.parquet"
FITTED, LATER = "..2008-06-02", "2008-06-03.."
SAMPLE_SIZES = (1000, 1000, 4000, 4000, 15_000, 15_000, 40_000, 40_000)
LENGTH_CLASSES = 12


@cache
def inputs():
    return ts.read_trips(san_francisco_trips(), quiet=True), ts.read_roads(ROADS)


def traffic(trips):
    return ts.find_traffic(trips, inputs()[1], quiet=True)


def untimed(trips):
    return replace(trips, paths=trips.paths._replace(elapsed_s=None))


def from_length_and_hour(fitted, later):
    """Predict by the median pace of trips of about that length, in that hour and type of day."""

    def described(trips):
        own = trips.table.assign(hour=trips.hours().astype(int), weekend=trips.weekend())
        return own.assign(log_m=np.log(own["distance_m"]), log_s=np.log(own["duration_s"]))

    known, asked = described(fitted), described(later)
    predicted = pd.Series(np.nan, asked.index)
    for slot, own in known.groupby(["weekend", "hour"]):
        classes = pd.qcut(own["log_m"], LENGTH_CLASSES, duplicates="drop")
        middles = own.groupby(classes, observed=True)[["log_m", "log_s"]].median()
        here = (asked["weekend"] == slot[0]) & (asked["hour"] == slot[1])
        log_m = asked.loc[here, "log_m"]
        log_pace = np.interp(log_m, middles["log_m"], middles["log_s"] - middles["log_m"])
        predicted[here] = np.exp(log_m + log_pace)
    return predicted


def durations():
    """Fit on the first 17 days, and predict the trips of the last 8 that stay on the roads."""
    trips, roads = inputs()
    fitted, later = trips.select(dates=FITTED), trips.select(dates=LATER)
    found = {
        "with the times of fixes": traffic(fitted),
        "from whole trips": traffic(untimed(fitted)),
    }
    predicted = {
        f"Roads' speeds, {how}": result.predict_durations(later, roads)["predicted_s"]
        for how, result in found.items()
    }
    kept = np.all([each.notna() for each in predicted.values()], axis=0)
    # The rival is spared the trips that leave the roads, as the prediction is.
    within = found["with the times of fixes"].routes["matched_share"].to_numpy() >= 0.9
    predicted["Length and hour alone"] = from_length_and_hour(fitted.take(within), later)
    errors = {
        name: (each / later.table["duration_s"] - 1).abs()[kept] for name, each in predicted.items()
    }
    table(
        f"Durations of {kept.sum():,} of {len(later):,} later trips (target: a median of 12%)",
        ["From", "Median error, %", "Mean error, %"],
        [[name, 100 * each.median(), 100 * each.mean()] for name, each in errors.items()],
    )
    timed, whole = (each.streets.set_index("street_id") for each in found.values())
    ratios = (whole["speed_kmh"] / timed["speed_kmh"].where(timed["timed_trips"] >= 100)).dropna()
    table(
        "Speeds from whole trips, against those from the times of fixes",
        ["Streets with 100 timed trips", "Median difference, %", "Nine in ten within, %"],
        [[len(ratios), *(100 * (ratios - 1).abs().quantile([0.5, 0.9]))]],
    )


def false_alarms():
    """Compare disjoint random samples of the trips, which differ only by chance."""
    trips, _ = inputs()
    order = np.random.default_rng(0).permutation(len(trips))
    samples = [trips.take(np.sort(rows)) for rows in np.split(order, np.cumsum(SAMPLE_SIZES))[:-1]]
    rows = []
    for name, prepare in (("With times", lambda each: each), ("Whole trips", untimed)):
        found = [traffic(prepare(each)) for each in samples]
        pairs = [ts.compare({"a": a, "b": b}) for i, a in enumerate(found) for b in found[:i]]
        tests = pd.concat(each.street_changes for each in pairs)
        alarms = tests.loc[tests["verdict"] == "changed", "measure"].tolist()
        changed = sum(each.summary["counts"]["changed"] for each in pairs)
        rows.append([name, len(pairs), changed, len(tests), *map(alarms.count, ("share", "speed"))])
    header = ["Trips", "Pairs", "Called changed", "Tests", "Shares changed", "Speeds changed"]
    table("Random samples of 1,000 to 40,000 trips", header, rows)


def command():
    """Time the whole command."""
    folder = CACHE / "traffic"
    cost = process(
        *TRIPSHED, "traffic", san_francisco_trips(), "--roads", ROADS, "-o", folder, "--overwrite"
    )
    sizes = [(folder / name).stat().st_size / 1e6 for name in ("report.html", "routes.parquet")]
    header = ["Seconds", "Peak GB", "Report, MB", "Routes, MB"]
    table("tripshed traffic on San Francisco", header, [[cost.seconds, cost.peak_gb, *sizes]])


if __name__ == "__main__":
    main(durations, false_alarms, command)
