"""A result in a terminal and in a notebook."""

import html
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from tripshed.core.findings import Findings
from tripshed.report.chapters import opening

_LINE = 96
_FRAME_HEIGHT_PX = 820


@dataclass(frozen=True, repr=False)
class Explorer:
    """The interactive report, which a notebook shows in a frame of its own.

    Attributes:
        html: The whole page, as `report.html` has it.
    """

    html: str

    def __repr__(self) -> str:
        return "<The interactive report. A notebook shows it; result.save(folder) writes it.>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="tripshed report" style="width: 100%; height: {_FRAME_HEIGHT_PX}px; '
            f'border: 0" sandbox="allow-scripts" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def explorer(findings: Findings, parts: Mapping[str, Findings], *, tiles: str | None) -> Explorer:
    """Return the report for a notebook's cell."""
    from tripshed.report.page import render_report

    return Explorer(render_report(findings, parts, tiles=tiles))


def summary_text(findings: Findings, parts: Mapping[str, Findings]) -> str:
    """Return the findings in plain sentences, each with how far to trust it."""
    glance = opening(findings, parts)
    lines = [_wrapped(f"{glance.title}. {glance.basis}")]
    for topic in glance.topics:
        lines += ["", topic.title] if len(glance.topics) > 1 else [""]
        for said in topic.statements:
            lines += [_wrapped(said.sentence, "- "), _wrapped(f"{said.grade} {said.because}", "  ")]
        lines += [_wrapped(note, "  Note: ") for note in topic.notes]
    for title, reason in glance.skipped.items():
        lines += ["", _wrapped(f"{title} skipped. {reason}")]
    return "\n".join(lines)


def summary_html(findings: Findings, parts: Mapping[str, Findings]) -> str:
    """Return the findings as an HTML fragment, in the notebook's own fonts and colours."""
    from tripshed.report.page import render

    return str(render("summary", opening=opening(findings, parts), frames=findings.frames))


def _wrapped(text: str, lead: str = "") -> str:
    # A name from the user's files must not carry control codes to the terminal.
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.TextWrapper(_LINE, lead, " " * len(lead), break_on_hyphens=False).fill(
        printable
    )
