"""Turn files, folders, archives, workbooks and tables in memory into text and Parquet files."""

import csv
import datetime
import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from tripshed.core.errors import InputError
from tripshed.core.projection import WGS84
from tripshed.io.files import (
    LAYER_SUFFIXES,
    MAX_SHEET_CELLS,
    TEXT_SUFFIXES,
    WORKBOOK_SUFFIXES,
    common_folder,
    damage_reported,
    holds_layer,
    looks_like_data,
    paths_at,
    require_sane_unpacking,
    tables_in,
)
from tripshed.io.gpx import is_gpx, read_gpx
from tripshed.io.headers import POINT_COLUMNS, zone_key
from tripshed.io.options import TRIPS_ROLE, ReadOptions
from tripshed.trips.trips import PANDAS_ATTRS, SOURCE_DATUM

ROWS_PER_GROUP = 250_000


def needs_gis_reader(path: Path) -> bool:
    """Tell GeoParquet from plain Parquet, and from lines in WGS84, which are read as they are."""
    with path.open("rb") as file:
        described = (pq.read_metadata(file).metadata or {}).get(b"geo")
    if not described:
        return False
    try:
        geo = json.loads(described)
        column = geo["columns"][geo["primary_column"]]
        code = (column.get("crs") or {}).get("id", {}).get("code") if "crs" in column else WGS84
        # An empty list of types means that any may occur.
        stated = geo["primary_column"], column.get("geometry_types"), column["encoding"]
        lines = stated == ("geometry", ["LineString"], "WKB")
    except (ValueError, KeyError, TypeError, AttributeError):
        return False
    return not (lines and code in (WGS84, "CRS84"))


def source_datum(path: Path) -> str | None:
    """Return the datum that a Parquet file's trips were first read in, if pandas has kept it."""
    with path.open("rb") as file, suppress(pa.ArrowException, OSError, ValueError, KeyError):
        datum: str | None = json.loads((pq.read_schema(file).metadata or {})[PANDAS_ATTRS])[
            SOURCE_DATUM
        ]
        return datum
    return None


def read_gis(path: Path, is_parquet: bool) -> Any:
    """Return what `write_frame` takes for a GIS file."""
    if not is_parquet:
        return path
    import geopandas as gpd

    with path.open("rb") as file:
        return gpd.read_parquet(file)


def write_frame(frame: Any, path: Path, name: str, options: ReadOptions, role: str) -> bool:
    """Write a pandas, GeoPandas, Polars or Arrow table, or the GIS file at a path.

    Returns whether it has a geometry, which is then in WGS84.
    """
    datum = frame.attrs.get(SOURCE_DATUM) if isinstance(frame, pd.DataFrame) else None
    if datum:
        options = replace(options, crs=None, datum=options.datum if datum == "wgs84" else None)
    has_geometry = isinstance(frame, Path) or _has_shapes(frame)
    if has_geometry:
        frame = _flattened(frame, name, options, role)
    if isinstance(frame, pd.DataFrame):
        table = _from_pandas(frame)
    elif hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pd.Series):
        table = pa.table(frame)
    elif hasattr(frame, "collect"):
        table = pa.table(frame.collect())
    else:
        raise InputError(
            f"A {type(frame).__name__} cannot be read as {role}. Pass a path, or a pandas, "
            "GeoPandas, Polars or Arrow table."
        )
    plain = [_storable(column) for column in table.columns]
    with path.open("wb") as file:
        pq.write_table(
            pa.table(
                plain,
                names=table.column_names,
                metadata={PANDAS_ATTRS: json.dumps({SOURCE_DATUM: datum})},
            ),
            file,
            ROWS_PER_GROUP,
            use_dictionary=False,
            compression="none",
            write_statistics=False,
        )
    return has_geometry


def _has_shapes(frame: Any) -> bool:
    column = getattr(type(frame), "active_geometry_name", None) and frame.active_geometry_name
    return bool(column) and column in frame and not frame.geometry.isna().all()


