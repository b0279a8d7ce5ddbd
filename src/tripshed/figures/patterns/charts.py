"""Charts of travel patterns."""

import numpy as np
import pandas as pd

from tripshed.core.words import counted
from tripshed.figures.elements import roses
from tripshed.figures.elements.charts import Axis, Panels, Plot, Series, Sketch
from tripshed.figures.elements.palette import BLUE, UNASSIGNED, VERMILION
from tripshed.figures.elements.privacy import FEWEST_TRIPS
from tripshed.figures.elements.rivals import rival_scores
from tripshed.figures.elements.words import COUNT, PERCENT
from tripshed.figures.patterns.maps import LINK, drawn, pattern_colours
from tripshed.figures.public import PublicPatterns
from tripshed.patterns.findings import Patterns

MOST_ROSES = 120


def rose_cards(found: Patterns) -> Panels:
    """Give each pattern a rose of hours and one of directions."""
    colours, cards = pattern_colours(found), []
    hours, directions = (
        dict(list(table.groupby("pattern")["trips"])) for table in (found.hours, found.directions)
    )
    for pattern, trips in drawn(found)[["pattern", "trips"]].head(MOST_ROSES).to_numpy():
        wanted = [(roses.hour_rose, hours), (roses.direction_rose, directions)]
        wanted = [(rose, counts) for rose, counts in wanted if pattern in counts]
        patches, notes = [], []
        for place, (rose, counts) in enumerate(wanted):
            x = roses.SPACE * (1.5 + place - len(wanted) / 2)
            more = rose(counts[pattern].to_numpy(float), x, roses.SPACE / 2, colours[pattern])
            patches += more[0]
            notes += more[1]
        title = f"Pattern {pattern} · {counted(trips, 'trip')}"
        cards.append(Sketch(title, 2 * roses.SPACE, roses.SPACE, patches, notes, LINK, pattern))
    return Panels(
        "When and which way" if hours else "Which way",
        "Trips by "
        + "the hour in which they start, on a 24-hour clock, and by " * bool(hours)
        + "the direction in which they head. A petal's area stands for its trips, and one of "
        f"under {FEWEST_TRIPS} is left out.",
        cards,
        across=4,
    )


def histograms(found: PublicPatterns) -> Panels:
    """Count all trips, and those in patterns, by time, length and hour."""
    trips = found.summary["counts"]["trips_used"]
    charts = [
        Plot(
            title,
            Axis(label, step=step, tight=True),
            Axis("Share of trips", PERCENT),
            [
                Series(name, table[x], table[y] / trips, colour, "columns")
                for name, y, colour in (
                    ("All trips", "trips", UNASSIGNED),
                    ("In a pattern", "in_patterns", BLUE),
                )
            ],
        )
        for title, label, step, table, x in (
            ("Travel time", "Minutes", 10, found.durations, "from_min"),
            ("Length", "Kilometres", 5, found.lengths, "from_km"),
            ("Hour of departure", "Local time", 6, found.starts, "hour"),
        )
        if not table.empty
    ]
    return Panels("The trips", "The last step of time and length holds all longer trips.", charts)


def numbered_weightings(found: Patterns) -> pd.DataFrame:
    """Give each weighting the `number` by which its chart and its table know it."""
    return found.weightings.assign(number=np.arange(len(found.weightings)) + 1)


def tuning(found: Patterns) -> Panels:
    """Show how the weights and the least density of a core were chosen."""
    tried = numbered_weightings(found)
    groups = (
        ("Usable", tried[tried["within_guards"] & ~tried["chosen"]], BLUE),
        (
            "Too few trips or one blob",
            tried[~tried["within_guards"] & ~tried["chosen"]],
            UNASSIGNED,
        ),
        ("Chosen", tried[tried["chosen"]], VERMILION),
    )
    used = found.summary["parameters"]
    guides = (("MinPts min", used["min_pts_min"]), ("MinPts max", used["min_pts_max"]))
    return Panels(
        "How the settings were chosen",
        "Each weighting of route, time and direction is tried on a sample. A trip starts to be a "
        "core at MinPts min neighbours, and is fully one from MinPts max.",
        [
            Plot(
                "Silhouette of each weighting",
                Axis("Weighting", covers=(0, 2), whole=True),
                Axis("Silhouette", covers=(0,)),
                [
                    Series(name, rows["number"], rows["silhouette"], colour, "dots")
                    for name, rows, colour in groups
                    if not rows.empty
                ],
            ),
            Plot(
                "Neighbour counts",
                Axis("Share of trips with at least so many", PERCENT, covers=(0, 1)),
                Axis("Neighbours", guides=guides, log=True),
                [
                    Series(
                        "", found.neighbours["share"], found.neighbours["neighbours"], mark="line"
                    )
                ],
            ),
        ],
        across=2,
    )


def baseline_scores(table: pd.DataFrame) -> Panels:
    """Compare the methods on the paper's three scores, at like coverage."""
    return rival_scores(
        table[table["comparison"] == "like coverage"],
        "TC-FDBSCAN",
        {
            "silhouette": ("Silhouette ↑", "{:.2f}"),
            "davies_bouldin": ("Davies-Bouldin ↓", "{:.2f}"),
            "calinski_harabasz": ("Calinski-Harabasz ↑", COUNT),
        },
        "One sample and one distance, with each method tuned or trimmed to cluster about the same "
        "share of the trips. Arrows point to the better end.",
    )
