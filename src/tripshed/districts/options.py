"""The options of `districts`."""

from dataclasses import dataclass

from tripshed.core.options import AnalysisOptions, option


@dataclass(frozen=True, kw_only=True)
class DistrictOptions(AnalysisOptions):
    """How districts are detected and named."""

    cell_m: float | None = option(
        None,
        "Side of a grid cell. Default: 500, or up to 4000 where trips are too sparse for that.",
        published=500.0,
        at_least=50,
        at_most=20_000,
        metavar="METRES",
    )
    districts: int | None = option(
        None, "Number of districts. Default: the stopping rule decides.", at_least=1, at_most=1000
    )
    resamples: int = option(
        20,
        "Resamples of the trips behind each cell's confidence and the interval of the "
        "conformance ratio. 0 skips them, and the comparison of two halves.",
        at_least=0,
        at_most=1000,
    )
    plan_name: str | None = option(
        None,
        "Column of the plan that names its clusters. Polygons with one name are one cluster.",
        metavar="COLUMN",
    )

    distance_floor: float = option(
        0.5, "Trips shorter than this many cells weigh as if they were that long.", published=0.0
    )
    borrowing: bool = option(
        True, "Each cell's ellipse borrows trips from the nearest cells.", published=False
    )
    voters: int = option(
        400,
        "Trees, each over a sample of the cells, that vote. With none, one tree has all the cells.",
        published=0,
    )
