"""Whether a difference between two periods is more than chance."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    """`UNCLEAR` is a difference that may come from something other than the city."""

    CHANGED = "changed"
    UNCLEAR = "unclear"
    WITHIN_NOISE = "within noise"

    @classmethod
    def strongest(cls, verdicts: Iterable[str]) -> "Verdict":
        """Return the verdict on a whole, given those on its parts."""
        given = set(verdicts)
        return next(verdict for verdict in cls if verdict in given)

    def reason(self, doubt: str | None) -> str | None:
        """Return what made this verdict unclear, if it is."""
        if self is not Verdict.UNCLEAR:
            return None
        return doubt or "The noise is too great, or the trips too few, for any change to show."


class Evidence(NamedTuple):
    """A difference between periods, that between halves of one, and the most that is no change.

    `threshold` is NaN where the noise is unknown, or so great that nothing could exceed it.
    """

    difference: float
    noise: float
    threshold: float

    def verdict(self, doubt: str | None) -> Verdict:
        """Judge the difference. A doubt is a reason why it might not come from the city."""
        if self.difference <= self.threshold:
            return Verdict.WITHIN_NOISE
        exceeds = self.difference > self.threshold
        return Verdict.CHANGED if exceeds and not doubt else Verdict.UNCLEAR
