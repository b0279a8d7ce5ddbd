"""The figures that a result has, by name."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from tripshed.core.findings import Findings
from tripshed.plot import change, communities, districts, patterns, traffic, zoning
from tripshed.plot.charts import Catalogue, Panels
from tripshed.plot.maps import Map
from tripshed.plot.public import public

_FIGURES: dict[str, Callable[[Any], Catalogue]] = {
    "communities": communities.figures,
    "patterns": patterns.figures,
    "districts": districts.figures,
    "traffic": traffic.figures,
    "score": zoning.figures,
    "comparison": change.figures,
}


def catalogue(findings: Findings, parts: Mapping[str, Findings]) -> Catalogue:
    """Return the figures by name. A run has those of its parts, such as `patterns-roses`."""
    if findings.kind != "run":
        return _FIGURES[findings.kind](public(findings))
    named: Catalogue = {
        kind if name == "map" else f"{kind}-{name}": partial(_on_streets, make, kind, parts)
        for kind, part in parts.items()
        for name, make in catalogue(part, {}).items()
    }
    return {"map": next(iter(named.values()))} | named if named else {}


def _on_streets(
    make: Callable[[], Map | Panels], kind: str, parts: Mapping[str, Findings]
) -> Map | Panels:
    figure = make()
    if (
        isinstance(figure, Map)
        and figure.streets is None
        and kind != "communities"
        and "communities" in parts
    ):
        roads = catalogue(parts["communities"], {})["map"]()
        if isinstance(roads, Map) and roads.streets:
            return replace(figure, layers=[roads.streets, *figure.layers])
    return figure
