"""The whole report: findings first, a section for each analysis, the data, and the recipe."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from tripshed.core.findings import Findings
from tripshed.core.tiles import tile_server
from tripshed.figures.public import public
from tripshed.figures.public_names import public_summary
from tripshed.report import account
from tripshed.report.blocks import Atlas
from tripshed.report.contents import CHAPTERS, analyses
from tripshed.report.html import assets
from tripshed.report.html.map_data import Pool, as_script
from tripshed.report.html.templating import render
from tripshed.report.overview import overview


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
