"""Which column of a table plays which role, from its header and the `columns` option."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tripshed.core.errors import InputError, OptionError
from tripshed.io.headers import (
    PATH,
    POINT_COLUMNS,
    POINT_VALUE,
    guess_roles,
    is_time_index,
    lacks_dates,
    plain,
    roles_of,
)
from tripshed.io.options import TRIPS_ROLE, OptionNeededError, spelled
from tripshed.trips.calendar import items_in

LOG, TRIP_TABLE, CHECKINS, LANDMARKS = "GPS log", "trip table", "check-ins", "landmarks"
ENDS = ("origin_lon", "origin_lat", "dest_lon", "dest_lat")
ZONES = ("origin_zone", "dest_zone")
# In `--columns`, one column of points that have their latitude first.
LAT_LON = "lat_lon"

# For each kind of table: its roles, each with the kinds of name that can fill it, in turn.
TRIP_DETAILS = {
    "vehicle": ("vehicle",),
    "start": ("start", "time"),
    "start_date": ("start_date", "date"),
    "end": ("end",),
    "end_date": ("end_date",),
    "trip_id": ("trip_id", "id"),
} | {role: (role,) for role in ("source_id", "count", "duration_s", "distance_m")}
PLACE = {role: (role,) for role in ("lon", "lat")}
TIMES = {role: (role,) for role in ("time", "date")}
ROLES: dict[str, Mapping[str, tuple[str, ...]]] = {
    LOG: PLACE | TIMES | {"vehicle": ("vehicle", "id"), "status": ("status", "vacant")},
    TRIP_TABLE: {role: (role,) for role in (*ENDS, *ZONES, "path")}
    | {"origin_lon": ("origin_lon", "lon"), "origin_lat": ("origin_lat", "lat")}
    | TRIP_DETAILS,
    CHECKINS: PLACE | TIMES | {"category": ("category",)},
    LANDMARKS: PLACE | {"name": ("name",)},
}
ALL_ROLES = {role for roles in ROLES.values() for role in roles}
REQUIRED = {
    LOG: ("lon", "lat", "time", "status"),
    TRIP_TABLE: ENDS,
    CHECKINS: ("lon", "lat", "category"),
    LANDMARKS: ("lon", "lat", "name"),
}
# Any of several such columns will do, so the first is taken.
INTERCHANGEABLE = ("vehicle", "trip_id", "name")


@dataclass(frozen=True)
class Columns:
    """What a table is, and where each role's column lies and what it is called.

    With `lat_first`, a column that holds both coordinates has the latitude first.
    """

    kind: str
    positions: dict[str, int]
    names: dict[str, str]
    lat_first: bool

    def typed(self, role: str) -> str:
        """Return what `--columns` calls a role's column: its name, or else its number."""
        return self.names[role].removeprefix("column ")

    @property
    def swapped(self) -> str:
        """The `--columns` that would exchange every longitude with its latitude, if any can."""
        pairs = []
        for end in ("", "origin_", "dest_"):
            if {f"{end}lon", f"{end}lat"} <= self.names.keys():
                lon, lat = self.typed(f"{end}lon"), self.typed(f"{end}lat")
                if lon == lat and not self.lat_first:
                    pairs.append(f"{end}{LAT_LON}={lon}")
                else:
                    pairs.append(f"{end}lon={lat},{end}lat={lon}")
        return ",".join(pairs)


@dataclass(frozen=True)
class Given:
    """What `--columns` says: names in place of the header, or a column for each of some roles."""

    in_order: tuple[str, ...]
    by_role: dict[str, str]
    lat_first: bool = False

    @classmethod
    def parse(cls, columns: object) -> "Given":
        """Read text, a list or a mapping."""
        if isinstance(columns, Mapping):
            items = [f"{role}={'' if name is None else name}" for role, name in columns.items()]
        else:
            items = [str(item or "") for item in items_in(columns or [])]
        pairs = [item.split("=", 1) for item in items if "=" in item]
        if pairs and len(pairs) < len(items):
            raise OptionError(
                "--columns takes roles in order (lat,lon,status,time) or by name "
                f"(vehicle=Plate,status=Load), not both: {','.join(items)}."
            )
        if pairs:
            by_role = {role: name.strip() for key, name in pairs for role in _roles(key)}
            return cls((), by_role, any(len(_roles(key)) > 1 for key, _ in pairs))
        for name in items:
            if not roles_of(name) and difflib.get_close_matches(name, ALL_ROLES, cutoff=0.8):
                _role(name)
        return cls(tuple(items), {})

    @property
    def names(self) -> set[str]:
        """The column names that the user mentioned, in plain form."""
        return {plain(name) for name in self.by_role.values() if name and not name.isdecimal()}


def _roles(key: str) -> list[str]:
    end, both, rest = key.strip().lower().partition(LAT_LON)
    return [_role(f"{end}lon"), _role(f"{end}lat")] if both and not rest else [_role(key)]


