import itertools

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from tests.roads.drawing import SHEET, layer, touching
from tripshed.core.errors import InputError
from tripshed.io.roads import read_roads

MAIN = [(0, 0), (500, 0), (1000, 0)]
PLAIN = [(0, 0), (1000, 0)]
ACROSS = [(500, -300), (500, 0), (500, 300)]


def roads_of(*lines, **columns):
    return read_roads(layer(*lines, name=list("abcdefgh"[: len(lines)]), **columns))


def lengths_m(roads):
    return roads.segments.to_crs(SHEET.epsg).length


@pytest.mark.parametrize(
    ("lines", "names", "pairs"),
    [
        pytest.param([MAIN, [(1000, 0), (1500, 0)]], "ab", {"ab"}, id="end to end, not merged"),
        pytest.param([MAIN, [(500, 0), (500, 300)]], "aab", {"ab"}, id="ending on a vertex"),
        pytest.param([PLAIN, [(500, 0), (500, 300)]], "aab", {"ab"}, id="ending between vertices"),
        pytest.param([MAIN, ACROSS], "aabb", {"ab"}, id="crossing at a shared vertex"),
        pytest.param([PLAIN, [(500, -300), (500, 300)]], "ab", set(), id="bridge"),
        pytest.param([PLAIN, ACROSS], "ab", set(), id="bridge with a vertex above the road"),
        pytest.param([MAIN, MAIN[::-1]], "a", set(), id="two directions"),
        pytest.param([MAIN, MAIN[:0:-1], MAIN[1::-1]], "aa", set(), id="directions cut unalike"),
        pytest.param([PLAIN, [(0, 0), (500, 9), (1000, 0)]], "ab", {"ab"}, id="same two ends"),
        pytest.param([PLAIN, [(0, 3.5), (1000, 3.5)]], "ab", set(), id="parallel, a lane apart"),
        pytest.param([PLAIN, [(500, 300), (500, 1.5)]], "aab", {"ab"}, id="undershoot"),
        pytest.param([PLAIN, [(500, 300), (500, -1.5)]], "aab", {"ab"}, id="overshoot"),
        pytest.param([PLAIN, [(500, 300), (500, 5)]], "ab", set(), id="dead end near a road"),
        pytest.param([PLAIN, [(1000.5, 0.5), (1500, 0)]], "ab", {"ab"}, id="ends just apart"),
        pytest.param(
            [PLAIN, [(500, 300), (500, 1)], [(500.8, -1), (500, -300)]],
            "aabc",
            {"ab", "ac", "bc"},
            id="sloppy crossroads",
        ),
        pytest.param([[(0, 0), (90, 0), (90, 90), (0, 0)]], "a", set(), id="ring"),
        pytest.param([[(0, 0), (90, 0), (0, 0)]], "a", set(), id="there and back"),
        pytest.param([[(0, 0), (0, 0), (90, 0), (90, 0)]], "a", set(), id="repeated vertices"),
        pytest.param(["MULTILINESTRING ((0 0, 90 0), (90 0, 200 0))"], "a", set(), id="multi"),
        pytest.param(["MULTILINESTRING ((0 0, 90 0), (150 0, 200 0))"], "aa", set(), id="gap"),
    ],
)
def test_segments_and_their_neighbours(lines, names, pairs):
    roads = roads_of(*lines)
    assert "".join(sorted(roads.segments["name"])) == names
    assert touching(roads) == pairs


@pytest.mark.parametrize(("height_m", "pairs"), [(0.4, {"ab"}), (8, set())])
def test_heights_part_lines_that_cross_at_a_vertex(height_m, pairs):
    roads = roads_of([(*p, 0) for p in MAIN], [(*p, height_m) for p in ACROSS])
    assert touching(roads) == pairs
    assert not roads.segments.has_z.any()


@pytest.mark.parametrize("flags", [{"bridge": ["F", "T"]}, {"Tunnel": [None, True]}])
def test_flags_part_a_crossing_but_not_an_approach(flags):
    assert touching(roads_of(MAIN, ACROSS, **flags)) == set()
    assert touching(roads_of(MAIN, ACROSS[1:], **flags)) == {"ab"}


@pytest.mark.parametrize(("off_m", "joined"), [(1, False), (0, True)])
def test_a_road_that_goes_on_joins_only_what_it_touches(off_m, joined):
    over = [(500, -300), (500, off_m)], [(500, off_m), (500, 300)]
    roads = roads_of(PLAIN, *over, [(500, 300), (1000, 0)])
    assert ("ab" in touching(roads)) == joined


def test_a_near_miss_cuts_where_it_points_and_moves_nothing():
    roads = roads_of([(0, 0), (100, 0), (100, 900)], [(300, 250), (101, 250)])
    assert sorted(lengths_m(roads)) == pytest.approx([199, 350, 650], abs=0.05)
    assert roads.account["near_misses_joined"] == 1


def test_every_row_is_accounted_for():
    drawn = layer(MAIN, MAIN[::-1], [(5, 5), (5, 5)], "LINESTRING EMPTY", "POINT (1 1)", MAIN, MAIN)
    drawn = drawn.to_crs(4326)
    drawn.loc[5:, "geometry"] = [None, shapely.LineString([(114.1, 22.5), (0, 0)])]
    account = read_roads(drawn).account
    assert account["dropped"] == {"no_geometry": 2, "other_shape": 1, "far_away": 1, "no_length": 1}
    assert (account["rows"], account["duplicates_merged"], account["segments"]) == (7, 1, 1)


def test_lines_of_no_length_are_refused():
    with pytest.raises(InputError, match="no line of a road's size"):
        roads_of([(5, 5), (5, 5)])


def test_the_centre_is_half_way_along():
    x, y = roads_of([(0, 0), (100, 0), (100, 300)]).centres
    assert (x[0], y[0]) == pytest.approx((200_100, 2_500_100))


def lattice_lines(jitter_m):
    shift = st.sampled_from([-jitter_m, 0, 0, jitter_m])
    point = st.builds(lambda x, y, d: (x * 100 + d, y * 100), *[st.integers(0, 3)] * 2, shift)
    return st.lists(st.lists(point, min_size=2, max_size=5, unique=True), min_size=1, max_size=8)


@given(lattice_lines(jitter_m=0.7), st.randoms(use_true_random=False))
def test_file_order_changes_nothing(lines, random):
    drawn = layer(*lines, kind=[random.choice(["x", "y", None]) for _ in lines])
    one = read_roads(drawn)
    other = read_roads(drawn.iloc[random.sample(range(len(lines)), len(lines))])
    pd.testing.assert_frame_equal(one.segments.to_wkb(), other.segments.to_wkb())
    assert (one.adjacency != other.adjacency).nnz == 0
    assert (one.adjacency != one.adjacency.T).nnz == 0
    assert not one.adjacency.diagonal().any()


@given(lattice_lines(jitter_m=0))
def test_each_step_is_kept_once_and_neighbours_share_an_end(lines):
    roads = read_roads(layer(*lines))
    steps = {frozenset(step) for line in lines for step in itertools.pairwise(line)}
    drawn_m = sum(np.hypot(*np.subtract(*step)) for step in steps)
    assert lengths_m(roads).sum() == pytest.approx(drawn_m, rel=1e-5)
    if not roads.account["near_misses_joined"]:
        ends = [{line.coords[0], line.coords[-1]} for line in roads.segments.geometry]
        expected = [[one is not other and bool(one & other) for other in ends] for one in ends]
        assert roads.adjacency.toarray().tolist() == expected
