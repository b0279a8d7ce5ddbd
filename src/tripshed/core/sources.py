"""The types of what users pass as inputs, described without importing their libraries."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeGuard


class DataFrame(Protocol):
    """A pandas, GeoPandas, Polars or Arrow table."""

    @property
    def columns(self) -> Any:
        """The columns, or their names."""


class Shape(Protocol):
    """A Shapely geometry, GeoSeries or GeoDataFrame."""

    @property
    def __geo_interface__(self) -> Any: ...


class StreetGraph(Protocol):
    """An OSMnx street graph."""

    @property
    def edges(self) -> Any:
        """The streets."""


class AlreadyRead(Protocol):
    """Trips, roads or zones, as tripshed's readers return them."""

    @property
    def account(self) -> Any:
        """What was read, kept and dropped."""


class Analysed(Protocol):
    """A result, as an analysis or `load` returns it."""

    @property
    def summary(self) -> Any:
        """Its parameters, counts and scores."""


FileName: TypeAlias = str | os.PathLike[str]
TableSource: TypeAlias = FileName | DataFrame | Sequence[FileName | DataFrame]
TripSource: TypeAlias = TableSource | AlreadyRead | Mapping[str, TableSource | AlreadyRead]
LayerSource: TypeAlias = FileName | Shape | DataFrame
NetworkSource: TypeAlias = LayerSource | StreetGraph | AlreadyRead
_Zoning: TypeAlias = LayerSource | AlreadyRead | Analysed
_ChosenZoning: TypeAlias = _Zoning | tuple[_Zoning, str | int]
ZoningSource: TypeAlias = _Zoning | Sequence[_ChosenZoning] | Mapping[str, _ChosenZoning]


def is_path(value: object) -> TypeGuard[FileName]:
    """Tell a name on disk from a table in memory."""
    return isinstance(value, str | os.PathLike)
