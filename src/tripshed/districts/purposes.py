"""The activity at each end of a trip, by naive Bayes (section 3.2.1 of the paper)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Floats, Ints, ratio, slices
from tripshed.core.errors import InputError
from tripshed.core.extents import InputPoints, named, require_same_city
from tripshed.districts.activities import ACTIVITIES, HOME, UNMAPPED, WORK, map_categories
from tripshed.districts.findings import CheckinSummary, PurposeTest
from tripshed.districts.grid import OFF_GRID, Grid, positions
from tripshed.districts.options import DistrictOptions
from tripshed.trips.calendar import weekend_flags
from tripshed.trips.trips import End, Trips

UNKNOWN = -1
# The night is one slot, and the rest of the day has one for every two hours.
SLOT_ENDS_H = np.arange(8, 24, 2)
HELD_OUT_SHARE = 0.2
_LEAST_CHECKINS_TO_TEST = 50
_TRIPS_AT_ONCE = 500_000


class Features(NamedTuple):
    """A cell's key, a time slot and a day (1 for a weekend), the last two perhaps `UNKNOWN`."""

    cell: Ints
    slot: Ints
    day: Ints

    @classmethod
    def of(cls, cell: Ints, hours: Floats, weekend: Floats) -> Self:
        """Build from clock times and weekend flags, which are NaN where unknown."""
        slot = np.where(np.isnan(hours), UNKNOWN, np.searchsorted(SLOT_ENDS_H, hours, "right"))
        return cls(cell, slot.astype(np.int8), np.nan_to_num(weekend, nan=UNKNOWN).astype(np.int8))

    def take(self, rows: Bools | slice) -> "Features":
        """Return some of the rows."""
        return Features(*(values[rows] for values in self))


@dataclass(frozen=True)
class Classifier:
    """The prior, and P(feature | activity) with a row for each value of each feature.

    Each table ends in a row of ones for `UNKNOWN`, so a missing feature drops out of the product.
    A cell without check-ins counts as missing, unless `empty_cells` says otherwise: smoothing alone
    would favour the rarest activity.
    """

    cells: Ints
    prior: Floats
    tables: tuple[Floats, ...]

    @classmethod
    def fit(cls, features: Features, activity: Ints, options: DistrictOptions) -> Self:
        """Count the check-ins, with Laplace smoothing."""
        cells, cell = np.unique(features.cell, return_inverse=True)
        checkins = np.bincount(activity, minlength=len(ACTIVITIES))
        smoothing = options.purpose_smoothing
        by_cell = _likelihoods(cell, len(cells), activity, smoothing)
        by_slot = _likelihoods(features.slot, len(SLOT_ENDS_H) + 1, activity, smoothing)
        by_day = _likelihoods(features.day, 2, activity, smoothing)
        if options.empty_cells == "count":
            by_cell[UNKNOWN] = smoothing * ratio(np.ones(1), checkins + smoothing * len(cells), 0)
        return cls(cells, checkins / len(activity), (by_cell, by_slot, by_day))

    def probabilities(self, features: Features) -> Floats:
        """Return a row for each place and time, with the probability of each activity."""
        joint = self.prior
        values = positions(features.cell, self.cells), features.slot, features.day
        for table, value in zip(self.tables, values, strict=True):
            joint = joint * table[value]
        # Without smoothing, the features can rule out every activity. The prior then stands.
        joint[joint.sum(axis=1) == 0] = self.prior
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class LabelledCheckins:
    """The check-ins that have an activity, and a summary of all of them."""

    features: Features
    activity: Ints
    dates: "pd.Series[pd.Timestamp]"
    summary: CheckinSummary

    @classmethod
    def of(
        cls, checkins: pd.DataFrame, categories: Mapping[str, str] | None, trips: Trips, grid: Grid
    ) -> Self:
        """Map the categories, and place the check-ins on the grid."""
        name = named("the check-ins", checkins)
        lon, lat = checkins["lon"].to_numpy(), checkins["lat"].to_numpy()
        require_same_city(InputPoints(name, lon, lat), InputPoints("the trips", *trips.origins))
        activity = map_categories(checkins["category"], categories)
        cell = grid.keys_at(lon, lat)
        unmapped = checkins["category"][activity == UNMAPPED].dropna().astype(str).str.strip()
        commonest = unmapped[unmapped != ""].value_counts().sort_index()
        commonest = commonest.sort_values(ascending=False, kind="stable").head(10)
        usable = (activity != UNMAPPED) & (cell != OFF_GRID)
        if not usable.any():
            raise InputError(
                f"No category of {name} is known as an activity (the commonest: "
                f"{', '.join(commonest.index[:3]) or 'all are blank'}). Map them to "
                f"{', '.join(ACTIVITIES)} with --categories."
            )
        dates = pd.to_datetime(checkins["date"][usable])
        hours = checkins["hour"].to_numpy(np.float64)[usable]
        features = Features.of(cell[usable], hours, weekend_flags(dates, trips.holidays))
        by_activity = np.bincount(activity[usable], minlength=len(ACTIVITIES))
        summary: CheckinSummary = {
            "checkins": len(checkins),
            "by_activity": dict(zip(ACTIVITIES, by_activity.tolist(), strict=True)),
            "far_away": int((cell == OFF_GRID).sum()),
            "unmapped_share": float(np.mean(activity == UNMAPPED)),
            "commonest_unmapped": {str(name): int(rows) for name, rows in commonest.items()},
            "features": [
                name
                for name, values in zip(("cell", "time slot", "day"), features, strict=True)
                if (values >= 0).any()
            ],
        }
        return cls(features, activity[usable], dates, summary)

    def test(self, options: DistrictOptions) -> PurposeTest | None:
        """Score the classifier on the last dates, or a random fifth where dates cannot split."""
        if len(self.activity) < _LEAST_CHECKINS_TO_TEST:
            return None
        unseen = (self.dates.rank(method="min", pct=True) > 1 - HELD_OUT_SHARE).to_numpy()
        split = "date" if unseen.any() else "random"
        if split == "random":
            order = np.lexsort((self.activity, *self.features))
            ranks = np.random.default_rng(options.seed).permutation(len(order))
            unseen = np.empty(len(order), bool)
            unseen[order] = ranks < HELD_OUT_SHARE * len(order)
        classifier = Classifier.fit(self.features.take(~unseen), self.activity[~unseen], options)
        guess = classifier.probabilities(self.features.take(unseen)).argmax(axis=1)
        return {
            "split": split,
            "checkins": int(unseen.sum()),
            "accuracy": float(np.mean(guess == self.activity[unseen])),
            "commonest_class_accuracy": float(
                np.mean(classifier.prior.argmax() == self.activity[unseen])
            ),
        }


