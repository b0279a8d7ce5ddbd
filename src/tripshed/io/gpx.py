"""GPX tracks as a table of fixes."""

import io
from pathlib import Path, PurePosixPath

import pandas as pd

from tripshed.core.errors import InputError
from tripshed.io.files import MAX_UNPACKING_RATIO, gis_damage_reported, opened, printable


def is_gpx(original: PurePosixPath) -> bool:
    """Tell a GPX file by its name, which may go on with that of a compression."""
    return ".gpx" in (suffix.lower() for suffix in original.suffixes[-2:])


def read_gpx(path: Path, name: str, original: PurePosixPath) -> pd.DataFrame:
    """Return the `vehicle`, `time`, `lon` and `lat` of each point. Each track is one vehicle.

    Raises:
        InputError: The file is damaged, or holds a planned route and no recording.
    """
    import pyogrio
    import shapely

    with gis_damage_reported(name), opened(path) as (stream, _):
        content = io.BytesIO(stream.read(MAX_UNPACKING_RATIO * path.stat().st_size))
        points = pyogrio.read_dataframe(
            content, "track_points", columns=["track_fid", "time"], datetime_as_string=True
        )
    if points["time"].isna().all():
        raise InputError(
            f"{name} has no track with times. Waypoints and planned routes hold no trips: export "
            "the recorded track."
        )
    vehicle = printable(original.name[: original.name.lower().rindex(".gpx")])
    tracks = points["track_fid"] + 1
    lon, lat = shapely.get_coordinates(points.geometry.to_numpy()).T
    vehicles = vehicle if tracks.max() == 1 else f"{vehicle} " + tracks.astype("str")
    return pd.DataFrame({"vehicle": vehicles, "time": points["time"], "lon": lon, "lat": lat})
