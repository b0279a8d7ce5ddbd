"""What a section of the report is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self, TypeAlias

import pandas as pd

from tripshed.plot.charts import Panels
from tripshed.plot.maps import Map, When
from tripshed.plot.palette import Texts
from tripshed.plot.words import TEXT


class Trust(StrEnum):
    """How far a finding can be relied on."""

    SOLID = "solid"
    FAIR = "fair"
    WEAK = "weak"

    @classmethod
    def of(cls, score: float | None, *, fair: float, solid: float) -> Self:
        """Grade a score. One that could not be had is weak."""
        if score is None or not score >= fair:
            return cls("weak")
        return cls("solid" if score >= solid else "fair")


class Statement(NamedTuple):
    """A finding in a plain sentence, how far to trust it, and why."""

    sentence: str
    trust: Trust
    because: str

    def at_most(self, trust: Trust, why: str) -> "Statement":
        """Lower the trust to that of what this rests on, and say why if it was higher."""
        order = list(Trust)
        if order.index(self.trust) >= order.index(trust):
            return self
        return Statement(self.sentence, trust, f"{self.because} {why}")


def trips_used(counts: Mapping[str, int], which: str) -> str:
    """Name the whole that a share is of: "trips", or "the 900 trips on the roads" of 1,000."""
    used = counts["trips_used"]
    return "trips" if used == counts["trips"] else f"the {used:,} trips {which}"


class Column(NamedTuple):
    """A column of a frame, its heading, how its values are written, and what it means."""

    name: str
    heading: str
    form: str = TEXT
    meaning: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """A sortable table. Columns that the frame lacks are left out.

    Attributes:
        link: The link of the map layers whose groups the rows stand for.
        key: The column that holds each row's group.
        colours: The table from group to colour, for a swatch in front of the row.
        when: Beside a map, the options of its switches under which the table shows.
        folded: Start closed, as a matter for specialists.
        wide: Take the width of the page, for long text.
    """

    title: str
    frame: pd.DataFrame
    columns: Sequence[Column]
    caption: str = ""
    link: str = ""
    key: str = ""
    colours: Texts | None = None
    when: When = field(default_factory=dict)
    folded: bool = False
    wide: bool = False


class Atlas(NamedTuple):
    """A map, with the tables that stand beside it."""

    map: Map
    tables: Sequence[Table] = ()


class Folded(NamedTuple):
    """Figures that start closed, under a title."""

    title: str
    figures: Sequence[Panels]


class Heading(NamedTuple):
    """The start of a part of a section."""

    title: str


Block: TypeAlias = Atlas | Panels | Table | Folded | Heading


class Section(NamedTuple):
    """One analysis in the report.

    Attributes:
        method: A few sentences on how the findings were made, with the source.
        thinned: Sentences on what the page leaves out of the saved result.
    """

    method: str
    blocks: Sequence[Block]
    thinned: Sequence[str] = ()
