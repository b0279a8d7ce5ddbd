"""Drawing maps and charts with Matplotlib. Nothing here needs a display."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import patheffects, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PrintedAxis
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.path import Path
from matplotlib.text import Annotation
from matplotlib.transforms import Affine2D

from tripshed.core.antimeridian import longitudes_near
from tripshed.core.arrays import Floats, Ints
from tripshed.core.errors import OptionError
from tripshed.core.findings import Findings
from tripshed.core.projection import METRES_PER_DEGREE
from tripshed.plot.catalogue import catalogue
from tripshed.plot.charts import Axis, Bars, Chart, HeatMap, Panels, Plot, Sketch
from tripshed.plot.maps import Bounds, Layer, Legend, Map, applies, paths_of
from tripshed.plot.palette import INK, MUTED, PAPER, RULE, STREET, channels, text_colour
from tripshed.plot.words import spell

_ANCHORS = {"start": "left", "middle": "center", "end": "right"}


def height_in(chart: Chart, width_in: float) -> float:
    """Return the height that suits a chart of this width, its title and labels included."""
    match chart:
        case Plot():
            return 2.5
        case Bars():
            return 0.5 + 0.28 * len(chart.names)
        case HeatMap():
            return 0.7 + min(0.26, width_in / (len(chart.columns) + 6)) * len(chart.rows)
        case Sketch():
            return 0.3 + width_in * chart.height / chart.width


def draw_chart(axes: Axes, chart: Chart) -> None:
    """Draw a chart of any kind."""
    match chart:
        case Plot():
            _plot(axes, chart)
        case Bars():
            _bars(axes, chart)
        case HeatMap():
            _heat_map(axes, chart)
        case Sketch():
            _sketch(axes, chart)


def _plot(axes: Axes, plot: Plot) -> None:
    for series in plot.series:
        x, y = series.points()
        if series.mark == "columns":
            axes.bar(
                x,
                y,
                series.step,
                align="edge",
                fc=series.colour,
                ec=PAPER,
                lw=0.3,
                label=series.name,
            )
        else:
            style = "-" * ("line" in series.mark) + "o" * ("dots" in series.mark)
            axes.plot(x, y, style, color=series.colour, lw=1.3, ms=3.5, label=series.name)
    for place, (name, value) in enumerate(plot.y.guides):
        axes.axhline(value, color=INK, lw=0.6, ls=(0, (4, 3)))
        side = "bottom" if place else "top"
        axes.text(0.02, value, name, transform=axes.get_yaxis_transform(), va=side, color=MUTED)
    axes.update_datalim([(x, 1) for x in plot.x.covers], updatey=False)
    axes.update_datalim([(1, y) for y in plot.y.covers], updatex=False)
    if plot.y.log:
        axes.set_yscale("log")
        axes.minorticks_off()
    axes.autoscale_view()
    _label(axes.xaxis, plot.x)
    _label(axes.yaxis, plot.y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color=RULE, lw=0.4)
    axes.set_axisbelow(True)
    if any(series.name for series in plot.series):
        axes.legend(fontsize=6.5)


def _label(printed: PrintedAxis, axis: Axis) -> None:
    printed.set_label_text(axis.label)
    if axis.step:
        printed.set_major_locator(ticker.MultipleLocator(axis.step))
    elif not axis.log:
        printed.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.whole))
    printed.set_major_formatter(lambda value, _: axis.form.format(round(value, 9) + 0.0))


def _bars(axes: Axes, bars: Bars) -> None:
    names = [textwrap.fill(name, 16) for name in bars.names]
    drawn = axes.barh(names, np.nan_to_num(bars.values), 0.65, color=bars.colours)
    axes.bar_label(drawn, [spell(value, bars.form) for value in bars.values], padding=2)
    axes.invert_yaxis()
    axes.margins(x=0.3)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _heat_map(axes: Axes, chart: HeatMap) -> None:
    colours = np.where(np.isnan(chart.values), PAPER, chart.scale.of(chart.values))
    axes.pcolormesh(channels(list(colours.ravel())).reshape(*colours.shape, 3), ec=PAPER, lw=0.5)
    size = 7 if len(chart.columns) <= 24 else 5
    for (row, column), value in np.ndenumerate(chart.values):
        text, colour = spell(100 * value, "{:.0f}"), text_colour(str(colours[row, column]))
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=size, color=colour)
    axes.set_xticks(np.arange(len(chart.columns)) + 0.5, chart.columns, size=size)
    axes.set_yticks(np.arange(len(chart.rows)) + 0.5, chart.rows, size=size)
    axes.set(xlabel=chart.column_label, ylabel=chart.row_label, ylim=(len(chart.rows), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _sketch(axes: Axes, sketch: Sketch) -> None:
    for patch in sketch.patches:
        axes.add_patch(
            Polygon(patch.points, fc=patch.fill, ec=patch.stroke, lw=0.5, alpha=patch.opacity)
        )
    for note in sketch.notes:
        side = _ANCHORS[note.anchor]
        axes.text(note.x, note.y, note.text, ha=side, va="center", color=note.colour, size=6.5)
    axes.set(xlim=(0, sketch.width), ylim=(sketch.height, 0), aspect="equal")
    axes.set_axis_off()


_POINTS_PER_PIXEL = 0.62
_MOST_LABELS = 150
_LEGEND_LETTERS = 105
_RISES_PT = {"badge": (0,), "label": (7, -7, 13, -13)}
_HEAD = Path([(0.47, 0), (-0.38, 0.4), (-0.19, 0), (-0.38, -0.4), (0.47, 0)], closed=True)
_HALO = [patheffects.withStroke(linewidth=2, foreground=PAPER)]


def draw_map(figure: Figure, drawn: Map, width_in: float) -> None:
    """Draw each pane as it starts, with one legend under them all."""
    across = min(len(drawn.panes), 2)
    rows, aspect = math.ceil(len(drawn.panes) / across), float(np.clip(drawn.bounds.aspect, 1, 2))
    if drawn.close_ups:
        aspect = 0.8
    pane_in = (width_in - 0.4) / across
    for place, (title, fixed) in enumerate(drawn.panes.items(), start=1):
        axes, state = figure.add_subplot(rows, across, place), {**drawn.start, **fixed}
        bounds = _widened(drawn.close_ups.get(title, drawn.bounds), aspect)
        if drawn.density:
            west, south, east, north = drawn.density.bounds
            picture = np.full((*drawn.density.opacity.shape, 4), 255 * to_rgba_array(STREET), "u1")
            picture[..., 3] = drawn.density.opacity
            axes.imshow(picture, extent=(west, east, south, north))
        layers = [
            each for each in drawn.layers if applies(each.when, state) and not each.chosen_only
        ]
        for layer in layers:
            _shapes(axes, layer, _POINTS_PER_PIXEL / across**0.25)
        _labels(axes, layers, bounds, 72 * pane_in)
        _frame(axes, bounds)
        axes.set_title(title)
    legend_in = _legend(figure, [each for each in drawn.legends if applies(each.when, state)])
    figure.set_size_inches(width_in, rows * (pane_in / aspect + 0.3) + 0.35 + legend_in)


def _widened(bounds: Bounds, aspect: float) -> Bounds:
    west, south, east, north = bounds
    more_x = (east - west) * max(aspect / bounds.aspect - 1, 0) / 2
    more_y = (north - south) * max(bounds.aspect / aspect - 1, 0) / 2
    return Bounds(west - more_x, south - more_y, east + more_x, north + more_y)


def _shapes(axes: Axes, layer: Layer, points_per_px: float) -> None:
    points, lengths, part_of_path, shape_of_part = paths_of(layer.shapes)
    if layer.mark in ("label", "badge") or not len(points):
        return
    shape, starts = shape_of_part[part_of_path], np.cumsum(lengths) - lengths
    codes, distinct = pd.factorize(_each(layer.colour, layer, shape))
    colours = to_rgba_array(list(distinct))[codes]
    colours[:, 3] = _each(layer.opacity, layer, shape)
    sizes = _each(layer.size, layer, shape) * points_per_px
    if layer.mark == "line":
        lines = LineCollection(np.split(points, starts[1:]), colors=colours, linewidths=sizes)
        lines.set(joinstyle="round", zorder=1)
        axes.add_collection(lines)
    elif layer.mark == "area":
        first = np.flatnonzero(np.diff(part_of_path, prepend=-1))
        polygons = _polygons(points, starts, starts[first])
        axes.add_collection(PathCollection(polygons, fc=colours[first], lw=0, zorder=1, snap=False))
    elif layer.mark == "dot":
        axes.scatter(
            points[:, 0], points[:, 1], sizes**2, colours, edgecolors=PAPER, linewidths=0.5
        )
    else:
        turns = (Affine2D().rotate_deg(angle) for angle in _each(layer.angle_deg, layer, shape))
        heads = axes.scatter(points[:, 0], points[:, 1], sizes**2, colours, linewidths=0)
        heads.set_paths([_HEAD.transformed(turn) for turn in turns])


def _polygons(points: Floats, ring_starts: Ints, polygon_starts: Ints) -> list[Path]:
    codes = np.full(len(points), Path.LINETO)
    codes[ring_starts] = Path.MOVETO
    cuts = polygon_starts[1:]
    return [Path(*pair) for pair in zip(np.split(points, cuts), np.split(codes, cuts), strict=True)]


def _each(style: Any, layer: Layer, shape: Ints) -> Any:
    return np.broadcast_to(style, len(layer.shapes))[shape]


def _labels(axes: Axes, layers: Sequence[Layer], bounds: Bounds, width_pt: float) -> None:
    """Place badges before labels, and leave out any that would cover an earlier one."""
    size_pt = np.array([width_pt, width_pt / bounds.aspect])
    taken = np.empty((0, 3))
    for layer in [each for mark in _RISES_PT for each in layers if each.mark == mark]:
        points, _, _, shapes = paths_of(layer.shapes)
        styles = (_each(style, layer, shapes) for style in (layer.text, layer.colour))
        for point, text, colour in zip(points, *styles, strict=True):
            x, y = (point - bounds[:2]) / np.subtract(bounds[2:], bounds[:2]) * size_pt
            half = 4 + sum(3.3 if letter > "\u2e7f" else 1.9 for letter in text)
            free = [r for r in _RISES_PT[layer.mark] if _fits(x, y + r, half, taken, size_pt)]
            if free and len(taken) < _MOST_LABELS:
                taken = np.vstack([taken, (x, y + free[0], half)])
                style = _label_style(layer.mark, colour)
                axes.annotate(text, point, (0, free[0]), textcoords="offset points", **style)


def _fits(x: float, y: float, half: float, taken: Floats, size_pt: Floats) -> bool:
    covers = (abs(taken[:, 0] - x) < taken[:, 2] + half) & (abs(taken[:, 1] - y) < 11)
    return bool(half < x < size_pt[0] - half and 6 < y < size_pt[1] - 6 and not covers.any())


def _label_style(mark: str, colour: str) -> dict[str, Any]:
    style = {"ha": "center", "va": "center", "size": 6.5, "in_layout": False}
    if mark == "label":
        return style | {"path_effects": _HALO}
    box = {"boxstyle": "round,pad=0.3,rounding_size=0.7", "fc": PAPER, "ec": colour, "lw": 1.1}
    return style | {"weight": "bold", "bbox": box}


def _frame(axes: Axes, bounds: Bounds) -> None:
    west, south, east, north = bounds
    axes.set(xlim=(west, east), ylim=(south, north), aspect=1 / bounds.squeeze)
    for axis, sides in ((axes.xaxis, "EW"), (axes.yaxis, "NS")):
        axis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(partial(_in_degrees, sides))
    axes.tick_params(labelsize=6.5, length=2, width=0.5)
    for label in axes.get_yticklabels():
        label.set(rotation=90, va="center")
    _scale_bar(axes, (east - west) * bounds.squeeze * METRES_PER_DEGREE)
    axes.text(0.965, 0.975, "▲\nN", ha="center", va="top", transform=axes.transAxes)


def _in_degrees(sides: str, at: float, _: int) -> str:
    at = float(longitudes_near(np.array(at), 0))
    return f"{abs(round(at, 6)):.7g}°{sides[int(at < 0)]}"


def _scale_bar(axes: Axes, width_m: float) -> None:

    power = 10 ** math.floor(math.log10(width_m / 4))
    bar_m = max(step * power for step in (1, 2, 5) if step * power <= width_m / 4)
    right = 0.03 + bar_m / width_m
    fixed: dict[str, Any] = {"transform": axes.transAxes, "path_effects": _HALO}
    axes.add_artist(
        Line2D([0.03, 0.03, right, right], [0.04, 0.03, 0.03, 0.04], lw=1, color=INK, **fixed)
    )
    length = f"{bar_m / 1000:g} km" if bar_m >= 1000 else f"{bar_m:g} m"
    axes.text((0.03 + right) / 2, 0.04, length, ha="center", va="bottom", **fixed)


def _legend(figure: Figure, legends: Sequence[Legend]) -> float:
    """Add the legends as one, and return its height in inches."""
    handles: list[Artist] = []
    for legend in legends:
        for colour, meaning in legend.entries:
            if legend.mark == "area":
                handles.append(Patch(fc=colour, label=meaning))
            else:
                style = {"marker": "o", "ms": 4, "ls": ""} if legend.mark == "dot" else {"lw": 2}
                handles.append(Line2D([], [], color=colour, label=meaning))
                handles[-1].set(**style)
    title = next((legend.title for legend in legends if legend.title), "")
    letters = [len(str(handle.get_label())) + 7 for handle in handles]
    fitting = (
        count
        for count in range(1, len(handles) + 1)
        if sum(map(max, np.array_split(letters, count))) <= _LEGEND_LETTERS
    )
    across = max(fitting, default=1)
    figure.legend(
        handles=handles, title=title, loc="outside lower center", ncols=across, handlelength=1.2
    )
    return 0.1 + 0.16 * (math.ceil(len(handles) / across) + bool(title))


# The width of a journal's page.
WIDTH_IN = 7.2
_BASIS_IN = 0.17
_CJK_FONTS = (
    *("Noto Sans CJK SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC", "SimHei"),
    *("Hiragino Sans GB", "Heiti TC", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei"),
    *("Noto Sans CJK JP", "Arial Unicode MS"),
)
_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "text.color": INK,
    # A name such as "$5 Pier $" is text, not mathematics.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), MUTED),
}


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot has never seen it."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=130)
        return picture.getvalue()


def plot(findings: Findings, parts: Mapping[str, Findings], figure: str, basis: str) -> Figure:
    """Draw one of a result's figures, with a line under its title on the trips behind it.

    Raises:
        OptionError: The result has no figure of this name. The message lists those it has.
    """
    figures = catalogue(findings, parts)
    if figure not in figures:
        raise OptionError(
            f"This result has no figure named {figure!r}. It has: {', '.join(figures) or 'none'}."
        )
    described = figures[figure]()
    with mpl.rc_context(_STYLE | {"font.family": _fonts()}):
        drawn = NotebookFigure(layout="constrained", facecolor="white")
        title = textwrap.fill(described.title, 85)
        # The empty line leaves room for the basis, which the layout does not see.
        heading = drawn.suptitle(f"{title}\n", x=0.01, ha="left", fontsize=10, fontweight="bold")
        if isinstance(described, Map):
            draw_map(drawn, described, WIDTH_IN)
        else:
            _draw_panels(drawn, described)
        drawn.set_figheight(drawn.get_figheight() + _BASIS_IN)
        basis = textwrap.shorten(basis, 130, placeholder="…")
        drawn.add_artist(Annotation(basis, (0, 0), xycoords=heading, va="bottom", color=MUTED))
    return drawn


def _draw_panels(figure: Figure, panels: Panels) -> None:
    charts = panels.charts[: panels.shown]
    across = min(panels.across, len(charts))
    rows, width_in = math.ceil(len(charts) / across), WIDTH_IN * max(across / panels.across, 0.7)
    row_in = max(height_in(chart, width_in / across) for chart in charts)
    figure.set_size_inches(width_in, rows * row_in + 0.35)
    for place, chart in enumerate(charts, start=1):
        axes = figure.add_subplot(rows, across, place)
        axes.set_title(chart.title)
        draw_chart(axes, chart)


@cache
def _fonts() -> list[str]:
    """Follow Matplotlib's own font with one for Chinese, if any is installed."""
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *[name for name in _CJK_FONTS if name in installed][:1]]
