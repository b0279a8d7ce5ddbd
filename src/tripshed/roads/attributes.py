"""What a layer's columns say of each road: its directions, class, name and speed limit."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools
from tripshed.core.errors import InputError

FORWARD, BOTH, BACKWARD = 1, 0, -1
YES = ("1", "t", "true", "y", "yes", "是")
_NO = ("0", "f", "false", "n", "no", "否")

# Codes that give a direction whatever their column is called.
_DIRECTION_CODES = {
    **dict.fromkeys(("ft", "f", "forward", "with", "顺向", "正向"), FORWARD),
    **dict.fromkeys(("tf", "t", "backward", "reverse", "against", "-1", "逆向", "反向"), BACKWARD),
    **dict.fromkeys(("b", "both", "n", "no", "0", "reversible", "alternating", "双向"), BOTH),
}
_ONE_WAY_FLAGS = _DIRECTION_CODES | dict.fromkeys(YES, FORWARD) | dict.fromkeys(_NO, BOTH)
_TWO_WAY_FLAGS = dict.fromkeys(YES, BOTH) | dict.fromkeys(_NO, FORWARD)

# Column names are matched in lower case, with only their letters and digits.
_ONE_WAY = r"(is)?(one|1)way\w*|directed|dirflag|单[行向]\w*"
_TWO_WAY = r"(is)?(two|2)way\w*|bidirect\w*|双向"
_DIRECTION = r"(traf\w*|trav\w*|flow)?dir(ection\w*)?(of)?(trav\w*)?|(通行)?方向"
_CLASS = (
    "highway",
    "fclass",
    r"(road|func\w*|street|st)?class(code)?|frc|(road|link|facility)type|道路(等级|类型)",
)
_NAME = ("name", r"(full|road|rd|street|st)(st)?name?|street|道路名称?|路名|名称")
_REF = (r"ref|route(no|num\w*)|roadn(o|um\w*)",)
_SPEED = (
    r"maxspeed\w*",
    r"(posted)?(speed|spd)lim\w*|posted(speed|spd)\w*|限速\w*",
    r"speed[km]\w*",
)
_NODE_IDS = (("u", "v"), ("fromnode(id?)?", "tonode(id?)?"))

_KPH = {"mph": 1.609344, "knots": 1.852, "ms": 3.6, "kph": 1.0, "kmh": 1.0}
# OpenStreetMap takes these to be one-way unless they are tagged otherwise.
_IMPLIED_ONE_WAY = {"highway": ("motorway",), "junction": ("roundabout", "circular")}
# A table of nodes and links has a row for each direction if this share have an opposite row.
_MIN_OPPOSED_SHARE = 0.2
# OpenStreetMap has a few misspelt tags in any city. They are read as two-way.
_MAX_UNKNOWN_SHARE = 0.02


class Directions(NamedTuple):
    """Whether each row may be driven as drawn and against it, and what said so."""

    forward: Bools
    backward: Bools
    stated_by: str | None
    notes: list[str]


def read_directions(table: pd.DataFrame, oneway: str | None, *, directed: bool) -> Directions:
    """Find which ways each row may be driven. Rows that do not say are two-way.

    Args:
        table: The attributes of the lines.
        oneway: As for `read_roads`.
        directed: Each row is known to be one direction of a road, as in a directed graph.
    """
    notes: list[str] = []
    # A directed graph with no edge back and no word of one-way streets is only drawn as directed.
    directed = directed and ("oneway" in table or _has_row_per_direction(table))
    stated_by, codes = None, pd.Series(BOTH, table.index)
    if oneway is not None:
        if oneway.lower() != "none":
            stated_by, codes = _declared_codes(table, oneway)
    elif not directed and (found := _found_codes(table, notes)):
        stated_by, codes = found
    elif directed or _has_row_per_direction(table):
        stated_by, codes = "a row for each direction", pd.Series(FORWARD, table.index)
    forward, backward = (codes != BACKWARD).to_numpy(), (codes != FORWARD).to_numpy()
    return Directions(forward, backward, stated_by, [] if stated_by else notes)


def _found_codes(table: pd.DataFrame, notes: list[str]) -> "tuple[str, pd.Series[Any]] | None":
    """Return the first column that clearly gives directions, and note those that do not."""
    for column in _columns(table, _ONE_WAY, _TWO_WAY, _DIRECTION):
        codes = _decode(table, column, is_flag=not re.fullmatch(_DIRECTION, _plain(column)))
        if codes is not None:
            return column, codes
        if not as_words(table[column]).dropna().str.fullmatch("[nsew]{1,2}b?").all():
            notes.append(f"All roads are taken as two-way. {_unclear(table, column)}")
    return None


def _declared_codes(table: pd.DataFrame, oneway: str) -> "tuple[str, pd.Series[Any]]":
    name, _, values = (oneway, "", "") if oneway in table else oneway.partition(":")
    column = next(iter(_columns(table, re.escape(_plain(name)))), None)
    if column is None:
        raise InputError(
            f"The roads have no column {name}. "
            f"Give `oneway` one of: {', '.join(table.columns) or 'none'}."
        )
    if values:
        given = dict(zip(as_words(pd.Series(values.split(","))), (FORWARD, BACKWARD), strict=False))
        words = as_words(table[column])
        if words.isin(given).any():
            return column, words.map(given, na_action="ignore").fillna(BOTH)
    elif (codes := _decode(table, column, is_flag=True)) is not None:
        return column, codes
    raise InputError(_unclear(table, column))


def _unclear(table: pd.DataFrame, column: str) -> str:
    values = ", ".join(table[column].dropna().astype("str").value_counts().index[:6])
    return (
        f"The roads' column {column} holds {values}, and which of these are one-way is not clear. "
        f'Give read_roads oneway="{column}:A,B", where A is the value for traffic that runs as '
        "the line is drawn, and B for traffic against it."
    )


def _decode(table: pd.DataFrame, column: str, *, is_flag: bool) -> "pd.Series[Any] | None":
    """Return each row's direction code, or None if the column's values leave it in doubt."""
    words = as_words(table[column])
    seen = set(words.dropna())
    if re.fullmatch(_TWO_WAY, _plain(column)):
        meanings = _TWO_WAY_FLAGS
    elif seen & {"b", "both", "ft", "tf", "forward", "双向"} or "fclass" in table:
        meanings = _ONE_WAY_FLAGS | _DIRECTION_CODES
    elif seen & {"t", "f"} and seen <= {"t", "f"}:
        return None  # True and false, or to and from.
    elif is_flag or "-1" in seen:
        meanings = _ONE_WAY_FLAGS
    else:
        return None
    codes = words.map(meanings, na_action="ignore").astype(float)
    if (codes.isna() & words.notna()).sum() > _MAX_UNKNOWN_SHARE * len(table):
        return None
    for tag, values in _IMPLIED_ONE_WAY.items():
        if tag in table:
            codes = codes.mask(words.isna() & table[tag].isin(values), FORWARD)
    return codes.fillna(BOTH)


def node_id_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns of each line's first and last node, as in OSMnx and GMNS, if any."""
    pairs = (_columns(table, *names) for names in _NODE_IDS)
    return next((pair for pair in pairs if len(pair) == 2), [])


