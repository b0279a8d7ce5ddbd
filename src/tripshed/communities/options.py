"""The parameters of the search for road communities."""

from dataclasses import dataclass
from typing import Literal

from tripshed.core.options import AnalysisOptions, option


@dataclass(frozen=True, kw_only=True)
class CommunityOptions(AnalysisOptions):
    """The size of communities, the parameters of SCMiner, and where tripshed departs from it."""

    resolution: float = option(
        1.0, "Above 1, more and smaller top-level communities; below, fewer.", above=0, at_most=1000
    )
    min_segments: int | None = option(
        None,
        "Fewest segments or zones in a community. Default: 0.5% of them all, up to 100.",
        published=1,
        at_least=1,
    )
    levels: int = option(3, "Most levels of nested communities.", published=2, at_least=1)
    max_snap_m: float = option(
        200.0, "Leave out trips with an end farther than this from a road or zone.", above=0
    )
    sweep: bool = option(False, "Also tabulate how the result varies with the main parameters.")

    runs: int = option(
        30, "Runs that make up a consensus (N_c).", published=20, at_least=1, at_most=1000
    )
    perturbations: int = option(
        10, "Perturbations at each merging step (I_d).", published=20, at_least=0, at_most=1000
    )
    perturbed_share: float = option(
        0.2, "Share of a boundary that a perturbation forces across (N_p).", at_least=0, at_most=1
    )
    consensus_threshold: float = option(
        0.5, "Share of runs that must join a pair for it to count (t).", at_least=0, at_most=1
    )
    consensus_rounds: int = option(5, "Most rounds of consensus (I_c).", at_least=0, at_most=100)
    split_modularity: float = option(
        0.02, "Modularity that a split must exceed (Q_min).", published=0.35, at_least=0, at_most=1
    )
    boundary_cost: float = option(
        0.25,
        "Higher gives shorter borders: the trips that it costs to part two quiet neighbours.",
        published=0.0,
        at_least=0,
        at_most=1000,
    )

    pooled_start: bool = option(
        True, "Start each run from patches of road, and not from single segments.", published=False
    )
    contiguity: Literal["local", "any", "trips"] = option(
        "local",
        "Which neighbours hold a community together: near ones, any, or those sharing a trip.",
        published="trips",
        choices=("local", "any", "trips"),
    )
    consensus_share: float = option(
        0.5, "The share of the runs, best first, that enter consensus.", published=1.0
    )
    settling_rounds: int = option(
        3, "Rounds of voting on the borders after consensus.", published=0
    )
    unseen_test: bool = option(
        True, "Judge a split on trips that it was not fitted to.", published=False
    )
