"""Reading trips, inspecting inputs, and checking a place to write."""

from pathlib import Path
from typing import Any

from tripshed.api.options import READING, declared_for
from tripshed.api.trip_inputs import TripInputs
from tripshed.core.options import takes
from tripshed.io.files import files_behind
from tripshed.io.inspection import Inspection, inspect_file
from tripshed.io.options import ReadOptions
from tripshed.results.folder import check_target
from tripshed.results.trips_file import check_trips_target
from tripshed.trips.trips import Trips


@takes(*READING)
def read_trips(source: Any, **options: Any) -> Trips:
    """Read GPS logs or trip tables, clean them and cut them into trips.

    Args:
        source: A file, folder or pattern, a list of them, a saved `trips.parquet`, or a pandas,
            Polars, Arrow or GeoPandas table.
        **options: What the files cannot say of themselves, the limits of a trip, and a selection.
    """
    return TripInputs(source, options).trips


def check_output(folder: str | Path, *inputs: Any, overwrite: bool = False) -> None:
    """Refuse now, and not after the work, a folder where saving would fail or replace an input."""
    check_target(Path(folder).expanduser(), overwrite=overwrite, inputs=files_behind(inputs))


def check_trips_output(file: str | Path, *inputs: Any, overwrite: bool = False) -> None:
    """Do the same for a file of trips."""
    check_trips_target(Path(file).expanduser(), overwrite=overwrite, inputs=files_behind(inputs))


@takes(ReadOptions)
def inspect(path: str | Path, **options: Any) -> Inspection:
    """Tell, within seconds at any size, what a file is taken to be and which options it needs."""
    return inspect_file(path, ReadOptions.among(options | declared_for("trips", options)))
