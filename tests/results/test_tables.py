import csv

import numpy as np
import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from tripshed.results.files import read_table, write_table


def round_trip(table, path):
    return read_table(path, write_table(table, path))


def test_types_survive(tmp_path):
    table = pd.DataFrame(
        {
            "id": ["007", "7", None],
            "whole": [1.0, 2.0, np.nan],
            "exact": [0.1 + 0.2, 1e-300, -np.inf],
            "small": np.array([0.1, 2, 3], np.float32),
            "label": np.array([1, 2, 3], np.int32),
            "maybe": pd.array([1, None, 3], "Int64"),
            "chosen": [True, False, True],
            "nothing": np.nan,
            "role": pd.Categorical(["core", "noise", None], ["noise", "border", "core"]),
            "=name": ["粤B1", "", "NA"],
        }
    )
    for rows in (table, table[:0]):
        pd.testing.assert_frame_equal(round_trip(rows, tmp_path / "t.csv"), rows, check_exact=True)


@given(st.lists(st.text(), min_size=1, max_size=5))
@example(["=1+1", "'quoted", "@SUM(A1)", "-2", "+3", "a\nb", '"', "\r=x"])
def test_any_text_survives_and_none_is_a_formula(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    table = pd.DataFrame({"name": names})
    pd.testing.assert_frame_equal(round_trip(table, path), table)
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(row[0].startswith(tuple("=+-@\t\r")) for row in csv.reader(file))
