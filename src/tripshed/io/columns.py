"""Which column of a table plays which role, from its header and the `columns` option."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tripshed.core.errors import InputError, OptionError
from tripshed.core.words import listed
from tripshed.io.headers import (
    AMOUNT,
    CLOCK,
    DATE_VALUE,
    DEGREES,
    PATH,
    POINT_COLUMNS,
    POINT_VALUE,
    TIME_VALUE,
    guess_roles,
    is_time_index,
    lacks_dates,
    mostly,
    plain,
    roles_of,
)
from tripshed.io.options import TRIPS_ROLE, OptionNeededError, spelled
from tripshed.trips.calendar import items_in

LOG, TRIP_TABLE, CHECKINS, LANDMARKS = "GPS log", "trip table", "check-ins", "landmarks"
FLOW_TABLE = f"{TRIP_TABLE} between zones"
ENDS = ("origin_lon", "origin_lat", "dest_lon", "dest_lat")
ZONES = ("origin_zone", "dest_zone")
END_NAMES = ("origin_name", "dest_name")
# In `--columns`, one column of points that have their latitude first.
LAT_LON = "lat_lon"
BOTH_AXES = re.compile(f"(|origin_|dest_)({LAT_LON}|lon_lat)")

# For each kind of table: its roles, each with the kinds of name that can fill it, in turn.
TRIP_DETAILS = {
    "vehicle": ("vehicle",),
    "start": ("start", "time"),
    "start_date": ("start_date", "date"),
    "end": ("end",),
    "end_date": ("end_date",),
    "trip_id": ("trip_id", "id"),
} | {role: (role,) for role in ("source_id", "count", "duration_s", "distance_m", *END_NAMES)}
PLACE = {role: (role,) for role in ("lon", "lat")}
TIMES = {role: (role,) for role in ("time", "date")}
ROLES: dict[str, Mapping[str, tuple[str, ...]]] = {
    LOG: PLACE
    | TIMES
    | {"vehicle": ("vehicle", "id"), "status": ("status", "vacant"), "trip_id": ("trip_id",)},
    TRIP_TABLE: {role: (role,) for role in (*ENDS, *ZONES, "path")}
    | {"origin_lon": ("origin_lon", "lon"), "origin_lat": ("origin_lat", "lat")}
    | TRIP_DETAILS,
    CHECKINS: PLACE | TIMES | {"category": ("category",)},
    LANDMARKS: PLACE | {"name": ("name",)},
}
ALL_ROLES = {role for roles in ROLES.values() for role in roles}
REQUIRED = {
    LOG: ("lon", "lat", "time"),
    TRIP_TABLE: ENDS,
    CHECKINS: ("lon", "lat", "category"),
    LANDMARKS: ("lon", "lat", "name"),
}
# Any of several such columns will do, so the first is taken.
INTERCHANGEABLE = ("vehicle", "trip_id", "name")


@dataclass(frozen=True)
class Columns:
    """What a table is, and where each role's column lies and what it is called.

    Attributes:
        kind: The kind of table.
        positions: Where each role's column lies.
        names: What it is called.
        lat_first: Whether a column that holds both coordinates has the latitude first.
        duration_unit_s: The seconds in one unit of the column of durations.
        inferred: The roles that were told by their values, not by a name.
        spare: Where the columns lie that have no role, but are read to test the following.
        possible_ids: Those that could be trips' ids, as `--columns` calls them.
        doubtful_ids: Those among them that could as well describe a route, as its length does.
        possible_strata: Those that flows could be broken down by, such as an hour or a mode.
        possible_counts: The columns with no role that could be counts.
        notes: Sentences about columns that seem to matter and are not used.
    """

    kind: str
    positions: dict[str, int]
    names: dict[str, str]
    lat_first: bool
    duration_unit_s: int = 1
    inferred: tuple[str, ...] = ()
    spare: dict[str, int] = field(default_factory=dict)
    possible_ids: tuple[str, ...] = ()
    doubtful_ids: tuple[str, ...] = ()
    possible_strata: tuple[str, ...] = ()
    possible_counts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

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


def spare_key(name: str) -> str:
    """Return what a column with no role is called while it is read, which is never a role."""
    return f"spare {name}"


@dataclass(frozen=True)
class Given:
    """What `--columns` says: names in place of the header, or a column for each of some roles.

    `zone_ids` has the values of each column of the zones, where the user gave zones.
    """

    in_order: tuple[str, ...]
    by_role: dict[str, str]
    lat_first: bool = False
    zone_ids: Sequence[frozenset[str]] = ()

    @classmethod
    def parse(cls, columns: object) -> "Given":
        """Read text, a list or a mapping."""
        if isinstance(columns, Mapping):
            items = [f"{role}={'' if name is None else name}" for role, name in columns.items()]
        else:
            items = [str(item or "") for item in items_in(columns or [])]
        pairs = [item.split("=", 1) for item in items if "=" in item]
        # `status=` says that there is none, which a list in order cannot.
        if any(name.strip() for _, name in pairs) and len(pairs) < len(items):
            raise OptionError(
                "--columns takes roles in order (lat,lon,status,time) or by name "
                f"(vehicle=Plate,status=Load), not both: {','.join(items)}."
            )
        in_order = tuple(item for item in items if "=" not in item)
        for number, name in enumerate(in_order, start=1):
            if BOTH_AXES.fullmatch(name.strip().lower()):
                pairs.append([name, str(number)])
            elif not roles_of(name) and difflib.get_close_matches(name, ALL_ROLES, cutoff=0.8):
                _role(name)
        by_role = {role: name.strip() for key, name in pairs for role in _roles(key)}
        return cls(in_order, by_role, any(LAT_LON in key.lower() for key, _ in pairs))

    @property
    def names(self) -> set[str]:
        """The column names that the user mentioned, in plain form."""
        return {plain(name) for name in self.by_role.values() if name and not name.isdecimal()}


def _roles(key: str) -> list[str]:
    both = BOTH_AXES.fullmatch(key.strip().lower())
    return [f"{both[1]}lon", f"{both[1]}lat"] if both else [_role(key)]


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
        keys: The columns that are the keys of its partition.
    """

    file: str
    role: str
    header: tuple[str, ...] | None
    width: int
    columns: int
    rows: Sequence[Sequence[str]]
    keys: Sequence[int] = ()

    def with_keys(self, keys: Mapping[str, str | None]) -> "Heading":
        """Return this heading with the keys of its partition as further columns."""
        own, added = self.columns, [value or "" for value in keys.values()]
        rows = [[*[*row, *[""] * own][:own], *added] for row in self.rows]
        header, width = (*(self.header or ()), *keys), own + len(keys)
        return Heading(self.file, self.role, header, width, width, rows, range(own, width))

    def column(self, position: int) -> list[str]:
        """Return a column's value in each of the first rows."""
        return [row[position].strip() if position < len(row) else "" for row in self.rows]

    def values(self, position: int) -> list[str]:
        """Return the first values of a column that are not blank."""
        return [value for value in self.column(position) if value]

    def needs(
        self, cause: str, example: str, guess: str | None = None, kind: str = "table"
    ) -> OptionNeededError:
        """Return the error that asks for `--columns`, for a table that seems to be of this kind."""
        message = f"{self.file} {cause} {spelled('columns', guess or example, self.role)}."
        return OptionNeededError(message, "columns", guess, self.role, kind)


