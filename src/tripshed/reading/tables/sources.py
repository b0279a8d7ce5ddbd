"""From whatever the user points at to a list of text and Parquet files."""

import bz2
import errno
import glob
import gzip
import lzma
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

import pyarrow as pa

from tripshed.core.errors import InputError
from tripshed.reading.options import ReadOptions
from tripshed.reading.remedies import TRIPS_ROLE
from tripshed.reading.tables import frames, workbooks
from tripshed.reading.tables.limits import require_sane_unpacking
from tripshed.trips.store import is_trips_file

PACKED = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
PACKED_SUFFIXES = (".gz", ".bz2", ".xz")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
LAYER_SUFFIXES = (".shp", ".gpkg", ".geojson", ".json", ".geoparquet")
TEXT_SUFFIXES = ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".log")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, *PACKED_SUFFIXES, *WORKBOOK_SUFFIXES, ".zip", ".parquet", ".pq")
NOT_DATA = re.compile(r"[._]|~\$|readme|licen[cs]e|.*rejected\.csv$", re.IGNORECASE)
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
GLANCED_MEMBERS, GLANCED_ROWS, GLANCED_BYTES = 8, 50_000, 2**21


@dataclass(frozen=True)
class TableFile:
    """A text or Parquet file on disk.

    Attributes:
        name: What messages call it.
        path: Where workers find it, which is the scratch folder for what had to be converted.
        is_parquet: Whether it is Parquet, not text.
        original: The path that its name and folder come from, which may name a vehicle.
        is_sheet: Whether it is one of several sheets, which need not all be data.
        in_degrees: Whether its geometry has been brought to WGS84 already.
        encoding: The encoding of text that was written here.
    """

    name: str
    path: Path
    is_parquet: bool
    original: PurePosixPath
    is_sheet: bool = False
    in_degrees: bool = False
    encoding: str | None = None


@dataclass
class Sources:
    """The files found so far, the folders they lie in, and how many others were passed over.

    With `glance`, only the beginning of each archive and workbook is unpacked, and `glanced`
    tells whether that left anything out.
    """

    scratch: Path
    options: ReadOptions
    role: str
    glance: bool = False
    files: list[TableFile] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    skipped: int = 0
    glanced: bool = False
    _made: int = 0

    def add(self, source: Any) -> None:
        """Add a file, folder, glob or table in memory, or a list of them."""
        items = list(source) if isinstance(source, list | tuple | set | Iterator) else [source]
        if not items:
            raise InputError("No input was given. Name a file, a folder or a table.")
        paths: dict[Path, Path] = {}
        loose = []
        for number, item in enumerate(items, start=1):
            if not isinstance(item, str | os.PathLike):
                self._add_frame(item, "the table" if len(items) == 1 else f"table {number}")
                continue
            for path in _matches(os.fspath(item)):
                inside = self._files_in(path) if path.is_dir() else [path]
                paths |= {each.resolve(): each for each in inside}
                if path.is_dir() and path == Path(item):
                    self.folders.append(str(path))
                else:
                    loose.append(path.parent.parts)
        if loose:
            # The folders below the common one could be named for vehicles.
            levels = takewhile(lambda names: len(set(names)) == 1, zip(*loose, strict=False))
            self.folders.append(str(Path(*(names[0] for names in levels))))
        for resolved, path in sorted(paths.items()):
            self._add_file(str(path), resolved, PurePosixPath(path.absolute().as_posix()))

    def _files_in(self, folder: Path) -> list[Path]:
        if _is_result(folder) and (folder / "trips.parquet").is_file():
            return [folder / "trips.parquet"]
        if self.role != TRIPS_ROLE and holds_layer(listing := os.listdir(folder)):  # noqa: PTH208
            return [folder / name for name in listing if holds_layer([name])]
        found = []
        for parent, folders, names in os.walk(folder, onerror=_refuse_folder):
            folders[:] = [
                name for name in folders if name[0] != "." and not _is_result(Path(parent, name))
            ]
            found += [Path(parent, name) for name in names]
        tables = [path for path in found if _looks_like_data(path.name) and path.is_file()]
        # Trips saved beside the logs that they came from would count twice.
        raw = [path for path in tables if not (path.suffix == ".parquet" and is_trips_file(path))]
        tables = raw or tables
        if not tables:
            raise InputError(
                f"{folder} holds no CSV, text, Parquet, Excel, gzip or zip file. "
                "Name the files themselves if they end otherwise."
            )
        self.skipped += len(found) - len(tables)
        return tables

    def _add_file(self, name: str, path: Path, original: PurePosixPath) -> None:
        suffix = original.suffix.lower()
        with damage_reported(name):
            with path.open("rb") as file:
                magic = file.read(4)
            is_parquet = magic == b"PAR1"
            if suffix in LAYER_SUFFIXES or (is_parquet and frames.needs_gis_reader(path)):
                self._add_frame(frames.read_gis(path, is_parquet), name, original)
            elif suffix in WORKBOOK_SUFFIXES and magic[:2] in (b"PK", b"\xd0\xcf"):
                self._add_workbook(name, path, original)
            elif magic[:3] == b"PK\x03" or magic == b"PK\x05\x06":
                self._add_archive(name, path, original)
            else:
                self.files.append(TableFile(name, path, is_parquet, original))

    def _add_frame(self, frame: Any, name: str, original: PurePosixPath | None = None) -> None:
        path = self._new_path()
        in_degrees = frames.write_frame(frame, path, name, self.options, self.role)
        original = original or PurePosixPath(name.removeprefix("the "))
        self.files.append(TableFile(name, path, True, original, in_degrees=in_degrees))

    def _add_workbook(self, name: str, path: Path, original: PurePosixPath) -> None:
        sheets = {}
        for sheet, rows in workbooks.sheets_of(path, name):
            sheets[sheet] = self._new_path()
            self.glanced |= self.glance and len(rows) > GLANCED_ROWS
            workbooks.write_sheet(rows[: GLANCED_ROWS if self.glance else None], sheets[sheet])
        several = len(sheets) > 1
        for sheet, text in sheets.items():
            label = f"{name}, sheet {sheet}" if several else name
            self.files.append(
                TableFile(label, text, False, original, is_sheet=several, encoding="utf-8")
            )

    def _add_archive(self, name: str, path: Path, original: PurePosixPath) -> None:
        if path.is_relative_to(self.scratch) and name.lower().count(".zip") > 2:
            raise InputError(f"{name} lies three zip files deep. Unpack it first.")
        with zipfile.ZipFile(path) as archive:
            members = sorted(
                (each for each in archive.infolist() if not each.is_dir()),
                key=lambda each: each.filename,
            )
            tables = [each for each in members if _looks_like_data(Path(each.filename).name)]
            if holds_layer(archive.namelist()):
                self._add_frame(path, name, original)
                return
            if not tables or any(each.flag_bits & 1 for each in tables):
                raise InputError(f"{name} holds no table, or needs a password. Unpack it first.")
            require_sane_unpacking(
                name, path.stat().st_size, sum(each.file_size for each in tables)
            )
            self.skipped += len(members) - len(tables)
            largest = max(each.file_size for each in tables)
            self.glanced |= self.glance and (
                len(tables) > GLANCED_MEMBERS or largest > GLANCED_BYTES
            )
            for member in tables[: GLANCED_MEMBERS if self.glance else None]:
                inner = original.with_suffix("") / member.filename.replace("\\", "/")
                unpacked = self._new_path()
                with archive.open(member) as packed, unpacked.open("wb") as file:
                    if self.glance and inner.suffix.lower() in TEXT_SUFFIXES:
                        file.write(packed.read(GLANCED_BYTES) + packed.readline(GLANCED_BYTES))
                    else:
                        shutil.copyfileobj(packed, file)
                self._add_file(f"{name}/{member.filename}", unpacked, inner)

    def _new_path(self) -> Path:
        self._made += 1
        return self.scratch / f"input-{self._made}"