def _flattened(source: Any, name: str, options: ReadOptions, role: str) -> pd.DataFrame:
    """Replace points by two columns and lines by WKB; a polygon stands for a point within it."""
    from tripshed.io.gis_files import Wanted, read_gis_file
    from tripshed.io.layers import read_layer

    if isinstance(source, Path):
        source = read_gis_file(source, Wanted(role, None, options.encoding))
    # Rows with no shape stay in the table, to be counted where all other rows are.
    bare = source[[source.geometry.name]].assign(row=np.arange(len(source)))
    bare.attrs["source"] = name
    layer = read_layer(bare, crs=options.crs, datum=options.datum, role=role)
    shapes = np.full(len(source), None, object)
    shapes[layer["row"].to_numpy()] = layer.geometry.to_numpy()
    table = pd.DataFrame(source.drop(columns=source.geometry.name))
    if (shapely.get_dimensions(shapes) == 1).any():
        return table.assign(geometry=shapely.to_wkb(shapes))
    points = shapely.point_on_surface(shapes)
    coordinates = shapely.get_x(points), shapely.get_y(points)
    return table.assign(**dict(zip(POINT_COLUMNS, coordinates, strict=True)))


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    """Convert column by column, with the index levels that are named, times or a matrix's."""
    columns: list[tuple[Any, Any]] = list(frame.items())
    for number, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(number)
        is_matrix = 1 < len(level) <= 2 * frame.shape[1] and level.isin(frame.columns).mean() > 0.5
        if level.dtype.kind == "M" or is_matrix if name is None else name not in frame:
            columns.append(("index" if name is None else name, level.to_series()))
    arrays = [_as_array(values) for _, values in columns]
    return pa.table(arrays, names=[str(name) for name, _ in columns])


def _as_array(values: "pd.Series[Any]") -> pa.Array:
    """Periods, bins, shapes and mappings are their text: Arrow would keep only their innards."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(values, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(kind, pa.BaseExtensionType | pa.StructType):
            return array
    text = values.astype(object).map(str, na_action="ignore")
    return pa.array(text, pa.string(), from_pandas=True)


def _storable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parquet cannot store the categories of Polars, which are a dictionary of views."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(kind.index_type, pa.large_string()))
    return column


def write_sample(path: Path, sample: Path, rows: int) -> bool:
    """Copy about so many rows of the first, middle and last row groups, if there are more.

    Returns whether it did.
    """
    with path.open("rb") as file:
        parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        if parquet.metadata.num_rows <= rows:
            return False
        groups = sorted({0, parquet.num_row_groups // 2, parquet.num_row_groups - 1})
        firsts = (islice(parquet.iter_batches(rows // len(groups), [group]), 1) for group in groups)
        table = pa.Table.from_batches(chain.from_iterable(firsts), parquet.schema_arrow)
    with sample.open("wb") as file:
        pq.write_table(table, file)
    return True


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


SAMPLED_MEMBERS, SAMPLED_ROWS, SAMPLED_BYTES = 8, 50_000, 2**21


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
        delimiter: Its delimiter.
    """

    name: str
    path: Path
    is_parquet: bool
    original: PurePosixPath
    is_sheet: bool = False
    in_degrees: bool = False
    encoding: str | None = None
    delimiter: str | None = None


class Setting(NamedTuple):
    """What the other inputs tell about trips that have no coordinates.

    Attributes:
        middle: A longitude and latitude in the city, which give its time zone.
        zone_ids: The values of each column of the zones, as `zone_key` spells them.
    """

    middle: tuple[float, float] | None = None
    zone_ids: tuple[frozenset[str], ...] = ()

    @classmethod
    def of(cls, middle: tuple[float, float], zones: Iterable[pd.DataFrame]) -> "Setting":
        """Take the ids from those columns of the zones' attributes that tell most zones apart."""
        columns = (values.dropna().astype("str") for each in zones for _, values in each.items())
        telling = (values for values in columns if 2 * values.nunique() > len(values))
        return cls(middle, tuple(frozenset(map(zone_key, values)) for values in telling))


NO_SETTING = Setting()


