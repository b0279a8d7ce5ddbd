"""Every usual spelling of a time gives the same instant, and a doubtful one asks."""

import pandas as pd
import pytest

from tests.io.table_samples import (
    NEW_YORK,
    SAN_FRANCISCO,
    assert_same,
    csv,
    dropped,
    fleet,
    read,
    track,
    trip_table,
    write,
)
from tripshed.core.errors import InputError, OptionError

LOG = track(start="2018-09-14 12:58:07")


def spelled(pattern, log=LOG):
    return log.assign(time=log["time"].map(lambda time: time.strftime(pattern)))


def one_trip(start, end=None, at=SAN_FRANCISCO):
    table = trip_table(1, at).assign(start=start, end=end)
    return table if end else table.drop(columns="end")


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.000000000",
        "%Y/%m/%d %H:%M:%S",
        "%Y.%m.%d %H:%M:%S,0",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %I:%M:%S%p",
        "%a %b %d %H:%M:%S +0800 %Y",
        "%Y-%m-%dT%H:%M:%S+08:00",
        "%Y/%m/%dT%H:%M:%S GMT+8",
        "%Y%m%d%H%M%S",
        "%Y%m%d %H%M%S",
        "%Y%m%dT%H%M%S",
        "%Y年%m月%d日 %H:%M:%S",
        "%Y年%m月%d日%H时%M分%S秒",
        "%Y/%m/%d 下午%I:%M:%S",
    ],
)
def test_spellings_that_need_no_option(tmp_path, pattern):
    assert_same(read(write(tmp_path, spelled(pattern))), read(LOG))


def test_spellings_may_be_mixed_in_one_file():
    mixed = pd.concat([spelled("%Y-%m-%d %H:%M:%S")[:5], spelled("%d/%m/%Y %H:%M:%S")[5:]])
    assert_same(read(mixed), read(LOG))


@pytest.mark.parametrize(
    "start",
    [
        1211018400,
        1211018400000,
        1211018400.0,
        1211018400 * 10**9,
        20080517030000,
        "2008-05-17T10:00:00Z",
    ],
)
def test_unix_and_utc_times_become_local(tmp_path, start):
    for source in (one_trip(start), write(tmp_path, one_trip(start))):
        assert str(read(source).table["start"][0]) == "2008-05-17 03:00:00-07:00"


@pytest.mark.parametrize(
    ("written", "time_format"),
    [
        ("39585.125", "excel"),
        ("17/05/08 03:00", "%d/%m/%y %H:%M"),
        ("2008051703", "%Y%m%d%H"),
    ],
)
def test_spellings_that_ask(tmp_path, written, time_format):
    path = write(tmp_path, one_trip(written))
    with pytest.raises(InputError, match="time_format="):
        read(path)
    assert str(read(path, time_format=time_format).table["start"][0]) == "2008-05-17 03:00:00-07:00"


@pytest.mark.parametrize(
    "written",
    [
        "2008-05 03:00",
        "May 2008 03:00",
        "17 May 03:00",
        "17-May-08 03:00",
        "2008-02-30 03:00",
        "2008-05-17 03:00 EST",
        "2008-05-17 13:00 PM",
    ],
)
def test_no_part_of_a_time_is_guessed(written):
    with pytest.raises(InputError, match="unreadable time"):
        read(one_trip(written))


def test_times_that_excel_rounded_are_not_believed(tmp_path):
    with pytest.raises(InputError, match="unreadable time"):
        read(write(tmp_path, one_trip("1.21102E+09")))


@pytest.mark.parametrize("per_second", [1, 1000])
def test_unix_times_that_float32_rounded_are_refused(tmp_path, per_second):
    log = track(status=[0, 1, 1, 1] * 30)
    exact = log.assign(time=log["time"].dt.as_unit("s").astype("int64") * per_second)
    single = exact.astype({"time": "float32"})
    for source in (single[:4], single.astype({"time": "int64"}), write(tmp_path, single)):
        with pytest.raises(InputError, match=r"column time of .* float32"):
            read(source)
    assert len(read(exact.astype({"time": "float64"}))) == 29


