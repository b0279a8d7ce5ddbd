"""The paths of many trips, in flat arrays."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from tripshed.core.arrays import Floats, Ints


class Paths(NamedTuple):
    """Trip `i` passes the WGS84 points `offsets[i]:offsets[i + 1]`: none, or two and more."""

    offsets: Ints
    lon: Floats
    lat: Floats

    @classmethod
    def absent(cls, trips: int) -> "Paths":
        """Return no path for each of so many trips."""
        return cls(np.zeros(trips + 1, np.int64), np.empty(0), np.empty(0))

    @property
    def sizes(self) -> Ints:
        """The number of points in each path."""
        return np.diff(self.offsets)

    def take(self, rows: Ints) -> "Paths":
        """Return the paths of these trips, in this order."""
        sizes = self.sizes[rows]
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        points = np.repeat(self.offsets[rows] - offsets[:-1], sizes) + np.arange(offsets[-1])
        return Paths(offsets, self.lon[points], self.lat[points])

    def to_lines(self) -> NDArray[np.object_]:
        """Return a LineString for each trip, or None where it has no path."""
        lines = np.full(len(self.sizes), None, object)
        if len(self.lon):
            owner = np.repeat(np.arange(len(lines)), self.sizes)
            shapely.linestrings(self.lon, self.lat, indices=owner, out=lines)
        return lines
