"""The options of `score`."""

from dataclasses import dataclass

from tripshed.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Options):
    """How zonings are scored."""

    quick: bool = option(
        False, "Only label and count the trips: no test against distance or k-means, no changes."
    )
    changes: int = option(
        5, "The most changes to suggest for each zoning of polygons.", at_least=0, at_most=20
    )
    kmeans_starts: int = option(
        10, "Starts of k-means, of which the best is the rival.", at_least=1, at_most=1000
    )
    trip_weight: float | None = option(
        None, "The count that one observed trip has. Default: found from the counts.", above=0
    )
    seed: int = option(0, "The same seed gives the same result at any thread count.", at_least=0)
