"""Districts against their targets: `python -m benchmarks.districts [part ...]`."""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import tripshed as ts
from benchmarks import districts_plain, harness
from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions
from tripshed.districts.activities import NONE, activity_by_keyword
from tripshed.districts.detection import detect
from tripshed.districts.method import bin_trips, find_districts
from tripshed.districts.options import DistrictOptions
from tripshed.io.checkins import read_checkins
from tripshed.io.layers import read_polygons
from tripshed.io.options import ReadOptions
from tripshed.io.trips import read_trips
from tripshed.trips.options import CuttingOptions
from tripshed.trips.paths import Paths
from tripshed.trips.trips import Trips

WORKERS = Workers(quiet=True)
SPLITS = 10
CHECKINS = "san-francisco/checkins.csv", "formats/nyc-checkins.csv", "formats/shanghai-places.csv"


def read(path):
    return read_trips(path, ReadOptions(), CuttingOptions(), WORKERS)


def santiago(data=harness.DATA):
    return read(data / "santiago" / "trips.parquet")


def san_francisco():
    trips = read(harness.san_francisco_trips())
    return trips, read_checkins(harness.DATA / CHECKINS[0], ReadOptions())


def new_york(data=harness.DATA):
    trips = read(data / "formats" / "nyc-2013-trips.csv")
    return trips, read_checkins(data / CHECKINS[1], ReadOptions())


def find(trips, checkins=None, plan=None, **options):
    options = DistrictOptions.of(**{"resamples": 0} | options)
    return find_districts(trips, options, WORKERS, checkins=checkins, plan=plan)


def between_halves(trips, seed, **options):
    """Run each half of the trips on its own, and return their agreement and fewer districts.

    The index is over the cells that take part in both, with outliers as one more label.
    """
    first = trips.random_keys(seed) < 0.5
    one = find(trips.take(first), seed=2 * seed, **options)
    other = find(trips.take(~first), seed=2 * seed + 1, **options)
    both = one.cells.merge(other.cells, on=["column", "row"])
    fewer = min(len(one.districts), len(other.districts))
    return adjusted_rand_score(both["district_x"], both["district_y"]), fewer


