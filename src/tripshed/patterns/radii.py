"""The radii and MinPts of fuzzy DBSCAN, read off the trips' own neighbour counts.

Tracks come shuffled, so the first so many are a sample.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats
from tripshed.patterns.fdbscan import Ladder
from tripshed.patterns.metric import Metric
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.scores import LEAST_COVERAGE
from tripshed.patterns.search import Band

_INNER_SHARE = 0.75  # ε_min over ε_max
_MIN_PTS_RATIO = 2.0  # MinPts_max over MinPts_min
_FEWEST_PTS = 3.0
_LEAST_EPS = 0.001

_MOST_CORES = 0.75
# The cores at each rung, as a share of those at the widest. A city centre comes apart early.
_RUNGS = np.array([0.6, 1.3, 2.5, 4, 6, 8, 10, 13, 16, 20, 26, 33, 42, 52, 65, 80, 90, 95]) / 100
_PROBES = 800
_MOST_REFERENCES = 40_000

# In a gap the radius grows by the ratio within so many percentiles. One that leaves most trips
# as noise must be plainer still.
_GAP_PERCENTILES = 5
_GAP_CONTRAST = 2.5
_GAP_RATIO = 1.4
_EARLY_GAP_RATIO = 2.0
_LEAST_BELOW_GAP = 0.08


def usual_min_pts(trips: int) -> float:
    """Return MinPts_min for so many trips: more trips give both surer densities and finer ones."""
    return max(round(trips**0.5 / 4, 1), _FEWEST_PTS)


def choose_ladder(tracks: Floats, metric: Metric, options: PatternOptions) -> Ladder:
    """Fill in the bounds that the options leave unset.

    A radius that the user gives is the only rung, as is the paper's, and MinPts then come from the
    bends of the neighbour-count curve. Otherwise MinPts is fixed and the radii follow from it.
    """
    band = _complete(options.eps_min, options.eps_max, 1 / _INNER_SHARE)
    min_pts = _complete(options.min_pts_min, options.min_pts_max, _MIN_PTS_RATIO)
    if band and min_pts:
        return Ladder([Band(*band)], *min_pts)
    probes = _Probes(tracks, metric)
    if band:
        return Ladder([Band(*band)], *_bends(probes.densities(Band(*band))))
    low, high = min_pts or (usual_min_pts(len(tracks)), _MIN_PTS_RATIO * usual_min_pts(len(tracks)))
    radii = probes.core_radii(low)
    if not options.pattern_guards:
        median = band_at(float(np.median(radii)))
        return Ladder([median], *(min_pts or _bends(probes.densities(median))))
    widest = _gap(radii) or float(np.quantile(radii, _MOST_CORES))
    rungs = np.unique([*np.quantile(radii[radii <= widest], _RUNGS), widest])
    return Ladder([band_at(radius) for radius in rungs.tolist()], low, high)


def band_at(eps_max: float) -> Band:
    """Return the usual band that ends at a radius."""
    return Band(_INNER_SHARE * eps_max, eps_max)


def neighbour_curve(tracks: Floats, metric: Metric, ladder: Ladder) -> pd.DataFrame:
    """Tabulate the trips' densities at the widest rung, and the radii that make them cores."""
    probes, shares = _Probes(tracks, metric), np.arange(1, 101) / 100
    return pd.DataFrame(
        {
            "share": shares,
            "neighbours": np.quantile(probes.densities(ladder.bands[-1]), 1 - shares),
            "core_eps_max": np.quantile(probes.core_radii(ladder.min_pts_min), shares),
        }
    )


class _Probes:
    """A sample of trips, with their distances to a larger sample that stands for all the others."""

    def __init__(self, tracks: Floats, metric: Metric) -> None:
        self.distances = metric.between(tracks[:_PROBES], tracks[:_MOST_REFERENCES])
        self.stands_for = max(len(tracks) - 1, 1) / max(self.distances.shape[1] - 1, 1)

    def densities(self, band: Band) -> Floats:
        """Estimate each probe's density among all trips."""
        sums = np.array(
            [np.interp(row[row <= band.eps_max], band, (1, 0)).sum() for row in self.distances]
        )
        if band.eps_min == band.eps_max:
            sums = (self.distances <= band.eps_max).sum(axis=1)
        return np.asarray(1 + (sums - 1) * self.stands_for)

    def core_radii(self, min_pts: float) -> Floats:
        """Estimate the ε_max from which each probe is a core."""
        others = min(max(round(min_pts / self.stands_for), 1), self.distances.shape[1] - 1)
        # A neighbour in the middle of the band counts for half, so the band's edges cancel out.
        middle = np.partition(self.distances, others, axis=1)[:, others].astype(float)
        return np.asarray(np.clip(middle * 2 / (1 + _INNER_SHARE), _LEAST_EPS, 1))


def _complete(low: float | None, high: float | None, ratio: float) -> tuple[float, float] | None:
    """Return a pair of bounds from either of them."""
    if high is not None:
        return float(high / ratio if low is None else low), float(high)
    return None if low is None else (float(low), low * ratio)


def _gap(radii: Floats) -> float | None:
    """Return the radius in the middle of a clear gap in the core radii, if there is one.

    Routes that stand out from a thin background leave such a gap. Most cities have none.
    """
    logs = np.log(np.percentile(radii, np.arange(101)))
    climb = logs[_GAP_PERCENTILES:] - logs[:-_GAP_PERCENTILES]
    shares = (np.arange(len(climb)) + _GAP_PERCENTILES / 2) / 100
    # The curve is also steep at both its ends, but a gap has a flat stretch on either side.
    below, above = np.minimum.accumulate(climb), np.minimum.accumulate(climb[::-1])[::-1]
    steep = climb > _GAP_CONTRAST * np.maximum(below, above)
    wide = climb > np.log(np.where(shares < LEAST_COVERAGE, _EARLY_GAP_RATIO, _GAP_RATIO))
    gaps = steep & wide & (shares >= _LEAST_BELOW_GAP)
    if not gaps.any():
        return None
    gap = np.where(gaps, climb, 0).argmax()
    return float(np.exp(logs[gap] + climb[gap] / 2))


def _bends(densities: Floats) -> tuple[float, float]:
    """Return the heights of the falling curve's two bends, where three straight lines fit best."""
    shares = np.linspace(0, 1, 41)
    curve = np.quantile(densities, 1 - shares)

    def misfit(bends: tuple[int, int]) -> float:
        corners = [0, *bends, -1]
        return float(np.square(np.interp(shares, shares[corners], curve[corners]) - curve).sum())

    first, second = min(combinations(range(1, len(shares) - 1), 2), key=misfit)
    return max(float(curve[second]), _FEWEST_PTS), max(float(curve[first]), _FEWEST_PTS)