@dataclass(frozen=True)
class InferredActivities:
    """The inferred activity at one end of each trip.

    Attributes:
        activity, probability: The likeliest activity, as its place in `ACTIVITIES`.
        commuting: The probability of home at a pick-up, or of work at a drop-off.
        local: Whether the cell has check-ins.
    """

    activity: Ints
    probability: Floats
    commuting: Floats
    local: Bools


@dataclass(frozen=True)
class Purposes:
    """The inferred activities at both ends of each trip."""

    before: InferredActivities
    after: InferredActivities

    @property
    def commute_probability(self) -> Floats:
        """The probability that each trip leads from home to work."""
        return self.before.commuting * self.after.commuting

    @property
    def likeliest_commutes(self) -> Bools:
        """Whether home is each trip's likeliest activity before, and work after."""
        return np.asarray((self.before.activity == HOME) & (self.after.activity == WORK))

    def table(self, trips: Trips) -> pd.DataFrame:
        """Return the `purposes` of the findings."""
        columns: dict[str, Any] = {"trip_id": trips.table["trip_id"]}
        for name, end in (("origin", self.before), ("dest", self.after)):
            columns[f"{name}_activity"] = pd.Categorical.from_codes(
                end.activity, pd.Index(ACTIVITIES)
            )
            columns[f"{name}_probability"] = end.probability
            columns[f"{name}_evidence"] = end.local
        return pd.DataFrame(columns, copy=False)


def infer_purposes(
    checkins: LabelledCheckins, trips: Trips, end_keys: tuple[Ints, Ints], options: DistrictOptions
) -> Purposes:
    """Classify both ends of every trip, given the keys of their cells."""
    classifier = Classifier.fit(checkins.features, checkins.activity, options)
    origins, destinations = end_keys
    return Purposes(
        _infer(classifier, _features(trips, origins, "start"), HOME),
        _infer(classifier, _features(trips, destinations, "end"), WORK),
    )


def _likelihoods(value: Ints, values: int, activity: Ints, smoothing: float) -> Floats:
    known = value != UNKNOWN
    counts = np.full((values, len(ACTIVITIES)), float(smoothing))
    np.add.at(counts, (value[known], activity[known]), 1)
    return np.vstack([ratio(counts, counts.sum(axis=0), 1 / values), np.ones(len(ACTIVITIES))])


def _features(trips: Trips, cell: Ints, end: End) -> Features:
    # Many tables give only the time of the pick-up, which is close enough for a two-hour slot.
    end = end if trips.table[end].notna().any() else "start"
    return Features.of(cell, trips.hours(end), trips.weekend(end))


def _infer(
    classifier: Classifier, features: Features, commuting_activity: int
) -> InferredActivities:
    trips = len(features.cell)
    activity, (probability, commuting) = np.empty(trips, np.int8), np.empty((2, trips), np.float32)
    for rows in slices(trips, _TRIPS_AT_ONCE):
        each = classifier.probabilities(features.take(rows))
        activity[rows], probability[rows] = each.argmax(axis=1), each.max(axis=1)
        commuting[rows] = each[:, commuting_activity]
    local = positions(features.cell, classifier.cells) >= 0
    return InferredActivities(activity, probability, commuting, local)
