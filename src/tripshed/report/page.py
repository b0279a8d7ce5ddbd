"""The HTML page: findings first, a section for each analysis, then the data and settings."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tripshed.core.arrays import Floats
from tripshed.core.findings import Findings
from tripshed.core.tiles import tile_server
from tripshed.plot.charts import Bars, Plot
from tripshed.plot.maps import OFF, ON, applies
from tripshed.plot.palette import text_colour
from tripshed.plot.public import public
from tripshed.plot.public_names import public_summary
from tripshed.plot.words import spell, spell_all
from tripshed.report import account, assets
from tripshed.report.blocks import Atlas, Column, Table
from tripshed.report.map_data import Pool, as_script
from tripshed.report.overview import CHAPTERS, analyses, overview

MOST_ROWS = 500


class Cell(NamedTuple):
    """What a cell shows; `number` is None in a column of text."""

    text: str
    number: str | None


class Row(NamedTuple):
    """A row, with its group on the map and that group's colour if it has them."""

    group: int | None
    colour: str | None
    cells: tuple[Cell, ...]


class Grid(NamedTuple):
    """A table as the template takes it; `left_out` counts the rows past `MOST_ROWS`."""

    columns: list[tuple[Column, bool]]
    rows: list[Row]
    left_out: int


def lay_out(table: Table) -> Grid:
    """Write out the cells, and say of each column whether it holds numbers."""
    frame = table.frame.head(MOST_ROWS)
    columns = [(each, _is_number(frame[each.name])) for each in table.columns if each.name in frame]
    cells = [
        [
            Cell(str(text), ("" if pd.isna(value) else f"{value:.9g}") if numeric else None)
            for text, value in zip(
                spell_all(frame[column.name], column.form), frame[column.name], strict=True
            )
        ]
        for column, numeric in columns
    ]
    groups = frame[table.key].tolist() if table.key else [None] * len(frame)
    rows = [
        Row(group, None if table.colours is None else str(table.colours[group]), row)
        for group, row in zip(groups, zip(*cells, strict=True), strict=True)
    ]
    return Grid(columns, rows, len(table.frame) - len(frame))


def _chart_svg(chart: Plot | Bars, width_px: float) -> tuple[Markup, str]:
    # Matplotlib is slow to import, and many reports have no chart with axes.
    from tripshed.plot.printing import chart_svg

    elements, view_box = chart_svg(chart, width_px)
    return Markup(elements), view_box


def _svg_points(points: Floats) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def _is_number(values: "pd.Series[float]") -> bool:
    return values.dtype.kind in "iuf"


def render(template: str, **values: Any) -> Markup:
    """Fill a template of the `templates` folder."""
    return Markup(_environment().get_template(f"{template}.html").render(values))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tripshed.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "chart_svg": _chart_svg,
        "kind": lambda block: type(block).__name__,
        "lay_out": lay_out,
        "svg_points": _svg_points,
        "spell": spell,
        "text_colour": text_colour,
    }
    environment.globals |= {"applies": applies, "OFF": OFF, "ON": ON}
    return environment


class Rendered(NamedTuple):
    """A section's HTML, the arrays that its maps name, and its roads for other maps to borrow."""

    html: Markup
    pieces: dict[str, Markup]
    streets: Markup | None


def render_report(
    findings: Findings,
    parts: Mapping[str, Findings],
    *,
    tiles: str | None,
    saved: Sequence[Rendered] = (),
) -> str:
    """Return the report as one HTML document, which makes no request unless given `tiles`.

    A result that is being `saved` brings its sections, so a run draws none twice. Its report over
    periods links to their own reports, in the folders beside it.

    Raises:
        OptionError: `tiles` is not the URL of one server.
    """
    policy = assets.policy(tiles)
    summary, chapters = public_summary(findings.summary), analyses(findings, parts)
    sections = saved or [render_section(found) for found in chapters]
    page = render(
        "page",
        overview=overview(findings, parts),
        summary=summary,
        names_hidden=summary.get("command") != findings.summary.get("command"),
        sections=[section.html for section in sections],
        account=account.describe(summary),
        parameters=[account.parameters(found) for found in chapters],
        pieces={name: text for section in sections for name, text in section.pieces.items()},
        streets=next((section.streets for section in sections if section.streets), None),
        tiles=tiles and as_script({"url": tiles, "server": tile_server(tiles)}),
        folders=list(parts) if saved and findings.kind != "run" else [],
        policy=policy,
        assets=assets,
    )
    return str(page)


def render_section(found: Findings) -> Rendered:
    """Draw the chapter of one analysis or comparison."""
    found, words, pool = public(found), CHAPTERS[found.kind], Pool()
    section = words.section(found)
    html = render("section", found=found, chapter=words, section=section, pool=pool)
    maps = (block.map for block in section.blocks if isinstance(block, Atlas))
    streets = next((as_script(pool.layer(each.streets)) for each in maps if each.streets), None)
    return Rendered(html, pool.pieces, streets)
