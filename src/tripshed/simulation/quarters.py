"""The planted truth on the ground: districts parted by green belts, paired into communities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.simulation.streets import Lattice, Places

DISTRICT_BLOCKS = 20
GREEN_BELT_BLOCKS = 3.4


@dataclass(frozen=True)
class Quarters:
    """Each district is the land nearest its centre. Districts `2k` and `2k + 1` are a community."""

    lattice: Lattice
    centres: Places
    width: float

    @classmethod
    def plan(cls, lattice: Lattice, rng: np.random.Generator) -> Self:
        """Spread districts evenly over both banks."""
        across = 2 * max(2, round(lattice.columns / DISTRICT_BLOCKS / 2))
        up = 2 * max(1, round(lattice.rows / DISTRICT_BLOCKS / 2))
        row, column = np.indices((up, across)).reshape(2, -1) + rng.uniform(
            0.42, 0.58, (2, up * across)
        )
        width = (lattice.columns - 1) / across
        return cls(lattice, Places(column * width, row * (lattice.rows - 1) / up), width)

    def grown(self, maturity: float) -> Self:
        """Return the districts as built: the less mature, the further along the bank they lie."""
        drift = np.where(self.centres.row >= self.lattice.north_bank, 1, -1) * 0.45 * self.width
        column = self.centres.column + (1 - maturity) * drift
        return type(self)(self.lattice, Places(column, self.centres.row), self.width)

    def __len__(self) -> int:
        return len(self.centres.row)

    def locate(self, places: Places) -> tuple[Ints, Bools]:
        """Return each place's district, from 0, and whether it is built up, not green belt."""
        distance, nearest = KDTree(self._apart(self.centres)).query(self._apart(places), k=2)
        return nearest[:, 0], distance[:, 1] - distance[:, 0] > GREEN_BELT_BLOCKS

    def draw(self, districts: Ints, rng: np.random.Generator) -> Places:
        """Draw a kerbside place in each of these districts, most often near its centre."""
        row, column = np.indices((self.lattice.rows, self.lattice.columns - 1)).reshape(2, -1)
        district, built = self.locate(Places(column + 0.5, row.astype(float)))
        centre = self.centres.take(district)
        from_centre = np.hypot(column + 0.5 - centre.column, row - centre.row) / self.width
        order = np.argsort(district, kind="stable")
        weight = (built * (0.05 + np.exp(-0.5 * (from_centre / 0.28) ** 2)))[order]
        # Each district's weights fill one unit of the running total, so one search serves all.
        running = np.cumsum(weight / np.bincount(district[order], weight)[district[order]])
        lots = districts + rng.uniform(1e-6, 1 - 1e-6, len(districts))
        block = order[np.searchsorted(running, lots)]
        return Places(column[block] + rng.random(len(block)), row[block].astype(float))

    def _apart(self, places: Places) -> Floats:
        """Pull the banks apart, so that no district spans the river."""
        bank = places.row >= self.lattice.north_bank - 0.5
        return np.column_stack([places.column, places.row, bank * 1e4])
