"""The options of `districts`."""

from dataclasses import dataclass

from tripshed.core.options import AnalysisOptions, option


@dataclass(frozen=True, kw_only=True)
class DistrictOptions(AnalysisOptions):
    """How districts are detected and named."""

    cell_m: float = option(
        500.0, "Side of a grid cell, in metres.", at_least=50, at_most=20_000, metavar="METRES"
    )
    districts: int | None = option(
        None, "Number of districts. Default: the stopping rule decides.", at_least=1, at_most=1000
    )
    distance_floor: float = option(
        0.5,
        "Trips shorter than this many cells weigh as if they were that long.",
        published=0.0,
        at_least=0,
        at_most=100,
        metavar="CELLS",
    )
    borrowed_trips: float | None = option(
        None,
        "Trips that each cell's ellipse borrows from the nearest cells. "
        "Default: twice the trips of a mean cell, kept between 50 and 1000.",
        published=0.0,
        at_least=0,
        at_most=1e6,
    )
    district_votes: int = option(
        400,
        "Trees, each over a random sample of cells, that vote on the districts. "
        "0 cuts one tree over all cells.",
        published=0,
        at_least=0,
        at_most=2000,
    )
    district_resamples: int = option(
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
