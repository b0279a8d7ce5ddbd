"""The five rules, on worked cases and against a literal twin."""

from itertools import combinations, groupby, pairwise

import numpy as np
import pyproj
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.io.table_samples import dropped, read, track
from tripshed.core.errors import InputError
from tripshed.trips import cleaning, cutting
from tripshed.trips.cleaning import EQUATOR_M_PER_DEGREE, distances_m
from tripshed.trips.fixes import Fixes, sort_fixes
from tripshed.trips.options import CuttingOptions

GEOD = pyproj.Geod(ellps="WGS84")


def fixes_of(status=None, x=None, seconds=None, vehicle=None):
    """Fixes along the equator: by default 300 m and 30 s apart, of one vehicle."""
    count = len(status or x)
    return Fixes(
        np.array(vehicle or [0] * count, np.int64),
        np.array(seconds or range(0, 30 * count, 30), np.int64) * 1_000_000,
        np.array(x or range(0, 300 * count, 300), float) / EQUATOR_M_PER_DEGREE,
        np.zeros(count),
        np.array(status or [0] * count, bool),
    )


def cut(status=None, x=None, seconds=None, vehicle=None, **limits):
    fixes, _ = sort_fixes(fixes_of(status, x, seconds, vehicle))
    kept, _ = cleaning.clean(fixes, CuttingOptions(**limits))
    return cutting.segment(fixes.take(kept), CuttingOptions(**limits))


def dropped_fixes(**columns):
    return cleaning.clean(sort_fixes(fixes_of(**columns))[0], CuttingOptions())[1]


def spans(result):
    return (result.table[["start_us", "end_us"]] // 1_000_000).to_numpy().tolist()


def spikes(x, **others):
    return sorted(dropped_fixes(x=x, **others)[cleaning.SPIKE])


def test_a_trip_runs_from_its_first_occupied_fix_to_the_next_vacant_one():
    result = cut([0, 0, 1, 1, 1, 0, 0])
    assert spans(result) == [[60, 150]]
    assert result.paths.lon * EQUATOR_M_PER_DEGREE == pytest.approx([600, 900, 1200, 1500])
    assert result.table["distance_m"][0] == pytest.approx(900)


def test_no_trip_runs_from_one_vehicle_into_the_next():
    result = cut([0, 1, 1, 1, 1, 0], vehicle=[1, 1, 1, 2, 2, 2])
    assert (spans(result), result.dropped_trips) == ([], {cutting.CUT_OFF: 2})


def test_flicker_is_judged_by_time_not_by_count():
    status, x = [0, 1, 1, 0, 0, 0, 1, 1, 0], [0, 300, 600, 900, 910, 920, 930, 1200, 1500]
    assert spans(cut(status, x, [0, 30, 60, 90, 93, 96, 99, 130, 160])) == [[30, 160]]
    assert spans(cut(status, x, [0, 30, 60, 90, 93, 96, 100, 130, 160])) == [[30, 90], [100, 160]]
    assert len(spans(cut([0, 1, 1, 0, 1, 1, 0]))) == 2


@pytest.mark.parametrize(
    ("fixes", "reason", "allowed_by"),
    [
        (
            {"seconds": [0, 60, 90_000, 90_030]},
            cutting.GAP,
            {"max_gap_s": 1e5, "max_duration_s": 1e5},
        ),
        ({"x": [5, 5, 5, 5]}, cutting.TOO_SHORT, {"min_distance_m": 0}),
        ({"seconds": [0, 30, 60, 89]}, cutting.TOO_BRIEF, {"min_duration_s": 59}),
        ({"status": [0, *[1] * 361, 0]}, cutting.TOO_LONG, {"max_duration_s": 10_830}),
        (
            {"status": [0, *[1] * 60, 0], "x": [0] * 31 + [9e5] * 31},
            cutting.JUMP,
            {"max_speed_kmh": 1e6},
        ),
    ],
)
def test_each_limit_drops_counts_and_can_be_lifted(fixes, reason, allowed_by):
    fixes = {"status": [0, 1, 1, 0]} | fixes
    assert cut(**fixes).dropped_trips == {reason: 1}
    assert len(cut(**fixes, **allowed_by).table) == 1


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([800_000, *range(0, 3000, 300)], [0]),
        ([*range(0, 3000, 300), 800_000], [10]),
        ([0, 300, 50_000, 50_010, 1200, 1500], [2, 3]),
        ([0, 300, 600, 3500, 3510, 3520, 3530, 3540, 900, 1200, 1500], [3, 4, 5, 6, 7]),
        ([0, 300, 9000, 900, 1200, 9000, 1800, 2100], [2, 5]),
        ([0, 300, 600, 2500, 800, 900, 1000], [3]),
    ],
)
def test_spikes_go_and_their_neighbours_stay(x, expected):
    assert spikes(x) == expected


