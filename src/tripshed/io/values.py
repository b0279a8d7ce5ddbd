"""Numbers, labels, coordinates and status codes from columns of any type."""

import math
import re
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tripshed.core.antimeridian import MAX_LON, longitudes_near
from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.io import account as why
from tripshed.io.account import MAX_STATUS_CODES, Faults
from tripshed.io.columns import LAT_LON, Columns, Given
from tripshed.io.coordinates import parse_crs, to_wgs84
from tripshed.io.headers import roles_of
from tripshed.io.options import OptionNeededError
from tripshed.trips.calendar import items_in

if TYPE_CHECKING:
    from tripshed.io.tables import ParseSettings, Rows

# Spreadsheets guard text with a leading apostrophe or as ="007"; joined files keep their marks.
PADDING = " \t\0\"'\u00a0\u3000\ufeff\u200b"
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
GROUPED = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
EUROPEAN = r"^[-+]?[1-9]\d{0,2}(([ '’]\d{3})+(,\d+)?|(\.\d{3})+,\d+)$"
PAIR = r"^(?:SRID=\d+;)?[A-Za-z (\[]*(-?[\d.]+)[, ]+(-?[\d.]+)[-\d. )\]]*$"
DOTTED_THOUSANDS = r"^\s*[1-9]\d{0,2}\.\d{3}\s*$"
# Most trips take more seconds, and cover more metres, than this.
LEAST_USUAL_MEASURE = 30
ROUNDED = r"^\d(\.\d+)?[eE]\+\d+$"


class Labels(NamedTuple):
    """A column of names: row `i` has `names[codes[i]]`, and the last name is null for blanks."""

    codes: Ints
    names: pa.Array

    def where(self, flags: pa.Array) -> Bools:
        """Spread a test of the distinct names over the rows."""
        flagged: Bools = np.asarray(flags.fill_null(False))
        if np.count_nonzero(flagged) == 1:
            return np.asarray(self.codes == int(flagged.argmax()))
        return flagged[self.codes] if flagged.any() else np.zeros(len(self.codes), bool)

    @property
    def blank(self) -> Bools:
        """The rows that have no name."""
        return self.where(self.names.is_null())

    @property
    def garbled(self) -> Bools:
        """The rows whose name has bytes that the encoding has no letter for."""
        return self.where(pc.match_substring(self.names, "\ufffd"))

    @property
    def rounded(self) -> Bools:
        """The rows where a spreadsheet or a float has turned a long id into 1.38E+10."""
        return self.where(pc.match_substring_regex(self.names, ROUNDED))

    def to_text(self) -> pa.Array:
        """Return each row's name."""
        return self.names.take(self.codes)


