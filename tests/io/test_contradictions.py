"""A reading that the data contradicts stops and asks, and sound data of any shape does not."""

import numpy as np
import pandas as pd
import pytest

from tests.io.table_samples import NEW_YORK, SHENZHEN, assert_same, fleet, read, trip_table, write
from tripshed.core.errors import InputError
from tripshed.io.inspection import inspect_file
from tripshed.io.options import ReadOptions

ORDINARY = [6, 4, 3, 2, 1, 2, 4, 8, 10, 10, 9, 9, 10, 10, 10, 10, 9, 11, 13, 13, 12, 12, 11, 9]
NIGHT_LIFE = [14, 14, 13, 11, 6, 3, 2, 3, 4, 4, 4, 5, 6, 6, 6, 6, 7, 8, 9, 10, 11, 12, 13, 14]
EARLY_START = [2, 1, 1, 2, 8, 12, 12, 12, 10, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 8, 7, 5, 4, 3]
SUNDAY = [15, 16, 13, 6, 3, 2, 2, 2, 3, 5, 7, 8, 8, 8, 8, 8, 8, 8, 9, 8, 7, 7, 6, 5]
NIGHT_ONLY = [1] * 6 + [0] * 12 + [1] * 6
TWO_HOURS = [0] * 4 + [1] * 2 + [0] * 18
CITIES = {
    "America/New_York": NEW_YORK,
    "Asia/Shanghai": SHENZHEN,
    "America/Los_Angeles": (-118.25, 34.05),
    "Asia/Kolkata": (77.21, 28.61),
}


def waiting_fleet(waits_when, seed=0):
    """Cabs with spells of random length, which stand for most of each spell of one status."""
    rng = np.random.default_rng(seed)
    status = np.repeat(np.arange(40) % 2, rng.integers(8, 30, 40))
    moves = (status != waits_when) | (rng.random(len(status)) < 0.1)
    log = fleet(status=status)
    return log.assign(lon=np.tile(114.05 + 0.001 * np.cumsum(moves), 3).round(5))


