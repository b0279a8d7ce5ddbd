"""Trips saved on their own, with the rejected rows beside them."""

import codecs
from collections.abc import Iterable
from pathlib import Path

from tripshed.core.errors import OutputError
from tripshed.core.sources import FileName
from tripshed.results.atomic import check_writable, whole_file
from tripshed.results.folder import check_not_inputs, write_table
from tripshed.trips.store import is_trips_file, write_trips
from tripshed.trips.trips import Trips

_REJECTED_HEADER = codecs.BOM_UTF8 + b'"file","line","reason"\n'


def save_trips(trips: Trips, path: FileName, *, overwrite: bool = False) -> None:
    """Write trips as GeoParquet, whole or not at all.

    Args:
        trips: The trips, as `read_trips` returns them.
        path: The file, `NAME.parquet`. Rejected input rows go beside it in `NAME.rejected.csv`.
        overwrite: Replace earlier saved trips. Other files are never replaced.

    Example:
        >>> weekend = ts.read_trips("trips.parquet", days="weekend")
        >>> ts.save_trips(weekend, "weekend.parquet")
        >>> len(ts.read_trips("weekend.parquet")) == len(weekend)
        True
    """
    path = Path(path).expanduser()
    check_trips_target(path, overwrite=overwrite, inputs=trips.input_files)
    earlier = [file for file in (path, _rejected(path)) if file.exists()]
    with whole_file(path, earlier) as draft:
        write_trips(trips, draft)
        if len(trips.rejected):
            write_table(trips.rejected, _rejected(draft))


def check_trips_target(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that trips cannot be saved to."""
    if path.suffix.lower() != ".parquet":
        raise OutputError(
            f"Trips are saved as Parquet, so the name must end in .parquet, not {path}."
        )
    check_not_inputs([path], inputs)
    for file, ours in ((path, is_trips_file), (_rejected(path), _is_rejected_file)):
        if file.exists() and not (file.is_file() and ours(file)):
            raise OutputError(
                f"{file} was not written by tripshed, which will not replace it. "
                "Choose another name."
            )
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists. Replace it with `--overwrite`, or choose another.")
    check_writable(path)


def _rejected(path: Path) -> Path:
    return path.with_suffix(".rejected.csv")


def _is_rejected_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_REJECTED_HEADER)) == _REJECTED_HEADER
