"""Road communities, in maps and tables."""

import pandas as pd

from tripshed.communities.findings import Communities, level_column
from tripshed.figures.communities import charts, maps
from tripshed.figures.communities.rival_map import baseline_map
from tripshed.figures.elements.privacy import FEWEST_TRIPS
from tripshed.figures.elements.words import COUNT, PERCENT, SCORE, TENTHS
from tripshed.report.blocks import Atlas, Block, Column, Folded, Section, Table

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


def section(found: Communities) -> Section:
    """Lay out the map with a table for each level, then the scores, sweeps and baselines."""
    tables = [_communities(found, level) for level in found.levels["level"]]
    blocks: list[Block] = [Atlas(maps.community_map(found), tables)]
    if found.landmarks is not None:
        blocks.append(_landmarks(found.landmarks, len(found.levels)))
    blocks += [
        Table("Scores at each level", found.levels, _LEVEL_COLUMNS),
        Folded("How far independent runs agree", [charts.consensus(found)]),
    ]
    if found.sweep is not None:
        blocks.append(charts.sweep(found.sweep))
    if found.baselines is not None and found.baseline_segments is not None:
        columns = (Column("method", "Method"), *_LEVEL_COLUMNS)
        caption = "Scleiden and Grid Scleiden are means over their runs."
        blocks += [
            charts.baseline_scores(found.baselines),
            Table("Scores of each method", found.baselines, columns, caption),
            Atlas(baseline_map(found, found.baseline_segments)),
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


def _communities(found: Communities, level: int) -> Table:
    noun = maps.unit(found)
    return Table(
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
        link=maps.link(level),
        key="community",
        colours=maps.level_colours(found, level),
        when={maps.LEVEL: [str(level)]},
    )


def _landmarks(landmarks: pd.DataFrame, levels: int) -> Table:
    columns = [Column(level_column(n), f"Level {n}", COUNT) for n in range(1, levels + 1)]
    return Table(
        "The community of each landmark",
        landmarks,
        [Column("name", "Landmark"), *columns],
        "0 means that no road of any community is near.",
        link=maps.link(1),
        key="community",
        folded=True,
    )
