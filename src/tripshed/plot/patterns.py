"""Maps and charts of travel patterns."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from tripshed.core.words import counted
from tripshed.patterns.findings import Patterns
from tripshed.plot import maps
from tripshed.plot.charts import (
    ROSE_SIZE,
    Axis,
    Catalogue,
    Diagram,
    Panels,
    Plot,
    Series,
    baseline_bars,
    direction_rose,
    hour_rose,
)
from tripshed.plot.density import shade
from tripshed.plot.maps import Bounds, Layer, Legend, Map, Switch, badges, view
from tripshed.plot.privacy import FEWEST_TRIPS, HIDDEN_END_M
from tripshed.plot.public import PublicPatterns
from tripshed.plot.style import (
    BLUE,
    COUNT,
    DEGREE,
    INK,
    PERCENT,
    STREET,
    TEXT,
    UNASSIGNED,
    VERMILION,
    Texts,
    colours_apart,
    format_column,
    touching,
)

LINK = "patterns"
SHOW, ROUTES, MEMBERS, DEGREES = "Show", "Typical routes", "Trips", "Trips by degree"
MOST_DRAWN = 500
_WIDEST_PX = 6.5
_MAP_PX = 1000
_FEWEST_CROWDED = 5
_VIEW, _WHOLE, _CENTRE = "View", "All routes", "The centre"

MOST_ROSES = 120


def figures(found: PublicPatterns) -> Catalogue:
    """List the figures that these patterns have."""
    main = partial(pattern_map, found)
    named: Catalogue = {
        "map": main,
        "members": view(main, "The trips of each pattern", {SHOW: MEMBERS}),
        "degrees": view(main, "How fully trips belong to their pattern", {SHOW: DEGREES}),
        "histograms": partial(histograms, found),
        "tuning": partial(tuning, found),
    }
    if not drawn(found).empty:
        named["roses"] = partial(pattern_roses, found)
    if found.baselines is not None:
        named["baselines"] = partial(baseline_scores, found.baselines)
    return named


def pattern_map(found: PublicPatterns) -> Map:
    """Map the typical routes and a sample of the trips, with a close-up if the routes crowd."""
    shown, density = drawn(found), found.density()
    frames, layers = _frames(shown, density), []
    if not shown.empty:
        colours = pattern_colours(found)
        layers = _members(found.trips[found.trips["pattern"].isin(shown["pattern"])], colours)
        for pane, bounds in frames.items():
            layers += _routes(shown, colours, bounds, pane, _MAP_PX / len(frames))
    close_ups = {pane: bounds for pane, bounds in frames.items() if pane == _CENTRE}
    for bounds in close_ups.values():
        box = np.array([shapely.box(*bounds)])
        layers.append(Layer(mark="line", shapes=box, size=1.2, when={_VIEW: [_WHOLE]}))
    return Map(
        title="Travel patterns",
        caption="An arrow is the average of a pattern's most typical trips, wider for a larger "
        "pattern, and moved a little to its right to clear others on the same road. "
        "The trips shown are a sample, "
        f"without the {HIDDEN_END_M} m or more at each end. A trip's degree says how fully it "
        "belongs to its pattern.",
        bounds=next(iter(frames.values())),
        layers=layers,
        legends=[
            Legend("", [(BLUE, "A pattern's route, by number")], "line", {SHOW: [ROUTES]}),
            Legend("", [(BLUE, "A trip, in its pattern's colour")], "line", {SHOW: [MEMBERS]}),
            Legend("Degree", DEGREE.entries(), "line", {SHOW: [DEGREES]}),
            Legend("", [(STREET, "Where many trips run")]),
        ],
        switches=[Switch(SHOW, (ROUTES, MEMBERS, DEGREES))],
        density=shade(density),
        panes={pane: {_VIEW: pane} for pane in frames},
        close_ups=close_ups,
    )


def pattern_roses(found: Patterns) -> Panels:
    """Return a rose of hours and a rose of directions for each pattern."""
    colours, cards = pattern_colours(found), []
    hours, directions = (
        dict(list(table.groupby("pattern")["trips"])) for table in (found.hours, found.directions)
    )
    for pattern, trips in drawn(found)[["pattern", "trips"]].head(MOST_ROSES).to_numpy():
        wanted = [(hour_rose, hours), (direction_rose, directions)]
        wanted = [(rose, counts) for rose, counts in wanted if pattern in counts]
        patches, labels = [], []
        for place, (rose, counts) in enumerate(wanted):
            x = ROSE_SIZE * (1.5 + place - len(wanted) / 2)
            own_patches, own_labels = rose(
                counts[pattern].to_numpy(float), x, ROSE_SIZE / 2, colours[pattern]
            )
            patches += own_patches
            labels += own_labels
        title = f"Pattern {pattern} · {counted(trips, 'trip')}"
        cards.append(Diagram(title, 2 * ROSE_SIZE, ROSE_SIZE, patches, labels, LINK, pattern))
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
            Axis(label, step=step),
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
    return baseline_bars(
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


def drawn(found: Patterns) -> pd.DataFrame:
    """Return the largest patterns that have a route, each with that route."""
    table = found.patterns.merge(found.routes[["pattern", "geometry"]])
    return table[table["geometry"].notna()].head(MOST_DRAWN)


def pattern_colours(found: Patterns) -> Texts:
    """Return the table from label to colour. Routes that meet get different ones where they can."""
    routes = found.routes.sort_values("pattern").geometry.to_numpy()
    first = colours_apart(touching(routes[:MOST_DRAWN]))
    return np.append(UNASSIGNED, np.resize(first, len(routes)))


def _frames(shown: pd.DataFrame, density: pd.DataFrame) -> dict[str, Bounds]:
    """Return the bounds of each pane: all routes, and a close-up if most crowd in the centre."""
    if shown.empty:
        squares = shapely.points(density[["lon", "lat"]].to_numpy(float))
        return {"": Bounds.around(squares, 0.02) if len(squares) else Bounds(-1, -1, 1, 1)}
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
    shown: pd.DataFrame, colours: Texts, bounds: Bounds, pane: str, across_px: float
) -> list[Layer]:
    labels = shown["pattern"].to_numpy()
    widths = maps.widths(shown["trips"].to_numpy(), _WIDEST_PX)
    lanes_deg = (widths + 1) * bounds.span_deg / across_px
    lines = maps.offset_routes(shown["geometry"].to_numpy(), lanes_deg)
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
            "Pattern": format_column(rising["pattern"], TEXT),
            "Trips": format_column(rising["trips"], COUNT),
            "Main hours": format_column(rising["hours"], TEXT),
            "Heading": format_column(rising["heading"], TEXT),
        },
        when={_VIEW: [pane], SHOW: [ROUTES]},
    )
    with_trips = {_VIEW: [pane], SHOW: [MEMBERS, DEGREES]}
    spots = maps.badge_points(lines, bounds)
    return [
        *maps.arrows(routes),
        *maps.arrows(replace(routes, colour=INK, size=2.5, chosen_only=True, when=with_trips)),
        badges(spots, labels, colours, LINK, {_VIEW: [pane], SHOW: [ROUTES, MEMBERS]}),
    ]


def _members(sample: pd.DataFrame, colours: Texts) -> list[Layer]:
    if sample.empty:
        return []
    labels, degree = sample["pattern"].to_numpy(), sample["membership"].to_numpy().round(2)
    trips = Layer(
        mark="line",
        shapes=sample["geometry"].to_numpy(),
        colour=colours[labels],
        opacity=0.3,
        link=LINK,
        groups=labels,
        facts={
            "A trip of pattern": format_column(labels, TEXT),
            "Degree": format_column(degree, PERCENT),
        },
    )
    return [
        replace(trips, chosen_only=True, opacity=0.12, facts={}, when={SHOW: [ROUTES]}),
        replace(trips, when={SHOW: [MEMBERS]}),
        replace(trips, colour=DEGREE.of(degree), opacity=0.45, when={SHOW: [DEGREES]}),
    ]


def numbered_weightings(found: Patterns) -> pd.DataFrame:
    """Return the weightings with a `number`, which their chart and table share."""
    return found.weightings.assign(number=np.arange(len(found.weightings)) + 1)