def try_cast(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Cast every value, or return None. A failure is slow, so a few values are tried first."""
    try:
        values.slice(0, 16).cast(kind)
        return values.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def as_text(values: pa.Array) -> pa.Array:
    """Return any column as text with no padding, and null where it is blank."""
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values.cast(pa.float64()))
        values = try_cast(values, pa.int64()) if _is_exact(values) else values
    text = try_cast(values, pa.string())
    if text is None:
        text = pa.array([value and value.hex() for value in values.tolist()], pa.string())
    text = pc.utf8_trim(pc.replace_substring_regex(text, '^="', ""), PADDING)
    return pc.if_else(pc.equal(text, ""), None, text)


def matches(text: pa.Array, pattern: str) -> Bools:
    """Tell which values a regular expression finds."""
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def read_numbers(values: pa.Array, *, grouped: bool = False) -> tuple[Floats, Bools]:
    """Return the numbers, with NaN for the rest, and which of the rest are not just blank.

    A lone comma is a decimal comma, unless `grouped` says that `1,234` is the likelier kind.
    """
    if pa.types.is_integer(values.type):
        values = values.cast(pa.float64(), safe=False)
    numbers = try_cast(values, pa.float64())
    if numbers is not None:
        return numbers.to_numpy(zero_copy_only=False), np.zeros(len(values), bool)
    plain = (
        matches(values, NUMBER) if pa.types.is_string(values.type) else np.zeros(len(values), bool)
    )
    result, unreadable = np.full(len(values), np.nan), ~plain
    if plain.any():
        result[plain] = values.filter(plain).cast(pa.float64())
    text = _respelled(as_text(values.filter(~plain)), grouped)
    readable = matches(text, NUMBER)
    result[~plain] = pc.if_else(readable, text, None).cast(pa.float64()).to_numpy(False)
    unreadable[~plain] = ~readable & np.asarray(text.is_valid())
    return result, unreadable


def with_thousands(measures: Floats, dotted: Bools) -> Floats:
    """Read trips' seconds or metres such as `1.560` as thousands, where decimals make no sense."""
    measures = np.where(np.isfinite(measures), measures, np.nan)
    # A spreadsheet or pandas has made 1.56 of it.
    dotted = dotted | ((measures > 1) & (measures % 1 > 0) & (measures == measures.round(3)))
    others = measures[~dotted & np.isfinite(measures)]
    small = dotted.any() and np.median(measures[dotted]) < LEAST_USUAL_MEASURE
    if small and ((others % 1 == 0) & (others < 1000)).all():
        return np.where(dotted, np.round(measures * 1000), measures)
    return measures


def split_points(values: pa.Array) -> list[pa.Array]:
    """Return the two numbers of each `POINT (x y)` or `x,y`, and "?" for any other value."""
    text = as_text(values)
    text = pc.if_else(pc.match_substring_regex(text, PAIR), text, "?")
    return [pc.replace_substring_regex(text, PAIR, part) for part in (r"\1", r"\2")]


def read_labels(values: pa.Array) -> Labels:
    """Read names or ids as text, so that `007` is not `7`. But `7.0`, as pandas writes it, is."""
    encoded = values.dictionary_encode()
    if pa.types.is_integer(values.type):
        names = encoded.dictionary.cast(pa.string())
    else:
        names = pc.utf8_normalize(as_text(encoded.dictionary), "NFC")
        names = pc.replace_substring_regex(names, r"^(\d+)\.0$", r"\1")
    codes = encoded.indices.fill_null(len(names)).to_numpy()
    return Labels(codes, pa.concat_arrays([names, pa.nulls(1, pa.string())]))


def _is_exact(values: pa.Array) -> bool:
    """Tell whether floats are all whole numbers that have lost no digit."""
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**53))
    return bool(pc.all(whole).as_py())


