from dataclasses import replace

from tests.report.results import HOSTILE, full_run
from tripshed.communities.describe import NO_STRUCTURE


def test_the_repr_is_the_findings_in_sentences():
    text = repr(full_run())
    assert text.startswith("Overview, communities, travel patterns, districts and traffic. Verden")
    assert "- The roads form " in text
    assert "- At level 1 they group into 4." in text
    assert max(map(len, text.splitlines())) < 100


def test_a_name_cannot_reach_the_notebook_as_html_or_the_terminal_as_a_code():
    found = full_run().districts
    noted = replace(found, summary=found.summary | {"notes": [HOSTILE[1] + "\x1b[2J"]})
    assert "&lt;img" in noted._repr_html_()
    assert "<img" not in noted._repr_html_()
    assert HOSTILE[1] in repr(noted)
    assert "\x1b" not in repr(noted)


def test_a_conclusion_that_is_also_a_note_is_printed_once(town_result):
    found = town_result.communities
    scores = found.summary["scores"] | {"has_structure": False}
    noise = replace(found, summary=found.summary | {"scores": scores, "notes": [NO_STRUCTURE]})
    assert repr(noise).count("no community structure") == 1
