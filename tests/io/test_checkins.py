"""Check-ins, landmarks and the user's table of categories."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from tests.io.table_samples import write
from tripshed.core.errors import InputError
from tripshed.io.checkins import read_categories, read_checkins, read_landmarks
from tripshed.io.options import ReadOptions

PLACES = pd.DataFrame({"lon": [-122.41, -122.42, -122.43], "lat": 37.78})


def checkins(source, **given):
    return read_checkins(source, ReadOptions(**given))


def test_times_become_local_and_blank_categories_are_counted(tmp_path):
    times = ["2010-08-25 02:30:00+00:00", "", "2010-08-25 02:30:00+00:00"]
    found = checkins(
        write(tmp_path, PLACES.assign(category=["Bar ", "Home", ""], checkin_time=times))
    )
    assert found["category"].tolist() == ["Bar", "Home"]
    np.testing.assert_array_equal(found["hour"], [19.5, np.nan])
    assert found["date"].tolist() == [pd.Timestamp("2010-08-24"), pd.NaT]
    assert found.attrs["account"]["rows"] == {"read": 3, "kept": 2, "dropped": {"no category": 1}}


def test_a_date_or_a_clock_alone_says_nothing_of_the_other():
    dated = checkins(PLACES.assign(category="Bar", date="2010-08-24"))
    assert dated["hour"].isna().all()
    assert dated["date"].notna().all()
    timed = checkins(PLACES.assign(category="Bar", time="19:30"))
    assert set(timed["hour"]) == {19.5}
    assert timed["date"].isna().all()


def test_messages_name_the_options_for_checkins():
    table = PLACES.assign(Art="Bar", time="03/04/2010 19:30")
    with pytest.raises(InputError, match=r"checkin_columns=.category=NAME"):
        checkins(table)
    with pytest.raises(InputError, match='time_format="checkins=%d/%m/%Y %H:%M"'):
        checkins(table, columns="category=Art")


def test_gis_points_and_polygons(tmp_path):
    points = gpd.points_from_xy(PLACES["lon"], PLACES["lat"], crs=4326).to_crs(2227)
    layer = gpd.GeoDataFrame({"name": ["丙", "=B", "A"], "type": "Park"}, geometry=points)
    layer.to_file(tmp_path / "places.shp", encoding="utf-8")
    landmarks = read_landmarks(tmp_path, ReadOptions())
    assert landmarks["name"].tolist() == ["=B", "A", "丙"]
    assert landmarks.geometry.x.tolist() == pytest.approx([-122.42, -122.43, -122.41])
    parks = checkins(layer.set_geometry(layer.buffer(100)))
    assert parks["lon"].tolist() == pytest.approx([-122.43, -122.42, -122.41])


@pytest.mark.parametrize(
    "text",
    [
        'category,activity\n"Bar, pub",dining\n住宅;小区,home\n',
        '"Bar, pub",dining\n\n住宅;小区,home',
        "Activity\tn\tCategory\ndining\t3\tBar, pub\nhome\t1\t住宅;小区\n",
    ],
)
def test_categories(tmp_path, text):
    expected = {"Bar, pub": "dining", "住宅;小区": "home"}
    assert read_categories(write(tmp_path, text, encoding="gbk"), ReadOptions()) == expected
    assert (
        read_categories(pd.DataFrame(expected.items(), columns=["a", "b"]), ReadOptions())
        == expected
    )


@pytest.mark.parametrize(
    ("text", "message"), [("a,b\nc\n", "line 2, is not"), ("a,b\na,c\n", "second"), ("", "no rows")]
)
def test_categories_that_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_categories(write(tmp_path, text), ReadOptions())
