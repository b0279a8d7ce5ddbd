import numpy as np
import pointpats
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.districts.cities import CORNER, find, totals_of, trips_between
from tripshed.districts.ellipses import Ellipses, fit_ellipses, jaccard

seeds = st.integers(0, 2**31)


def test_the_ellipse_worked_by_hand():
    drop_offs = 0.5 + np.array([(-200, -100), (200, 100), (-25, 50), (25, -50)]) / 500
    # All four trips are shorter than the floor, so they weigh the same.
    cell = find(trips_between([(0.5, 0.5)] * 4, drop_offs)).cells.iloc[0]
    assert cell["semi_major_m"] == pytest.approx(223.61, abs=0.01)
    assert cell["semi_minor_m"] == pytest.approx(55.90, abs=0.01)
    assert cell["angle_deg"] == pytest.approx(63.43, abs=0.01)
    assert (cell["ellipse_lon"], cell["ellipse_lat"]) == pytest.approx(
        cell.geometry.centroid.coords[0]
    )


@given(seeds)
def test_weighted_ellipses_match_pointpats(seed):
    rng = np.random.default_rng(seed)
    origins, drop_offs = rng.random((30, 2)), rng.normal(size=(30, 2)) @ rng.normal(0, 3, (2, 2))
    weights = 1 / np.linalg.norm(drop_offs - origins, axis=1)
    fitted = fit_ellipses(totals_of(trips_between(origins, drop_offs), published=True), 0)
    *axes, _ = pointpats.ellipse(drop_offs, weights, "yuill", degfreedCorr=False)
    assert np.ravel(fitted.axes()[:2]) == pytest.approx(sorted(axes, reverse=True), abs=1e-4)
    centre = pointpats.weighted_mean_center(drop_offs, weights) + CORNER
    assert np.ravel(fitted[:2]) == pytest.approx(centre, abs=1e-5)


def test_the_floor_keeps_a_round_trip_from_shrinking_the_ellipse_to_a_dot():
    trips = trips_between([(0.5, 0.5)] * 5, [(0.5, 0.5), (4, 0), (-4, 1), (1, 4), (0, -4)])
    assert find(trips, published=True).cells["semi_major_m"][0] < 100
    assert find(trips).cells["semi_major_m"][0] > 1000


@given(seeds, st.sampled_from([5, 50, 5000]))
def test_borrowing_matches_pooling_the_drop_offs_themselves(seed, loan):
    rng = np.random.default_rng(seed)
    corners = np.unique(rng.integers(0, 14, (25, 2)), axis=0)
    home = np.repeat(corners, rng.integers(3, 40, len(corners)), axis=0)
    origins = home + rng.uniform(0.1, 0.9, home.shape)
    drop_offs = origins + rng.normal(0, 3, home.shape)
    weights = 1 / np.maximum(np.linalg.norm(drop_offs - origins, axis=1), 0.5)
    fitted = np.array(fit_ellipses(totals_of(trips_between(origins, drop_offs)), loan))
    for cell, corner in enumerate(corners[np.lexsort(corners.T)]):
        apart = np.linalg.norm(home - corner, axis=1)
        for sigma in np.geomspace(0.8, 4, 10):
            bell = np.exp(-0.5 * (apart / sigma) ** 2) * (apart > 0) * (apart <= 8)
            if bell.sum() >= 1.5 * loan:
                break
        pooled = weights * ((apart == 0) + bell * loan / max(bell.sum(), loan))
        moved = drop_offs + (corner - home) / 2
        (xx, xy), (_, yy) = np.cov(moved.T, aweights=pooled, ddof=0)
        expected = [*np.average(moved, axis=0, weights=pooled) + CORNER, xx, xy, yy]
        assert fitted[:, cell] == pytest.approx(expected, abs=1e-4)


def cells_inside(x, y, xx, xy, yy):
    centres = np.mgrid[-40:40, -40:40].reshape(2, -1).T + 0.5
    offsets = centres - [x, y]
    inside = np.sum(offsets @ np.linalg.inv([[xx, xy], [xy, yy]]) * offsets, axis=1) <= 2
    return set(map(tuple, np.floor(centres[inside]))) or {(np.floor(x), np.floor(y))}


@given(seeds, st.integers(1, 20))
def test_jaccard_matches_sets_of_cells(seed, count):
    rng = np.random.default_rng(seed)
    shapes = rng.uniform(-1, 1, (count, 2, 2)) * rng.choice([0.05, 1, 8], (count, 1, 1))
    covariance = shapes @ shapes.transpose(0, 2, 1)
    moments = np.array([*rng.uniform(-8, 8, (2, count)), *covariance.reshape(-1, 4).T[[0, 1, 3]]])
    sets = [cells_inside(*each) for each in moments.T]
    chosen = rng.permutation(count)[: count // 2 + 1]
    expected = [[len(sets[i] & other) / len(sets[i] | other) for other in sets] for i in chosen]
    assert jaccard(Ellipses(*moments), chosen) == pytest.approx(np.array(expected), abs=1e-6)
