"""A first look at the input: its files, their columns, and what a sample says of its times."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tripshed.core.arrays import Ints
from tripshed.core.batches import slices
from tripshed.core.errors import InputError, OptionError, OutputError
from tripshed.core.progress import log
from tripshed.core.workers import Workers
from tripshed.reading.geography.datum import parse_crs, parse_datum
from tripshed.reading.options import ReadOptions
from tripshed.reading.remedies import OptionNeededError
from tripshed.reading.tables.columns import ENDS, LOG, Given
from tripshed.reading.tables.ledger import AMBIGUOUS_DATE, LINE_BITS, Ledger
from tripshed.reading.tables.rows import (
    PART_BYTES,
    Part,
    Rows,
    Table,
    open_table,
    parts_of,
    read_rows,
)
from tripshed.reading.tables.sources import Sources, TableFile, is_disk_full
from tripshed.reading.values.cells import read_numbers
from tripshed.reading.values.dates import EPOCH, day_in_name
from tripshed.reading.values.fields import DATE_OF, Style, raw_stamps
from tripshed.reading.values.localtime import parse_timezone
from tripshed.reading.values.times import Shape, Spelling
from tripshed.trips.calendar import parse_date, parse_holidays

R = TypeVar("R")

FILES_PER_TASK = 64
MAX_ZONE_NUMBER = 10_000
SAMPLED_FILES, SAMPLE_BYTES = 8, 2**16


@dataclass
class Survey:
    """Everything about an input that is known before its rows are read.

    Attributes:
        sources: Its files and folders.
        tables: The files that have rows, all of one kind.
        style: What holds for all of them.
        notes: Sentences that a reader of the result must see.
    """

    sources: Sources
    tables: list[Table]
    style: Style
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

    def scan(
        self, task: Callable[..., tuple[R, Ledger]], workers: Workers, *shared: Any
    ) -> tuple[list[R], Ledger]:
        """Run `task(style, *shared, parts)` over all the rows, and add up the ledgers."""
        results, ledger = [], Ledger()
        for result, entries in workers.stream(task, _grouped(self.parts), self.style, *shared):
            results.append(result)
            ledger.add(entries)
        if ledger.rejected[AMBIGUOUS_DATE] and ledger.date_orders:
            # A date beyond the sample has settled the order of day and month.
            self.style = _with_date_order(self.style, ledger)
            return self.scan(task, workers, *shared)
        return results, ledger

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


@contextmanager
def scratch_folder(workers: Workers) -> Iterator[Path]:
    """Lend a folder for unpacked files and spilled fixes, and explain if its disk fills up."""
    with workers.scratch() as folder:
        try:
            yield folder
        except OSError as error:
            if not is_disk_full(error):
                raise
            raise OutputError(
                f"The disk of the temporary folder {folder.parent} is full. Reading needs about "
                "60 bytes there for each fix. Free some space, or name another with --scratch-dir."
            ) from None


def check_options(options: ReadOptions) -> None:
    """Refuse a value that means nothing before any file is opened."""
    Given.parse(options.columns)
    Spelling.declared(options.time_format)
    parse_holidays(options.holidays)
    parse_datum(options.datum)
    for value, parse in (
        (options.crs, parse_crs),
        (options.timezone, parse_timezone),
        (options.date, parse_date),
    ):
        if value is not None:
            parse(value)
    try:
        "".encode(codecs.lookup(options.encoding or "utf-8").name)
    except (LookupError, ValueError):
        raise OptionError(
            f"--encoding takes a name such as gbk, utf-16 or cp1252, not {options.encoding!r}."
        ) from None


def survey_sources(sources: Sources, workers: Workers) -> Survey:
    """Map the columns of every file, and settle from a sample how times are written."""
    options, files = sources.options, sources.files
    if workers.cluster and files:
        workers.cluster.check_reaches(files[0].path)
    given = Given.parse(options.columns)
    groups = [files[rows] for rows in slices(len(files), FILES_PER_TASK)]
    opened = workers.map(_open_tables, groups, given, options.encoding, sources.role)
    tables = _of_one_kind(files, [table for group in opened for table in group], given)
    style = Style(options, sources.role, Spelling.declared(options.time_format))
    survey = Survey(sources, tables, style)
    sources.skipped += len(files) - len(tables)
    _require_datum(survey)
    _require_coordinates(survey)
    survey.style = _with_time_style(survey)
    return survey


def spread(items: Sequence[R], count: int) -> list[R]:
    """Return up to so many items, evenly from the first to the last."""
    chosen = np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)
    return [items[number] for number in chosen]


def _open_tables(
    given: Given, encoding: str | None, role: str, files: Sequence[TableFile]
) -> list[Table | InputError | None]:
    tables: list[Table | InputError | None] = []
    for file in files:
        try:
            tables.append(open_table(file, given, encoding, role))
        except InputError as error:
            if not file.is_sheet:
                raise
            tables.append(error)
    return tables


def _of_one_kind(
    files: Sequence[TableFile], opened: Sequence[Table | InputError | None], given: Given
) -> list[Table]:
    """Leave out empty files, and the sheets of notes in a workbook that also has data."""
    tables = [each for each in opened if isinstance(each, Table)]
    readable = {table.file.original for table in tables}
    for file, each in zip(files, opened, strict=True):
        if isinstance(each, InputError) and file.original not in readable:
            raise each
    if not tables:
        name = files[0].name if files else "The workbook"
        others = f", nor have the {len(files) - 1:,} other files" * (len(files) > 1)
        raise InputError(f"{name} has no rows of data{others}. Export it again.")
    first = tables[0]
    headed = [table for table in tables if table.layout.header]
    for table in tables:
        if _sort(table) != _sort(first):
            raise InputError(
                f"{first.file.name} is a {_sort(first)} and {table.file.name} is a "
                f"{_sort(table)}. Pass files of one kind."
            )
    for table in headed if given.in_order else ():
        if table.layout.header != headed[0].layout.header:
            raise OptionNeededError(
                f"{headed[0].file.name} and {table.file.name} have different headers, so roles by "
                "position cannot fit both. Give them by name, as in --columns status=Load.",
                "columns",
            )
    return tables


def _sort(table: Table) -> str:
    return table.columns.kind + " of zones" * ("origin_zone" in table.columns.positions)


def _require_datum(survey: Survey) -> None:
    """A header that names a Chinese datum settles nothing silently, but it is not ignored."""
    for table in survey.tables if survey.style.options.datum is None else ():
        for role, name in table.columns.names.items():
            hint = name.lower().replace("-", "")
            if role.endswith("lon") and ("gcj" in hint or "bd09" in hint):
                cause = f"{table.file.name} has the column {name}. Declare its datum with"
                raise survey.style.needs(cause, "datum", "gcj02" if "gcj" in hint else "bd09", True)


def _require_coordinates(survey: Survey) -> None:
    """Small whole numbers could pass for degrees, but are zones under the wrong heading."""
    names = survey.tables[0].columns.names
    if survey.style.options.crs is not None or not names.keys() >= set(ENDS):
        return
    sample = [rows.values for rows in survey.sample(Ledger())]
    ends = [read_numbers(values[role])[0] for values in sample for role in ENDS if role in values]
    numbers = np.concatenate([np.empty(0), *ends])
    numbers = numbers[np.isfinite(numbers) & (numbers != 0)]
    if len(numbers) and np.isin(numbers, np.arange(MAX_ZONE_NUMBER)).all():
        raise survey.style.needs(
            f"{survey.name} has small whole numbers for coordinates, which look like zone numbers. "
            "If they are, pass the zones' polygons with --zones, and name the two columns, as in",
            "columns",
            f"origin_zone={names['origin_lon']},dest_zone={names['dest_lon']}".replace(
                "=column ", "="
            ),
        )


def _with_time_style(survey: Survey) -> Style:
    style, ledger, shapes = survey.style, Ledger(), Counter[int]()
    for rows in survey.sample(ledger):
        for role in DATE_OF.keys() & rows.values.keys():
            stamps = raw_stamps(rows, role, style.spelling)
            if role != "end":
                shapes.update(dict(enumerate(np.bincount(stamps.shape).tolist())))
    style = _with_date_order(style, ledger)
    with_clock = shapes[Shape.LOCAL] + shapes[Shape.UTC]
    with_date = with_clock + shapes[Shape.DATE] + shapes[Shape.AMBIGUOUS]
    if style.options.date is not None:
        style = replace(style, day=(parse_date(style.options.date) - EPOCH).days)
    elif shapes[Shape.CLOCK] > with_date:
        days = {day_in_name(table.file.original) for table in survey.tables}
        named = len(days) > 1 and None not in days
        style = replace(style, day=None if named else 0, named_days=named)
        if named:
            survey.note("The times have no date, so each file's day is taken from its name.")
    if shapes[Shape.DATE] > with_clock + shapes[Shape.CLOCK]:
        style = replace(style, dates_only=True)
        if survey.kind == LOG:
            cause = f"{survey.name} has dates but no times of day. Name their column with"
            raise style.needs(cause, "columns", "time=NAME")
    return style


def _with_date_order(style: Style, ledger: Ledger) -> Style:
    if style.spelling.day_first is not None or not +ledger.date_orders:
        return style
    day_first = ledger.date_orders[True] > ledger.date_orders[False]
    return replace(style, spelling=replace(style.spelling, day_first=day_first))


def _grouped(parts: Sequence[Part]) -> list[list[Part]]:
    """Let small files share a task."""
    groups: list[list[Part]] = [[]]
    weight = 0
    for part in parts:
        if groups[-1] and (
            weight + part.weight > PART_BYTES or len(groups[-1]) >= 4 * FILES_PER_TASK
        ):
            groups.append([])
            weight = 0
        groups[-1].append(part)
        weight += part.weight
    return groups
