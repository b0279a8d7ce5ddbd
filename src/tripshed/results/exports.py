"""Export of layers and tables to GeoPackage, GeoJSON, Shapefile and Excel."""

import io
import re
from collections.abc import Callable, Iterable
from itertools import chain, count
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import pyogrio

from tripshed.core.errors import OutputError

SHEET_ROWS = 1_048_575
SHEET_DIGITS = 15
SHAPEFILE_NAME_BYTES = 10

Frames = dict[str, pd.DataFrame]


def export(frames: Frames, folder: Path, stem: str, formats: Iterable[str]) -> None:
    """Write `<stem>.gpkg` and `<stem>.xlsx` with every frame, and the others a file per layer."""
    for name in formats:
        try:
            _WRITERS[name](frames, folder / f"{stem}.{name}")
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise OutputError(
                f"Cannot export {stem} as {name}: {error}. Nothing was changed."
            ) from error


def _geopackage(frames: Frames, path: Path) -> None:
    for name, frame in frames.items():
        frame = _with_distinct_names(_times_as_text(frame), reserved=("fid", "geom"))
        # Older QGIS releases warn about any newer version of the format.
        pyogrio.write_dataframe(frame, path, layer=name, dataset_options={"VERSION": "1.2"})


def _geojson(frames: Frames, path: Path) -> None:
    for name, layer in _layers(frames).items():
        pyogrio.write_dataframe(layer, path.with_stem(name), layer_options={"RFC7946": "YES"})


def _shapefiles(frames: Frames, path: Path) -> None:
    for name, layer in _layers(frames).items():
        short = _with_distinct_names(_times_as_text(layer), max_bytes=SHAPEFILE_NAME_BYTES)
        pyogrio.write_dataframe(short, path.with_stem(name), encoding="UTF-8")


def _workbook(frames: Frames, path: Path) -> None:
    content = io.BytesIO()
    with pd.ExcelWriter(
        content, "xlsxwriter", engine_kwargs={"options": {"in_memory": True}}
    ) as book:
        for name, frame in frames.items():
            table = pd.DataFrame(frame.drop(columns="geometry", errors="ignore"))
            for column in table.select_dtypes("datetimetz"):
                table[column] = table[column].dt.tz_localize(None)
            for page, first in enumerate(range(0, max(len(table), 1), SHEET_ROWS), start=1):
                sheet = name if page == 1 else f"{name} {page}"
                worksheet = book.book.add_worksheet(sheet)
                worksheet.add_write_handler(str, _write_text)
                worksheet.add_write_handler(int, _write_integer)
                rows = table.iloc[first : first + SHEET_ROWS]
                rows.to_excel(book, sheet_name=sheet, index=False, freeze_panes=(1, 0))
    path.write_bytes(content.getvalue())


def _write_text(sheet: Any, row: int, column: int, text: str, *style: object) -> object:
    """Keep text as typed, where XlsxWriter would make formulas and links of it."""
    return sheet.write_string(row, column, text, *style) if text else None


def _write_integer(sheet: Any, row: int, column: int, number: int, *style: object) -> object:
    """Write a long id as text, since a spreadsheet would round it. Others stay numbers."""
    too_long = abs(number) >= 10**SHEET_DIGITS
    return sheet.write_string(row, column, str(number), *style) if too_long else None


def _layers(frames: Frames) -> dict[str, gpd.GeoDataFrame]:
    return {name: frame for name, frame in frames.items() if isinstance(frame, gpd.GeoDataFrame)}


def _times_as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep the zone of times, which neither a Shapefile nor a GeoPackage has a field for."""
    return frame.astype(dict.fromkeys(frame.select_dtypes(["datetime", "datetimetz"]), "str"))


def _with_distinct_names(
    frame: pd.DataFrame, *, max_bytes: int = 255, reserved: Iterable[str] = ()
) -> pd.DataFrame:
    """Shorten and number column names until they differ in more than letter case."""
    taken, names = set(reserved), {}
    for name in frame.columns.drop("geometry", errors="ignore"):
        # Shortening keeps the level suffix of `community_2`.
        stem, level = re.split(r"(?=_\d{1,2}$)|$", name, maxsplit=1)
        for suffix in chain([level], (f"_{number}" for number in count(1))):
            names[name] = stem.encode()[: max_bytes - len(suffix)].decode(errors="ignore") + suffix
            if names[name].lower() not in taken:
                break
        taken.add(names[name].lower())
    return frame.rename(columns=names)


_WRITERS: dict[str, Callable[[Frames, Path], None]] = {
    "gpkg": _geopackage,
    "geojson": _geojson,
    "shp": _shapefiles,
    "xlsx": _workbook,
}
