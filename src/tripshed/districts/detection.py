"""Detecting districts (section 3.1 of the paper), and their stability under resampling."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tripshed.core.arrays import Floats, Ints, ratio
from tripshed.core.partitions import adjusted_rand, contingency, rank_by_size
from tripshed.core.workers import Workers
from tripshed.districts.ellipses import Ellipses, fit_ellipses, jaccard, usual_loan
from tripshed.districts.grid import ROW_STRIDE, Flows, Gridded, Sums, Travel, positions
from tripshed.districts.linkage import (
    Dendrogram,
    DendrogramCut,
    Rule,
    cut_tree,
    flow_table,
    link_all,
    small_cells,
)
from tripshed.districts.options import DistrictOptions
from tripshed.districts.voting import MAX_POOL, Seed, unless_emptied, vote
from tripshed.trips.trips import Trips

# Log odds in favour of a district for each cell around that belongs to it.
_PULL_OF_SIDE, _PULL_OF_CORNER = 2.0, 1.0
# Just over half of all the pull around: without trips to go by, only specks move.
_PULL_OF_OWN = 6.5
_STEPS = [(east, north) for east in (-1, 0, 1) for north in (-1, 0, 1) if east or north]


def settle_borders(cut: DendrogramCut, sums: Sums) -> Ints:
    """Let each cell choose between its district and those of the eight cells around it.

    Where districts pass the paper's rule, a cell's own trips show which of them it belongs to.
    Elsewhere trips say little about that, and a cell moves only if it is a speck.
    """
    labels, cells = cut.labels, np.arange(len(cut.labels))
    around = [positions(sums.keys + north * ROW_STRIDE + east, sums.keys) for east, north in _STEPS]
    by_trips = cut.rule is Rule.PAPER
    pull = np.zeros((len(labels), labels.max() + 1))
    pull[cells, labels] = _PULL_OF_CORNER if by_trips else _PULL_OF_OWN
    for (east, north), other in zip(_STEPS, around, strict=True):
        district = np.append(labels, 0)[other]
        pull[cells, district] += (district > 0) * (
            _PULL_OF_CORNER if east and north else _PULL_OF_SIDE
        )
    score = pull + _log_likelihood(labels, sums.flows) if by_trips else pull
    return np.asarray(np.where(pull > 0, score, -np.inf).argmax(axis=1), np.int32)


def _log_likelihood(labels: Ints, flows: Flows) -> Floats:
    """Return how well each district's mix of destinations and origins explains each cell's."""
    table = flow_table(labels, flows, flows.trips) + 1
    shape = len(labels), len(table)
    sent = csr_array((flows.trips, (flows.origin, labels[flows.destination])), shape)
    received = csr_array((flows.trips, (flows.destination, labels[flows.origin])), shape)
    to_each, from_each = table / table.sum(axis=1, keepdims=True), table / table.sum(axis=0)
    return np.asarray(sent @ np.log(to_each).T + received @ np.log(from_each))


# The stopping rule looks no deeper into a tree than this.
MAX_CLUSTERS = 1000


class Detection(NamedTuple):
    """The districts of the cells `keys`, from 1 by falling number of cells; 0 for outliers."""

    keys: Ints
    labels: Ints
    rule: Rule
    tree: Dendrogram
    ellipses: Ellipses
    borrowed_trips: float


def detect(sums: Sums, options: DistrictOptions, workers: Workers, draw: Seed = ()) -> Detection:
    """Fit ellipses, compare them, merge the most similar and stop.

    Each `draw` of the trips has voters of its own.
    """
    loan = usual_loan(sums) if options.borrowing else 0.0
    ellipses = fit_ellipses(sums, loan)
    if options.voters:
        tree, cut = vote(ellipses, sums.flows, options, (options.seed, *draw), workers)
        labels = unless_emptied(settle_borders(cut, sums), cut.labels)
    else:
        tree = link_all(jaccard(ellipses, np.arange(len(sums.keys))))
        cut = cut_tree(tree, sums.flows, options.districts, MAX_CLUSTERS)
        labels = cut.labels
    if not options.districts:
        labels = _without_quiet(labels, sums.trips)
    return Detection(sums.keys, rank_by_size(labels - 1), cut.rule, tree, ellipses, loan)


def _without_quiet(labels: Ints, trips: Floats) -> Ints:
    """Set aside small districts where fewer trips start than in one mean cell."""
    small = np.bincount(labels) < small_cells(len(labels))
    quiet = small & (np.bincount(labels, trips) < trips.mean())
    return np.where(quiet[labels], 0, labels) if not quiet[1:].all() else labels


ABSENT = -1
# A resample needs only to show the spread, which fewer voters overstate a little.
_RESAMPLE_SHARE_OF_VOTES = 1 / 8
_HALF, _RESAMPLE = 1, 2


@dataclass(frozen=True)
class Repeats:
    """Labels of every cell, a row for each detection; `ABSENT` where too few trips were drawn."""

    halves: Ints
    resamples: Ints

    def agreement_of_halves(self) -> float | None:
        """Return the adjusted Rand index over the cells that take part in both halves."""
        shared = self.halves[:, (self.halves != ABSENT).all(axis=0)]
        return adjusted_rand(*shared) if shared.size > 2 else None

    def confidence(self, labels: Ints) -> Floats:
        """Return the share of resamples that leave each cell in its district; 0 for outliers.

        A resample's district stands for the one of `labels` that holds most of its cells.
        """
        kept = np.zeros(len(labels))
        for again in self.resamples:
            counterpart = contingency(again + 1, labels).argmax(axis=1)
            kept += (again > 0) & (labels > 0) & (counterpart[again + 1] == labels)
        drawn = (self.resamples != ABSENT).sum(axis=0)
        return ratio(kept, drawn)


def repeat(travel: Travel, options: DistrictOptions, workers: Workers) -> Repeats:
    """Detect districts in two disjoint halves of the trips, and in Poisson bootstrap resamples."""
    draws = [(_HALF, number) for number in range(2 if options.resamples else 0)]
    draws += [(_RESAMPLE, number) for number in range(options.resamples)]
    labels = _within_memory(workers, travel, options).map(_detect_in, draws, travel, options)
    rows = np.array(labels, np.int32).reshape(len(draws), len(travel.keys))
    return Repeats(rows[:2], rows[2:])


def _detect_in(travel: Travel, options: DistrictOptions, draw: tuple[int, int]) -> Ints:
    kind, number = draw
    if kind == _HALF:
        first = np.random.default_rng([kind, options.seed]).binomial(travel.counts, 0.5)
        sums = travel.add_up(travel.counts - first if number else first)
    else:
        sums = travel.add_up(np.random.default_rng([*draw, options.seed]).poisson(travel.counts))
        voters = int(np.ceil(_RESAMPLE_SHARE_OF_VOTES * options.voters))
        options = replace(options, voters=voters)
    labels = np.full(len(travel.keys), ABSENT)
    if len(sums.keys):
        found = detect(sums, options, Workers(threads=1), draw)
        labels[positions(found.keys, travel.keys)] = found.labels
    return labels


def _within_memory(workers: Workers, travel: Travel, options: DistrictOptions) -> Workers:
    """Run no more detections at once than half the memory holds; the trips have the rest."""
    cells = len(travel.keys)
    compared = min(cells, MAX_POOL) if options.voters else cells
    bytes_each = 4 * compared * (cells + min(cells, MAX_POOL)) + 40 * len(travel.counts)
    at_once = max(1, int(workers.memory_gb * 0.5e9 // bytes_each))
    if workers.scheduler is None and at_once < workers.thread_count:
        return replace(workers, threads=at_once)
    return workers


@dataclass(frozen=True)
class Detected:
    """The trips on their grid, the districts `found` in all of them, and the `repeats`."""

    trips: Trips
    options: DistrictOptions
    gridded: Gridded
    found: Detection
    repeats: Repeats

    @property
    def districts(self) -> int:
        """The number of districts."""
        return int(self.found.labels.max())

    def end_districts(self) -> tuple[Ints, Ints]:
        """Return the district of each pick-up and of each drop-off, or 0."""
        labels = np.append(self.found.labels, np.int32(0))
        return labels[self.gridded.cells.origin], labels[self.gridded.cells.destination]

    def self_containment(self) -> float | None:
        """Return the share of the trips between districts that stay in one, if there are any."""
        flows = self.gridded.sums.flows
        table = flow_table(self.found.labels, flows, flows.trips)[1:, 1:]
        return float(table.trace() / table.sum()) if table.any() else None
