import geopandas as gpd
import pandas as pd
import shapely

from tests.roads.drawing import layer
from tripshed.io.roads import read_roads

CHAIN = [(0, 0), (100, 0)], [(100, 0), (200, 0)]
TEE = [(0, 0), (100, 0), (200, 0)], [(100, 0), (100, 100)]


def test_own_segment_ids_serve_while_they_tell_segments_apart():
    segments = read_roads(layer(*CHAIN, segment_id=["007", "7"])).segments
    assert segments["segment_id"].tolist() == ["007", "7"]


def test_own_segment_ids_survive_a_split():
    roads = read_roads(layer(*TEE, segment_id=[70, 80]))
    assert roads.segments["segment_id"].tolist() == [1, 2, 3]
    assert sorted(roads.segments["source_segment_id"]) == [70, 70, 80]
    assert "kept as source_segment_id" in roads.account["notes"][0]


def test_columns_named_like_results_survive():
    own = {"community": [1, 2], "Trips": [3, 4], "community_2": [5, 6], "source_community": [7, 8]}
    segments = read_roads(layer(*CHAIN, **own)).segments
    assert segments.drop(columns=["segment_id", "geometry"]).to_dict("list") == {
        "source_community_": [1, 2],
        "source_Trips": [3, 4],
        "source_community_2": [5, 6],
        "source_community": [7, 8],
    }


def test_ids_in_the_index_survive():
    drawn = layer(*CHAIN, u=[1, 2], v=[2, 3]).set_index(["u", "v"])
    assert read_roads(drawn).segments[["u", "v"]].to_numpy().tolist() == [[1, 2], [2, 3]]


def test_of_two_directions_the_lower_id_and_its_direction_survive():
    segments = read_roads(layer(CHAIN[0], CHAIN[0][::-1], link=[12, 9])).segments
    start, end = segments.geometry[0].coords
    assert segments["link"].tolist() == [9]
    assert start[0] > end[0]


def test_any_attributes_can_be_stored(tmp_path):
    drawn = layer(*CHAIN, osmid=[[1, 2], 3], lanes=["2", 3], tags=[{"a": 1}, None], blank=None)
    drawn["long"] = pd.Series([2**60 + 1, None], dtype=object)
    drawn["LANES"] = drawn[5] = [1, 2]
    drawn = drawn.rename_geometry("shape").assign(geometry=gpd.GeoSeries([shapely.Point(1, 2)] * 2))
    read_roads(drawn).segments.to_parquet(tmp_path / "segments.parquet")
    stored = gpd.read_parquet(tmp_path / "segments.parquet")
    assert stored["osmid"].tolist() == ["1;2", "3"]
    assert stored["lanes"].tolist() == ["2", "3"]
    assert stored["long"][0] == 2**60 + 1
    assert stored["LANES_"].tolist() == stored["5"].tolist() == [1, 2]
    assert stored["source_geometry"][0] == "POINT (1 2)"
