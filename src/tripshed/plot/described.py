"""A figure as both the report and the printed page take it."""

from collections.abc import Callable
from typing import TypeAlias

from tripshed.plot.charts import Panels
from tripshed.plot.maps import Map, State

Described: TypeAlias = Map | Panels
# Figures by name. Each is made only when asked for.
Catalogue: TypeAlias = dict[str, Callable[[], Described]]


def view(make: Callable[[], Map], title: str, state: State) -> Callable[[], Map]:
    """List a map with some of its switches fixed as a figure of its own."""
    return lambda: make().showing(title, state)
