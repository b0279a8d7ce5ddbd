"""The figures of travel patterns (Liu, Bi, Hao, Gao and Tang 2021, figures 3 to 7)."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from tripshed.figures import arrows, roses
from tripshed.figures.catalogue import Catalogue
from tripshed.figures.charts import Axis, Bars, Panels, Plot, Series, Sketch
from tripshed.figures.density import path_density, shade
from tripshed.figures.maps import Bounds, Layer, Legend, Map, Switch, badges
from tripshed.figures.palette import (
    BLUE,
    DEGREE,
    INK,
    STREET,
    UNASSIGNED,
    VERMILION,
    Texts,
    colours_apart,
    touching,
)
from tripshed.figures.privacy import FEWEST_TRIPS, HIDDEN_END_M, without_ends
from tripshed.figures.words import COUNT, PERCENT, TEXT, counted, spell_all
from tripshed.patterns.findings import Patterns

LINK = "patterns"
SHOW, ROUTES, MEMBERS, DEGREES = "Show", "Typical routes", "Trips", "Trips by degree"
_MOST_MEMBERS = 6000
MOST_ROSES = 120
_MOST_MEMBERS_EACH = 300


def figures(found: Patterns) -> Catalogue:
    """List the figures that these patterns have."""

    def view(title: str, option: str) -> Map:
        return pattern_map(found).showing(title, {SHOW: option})

    named: Catalogue = {
        "map": partial(pattern_map, found),
        "members": partial(view, "The trips of each pattern", MEMBERS),
        "degrees": partial(view, "How fully trips belong to their pattern", DEGREES),
        "histograms": partial(histograms, found),
        "tuning": partial(tuning, found),
    }
    if not drawn(found).empty:
        named["roses"] = partial(rose_cards, found)
    if found.baselines is not None:
        named["baselines"] = partial(baseline_scores, found.baselines)
    return named


def drawn(found: Patterns) -> pd.DataFrame:
    """Return the patterns that have trips enough to be shown, each with its route."""
    table = found.patterns.merge(found.routes[["pattern", "geometry"]])
    return table[(table["trips"] >= FEWEST_TRIPS) & table["geometry"].notna()]


def pattern_colours(found: Patterns) -> Texts:
    """Return the table from label to colour. Routes that meet get different ones where they can."""
    routes = found.routes.sort_values("pattern").geometry.to_numpy()
    return np.append(UNASSIGNED, colours_apart(touching(routes)))


def members_drawn(shown: pd.DataFrame) -> int:
    """Count the trips that the map samples from these patterns."""
    return int(shown["trips"].clip(upper=_members_each(shown)).sum())


def pattern_map(found: Patterns) -> Map:
    """Map the typical routes, and a sample of each pattern's trips."""
    shown, colours = drawn(found), pattern_colours(found)
    paths = found.trips.geometry.to_numpy()
    density = shade(path_density(paths))
    if shown.empty:
        # Rounded, so that the frame does not give away the ends of a few trips.
        corners = np.round(Bounds.around(paths, 0.02), 2) + 0.01 * np.array([-1, -1, 1, 1])
        bounds, layers = Bounds(*corners.tolist()), []
    else:
        bounds = Bounds.around(shown["geometry"].to_numpy())
        layers = [*_members(found, shown, colours), *_routes(shown, colours)]
    return Map(
        title="Travel patterns",
        caption="An arrow is the average of a pattern's trips, wider for more of them. The trips "
        f"shown are a sample, without the {HIDDEN_END_M} m or more at each end. A trip's degree "
        "says how fully it belongs to its pattern.",
        bounds=bounds,
        layers=layers,
        legends=[
            Legend("", [(BLUE, "A pattern's route, by number")], "line", {SHOW: [ROUTES]}),
            Legend("", [(BLUE, "A trip, in its pattern's colour")], "line", {SHOW: [MEMBERS]}),
            Legend("Degree", DEGREE.entries(), "line", {SHOW: [DEGREES]}),
            Legend("", [(STREET, "Where all trips run")]),
        ],
        switches=[Switch(SHOW, (ROUTES, MEMBERS, DEGREES))],
        density=density,
    )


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
        + "the direction in which they head. A petal's area stands for its trips.",
        cards,
        across=4,
    )


