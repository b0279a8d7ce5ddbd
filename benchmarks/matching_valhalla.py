"""Valhalla's side of `matching_peers.py`, run by an interpreter that has `pyvalhalla`."""

import json
import subprocess
import sys
import time
from pathlib import Path

import valhalla
from valhalla.utils import decode_polyline

folder = Path(sys.argv[1])
tiles, settings = folder / "tiles", folder / "valhalla.json"
if not tiles.exists():
    tiles.mkdir()
    config = valhalla.get_config(tile_extract="", tile_dir=tiles)
    config["mjolnir"] |= {"concurrency": 1, "hierarchy": False, "shortcuts": False}
    config["meili"]["default"]["breakage_distance"] = 5000
    settings.write_text(json.dumps(config))
    builder = Path(valhalla.__file__).parent / "bin" / "valhalla_build_tiles"
    subprocess.run([builder, "-c", settings, folder / "roads.osm.pbf"], check=True)

actor, asked = valhalla.Actor(str(settings)), json.loads((folder / "asked.json").read_text())
wanted = {"attributes": ["shape", "edge.way_id", "edge.length"], "action": "include"}
common = {"costing": "auto", "shape_match": "map_snap", "filters": wanted}
found = {"lines": [], "driven": [], "seconds": 0.0}
for trip, shape in enumerate(asked["shapes"]):
    request = json.dumps(common | {"shape": shape, "trace_options": asked["options"]})
    started = time.process_time()
    try:
        answer = actor.trace_attributes(request)
    except RuntimeError:  # No route was found.
        answer = "{}"
    found["seconds"] += time.process_time() - started
    answer = json.loads(answer)
    points = decode_polyline(answer.get("shape", ""))
    found["lines"].append([points] if len(points) > 1 else [])
    for edge in answer.get("edges", []):
        found["driven"].append((trip, edge["way_id"] - 1, 1000 * edge["length"]))
(folder / "found.json").write_text(json.dumps(found))
