"""The radii and MinPts of fuzzy DBSCAN, chosen from the neighbour counts of a sample of trips."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats
from tripshed.patterns.distance import Metric
from tripshed.patterns.fdbscan import RadiusGrid
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.scores import LEAST_COVERAGE
from tripshed.patterns.search import Band

_FEWEST_PTS = 4.0
_LEAST_EPS = 0.001

# The cores at each level, as a share of those at the widest. A city centre comes apart early.
_LEVELS = np.array([0.6, 1.3, 2.5, 4, 6, 8, 10, 13, 16, 20, 26, 33, 42, 52, 65, 80, 90, 95]) / 100
_SMALL_SAMPLE = 800
MOST_REFERENCES = 40_000

# In a gap the radius grows by the ratio within so many percentiles. One that leaves most trips
# as noise must be plainer still.
_GAP_PERCENTILES = 5
_GAP_CONTRAST = 2.5
_GAP_RATIO = 1.4
_EARLY_GAP_RATIO = 2.0
_LEAST_BELOW_GAP = 0.08
_INTO_GAP = 0.2  # further in, the borders take in more of the background


class NeighbourCounts:
    """Estimates of density, from the distances between a small sample of trips and a large one.

    Args:
        sample: Shuffled trajectories, each of which stands for equally many trips.
        metric: The distance.
        rows: The number of rows that the sample was drawn from, if not only its own.
        mean_count: How many trips such a row stands for on average.
    """

    def __init__(
        self, sample: Floats, metric: Metric, rows: int | None = None, mean_count: float = 1.0
    ) -> None:
        self.rows, self.mean_count = rows or len(sample), mean_count
        self._distances = metric.between(sample[:_SMALL_SAMPLE], sample[:MOST_REFERENCES])
        self._others = self._distances.shape[1] - 1
        self._stands_for = (self.rows - 1) / self._others

    def densities(self, band: Band) -> Floats:
        """Estimate the density, among all trips, of each trip of the small sample."""
        sums = np.array([band.nearness(row).sum() for row in self._distances])
        return np.asarray((1 + (sums - 1) * self._stands_for) * self.mean_count)

    def core_radii(self, min_pts: float, eps_ratio: float) -> Floats:
        """Estimate the ε_max from which each trip of the small sample is a core."""
        rank = min(max(round(min_pts / self.mean_count / self._stands_for), 1), self._others)
        # Neighbours on the two sides of the band's middle make up for each other.
        middle = np.partition(self._distances, rank, axis=1)[:, rank].astype(float)
        return np.asarray(np.clip(middle * 2 / (1 + eps_ratio), _LEAST_EPS, 1))

    def curve(self, grid: RadiusGrid, eps_ratio: float) -> pd.DataFrame:
        """Tabulate the densities at the widest level, and the radii that make trips cores."""
        shares = np.arange(1, 101) / 100
        return pd.DataFrame(
            {
                "share": shares,
                "neighbours": np.quantile(self.densities(grid.bands[-1]), 1 - shares),
                "core_eps_max": np.quantile(self.core_radii(grid.min_pts_min, eps_ratio), shares),
            }
        )


def choose_radii(counts: NeighbourCounts, options: PatternOptions) -> RadiusGrid:
    """Fill in the bounds that the options leave unset.

    A radius that the user gives is the only level, as in the paper, and MinPts then come from the
    bends of the neighbour-count curve. By default MinPts is fixed and the radii follow from it.
    """
    usual = usual_min_pts(counts.rows) * counts.mean_count
    min_pts = options.min_pts or (usual, options.min_pts_ratio * usual)
    bands = [Band(*options.eps)] if options.eps else _bands(counts, min_pts[0], options)
    if not options.min_pts and (options.eps or options.min_pts_rule == "bends"):
        min_pts = _bends(counts.densities(bands[-1]), _FEWEST_PTS * counts.mean_count)
    return RadiusGrid(bands, *min_pts)


def usual_min_pts(trips: int) -> float:
    """Return MinPts_min for so many trips.

    It is one in 200 up to 10,000 trips. From there it grows as their cube root, so that more trips
    give finer patterns as well as surer ones, and the search stays affordable.
    """
    return round(max(50 * min(trips / 10_000, math.cbrt(trips / 10_000)), _FEWEST_PTS), 1)


def band_at(eps_max: float, options: PatternOptions) -> Band:
    """Return the band that ends at a radius."""
    return Band(options.eps_ratio * eps_max, eps_max)


def _bands(counts: NeighbourCounts, min_pts: float, options: PatternOptions) -> list[Band]:
    """Return the widest radius, after the tighter ones at which patterns may be split."""
    radii = counts.core_radii(min_pts, options.eps_ratio)
    gap = _gap(radii) if options.radius_from_gap else None
    widest = gap or float(np.quantile(radii, options.core_share))
    tighter = np.quantile(radii[radii <= widest], _LEVELS) if options.split_patterns else []
    return [band_at(radius, options) for radius in np.unique([*tighter, widest]).tolist()]


def _gap(radii: Floats) -> float | None:
    """Return a radius just inside a clear gap in the core radii, if there is one.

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
    return float(np.exp(logs[gap] + climb[gap] * _INTO_GAP))


def _bends(densities: Floats, fewest: float) -> tuple[float, float]:
    """Return the heights of the falling curve's two bends, where three straight lines fit best."""
    shares = np.linspace(0, 1, 41)
    curve = np.quantile(densities, 1 - shares)

    def misfit(bends: tuple[int, int]) -> float:
        corners = [0, *bends, -1]
        return float(np.square(np.interp(shares, shares[corners], curve[corners]) - curve).sum())

    first, second = min(combinations(range(1, len(shares) - 1), 2), key=misfit)
    return max(float(curve[second]), fewest), max(float(curve[first]), fewest)
