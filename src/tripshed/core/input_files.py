"""The files that something in memory was read from, so that saving never replaces them.

Their paths are absolute and can name vehicles, so they stay out of accounts and saved files.
"""

from pathlib import Path

import pandas as pd

# The field of trips, networks and results, and the key in the `attrs` of a table.
INPUT_FILES = "input_files"


def remembered_files(held: object) -> tuple[Path, ...]:
    """Return the files behind trips, roads, zones, polygons or a result; none for anything else."""
    if isinstance(held, pd.DataFrame | pd.Series):
        return tuple(map(Path, held.attrs.get(INPUT_FILES, ())))
    return tuple(getattr(held, INPUT_FILES, ()))
