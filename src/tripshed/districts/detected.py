"""What detection (Section 3.1 of the paper) leaves for evaluation (Section 3.2)."""

from dataclasses import dataclass

import numpy as np

from tripshed.core.arrays import Ints
from tripshed.districts.detection import Detection
from tripshed.districts.grid import Cells, Grid
from tripshed.districts.options import DistrictOptions
from tripshed.districts.stability import Repeats
from tripshed.districts.travel import Sums, Travel
from tripshed.trips.trips import Trips


@dataclass(frozen=True)
class Detected:
    """The trips on their grid, the districts `found` in all of them, and the `repeats`."""

    trips: Trips
    options: DistrictOptions
    grid: Grid
    cells: Cells
    travel: Travel
    sums: Sums
    found: Detection
    repeats: Repeats

    @property
    def districts(self) -> int:
        """The number of districts."""
        return int(self.found.labels.max())

    def end_districts(self) -> tuple[Ints, Ints]:
        """Return the district of each pick-up and of each drop-off, or 0."""
        labels = np.append(self.found.labels, np.int32(0))
        return labels[self.cells.origin], labels[self.cells.destination]
