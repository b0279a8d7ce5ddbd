"""The account of a reading: the city that it found, and where every row went."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Floats
from tripshed.core.options import Options
from tripshed.core.progress import log
from tripshed.core.words import counted
from tripshed.reading.accounting.survey import Survey
from tripshed.reading.remedies import spelled
from tripshed.reading.tables.ledger import Ledger
from tripshed.reading.tables.sources import printable
from tripshed.reading.values.localtime import OPEN_SEA, parse_timezone, zone_at
from tripshed.trips.cleaning import distances_m
from tripshed.trips.paths import Paths

SHOWN_MAPPINGS = 5
UNSURE_ENCODINGS = {"gb18030": "GBK (Chinese)", "cp1252": "Windows-1252 (Western)"}


class Reading(NamedTuple):
    """Trips as a reader hands them on, with no ids yet, and what it left out."""

    table: pd.DataFrame
    paths: Paths
    zone: str
    ledger: Ledger
    dropped: Counter[str]
    details: dict[str, Any]


def middle_of(ledger: Ledger) -> tuple[float, float] | None:
    """Return the longitude and latitude that half the points lie on either side of."""
    if not ledger.middles:
        return None
    lon, lat, weights = np.array(ledger.middles).T
    middle = [np.quantile(each, 0.5, weights=weights, method="inverted_cdf") for each in (lon, lat)]
    return float(middle[0]), float(middle[1])


def city_zone(survey: Survey, ledger: Ledger) -> str | None:
    """Return the zone that the user gave, or that of the coordinates, or None with neither."""
    style, middle = survey.style, middle_of(ledger)
    found = zone_at(*middle) if middle else None
    if style.options.timezone is not None:
        given = parse_timezone(style.options.timezone)
        if found and found != given:
            survey.note(f"Times are in {given}, as asked, though the coordinates lie in {found}.")
        return given
    if middle and found and found.startswith(OPEN_SEA):
        lon, lat = middle
        if abs(lon) <= 90 and not zone_at(lat, lon).startswith(OPEN_SEA):
            raise style.needs(
                f"{survey.name} lies around longitude {lon:.2f}, latitude {lat:.2f}, in the open "
                "sea: the two look swapped. If they are not, give the zone with --timezone. "
                "Otherwise exchange them with",
                "columns",
                survey.tables[0].columns.swapped or "lon=NAME,lat=NAME",
            )
    return found


def far_from_city(table: pd.DataFrame, radius_km: float) -> Bools:
    """Mark the trips with an end beyond the radius around the median pick-up."""
    far = np.zeros(len(table), bool)
    if table["origin_lon"].isna().all():
        return far
    middle = [
        np.full(len(table), np.nanquantile(table[name], 0.5, method="lower"))
        for name in ("origin_lon", "origin_lat")
    ]
    for end in ("origin", "dest"):
        lon, lat = (writable(table[f"{end}_{axis}"]) for axis in ("lon", "lat"))
        far |= distances_m(middle[0], middle[1], lon, lat) > radius_km * 1000
    return far


def writable(values: Any) -> Floats:
    """Return a plain array. A read-only one would have each kernel compiled a second time."""
    return np.array(values, np.float64)


def mappings_of(survey: Survey) -> list[dict[str, Any]]:
    """Return each distinct mapping of roles to columns, with the number of files that use it."""
    counts = Counter(tuple(table.columns.names.items()) for table in survey.tables)
    return [{"roles": dict(roles), "files": files} for roles, files in counts.most_common()]


def announce_columns(survey: Survey) -> None:
    """Print the mapping used, so that a wrong one is seen."""
    for mapping in mappings_of(survey)[:SHOWN_MAPPINGS]:
        roles = ", ".join(f"{role}={name}" for role, name in mapping["roles"].items())
        log.info("%s (%s): %s", survey.kind, counted(mapping["files"], "file"), roles)
    encodings = {table.text.encoding for table in survey.tables if table.text}
    for encoding, name in UNSURE_ENCODINGS.items():
        if encoding in encodings and survey.style.options.encoding is None:
            remedy = spelled("encoding", "NAME", survey.style.role)
            survey.note(f"Text is read as {name}. If names look wrong, give {remedy}.")
    if survey.sources.skipped:
        survey.note(f"Files or sheets skipped as empty or not data: {survey.sources.skipped:,}.")


def tally(total_name: str, kept: int, dropped: Counter[str]) -> dict[str, Any]:
    """Return a total with its parts, the reasons by falling count."""
    reasons = sorted((+dropped).items(), key=lambda item: (-item[1], item[0]))
    return {total_name: kept + dropped.total(), "kept": kept, "dropped": dict(reasons)}


def stated(*groups: Options) -> dict[str, Any]:
    """Return the options that have a value, as plain JSON values."""
    values = {name: value for group in groups for name, value in vars(group).items()}
    return {name: _plain(value) for name, value in values.items() if value is not None}


def account_of(survey: Survey, ledger: Ledger, zone: str | None) -> dict[str, Any]:
    """Return what the account of any table has. See `Trips.account` for the keys."""
    return {
        "kind": survey.kind,
        "folders": [printable(folder) for folder in survey.sources.folders],
        "files": len(survey.tables),
        "files_skipped": survey.sources.skipped,
        "columns": mappings_of(survey),
        "rows": tally("read", ledger.kept, ledger.rejected),
        "mended": dict(sorted((+ledger.mended).items())),
        "timezone": zone,
        "options": stated(survey.style.options),
        "notes": survey.notes,
    }


def announce_tally(what: str, counts: dict[str, Any]) -> None:
    """Print how many were kept and why the others were not."""
    dropped = "; ".join(f"{reason}: {count:,}" for reason, count in counts["dropped"].items())
    total = counts["kept"] + sum(counts["dropped"].values())
    log.info(
        "Kept %s of %s %s%s", f"{counts['kept']:,}", f"{total:,}", what, dropped and f" ({dropped})"
    )


def rejected_rows(survey: Survey, ledger: Ledger) -> pd.DataFrame:
    """Return the file, line and reason of the listed rows, in the order of the input."""
    places = np.concatenate([np.empty(0, np.int64), *ledger.places.values()])
    reasons = np.repeat(np.arange(len(ledger.places)), [len(p) for p in ledger.places.values()])
    order = np.argsort(places)
    parts, lines = survey.locate(places[order], ledger)
    files = pd.array([printable(part.table.file.name) for part in survey.parts], "str")
    names = pd.array(list(ledger.places), "str")
    return pd.DataFrame({"file": files[parts], "line": lines, "reason": names[reasons[order]]})


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return ",".join(f"{key}={item or ''}" for key, item in value.items())
    if isinstance(value, list | tuple | set):
        return ",".join(map(str, value))
    return value if type(value) in (int, float, str) else str(value)
