"""Named polygons and points, and which of them lies at a position."""

import re
from typing import Any, NamedTuple, Protocol, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.antimeridian import longitudes_near, shapes_near
from tripshed.core.arrays import Bools, Floats, Ints, Shapes
from tripshed.core.polygons import locate
from tripshed.core.projection import Projection

# A position this near to a named point is at it. Farther off, it is only in its area.
AT_POINT_M = 250.0
_FARTHEST_M = 1_500.0
_WORD = re.compile(r"[\w'’]+")
# A house number before or after a street, a flat, or somebody's home.
_ADDRESS = re.compile(
    r"^\d+[a-z]?,? (?!(?:ave?|avenue|st|street|de)\b)\w+ \w|[路街道巷弄]\s*\d+\s*[号號弄]|\d\s*室"
    r"|(?:stra(?:ß|ss)e|str\.|weg|gasse|straat|laan|gatan|vej) \d+[a-z]?\b"
    r"|^(?:calle|av\.?|avenida|pasaje|rua|via) \D+ #?\d+[a-z]?(?:,|$)"
    r"|\b(?:apt|apartment|flat)\.? #?\d|^(?:my )?home$|['’]s (?:home|flat|apartment)$",
    re.IGNORECASE,
)


class Found(NamedTuple):
    """What one source calls each of some positions.

    Attributes:
        names: The source's distinct names.
        codes: Each position's place among the `names`, or -1 for none.
        exact: Whether the position is in or at the place, and not merely nearest to it.
        streets: Whether the places are streets, no two of which hold much of a large group.
    """

    names: list[str]
    codes: Ints
    exact: Bools
    streets: bool = False

    def under(self, other: Self) -> "Found":
        """Return the other source's names where it has any, and these elsewhere."""
        names = list(dict.fromkeys([*self.names, *other.names]))
        theirs = np.array([*map(names.index, other.names), -1])[other.codes]
        covered = theirs >= 0
        codes = np.where(covered, theirs, self.codes)
        return Found(names, codes, np.where(covered, other.exact, self.exact), self.streets)

    def exact_names(self) -> list[str | None]:
        """Return the name of the place that each position is in or at."""
        pairs = zip(self.codes, self.exact, strict=True)
        return [self.names[code] if exact else None for code, exact in pairs]


class Anchor(NamedTuple):
    """Where a name goes on a map. A street's runs at an angle, anticlockwise from east."""

    lon: float
    lat: float
    angle_deg: float = np.nan


class Source(Protocol):
    """Anything that has names for WGS84 positions."""

    def find(self, lon: Floats, lat: Floats) -> Found:
        """Return the place at each position."""

    def anchor(self, code: int, lon: float, lat: float) -> Anchor:
        """Return where to write the name with this code, on its part nearest to a position."""


class NamedPolygons:
    """Areas. Where they overlap, the smallest gives its name."""

    def __init__(self, names: "pd.Series[str]", polygons: Shapes, projection: Projection) -> None:
        order = np.argsort(-shapely.area(polygons), kind="stable")
        self._codes, self._names = coded(names.iloc[order])
        self._meridian = projection.meridian
        self._polygons = shapes_near(polygons[order], self._meridian)

    def find(self, lon: Floats, lat: Floats) -> Found:
        """Return the area that holds each position."""
        rows = locate(self._polygons, longitudes_near(lon, self._meridian), lat)
        return Found(self._names, np.append(-1, self._codes)[rows], rows > 0)

    def anchor(self, code: int, lon: float, lat: float) -> Anchor:
        """Return the point that lies deepest in the nearest part of a named area."""
        parts = shapely.get_parts(self._polygons[self._codes == code])
        part = parts[shapely.distance(parts, shapely.Point(lon, lat)).argmin()]
        radius = shapely.maximum_inscribed_circle(part, np.sqrt(part.area) / 30)
        return Anchor(*radius.coords[0])


