"""The account of a reading: the columns used, and where every row went."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.options import Options
from tripshed.core.progress import log
from tripshed.core.words import counted
from tripshed.io.files import printable
from tripshed.io.ledger import Ledger
from tripshed.io.options import spelled
from tripshed.io.survey import Schema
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


def mappings_of(survey: Schema) -> list[dict[str, Any]]:
    """Return each distinct mapping of roles to columns, with the number of files that use it."""
    counts = Counter(tuple(table.columns.names.items()) for table in survey.tables)
    return [{"roles": dict(roles), "files": files} for roles, files in counts.most_common()]


def announce_columns(survey: Schema) -> None:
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


def account_of(survey: Schema, ledger: Ledger, zone: str | None) -> dict[str, Any]:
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


def rejected_rows(survey: Schema, ledger: Ledger) -> pd.DataFrame:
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
