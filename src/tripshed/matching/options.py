"""The settings of map matching."""

from dataclasses import dataclass

from tripshed.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class MatchingOptions(Options):
    """How fixes are put on roads. Each length is estimated from the trips unless it is given."""

    gps_noise_m: float | None = option(
        None,
        "The usual distance of a fix from its road. Default: from the trips.",
        at_least=1,
        at_most=200,
    )
    search_radius_m: float | None = option(
        None,
        "A fix may lie this far from its road. Default: from the GPS noise.",
        at_least=1,
        at_most=500,
    )
    detour_scale_m: float | None = option(
        None,
        "A route this much longer is e times less likely. Default: from the trips.",
        at_least=1,
        at_most=1000,
    )
    learn_costs: bool = option(
        True, "Between fixes, prefer the roads and turns that the fleet uses."
    )