def demand(profile, zone, rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    hours = rng.choice(24, rows, p=np.divide(profile, sum(profile)))
    seconds = rng.integers(5, size=rows) * 86_400 + hours * 3600 + rng.integers(3600, size=rows)
    start = pd.Series(pd.Timestamp("2015-01-12", tz=zone) + pd.to_timedelta(seconds, unit="s"))
    return trip_table(rows, CITIES[zone]).drop(columns="end").assign(start=start)


def retimed(table, *zones):
    """Write the times on the clock of the first zone, with the label of the second or none."""
    start = table["start"].dt.tz_convert(zones[0]).dt.tz_localize(None)
    return table.assign(start=start.dt.tz_localize(zones[1]) if zones[1:] else start)


def test_cabs_that_wait_while_occupied_ask(tmp_path):
    log = waiting_fleet(waits_when=1)
    with pytest.raises(InputError, match=r"stand and wait.*occupied=0.*occupied=1"):
        read(log)
    assert len(read(log, occupied=0)) == 57
    assert len(read(log, occupied=1, min_distance_m=0)) > 40
    assert inspect_file(write(tmp_path, log), ReadOptions()).needs == ["--occupied CODES"]


@pytest.mark.parametrize("waits_when", [0, None])
def test_cabs_that_wait_while_vacant_or_never_do_not_ask(waits_when):
    assert len(read(waiting_fleet(waits_when))) == 57


@pytest.mark.parametrize("name", ["Ledig", "bos", "flag_3"])
def test_logs_that_begin_and_end_occupied_ask(tmp_path, name):
    log = fleet(status=[1, 1, 0, 0, 0, 0, 0] * 3 + [1]).rename(columns={"status": name})
    with pytest.raises(InputError, match=r"begin and end.*occupied=0"):
        read(log, columns={"status": name})
    assert len(read(log, columns={"status": name}, occupied=0)) == 9
    assert inspect_file(write(tmp_path, log.assign(Title="x")), ReadOptions()).kind != "landmarks"


@pytest.mark.parametrize("zone", CITIES)
def test_local_times_that_say_utc_ask(tmp_path, zone):
    true = demand(ORDINARY, zone)
    false = retimed(true, zone, "UTC")
    unix = false.assign(start=false["start"].dt.as_unit("s").astype("int64"))
    for source in (false, unix, write(tmp_path, false)):
        with pytest.raises(InputError, match=r'Read as UTC.*time_format="local"'):
            read(source)
        assert_same(read(source, time_format="local"), read(true))
    assert len(read(false, time_format="utc")) == len(read(true))
    assert inspect_file(tmp_path / "log.csv", ReadOptions()).needs == ["--time-format local"]


@pytest.mark.parametrize("zone", CITIES)
def test_utc_times_that_say_nothing_ask(zone):
    true = demand(ORDINARY, zone)
    false = retimed(true, "UTC")
    with pytest.raises(InputError, match=r'Read as local.*time_format="utc"'):
        read(false)
    written = false.assign(start=false["start"].dt.strftime("%d/%m/%y %H:%M:%S"))
    assert_same(read(written, time_format="%d/%m/%y %H:%M:%S,utc"), read(true))


@pytest.mark.parametrize("zone", CITIES)
@pytest.mark.parametrize(
    "profile", [ORDINARY, NIGHT_LIFE, EARLY_START, NIGHT_ONLY, TWO_HOURS, [1] * 24]
)
def test_sound_clocks_do_not_ask(profile, zone):
    for rows in (100, 3000):
        true = demand(profile, zone, rows)
        assert_same(read(retimed(true, zone)), read(retimed(true, "UTC", "UTC")))


def test_local_keeps_the_clock_that_is_written(tmp_path):
    table = trip_table().drop(columns="end")
    for suffix in ("+08:00", " UTC", "Z", " -0300"):
        labelled = table.assign(start=table["start"].astype(str) + suffix)
        assert_same(read(write(tmp_path, labelled), time_format="local"), read(table))


def flows(zones):
    origin, destination = np.divmod(np.arange(zones**2), zones)
    return pd.DataFrame({"origin": origin, "destination": destination, "viajes": origin % 3 + 2})


@pytest.mark.parametrize("zones", [4, 40])
def test_a_number_beside_pairs_that_occur_once_asks(tmp_path, zones):
    table = flows(zones)
    with pytest.raises(InputError, match=r"each pair of places once.*count=viajes"):
        read(table)
    assert read(table, columns="count=viajes").counts.sum() == table["viajes"].sum()
    assert read(table, columns="count=").counts.sum() == len(table)
    found = inspect_file(write(tmp_path, table), ReadOptions())
    assert found.needs == ["--columns count=viajes"]


def test_flows_between_centroids_and_by_hour_ask():
    table = flows(6)
    ends = {"o_lon": table["origin"], "d_lon": table["destination"]}
    centroids = (pd.DataFrame(ends) / 100 + 114.001).assign(o_lat=22.5, d_lat=22.5)
    hourly = table.merge(pd.DataFrame({"time": ["2020-03-02 08:00", "2020-03-02 09:00"]}), "cross")
    for source in (centroids.assign(viajes=table["viajes"]), hourly):
        with pytest.raises(InputError, match="count=viajes"):
            read(source)


def test_flows_by_hour_and_mode_ask():
    strata = pd.DataFrame({"hora": [7, 7, 9, 9], "modo": ["bus", "taxi"] * 2})
    with pytest.raises(InputError, match=r"once for each hora and modo.*count=viajes"):
        read(flows(6).merge(strata, "cross"))


@pytest.mark.parametrize(("zones", "rows"), [(9, 5), (9, 60), (260, 60), (260, 5000)])
def test_single_trips_with_other_numbers_do_not_ask(zones, rows):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.integers(zones, size=(rows, 4)), columns=["from", "to", "a", "b"])
    assert read(table).counts.sum() == rows


def test_a_real_log_asks_when_inverted_or_stripped_of_its_zone(real_data):
    files = sorted((real_data / "san-francisco" / "cabs").iterdir())[:2]
    names = ["lat", "lon", "status", "time"]
    log = pd.concat(pd.read_csv(f, sep=" ", names=names).assign(vehicle=f.name) for f in files)
    with pytest.raises(InputError, match="stand and wait"):
        read(log.assign(status=1 - log["status"]))
    with pytest.raises(InputError, match='time_format="utc"'):
        read(log.assign(time=pd.to_datetime(log["time"], unit="s")))


@pytest.mark.parametrize("name", ["paid", "refugees"])
def test_a_count_that_is_named_like_an_id_asks(name):
    with pytest.raises(InputError, match=f"count={name}"):
        read(flows(6).rename(columns={"viajes": name}))
    assert len(read(flows(6).rename(columns={"viajes": "route_id"}))) == 36


def doubts_clock(source):
    try:
        return any("--time-format" in note for note in read(source).account["notes"])
    except InputError as error:
        return error.option == "time_format"


@pytest.mark.parametrize(("profile", "rows"), [(SUNDAY, 3000), (ORDINARY, 150)])
def test_a_clock_that_is_likely_wrong_does_not_pass_in_silence(profile, rows):
    zone = "America/New_York"
    for seed in range(3):
        true = demand(profile, zone, rows, seed)
        assert doubts_clock(retimed(true, zone, "UTC"))
        assert not doubts_clock(retimed(true, "UTC", "UTC"))
        assert not doubts_clock(retimed(true, zone))


@pytest.mark.parametrize("profile", [NIGHT_LIFE, EARLY_START, NIGHT_ONLY, [1] * 24])
def test_sound_local_clocks_are_not_doubted(profile):
    for zone in CITIES:
        assert not doubts_clock(retimed(demand(profile, zone, 300), zone))
