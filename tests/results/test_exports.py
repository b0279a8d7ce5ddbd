import geopandas as gpd
import openpyxl
import pandas as pd
import pytest
import shapely

from tripshed.results import exports
from tripshed.results.exports import export

NAMES = ["浦东新区", "=1+1", "{=SUM(A1)}", "http://example.org/" + "long" * 30]


@pytest.fixture
def frames():
    layer = gpd.GeoDataFrame(
        {
            "community": [1, 1, 2, 2],
            "community_2": [1, 2, 3, 4],
            "community_3": [4, 3, 2, 1],
            "name": NAMES,
            "NAME": list("abcd"),
            "fid": [7, 7, 7, 7],
            "行政区划名称": NAMES,
            "built": pd.date_range("2020-01-01 08:00", periods=4, tz="Asia/Shanghai"),
        },
        geometry=[shapely.box(121 + i, 31, 122 + i, 32) for i in range(4)],
        crs=4326,
    )
    return {"segments": layer, "sizes": pd.DataFrame({"name": NAMES, "trips": [4, 3, 2, 1]})}


@pytest.mark.parametrize(
    ("kind", "file", "layer"),
    [
        ("gpkg", "result.gpkg", "segments"),
        ("geojson", "segments.geojson", None),
        ("shp", "segments.shp", None),
    ],
)
def test_a_layer_reads_back_whole(frames, tmp_path, kind, file, layer):
    export(frames, tmp_path, "result", [kind])
    back = gpd.read_file(tmp_path / file, layer=layer)
    assert back.crs.to_epsg() == 4326
    assert back.geom_equals(frames["segments"].geometry).all()
    assert back.shape == frames["segments"].shape
    assert back["name"].tolist() == back.iloc[:, 6].tolist() == NAMES
    assert back.iloc[:, 5].tolist() == [7] * 4
    assert back.filter(regex="^communit.*_3$").squeeze().tolist() == [4, 3, 2, 1]


def test_a_geopackage_holds_the_tables_too(frames, tmp_path):
    export(frames, tmp_path, "result", ["gpkg"])
    back = gpd.read_file(tmp_path / "result.gpkg", layer="sizes")
    pd.testing.assert_frame_equal(back, frames["sizes"])


def test_text_stays_text_in_a_workbook(frames, tmp_path):
    export(frames, tmp_path, "result", ["xlsx"])
    book = openpyxl.load_workbook(tmp_path / "result.xlsx")
    cells = book["sizes"]["A"][1:]
    assert [cell.value for cell in cells] == NAMES
    assert all(cell.data_type == "s" and not cell.hyperlink for cell in cells)
    assert book["segments"]["H2"].value.hour == 8


def test_a_table_longer_than_a_sheet_goes_on_in_the_next(frames, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "SHEET_ROWS", 3)
    export(frames, tmp_path, "result", ["xlsx"])
    sheets = pd.read_excel(tmp_path / "result.xlsx", ["sizes", "sizes 2"], engine="openpyxl")
    assert pd.concat(sheets.values())["trips"].tolist() == [4, 3, 2, 1]


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", "object"])
def test_long_ids_keep_every_digit_in_a_workbook(tmp_path, dtype):
    ids = [10**15 - 1, 10**15 + 1, 137263685862000058, 137263685862000059]
    export({"trips": pd.DataFrame({"trip_id": ids}, dtype=dtype)}, tmp_path, "result", ["xlsx"])
    cells = openpyxl.load_workbook(tmp_path / "result.xlsx")["trips"]["A"][1:]
    assert [cell.value for cell in cells] == [ids[0], *map(str, ids[1:])]
