"""The options of the distance between trips, and of travel patterns."""

from dataclasses import dataclass

from tripshed.core.errors import OptionError
from tripshed.core.options import AnalysisOptions, MethodOptions, flag, option

_WEIGHT_SLACK = 0.011  # so that 0.33 three times will do


@dataclass(frozen=True, kw_only=True)
class DistanceOptions(MethodOptions):
    """How far apart two trips are. Weights left unset share what the others leave of 1."""

    space_weight: float | None = option(
        None, "Weight of the route in the distance between trips (α).", at_least=0, at_most=1
    )
    time_weight: float | None = option(
        None, "Weight of the time of day in that distance (β).", at_least=0, at_most=1
    )
    direction_weight: float | None = option(
        None, "Weight of the direction in that distance (γ).", at_least=0, at_most=1
    )
    time_distance: str = option(
        "clock",
        "Set the shift between two trips against the whole day (clock) or the time they span.",
        choices=("clock", "span"),
    )
    space_scale_m: float | None = option(
        None,
        "Routes this far apart count as wholly unlike. Default: what nine pairs in ten lie within.",
        at_least=1,
        at_most=1e7,
        metavar="METRES",
    )

    space_percentile: float = option(
        90.0,
        "The percentile of the distances between routes that an unset scale takes.",
        published=100.0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        total = sum(weight or 0 for weight in self.weights)
        if total > 1 + _WEIGHT_SLACK or (None not in self.weights and total < 1 - _WEIGHT_SLACK):
            raise OptionError(
                "--space-weight, --time-weight and --direction-weight must add up to 1, "
                f"not {total:g}."
            )

    @property
    def weights(self) -> tuple[float | None, float | None, float | None]:
        """The weights of space, time and direction, None where unset."""
        return self.space_weight, self.time_weight, self.direction_weight


@dataclass(frozen=True, kw_only=True)
class PatternOptions(DistanceOptions, AnalysisOptions):
    """The parameters of TC-FDBSCAN. Whatever is unset is chosen from the trips."""

    eps_min: float | None = option(
        None, "Trips within this distance, from 0 to 1, are full neighbours.", at_least=0, at_most=1
    )
    eps_max: float | None = option(
        None, "Trips beyond this distance, from 0 to 1, are not neighbours.", above=0, at_most=1
    )
    min_pts_min: float | None = option(
        None,
        "A trip with more neighbours than this, itself included, is a core of a pattern.",
        at_least=1,
        at_most=1e9,
    )
    min_pts_max: float | None = option(
        None, "A trip with this many neighbours is a full core.", at_least=1, at_most=1e9
    )

    guarded: bool = option(
        True, "Guard against one giant pattern, and against nearly all noise.", published=False
    )
    weakest_tie: bool = option(
        False,
        "A border trip takes its degree from its weakest tie to a pattern, and not its strongest.",
        published=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for lower, upper in (("eps_min", "eps_max"), ("min_pts_min", "min_pts_max")):
            low, high = getattr(self, lower), getattr(self, upper)
            if low is not None and high is not None and low > high:
                raise OptionError(
                    f"{flag(lower)} must be at most {flag(upper)} ({high:g}), not {low:g}."
                )
        if self.eps_min == 0 and self.eps_max is None:
            raise OptionError("--eps-min 0 implies no radius. Give --eps-max as well.")

    @property
    def radius_given(self) -> bool:
        """Whether the user has set a radius, which then serves for every pattern."""
        return self.eps_min is not None or self.eps_max is not None
