"""Stay points against a literal version that measures with pyproj."""

import numpy as np
import pyproj
from hypothesis import given
from hypothesis import strategies as st

from tripshed.trips.fixes import Fixes
from tripshed.trips.options import CuttingOptions
from tripshed.trips.stops import find_stays, journeys

GEOD = pyproj.Geod(ellps="WGS84")


def literal_stays(fixes):
    for vehicle in np.unique(fixes.vehicle):
        rows = list(np.flatnonzero(fixes.vehicle == vehicle))
        while rows:
            at = fixes.lon[rows[0]], fixes.lat[rows[0]]
            far = [row for row in rows if GEOD.inv(*at, fixes.lon[row], fixes.lat[row])[2] >= 100]
            if fixes.time_us[(far or rows[-1:])[0]] - fixes.time_us[rows[0]] >= 300e6:
                yield rows[0], far[0] - 1 if far else rows[-1]
            rows = rows[rows.index(far[0]) :] if far else []


@given(st.integers(0, 10**6), st.integers(1, 120))
def test_stays_and_the_journeys_between_them(seed, size):
    rng = np.random.default_rng(seed)
    steps = rng.normal(0, 1, (2, size)) * rng.choice([1e-4, 3e-3], size, p=[0.7, 0.3])
    fixes = Fixes(
        np.sort(rng.integers(0, 3, size)),
        np.cumsum(rng.integers(1, 200, size)) * 10**6,
        *(np.cumsum(steps, axis=1) + np.array([[12.5], [41.9]])),
        np.ones(size, bool),
    )
    stays = list(zip(*find_stays(fixes, CuttingOptions()), strict=True))
    assert stays == list(literal_stays(fixes))
    for first, last in zip(*journeys(fixes, CuttingOptions()), strict=True):
        assert fixes.vehicle[first] == fixes.vehicle[last]
        assert all(left <= first or arrived >= last for arrived, left in stays)
