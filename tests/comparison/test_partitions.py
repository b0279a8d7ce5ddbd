import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tripshed.comparison.partitions import UNKNOWN, PartitionPair, disagreement

WHOLE, HALVED = np.repeat([1, 1, 2], 100), np.repeat([1, 3, 2], 100)


def literal_disagreement(one, other):
    known = [place for place in range(len(one)) if UNKNOWN not in (one[place], other[place])]
    for place in range(len(one)):
        mine, theirs = ({p for p in known if each[p] == each[place]} for each in (one, other))
        if place not in known:
            yield np.nan
        elif 0 in (one[place], other[place]):
            yield float(one[place] != other[place])
        else:
            yield 1 - len(mine & theirs) / len(mine | theirs)


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3)), min_size=1, max_size=30))
def test_disagreement_matches_its_definition(pairs):
    one, other = np.array(pairs).T
    np.testing.assert_allclose(disagreement(one, other), list(literal_disagreement(one, other)))


def verdict_on_split(before, after):
    overlay = PartitionPair.of(np.array(before), np.array(after), 1)
    return overlay.noise_test(overlay.overlaps.events()[0]).verdict(None)


def test_a_split_that_both_halves_show_is_a_change():
    assert verdict_on_split([WHOLE] * 3, [HALVED] * 3) == "changed"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([WHOLE, WHOLE, HALVED], [HALVED] * 3),
        ([WHOLE] * 3, [HALVED, HALVED, WHOLE]),
        ([WHOLE] * 3, [HALVED, WHOLE, WHOLE]),
    ],
)
def test_a_split_that_comes_and_goes_within_a_period_is_noise(before, after):
    assert verdict_on_split(before, after) == "within noise"


def test_without_halves_nothing_can_be_said():
    assert verdict_on_split([WHOLE], [HALVED] * 3) == "unclear"
