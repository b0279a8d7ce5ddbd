"""How stable districts are: detection again in halves and bootstrap resamples of the trips."""

from dataclasses import dataclass, replace

import numpy as np

from tripshed.core.arrays import Bools, Floats, Ints, ratio
from tripshed.core.partitions import adjusted_rand, contingency
from tripshed.core.workers import Workers
from tripshed.districts.detection import detect
from tripshed.districts.flows import DropOffs
from tripshed.districts.grid import positions
from tripshed.districts.options import DistrictOptions
from tripshed.districts.voting import MAX_POOL

ABSENT = -1

# A resample needs only to show the spread, which fewer voters overstate a little.
_RESAMPLE_SHARE_OF_VOTES = 1 / 8
_HALF, _RESAMPLE = 1, 2


@dataclass(frozen=True)
class Replicates:
    """Labels of every cell, a row for each detection; `ABSENT` where too few trips were drawn."""

    halves: Ints
    resamples: Ints

    def agreement_of_halves(self, cells: Bools | slice = slice(None)) -> float | None:
        """Return the adjusted Rand index over those of the `cells` that are in both halves."""
        halves = self.halves[:, cells]
        shared = halves[:, (halves != ABSENT).all(axis=0)]
        return adjusted_rand(*shared) if shared.size > 2 else None

    def confidence(self, labels: Ints) -> Floats:
        """Return the share of resamples that leave each cell in its district; 0 for outliers."""
        kept = np.zeros(len(labels))
        for again in self.resamples:
            kept += (labels > 0) & (counterparts(again, labels) == labels)
        drawn = (self.resamples != ABSENT).sum(axis=0)
        return ratio(kept, drawn)


def counterparts(again: Ints, labels: Ints) -> Ints:
    """Relabel each district of a replicate as the one of `labels` that holds most of its cells."""
    return np.asarray(contingency(again + 1, labels).argmax(axis=1)[again + 1] * (again > 0))


def halves_of(counts: Ints | Floats, seed: int) -> list[Ints | Floats]:
    """Return each row's count in the two halves that `resample` detects districts in."""
    return [_drawn(counts, (_HALF, number), seed) for number in range(2)]


def resample(drop_offs: DropOffs, options: DistrictOptions, workers: Workers) -> Replicates:
    """Detect districts in two disjoint halves of the trips, and in Poisson bootstrap resamples."""
    draws = [(_HALF, number) for number in range(2 if options.resamples else 0)]
    draws += [(_RESAMPLE, number) for number in range(options.resamples)]
    labels = _within_memory(workers, drop_offs, options).map(_detect_in, draws, drop_offs, options)
    rows = np.array(labels, np.int32).reshape(len(draws), len(drop_offs.keys))
    return Replicates(rows[:2], rows[2:])


def _detect_in(drop_offs: DropOffs, options: DistrictOptions, draw: tuple[int, int]) -> Ints:
    totals = drop_offs.add_up(_drawn(drop_offs.counts, draw, options.seed), options.min_cell_trips)
    if draw[0] == _RESAMPLE:
        options = replace(options, voters=int(np.ceil(_RESAMPLE_SHARE_OF_VOTES * options.voters)))
    labels = np.full(len(drop_offs.keys), ABSENT)
    if len(totals.keys):
        found = detect(totals, options, Workers(threads=1), draw)
        labels[positions(found.keys, drop_offs.keys)] = found.labels
    return labels


def _drawn(counts: Ints | Floats, draw: tuple[int, int], seed: int) -> Ints | Floats:
    """Return each row's count in a draw. A row of fractional weight is drawn as a single trip."""
    if counts.dtype.kind == "f":
        return counts * _drawn(np.ones(len(counts), np.int64), draw, seed)
    kind, number = draw
    if kind == _RESAMPLE:
        return np.random.default_rng([*draw, seed]).poisson(counts)
    trips = counts.astype(np.int64, copy=False)
    first = np.random.default_rng([kind, seed]).binomial(trips, 0.5)
    return trips - first if number else first


def _within_memory(workers: Workers, drop_offs: DropOffs, options: DistrictOptions) -> Workers:
    """Run no more detections at once than half the memory holds; the trips have the rest."""
    cells = len(drop_offs.keys)
    compared = min(cells, MAX_POOL) if options.voters else cells
    bytes_each = 4 * compared * (cells + min(cells, MAX_POOL)) + 40 * len(drop_offs.counts)
    at_once = max(1, int(workers.memory_gb * 0.5e9 // bytes_each))
    if workers.scheduler is None and at_once < workers.thread_count:
        return replace(workers, threads=at_once)
    return workers
