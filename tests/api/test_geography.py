"""Places that one UTM zone does not suit, and datums that PROJ would leave unshifted."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

import tripshed as ts
from tripshed.core.errors import InputError
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions
from tripshed.io.layers import read_polygons, read_zones

GEOD = pyproj.Geod(ellps="WGS84")


def counties():
    corners = [(x, y) for x in range(-124, -68, 4) for y in range(28, 48, 4)]
    corners += [(-180, 52), (-176, 52), (-160, 19), (-68, 17)]
    shapes = [shapely.box(x, y, x + 4, y + 4) for x, y in corners]
    shapes[-4] = shapely.union(shapes[-4], shapely.box(173, 52, 180, 56))
    return gpd.GeoDataFrame({"zone_id": np.arange(len(shapes)) + 1}, geometry=shapes, crs=4326)


def test_flows_between_zones_work_across_a_continent():
    zones = counties()
    region = np.append(np.arange(70) // 35, [2, 2, 3, 4])
    origin, dest = np.nonzero(region[:, None] == region)
    flows = pd.DataFrame({"origin_zone": origin + 1, "dest_zone": dest + 1, "count": 500})
    flows.loc[len(flows)] = 1, 999, 7
    found = ts.find_communities(flows, zones=zones, runs=2, levels=1)
    assert len(found.segments) == len(zones)
    assert found.summary["counts"]["trips_unmatched"] == 7
    assert any("no polygon was given" in note for note in found.summary["notes"])
    assert found.outlines.is_valid.all()
    assert found.outlines.total_bounds[[0, 2]] == pytest.approx([-187, -64])
    assigned = found.segments.geometry.to_numpy()[found.segments["community"] > 0]
    drawn = found.outlines.geometry.to_numpy()
    assert shapely.area(drawn).sum() == pytest.approx(shapely.area(assigned).sum(), rel=1e-4)


def test_a_continent_keeps_its_areas():
    projection, box = read_zones(counties()).projection, shapely.box(-160, 19, -159.9, 19.1)
    area_m2 = shapely.transform(box, projection.to_metres, interleaved=False).area
    assert area_m2 == pytest.approx(GEOD.geometry_area_perimeter(box)[0], rel=1e-4)


def test_a_city_on_the_antimeridian(tmp_path):
    city = simulate_city(CityOptions(trips=1500, segments=1000))
    lon, lat = np.median(city.trips.origins, axis=1)

    def moved(layer):
        def move(x, y):
            return (x - lon + 0.001) % 360 - 180, y - lat + 66

        shapes = shapely.transform(layer.geometry.to_numpy(), move, interleaved=False)
        return layer.set_geometry(shapes, crs=4326)

    trips = moved(city.trips.to_geodataframe()[["start", "end", "geometry"]])
    options = {"roads": moved(city.streets), "plan": moved(city.plan), "runs": 2}
    result = ts.run(trips, area=(179, 65, -179, 67), **options)
    assert result.summary["counts"]["trips"] > 0.95 * len(trips)
    assert result.parts["communities"].summary["counts"]["trips_unmatched"] == 0
    assert len(result.parts) == 5
    for part in result.parts.values():
        for name, frame in part.frames.items():
            if isinstance(frame, gpd.GeoDataFrame) and len(frame):
                assert frame.total_bounds[[0, 2]] == pytest.approx(180, abs=0.3), name
    result.save(tmp_path / "out")
    assert len(ts.read_trips(result.trips.to_geodataframe())) == len(result.trips)


def plan_in(crs):
    return gpd.GeoSeries([shapely.box(440_000, 4_420_000, 441_000, 4_421_000)], crs=crs)


def test_beijing_1954_is_shifted_and_says_how_well():
    plan = read_polygons(plan_in(2436))
    unshifted = plan_in(2436).to_crs(4214).total_bounds[:2]
    assert 30 < GEOD.inv(*unshifted, *plan.total_bounds[:2])[2] < 150
    assert "another region" in plan.attrs["account"]["notes"][0]


def test_xian_1980_is_refused_with_a_remedy_that_works():
    with pytest.raises(InputError, match="No shift from Xian 1980") as refusal:
        read_polygons(plan_in(2384))
    crs = str(refusal.value).split('"')[1].replace("DX,DY,DZ", "0,0,0")
    accepted, modern = read_polygons(plan_in(2384), crs=crs), read_polygons(plan_in(4548))
    assert accepted.total_bounds == pytest.approx(modern.total_bounds, abs=1e-4)
    assert not modern.attrs["account"]["notes"]
