"""Thin days, stray dates and hourly rates, against planted demand."""

import numpy as np
import pandas as pd
import pytest

import tripshed as ts
from tripshed.trips.periods import split_periods, without_fragments

WEEKDAY = np.array([20] * 7 + [200] * 3 + [100] * 14)
WEEKEND = np.array([40] * 10 + [70] * 14)


def demand(scale=1.0, seed=0):
    """The starts of four weeks from Monday 4 March 2024."""
    rng, hours = np.random.default_rng(seed), pd.date_range("2024-03-04", periods=672, freq="h")
    usual = np.where(hours.day_of_week < 5, WEEKDAY[hours.hour], WEEKEND[hours.hour])
    starts = hours.repeat(rng.poisson(scale * usual))
    return pd.Series(starts + pd.to_timedelta(rng.uniform(0, 3600, len(starts)), unit="s"))


def trips_at(starts):
    table = pd.DataFrame({"start": starts.to_numpy(), "origin_zone": "a", "dest_zone": "b"})
    return ts.read_trips(table, timezone="UTC", quiet=True)


def unusual(trips):
    days = trips.coverage.days.query("status != 'normal' and trips > 0")
    return dict(zip(days["date"].dt.strftime("%m-%d"), days["status"], strict=True))


@pytest.mark.parametrize("scale", [1, 0.05, 0.002])
def test_noise_and_weekends_are_not_thin(scale):
    for seed in range(3):
        assert not trips_at(demand(scale, seed)).coverage.notes


def test_a_holiday_is_not_thin_even_among_weekdays_alone():
    starts = demand()
    sunday = starts[starts.dt.day == 10] + pd.Timedelta(days=1)
    trips = trips_at(pd.concat([starts[starts.dt.day != 11], sunday]))
    assert not unusual(trips)
    assert not unusual(trips.select(days="weekday", hours=(7, 9)))


@pytest.fixture(scope="module")
def faulty():
    starts = demand()
    outage = starts.between("2024-03-12 06:00", "2024-03-12 11:00") & (starts.index % 20 > 0)
    kept = starts[
        ~outage & (starts.dt.day != 20) & starts.between("2024-03-04 15:00", "2024-03-29 01:00")
    ]
    strays = pd.Series(pd.to_datetime(["2009-01-01 08:00", "2009-01-02 08:00", "2031-05-05 08:00"]))
    return trips_at(pd.concat([kept, strays]))


def test_each_fault_is_named(faulty):
    strays = dict.fromkeys(["01-01", "01-02", "05-05"], "stray")
    assert unusual(faulty) == strays | {"03-04": "partial", "03-12": "thin", "03-29": "partial"}
    assert "3 stray trips" in faulty.coverage.notes[0]
    assert "2024-03-12 (06:00-11:00)" in faulty.coverage.notes[1]


def test_no_fault_lowers_a_rate(faulty):
    coverage = faulty.coverage
    assert coverage.hours("weekday", (7, 9)) == 2 * 16
    assert coverage.rate(None, "weekday", (7, 9)) == pytest.approx(200, rel=0.03)
    assert coverage.rate(None, "weekday") == pytest.approx(WEEKDAY.mean(), rel=0.02)
    assert coverage.rate(None, "weekend", (22, 2)) == pytest.approx(55, rel=0.08)
    chosen = faulty.select(days="mon-fri", hours="7:30-9").coverage
    assert chosen.rate() == pytest.approx(coverage.rate(None, "weekday", "7:30-9"))


def test_fragments_become_no_period(faulty):
    months, notes = without_fragments(faulty, split_periods(faulty, "month"), "month")
    assert list(months) == ["2024-03"]
    assert "2009-01 and 2031-05. With 3 trips" in notes[0]
    days, notes = without_fragments(faulty, split_periods(faulty, "day"), "day")
    assert len(days) == 24
    assert "2024-03-04 and 2024-03-12" in notes[1]


def test_an_extract_of_mornings_covers_only_those():
    starts = demand()
    trips = trips_at(starts[starts.dt.hour.isin([7, 8]) & (starts.dt.day_of_week < 5)])
    assert not unusual(trips)
    assert trips.coverage.rate() == pytest.approx(200, rel=0.03)


def test_untimed_trips_have_no_rate():
    trips = ts.read_trips(pd.DataFrame({"origin": [1, 2], "destination": [2, 1]}))
    assert np.isnan(trips.coverage.rate())
    assert trips.coverage.days.empty
