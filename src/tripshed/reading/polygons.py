"""Plans, study areas, exclusions and zones."""

from dataclasses import replace
from typing import Any

import geopandas as gpd
import shapely

from tripshed.core.antimeridian import shapes_near
from tripshed.core.errors import InputError
from tripshed.core.input_files import INPUT_FILES, remembered_files
from tripshed.core.progress import log
from tripshed.reading.files.paths import files_behind
from tripshed.reading.geography.layers import read_layer
from tripshed.roads.zones import Zones


def read_polygons(
    source: Any,
    *,
    crs: object = None,
    datum: str | None = None,
    encoding: str | None = None,
    role: str = "plan",
) -> gpd.GeoDataFrame:
    """Return valid, flat polygons in WGS84, with their account in `.attrs["account"]`.

    The arguments are those of `read_layer`.
    """
    layer = read_layer(source, crs=crs, datum=datum, encoding=encoding, role=role, shape="polygon")
    account = layer.attrs["account"]
    polygons = shapes_near(shapely.force_2d(layer.geometry.to_numpy()), 0)
    invalid = ~shapely.is_valid(polygons)
    # By structure, parts that overlap are united; by linework their overlap would become a hole.
    polygons[invalid] = shapely.make_valid(
        polygons[invalid], method="structure", keep_collapsed=False
    )
    flat = shapely.is_empty(polygons)
    if flat.all():
        raise InputError(f"{account['source']} has no polygon of any area for --{role}.")
    layer = layer.set_geometry(polygons, crs=layer.crs).loc[~flat].reset_index(drop=True)
    account["dropped"]["no_area"] = int(flat.sum())
    if flat.any():
        note = f"Rows of {account['source']} left out for having no area: {flat.sum():,}."
        log.info("%s", note)
        account["notes"].append(note)
    layer.attrs["account"] = account | {"repaired": int((invalid & ~flat).sum())}
    layer.attrs[INPUT_FILES] = [str(file) for file in files_behind(source)]
    return layer


def read_zones(
    source: Any,
    *,
    crs: object = None,
    datum: str | None = None,
    encoding: str | None = None,
    id_column: str | None = None,
) -> Zones:
    """Read polygons to find communities on, in place of roads.

    `id_column` holds the zone numbers that trips refer to; by default it is found. The other
    arguments are those of `read_layer`.
    """
    polygons = read_polygons(source, crs=crs, datum=datum, encoding=encoding, role="zones")
    zones = Zones.from_polygons(polygons, id_column=id_column)
    return replace(zones, input_files=remembered_files(polygons))