def _role(name: str) -> str:
    key = name.strip().lower()
    known = [key] if key in ALL_ROLES else [role for role in roles_of(name) if role in ALL_ROLES]
    if key == "id":
        return "vehicle"
    if not known:
        raise OptionError(
            f"--columns has no role {name!r}. A GPS log has {', '.join(ROLES[LOG])}. A trip table "
            f"has {', '.join(ROLES[TRIP_TABLE])}. Check-ins have {', '.join(ROLES[CHECKINS])}."
        )
    return known[0]


@dataclass(frozen=True)
class Heading:
    """The top of one table.

    Attributes:
        file: What messages call it.
        role: Which input it is.
        header: The column names, or None where there are none.
        width: The number of fields in most rows, counting empty ones at the end.
        columns: The number of fields that mean something.
        rows: Its first rows, as text.
    """

    file: str
    role: str
    header: tuple[str, ...] | None
    width: int
    columns: int
    rows: Sequence[Sequence[str]]

    def values(self, position: int) -> list[str]:
        """Return the first values of a column that are not blank."""
        fields = (row[position].strip() for row in self.rows if position < len(row))
        return [field for field in fields if field]

    def needs(self, cause: str, example: str, guess: str | None = None) -> OptionNeededError:
        """Return the error that asks for `--columns`."""
        remedy = spelled("columns", guess or example, self.role)
        return OptionNeededError(f"{self.file} {cause} {remedy}.", "columns", guess, self.role)


def map_columns(heading: Heading, given: Given) -> Columns:
    """Decide what kind of table this is and give each role its column, or say what is missing."""
    names = _names(heading, given)
    chosen = {role: _position(heading, names, name) for role, name in given.by_role.items()}
    finder = _Finder(heading, names, chosen)
    kinds = {"checkins": CHECKINS, "landmarks": LANDMARKS, "places": LANDMARKS}
    kind = kinds.get(heading.role) or finder.kind()
    roles = finder.trip_roles() if kind == TRIP_TABLE else list(ROLES[kind])
    found = {role: finder.find(role, ROLES[kind][role]) for role in roles}
    positions = {role: position for role, position in found.items() if position is not None}
    # With no column of times, the one called "date" holds them.
    for time, date in (("time", "date"), ("start", "start_date"), ("end", "end_date")):
        if date in positions and time not in positions:
            positions[time] = positions.pop(date)
        elif time in positions and time != "end" and date not in {*positions, *chosen}:
            _require_no_stray_dates(heading, names, positions[time], date)
    if not ({"path"} <= positions.keys() or set(ZONES) <= positions.keys()):
        _require_roles(heading, names, kind, positions)
    labels = heading.header or ()
    shown = [
        labels[n] if n < len(labels) and labels[n] and not given.in_order else f"column {n + 1}"
        for n in range(len(names))
    ]
    ordered = dict(sorted(positions.items(), key=lambda item: item[1]))
    called = {role: shown[position] for role, position in ordered.items()}
    return Columns(kind, ordered, called, given.lat_first)


@dataclass(frozen=True)
class _Finder:
    """Looks for columns by name. `chosen` holds the user's choices, with None for no column."""

    heading: Heading
    names: Sequence[str]
    chosen: dict[str, int | None]

    def candidates(self, sorts: Sequence[str]) -> list[int]:
        """Return the columns with the surest names, of the first sort that has any."""
        for sort in sorts:
            if sort in self.chosen:
                return [position for position in [self.chosen[sort]] if position is not None]
            tiers = {
                position: roles_of(name)[sort]
                for position, name in enumerate(self.names)
                if sort in roles_of(name) and position not in self.chosen.values()
            }
            if sort == "path":
                tiers = {
                    position: tier
                    for position, tier in tiers.items()
                    if self._holds_paths(position)
                }
            if tiers:
                return [position for position in tiers if tiers[position] == min(tiers.values())]
        if "time" in sorts and self.heading.header:
            return [
                position
                for position, name in enumerate(self.names)
                if position not in self.chosen.values()
                and is_time_index(name, self.heading.values(position))
            ]
        return self._points(sorts[0][:-3] + "point") if sorts[0].endswith(("lon", "lat")) else []

    def _points(self, sort: str) -> list[int]:
        """Return the columns of this sort that hold both coordinates in one value."""
        named = (position for position, name in enumerate(self.names) if sort in roles_of(name))
        return [
            position
            for position in named
            if any(map(POINT_VALUE.match, self.heading.values(position)))
        ]

    def has(self, *sorts: str) -> bool:
        """Tell whether there is a column of each of these sorts."""
        return all(self.candidates([sort]) for sort in sorts)

    def _holds_paths(self, position: int) -> bool:
        values = self.heading.values(position)
        return not values or any(PATH.match(value) for value in values)

    def find(self, role: str, sorts: Sequence[str]) -> int | None:
        """Return the column of a role, or ask if two that differ could be it."""
        found = self.candidates(sorts)
        rivals = found if len(found) > 1 and role not in INTERCHANGEABLE else []
        if len({tuple(self.heading.values(position)) for position in rivals}) > 1:
            first, second = (self.names[position] for position in found[:2])
            raise self.heading.needs(
                f"has two columns that could be the {role}: {first} and {second}. Choose one by "
                "its name or number, as in",
                f"{role}={first if first != second else found[0] + 1}",
            )
        return found[0] if found else None

    def kind(self) -> str:
        """Tell a GPS log from a trip table."""
        is_log = self.has("lon", "lat") and (self.has("status") or self.has("vacant"))
        if self.has("origin_lon", "dest_lon") or (self.has("end", "dest_lon")):
            return TRIP_TABLE
        if is_log or {"status", "time"} <= self.chosen.keys():
            return LOG
        ends = self.has("dest_lon") or self.has("dest_lat") or self.has("origin_lon")
        placed = self.has("lon") or self.has("lat")
        lines = any(self.heading.values(position) for position in self.candidates(["path"]))
        return TRIP_TABLE if ends or lines or (self.has(*ZONES) and not placed) else LOG

    def trip_roles(self) -> list[str]:
        """Prefer coordinates to zone numbers, unless the user names the zones."""
        places = [n for role in ("dest_lon", "path") for n in self.candidates([role])]
        zones = [n for role in ZONES for n in self.candidates([role])]
        only_zones = any(map(self.heading.values, zones)) and not any(
            map(self.heading.values, places)
        )
        if self.has(*ZONES) and (only_zones or not places or set(ZONES) & self.chosen.keys()):
            return [*ZONES, *TRIP_DETAILS]
        if self.has("path") and not self.has("dest_lon", "dest_lat"):
            return ["path", *TRIP_DETAILS]
        return [*ENDS, "path", *TRIP_DETAILS]