def test_gps_error_over_a_short_step_is_no_spike():
    assert spikes([0, 90, 0, 90], seconds=[0, 1, 2, 3]) == []


def test_of_fixes_at_one_instant_the_same_one_is_kept_in_any_order():
    for x in ([0, 310, 300, 300, 600, 900], [0, 300, 300, 310, 600, 900]):
        result = cut([0, 1, 1, 1, 1, 0], x, [0, 30, 30, 30, 60, 90])
        assert result.table["distance_m"][0] == pytest.approx(600)
        lost = dropped_fixes(status=[0, 1, 1, 1, 1, 0], x=x, seconds=[0, 30, 30, 30, 60, 90])
        assert len(lost[cleaning.REPEATED]) == len(lost[cleaning.SAME_INSTANT]) == 1


@given(st.floats(-180, 180), st.floats(-70, 70), st.floats(0, 360), st.floats(1, 30_000))
def test_distances_agree_with_geodesics(lon, lat, bearing, metres):
    ends = [lon, lat, *GEOD.fwd(lon, lat, bearing, metres)[:2]]
    assert distances_m(*(np.array([each]) for each in ends))[0] == pytest.approx(metres, rel=1e-4)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([0, 500, 1500, 3000, 4000, 50_000]), min_size=1, max_size=8))
def test_no_cheaper_choice_of_spikes_exists(x):
    def fits(a, b):
        return abs(x[a] - x[b]) <= (b - a) * 30 * 200 / 3.6 + 100

    def cost(kept):
        total = len(x) - len(kept)
        for a, b in pairwise(kept):
            if not fits(a, b):
                total += cleaning.JUMP_COST if b == a + 1 else np.inf
            jumps = [n for n in range(a, b) if not fits(n, n + 1)]
            nearer = abs(x[a] - x[b]) <= min(abs(x[a] - x[a + 1]), abs(x[b] - x[b - 1]))
            if b - a > 2 and jumps == [a, b - 1] and nearer:
                total += cleaning.EXCURSION_COST - (b - a - 1)
        return total

    everything = range(len(x))
    choices = [kept for size in everything for kept in combinations(everything, size + 1)]
    assert cost(sorted(set(everything) - set(spikes(x)))) == min(map(cost, choices))


def literal_trips(fixes):
    """Rules 3 to 5, a fix at a time, for (vehicle, second, x, occupied) with no spikes."""
    trips = []
    for _, own in groupby(sorted(fixes), key=lambda fix: fix[0]):
        own, path = list(own), None
        for number, (_, second, x, occupied) in enumerate(own):
            resumes = next((fix[1] for fix in own[number:] if fix[3]), np.inf)
            if path is None and occupied:
                path, seen_vacant = [], number > 0
            if path is None:
                continue
            path.append((second, x))
            if not occupied and resumes - second >= 10:
                gap = max(b[0] - a[0] for a, b in pairwise(path))
                metres = sum(abs(b[1] - a[1]) for a, b in pairwise(path))
                if (
                    seen_vacant
                    and 60 <= second - path[0][0] <= 10_800
                    and metres >= 100
                    and gap <= 600
                ):
                    trips.append([path[0][0], second])
                path = None
    return sorted(trips)


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 1),
            st.sampled_from([3, 6, 10, 40, 40, 601]),
            st.sampled_from([0, 45, 90]),
            st.booleans(),
        ),
        min_size=1,
        max_size=60,
    ),
    st.randoms(),
)
def test_cutting_agrees_with_the_literal_rules(steps, random):
    seconds = np.cumsum([step[1] for step in steps]).tolist()
    fixes = [
        (v, second, x, occupied) for (v, _, x, occupied), second in zip(steps, seconds, strict=True)
    ]
    random.shuffle(fixes)
    vehicle, seconds, x, status = map(list, zip(*fixes, strict=True))
    assert sorted(spans(cut(status, x, seconds, vehicle))) == literal_trips(fixes)


def test_a_reading_counts_dropped_trips_and_says_why_when_none_is_left():
    parked = track("B", [0, 1, 1, 0]).assign(lon=114.05)
    assert dropped(read([track(), parked]), "trips") == {"too short in distance": 1}
    with pytest.raises(InputError, match=r"No trip.*too short in distance: 1.*`min_distance_m`"):
        read(parked)
    with pytest.raises(InputError, match=r"no fix is occupied.*`occupied`"):
        read(track(status=[0, 0, 0]))


def test_a_reading_stops_when_most_trips_break_a_limit():
    sparse = track("B", [0, 1] * 12 + [0], step_s=900)
    with pytest.raises(InputError, match=r"Only 2 of the 14.*`max_gap_s`"):
        read([track(), sparse])
