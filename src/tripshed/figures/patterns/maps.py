"""Maps of travel patterns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from tripshed.figures.elements import arrows
from tripshed.figures.elements.density import shade
from tripshed.figures.elements.maps import Bounds, Layer, Legend, Map, Switch, badges
from tripshed.figures.elements.palette import (
    BLUE,
    DEGREE,
    INK,
    STREET,
    UNASSIGNED,
    Texts,
    colours_apart,
    touching,
)
from tripshed.figures.elements.privacy import HIDDEN_END_M
from tripshed.figures.elements.words import COUNT, PERCENT, TEXT, spell_all
from tripshed.figures.public import PublicPatterns
from tripshed.patterns.findings import Patterns

LINK = "patterns"
SHOW, ROUTES, MEMBERS, DEGREES = "Show", "Typical routes", "Trips", "Trips by degree"
MOST_DRAWN = 500
_WIDEST_PX = 6.5
_MAP_PX = 1000
_FEWEST_CROWDED = 5
_VIEW, _WHOLE, _CENTRE = "View", "All routes", "The centre"


def drawn(found: Patterns) -> pd.DataFrame:
    """Return the patterns that are shown, each with its route: the largest that have one."""
    table = found.patterns.merge(found.routes[["pattern", "geometry"]])
    return table[table["geometry"].notna()].head(MOST_DRAWN)


def pattern_colours(found: Patterns) -> Texts:
    """Return the table from label to colour. Routes that meet get different ones where they can."""
    routes = found.routes.sort_values("pattern").geometry.to_numpy()
    first = colours_apart(touching(routes[:MOST_DRAWN]))
    return np.append(UNASSIGNED, np.resize(first, len(routes)))


def pattern_map(found: PublicPatterns) -> Map:
    """Map the typical routes and a sample of the trips, with a close-up if the routes crowd."""
    shown, density = drawn(found), found.density()
    frames, layers = _frames(shown, density), []
    if not shown.empty:
        colours = pattern_colours(found)
        layers = _members(found.trips[found.trips["pattern"].isin(shown["pattern"])], colours)
        for view, bounds in frames.items():
            layers += _routes(shown, colours, bounds, view, _MAP_PX / len(frames))
    close_ups = {view: bounds for view, bounds in frames.items() if view == _CENTRE}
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
        panes={view: {_VIEW: view} for view in frames},
        close_ups=close_ups,
    )


def _frames(shown: pd.DataFrame, density: pd.DataFrame) -> dict[str, Bounds]:
    """Frame the routes. Where most are a knot among a few long ones, frame the knot as well."""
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
        facts={"A trip of pattern": spell_all(labels, TEXT), "Degree": spell_all(degree, PERCENT)},
    )
    return [
        replace(trips, chosen_only=True, opacity=0.12, facts={}, when={SHOW: [ROUTES]}),
        replace(trips, when={SHOW: [MEMBERS]}),
        replace(trips, colour=DEGREE.of(degree), opacity=0.45, when={SHOW: [DEGREES]}),
    ]
