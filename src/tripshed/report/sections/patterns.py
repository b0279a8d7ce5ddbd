"""Travel patterns, in maps and tables."""

import pandas as pd

from tripshed.figures.elements.privacy import FEWEST_TRIPS, HIDDEN_END_M
from tripshed.figures.elements.words import COUNT, PERCENT, SCORE, TENTHS
from tripshed.figures.patterns import charts, maps
from tripshed.figures.public import PublicPatterns
from tripshed.report.blocks import Atlas, Block, Column, Folded, Section, Table

_SCORES = (
    Column("patterns", "Patterns", COUNT),
    Column("noise", "Noise trips", COUNT),
    Column("coverage", "Coverage", PERCENT, "the share of trips in a pattern"),
    Column("largest_share", "Largest", PERCENT, "the share of those in the largest pattern"),
    Column("silhouette", "Silhouette", SCORE),
    Column("davies_bouldin", "Davies-Bouldin", SCORE),
    Column("calinski_harabasz", "Calinski-Harabasz", COUNT),
)
_MAIN = (
    Column("pattern", "No.", COUNT),
    Column("trips", "Trips", COUNT),
    Column("hours", "Main hours", meaning="the shortest span in which half the trips start"),
    Column("heading", "Heading"),
    Column("km", "km", TENTHS),
    Column("minutes", "min", COUNT),
    Column("opposite", "Way back", COUNT, "the pattern that runs the other way"),
)
_DETAILS = (
    *_MAIN[:2],
    Column("share", "Share", "{:.1%}"),
    Column("cores", "Cores", COUNT),
    Column("shared", "Shared", COUNT, "trips that also border another pattern"),
    Column("mean_hour", "Mean hour", TENTHS),
    Column("hour_spread_h", "± h", TENTHS),
    Column("direction_deg", "Direction", "{:.0f}°", "anticlockwise from east"),
    Column("direction_spread_deg", "±", "{:.0f}°"),
    Column("spread_m", "From route, m", COUNT, "the trips' mean distance from the typical route"),
    Column("eps_max", "Radius", SCORE),
    Column("silhouette", "Silhouette", SCORE),
)
_WEIGHTINGS = (
    Column("number", "No.", COUNT),
    Column("space_weight", "Route", "{:.2f}"),
    Column("time_weight", "Time", "{:.2f}"),
    Column("direction_weight", "Direction", "{:.2f}"),
    *_SCORES,
    Column("chosen", "Chosen"),
)


def section(found: PublicPatterns) -> Section:
    """Lay out the map and its table, the roses, the histograms, the tuning and the baselines."""
    shown = maps.drawn(found)
    table = shown.assign(
        km=shown["distance_m"] / 1000,
        minutes=shown["duration_s"] / 60,
        opposite=shown["opposite"].where(shown["opposite"] > 0),
    ).dropna(axis="columns", how="all")
    caption = "Lengths and times are medians."
    main = Table(
        "Patterns", table, _MAIN, caption, maps.LINK, "pattern", maps.pattern_colours(found)
    )
    blocks: list[Block] = [Atlas(maps.pattern_map(found), [] if shown.empty else [main])]
    if not shown.empty:
        blocks += [
            charts.rose_cards(found),
            Table("More on each pattern", table, _DETAILS, folded=True),
        ]
    tried = charts.numbered_weightings(found)
    blocks += [
        charts.histograms(found),
        Folded("How the settings were chosen", [charts.tuning(found)]),
        Table("Every weighting that was tried", tried, _WEIGHTINGS, folded=True),
    ]
    if found.baselines is not None:
        names = (Column(name, name.capitalize()) for name in ("method", "comparison", "setting"))
        blocks += [
            charts.baseline_scores(found.baselines),
            Table("Scores of each method", found.baselines, (*names, *_SCORES)),
        ]
    return Section(
        "Trips are compared by route, time of day and direction. Those with many close neighbours "
        "are the cores of a pattern, and those near a core belong to it by degree. The method is "
        "TC-FDBSCAN (Liu, Bi, Hao, Gao and Tang, Journal of Advanced Transportation, 2021, "
        "6651718), with its equations rebuilt from the paper's prose.",
        blocks,
        _thinned(found, shown),
    )


def _thinned(found: PublicPatterns, shown: pd.DataFrame) -> list[str]:
    left_out = found.summary["counts"]["patterns"] - len(shown)
    sentences = {
        f"The map draws {len(found.trips):,} of the patterns' trips, without their ends or "
        "times.": not found.trips.empty,
        f"A pattern of under {found.crowd:,} trips could be one person's, so its route stops "
        f"{HIDDEN_END_M} m or more short of each end, and its trips are not drawn.": (
            shown["trips"] < found.crowd
        ).any(),
        f"Patterns of under {FEWEST_TRIPS} trips, too short to hide their ends, or past the "
        f"largest {maps.MOST_DRAWN}, are left out: {left_out:,}.": left_out > 0,
        f"Only the {charts.MOST_ROSES} largest have roses.": len(shown) > charts.MOST_ROSES,
        f"The grey base and the charts leave out what has under {FEWEST_TRIPS} trips.": True,
    }
    return [sentence for sentence, applies in sentences.items() if applies]
