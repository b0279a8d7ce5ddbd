import pandas as pd
import pytest

import tripshed as ts
from tripshed.core.errors import InputError
from tripshed.places.cities import city_at

CITIES = {
    "Milan, Italy": (9.19, 45.46),
    "Barcelona, Spain": (2.17, 41.39),
    "Ankara, Türkiye": (32.86, 39.93),
}


@pytest.mark.parametrize(
    ("name", "position"),
    [
        ("New York City, United States", (-73.95, 40.68)),
        ("Shanghai, China", (121.5, 31.24)),
        ("Hong Kong", (114.17, 22.3)),
        ("Shenzhen, China", (114.05, 22.54)),
        ("Palo Alto, United States", (-122.16, 37.44)),
    ],
)
def test_a_point_is_in_its_city_and_not_in_a_borough_or_a_larger_neighbour(name, position):
    assert str(city_at(*position)) == name


def saved(path, x, y):
    ends = {"origin": f"POINT ({x} {y})", "destination": f"POINT ({x + 0.01} {y})"}
    pd.DataFrame([ends] * 3).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("name", CITIES)
def test_points_with_the_latitude_first_stop_the_reading(tmp_path, name):
    lon, lat = CITIES[name]
    assert ts.inspect(saved(tmp_path / "right.csv", lon, lat)).city == name
    swapped = saved(tmp_path / "swapped.csv", lat, lon)
    assert f"exchanged: {name}" in str(ts.inspect(swapped))
    with pytest.raises(InputError, match=f"km from .* the other way round in {name}"):
        ts.read_trips(swapped)
