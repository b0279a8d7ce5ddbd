"""Which column of a zone layer holds the numbers that trips use."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tripshed.core.arrays import Ints
from tripshed.core.errors import InputError

_ID_NAMES = re.compile(r"location_?id|zone_?(id|no)|taz(_?(id|no))?|(交通)?小区编号", re.I)
# GIS programs add these as row numbers, which fit zone numbers by accident.
_ROW_NUMBERS = re.compile(r"objectid(_\d+)?|(ogc_)?fid|gid|cartodb_id", re.I)
# A column that knows this share of what the best one knows could be the right one too.
_RIVAL_SHARE = 0.9


def zone_keys(values: "pd.Series[Any]") -> "pd.Series[str]":
    """Spell ids alike however they were stored: 7, 7.0, "7" and " 007" are one zone."""
    text = values.astype("str").str.strip()
    return text.str.replace(r"^0*(\d+)(\.0*)?$", r"\1", regex=True).where(text != "")


def column_by_name(attributes: pd.DataFrame, declared: str | None, name: str) -> str | None:
    """Return the column that the user declared, or the only one that is plainly a zone id."""
    if declared is None:
        plain = [
            column
            for column in filter(_ID_NAMES.fullmatch, attributes.columns)
            if attributes[column].nunique() > len(attributes) / 2
        ]
        return plain[0] if len(plain) == 1 else None
    for column in attributes.columns:
        if column.lower() == declared.lower():
            return column
    raise InputError(
        f"There is no column {declared} among {name}. "
        f"Give --zone-id one of: {', '.join(attributes.columns) or 'none, as there are none'}."
    )


def column_by_values(attributes: pd.DataFrame, keys: "pd.Series[str]", name: str) -> str:
    """Return the column that holds the trips' distinct zone keys, unless that is in doubt."""
    keys = keys.dropna()
    known = {column: keys.isin(zone_keys(attributes[column])).sum() for column in attributes}
    enough = max(_RIVAL_SHARE * max(known.values(), default=0), 1)
    fitting = [str(column) for column in known if known[column] >= enough]
    if not fitting:
        raise InputError(
            f"No column of {name} holds the trips' zones, such as {', '.join(keys.head(3))}. "
            "Pass --zones the polygons that these trips refer to."
        )
    fitting = [column for column in fitting if not _ROW_NUMBERS.fullmatch(column)] or fitting
    distinct = [column for column in fitting if zone_keys(attributes[column]).dropna().is_unique]
    readings = {rows_of(keys, attributes[column]).tobytes() for column in distinct}
    if len(readings) != 1 or distinct != fitting:
        raise InputError(
            f"The trips' zones could be the {' or the '.join(fitting)} of {name}. "
            f"Say which column they are, as in --zone-id {fitting[0]}."
        )
    return fitting[0]


def rows_of(keys: "pd.Series[str]", ids: "pd.Series[Any]") -> Ints:
    """Return the position of each key among distinct ids, -1 where it is not there."""
    rows = {key: row for row, key in enumerate(zone_keys(ids)) if isinstance(key, str)}
    return np.array([rows.get(key, -1) for key in keys], np.int64)
