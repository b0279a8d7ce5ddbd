"""pygeoda's side of `zones.py`, run by an interpreter that has `pygeoda` and GeoPandas."""

import json
import sys
from pathlib import Path

import geopandas as gpd
import pygeoda

folder, count = Path(sys.argv[1]), int(sys.argv[2])
cells = gpd.read_parquet(folder / "cells.parquet")
weights = pygeoda.rook_weights(pygeoda.open(cells))
found = {}
for features in ("position", "profile"):
    data = [cells[column].tolist() for column in cells if column.startswith(features)]
    # It can set a floor on the trip ends, but no ceiling.
    for floor in (0.0, 0.5, 0.75):
        given = {"scale_method": "raw", "cpu_threads": 1}
        if floor:
            least = floor * cells["ends"].sum() / count
            given |= {"bound_variable": cells["ends"].tolist(), "min_bound": least}
        fits = {
            "SKATER": pygeoda.skater(count, weights, data, **given),
            "REDCAP": pygeoda.redcap(count, weights, data, "fullorder-wardlinkage", **given),
            "SCHC": pygeoda.schc(count, weights, data, "ward", **given),
            "AZP": pygeoda.azp_greedy(count, weights, data, **given),
        }
        for method, fit in fits.items():
            if len(set(fit["Clusters"])) == count:
                found[f"{method} on {features}, floor {floor:g}"] = list(fit["Clusters"])
(folder / "labels.json").write_text(json.dumps(found))
