"""Fixes on disk, grouped so that all of a vehicle's can be read back without the others."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tripshed.core.arrays import Ints
from tripshed.core.errors import InputError
from tripshed.core.workers import Workers
from tripshed.reading.remedies import OptionNeededError

FIX = np.dtype(
    [
        ("vehicle", "u8"),
        ("time_us", "i8"),
        ("lon", "f8"),
        ("lat", "f8"),
        ("place", "i8"),
        ("occupied", "?"),
        ("local", "?"),
    ]
)
BUCKETS = 4096
FIXES_PER_SPILL = 400_000
FIXES_PER_SHARD = 400_000
CUTTING_BYTES_PER_FIX = 200


class Spill(NamedTuple):
    """A file of fixes in which those of bucket `b` are the records `offsets[b]:offsets[b + 1]`."""

    path: Path
    offsets: Ints


class Shard(NamedTuple):
    """All the fixes of some vehicles: each file that has any, with the first and the count."""

    number: int
    pieces: list[tuple[str, int, int]]


def write_spills(batches: Iterable[NDArray[np.void]], stem: Path) -> list[Spill]:
    """Write batches of `FIX` records to files whose names begin with `stem`."""
    spills: list[Spill] = []
    held: list[NDArray[np.void]] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= FIXES_PER_SPILL:
            spills.append(_write(held, Path(f"{stem}-{len(spills)}")))
            held = []
    if held:
        spills.append(_write(held, Path(f"{stem}-{len(spills)}")))
    return spills


def plan_shards(spills: list[Spill], name: str, workers: Workers) -> list[Shard]:
    """Join neighbouring buckets into shards, of a size that all threads together can hold."""
    totals = np.array([spill.offsets for spill in spills]).sum(axis=0, dtype=np.int64)
    affordable = int(workers.memory * 1e9 / 2 / CUTTING_BYTES_PER_FIX)
    if (largest := np.diff(totals).max()) > affordable:
        raise OptionNeededError(
            f"{name} has {largest:,} fixes for one vehicle, more than can be cut within --memory "
            f"{workers.memory:g}. If it holds several, name their column: --columns vehicle=NAME.",
            "columns",
        )
    size = min(FIXES_PER_SHARD, affordable // workers.thread_count // 2 + 1)
    edges = np.unique([*np.searchsorted(totals, np.arange(0, totals[-1], size)), BUCKETS])
    bounds = np.array([spill.offsets[edges] for spill in spills]).T.tolist()
    paths = [str(spill.path) for spill in spills]
    pieces = [
        [(path, a, b - a) for path, a, b in zip(paths, starts, stops, strict=True) if b > a]
        for starts, stops in pairwise(bounds)
    ]
    return [Shard(number, each) for number, each in enumerate(pieces) if each]


def read_shard(shard: Shard) -> NDArray[np.void]:
    """Return the fixes of a shard, each vehicle's in the order that they were read."""
    fixes = np.empty(sum(count for _, _, count in shard.pieces), FIX)
    filled = 0
    for path, first, count in shard.pieces:
        with Path(path).open("rb") as file:
            file.seek(first * FIX.itemsize)
            if (
                file.readinto(fixes[filled : filled + count].view(np.uint8).data)
                < count * FIX.itemsize
            ):
                raise InputError(f"The temporary file {path} was cut short. Run again.")
        filled += count
    return fixes


def _write(batches: list[NDArray[np.void]], path: Path) -> Spill:
    # NumPy copies plain bytes several times as fast as it copies records field by field.
    raw = np.concatenate([batch.view(f"V{FIX.itemsize}") for batch in batches])
    buckets = (raw.view(FIX)["vehicle"] % BUCKETS).astype(np.uint16)
    path.write_bytes(raw.take(np.argsort(buckets, kind="stable")).view(np.uint8).data)
    counts = np.bincount(buckets, minlength=BUCKETS)
    return Spill(path, np.concatenate([[0], np.cumsum(counts)]).astype(np.int32))
