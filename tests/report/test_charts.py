import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tripshed.plot.charts import RADIUS, Axis, Bars, Plot, Series, direction_rose, hour_rose
from tripshed.report.svg import bars, frame

VALUES = st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 3)) | st.just(np.nan), min_size=1)


@given(VALUES)
def test_every_point_lies_within_the_axes_in_order(values):
    series = Series("", np.arange(len(values)), values)
    placed = frame(Plot("", Axis(""), Axis(""), [series]), 300)
    pixels = placed.marks[0].points[:, 1]
    assert len(pixels) == np.isfinite(values).sum()
    assert ((placed.y.end <= pixels) & (pixels <= placed.y.start)).all()
    assert (np.diff(pixels[np.argsort(series.points()[1])]) <= 0).all()
    assert 2 <= len(placed.y.ticks) <= 8


def test_bars_are_to_scale_on_both_sides_of_zero():
    chart = Bars("", list("abcd"), np.array([2, 1, -1, np.nan]), ["#000000"] * 4, "{:g}")
    (double, single, negative, missing), *_ = bars(chart, 300)
    assert double.width == pytest.approx(2 * single.width, abs=0.2)
    assert negative.x + negative.width == pytest.approx(single.x)
    assert (missing.width, missing.value) == (0, "–")


@pytest.mark.parametrize(
    ("rose", "petals", "petal", "towards"),
    [(hour_rose, 24, 0, (0, -1)), (hour_rose, 24, 6, (1, 0)), (direction_rose, 16, 4, (0, -1))],
)
def test_a_petal_points_at_its_hour_or_its_heading(rose, petals, petal, towards):
    patches, _ = rose(np.eye(petals)[petal], 0, 0, "#000000")
    points = patches[-1].points
    assert points[points.any(axis=1)].mean(axis=0) / RADIUS == pytest.approx(towards, abs=0.15)
