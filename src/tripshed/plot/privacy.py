"""Privacy rules: minimum counts, paths without their ends, and summaries without file names.

`plot/public.py` applies them before anything is drawn or printed. File names are hidden because
logs are often named after vehicles, and a path can hold the user's name.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any, TypeVar, cast

import numpy as np
import shapely

from tripshed.comparison.findings import ComparisonSummary
from tripshed.core.arrays import Bools, Floats, Ints, Shapes
from tripshed.core.findings import Summary
from tripshed.core.projection import METRES_PER_DEGREE
from tripshed.plot.style import Texts

# No count, share, place, route or hour is shown that rests on fewer trips than this.
FEWEST_TRIPS = 5
# Nor is a road's traffic shown that rests on fewer vehicles than this.
FEWEST_VEHICLES = 5
HIDDEN_END_M = 250
_LEAST_THRESHOLD = 50
_DAYS_IF_UNKNOWN = 365
_DECIMALS = 4
_ROUTE_STEP_DEG = 0.0002
_ROUTE_SHARES = np.linspace(0, 1, 46)

_WITHHELD = ("folders", "read_with", "results")
_LAYER_FILE = re.compile(
    r"[^\\/]+\.(shp|gpkg|geojson|json|fgb|kml|pbf|osm|graphml|csv|parquet|xlsx|zip|gz)$", re.I
)
_SAVED_TRIPS = re.compile(r"(trips|selected-\d+)\.parquet")
_ABSOLUTE_PATH = re.compile(r"""(?<![^\s"'(=])(?:[A-Za-z]:[\\/]|~?/|\\\\)[^\s"',;]*[^\s"',;.:)]""")
# A word as a POSIX shell or cmd.exe has it, since a result can come from another system.
_WORD = re.compile(r"""'[^']*'(?:"'"'[^']*')*|(?:"(?:\\.|[^"\\])*"(?:\^%)?)+|\S+""")
_FLAG = re.compile(r"""['"]?--[a-z]|-o$""")
_SLASH_IS_NO_PATH = ("--timezone", "--time-format", "--columns", "--checkin-columns")
_USER = re.compile(r"\b(?:home|Users)[\\/ ]([^\\/ ]+)")


S = TypeVar("S", bound=Summary)


def anonymity_threshold(dates: Sequence[str] | None) -> int:
    """Return the fewest similar trips between two ISO dates that cannot all be one person's.

    Trips have no rider ids, and vehicle ids do not help, as a commuter takes a different cab each
    day. The threshold assumes that nobody makes the same trip five times every day.
    """
    days = _DAYS_IF_UNKNOWN
    if dates:
        days = (date.fromisoformat(dates[-1]) - date.fromisoformat(dates[0])).days + 1
    return max(FEWEST_TRIPS * days, _LEAST_THRESHOLD)


def without_ends(paths: Shapes) -> Shapes:
    """Remove the fixes near both ends of each path, and round the rest to about 10 m.

    The fixes removed are those in the grid square of an end and in the eight around it. This
    reveals only the square, whereas many cuts at a fixed distance would form a circle around the
    address. A path left with under two fixes becomes None.
    """
    points, path = shapely.get_coordinates(paths, return_index=True)
    sizes = np.bincount(path, minlength=len(paths))
    after = sizes.cumsum()[path]
    kept = _clear_of(points[after - sizes[path]], points) & _clear_of(points[after - 1], points)
    kept &= np.bincount(path[kept], minlength=len(paths))[path] >= 2
    trimmed = np.full(len(paths), None, object)
    if kept.any():
        shapely.linestrings(points[kept].round(_DECIMALS), indices=path[kept], out=trimmed)
    return trimmed


def routes_without_ends(routes: Shapes) -> Shapes:
    """Apply `without_ends` to routes, and resample them, as their spacing reveals their ends."""
    cut = without_ends(shapely.segmentize(routes, _ROUTE_STEP_DEG))
    left = shapely.length(cut) > 0
    spots = shapely.line_interpolate_point(cut[left, None], _ROUTE_SHARES, normalized=True)
    points = shapely.get_coordinates(spots).reshape(-1, len(_ROUTE_SHARES), 2)
    spaced = np.full(len(routes), None, object)
    spaced[left] = shapely.linestrings(points)
    return spaced


def format_trip_counts(trips: Ints) -> Texts:
    """Format counts of trips, with "under 5" for all the small ones."""
    distinct, codes = np.unique(trips, return_inverse=True)
    words = [f"{n:,}" if n >= FEWEST_TRIPS else f"under {FEWEST_TRIPS}" for n in distinct]
    return np.array(words, object)[codes]


def _clear_of(ends: Floats, points: Floats) -> Bools:
    # Squares are a little larger than they must be, as their width is set by the whole degree.
    side_deg = np.full(ends.shape, 1.04 * HIDDEN_END_M / METRES_PER_DEGREE)
    side_deg[:, 0] /= np.cos(np.radians(ends[:, 1].round()))
    east, north = np.abs(np.floor(points / side_deg) - np.floor(ends / side_deg)).T
    return np.asarray((east > 1) | (north > 1))


def public_summary(summary: S) -> S:
    """Return a summary whose commands, accounts and notes name no folder and no log."""
    sources = {path for key, path in _texts(summary) if key == "source"}
    periods = period_names(summary)
    paths = {path: _file_name(path, "a file") for path in sources if re.search(r"[\\/]", path)}

    def cleaned(key: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            # The keys of what is withheld stay, as they tell what kind of input there was.
            return {
                periods.get(name, name) if key == "sources" else name: (
                    [] if name in _WITHHELD else cleaned(name, inner)
                )
                for name, inner in value.items()
            }
        if isinstance(value, list | tuple):
            return [cleaned(key, each) for each in value]
        if not isinstance(value, str):
            return value
        if key == "command":
            return public_command(value)
        value = renamed(value, paths | periods if key in ("notes", "periods") else paths)
        return _ABSOLUTE_PATH.sub(lambda path: _file_name(path[0], "a file"), value)

    return cast(S, cleaned("", summary))


def public_command(command: str) -> str:
    """Replace the paths of trips and results by placeholders, and strip other files' folders."""
    words: list[str] = []
    flag, subcommand = "", ""
    for word in _WORD.findall(command):
        if word == "&&":
            flag, subcommand = "", ""
        elif not subcommand:
            subcommand = "" if word == "tripshed" else word
        elif _FLAG.match(word):
            flag = word
        elif not flag and not _SAVED_TRIPS.fullmatch(word):
            stand_in = "RESULT" if subcommand == "compare" else "TRIPS"
            words += [stand_in] * (subcommand == "compare" or words[-1] != stand_in)
            continue
        elif (
            flag not in _SLASH_IS_NO_PATH
            and re.search(r"[\\/]", word)
            and re.search(r"[^\W\d]", word)
        ):
            quote = word[0] if word[0] in "'\"" else ""
            words.append(quote + _file_name(word.strip(quote), flag.lstrip("-").upper()) + quote)
            continue
        words.append(word)
    return " ".join(words)


def period_names(summary: Summary) -> dict[str, str]:
    """Return neutral names for compared results whose labels may name a user or a vehicle."""
    if "results" not in summary.get("inputs", {}):
        return {}
    compared = cast(ComparisonSummary, summary)
    labels, users = compared["periods"], set(_USER.findall(summary["command"]))
    trips = (source["inputs"].get("trips", {}) for source in compared["sources"].values())
    if any(_USER.search(label) or users & {*label.split()} for label in labels) or any(
        each.get("vehicles") == 1 for each in trips
    ):
        return {label: f"period {number}" for number, label in enumerate(labels, start=1)}
    return {}


def renamed(text: str, names: Mapping[str, str]) -> str:
    """Replace whole-word occurrences of these names, the longest first."""
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{either})(?!\w)", lambda at: names[at[0]], text) if names else text


def _file_name(path: str, otherwise: str) -> str:
    """Return the base name of a layer's file, or `otherwise` for a folder or any other file."""
    name = _LAYER_FILE.search(path)
    return name[0] if name else otherwise


def _texts(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _texts(inner, name)
    elif isinstance(value, str):
        yield key, value
