"""Compare the findings of several periods."""

from collections.abc import Mapping

from tripshed.change.findings import Comparison
from tripshed.core.findings import Findings


def compare_periods(periods: Mapping[str, Mapping[str, Findings]]) -> Comparison:
    """Match groups from period to period, name what happened and set it against the noise."""
    raise NotImplementedError
