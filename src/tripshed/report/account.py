"""Where the data came from, what was dropped on the way, and the settings that were used."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from tripshed.core.findings import Findings
from tripshed.core.words import counted
from tripshed.plot.words import COUNT
from tripshed.report.blocks import Column, Table
from tripshed.report.overview import CHAPTERS, selection_in_words

_NAMES = {"checkins": "check-ins", "exclude": "excluded areas", "crs": "coordinates"}
_UNITS = {"m": "m", "km": "km", "s": "s", "kmh": "km/h"}
_IN_TABLES = ("rows", "trips", "mended", "options")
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
    if "results" in summary.get("inputs", {}):
        return _of_periods(summary["sources"])
    trips = inputs.get("trips", {})
    facts = [_input(role, told) for role, told in inputs.items()]
    facts.append(_facts("Rules for reading trips", trips.get("options", {})))
    return Account(
        _sentence(trips),
        list(_ledgers(trips)),
        [each for each in facts if each.values],
        [note for told in inputs.values() for note in told.get("notes", [])],
    )


def parameters(found: Findings) -> Facts:
    """List every setting of an analysis under the name of its option."""
    used = found.summary.get("parameters", {})
    values = {name: _text(value, grouping="") for name, value in used.items()}
    return Facts(CHAPTERS[found.kind].title, values)


def _of_periods(sources: Mapping[str, Any]) -> Account:
    """Sum up the inputs of results that were made apart, each of which has its own account."""
    facts, notes = [], []
    for period, source in sources.items():
        inputs = {role: told for role, told in source["inputs"].items() if told}
        trips = inputs.get("trips", {})
        files = {role: told.get("source") for role, told in inputs.items()}
        values = files | {"trips": _rows_to_trips(trips), "selections": _selections(trips)}
        facts.append(_facts(period, values | {"command": source["command"]}))
        notes += [f"{period}: {note}" for told in inputs.values() for note in told.get("notes", [])]
    return Account("The report of each result accounts for its rows in full.", [], facts, notes)


def _sentence(trips: Mapping[str, Any]) -> str:
    if (outcome := _rows_to_trips(trips)) is None:
        return ""
    return (
        f"{outcome}. Every row and every candidate trip that was dropped is counted here under "
        "its reason."
    )


def _rows_to_trips(trips: Mapping[str, Any]) -> str | None:
    if "rows" not in trips:
        return None
    source = f" in {counted(trips['files'], 'file')}" if trips.get("files") else ""
    return (
        f"{counted(trips['rows']['read'], 'row')} of a {trips['kind']}{source} gave "
        f"{counted(trips['trips']['kept'], 'trip')}"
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


def _input(role: str, told: Mapping[str, Any]) -> Facts:
    elsewhere = ("notes", *(_IN_TABLES if role == "trips" else ()))
    values = {name: value for name, value in told.items() if name not in elsewhere}
    mappings = told.get("columns", [])
    values["columns"] = [
        ", ".join(f"{_words(part)} = {column}" for part, column in each["roles"].items())
        + f" ({counted(each['files'], 'file')})" * (len(mappings) > 1)
        for each in mappings
    ]
    values["selections"] = _selections(told)
    return _facts(_label(role), values)


def _selections(told: Mapping[str, Any]) -> list[str]:
    return [
        f"{selection_in_words(each)}: {each['after']:,} of {each['before']:,} trips"
        for each in told.get("selections", [])
    ]


def _facts(title: str, values: Mapping[str, Any]) -> Facts:
    given = {name: value for name, value in values.items() if value not in (None, [], {})}
    return Facts(title, {_label(name): _text(value) for name, value in given.items()})


def _text(value: Any, grouping: str = ",") -> str:
    if isinstance(value, Mapping):
        parts = [f"{_words(name)}: {_text(inner)}" for name, inner in value.items() if inner]
        return ", ".join(parts) or "none"
    if isinstance(value, list | tuple):
        return "; ".join(map(_text, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return format(value, grouping + ("d" if isinstance(value, int) else ".6g"))
    return "none" if value is None else str(value)


def _words(name: str) -> str:
    return name.replace("_", " ")


def _label(name: str) -> str:
    stem, _, unit = name.rpartition("_")
    text = f"{stem}, {_UNITS[unit]}" if stem and unit in _UNITS else _NAMES.get(name, name)
    return text[:1].upper() + _words(text[1:])
