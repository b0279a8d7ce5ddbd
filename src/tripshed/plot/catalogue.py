"""The figures that a result has, by name."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from tripshed.core.findings import Findings
from tripshed.plot import change, communities, demand, districts, patterns, traffic, zoning
from tripshed.plot.charts import Catalogue, Panels
from tripshed.plot.maps import Map
from tripshed.plot.names import with_place_names
from tripshed.plot.public import public

_FIGURES: dict[str, Callable[[Any], Catalogue]] = {
    "overview": demand.figures,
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
        shown = public(findings)
        figures = _FIGURES[findings.kind](shown)
        return {name: partial(_with_names, make, shown) for name, make in figures.items()}
    named: Catalogue = {
        kind if name == "map" else f"{kind}-{name}": partial(_on_streets, make, kind, parts)
        for kind, part in parts.items()
        for name, make in catalogue(part, {}).items()
    }
    main = next((named[kind] for kind in parts if kind != "overview" and kind in named), None)
    return {"map": main} | named if main else named


def _with_names(make: Callable[[], Map | Panels], found: Findings) -> Map | Panels:
    figure = make()
    return with_place_names(figure, found.place_names) if isinstance(figure, Map) else figure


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