class NamedPoints:
    """Points. Each names the positions nearest to it, about as far as the points lie apart."""

    def __init__(self, names: "pd.Series[str]", points: Shapes, projection: Projection) -> None:
        from scipy.spatial import KDTree

        metres = np.column_stack(projection.to_metres(*shapely.get_coordinates(points).T))
        usable = np.isfinite(metres).all(axis=1)
        self._codes, self._names = coded(names[usable])
        self._projection, self._tree = projection, KDTree(metres[usable])
        spacing_m = np.median(self._tree.query(metres[usable], [2])[0]) if usable.any() else 0
        self._reach_m = np.clip(spacing_m, AT_POINT_M, _FARTHEST_M)

    def find(self, lon: Floats, lat: Floats) -> Found:
        """Return the nearest point in reach of each position."""
        metres = np.column_stack(self._projection.to_metres(lon, lat))
        metres[~np.isfinite(metres)] = 0
        distances_m, rows = self._tree.query(metres, distance_upper_bound=self._reach_m)
        return Found(self._names, np.append(self._codes, -1)[rows], distances_m <= AT_POINT_M)

    def anchor(self, code: int, lon: float, lat: float) -> Anchor:
        """Return the nearest of the points that have a name."""
        points = self._tree.data[self._codes == code]
        degrees = np.column_stack(self._projection.to_degrees(*points.T))
        return Anchor(*degrees[np.hypot(*(degrees - (lon, lat)).T).argmin()])


def sources_in(layer: gpd.GeoDataFrame, projection: Projection) -> list[Source]:
    """Return the named polygons, then the named points, of a WGS84 layer.

    Rows whose name is blank, a bare code or an address name nothing.
    """
    column = name_column(pd.DataFrame(layer.drop(columns=layer.geometry.name)))
    if column is None:
        return []
    names, shapes = tidy_names(layer[column]), layer.geometry.to_numpy()
    usable = np.array([isinstance(name, str) and not _ADDRESS.search(name) for name in names], bool)
    usable &= ~shapely.is_empty(shapes)
    areas, points = (usable & (shapely.get_dimensions(shapes) == each) for each in (2, 0))
    sources: list[Source] = []
    if areas.any():
        sources.append(NamedPolygons(names[areas], shapes[areas], projection))
    if points.any():
        sources.append(NamedPoints(names[points], shapely.centroid(shapes[points]), projection))
    return sources


def named_by(layer: gpd.GeoDataFrame, column: str | None) -> gpd.GeoDataFrame:
    """Return a layer whose names come from this column, if it has one so called."""
    if column not in layer:
        return layer
    return gpd.GeoDataFrame({"name": layer[column]}, geometry=layer.geometry)


def name_column(table: pd.DataFrame) -> str | None:
    """Choose a text column that differs in nearly all rows, preferring one called "name"."""
    telling = [
        str(column)
        for column, values in table.items()
        if (
            pd.api.types.infer_dtype(values) == "string"
            and values.nunique() >= 0.8 * values.count()
        )
        or str(column).casefold() == "name"
    ]

    def likeness(column: str) -> tuple[bool, bool, float]:
        heading = column.casefold()
        with_digits = table[column].astype("str").str.contains(r"\d").mean()
        return heading == "name", "name" in heading or "名" in heading, -with_digits

    return max(telling, key=likeness, default=None)


def tidy_names(values: "pd.Series[Any]") -> "pd.Series[str]":
    """Return names without stray spaces, not all in capitals, and blank if they have no letter."""
    codes, distinct = pd.factorize(values.astype("str"))
    names = [" ".join(name.split()) for name in distinct]
    # A lone short word in capitals, such as SFO or CBD, is an abbreviation.
    if all(name == name.upper() for name in names) and any(len(name) > 5 for name in names):
        names = [_WORD.sub(lambda word: word[0].capitalize(), name) for name in names]
    kept = [name if any(map(str.isalpha, name)) else None for name in names]
    return pd.Series(np.array([*kept, None], object)[codes], dtype="str")


def coded(names: "pd.Series[str]") -> tuple[Ints, list[str]]:
    """Return each name's place among the distinct names in order, -1 for a blank, and those."""
    codes, distinct = pd.factorize(names, sort=True)
    return codes, list(distinct)
