"""An input whose columns are known, to be sampled or read in full."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TypeVar

import numpy as np

from tripshed.core.arrays import Ints
from tripshed.core.progress import log
from tripshed.io.ledger import LINE_BITS, Ledger
from tripshed.io.rows import MappedTable, Part, Rows, parts_of, read_rows
from tripshed.io.sources import Sources
from tripshed.io.style import ParseSettings

R = TypeVar("R")

SAMPLED_FILES, SAMPLE_BYTES = 8, 2**16


@dataclass
class Schema:
    """Everything about an input that is known before its rows are read.

    Attributes:
        sources: Its files and folders.
        tables: The files that have rows, all of one kind.
        style: What holds for all of them.
        notes: Sentences that a reader of the result must see.
    """

    sources: Sources
    tables: list[MappedTable]
    style: ParseSettings
    notes: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        """What kind of table the input is."""
        return self.tables[0].columns.kind

    @property
    def name(self) -> str:
        """What messages call the whole input."""
        others = len(self.tables) - 1
        return self.tables[0].file.name + f" (and {others:,} more)" * (others > 0)

    @cached_property
    def parts(self) -> list[Part]:
        """The parts of every table, numbered."""
        return parts_of(self.tables)

    def note(self, sentence: str) -> None:
        """Tell the user now, and the reader of the result later."""
        log.info("%s", sentence)
        self.notes.append(sentence)

    def sample(self, ledger: Ledger, size_bytes: int = SAMPLE_BYTES) -> Iterator[Rows]:
        """Yield a few rows from the start, the middle and the end of a few files."""
        firsts = [part for part in self.parts if part.start == 0]
        for part in spread(firsts, SAMPLED_FILES):
            text, size = part.table.text, part.table.size
            starts = [0]
            if text is None:
                starts = spread(range(len(size)), 3)
            elif text.splittable and size[0] > 4 * size_bytes:
                starts = [0, size[0] // 2, size[0] - size_bytes]
            for start in starts:
                glimpse = replace(part, start=start, stop=None, block_bytes=size_bytes)
                yield from islice(read_rows(glimpse, ledger), 1)

    def locate(self, places: Ints, ledger: Ledger) -> tuple[Ints, Ints]:
        """Return the number of the part that each place is in, and its line in the file."""
        first_lines = np.ones(len(self.parts), np.int64)
        for number, part in enumerate(self.parts):
            first_lines[number] = (
                first_lines[number - 1] + ledger.lines[number - 1]
                if part.start
                else part.table.layout.skip + 1
            )
        parts = places >> LINE_BITS
        return parts, first_lines[parts] + (places & ((1 << LINE_BITS) - 1))


def spread(items: Sequence[R], count: int) -> list[R]:
    """Return up to so many items, evenly from the first to the last."""
    chosen = np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)
    return [items[number] for number in chosen]


def with_date_order(style: ParseSettings, ledger: Ledger) -> ParseSettings:
    """Settle whether the day or the month comes first, if the dates met so far tell."""
    if style.spelling.day_first is not None or not +ledger.date_orders:
        return style
    day_first = ledger.date_orders[True] > ledger.date_orders[False]
    return replace(style, spelling=replace(style.spelling, day_first=day_first))
