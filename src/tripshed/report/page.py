"""The whole report: findings first, a section for each analysis, the data, and the recipe."""

from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

from markupsafe import Markup

from tripshed.core.findings import Findings
from tripshed.core.tiles import tile_server
from tripshed.report import account, assets
from tripshed.report.blocks import Atlas
from tripshed.report.chapters import analyses, chapter
from tripshed.report.map_data import Pool, as_script
from tripshed.report.overview import overview
from tripshed.report.templating import render


class _Rendered(NamedTuple):
    """A section's HTML, the arrays that its maps name, and its roads for other maps to borrow."""

    html: Markup
    pieces: dict[str, Markup]
    streets: Markup | None


# A run saves its parts first, and then takes their sections from here.
_latest: WeakKeyDictionary[Findings, _Rendered] = WeakKeyDictionary()


def render_report(
    findings: Findings, parts: Mapping[str, Findings], *, tiles: str | None, saved: bool = True
) -> str:
    """Return the report as one HTML document, which makes no request unless given `tiles`.

    A `saved` report over periods links to their own reports, in the folders beside it.

    Raises:
        OptionError: `tiles` is not the URL of one server.
    """
    policy = assets.policy(tiles)
    if findings.kind == "run":
        sections = [
            _latest.pop(part) if part in _latest else _section(part) for part in parts.values()
        ]
    else:
        _latest[findings] = _section(findings)
        sections = [_latest[findings]]
    page = render(
        "page",
        overview=overview(findings, parts),
        summary=findings.summary,
        sections=[section.html for section in sections],
        account=account.describe(findings.summary),
        parameters=[account.parameters(found) for found in analyses(findings, parts)],
        pieces={name: text for section in sections for name, text in section.pieces.items()},
        streets=next((section.streets for section in sections if section.streets), None),
        tiles=tiles and as_script({"url": tiles, "server": tile_server(tiles)}),
        folders=list(parts) if saved and findings.kind != "run" else [],
        policy=policy,
        assets=assets,
    )
    return str(page)


def _section(found: Findings) -> _Rendered:
    words, pool = chapter(found.kind), Pool()
    section = words.section(found)
    html = render("section", found=found, chapter=words, section=section, pool=pool)
    maps = (block.map for block in section.blocks if isinstance(block, Atlas))
    streets = next((as_script(pool.layer(each.streets)) for each in maps if each.streets), None)
    return _Rendered(html, pool.pieces, streets)
