"""Logs that are cut by trip id or at stops."""

import gzip

import numpy as np
import pandas as pd
import pytest

import tripshed as ts
from tests.io.table_samples import assert_same, fleet, read, track, write
from tripshed.io import spills

ORDERS = [*"aaaa", None, None, *"bbbbbb"]


def traces():
    log = fleet().drop(columns="status")
    return log.assign(order_id=log["vehicle"] + pd.Series(ORDERS * 3, dtype="str"))


def in_stages(source):
    return ts.cut_trips(ts.clean_fixes(ts.read_fixes(source)))


@pytest.mark.parametrize("without", [[], ["vehicle"]])
def test_each_order_is_a_trip(without):
    log = traces().drop(columns=without)
    trips = read(log.sample(frac=1, random_state=0))
    assert list(trips.table["source_id"]) == ["Aa", "Ba", "Ca", "Ab", "Bb", "Cb"]
    assert list(trips.table["duration_s"]) == [90] * 3 + [150] * 3
    assert trips.account["vehicles"] == (0 if without else 3)
    assert trips.account["rows"]["dropped"] == {"no trip id": 6}
    assert_same(in_stages(log), trips)


def test_trip_numbers_may_repeat_between_vehicles_files_and_days(tmp_path):
    day = fleet().drop(columns="status").assign(trip_id=([1] * 6 + [2] * 6) * 3)
    log = pd.concat([day, day.assign(time=day["time"] + pd.Timedelta(days=1))])
    for name, own in log.groupby("vehicle"):
        write(tmp_path, own.drop(columns="vehicle"), f"{name}.csv")
    assert len(read(log)) == 12
    assert_same(read(tmp_path), read(log))


def test_zero_among_long_ids_is_no_trip():
    log = traces().fillna({"order_id": "0"})
    assert_same(read(log), read(traces()))


def test_a_status_outranks_an_id_unless_the_id_is_asked_for():
    log = fleet().assign(trip_id=1)
    assert len(read(log)) == 6
    assert len(read(log, columns="trip_id=trip_id,status=")) == 3


def errands(vehicle="A", seed=0):
    """Three drives of 2 km with stops of ten minutes between them, and some GPS noise."""
    moving = np.concatenate([[0] * 20, *[[1] * 10 + [0] * 20] * 3])
    log = track(vehicle, moving).drop(columns="status")
    noise = np.random.default_rng(seed).normal(0, 1e-4, len(log))
    return log.assign(lon=114.05 + 0.002 * np.cumsum(moving) + noise)


def test_a_log_with_no_status_is_cut_at_stops_and_says_so(monkeypatch):
    log = pd.concat([errands(name, seed) for seed, name in enumerate("ABCD")])
    trips = read(log.assign(speed=np.arange(len(log)) % 2, fleet="North"))
    assert list(trips.table["duration_s"]) == [300] * 12
    assert trips.account["cut_by"] == "stops"
    assert "not its fares" in trips.account["notes"][-1]
    assert_same(in_stages(log), trips)
    assert in_stages(log).account["notes"] == trips.account["notes"]
    monkeypatch.setattr(spills, "FIXES_PER_SHARD", 50)
    assert_same(read(log), trips)
    assert len(read(log, stop_s=900)) == 4


def test_a_logger_that_sleeps_through_stops_loses_no_journey():
    log = track(status=[0] * 20).drop(columns="status")
    log.loc[10:, "time"] += pd.Timedelta(hours=8)
    assert list(read(log).table["duration_s"]) == [270, 270]


def test_a_silence_on_the_move_is_no_stop():
    log = track(status=[0] * 50).drop(columns="status")
    assert len(read(log.drop(range(10, 22)))) == 1


def test_drift_around_a_parked_vehicle_is_no_journey():
    log = errands()[:20]
    log = pd.concat([log, log.assign(time=log["time"] + pd.Timedelta(minutes=10), lat=22.5415)])
    with pytest.raises(ts.InputError, match="nothing moves"):
        read(log)


@pytest.mark.parametrize("codes", [(0, 1), ("L", "O"), (262144, 262145), ("", "x")])
def test_a_column_that_could_be_the_status_asks(codes):
    log = fleet()
    log["zt"] = np.take(codes, log.pop("status"))
    for shuffled in (log, log.sample(frac=1, random_state=0)):
        with pytest.raises(ts.InputError, match="could be zt"):
            read(shuffled)
    assert len(read(log, columns="status=")) == 3


def test_a_skipped_column_that_could_be_the_status_asks():
    with pytest.raises(ts.InputError, match="vehicle,time,lon,lat,_,status="):
        read(fleet(), columns="vehicle,time,lon,lat,_")
    assert len(read(fleet(), columns="vehicle,time,lon,lat,_,status=")) == 3


def test_files_with_and_without_a_status_are_not_mixed():
    with pytest.raises(ts.InputError, match="cut by status, and table 2 by stops"):
        read([fleet(), errands("D")])


def gpx(*logs, point="<time>{:%Y-%m-%dT%H:%M:%S}+08:00</time>"):
    tracks = (
        "".join(
            f'<trkpt lat="{fix.lat}" lon="{fix.lon}">{point.format(fix.time)}</trkpt>'
            for fix in log.itertuples()
        )
        for log in logs
    )
    body = "".join(f"<trk><trkseg>{each}</trkseg></trk>" for each in tracks)
    return f'<?xml version="1.0"?><gpx version="1.1">{body}</gpx>'


def test_gpx_files_in_a_folder(tmp_path):
    write(tmp_path, gpx(errands()), "A.gpx")
    write(tmp_path, gzip.compress(gpx(errands(seed=1), errands(seed=2)).encode()), "B.GPX.gz")
    log = pd.concat([errands(name, seed) for seed, name in enumerate(["A", "B 1", "B 2"])])
    pd.testing.assert_frame_equal(read(tmp_path).table, read(log).table)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [(gpx(errands(), point=""), "no track with times"), (gpx(errands())[:999], "cannot be read")],
    ids=["planned", "cut short"],
)
def test_faulty_gpx(tmp_path, text, complaint):
    with pytest.raises(ts.InputError, match=complaint):
        read(write(tmp_path, text, "ride.gpx"))


def test_the_drive_in_seattle_is_one_journey(real_data):
    trips = read(real_data / "seattle" / "gps_data.txt")
    assert list(trips.table["distance_m"]) == [pytest.approx(80_200, rel=0.01)]