@dataclass(frozen=True)
class Match:
    """The roles that a table's columns have so far, which may not be all that it needs.

    Attributes:
        heading: The top of the table.
        given: The parsed `columns` option.
        names: The name of each column, or the role that the user listed for it.
        chosen: The user's choices, with None for no column.
        kind: The kind of table.
        positions: Where each role's column lies.
        duration_unit_s: The seconds in one unit of the column of durations.
    """

    heading: Heading
    given: Given
    names: Sequence[str]
    chosen: dict[str, int | None]
    kind: str
    positions: dict[str, int]
    duration_unit_s: int = 1

    @property
    def free(self) -> list[int]:
        """The columns that have no role. Roles given in order leave none."""
        taken = {*self.positions.values(), *self.chosen.values()}
        return [n for n in range(len(self.names)) if n not in taken and not self.given.in_order]

    @property
    def listing(self) -> str:
        """A sentence that lists the columns."""
        return _listing(self.names)

    def shown(self, position: int) -> str:
        """Return what messages call a column."""
        labels = () if self.given.in_order else self.heading.header or ()
        return (labels[position] if position < len(labels) else "") or f"column {position + 1}"

    def typed(self, position: int) -> str:
        """Return what `--columns` calls a column: its name, or else its number."""
        name = self.shown(position).removeprefix("column ")
        return str(position + 1) if "," in name else name

    def with_roles(self, positions: Mapping[str, int]) -> "Match":
        """Return this match with more roles filled."""
        return replace(self, positions={**self.positions, **positions})

    def with_durations(self, position: int | None, unit_s: int) -> "Match":
        """Return this match with a column of durations, if there is one."""
        if position is None:
            return self
        return replace(self.with_roles({"duration_s": position}), duration_unit_s=unit_s)

    def require_roles(self) -> None:
        """Ask for the roles that this kind of table cannot do without."""
        for time, date in (("time", "date"), ("start", "start_date")):
            if time in self.positions and date not in {*self.positions, *self.chosen}:
                _require_no_stray_dates(self.heading, self.names, self.positions[time], date)
        if not ({"path"} <= self.positions.keys() or set(ZONES) <= self.positions.keys()):
            _require_roles(self)

    def columns(self) -> Columns:
        """Return the finished mapping, in the order of the columns."""
        ordered = dict(sorted(self.positions.items(), key=lambda item: item[1]))
        called = {role: self.shown(position) for role, position in ordered.items()}
        return Columns(self.kind, ordered, called, self.given.lat_first, self.duration_unit_s)