def _names(heading: Heading, given: Given) -> Sequence[str]:
    if given.in_order:
        if len(given.in_order) > heading.width:
            raise InputError(
                f"{heading.file} has {heading.width} columns, but --columns lists "
                f"{len(given.in_order)}. List one role for each, in order, with _ for any to skip."
            )
        return given.in_order
    if heading.header is None and given.by_role:
        return [""] * heading.columns
    if heading.header is None or all(name.isdecimal() for name in heading.header):
        cause = "has no header."
    elif len(heading.header) != heading.columns:
        cause = f"has {len(heading.header)} names in its header but {heading.columns} fields a row."
    else:
        return heading.header
    if given.by_role and all(name.isdecimal() for name in heading.header or ()):
        return heading.header or ()
    guess = None
    if heading.role == TRIPS_ROLE:
        guess = guess_roles([heading.values(position) for position in range(heading.columns)])
    advice = "By its values they may be" if guess else "With _ for any to skip, that is like"
    example = "vehicle,time,lon,lat,status" if heading.role == TRIPS_ROLE else "lon,lat,category"
    raise heading.needs(f"{cause} List the roles of its columns in order. {advice}", example, guess)


def _position(heading: Heading, names: Sequence[str], wanted: str) -> int | None:
    if not wanted:
        return None
    for spell in (str, plain):
        if spell(wanted) in (spellings := [spell(name) for name in names]):
            return spellings.index(spell(wanted))
    if re.fullmatch("[0-9]{1,4}", wanted) and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise InputError(
        f"{heading.file} has no column {wanted!r}, which --columns names. {_listing(names)}"
    )


def _require_roles(
    heading: Heading, names: Sequence[str], kind: str, positions: dict[str, int]
) -> None:
    missing = [role for role in REQUIRED[kind] if role not in positions]
    example = ",".join(f"{role}=NAME" for role in missing)
    if missing == ["status"]:
        raise heading.needs(
            "has no status column, and without one nothing tells where a trip starts or ends. "
            f"{_listing(names)} If one of them says whether a passenger is aboard, name it with",
            example,
        )
    if missing:
        raise heading.needs(
            f"has no column that is plainly the {' or the '.join(missing)}. {_listing(names)} "
            f"To read it as {'a ' * (kind in (LOG, TRIP_TABLE))}{kind}, name them with",
            example,
        )


def _require_no_stray_dates(heading: Heading, names: Sequence[str], time: int, role: str) -> None:
    """Clock times without the dates beside them would fold many days into one."""
    for position, name in enumerate(names):
        if (
            not roles_of(name)
            and name != "_"
            and lacks_dates(heading.values(time), heading.values(position))
        ):
            raise heading.needs(
                f"has clock times, and dates in column {position + 1}. If the two do not belong "
                f"together, say {role}= (nothing after the sign). If they do, pass",
                f"{role}={name or position + 1}",
            )


def _listing(names: Sequence[str]) -> str:
    shown = [name[:40] for name in names if name and name not in POINT_COLUMNS]
    if not shown:
        return "Its columns have no names."
    return f"Its columns are: {', '.join(shown[:30])}{', ...' * (len(shown) > 30)}."
