import shutil
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import tripshed as ts
from tests.communities.cases import find, trips_of, zone_trips
from tripshed.communities.assign import label_trips
from tripshed.communities.findings import level_column
from tripshed.roads.zones import Zones

WEST = np.arange(6) < 2
COUNTS = np.where(WEST[:, None] == WEST, 100, 1)


def assert_gives_its_own_flows(found, labels, counts):
    for level, flows in found.flows.groupby("level"):
        ends = [np.asarray(labels[f"{end}_{level_column(level)}"]) for end in ("origin", "dest")]
        totals = pd.Series(counts).groupby(ends).sum().to_dict()
        expected = flows.set_index(["origin", "destination"])["trips"].to_dict()
        assert {pair: total for pair, total in totals.items() if all(pair)} == expected


def strip_of_zones(**columns):
    x = np.arange(6) / 100
    return gpd.GeoDataFrame(columns, geometry=shapely.box(x, 0, x + 0.01, 0.01), crs=4326)


def test_the_fitted_trips_give_the_results_flows_on_roads(found, city):
    assert_gives_its_own_flows(found, label_trips(found, city.trip_ends), city.trip_ends.counts)
    with pytest.raises(ts.InputError, match="zone numbers"):
        label_trips(found, zone_trips(COUNTS))


def test_a_result_of_format_1_assigns_its_trips(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "results/stored/format-1.zip", tmp_path)
    run = ts.load(tmp_path / "run")
    assert_gives_its_own_flows(run.communities, run.communities.assign(run.trips), run.trips.counts)


@pytest.mark.parametrize("column", ["code", "community", "segment_id"])
def test_zones_are_found_by_the_id_of_the_fit_and_by_position(column):
    layer = strip_of_zones(**{column: np.arange(6), "zone_id": np.arange(6)[::-1]})
    trips = zone_trips(COUNTS)
    found = find(trips, Zones.from_polygons(layer, id_column=column))
    summary = {key: value for key, value in found.summary.items() if key != "matching"}
    stored = replace(found, summary=summary | {"command": f"tripshed --zone-id {column} -o a"})
    by_id = trips_of(origin_zone=["00", "5"], dest_zone=["2", "99"])
    placed = trips_of(
        origin_lon=[0.005, 0.061], origin_lat=0.005, dest_lon=[0.025, 1], dest_lat=0.005
    )
    for result in (found, stored):
        assert_gives_its_own_flows(result, label_trips(result, trips), trips.counts)
        for others in (by_id, placed):
            labels = {name: each.tolist() for name, each in label_trips(result, others).items()}
            assert labels == {"origin_community": [2, 1], "dest_community": [1, 0]}


def test_a_saved_result_remembers_a_column_that_was_found_by_its_values(tmp_path):
    layer = strip_of_zones(code=np.arange(6), lanes=[9, 9, 9, 9, 1, 0])
    table = zone_trips(COUNTS).table[["origin_zone", "dest_zone", "count"]]
    ts.find_communities(table, zones=layer, quiet=True).save(tmp_path, quiet=True)
    labels = ts.load(tmp_path).assign(pd.DataFrame({"origin_zone": [0], "dest_zone": [1]}))
    assert labels[["origin_community", "dest_community"]].to_numpy().tolist() == [[2, 2]]
