"""The paths of many trips, in flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from tripshed.core.arrays import Bools, Floats, Ints, Shapes

# A little-endian WKB LineString is this header, then a pair of doubles for each point.
WKB_HEADER = np.dtype([("byte_order", "u1"), ("kind", "<u4"), ("points", "<u4")])
WKB_POINT_BYTES = 16


class Paths(NamedTuple):
    """Trip `i` passes the WGS84 points `offsets[i]:offsets[i + 1]`: none, or two and more.

    `elapsed_s` is the time of each point, in seconds after its trip's `start`. It is NaN along a
    path whose times are unknown, and None if that holds for every path.
    """

    offsets: Ints
    lon: Floats
    lat: Floats
    elapsed_s: Floats | None = None

    @classmethod
    def absent(cls, trips: int) -> "Paths":
        """Return empty paths for this number of trips."""
        return cls(np.zeros(trips + 1, np.int64), np.empty(0), np.empty(0))

    @classmethod
    def of_sizes(
        cls, sizes: Ints, lon: Floats, lat: Floats, elapsed_s: Floats | None = None
    ) -> "Paths":
        """Return paths with these numbers of points."""
        return cls(np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]), lon, lat, elapsed_s)

    @classmethod
    def joined(cls, parts: Sequence["Paths"]) -> "Paths":
        """Return the paths of all the parts, one part after another."""
        arrays = [(part.sizes, part.lon, part.lat) for part in (cls.absent(0), *parts)]
        paths = cls.of_sizes(*map(np.concatenate, zip(*arrays, strict=True)))
        if all(part.elapsed_s is None for part in parts):
            return paths
        return paths._replace(elapsed_s=np.concatenate([part.times_or_nan() for part in parts]))

    @classmethod
    def from_wkb(cls, lines: pa.Array) -> "Paths":
        """Undo `to_wkb`, without making a geometry of each path."""
        points = pc.binary_slice(lines.fill_null(b""), WKB_HEADER.itemsize, 2**31 - 1)
        sizes = pc.binary_length(points).to_numpy() // WKB_POINT_BYTES
        pairs = np.frombuffer(points.buffers()[2], "<f8", 2 * sizes.sum())
        return cls.of_sizes(sizes, pairs[0::2], pairs[1::2])

    @property
    def sizes(self) -> Ints:
        """The number of points in each path."""
        return np.diff(self.offsets)

    def times_or_nan(self) -> Floats:
        """Return `elapsed_s` as an array, even where no time is known."""
        return np.full(len(self.lon), np.nan) if self.elapsed_s is None else self.elapsed_s

    def with_times(self, lists: pa.Array) -> "Paths":
        """Undo `time_lists`. A path that no longer has one point for each time stays untimed."""
        fits = lists.value_lengths().fill_null(-1).to_numpy() == self.sizes
        if not fits.any():
            return self
        elapsed_s = np.full(len(self.lon), np.nan)
        times = (lists if fits.all() else lists.filter(fits)).flatten()
        elapsed_s[np.repeat(fits, self.sizes)] = times.to_numpy(zero_copy_only=False)
        return self._replace(elapsed_s=elapsed_s)

    def time_lists(self) -> pa.Array:
        """Return `elapsed_s` as an Arrow list for each path."""
        return pa.ListArray.from_arrays(pa.array(self.offsets, pa.int32()), self.times_or_nan())

    def ends(self) -> dict[str, Floats]:
        """Return the columns `origin_lon` to `dest_lat`, with NaN where there is no path."""
        present, columns = self.sizes > 0, {}
        for end, points in (("origin", self.offsets[:-1]), ("dest", self.offsets[1:] - 1)):
            for axis, values in (("lon", self.lon), ("lat", self.lat)):
                columns[f"{end}_{axis}"] = np.full(len(present), np.nan)
                columns[f"{end}_{axis}"][present] = values[points[present]]
        return columns

    def sizes_with(self, points: Bools) -> Ints:
        """Return how many of these points each path has."""
        return np.diff(np.concatenate([[0], np.cumsum(points)])[self.offsets])

    def in_lines(self, points: Bools) -> Bools:
        """Narrow a mask of points to the paths in which it marks two or more."""
        return points & np.repeat(self.sizes_with(points) > 1, self.sizes)

    def keeping(self, points: Bools) -> "Paths":
        """Return the paths with these points only."""
        return Paths.of_sizes(self.sizes_with(points), *self._at(points))

    def take(self, rows: Ints) -> "Paths":
        """Return the paths of these trips, in this order."""
        sizes = self.sizes[rows]
        points = runs(self.offsets[rows], sizes)
        return Paths.of_sizes(sizes, *self._at(points))

    def between(self, start: int, stop: int) -> "Paths":
        """Return the paths of the trips `start:stop`, sharing their points."""
        offsets = self.offsets[start : stop + 1]
        points = slice(offsets[0], offsets[-1])
        return Paths(offsets - offsets[0], *self._at(points))

    def to_wkb(self) -> pa.Array:
        """Return each path as a WKB LineString, or null, without making a geometry of each."""
        sizes = self.sizes
        headers = np.empty(len(sizes), WKB_HEADER)
        headers["byte_order"], headers["kind"], headers["points"] = 1, 2, sizes
        pairs = np.column_stack([self.lon, self.lat]).astype("<f8", copy=False)
        lines = pc.binary_join_element_wise(
            _binary(headers, np.arange(len(sizes) + 1) * WKB_HEADER.itemsize),
            _binary(pairs, self.offsets * WKB_POINT_BYTES),
            b"",
        )
        return lines if sizes.all() else pc.if_else(sizes > 0, lines, None)

    def to_lines(self) -> Shapes:
        """Return a LineString for each trip, or None where it has no path."""
        lines = np.full(len(self.sizes), None, object)
        if len(self.lon):
            owner = np.repeat(np.arange(len(lines)), self.sizes)
            shapely.linestrings(self.lon, self.lat, indices=owner, out=lines)
        return lines

    def _at(self, points: Ints | Bools | slice) -> tuple[Floats, Floats, Floats | None]:
        elapsed_s = None if self.elapsed_s is None else self.elapsed_s[points]
        return self.lon[points], self.lat[points], elapsed_s


def runs(starts: Ints, sizes: Ints) -> Ints:
    """Return the positions `start:start + size` of every run, one run after another."""
    before = np.cumsum(sizes) - sizes
    positions: Ints = np.repeat(starts - before, sizes)
    positions += np.arange(len(positions))
    return positions


def _binary(data: NDArray[np.generic], offsets: Ints) -> pa.Array:
    # Arrow refuses an offset past 2 GB, where NumPy would wrap it around.
    buffers = [
        None,
        pa.array(offsets, pa.int32()).buffers()[1],
        pa.py_buffer(data.reshape(-1).view(np.uint8)),
    ]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
