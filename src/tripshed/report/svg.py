"""Where the marks of a chart go in its SVG. The templates write the tags."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tripshed.core.arrays import Floats
from tripshed.plot.charts import Axis, Bars, Plot, Series
from tripshed.plot.words import spell

_TICKS = 5
_LETTER = 6.2
_BAR_STEP = 25


class Ruler(NamedTuple):
    """An axis laid along pixels `start` to `end`."""

    axis: Axis
    low: float
    high: float
    ticks: Floats
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        """Return the pixel of each value."""
        scaled = np.log10(values) if self.axis.log else np.asarray(values, float)
        share = (scaled - self.low) / (self.high - self.low)
        return np.asarray((self.start + share * (self.end - self.start)).round(1))

    @property
    def labels(self) -> list[tuple[float, str]]:
        """The pixel and the text of each tick."""
        return [(float(self(tick)), self.axis.form.format(tick + 0.0)) for tick in self.ticks]


class Marks(NamedTuple):
    """A series in pixels: rows of x and y, and for columns their width and height as well."""

    series: Series
    points: Floats


class Frame(NamedTuple):
    """A `Plot` in pixels."""

    width: float
    height: float
    x: Ruler
    y: Ruler
    marks: list[Marks]


class Bar(NamedTuple):
    """One of `Bars` in pixels."""

    name: str
    value: str
    colour: str
    x: float
    y: float
    width: float


def frame(plot: Plot, width: float, height: float = 230) -> Frame:
    """Fit the axes to the series."""
    spans = [series.extent() for series in plot.series]
    x = _ruler(plot.x, np.concatenate([[], *(span[0] for span in spans)]), 50, width - 16)
    y = _ruler(plot.y, np.concatenate([[], *(span[1] for span in spans)]), height - 40, 10)
    marks = []
    for series in plot.series:
        across, up = series.points()
        points = [x(across), y(up)]
        if series.mark == "columns":
            points += [(x(across + series.step) - points[0]).round(1), (y(0) - points[1]).round(1)]
        marks.append(Marks(series, np.column_stack(points)))
    return Frame(width, height, x, y, marks)


def bars(chart: Bars, width: float) -> tuple[list[Bar], float, float]:
    """Return the bars, the pixel where their names end, and the height of the chart."""
    names_end = _LETTER * max(map(len, chart.names))
    lengths = np.nan_to_num(chart.values)
    low, high = min(lengths.min(), 0), max(lengths.max(), 1e-9)
    pixels = np.interp([0, *lengths], (low, high), (names_end + 8, width - 46)).round(1)
    zero, ends = pixels[0], pixels[1:]
    placed = [
        Bar(
            name,
            spell(value, chart.form),
            colour,
            min(zero, end),
            row * _BAR_STEP + 6,
            abs(end - zero),
        )
        for row, (name, value, colour, end) in enumerate(
            zip(chart.names, chart.values, chart.colours, ends, strict=True)
        )
    ]
    return placed, names_end, len(placed) * _BAR_STEP + 6


def polyline(points: Floats) -> str:
    """Write rows of x and y as SVG has them."""
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def _ruler(axis: Axis, values: Floats, start: float, end: float) -> Ruler:
    covered = np.array([*values, *axis.covers, *(value for _, value in axis.guides)] or [1.0])
    if axis.log:
        low = math.floor(np.log10(covered.min()))
        high = max(math.ceil(np.log10(covered.max())), low + 1)
        return Ruler(axis, low, high, 10.0 ** np.arange(low, high + 1), start, end)
    least, most = covered.min(), covered.max()
    rough = (most - least or 1) / _TICKS
    steps = 10.0 ** math.floor(math.log10(rough)) * np.array([1, 2, 5, 10])
    step = axis.step or max(float(steps[steps >= rough * 0.9][0]), axis.whole)
    first, last = math.floor(least / step + 1e-9), math.ceil(most / step - 1e-9)
    ticks = np.arange(first, max(last, first + 1) + 1) * step
    if axis.tight:
        return Ruler(
            axis, least, most, ticks[(least <= ticks) & (ticks <= most + 1e-9)], start, end
        )
    return Ruler(axis, ticks[0], ticks[-1], ticks, start, end)
