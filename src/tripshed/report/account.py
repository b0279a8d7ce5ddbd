"""Where the data came from, what was dropped on the way, and the settings that were used."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from tripshed.core.findings import Findings
from tripshed.figures.words import COUNT, counted
from tripshed.report.blocks import Column, Table
from tripshed.report.chapters import chapter
from tripshed.report.overview import selection_in_words

_NAMES = {"checkins": "check-ins", "exclude": "excluded areas", "crs": "coordinates"}
_UNITS = {"m": "m", "km": "km", "s": "s", "kmh": "km/h"}
_LEDGER = (Column("what", ""), Column("count", "Count", COUNT), Column("share", "Share", "{:.2%}"))


class Facts(NamedTuple):
    """Values by label, under a title."""

    title: str
    values: dict[str, str]


class Account(NamedTuple):
    """The data-quality account: a sentence, tables of what became of the rows, and each input."""

    sentence: str
    ledgers: list[Table]
    inputs: list[Facts]
    notes: list[str]


def describe(summary: Mapping[str, Any]) -> Account:
    """Lay out the accounts of a result's inputs."""
    inputs = {role: told for role, told in summary.get("inputs", {}).items() if told}
    trips = inputs.get("trips", {})
    shown_above = ("rows", "trips", "mended", "notes", "options", "read_with")
    facts = [
        Facts(
            _label(role),
            _flat(told, shown_above if role == "trips" else ("notes",)),
        )
        for role, told in inputs.items()
    ]
    facts.append(Facts("Rules for reading trips", _flat(trips.get("options", {}))))
    return Account(
        _sentence(trips),
        list(_ledgers(trips)),
        [each for each in facts if each.values],
        [note for told in inputs.values() for note in told.get("notes", [])],
    )


def parameters(found: Findings) -> Facts:
    """List every setting of an analysis under the name of its option."""
    used = found.summary.get("parameters", {})
    return Facts(chapter(found.kind).TITLE, {name: _text(value) for name, value in used.items()})


def _sentence(trips: Mapping[str, Any]) -> str:
    if "rows" not in trips:
        return ""
    source = f" in {counted(trips['files'], 'file')}" if trips.get("files") else ""
    return (
        f"{counted(trips['rows']['read'], 'row')} of a {trips['kind']}{source} gave "
        f"{counted(trips['trips']['kept'], 'trip')}. Every row and every candidate trip that was "
        "dropped is counted here under its reason."
    )


def _ledgers(trips: Mapping[str, Any]) -> Iterator[Table]:
    for name, title, whole in (("rows", "Rows", "read"), ("trips", "Trips", "candidates")):
        if told := trips.get(name):
            dropped = {f"Dropped: {_words(why)}": n for why, n in told["dropped"].items() if n}
            counts = {whole.capitalize(): told[whole], **dropped, "Kept": told["kept"]}
            frame = pd.DataFrame(list(counts.items()), columns=["what", "count"])
            yield Table(title, frame.assign(share=frame["count"] / max(told[whole], 1)), _LEDGER)
    if mended := [(_label(what), n) for what, n in trips.get("mended", {}).items() if n]:
        yield Table("Mended without loss", pd.DataFrame(mended, columns=["what", "count"]), _LEDGER)


def _flat(told: Mapping[str, Any], without: tuple[str, ...] = ()) -> dict[str, str]:
    values = {name: value for name, value in told.items() if name not in without}
    if "columns" in values:
        values["columns"] = [
            ", ".join(f"{_words(role)} = {column}" for role, column in each["roles"].items())
            + f" ({counted(each['files'], 'file')})" * (len(told["columns"]) > 1)
            for each in told["columns"]
        ]
    if "selections" in values:
        values["selections"] = [
            f"{selection_in_words(each)}: {each['after']:,} of {each['before']:,} trips"
            for each in values["selections"]
        ]
    return {
        _label(name): _text(value) for name, value in values.items() if value not in (None, [], {})
    }


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        parts = [f"{_words(name)}: {_text(inner)}" for name, inner in value.items() if inner]
        return ", ".join(parts) or "none"
    if isinstance(value, list | tuple):
        return "; ".join(map(_text, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"
    return "none" if value is None else str(value)


def _words(name: str) -> str:
    return name.replace("_", " ")


def _label(name: str) -> str:
    stem, _, unit = name.rpartition("_")
    text = f"{stem}, {_UNITS[unit]}" if stem and unit in _UNITS else _NAMES.get(name, name)
    return text[:1].upper() + _words(text[1:])
