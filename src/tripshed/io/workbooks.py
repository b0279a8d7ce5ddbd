"""Excel sheets as CSV, so that they go through the same checks as any text."""

import csv
import datetime
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tripshed.core.errors import InputError
from tripshed.io.files import MAX_SHEET_CELLS, require_sane_unpacking

CELL = re.compile(rb'\br="([A-Z]{1,3})(\d+)"')
CHUNK_BYTES = 2**22
EXACT_DIGITS = 15


def sheets_of(path: Path, name: str) -> Iterator[tuple[str, list[list[Any]]]]:
    """Yield the name and the rows of each sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        _require_sane_size(path, name)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for sheet in book.sheet_names:
                cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
                if rows := cells.to_python(skip_empty_area=False):
                    yield sheet, rows
    except CalamineError as error:
        raise InputError(f"{name} cannot be read ({error}). Save it again from Excel.") from None


def write_sheet(rows: Iterable[list[Any]], path: Path) -> None:
    """Write a line for each row, so that line numbers are the sheet's row numbers."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(_text, row) for row in rows)


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        # Excel keeps 15 digits. The exponent shows that a longer id has lost some.
        return str(int(value)) if abs(value) < 10**EXACT_DIGITS else f"{value:.15E}"
    if isinstance(value, datetime.timedelta):
        return str(value) if value.days == 0 else str(value.total_seconds())
    return " ".join(str(value).splitlines())


def _require_sane_size(path: Path, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one far cell can take all the memory there is."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    with zipfile.ZipFile(path) as book:
        unpacked_bytes = sum(each.file_size for each in book.infolist())
        require_sane_unpacking(name, path.stat().st_size, unpacked_bytes)
        for member in book.namelist():
            if "worksheets/" not in member:
                continue
            rows = columns = 0
            with book.open(member) as sheet:
                while chunk := sheet.read(CHUNK_BYTES):
                    cells = CELL.findall(chunk) or [(b"A", b"0")]
                    rows = max(rows, int(cells[-1][1]))
                    for letters in {each[0] for each in cells}:
                        columns = max(columns, xl_cell_to_rowcol(f"{letters.decode()}1")[1] + 1)
                    if rows * columns > MAX_SHEET_CELLS:
                        raise InputError(
                            f"{name} has a sheet of over {MAX_SHEET_CELLS:,} cells, which is the "
                            "limit. Delete its stray cells, or save the table as CSV."
                        )
