"""The one way through all the rows of an input, whatever its kind."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tripshed.core.workers import Workers
from tripshed.io import ledger as why
from tripshed.io.ledger import Ledger
from tripshed.io.rows import PART_BYTES, Part, Rows, read_rows
from tripshed.io.style import ParseSettings
from tripshed.io.survey import Schema, with_date_order
from tripshed.io.verdict import require_readable, require_sound_rows

PARTS_PER_TASK = 256
# Makes something of a task's batches, given a number that no other task has.
Gather = Callable[[Iterator[Any], int], Any]


def scan(
    survey: Schema,
    read: Callable[[Rows, ParseSettings], Any],
    workers: Workers,
    gather: Gather | None = None,
) -> tuple[list[Any], Ledger]:
    """Read every batch of rows, and stop unless those that are left can stand for the input.

    Returns:
        What `read` made of each batch, or else what `gather` made of each task's; and the ledger.
    """
    sample = Ledger()
    for rows in survey.sample(sample):
        read(rows, survey.style)
    require_readable(survey, sample)
    while True:
        results, ledger = [], Ledger()
        tasks = _grouped(survey.parts)
        for result, entries in workers.stream(_read_parts, tasks, read, survey.style, gather):
            results += result
            ledger.add(entries)
        if not (ledger.rejected[why.AMBIGUOUS_DATE] and ledger.date_orders):
            require_sound_rows(survey, ledger)
            return results, ledger
        # A date beyond the sample has settled the order of day and month.
        survey.style = with_date_order(survey.style, ledger)


def _read_parts(
    read: Callable[[Rows, ParseSettings], Any],
    style: ParseSettings,
    gather: Gather | None,
    parts: Sequence[Part],
) -> tuple[list[Any], Ledger]:
    ledger = Ledger()
    batches = (read(rows, style) for part in parts for rows in read_rows(part, ledger))
    return [gather(batches, parts[0].number)] if gather else list(batches), ledger


def _grouped(parts: Sequence[Part]) -> list[list[Part]]:
    """Let small files share a task."""
    groups: list[list[Part]] = [[]]
    weight = 0
    for part in parts:
        if groups[-1] and (weight + part.weight > PART_BYTES or len(groups[-1]) >= PARTS_PER_TASK):
            groups.append([])
            weight = 0
        groups[-1].append(part)
        weight += part.weight
    return groups
