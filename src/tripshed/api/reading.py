"""Reading trips, inspecting inputs, and checking a place to write."""

from pathlib import Path
from typing import Any

from tripshed.api.arguments import InspectArguments, ReadTripsArguments
from tripshed.api.options import declared_for
from tripshed.api.trip_inputs import TripInputs
from tripshed.core.options import takes
from tripshed.core.sources import FileName, TripSource
from tripshed.io.files import files_behind
from tripshed.io.inspection import Inspection, inspect_file
from tripshed.io.options import ReadOptions
from tripshed.results.folder import check_target
from tripshed.results.trips_file import check_trips_target
from tripshed.trips.trips import Trips


@takes(ReadTripsArguments)
def read_trips(source: TripSource, **given: Any) -> Trips:
    """Read GPS logs or trip tables, clean them and cut them into trips.

    Args:
        source: A file, folder or pattern, a list of them, a saved `trips.parquet`, or a pandas,
            Polars, Arrow or GeoPandas table.

    Returns:
        The selected trips, with an account of every row that was dropped.

    Example:
        >>> trips = ts.read_trips("logs", min_distance_m=500)
        >>> bool(trips.table["distance_m"].min() >= 500)
        True
    """
    return TripInputs(source, given).trips


def check_output(folder: str | Path, *inputs: Any, overwrite: bool = False) -> None:
    """Refuse now, and not after the work, a folder where saving would fail or replace an input."""
    check_target(Path(folder).expanduser(), overwrite=overwrite, inputs=files_behind(inputs))


def check_trips_output(file: str | Path, *inputs: Any, overwrite: bool = False) -> None:
    """Do the same for a file of trips."""
    check_trips_target(Path(file).expanduser(), overwrite=overwrite, inputs=files_behind(inputs))


@takes(InspectArguments)
def inspect(path: FileName, **given: Any) -> Inspection:
    """Tell, within seconds at any size, what a file is taken to be and which options it needs.

    Args:
        path: A file or folder of any input.

    Returns:
        What was found. Printing it gives a short description.

    Example:
        >>> "GPS log" in str(ts.inspect("logs"))
        True
    """
    return inspect_file(path, ReadOptions.among(given | declared_for("trips", given)))
