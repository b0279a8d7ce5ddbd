"""The figures that a result has, by name."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TypeAlias

from tripshed.core.findings import Findings
from tripshed.figures.charts import Panels
from tripshed.figures.maps import Map

# Each is made only when asked for.
Catalogue: TypeAlias = dict[str, Callable[[], Map | Panels]]

# For each kind of findings, the name of its module here and of its module in the report.
MODULES = {
    "communities": "communities",
    "patterns": "patterns",
    "districts": "districts",
    "comparison": "change.chapter",
}


def catalogue(findings: Findings, parts: Mapping[str, Findings]) -> Catalogue:
    """List the figures. A run has those of its parts: `patterns`, `patterns-roses` and so on."""
    if findings.kind != "run":
        module = import_module(f"tripshed.figures.{MODULES[findings.kind]}")
        own: Catalogue = module.figures(findings)
        return own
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
    if isinstance(figure, Map) and kind != "communities" and "communities" in parts:
        roads = catalogue(parts["communities"], {})["map"]()
        if isinstance(roads, Map) and roads.streets:
            return replace(figure, layers=[roads.streets, *figure.layers])
    return figure
