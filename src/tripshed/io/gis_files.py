"""Opening GIS files: GeoJSON, Shapefiles, GeoPackages and GeoParquet.

GDAL fetches whatever address a path or a file names. So it is given only local Shapefiles and
GeoPackages that begin as they should.
"""

import json
import os
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

import geopandas as gpd
import pandas as pd
import pyogrio
import shapely

from tripshed.core.errors import InputError, OptionError
from tripshed.core.progress import log
from tripshed.core.projection import WGS84
from tripshed.io.coordinates import parse_crs
from tripshed.io.files import (
    GEOJSON_SUFFIXES,
    GIS_SUFFIXES,
    SIDECAR_SUFFIXES,
    check_encoding,
    detect_encoding,
    gis_damage_reported,
    layer_holder,
    local_path,
    unpack_layers,
)


def read_geojson(path: Path, encoding: str | None) -> gpd.GeoDataFrame:
    """Read a collection, a lone feature or a bare geometry."""
    content = path.read_bytes()
    document = json.loads(content.decode(encoding).lstrip("\ufeff") if encoding else content)
    if not isinstance(document, dict) or document.get("type") in (None, "Topology"):
        raise ValueError("it is JSON, but not GeoJSON")
    lone = document if document["type"] == "Feature" else {"geometry": document}
    features = document.get("features", [lone])
    # As objects, long ids keep their last digits in a column that has blanks.
    table = pd.DataFrame(map(_properties, features), index=range(len(features)), dtype=object)
    return gpd.GeoDataFrame(
        table.rename(columns={"geometry": "source_geometry"}),
        geometry=[_shape(each.get("geometry")) for each in features],
        crs=_geojson_crs(document.get("crs")),
    )


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    own_id = {"id": feature["id"]} if "id" in feature else {}
    return own_id | dict(feature.get("properties") or {})


def _shape(geometry: dict[str, Any] | None) -> shapely.Geometry | None:
    """Return None for a shape with too few points to be one."""
    try:
        return shapely.geometry.shape(geometry) if geometry else None
    except (ValueError, IndexError, shapely.errors.GEOSException):
        return None


def _geojson_crs(member: dict[str, Any] | None) -> object:
    """Return WGS84, as the standard says, unless an older file names another or links to one."""
    try:
        return parse_crs(member.get("properties", {}).get("name") if member else WGS84)
    except OptionError:
        return None


def read_shapefile(path: Path, encoding: str | None) -> gpd.GeoDataFrame:
    """Read a Shapefile in the encoding given, or else stated, or else detected."""
    return pyogrio.read_dataframe(
        path, encoding=encoding or _undeclared_encoding(path), on_invalid="fix"
    )


def sidecar(path: Path, suffix: str) -> Path | None:
    """Return the file with this suffix that lies beside a Shapefile, if there is one."""
    spellings = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return next(filter(Path.exists, spellings), None)


def _undeclared_encoding(path: Path) -> str | None:
    """Work out the encoding of a Shapefile's text, or return None where GDAL knows it."""
    table = sidecar(path, ".dbf")
    if not table or sidecar(path, ".cpg"):
        return None
    with table.open("rb") as file:
        # Writers that do not know the code page put 0 here, or 87 for "this computer's own".
        if file.read(30)[29:] not in (b"\x00", b"\x57"):
            return None
    raw = pyogrio.read_dataframe(path, encoding="ISO-8859-1", read_geometry=False)
    texts = {*raw.columns, *pd.unique(raw.select_dtypes(["str", "object"]).to_numpy().ravel())}
    sample = " ".join(sorted(t for t in texts if isinstance(t, str) and not t.isascii()))
    encoding = detect_encoding(sample.encode("latin-1"))
    if sample:
        log.info("%s names no encoding; its text is read as %s.", path.name, encoding)
    return encoding


SHAPES = ("point", "line", "polygon")

_SIGNATURES = {".shp": b"\x00\x00\x27\x0a", ".gpkg": b"SQLite format 3\x00"}


class Wanted(NamedTuple):
    """Which input a file is, the one of `SHAPES` it should hold, and its declared encoding."""

    role: str
    shape: str | None
    encoding: str | None


class Layer(NamedTuple):
    """A layer that has not been read yet, and its geometry type as GDAL names it."""

    name: str
    path: Path
    geometry_type: str


