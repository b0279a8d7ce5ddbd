import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tripshed.comparison.matching import Event, EventKind, Overlaps, kind_by_size


def overlaps(before, after):
    """Lay two strings of one-digit labels over each other."""
    one, other = (np.array(list(labels), int) for labels in (before, after))
    shared = np.zeros((one.max() + 1, other.max() + 1))
    np.add.at(shared, (one, other), 1 / len(one))
    return Overlaps(shared)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("111222", "222111", {("continued", (1,), (2,)), ("continued", (2,), (1,))}),
        ("111122", "113322", {("split", (1,), (1, 3)), ("continued", (2,), (2,))}),
        ("113322", "111122", {("merged", (1, 3), (1,)), ("continued", (2,), (2,))}),
        ("111000", "111022", {("continued", (1,), (1,)), ("appeared", (), (2,))}),
        ("111022", "111000", {("continued", (1,), (1,)), ("vanished", (2,), ())}),
        ("1" * 20, "1" * 19 + "2", {("continued", (1,), (1,)), ("appeared", (), (2,))}),
        ("00", "00", set()),
    ],
)
def test_events_worked_by_hand(before, after, expected):
    assert set(overlaps(before, after).events()) == expected


def test_overlaps_worked_by_hand():
    laid = overlaps("11112200", "11222220")
    assert laid.of_source[1, 2] == pytest.approx(2 / 4)
    assert laid.of_target[1, 2] == pytest.approx(2 / 5)
    assert laid.jaccard[1, 2] == pytest.approx(2 / 7)
    assert laid.overlap(Event(EventKind.SPLIT, (1,), (1, 2))) == pytest.approx(4 / 7)
    assert laid.overlap(Event(EventKind.VANISHED, (1,), ())) == 0


def test_the_larger_part_of_a_split_carries_on():
    assert overlaps("111111", "112222").matches() == {1: 2}


@pytest.mark.parametrize(("after", "kind"), [(0.11, "continued"), (0.2, "grew"), (0.05, "shrank")])
def test_a_continuation_is_named_for_its_size(after, kind):
    assert kind_by_size(EventKind.CONTINUED, 0.1, after) == kind


@given(arrays(int, st.tuples(st.integers(1, 6), st.integers(1, 6)), elements=st.integers(0, 9)))
def test_every_group_is_accounted_for_and_matched_at_most_once(counts):
    laid = Overlaps(counts.astype(float))
    events = laid.events()
    assert {label for each in events for label in each.sources} == set(range(1, counts.shape[0]))
    assert {label for each in events for label in each.targets} == set(range(1, counts.shape[1]))
    assert len(set(laid.matches().values())) == len(laid.matches())


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (0.02, 0.001, EventKind.VANISHED),
        (0.026, 0.011, EventKind.SHRANK),
        (0, 0.01, EventKind.APPEARED),
        (0.01, 0.011, EventKind.CONTINUED),
        (0, 0, EventKind.CONTINUED),
    ],
)
def test_an_event_is_named_by_its_shares_alone(before, after, expected):
    for kind in (EventKind.CONTINUED, EventKind.GREW, EventKind.VANISHED):
        assert kind_by_size(kind, before, after) is expected
    assert kind_by_size(EventKind.SPLIT, before, after) is EventKind.SPLIT
