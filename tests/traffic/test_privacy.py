from dataclasses import replace

import pandas as pd
import shapely

import tripshed as ts
from tests.report.reading import Page
from tests.report.results import city
from tests.traffic import grid
from tripshed.datasets.files import simulate_logs
from tripshed.plot.public import public
from tripshed.traffic.findings import VEHICLES


def test_the_many_trips_of_four_vehicles_stay_off_the_page():
    result = grid.traffic(grid.drive(600, cabs=4).trips)
    assert result.links["trips"].median() > 10
    assert public(result).links.filter(regex="trips|speed|vehicles").isna().all(axis=None)
    page = Page(result)
    assert "No road has enough trips and vehicles" in page.text
    assert "Avenue" not in page.html
    assert result.plot().axes


def test_a_road_shows_from_five_vehicles_in_each_period():
    driven = grid.drive(500, cabs=12)
    result, vehicles = grid.traffic(driven.trips), driven.trips.table["vehicle"].to_numpy()
    matches = ts.match_trips(driven.trips, grid.roads()).traversals.query("metres > 10")
    by_link = pd.Series(vehicles[matches["trip"]]).groupby(matches["edge"].to_numpy()).nunique()
    links = public(result).links
    assert set(links.index[links["trips"].notna()]) == set(by_link.index[by_link >= 5])
    assert 0 < links["weekend_trips"].count() < links["trips"].count() < len(links)
    assert links["weekend_trips"].min() >= 5
    assert links.loc[links["weekend_trips"].isna(), "weekend_speed_kmh"].isna().all()


def test_trips_that_name_no_vehicle_must_be_too_many_for_one_person():
    trips = grid.drive(1500).trips
    nobody = trips.table["vehicle"].where(trips.table["trip_id"] < 0)
    result = grid.traffic(replace(trips, table=trips.table.assign(vehicle=nobody)))
    shown = public(result).links["trips"].notna()
    assert shown.equals(result.links["trips"] >= 50)
    assert 0 < shown.mean() < 1


def test_no_route_and_no_vehicle_reaches_the_page():
    _, result = grid.jammed()
    assert (public(result).packed, public(result).hours) == (None, None)
    page = Page(result)
    assert "CAB-" not in page.html
    assert len(page.points()) < 4 * len(result.links)


def test_logs_in_a_folder_for_each_vehicle_leave_no_trace(tmp_path):
    home, fixes = tmp_path / "home" / "jdoe42", pd.concat(simulate_logs(city()))
    for vehicle, log in fixes[fixes["vehicle"] <= 8].groupby("vehicle"):
        (folder := home / f"PLATE-{vehicle}").mkdir(parents=True)
        log.drop(columns="vehicle").to_csv(folder / "log.csv", index=False)
    city().streets.to_file(roads := home / "streets.gpkg")
    result = ts.find_traffic(sorted(home.glob("PLATE*")), roads=roads)
    page = Page(result)
    shown = page.html + repr(result) + result._repr_html_()
    assert not [word for word in ("PLATE-", "jdoe42", tmp_path.name) if word in shown]
    few = result.links[VEHICLES].between(1, 4)
    figures = public(result).links.filter(regex="trips|speed|vehicles")
    assert few.any()
    assert figures[few].isna().all(axis=None)
    assert figures[~few].notna().any(axis=None)
    # A fix lies metres off its street, so no point of a line is one. Lone points hold labels.
    page.data = [
        piece for piece in page.data if piece and "steps" in piece and 1 not in piece["lengths"]
    ]
    streets = shapely.STRtree(city().streets.to_crs(4326).geometry)
    _, apart_deg = streets.query_nearest(shapely.points(page.points()), return_distance=True)
    assert apart_deg.max() < 2e-5
    result.save(tmp_path / "out")
    tables = list((tmp_path / "out").rglob("*.parquet"))
    assert tables
    assert not [file for file in tables if b"jdoe42" in file.read_bytes()]