def _has_row_per_direction(table: pd.DataFrame) -> bool:
    if not (columns := node_id_columns(table)):
        return False
    links = pd.MultiIndex.from_frame(table[columns])
    return bool(links.isin(links.swaplevel()).mean() >= _MIN_OPPOSED_SHARE)


def read_descriptions(table: pd.DataFrame) -> pd.DataFrame:
    """Return each row's `road_class`, `name`, `ref` and `speed_limit_kph`, blank if not stated."""
    patterns = {"road_class": _CLASS, "name": _NAME, "ref": _REF}
    texts = {name: _first_text(table, _columns(table, *each)) for name, each in patterns.items()}
    return pd.DataFrame(texts).assign(speed_limit_kph=_speed_limits_kph(table))


def _first_text(table: pd.DataFrame, columns: list[str]) -> "pd.Series[str]":
    """Return the first column as text. Of a list, as OSMnx gives merged ways, take the first."""
    if not columns:
        return pd.Series(np.nan, table.index, dtype="str")
    text = table[columns[0]].astype("str")
    text = text.str.replace(r"""^\[(?:'([^']*)'|"([^"]*)").*\]$""", r"\1\2", regex=True)
    text = text.str.replace(";.*", "", regex=True).str.strip()
    return text.where(text != "")


def _speed_limits_kph(table: pd.DataFrame) -> "pd.Series[float]":
    """Read the unit from the value, or else from the column's name, or else take km/h."""
    columns = _columns(table, *_SPEED)
    if not columns:
        return pd.Series(np.nan, table.index)
    name = _plain(columns[0])
    usual = next((factor for unit, factor in _KPH.items() if name.endswith(unit)), 1.0)
    codes, distinct = pd.factorize(_first_text(table, columns), use_na_sentinel=False)
    text = pd.Series(distinct, dtype="str").str.lower().str.replace("/", "")
    parts = text.str.extract(rf"^(\d+\.?\d*)\s*({'|'.join(_KPH)})?")
    kph = parts[0].astype(float) * parts[1].map(_KPH).astype(float).fillna(usual)
    return pd.Series(kph.where(kph > 0).to_numpy()[codes], table.index)


def as_words(values: "pd.Series[Any]") -> "pd.Series[str]":
    """Spell codes alike however they were stored: " Yes" is "yes", and 1.0 is "1"."""
    text = values.astype("str").str.strip().str.lower().str.removesuffix(".0")
    return text.where(text != "")


def _columns(table: pd.DataFrame, *patterns: str) -> list[str]:
    """Return the columns whose names fit, those of the first pattern first."""
    return [name for each in patterns for name in table.columns if re.fullmatch(each, _plain(name))]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
