"""Tables as CSV files that Excel opens safely and that read back with their types."""

import codecs
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.csv

# Each column's pandas type, or the categories of a categorical one.
ColumnTypes: TypeAlias = dict[str, str | list[str]]

# A spreadsheet runs text that starts like a formula. An apostrophe in front keeps it text, and
# guarding a leading apostrophe too lets reading undo the guard exactly.
_FORMULA_START = r"^([=+\-@\t\r'])"


def write_table(table: pd.DataFrame, path: Path) -> ColumnTypes:
    """Write UTF-8 with the mark that Excel needs to see it as such, and return the types."""
    types: ColumnTypes = {
        str(name): list(dtype.categories) if isinstance(dtype, pd.CategoricalDtype) else str(dtype)
        for name, dtype in table.dtypes.items()
    }
    columns = [
        _guarded(table[name]) if _is_text(kind) else table[name] for name, kind in types.items()
    ]
    header = _guarded(pd.Series(list(types))).tolist()
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)
        pyarrow.csv.write_csv(pa.table([pa.array(column) for column in columns], header), file)
    return types


def read_table(path: Path, types: ColumnTypes) -> pd.DataFrame:
    """Read what `write_table` wrote."""
    text = [name for name, kind in types.items() if _is_text(kind)]
    with path.open("rb") as file:
        table: pd.DataFrame = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=list(types), skip_rows_after_names=1),
            pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(text, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        ).to_pandas()
    for name in text:
        table[name] = table[name].str.removeprefix("'")
    return table.astype(
        {n: pd.CategoricalDtype(k) if isinstance(k, list) else k for n, k in types.items()}
    )


def _is_text(kind: str | list[str]) -> bool:
    return isinstance(kind, list) or kind in ("str", "string", "object")


def _guarded(text: "pd.Series[str]") -> "pd.Series[str]":
    return text.astype("str").str.replace(_FORMULA_START, r"'\1", regex=True)
