"""From what the user typed to files on this machine."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from tripshed.core.errors import InputError
from tripshed.core.input_files import remembered_files
from tripshed.reading.files.suffixes import looks_like_data
from tripshed.trips.store import is_trips_file


def paths_at(text: str) -> list[Path]:
    """Return the file or folder of this name, or else all that match it as a glob."""
    text = os.path.expanduser(text)  # noqa: PTH111 (never raises)
    if os.path.isfile(text) or os.path.isdir(text):  # noqa: PTH112, PTH113 (never raise)
        return [Path(text)]
    if os.path.exists(text):  # noqa: PTH110
        raise InputError(f"{text} is a pipe or a device. Save its content to a file first.")
    if "://" in text:
        raise InputError(f"{text} is an address. Download it, and pass the file.")
    # Brackets are far more often part of a folder's name than of a pattern.
    for pattern in (text.replace("[", "[[]"), text):
        if found := sorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207
            return [Path(each) for each in found]
    cause = "matches no file" if re.search(r"[*?]", text) else "does not exist"
    raise InputError(f"{text or 'An empty path'} {cause}. Check the path.")


def local_path(source: str | os.PathLike[str], role: str) -> Path:
    """Return the absolute path of something that exists on this machine."""
    path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111 (never raises)
    if os.fspath(source) and os.path.exists(path):  # noqa: PTH110 (never raises)
        return path
    if "://" in str(source):
        raise InputError(f"{source} is an address. Download it, and pass the file to --{role}.")
    raise InputError(f"{source} does not exist. Check the path given to --{role}.")


def layer_holder(source: str | os.PathLike[str]) -> Path | None:
    """Return the file in a name such as `city.gpkg/streets`, or None for any other name."""
    holder = Path(os.path.expanduser(source)).parent  # noqa: PTH111 (never raises)
    return holder if holder.suffix.lower() in (".gpkg", ".zip") and holder.is_file() else None


def tables_in(folder: Path) -> tuple[list[Path], int]:
    """Return the tables in and below a folder, and the number of other files."""
    if _is_result(folder) and (folder / "trips.parquet").is_file():
        return [folder / "trips.parquet"], 0
    found = []
    for parent, folders, names in os.walk(folder, onerror=_refuse_folder):
        folders[:] = [
            name for name in folders if name[0] != "." and not _is_result(Path(parent, name))
        ]
        found += [Path(parent, name) for name in names]
    tables = [path for path in found if looks_like_data(path.name) and path.is_file()]
    # Trips saved beside the logs that they came from would count twice.
    raw = [path for path in tables if not _is_saved_trips(path)]
    tables = raw or tables
    if not tables:
        raise InputError(
            f"{folder} holds no CSV, text, Parquet, Excel, gzip or zip file. "
            "Name the files themselves if they end otherwise."
        )
    return tables, len(found) - len(tables)


def files_behind(*sources: object) -> tuple[Path, ...]:
    """Return the absolute path of each file that these name, or were read from beforehand."""
    files: list[Path] = []
    for source in sources:
        if isinstance(source, str | os.PathLike):
            files += [Path(os.path.realpath(file)) for file in _files_at(source)]
        elif isinstance(source, list | tuple):
            files += files_behind(*source)
        else:
            files += remembered_files(source)
    return tuple(dict.fromkeys(files))


def common_folder(files: Iterable[Path]) -> Path:
    """Return the deepest folder that holds them all, though some are relative and some not."""
    levels = zip(*(file.parent.parts for file in files), strict=False)
    return Path(*(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)))


def printable(name: str) -> str:
    """Return a file's name as valid Unicode, which on some systems it need not be."""
    return name.encode(errors="replace").decode()


def _files_at(name: str | os.PathLike[str]) -> Iterator[Path]:
    # An area may be a box and no path, and a faulty path is the reader's to report.
    with suppress(InputError):
        for match in paths_at(os.fspath(layer_holder(name) or name)):
            yield from _files_in(match) if os.path.isdir(match) else [match]  # noqa: PTH112


def _files_in(folder: Path) -> Iterator[Path]:
    # Saved trips are an input only where `tables_in` chooses them.
    yield from (path for path in folder.iterdir() if not _is_saved_trips(path))
    # A folder of shapefiles holds no table.
    with suppress(InputError):
        yield from tables_in(folder)[0]


def _is_saved_trips(path: Path) -> bool:
    return path.suffix == ".parquet" and is_trips_file(path)


def _is_result(folder: Path) -> bool:
    return (folder / "summary.json").is_file() and (folder / "report.html").is_file()


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be read ({error.strerror}). Check its permissions.")