def histograms(found: Patterns) -> Panels:
    """Count all trips, and those in patterns, by time, length and hour."""
    by_hour = (
        found.hours.assign(in_patterns=found.hours["trips"] * (found.hours["pattern"] > 0))
        .groupby("hour", as_index=False)
        .sum()
    )
    charts = [
        Plot(
            title,
            Axis(label, tight=True),
            Axis("Share of trips", PERCENT),
            [
                Series(name, table[x], table[y] / table["trips"].sum(), colour, "columns")
                for name, y, colour in (
                    ("All trips", "trips", UNASSIGNED),
                    ("In a pattern", "in_patterns", BLUE),
                )
            ],
        )
        for title, label, table, x in (
            ("Travel time", "Minutes", found.durations, "from_min"),
            ("Length", "Kilometres", found.lengths, "from_km"),
            ("Hour of pick-up", "Local time", by_hour, "hour"),
        )
        if not table.empty
    ]
    return Panels("The trips", "The last step of time and length holds all longer trips.", charts)


def tuning(found: Patterns) -> Panels:
    """Show how the weights and the least density of a core were chosen."""
    tried = found.weightings.assign(number=np.arange(len(found.weightings)) + 1)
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
        "core of its pattern at MinPts min neighbours, and is fully one from MinPts max.",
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
    like = table[table["comparison"] == "like coverage"]
    colours = [BLUE if method == "TC-FDBSCAN" else UNASSIGNED for method in like["method"]]
    return Panels(
        "Against the rival methods",
        "One sample and one distance, with each method tuned or trimmed to cluster about the same "
        "share of the trips.",
        [
            Bars(title, list(like["method"]), like[column].to_numpy(float), colours, form)
            for title, column, form in (
                ("Silhouette (higher is better)", "silhouette", "{:.2f}"),
                ("Davies-Bouldin (lower)", "davies_bouldin", "{:.2f}"),
                ("Calinski-Harabasz (higher)", "calinski_harabasz", COUNT),
            )
        ],
    )


def _routes(shown: pd.DataFrame, colours: Texts) -> list[Layer]:
    """Draw the largest last, on top."""
    rising = shown.iloc[::-1]
    labels = rising["pattern"].to_numpy()
    routes = Layer(
        mark="line",
        shapes=rising["geometry"].to_numpy(),
        colour=colours[labels],
        size=arrows.widths(rising["trips"].to_numpy(), widest=6),
        link=LINK,
        groups=labels,
        facts={
            "Pattern": spell_all(labels, TEXT),
            "Trips": spell_all(rising["trips"], COUNT),
            "Main hours": spell_all(rising["hours"], TEXT),
            "Heading": spell_all(rising["heading"], TEXT),
        },
        when={SHOW: [ROUTES]},
    )
    over_trips = replace(routes, colour=INK, size=2.5, chosen_only=True, when={})
    starts = shapely.line_interpolate_point(shown["geometry"].to_numpy(), 0.3, normalized=True)
    return [
        *arrows.arrows(routes),
        *arrows.arrows(replace(over_trips, when={SHOW: [MEMBERS, DEGREES]})),
        badges(starts, labels[::-1], colours, LINK, {SHOW: [ROUTES, MEMBERS]}),
    ]


def _members(found: Patterns, shown: pd.DataFrame, colours: Texts) -> list[Layer]:
    """Sample each pattern alike, so that a small one has trips to show when it is chosen."""
    members = found.trips.loc[found.trips["pattern"].isin(shown["pattern"])]
    # Shuffled, also because the order of trip ids would tell their times.
    shuffled = members[["pattern"]].sample(frac=1, random_state=0)
    sample = members.loc[shuffled.groupby("pattern").head(_members_each(shown)).index]
    labels, degree = sample["pattern"].to_numpy(), sample["membership"].to_numpy().round(2)
    trips = Layer(
        mark="line",
        shapes=without_ends(sample.geometry.to_numpy()),
        colour=colours[labels],
        opacity=0.3,
        link=LINK,
        groups=labels,
        facts={"A trip of pattern": spell_all(labels, TEXT), "Degree": spell_all(degree, PERCENT)},
    )
    return [
        replace(trips, chosen_only=True, facts={}, when={SHOW: [ROUTES]}),
        replace(trips, when={SHOW: [MEMBERS]}),
        replace(trips, colour=DEGREE.of(degree), opacity=0.45, when={SHOW: [DEGREES]}),
    ]


def _members_each(shown: pd.DataFrame) -> int:
    return int(np.clip(_MOST_MEMBERS // max(len(shown), 1), 1, _MOST_MEMBERS_EACH))