def recovery(city, found):
    """Compare each cell's district with the true district of most of its pick-ups."""
    origins = city.trip_ends.origins
    x, y = Projection(found.summary["grid"]["epsg"]).to_metres(*origins)
    truth = pd.crosstab([x // 500, y // 500], city.district_at(*origins)).idxmax(axis=1)
    cells = pd.MultiIndex.from_frame(found.cells[["column", "row"]].astype(float))
    return adjusted_rand_score(truth[cells], found.cells["district"])


def district_of_pick_ups(found, trips):
    grid = found.summary["grid"]
    places = np.array(Projection(grid["epsg"]).to_metres(*trips.origins)) // grid["cell_m"]
    labels = found.cells.set_index(["column", "row"])["district"]
    return labels.reindex(pd.MultiIndex.from_arrays(places.astype(int)), fill_value=0).to_numpy()


def keyword_cover(data=harness.DATA):
    """Return the share of rows mapped, of all but blanks and places known to be no activity."""
    cover = {}
    for name in CHECKINS:
        rows = read_checkins(data / name, ReadOptions())["category"].value_counts()
        found = {category: activity_by_keyword(category) for category in rows.index if category}
        mapped = sum(rows[each] for each in found if found[each] not in (None, NONE))
        cover[name] = mapped / sum(rows[each] for each in found if found[each] != NONE)
    return cover


def stability():
    settings = {
        "As published": {"published": True},
        "With the distance floor": {"published": True, "distance_floor": 0.5},
        "And borrowing": {"voters": 0, "settle_borders": False, "join_pieces": False},
        "And voting, in one piece (default)": {},
    }
    rows = []
    for city, trips in (("San Francisco", san_francisco()[0]), ("Santiago", santiago())):
        for name, options in settings.items():
            runs = [between_halves(trips, seed, **options) for seed in range(SPLITS)]
            agreement, districts = np.array(runs).T
            rows.append([city, name, agreement.mean(), agreement.min(), int(districts.min())])
    harness.table(
        f"Adjusted Rand between halves, {SPLITS} splits (target 0.7; Santiago 6 districts or more)",
        ["City", "Settings", "Mean", "Lowest", "Fewest districts"],
        rows,
    )


def sparse():
    rows = []
    for city, trips in (("San Francisco", san_francisco()[0]), ("Santiago", santiago())):
        truth = district_of_pick_ups(find(trips), trips)
        for size in (300, 1000, 3000, 10_000):
            samples = [trips.take(trips.random_keys(seed) < size / len(trips)) for seed in range(3)]
            usual, chosen = ([find(each, cell_m=m) for each in samples] for m in (500, None))
            cells = sorted({int(found.summary["grid"]["cell_m"]) for found in chosen})
            agreement = [
                np.mean([adjusted_rand_score(truth, district_of_pick_ups(f, trips)) for f in runs])
                for runs in (usual, chosen)
            ]
            rows.append([city, size, " or ".join(map(str, cells)), *agreement])
    harness.table(
        "Adjusted Rand of a sample's districts against those of all trips, by pick-up",
        ["City", "Trips", "Default cell, m", "With 500 m", "With the default"],
        rows,
    )


def cities():
    rows = []
    named = {
        "San Francisco": san_francisco(),
        "Santiago": (santiago(), None),
        "New York": new_york(),
    }
    for name, (trips, checkins) in named.items():
        summary = find(trips, checkins).summary
        test = summary.get("purposes", {}).get("test", {})
        counts = [
            summary["counts"][key] for key in ("trips", "cells", "districts", "outlier_cells")
        ]
        accuracy = [test.get(key, "") for key in ("accuracy", "commonest_class_accuracy")]
        published = find(trips, published=True).summary["rule"]
        rows.append([name, *counts, f"{summary['rule']}; as published, {published}", *accuracy])
    harness.table(
        "Real cities (targets: a few districts in New York; purposes beat the commonest class)",
        ["City", "Trips", "Cells", "Districts", "Outliers", "Rule", "Purposes", "Commonest"],
        rows,
    )
    harness.table("Keyword cover (target 0.85)", ["File", "Cover"], list(keyword_cover().items()))


def singapore_buses():
    """Return the flows between subzones, and the master plan that has those subzones."""
    folder = harness.DATA / "singapore"
    columns = "origin_zone=ORIGIN_SZ,dest_zone=DESTIN_SZ,count=MORNING_PEAK"
    return ts.read_trips(folder / "bus-flows.csv", columns=columns), folder / "master-plan-2019.zip"


def singapore():
    flows, plan = singapore_buses()
    rows = []
    for level, column in (("Planning areas", "PLN_AREA_N"), ("Regions", "REGION_N")):
        found = ts.find_districts(flows, zones=plan, plan=plan, plan_name=column, quiet=True)
        scores, agreeing = found.summary["scores"], found.conformance["class"] == "agreeing"
        ratios = [scores[f"conformance_{key}"] for key in ("ratio", "ceiling", "at_plan_number")]
        own = found.plan_cross_regional
        kept = own.query("origin == destination")["trips"].sum() / own["trips"].sum()
        rows.append([level, len(agreeing), int(agreeing.sum()), *ratios, kept])
    harness.table(
        f"Singapore's {len(found.districts)} districts, which keep "
        f"{scores['self_containment']:.0%}, against its master plan",
        ["Plan", "Clusters", "Agreeing", "Ratio", "Ceiling", "At the plan's number", "Plan keeps"],
        rows,
    )


def planted():
    rows = []
    large = {"segments": 40_000, "trips": 200_000}
    for shape in (*({"maturity": maturity} for maturity in (0, 0.25, 0.5, 0.75, 1)), large):
        city = simulate_city(CityOptions(**shape))
        found = find(city.trip_ends, plan=city.plan, resamples=20)
        scores = found.summary["scores"]
        ratio = "{:.3f} ({:.3f} to {:.3f})".format(
            scores["conformance_ratio"], *scores["conformance_interval"]
        )
        unsettled = find(city.trip_ends, settle_borders=False)
        agreement = [recovery(city, each) for each in (found, unsettled)]
        counts = f"{len(found.districts)} of {len(city.plan)}"
        rows.append([city.options.trips, city.options.maturity, counts, *agreement, ratio])
    harness.table(
        "Planted districts (targets: adjusted Rand 0.95; conformance rises with maturity)",
        ["Trips", "Maturity", "Districts", "Adjusted Rand", "Borders unsettled", "Conformance"],
        rows,
    )


def noise():
    trips = san_francisco()[0]
    plan = read_polygons(harness.SAN_FRANCISCO / "neighborhoods.geojson", role="plan")
    differences, spreads = [], []
    for seed in range(SPLITS):
        first = trips.random_keys(seed) < 0.5
        one, other = (
            find(trips.take(half), plan=plan, seed=2 * seed + i, resamples=20).summary["scores"]
            for i, half in enumerate((first, ~first))
        )
        differences.append(one["conformance_ratio"] - other["conformance_ratio"])
        spreads.append(
            np.hypot(*(np.std(s["conformance_resamples"], ddof=1) for s in (one, other)))
        )
    harness.table(
        "Chance differences in conformance between halves of San Francisco",
        ["Observed, root mean square", "Predicted by the resamples"],
        [[np.sqrt(np.mean(np.square(each))) for each in (differences, spreads)]],
    )


def speed():
    trips = santiago()

    def ours(options):
        return detect(bin_trips(trips, trips.projection, options, WORKERS).totals, options, WORKERS)

    rows = []
    for name, voters in (("Default", DistrictOptions().voters), ("One tree", 0)):
        rivals = {
            "tripshed": partial(
                ours, DistrictOptions(voters=voters, settle_borders=voters > 0, join_pieces=False)
            ),
            "plain": partial(districts_plain.detect, trips.table, trips.projection.epsg, voters),
        }
        agreement = adjusted_rand_score(rivals["tripshed"]().labels, rivals["plain"]())
        costs = harness.side_by_side({k: partial(harness.call, run) for k, run in rivals.items()})
        fast, slow = costs["tripshed"].seconds, costs["plain"].seconds
        rows.append([name, fast, slow, slow / fast, agreement])
    harness.table(
        "One detection on Santiago, from degrees to labels (target 20 times)",
        ["Settings", "tripshed, s", "Plain, s", "Times", "Adjusted Rand between them"],
        rows,
    )


def growth():
    rows = []
    # The first city only loads the kernels.
    for trips, segments in ((5000, 2000), (100_000, 16_000), (1_000_000, 160_000)):
        city = simulate_city(CityOptions(trips=trips, segments=segments))
        started = time.process_time()
        found = find(city.trip_ends, city.checkins, city.plan, resamples=20)
        rows.append([trips, len(found.cells), time.process_time() - started])
    harness.table(
        f"Ten times the trips take {rows[2][2] / rows[1][2]:.1f} times as long (target 12)",
        ["Trips", "Cells", "CPU seconds"],
        rows[1:],
    )


def large_city(side=144, block=12, trips=10_000_000):
    """Detect square districts that keep 80% of their trips, and fail unless they are found."""
    rng, projection = np.random.default_rng(0), Projection(32633)
    start = rng.random((2, trips)) * side
    end = (start // block + rng.random((2, trips))) * block
    end[:, ::5] = rng.random((2, len(end[0, ::5]))) * side
    table = pd.DataFrame({"trip_id": np.arange(trips) + 1})
    for name, (x, y) in (("origin", start), ("dest", end)):
        lon, lat = projection.to_degrees(500 * (x + 960), 500 * (y + 9600))
        table[f"{name}_lon"], table[f"{name}_lat"] = lon, lat
    seconds = pd.to_timedelta(rng.integers(7 * 86_400, size=trips), unit="s")
    table["start"] = table["end"] = pd.Timestamp("2024-05-06", tz="Europe/Prague") + seconds
    del start, end, x, y, lon, lat, seconds
    cells = find_districts(Trips(table, Paths.absent(trips)), DistrictOptions(), WORKERS).cells
    truth = cells["column"] // block * 10_000 + cells["row"] // block
    if (agreement := adjusted_rand_score(truth, cells["district"])) < 0.95:
        sys.exit(f"The planted districts were missed: adjusted Rand {agreement:.2f}.")


def scale():
    cost = harness.process(sys.executable, "-c", "from benchmarks.districts import *; large_city()")
    harness.table(
        "20,736 cells and 10 million trips, with halves and resamples (target under 4 GB)",
        ["Seconds", "Peak GB"],
        [[cost.seconds, cost.peak_gb]],
    )


if __name__ == "__main__":
    harness.main(stability, sparse, cities, singapore, planted, noise, speed, growth, scale)