@dataclass
class Sources:
    """The files found so far, the folders they lie in, and how many others were passed over.

    With `sample_only`, only some of each archive, workbook and GeoParquet file is converted, and
    `sampled` tells whether that left anything out.
    """

    scratch: Path
    options: ReadOptions
    role: str
    sample_only: bool = False
    files: list[TableFile] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    skipped: int = 0
    sampled: bool = False
    setting: Setting = NO_SETTING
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
            for path in paths_at(os.fspath(item)):
                inside = self._files_in(path) if path.is_dir() else [path]
                paths |= {each.resolve(): each for each in inside}
                if path.is_dir() and path == Path(item):
                    self.folders.append(str(path))
                else:
                    loose.append(path)
        if loose:
            # The folders below the common one could be named for vehicles.
            self.folders.append(str(common_folder(loose)))
        for resolved, path in sorted(paths.items()):
            self._add_file(str(path), resolved, PurePosixPath(path.absolute().as_posix()))

    def _files_in(self, folder: Path) -> list[Path]:
        if self.role != TRIPS_ROLE and holds_layer(listing := os.listdir(folder)):  # noqa: PTH208
            return [folder / name for name in listing if holds_layer([name])]
        tables, others = tables_in(folder)
        self.skipped += others
        return tables

    def _add_file(self, name: str, path: Path, original: PurePosixPath) -> None:
        suffix = original.suffix.lower()
        with damage_reported(name):
            with path.open("rb") as file:
                magic = file.read(4)
            is_parquet = magic == b"PAR1"
            if is_gpx(original):
                self._add_frame(read_gpx(path, name, original), name, original)
            elif suffix in LAYER_SUFFIXES or (is_parquet and needs_gis_reader(path)):
                path = self._sample_of(path) if self.sample_only and is_parquet else path
                self._add_frame(read_gis(path, is_parquet), name, original)
            elif suffix in WORKBOOK_SUFFIXES and magic[:2] in (b"PK", b"\xd0\xcf"):
                self._add_workbook(name, path, original)
            elif magic[:3] == b"PK\x03" or magic == b"PK\x05\x06":
                self._add_archive(name, path, original)
            else:
                self.files.append(TableFile(name, path, is_parquet, original))

    def _add_frame(self, frame: Any, name: str, original: PurePosixPath | None = None) -> None:
        path = self._new_path()
        in_degrees = write_frame(frame, path, name, self.options, self.role)
        original = original or PurePosixPath(name.removeprefix("the "))
        self.files.append(TableFile(name, path, True, original, in_degrees=in_degrees))

    def _add_workbook(self, name: str, path: Path, original: PurePosixPath) -> None:
        sheets = {}
        for sheet, rows in sheets_of(path, name):
            sheets[sheet] = self._new_path()
            self.sampled |= self.sample_only and len(rows) > SAMPLED_ROWS
            write_sheet(rows[: SAMPLED_ROWS if self.sample_only else None], sheets[sheet])
        several = len(sheets) > 1
        for sheet, text in sheets.items():
            label = f"{name}, sheet {sheet}" if several else name
            self.files.append(
                TableFile(
                    label, text, False, original, is_sheet=several, encoding="utf-8", delimiter=","
                )
            )

    def _add_archive(self, name: str, path: Path, original: PurePosixPath) -> None:
        if path.is_relative_to(self.scratch) and name.lower().count(".zip") > 2:
            raise InputError(f"{name} lies three zip files deep. Unpack it first.")
        with zipfile.ZipFile(path) as archive:
            members = sorted(
                (each for each in archive.infolist() if not each.is_dir()),
                key=lambda each: each.filename,
            )
            tables = [each for each in members if looks_like_data(Path(each.filename).name)]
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
            self.sampled |= self.sample_only and (
                len(tables) > SAMPLED_MEMBERS or largest > SAMPLED_BYTES
            )
            for member in tables[: SAMPLED_MEMBERS if self.sample_only else None]:
                inner = original.with_suffix("") / member.filename.replace("\\", "/")
                unpacked = self._new_path()
                with archive.open(member) as packed, unpacked.open("wb") as file:
                    if self.sample_only and inner.suffix.lower() in TEXT_SUFFIXES:
                        file.write(packed.read(SAMPLED_BYTES) + packed.readline(SAMPLED_BYTES))
                    else:
                        shutil.copyfileobj(packed, file)
                self._add_file(f"{name}/{member.filename}", unpacked, inner)

    def _sample_of(self, path: Path) -> Path:
        if not write_sample(path, sample := self._new_path(), SAMPLED_ROWS):
            return path
        self.sampled = True
        return sample

    def _new_path(self) -> Path:
        self._made += 1
        return self.scratch / f"input-{self._made}"
