"""The figures of travel patterns (Liu, Bi, Hao, Gao and Tang 2021, figures 3 to 7)."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Shapes
from tripshed.core.words import counted
from tripshed.figures import arrows, roses
from tripshed.figures.catalogue import Catalogue
from tripshed.figures.charts import Axis, Panels, Plot, Series, Sketch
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
from tripshed.figures.rivals import rival_scores
from tripshed.figures.words import COUNT, PERCENT, TEXT, spell_all
from tripshed.patterns.findings import Patterns

LINK = "patterns"
SHOW, ROUTES, MEMBERS, DEGREES = "Show", "Typical routes", "Trips", "Trips by degree"
_MOST_MEMBERS = 6000
MOST_DRAWN = 500
MOST_ROSES = 120
_MOST_MEMBERS_EACH = 300
_WIDEST_PX = 6.5
_MAP_PX = 1000
_FEWEST_CROWDED = 5
_VIEW, _WHOLE, _CENTRE = "View", "All routes", "The centre"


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
    """Return the patterns that are shown, each with its route: the largest, and no tiny ones."""
    table = found.patterns.merge(found.routes[["pattern", "geometry"]])
    return table[(table["trips"] >= FEWEST_TRIPS) & table["geometry"].notna()].head(MOST_DRAWN)


def pattern_colours(found: Patterns) -> Texts:
    """Return the table from label to colour. Routes that meet get different ones where they can."""
    routes = found.routes.sort_values("pattern").geometry.to_numpy()
    first = colours_apart(touching(routes[:MOST_DRAWN]))
    return np.append(UNASSIGNED, np.resize(first, len(routes)))


def members_drawn(shown: pd.DataFrame) -> int:
    """Count the trips that the map samples from these patterns."""
    return int(shown["trips"].clip(upper=_members_each(shown)).sum())


def pattern_map(found: Patterns) -> Map:
    """Map the typical routes and a sample of the trips, with a close-up if the routes crowd."""
    shown, paths = drawn(found), found.trips.geometry.to_numpy()
    frames, layers = _frames(shown, paths), []
    if not shown.empty:
        colours = pattern_colours(found)
        layers = _members(found, shown, colours)
        for view, bounds in frames.items():
            layers += _routes(shown, colours, bounds, view, _MAP_PX / len(frames))
    close_ups = {view: bounds for view, bounds in frames.items() if view == _CENTRE}
    for bounds in close_ups.values():
        box = np.array([shapely.box(*bounds)])
        layers.append(Layer(mark="line", shapes=box, size=1.2, when={_VIEW: [_WHOLE]}))
    return Map(
        title="Travel patterns",
        caption="An arrow is the average of a pattern's trips, wider for more of them, and moved a "
        "little to its right to clear others on the same road. The trips shown are a sample, "
        f"without the {HIDDEN_END_M} m or more at each end. A trip's degree says how fully it "
        "belongs to its pattern.",
        bounds=next(iter(frames.values())),
        layers=layers,
        legends=[
            Legend("", [(BLUE, "A pattern's route, by number")], "line", {SHOW: [ROUTES]}),
            Legend("", [(BLUE, "A trip, in its pattern's colour")], "line", {SHOW: [MEMBERS]}),
            Legend("Degree", DEGREE.entries(), "line", {SHOW: [DEGREES]}),
            Legend("", [(STREET, "Where all trips run")]),
        ],
        switches=[Switch(SHOW, (ROUTES, MEMBERS, DEGREES))],
        density=shade(path_density(paths)),
        panes={view: {_VIEW: view} for view in frames},
        close_ups=close_ups,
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
            Axis(label, step=step, tight=True),
            Axis("Share of trips", PERCENT),
            [
                Series(name, table[x], table[y] / table["trips"].sum(), colour, "columns")
                for name, y, colour in (
                    ("All trips", "trips", UNASSIGNED),
                    ("In a pattern", "in_patterns", BLUE),
                )
            ],
        )
        for title, label, step, table, x in (
            ("Travel time", "Minutes", 10, found.durations, "from_min"),
            ("Length", "Kilometres", 5, found.lengths, "from_km"),
            ("Hour of pick-up", "Local time", 6, by_hour, "hour"),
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


def _frames(shown: pd.DataFrame, paths: Shapes) -> dict[str, Bounds]:
    """Frame the routes. Where most are a knot among a few long ones, frame the knot as well."""
    if shown.empty:
        # Rounded, so that the frame does not give away the ends of a few trips.
        corners = np.round(Bounds.around(paths, 0.02), 2) + 0.01 * np.array([-1, -1, 1, 1])
        return {"": Bounds(*corners.tolist())}
    routes = shown["geometry"].to_numpy()
    whole, points = Bounds.around(routes), shapely.get_coordinates(routes)
    middle = shapely.Point(np.median(points, axis=0))
    reach = shapely.hausdorff_distance(routes, middle)
    crowded = reach <= 2 * np.median(reach)
    centre = Bounds.around(routes[crowded])
    if crowded.sum() < _FEWEST_CROWDED or centre.span_deg > whole.span_deg / 2:
        return {"": whole}
    return {_WHOLE: whole, _CENTRE: centre}


def _routes(
    shown: pd.DataFrame, colours: Texts, bounds: Bounds, view: str, across_px: float
) -> list[Layer]:
    labels = shown["pattern"].to_numpy()
    widths = arrows.widths(shown["trips"].to_numpy(), _WIDEST_PX)
    lanes_deg = (widths + 1) * bounds.span_deg / across_px
    lines = arrows.in_lanes(shown["geometry"].to_numpy(), lanes_deg)
    # The largest is drawn last, on top.
    rising = shown.iloc[::-1]
    routes = Layer(
        mark="line",
        shapes=lines[::-1],
        colour=colours[labels[::-1]],
        size=widths[::-1],
        link=LINK,
        groups=labels[::-1],
        facts={
            "Pattern": spell_all(rising["pattern"], TEXT),
            "Trips": spell_all(rising["trips"], COUNT),
            "Main hours": spell_all(rising["hours"], TEXT),
            "Heading": spell_all(rising["heading"], TEXT),
        },
        when={_VIEW: [view], SHOW: [ROUTES]},
    )
    with_trips = {_VIEW: [view], SHOW: [MEMBERS, DEGREES]}
    spots = arrows.spots_apart(lines, bounds)
    return [
        *arrows.arrows(routes),
        *arrows.arrows(replace(routes, colour=INK, size=2.5, chosen_only=True, when=with_trips)),
        badges(spots, labels, colours, LINK, {_VIEW: [view], SHOW: [ROUTES, MEMBERS]}),
    ]


def _members(found: Patterns, shown: pd.DataFrame, colours: Texts) -> list[Layer]:
    """Sample each pattern alike, so that a small one has trips to show when it is chosen."""
    members = found.trips.loc[found.trips["pattern"].isin(shown["pattern"])]
    # Shuffled, also because the order of trip ids would tell their times.
    shuffled = members[["pattern"]].sample(frac=1, random_state=0)
    sample = members.loc[shuffled.groupby("pattern").head(_members_each(shown)).index]
    sample = sample.sort_values("membership", kind="stable")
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
        replace(trips, chosen_only=True, opacity=0.12, facts={}, when={SHOW: [ROUTES]}),
        replace(trips, when={SHOW: [MEMBERS]}),
        replace(trips, colour=DEGREE.of(degree), opacity=0.45, when={SHOW: [DEGREES]}),
    ]


def _members_each(shown: pd.DataFrame) -> int:
    return int(np.clip(_MOST_MEMBERS // max(len(shown), 1), 1, _MOST_MEMBERS_EACH))
