import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import CategoricalNB

from tests.districts.cities import checkins_at, find, trips_between
from tripshed.core.errors import InputError
from tripshed.districts.activities import ACTIVITIES, UNMAPPED, activity_by_keyword, map_categories
from tripshed.districts.options import DistrictOptions
from tripshed.districts.purposes import UNKNOWN, Classifier, Features

WEST, EAST, NOWHERE = (0.5, 0.5), (5.5, 0.5), (9.5, 9.5)


@pytest.mark.parametrize(
    ("category", "activity"),
    [
        ("Residential locations", "home"),
        ("Primary schools", "school"),
        ("Universities", "school"),
        ("Shopping malls", "commercial"),
        ("IT companies", "work"),
        ("Factories", "work"),
        ("  ZOOS ", "recreation"),
        ("fast_food", "commercial"),
        ("Home Goods Store", "commercial"),
        ("Steakhouse", "commercial"),
        ("Industrial Park", "work"),
        ("Barber", "commercial"),
        ("Car park", "none"),
        ("School bus station", "none"),
        ("Barn", None),
        ("", None),
        ("住宅小区", "home"),
        ("大学城超市", "commercial"),
        ("商务住宅;楼宇;商务写字楼", "work"),
        ("住宿服务;宾馆酒店", "none"),
        ("风景名胜;公园|餐饮服务;茶馆", "recreation"),
        ("科教文化服务;培训机构", "school"),
    ],
)
def test_keywords(category, activity):
    assert activity_by_keyword(category) == activity


def test_the_users_mapping_comes_before_the_keywords():
    own = {"Bar ": "Working", "starbucks": "commercial", "Park": "none", 7: "home"}
    mapped = map_categories(pd.Series(["bar", "Starbucks", "Park", "7", "School", None]), own)
    assert mapped.tolist() == [4, 2, UNMAPPED, 0, 1, UNMAPPED]
    with pytest.raises(InputError, match=r'`categories` maps "Bar" to "fun".*recreation'):
        map_categories(pd.Series(["bar"]), {"Bar": "fun"})


def test_time_slots_are_the_papers():
    hours = np.array([0, 7.99, 8, 9.99, 10, 21.99, 22, 23.99, np.nan])
    assert Features.of(hours, hours, hours).slot.tolist() == [0, 0, 1, 1, 2, 7, 8, 8, UNKNOWN]


@given(st.integers(0, 2**31), st.sampled_from([(0, 1, 2), (0, 1), (0,), (1, 2)]))
def test_the_classifier_matches_scikit_learn_on_the_features_it_has(seed, known):
    rng = np.random.default_rng(seed)
    values = np.array([rng.permutation(120) % size for size in (6, 9, 2)])
    activity = rng.permutation(np.append(np.arange(5), rng.integers(0, 3, 115)))
    peer = CategoricalNB().fit(values[list(known)].T, activity)
    asked = [values[i] if i in known else np.full(120, UNKNOWN if i else 99) for i in range(3)]
    ours = Classifier.fit(Features(*values), activity, DistrictOptions()).probabilities(
        Features(*asked)
    )
    assert ours == pytest.approx(peer.predict_proba(values[list(known)].T))


@pytest.fixture
def commuters():
    origins = [WEST] * 150 + [EAST] * 50 + [WEST]
    return trips_between(origins, [EAST] * 150 + [WEST] * 50 + [NOWHERE], hours=12)


def test_places_without_times_give_purposes_and_commutes(commuters):
    places = checkins_at([WEST] * 98 + [EAST] * 99, ["Home"] * 98 + ["Office"] * 98 + ["Bridge"])
    found = find(commuters, checkins=places, districts=2)
    first, last = found.purposes.iloc[0], found.purposes.iloc[-1]
    assert (first["origin_activity"], first["dest_activity"]) == ("home", "work")
    assert first["dest_probability"] == pytest.approx(0.99)
    assert (last["origin_evidence"], last["dest_evidence"]) == (True, False)
    assert last["dest_probability"] == pytest.approx(0.5)
    account = found.summary["purposes"]
    assert account["features"] == ["cell"]
    assert account["unmapped_share"] == 1 / 197
    assert account["commonest_unmapped"] == {"Bridge": 1}
    assert account["trips_without_evidence"] == 1
    assert (account["test"]["split"], account["test"]["accuracy"]) == ("random", 1)
    assert found.summary["commuting_basis"] == "home to work"
    commutes = found.commuting.set_index(["origin", "destination"])["commutes"]
    assert [commutes[1, 2], commutes[2, 1]] == pytest.approx([150 * 0.99**2, 50 * 0.01**2], 1e-4)


def test_clock_times_without_dates_tell_activities_apart_in_one_cell():
    checkins = checkins_at([WEST] * 40, ["Office", "Bar"] * 20, hour=[8.5, 23] * 20)
    found = find(trips_between([WEST] * 4, [WEST] * 4, hours=[8.5, 8.5, 23, 23]), checkins=checkins)
    assert found.purposes["dest_activity"].tolist() == ["work"] * 2 + ["recreation"] * 2
    assert found.summary["purposes"]["features"] == ["cell", "time slot"]
    assert found.summary["commuting_basis"] == "weekday mornings"
    assert any("fewer than 100 trips from home to work" in n for n in found.summary["notes"])


def test_accuracy_is_measured_on_the_last_dates_alone(commuters):
    dates = pd.date_range("2024-01-01", periods=100)
    checkins = checkins_at([WEST] * 100, ["Home"] * 80 + ["Office"] * 20, 12, dates)
    test = find(commuters, checkins=checkins).summary["purposes"]["test"]
    assert test == {"split": "date", "checkins": 20, "accuracy": 0, "commonest_class_accuracy": 0}


def test_useless_check_ins_are_refused_with_the_cause(commuters):
    with pytest.raises(InputError, match=rf"Qux.*{ACTIVITIES[0]}.*`categories`"):
        find(commuters, checkins=checkins_at([WEST], "Qux"))
    far = checkins_at([(300, 300)], "Home")
    far.attrs["account"] = {"source": "far.csv"}
    with pytest.raises(InputError, match=r"check-ins in far\.csv.*another city"):
        find(commuters, checkins=far)
    swapped = checkins_at([WEST], "Home").rename(columns={"lon": "lat", "lat": "lon"})
    with pytest.raises(InputError, match="swapped"):
        find(commuters, checkins=swapped)
