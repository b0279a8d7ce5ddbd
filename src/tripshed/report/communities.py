"""The report's sentences, maps and tables on road communities."""

import pandas as pd

from tripshed.communities.describe import NO_STRUCTURE, NOT_DIVIDED
from tripshed.communities.findings import Communities, level_column
from tripshed.core.words import counted, listed
from tripshed.plot import communities
from tripshed.plot.communities import baseline_map
from tripshed.plot.privacy import FEWEST_TRIPS
from tripshed.plot.style import COUNT, PERCENT, SCORE, TENTHS, format_value
from tripshed.report.blocks import (
    Block,
    Column,
    Folded,
    MapBlock,
    Section,
    Statement,
    TableBlock,
    Trust,
    trips_used,
)

_DISTINCT_MODULARITY = 0.3
WEAK_MODULARITY = 0.1
_SURE = 0.8
_MOST_NAMED = 3

_KEPT = Column(
    "self_containment",
    "Self-contained",
    PERCENT,
    "the share of trip ends whose other end is inside too",
)
_LEVEL_COLUMNS = (
    Column("level", "Level", COUNT),
    Column("communities", "Communities", "{:,.4g}"),
    Column(
        "modularity", "Modularity", SCORE, "the share of trips kept inside, less that by chance"
    ),
    Column("unseen_modularity", "On unseen trips", SCORE),
    _KEPT._replace(meaning=""),
    Column("af_max", "AF max", TENTHS),
    Column("af_min", "AF min", TENTHS),
    Column("af_mean", "AF mean", TENTHS),
    Column("compactness", "Compactness", PERCENT, "an outline's share of its convex hull"),
)


def statements(found: Communities) -> list[Statement]:
    """Say how the roads divide, how firm the borders are, and where most trips cross them."""
    counts, scores = found.summary["counts"], found.summary["scores"]
    noun = "zones" if communities.unit(found) == "zone" else "roads"
    held_back = format_value(scores["unseen_modularity"], "{:.2f}")
    unseen = f"On trips held back from the search, modularity is {held_back}"
    if not scores["has_structure"]:
        return [Statement(NO_STRUCTURE, Trust.WEAK, f"{unseen}, too little to tell from chance.")]
    if counts["communities"] == 1:
        return [Statement(NOT_DIVIDED.format(noun=noun), Trust.WEAK, f"{unseen}.")]
    trips = trips_used(counts, f"on these {noun}")
    kept, deepest = scores["self_containment"], found.levels["communities"].iloc[-1]
    finer = f" They divide further, into {deepest:,} at the finest level." * (counts["levels"] > 1)
    assigned = found.segments.loc[found.segments["community"] > 0, "confidence"]
    return [
        Statement(
            f"The {noun} form {counted(counts['communities'], 'community')}, and {kept:.0%} of "
            f"{trips} stay within one, against {kept - scores['modularity']:.0%} by chance."
            + finer,
            Trust.of(scores["unseen_modularity"], fair=WEAK_MODULARITY, solid=_DISTINCT_MODULARITY),
            f"{unseen}: 0 is chance, and from {_DISTINCT_MODULARITY} communities are distinct.",
        ),
        Statement(
            f"{_busiest(found, trips)} Of the {noun} in a community, "
            f"{(assigned >= _SURE).mean():.0%} fall in the same one "
            "in at least four of five independent runs.",
            Trust.of(scores["halves_nmi"], fair=0.5, solid=0.8),
            f"Two separate halves of the trips give maps that agree at {scores['halves_nmi']:.2f} "
            "out of 1 (normalised mutual information).",
        ),
    ]


def section(found: Communities) -> Section:
    """Lay out the map with a table for each level, then the scores, sweeps and baselines."""
    tables = [_communities(found, level) for level in found.levels["level"]]
    blocks: list[Block] = [MapBlock(communities.community_map(found), tables)]
    if found.landmarks is not None:
        blocks.append(_landmarks(found.landmarks, len(found.levels)))
    blocks += [
        TableBlock("Scores at each level", found.levels, _LEVEL_COLUMNS),
        Folded("How far independent runs agree", [communities.consensus(found)]),
    ]
    if found.sweep is not None:
        blocks.append(communities.sweep(found.sweep))
    if found.baselines is not None and found.baseline_segments is not None:
        columns = (Column("method", "Method"), *_LEVEL_COLUMNS)
        caption = "Scleiden and Grid Scleiden are means over their runs."
        blocks += [
            communities.baseline_scores(found.baselines),
            TableBlock("Scores of each method", found.baselines, columns, caption),
            MapBlock(baseline_map(found, found.baseline_segments)),
        ]
    return Section(
        "Each trip ties the road where it starts to the road where it ends. The search looks for "
        "connected sets of roads with more ties inside than chance would give, repeats from many "
        "starts, and keeps what the runs agree on. The method is SCMiner (Liu, Hou and Yang, "
        "Remote Sensing 14(17):4144, 2022). That paper gives its AF index no formula, so the one "
        "here is inferred.",
        blocks,
        [f"Lines are simplified by up to 2 m, and counts under {FEWEST_TRIPS} trips are withheld."],
    )


def _busiest(found: Communities, trips: str) -> str:
    top = found.communities[found.communities["level"] == 1]
    busiest = top.iloc[top["trips"].fillna(0).argmax()]
    label, around = int(busiest["community"]), ""
    if found.landmarks is not None:
        names = found.landmarks.loc[found.landmarks["community"] == label, "name"].dropna()
        around = f", around {listed(names.head(_MOST_NAMED))}," if len(names) else ""
    share = busiest["trips"] / found.summary["counts"]["trips_used"]
    return f"Community {label}{around} is the busiest: {share:.0%} of {trips} start or end there."


def _communities(found: Communities, level: int) -> TableBlock:
    noun = communities.unit(found)
    return TableBlock(
        f"Communities at level {level}",
        found.communities[found.communities["level"] == level],
        [
            Column("community", "No.", COUNT),
            *[Column("parent", "Part of", COUNT)] * (level > 1),
            Column("segments", f"{noun.capitalize()}s", COUNT),
            Column("trips", "Trips", COUNT, "those that start or end in it"),
            _KEPT,
            Column("af_index", "AF", TENTHS, f"ends of inside trips per {noun} that has any"),
            *[Column("confidence", "Confidence", PERCENT)] * (level == 1),
        ],
        link=communities.link(level),
        key="community",
        colours=communities.level_colours(found, level),
        when={communities.LEVEL: [str(level)]},
    )


def _landmarks(landmarks: pd.DataFrame, levels: int) -> TableBlock:
    columns = [Column(level_column(n), f"Level {n}", COUNT) for n in range(1, levels + 1)]
    return TableBlock(
        "The community of each landmark",
        landmarks,
        [Column("name", "Landmark"), *columns],
        "0 means that no road of any community is near.",
        link=communities.link(1),
        key="community",
        folded=True,
    )