def test_round_or_small_numbers_lose_nothing_to_float32():
    midnights = [1211068800 + 86_400 * day for day in range(30)]
    assert len(read(trip_table(30).assign(start=midnights).drop(columns="end"))) == 30
    seconds = one_trip(10800).astype({"start": "float32"})
    assert read(seconds, time_format="seconds").hours()[0] == 3
    with pytest.raises(InputError, match="float32"):
        read(one_trip(39585.125).astype({"start": "float32"}), time_format="excel")


def test_utc_without_a_mark_is_known_by_header_or_option():
    table = one_trip("2008-05-17 10:00:00")
    assert read(table.rename(columns={"start": "start_time_utc"})).hours()[0] == 3
    assert read(table.rename(columns={"start": "start time (UTC+8)"})).hours()[0] == 10
    assert read(table, time_format="utc").hours()[0] == 3


def test_one_date_settles_the_order_of_day_and_month():
    table = trip_table(2).drop(columns="end")
    settled = read(table.assign(start=["03/09/2018 08:00", "14/09/2018 08:00"]))
    assert settled.table["start"].dt.month.tolist() == [9, 9]
    unsettled = table.assign(start=["03/09/2018 08:00", "04/09/2018 08:00"])
    with pytest.raises(InputError, match='time_format="%d/%m/%Y %H:%M" or'):
        read(unsettled)
    assert read(unsettled, time_format="%m/%d/%Y %H:%M").table["start"].dt.month.tolist() == [3, 4]
    with pytest.raises(InputError, match="1 dates with the day first and 1 with the month first"):
        read(table.assign(start=["14/09/2018 08:00", "09/15/2018 08:00"]))


def test_the_settling_date_may_lie_beyond_the_sample(tmp_path):
    for number in range(20):
        log = track(f"cab{number}", start=f"2018-09-{14 if number == 1 else 3:02} 08:00")
        write(tmp_path, spelled("%d/%m/%Y %H:%M:%S", log), f"{number:02}.csv")
    trips = read(tmp_path)
    assert (len(trips), set(trips.table["start"].dt.month), dropped(trips)) == (40, {9}, {})


@pytest.mark.parametrize(
    ("date", "time", "time_format"),
    [
        ("%Y-%m-%d", "%H:%M:%S", None),
        ("%Y%m%d", "%I:%M:%S %p", None),
        ("%Y-%m-%d 00:00:00", "%H:%M:%S", None),
        ("%d/%m/%Y", "%H:%M:%S", "%d/%m/%Y %H:%M:%S"),
        ("%Y%m%d", "%H%M%S", "%H%M%S"),
        ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", None),
    ],
)
def test_date_and_time_in_two_columns(tmp_path, date, time, time_format):
    log = spelled(time).assign(date=spelled(date)["time"])
    assert_same(read(write(tmp_path, log), time_format=time_format), read(LOG))


def test_clock_times_with_no_date_are_one_undated_day(tmp_path):
    path = write(tmp_path, spelled("%H:%M:%S"))
    trips = read(path)
    assert not trips.dated
    assert trips.dates().isna().all()
    assert set(trips.table["start"].dt.year) == {1970}
    assert len(trips.select(hours="12-13")) == 1
    with pytest.raises(InputError, match="date="):
        trips.select(days="weekday")
    assert_same(read(path, date="2018-09-14"), read(LOG))


def test_an_end_with_no_date_follows_its_start():
    for start in ("23:55:00", "2015-01-15 23:55:00"):
        assert read(one_trip(start, "00:05:00")).table["duration_s"][0] == 600