def match_names(heading: Heading, given: Given, known: Mapping[str, int] | None = None) -> Match:
    """Tell the kind of table and its roles from its names, `--columns` and the roles `known`."""
    names = _names(heading, given)
    chosen = {role: _position(heading, names, name) for role, name in given.by_role.items()}
    finder = _Finder(heading, names, {**(known or {}), **chosen})
    kinds = {"checkins": CHECKINS, "landmarks": LANDMARKS, "places": LANDMARKS}
    kind = kinds.get(heading.role) or finder.kind()
    roles = finder.trip_roles() if kind == TRIP_TABLE else list(ROLES[kind])
    found = {role: finder.find(role, ROLES[kind][role]) for role in roles}
    positions = {role: position for role, position in found.items() if position is not None}
    if kind == LOG and "trip_id" in positions and "status" in positions:
        # A status tells more than an id, unless the user asks for the id.
        del positions["status" if "trip_id" in chosen and "status" not in chosen else "trip_id"]
    match = Match(heading, given, names, chosen, kind, positions)
    has_clocks = any(mostly(CLOCK, heading.values(position)) for position in match.free)
    # With no column of times, the one called "date" holds them.
    for time, date in (("time", "date"), ("start", "start_date"), ("end", "end_date")):
        if date in positions and time not in positions:
            bare_dates = mostly(DATE_VALUE, heading.values(positions[date]))
            if not (bare_dates and (has_clocks or positions[date] in heading.keys)):
                positions[time] = positions.pop(date)
    return match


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
            # A partition's key yields to a column of the file itself.
            tiers = {n: tier for n, tier in tiers.items() if n not in self.heading.keys} or tiers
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
    raise _roles_in_order_needed(heading, f"{cause} List the roles of its columns in order.")


def _roles_in_order_needed(heading: Heading, cause: str) -> OptionNeededError:
    """Return the error for a table with no usable header, with an example of its own kind."""
    like = f"{cause} With _ for any to skip, that is like"
    if heading.role != TRIPS_ROLE:
        return heading.needs(like, "lon,lat,category")
    columns = [heading.values(position) for position in range(heading.columns)]
    guess, flags = guess_roles(columns)
    if guess and len(flags) > 1:
        return heading.needs(
            f"{cause} Columns {listed(n + 1 for n in flags)} each hold 0 and 1. Write status for "
            "the one that says whether a passenger is aboard, and give --occupied if 0 does. By "
            "their values the others may be",
            guess,
            kind=LOG,
        )
    if guess:
        return heading.needs(f"{cause} By its values they may be", guess, guess)
    is_time = [mostly(TIME_VALUE, values) for values in columns]
    if sum(is_time) == 1 or sum(mostly(DEGREES, values) for values in columns) == 2:
        return heading.needs(like, "vehicle,time,lon,lat,status")
    is_wide = len(columns) > 4 or len(columns) == len(heading.rows) == 4
    if is_wide and not any(is_time) and all(mostly(AMOUNT, values) for values in columns):
        return heading.needs(
            "looks like a matrix with no labels. Put the ids of its zones along its top and down "
            "its side. If each row is a trip instead, list the roles of its columns, as in",
            ",".join(ENDS),
            kind="matrix",
        )
    times, others = iter(("start", "end")), iter((*ZONES, "_" if any(is_time) else "count"))
    example = ",".join(next(times if each else others, "_") for each in is_time)
    return heading.needs(like, example, kind=FLOW_TABLE)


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


def _require_roles(match: Match) -> None:
    heading, kind = match.heading, match.kind
    missing = [role for role in REQUIRED[kind] if role not in match.positions]
    example = ",".join(f"{role}=NAME" for role in missing)
    degrees = [match.shown(n) for n in match.free if mostly(DEGREES, heading.values(n))]
    found = match.listing
    if {"lon", "lat"} & set(missing) and degrees:
        found += f" There are degrees in {listed(degrees)}."
    if kind == LOG and {"lon", "lat"} <= set(missing) and "status" not in match.positions:
        found += f" If each row is a trip, name its {listed(ENDS)}, or its {listed(ZONES)}."
    elif missing == ["time"] and any("category" in roles_of(name) for name in match.names):
        found += " If these are places or check-ins, pass them as --checkins."
    if missing:
        raise heading.needs(
            f"has no column that is plainly the {' or the '.join(missing)}. {found} "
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
