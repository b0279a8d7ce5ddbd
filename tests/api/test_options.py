import inspect
import pydoc

import geopandas as gpd
import pytest
import shapely

import tripshed as ts
from tripshed.api.arguments import RunArguments
from tripshed.api.options import declared_for
from tripshed.core.options import Options
from tripshed.results.options import SaveOptions


def test_no_two_options_share_a_name():
    declared = {}
    for group in (*RunArguments.mro(), SaveOptions):
        if not issubclass(group, Options):
            continue
        for name, declaration in group.declarations().items():
            assert declared.setdefault(name, declaration) is declaration, name


@pytest.mark.parametrize("kind", ["communities", "patterns", "districts"])
def test_the_analyses_are_alike(kind, town_result):
    result = town_result.parts[kind]
    find = getattr(ts, f"find_{kind}")
    assert {"seed", "published", "baselines"} <= inspect.signature(find).parameters.keys()
    assert {"trips", "trips_used", kind} <= result.summary["counts"].keys()
    shapes = result.routes if kind == "patterns" else result.outlines
    assert shapes.drop(columns="geometry").equals(result.frames[kind])
    assert all(f"{name}:" in pydoc.render_doc(type(result)) for name in (kind, "baselines"))


def test_a_bare_value_is_about_the_trips_alone():
    given = {"datum": "gcj02", "crs": "+proj=utm +zone=50"}
    assert declared_for("trips", given).items() >= given.items()
    assert not any(declared_for("roads", given).values())


@pytest.mark.parametrize(
    "crs",
    [
        "Trips=EPSG:4547, plan=+proj=utm +towgs84=0,0,0",
        {"trips": "EPSG:4547", "plan": "+proj=utm +towgs84=0,0,0"},
    ],
)
def test_each_input_can_have_its_own_value(crs):
    values = [declared_for(role, {"crs": crs})["crs"] for role in ("trips", "plan", "roads")]
    assert values == ["EPSG:4547", "+proj=utm +towgs84=0,0,0", None]


def test_an_area_is_a_box_or_a_file_in_any_system(town_result, tmp_path):
    box = 9.1, 52.8, 9.2, 53.0
    outline = gpd.GeoSeries([shapely.box(*box).segmentize(0.0005)], crs=4326)
    outline.to_crs(3857).to_file(tmp_path / "area.gpkg")
    areas = box, ",".join(map(str, box)), tmp_path / "area.gpkg"
    counts = {len(ts.read_trips(town_result.trips, area=area)) for area in areas}
    assert len(counts) == 1
    assert 0 < counts.pop() < len(town_result.trips)