@contextmanager
def opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Open a text file: return its text, unpacked on the way if need be, and the file itself."""
    with path.open("rb") as file:
        magic = file.peek(8)
        opener: Any = next((PACKED[start] for start in PACKED if magic.startswith(start)), None)
        if opener is None:
            yield file, file
        else:
            with opener(file) as stream:
                yield cast(IO[bytes], stream), file


@contextmanager
def damage_reported(name: str) -> Iterator[None]:
    """Turn the failure to read or unpack a file into an `InputError`."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{name} is not in that --encoding ({error}). Name another.") from None
    except (*DAMAGE, NotImplementedError) as error:
        if isinstance(error, MemoryError) or is_disk_full(error):
            raise
        raise InputError(
            f"{name} cannot be read ({error}). Copy or export it again, or leave it out."
        ) from None


def printable(name: str) -> str:
    """Return a file's name as valid Unicode, which on some systems it need not be."""
    return name.encode(errors="replace").decode()


def holds_layer(names: Iterable[str]) -> bool:
    """Tell whether a folder or zip with these files is a GIS layer, not a set of tables."""
    suffixes = {PurePosixPath(name).suffix.lower() for name in names}
    return bool(suffixes & {".shp", ".gpkg", ".geojson"}) and not suffixes & {".csv", ".gz"}


def is_disk_full(error: BaseException) -> bool:
    """Tell whether an error came of writing to the scratch folder, not of the input."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def _matches(text: str) -> list[Path]:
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


def _looks_like_data(name: str) -> bool:
    suffix = PurePosixPath(name).suffix.lower()
    numbered = re.fullmatch(r"\.[\d_-]+", suffix)
    return not NOT_DATA.match(name) and bool(numbered or suffix in TABLE_SUFFIXES)


def _is_result(folder: Path) -> bool:
    return (folder / "summary.json").is_file() and (folder / "report.html").is_file()


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be read ({error.strerror}). Check its permissions.")