def test_dates_with_no_clock_are_not_taken_for_midnight():
    assert read(one_trip("2008-05-17")).table["start"].isna().all()
    with pytest.raises(InputError, match="no times of day"):
        read(spelled("%Y-%m-%d"))


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2015-03-08 01:55", "2015-03-08 03:05"),
        ("2015-11-01 01:55", "2015-11-01 01:05"),
        ("2015-11-01 01:55", "2015-11-01 02:05"),
        ("2015-11-01 00:55", "2015-11-01 01:05"),
        ("2015-11-01 01:15", "2015-11-01 01:25"),
    ],
)
def test_ten_minutes_across_a_clock_change(start, end):
    assert read(one_trip(start, end, NEW_YORK)).table["duration_s"][0] == 600


def test_a_log_across_a_clock_change():
    log = track(status=[0, 1, 1, 1, 0], start="2015-03-08 01:53", at=NEW_YORK, step_s=200)
    log.loc[3:, "time"] += pd.Timedelta(hours=1)
    assert read(log).table["duration_s"].tolist() == [600]
    repeated = track("B", status=[0, 1, 1, 0], start="2015-11-01 01:10", at=NEW_YORK)
    trips = read(pd.concat([log, repeated]))
    assert dropped(trips) == {"time skipped or repeated by a clock change": 4}


def autumn_night():
    """Two cabs from 00:30 to 02:30 over the repeated hour: with the zone, and on the clock."""
    status = [0, 0, 1, 1, 1, 1, 1] * 25 + [0]
    log = fleet("AB", NEW_YORK, status=status, start="2015-11-01 04:30:07", step_s=61)
    zoned = log["time"].dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    return log.assign(time=zoned), log.assign(time=zoned.dt.tz_localize(None))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda log: log,
        lambda log: log[::-1],
        lambda log: log.sort_values("lon", kind="stable"),
        lambda log: [log[:100], log[100:]],
        lambda log: pd.concat([log, log]),
        lambda log: log.rename(index={50: 51, 51: 50}).sort_index(),
    ],
    ids=["by cab", "newest first", "as received", "two files", "twice", "one fix late"],
)
def test_the_order_of_rows_tells_the_repeated_hours_apart(arrange):
    zoned, on_the_clock = autumn_night()
    assert len(read(zoned)) == 50
    assert_same(read(arrange(on_the_clock)), read(zoned))


@pytest.mark.parametrize(
    "arrange", [lambda log: log.sort_values("time"), lambda log: log.sample(frac=1, random_state=0)]
)
def test_rows_whose_order_tells_nothing_lose_the_repeated_hour(arrange):
    _, log = autumn_night()
    lost = int((log["time"].dt.hour == 1).sum())
    trips = read(arrange(log), max_rejected=1)
    assert dropped(trips) == {"time skipped or repeated by a clock change": lost}


def test_a_reset_clock_is_no_time(tmp_path):
    text = csv(fleet()) + "A,1970-01-01 00:00:00,114.05,22.54,0\nA,0,114.05,22.54,0\n"
    assert dropped(read(write(tmp_path, text))) == {"unreadable time": 2}


@pytest.mark.parametrize(("given", "zone"), [("asia/tokyo", "Asia/Tokyo"), ("UTC+8", "Etc/GMT-8")])
def test_a_given_zone_wins_and_is_noted(given, zone):
    trips = read(LOG, timezone=given)
    assert trips.timezone == zone
    assert "Asia/Shanghai" in trips.account["notes"][0]


@pytest.mark.parametrize(
    "given",
    [
        {"timezone": "Mars"},
        {"time_format": "yyyy-MM-dd"},
        {"time_format": "%m-%d %H"},
        {"date": "3/9/2018"},
        {"encoding": "hex"},
        {"delimiter": "colon"},
        {"holidays": "soon"},
    ],
)
def test_options_that_mean_nothing(given):
    with pytest.raises(OptionError, match=next(iter(given))):
        read(LOG, **given)
