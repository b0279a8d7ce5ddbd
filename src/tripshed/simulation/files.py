"""A simulated city as the files that a user would bring."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tripshed.simulation.city import City
from tripshed.simulation.logs import simulate_logs


@dataclass(frozen=True)
class CityFiles:
    """Where `write_city` put each input; `logs` is a folder."""

    logs: Path
    roads: Path
    checkins: Path
    plan: Path
    landmarks: Path

    @classmethod
    def within(cls, folder: Path) -> Self:
        """Name the files of a city in this folder."""
        names = "logs", "streets.gpkg", "checkins.csv", "plan.geojson", "landmarks.geojson"
        return cls(*(folder / name for name in names))


def write_city(city: City, folder: Path) -> CityFiles:
    """Write the raw logs, streets, check-ins, plan and landmarks, with no trace of the truth."""
    files = CityFiles.within(folder)
    files.logs.mkdir(parents=True)
    for number, log in enumerate(simulate_logs(city), start=1):
        with (files.logs / f"fleet-{number:04}.csv").open("wb") as file:
            pyarrow.csv.write_csv(pa.Table.from_pandas(log), file)
    city.streets[["street_id", "geometry"]].to_file(files.roads)
    city.plan.to_file(files.plan)
    city.landmarks.to_file(files.landmarks)
    time = city.checkins["date"] + pd.to_timedelta(city.checkins["hour"], unit="h").dt.round("s")
    checkins = city.checkins[["lon", "lat", "category"]].assign(time=time)
    checkins.to_csv(files.checkins, index=False, float_format="%.6f")
    return files