def _respelled(text: pa.Array, grouped: bool) -> pa.Array:
    """Rewrite numbers as other languages, keyboards and spreadsheets have them."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
        text = pc.utf8_rtrim(text, "°")
    european = matches(text, EUROPEAN)
    if european.any():
        text = pc.if_else(european, pc.replace_substring_regex(text, "[ .'’]", ""), text)
    thousands = matches(text, GROUPED)
    if not grouped:
        thousands = thousands & matches(text, r",.*[,.]")
    return pc.if_else(
        thousands, pc.replace_substring(text, ",", ""), pc.replace_substring(text, ",", ".")
    )


# No city lies south of this, but New York does with its coordinates exchanged.
SOUTHERNMOST_LAT = -60
# A system is used somewhat beyond the area that it was made for.
CRS_MARGIN_DEGREES = 3
SAMPLED_POINTS = 500


def read_position(
    rows: "Rows", roles: tuple[str, str], settings: "ParseSettings"
) -> tuple[Floats, Floats, Faults]:
    """Read a pair of coordinate columns as WGS84 degrees."""
    columns, values = rows.table.columns, [rows.values[role] for role in roles]
    if columns.positions[roles[0]] == columns.positions[roles[1]]:
        values = split_points(values[0])[:: -1 if columns.lat_first else 1]
    (x, bad_x), (y, bad_y) = map(read_numbers, values)
    converted = rows.table.file.in_degrees and columns.names[roles[0]].startswith("geometry")
    lon, lat, faults = to_degrees(rows, x, y, settings, columns.swapped, converted)
    unreadable = {why.BAD_POSITION: bad_x | bad_y}
    rows.faults(roles[1] if bad_y.any() and not bad_x.any() else roles[0], unreadable)
    return lon, lat, {**unreadable, **rows.faults(roles[0], faults)}


def to_degrees(
    rows: "Rows", x: Floats, y: Floats, settings: "ParseSettings", swap: str, converted: bool
) -> tuple[Floats, Floats, Faults]:
    """Bring points to WGS84 and find those that are nowhere.

    `swap` is the `--columns` that would exchange the two, if any, and `converted` says that
    `--crs` and `--datum` have been applied already.
    """
    blank, zero = np.isnan(x) | np.isnan(y), (x == 0) & (y == 0)
    given = np.flatnonzero(np.isfinite(x) & np.isfinite(y) & ~zero)
    sampled = given[:: len(given) // SAMPLED_POINTS + 1]
    lon, lat = x, y
    if not converted and (settings.options.crs is not None or settings.options.datum):
        lon, lat = np.full((2, len(x)), np.nan)
        with np.errstate(all="ignore"):
            lon[given], lat[given] = to_wgs84(
                x[given], y[given], crs=settings.options.crs, datum=settings.options.datum
            )
    by_antimeridian = len(sampled) and np.median(np.abs(lon[sampled])) > 360 - MAX_LON
    inside = (np.abs(lon) <= (MAX_LON if by_antimeridian else 180)) & (np.abs(lat) <= 90)
    if len(sampled):
        crs = None if converted else settings.options.crs
        if crs is None or not parse_crs(crs).is_projected:
            _require_order(rows, x[sampled], y[sampled], settings, swap)
        if crs is not None:
            _require_fitting_crs(
                rows, (x[sampled], y[sampled]), lon[sampled], lat[sampled], settings
            )
    if len(usable := sampled[inside[sampled]]):
        # The mean of two middle longitudes could lie on the other side of the world.
        middle_lon = longitudes_near(np.quantile(lon[usable], [0.5], method="lower"), 0)[0]
        middle = float(middle_lon), float(np.median(lat[usable]))
        rows.ledger.middles.append((*middle, len(given)))
    faults = {
        why.NO_POSITION: blank,
        why.ZERO_POSITION: zero,
        why.OUT_OF_RANGE: ~inside & ~blank & ~zero,
    }
    return lon, lat, faults


def swap_needed(
    found: str, columns: Columns, swap: str, settings: "ParseSettings"
) -> OptionNeededError:
    """Return the error that follows what was found with the way to exchange the coordinates."""
    if not swap:
        return OptionNeededError(f"{found} Write each point with its longitude first.")
    if Given.parse(settings.options.columns).in_order and LAT_LON in swap:
        return OptionNeededError(f"{found} Call their column {LAT_LON} in --columns.", "columns")
    if columns.names.get("lon", "").startswith("column ") and LAT_LON not in swap:
        return OptionNeededError(f"{found} Exchange lon and lat in --columns.", "columns")
    return settings.needs(f"{found} Exchange them with", "columns", swap)


def _require_order(
    rows: "Rows", x: Floats, y: Floats, settings: "ParseSettings", swap: str
) -> None:
    swapped = (np.abs(x) <= 90) & (np.abs(y) <= 180) & ((y > 90) | (y < SOUTHERNMOST_LAT))
    if swapped.mean() < 0.9:
        return
    found = (
        f"{rows.table.file.name} has longitude {x[swapped][0]:.2f}, latitude {y[swapped][0]:.2f}, "
        "where no city is: the two look swapped."
    )
    raise swap_needed(found, rows.table.columns, swap, settings)


def _require_fitting_crs(
    rows: "Rows", given: tuple[Floats, Floats], lon: Floats, lat: Floats, settings: "ParseSettings"
) -> None:
    system = parse_crs(settings.options.crs)
    in_degrees = (np.abs(given) <= 180).all(axis=0)
    fits = ~in_degrees if system.is_projected else in_degrees
    if (area := system.area_of_use) and area.west < area.east:
        fits &= np.abs(lon - np.clip(lon, area.west, area.east)) <= CRS_MARGIN_DEGREES
        fits &= np.abs(lat - np.clip(lat, area.south, area.north)) <= CRS_MARGIN_DEGREES
    if not fits.any():
        raise OptionNeededError(
            f"{rows.table.file.name} has x {given[0][0]:.10g}, y {given[1][0]:.10g}, which lies "
            f"outside the area of {system.name}. Check --crs, and that x is the easting and y the "
            "northing: if they are swapped, say which is which with "
            "`--columns lon=NAME,lat=NAME`.",
            "crs",
        )


OCCUPIED_WORDS = (
    "occupied hired busy loaded engaged full pob 重车 重 载客 载人 有客 已载客 重载 載客 重車"
)
VACANT_WORDS = (
    "vacant empty free available idle unoccupied forhire 空车 空 空载 空驶 无客 未载客 空車"
)
WORDS = dict.fromkeys(OCCUPIED_WORDS.split(), True) | dict.fromkeys(VACANT_WORDS.split(), False)
FLAGS = dict.fromkeys(["true", "t", "yes", "y", "是"], "1")
FLAGS |= dict.fromkeys(["false", "f", "no", "n", "否"], "0")


def read_status(rows: "Rows", settings: "ParseSettings") -> tuple[Bools, Faults]:
    """Mark the occupied rows, and count the codes met."""
    labels = read_labels(rows.values["status"])
    given = settings.options.occupied
    occupied = set(map(status_code, items_in([] if given is None else given)))
    header = rows.table.columns.names["status"]
    trusted = "vacant" not in roles_of(header) and not _reverses_flags(header)
    codes = [name and status_code(name) for name in labels.names.tolist()]
    meanings = [code and _is_occupied(code, occupied, trust_flags=trusted) for code in codes]
    counts = np.bincount(labels.codes, minlength=len(codes))
    for number in np.argsort(-counts)[:MAX_STATUS_CODES]:
        if codes[number]:
            rows.ledger.statuses[codes[number]] += int(counts[number])
    faults = {
        why.NO_STATUS: labels.where(pa.array([not code for code in codes])),
        why.UNKNOWN_STATUS: labels.where(pa.array([each is None for each in meanings])),
    }
    aboard = labels.where(pa.array([each is True for each in meanings]))
    return aboard, rows.faults("status", faults)


def status_code(value: object) -> str:
    """Spell a status so that `1`, `1.0`, `01` and `True` are one code."""
    text = "".join(str(value).casefold().replace("_", "").split())
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return FLAGS.get(text, text)
    return str(int(number)) if math.isfinite(number) and number.is_integer() else text


def _reverses_flags(header: str) -> bool:
    """Tell whether a header's legend, as in `status (0=hired, 1=free)`, has 1 for vacant."""
    legend = re.split(r"[(（\[]", header.casefold(), maxsplit=1)[1:]
    words = re.findall("|".join(sorted(WORDS, key=len, reverse=True)), "".join(legend))
    pairs = zip(re.findall(r"\d", "".join(legend)), words, strict=False)
    return any(WORDS[word] == (code == "0") for code, word in pairs if code in "01")


def _is_occupied(code: str, occupied: Collection[str], *, trust_flags: bool) -> bool | None:
    """Tell what a status code means, or None if that is not known.

    In a column that is named for vacancy, `trust_flags` is false: 1 could mean either.
    """
    if occupied:
        return code in occupied
    return code == "1" if code in ("0", "1") and trust_flags else WORDS.get(code)