def read_gis_file(source: str | os.PathLike[str], wanted: Wanted) -> gpd.GeoDataFrame:
    """Read the one layer that fits, in its own coordinates."""
    check_encoding(wanted.encoding)
    with gis_damage_reported(os.fspath(source)), TemporaryDirectory(prefix="tripshed-") as scratch:
        path, chosen = _split_layer_name(source, wanted.role)
        folder = unpack_layers(path, Path(scratch)) if path.suffix.lower() == ".zip" else path
        files = sorted(folder.iterdir()) if folder.is_dir() else [path]
        layers = [layer for file in files for layer in layers_in(file, Path(scratch))]
        try:
            return _read(_choose(layers, chosen, source, wanted), wanted)
        except UnicodeError:
            raise InputError(
                f"The text of {source} is not in the encoding that was stated or assumed. "
                f"Name the right one, as in --encoding {wanted.role}=gbk."
            ) from None


def _split_layer_name(source: str | os.PathLike[str], role: str) -> tuple[Path, str | None]:
    if holder := layer_holder(source):
        return holder.absolute(), Path(source).name
    return local_path(source, role), None


def layers_in(path: Path, scratch: Path) -> list[Layer]:
    """List the layers of a file, each with a path that is safe to hand to GDAL."""
    suffix = path.suffix.lower()
    if suffix not in GIS_SUFFIXES or path.name.startswith("._") or not path.is_file():
        return []
    if suffix not in _SIGNATURES:
        return [Layer(path.name, path, "Unknown")]
    _require_whole(path, suffix)
    readable = _at_plain_path(path, scratch)
    return [
        Layer(path.name if suffix == ".shp" else name, readable, kind)
        for name, kind in pyogrio.list_layers(readable)
        if kind
    ]


def _require_whole(path: Path, suffix: str) -> None:
    with path.open("rb") as file:
        header = file.read(28)
    if not header.startswith(_SIGNATURES[suffix]):
        raise ValueError(f"it does not begin as a {suffix} file does")
    # GDAL would read the missing shapes as blanks. The header gives the length in 16-bit words.
    if suffix == ".shp" and path.stat().st_size < 2 * int.from_bytes(header[24:]):
        raise EOFError("it is cut short")
    if suffix == ".shp" and not sidecar(path, ".shx"):
        raise FileNotFoundError(f"{path.stem}.shx must lie beside {path.name}")


def _at_plain_path(path: Path, scratch: Path) -> Path:
    """Copy a file whose path pyogrio would take apart like an address, at a `!` or a `;`."""
    if pyogrio.util.vsi_path(str(path)) == str(path):
        return path
    copy = Path(mkdtemp(dir=scratch), re.sub(r"[!;\s]", "_", path.name))
    for part in filter(None, [path, *(sidecar(path, suffix) for suffix in SIDECAR_SUFFIXES)]):
        shutil.copyfile(part, copy.with_suffix(part.suffix))
    return copy


def _choose(layers: list[Layer], chosen: str | None, source: object, wanted: Wanted) -> Layer:
    """Return the layer that was named, or else the only one that can hold the wanted shape."""
    if not layers:
        raise InputError(
            f"{source} holds no layer for --{wanted.role}. Pass a Shapefile (.shp), "
            "GeoPackage, GeoJSON or GeoParquet file, or a zip or folder with one in it."
        )
    if chosen:
        fitting = [each for each in layers if chosen in (each.name, Path(each.name).stem)]
    else:
        kinds = (wanted.shape or "", "unknown", "collection")
        fitting = [each for each in layers if any(k in each.geometry_type.lower() for k in kinds)]
    if len(fitting) == 1 or (len(layers) == 1 and not chosen):
        return (fitting or layers)[0]
    listed = fitting or layers
    holder = Path(str(source)).parent if chosen else Path(str(source))
    inside = listed[0].path.name if holder.is_dir() else listed[0].name
    raise InputError(
        f"{holder} holds the layers {', '.join(each.name for each in listed)}. "
        f"Name one, as in --{wanted.role} {holder / inside}."
    )


def _read(layer: Layer, wanted: Wanted) -> gpd.GeoDataFrame:
    suffix = layer.path.suffix.lower()
    if suffix == ".shp":
        return read_shapefile(layer.path, wanted.encoding)
    if suffix == ".gpkg":
        return _read_geopackage(layer.path, layer.name)
    if suffix in GEOJSON_SUFFIXES:
        return read_geojson(layer.path, wanted.encoding)
    with layer.path.open("rb") as file:
        return gpd.read_parquet(file)


def _read_geopackage(path: Path, layer: str) -> gpd.GeoDataFrame:
    # The user's ids may be the table's key, which GDAL does not count among the fields.
    key = pyogrio.read_info(path, layer=layer)["fid_column"]
    frame = pyogrio.read_dataframe(path, layer=layer, fid_as_index=True, on_invalid="fix")
    return frame.rename_axis(key).reset_index(drop=key in ("fid", "", *frame.columns))
