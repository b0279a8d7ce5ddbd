"""The names and weights that users give to several sources of trips."""

import math
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from tripshed.core.errors import InputError, OptionError
from tripshed.core.words import listed
from tripshed.io.files import paths_at
from tripshed.trips.calendar import items_in

# A name becomes that of a folder under `--by source`.
_NAME = r"\w[\w-]{0,39}"
_NAMED_PATH = re.compile(f"({_NAME})=(.+)")


def named_sources(source: Any) -> dict[str, Any] | None:
    """Return the input of each name in a mapping or in `NAME=PATH`s, or None if none is named."""
    if isinstance(source, Mapping):
        named = {str(name): each for name, each in source.items()}
    else:
        items = source if isinstance(source, list | tuple) else [source]
        pairs = [_name_and_path(item) for item in items]
        if not any(pairs):
            return None
        if None in pairs:
            raise OptionError("Name every input or none, as in cabs=logs bikes=bikes.csv.")
        named = {}
        for name, path in filter(None, pairs):
            named.setdefault(name, []).append(path)
    odd = [name for name in named if not re.fullmatch(_NAME, name)]
    if odd or not named or len({name.casefold() for name in named}) < len(named):
        raise OptionError(
            "Sources need distinct names of up to 40 letters, digits and hyphens, such as cabs and "
            f"bikes, not {listed(map(repr, odd or named)) or 'none'}."
        )
    return named


def _name_and_path(item: object) -> tuple[str, str] | None:
    found = _NAMED_PATH.fullmatch(item) if isinstance(item, str) else None
    if found is None:
        return None
    # The folders of a partitioned table have such names too.
    with suppress(InputError):
        paths_at(os.fspath(found[0]))
        return None
    return found[1], found[2]


def parse_weights(given: object, names: Collection[str]) -> dict[str, float]:
    """Return the weights in `cabs=1,bikes=0.5` or a mapping."""
    if given is None:
        return {}
    if not names:
        raise OptionError("--weights needs named inputs, as in cabs=logs bikes=bikes.csv.")
    pairs = given.items() if isinstance(given, Mapping) else None
    weights = {}
    for name, value in pairs or (str(item).partition("=")[::2] for item in items_in(given)):
        try:
            weights[str(name).strip()] = weight = float(value)
        except (ValueError, TypeError):
            weight = math.nan
        if str(name).strip() not in names or not 1e-6 <= weight <= 1e6:
            raise OptionError(
                f"--weights takes a positive number for any of {listed(names)}, as in "
                f"`--weights {next(iter(names))}=0.5`, not {name}={value}."
            )
    return weights
