"""Each number and direction in a sentence is the one in its table, map and chart, on the page."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.report.browser import visit_of
from tests.report.results import full_run

# The facts that the map holds for the shapes of one group, as its tooltips would show them.
MAP_FACTS = """(figure, [heading, group, level]) => {
  const read = (id) => JSON.parse(document.getElementById(id).textContent);
  const at = ({ all, each }, i) => all ?? read(each).values[read(each).codes[i]];
  const { layers } = JSON.parse(figure.querySelector("script").textContent);
  const layer = layers.filter(({ link, facts }) => link && facts[0]?.[0] === heading)
    .find(({ link }) => level === null || link.endsWith(`-${level}`));
  const { values, codes } = read(layer.styles.groups.each);
  const shape = codes.findIndex((code) => values[code] === group);
  return Object.fromEntries(layer.facts.map(([label, style]) => [label, at(style, shape)]));
}"""
ROWS = """(table) => {
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
  return [...table.tBodies[0].rows].map((row) =>
    Object.fromEntries([...row.cells].map((cell, i) => [headings[i], cell.textContent.trim()])));
}"""


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    """The page without WebGL, since only its text and data are read."""
    return visit_of(full_run(), browser, tmp_path_factory.mktemp("report"), maps=False).page


def said(page, kind, pattern):
    """Return the groups of every match among a section's sentences."""
    text = "\n".join(page.locator(f"#{kind} .sentence").all_text_contents())
    found = re.findall(pattern, text)
    assert found, text
    return found


def rows(page, kind, title):
    return page.locator(f'#{kind} [aria-label="{title}"] table').first.evaluate(ROWS)


def on_map(page, kind, heading, group, level=None):
    return page.locator(f"#{kind} .atlas").first.evaluate(MAP_FACTS, [heading, group, level])


def number(text):
    return float(text.replace(",", "").rstrip("%"))


def test_the_opening_says_no_number_that_its_section_does_not(page):
    for headline in page.locator(".headlines li").all():
        section = page.locator(headline.locator(".brand a").get_attribute("href"))
        numbers = set(
            re.findall(r"\d[\d,.:]*\d%?|\d%?", headline.locator(".sentence").inner_text())
        )
        sentences = section.locator(".sentence").all_text_contents()
        assert any(all(each in sentence for each in numbers) for sentence in sentences)


def test_hot_spots(page):
    ((name, share),) = said(page, "overview", r"The busiest place is (.+), with (\S+%) of all")
    table = rows(page, "overview", "Hot spots")
    assert (table[0]["Place"], table[0]["Share"]) == (name, share)
    assert number(share) == max(number(row["Share"]) for row in table)
    counts = {key: table[0][key] for key in ("Pick-ups", "Drop-offs")}
    assert on_map(page, "overview", "Hot spot", 1) == {"Hot spot": f"1: {name}", **counts}


def test_the_peak_is_the_highest_row_of_its_table_and_point_of_its_chart(page):
    ((hour, rate),) = said(page, "overview", r"on weekdays from (\d\d):00 to \S+ \((\S+) trips an")
    weekdays = [
        row for row in rows(page, "overview", "Trips in each hour") if row["Day"] == "weekday"
    ]
    top = max(weekdays, key=lambda row: number(row["Trips an hour"]))
    assert top["From"] == f"{hour}:00"
    assert number(top["Trips an hour"]) == pytest.approx(number(rate), abs=0.5)
    line = page.locator('#overview [aria-label="Through the day"] path[style*="stroke: #0072b2"]')
    depths = np.array(re.findall(r"[ML] \S+ (\S+)", line.first.get_attribute("d")), float)
    assert weekdays[depths.argmin()] == top


def test_patterns(page):
    table = {row["No."]: row for row in rows(page, "patterns", "Corridors")}
    form = r"Pattern (\d+), (.+): (\S+) trips an hour "
    form += r"between (\S+) and (\S+) .*?over (\S+) km"
    for label, corridor, rate, start, stop, km in said(page, "patterns", form):
        row, facts = table[label], on_map(page, "patterns", "Pattern", int(label))
        assert row["km"] == km
        if row["From"] == row["To"]:
            assert re.fullmatch(rf"heading [a-z-]+ in {re.escape(row['To'])}", corridor)
        else:
            assert corridor == f"from {row['From']} to {row['To']}"
        assert row["Main hours"] == facts["Main hours"] == f"{start}–{stop}"
        assert number(row["An hour"]) == pytest.approx(number(rate), abs=0.5)
        assert facts["Corridor"] == corridor
        roses = page.locator(f'#patterns .chart[data-group="{label}"] h4')
        expect(roses).to_contain_text(f"{facts['Trips']} trips")


def test_communities(page):
    lead = full_run().communities.lead_level
    table = rows(page, "communities", f"Communities at level {lead}")
    formed = rf"form (\d+) communities at level {lead}, and (\d+%)"
    ((count, kept),) = said(page, "communities", formed)
    level = rows(page, "communities", "Scores at each level")[lead - 1]
    assert (len(table), level["Communities"], level["Self-contained"]) == (int(count), count, kept)
    (busiest,) = said(page, "communities", r"Community (\d+).* is the busiest")
    row = max(table, key=lambda row: number(row["Trips"]))
    assert row["No."] == busiest
    facts = on_map(page, "communities", "Community", int(busiest), lead)
    assert facts["Community"] == f"{busiest}: {row['Name']}"


def test_districts(page):
    table = rows(page, "districts", "Districts")
    ((count, kept),) = said(page, "districts", r"into (\d+) districts, and (\d+%)")
    trips = np.array([number(row["Trips"]) for row in table])
    heat = rows(page, "districts", "Cross-regional travel, %")
    shares = np.array(
        [[number(row[each["No."]].replace("–", "0")) for each in table] for row in heat]
    )
    assert len(table) == int(count)
    assert shares.diagonal().tolist() == [number(row["Self-contained"]) for row in table]
    assert shares.diagonal() @ trips / trips.sum() == pytest.approx(number(kept), abs=1)
    ((share, to, source),) = said(
        page, "districts", r"(\d+%) go to district (\d+).*, above all from district (\d+)"
    )
    crossing = shares * trips[:, None] * (1 - np.eye(len(table)))
    drawn = crossing.sum(axis=0)
    assert 100 * drawn[int(to) - 1] / drawn.sum() == pytest.approx(number(share), abs=2)
    assert crossing[int(source) - 1, int(to) - 1] >= 0.9 * crossing[:, int(to) - 1].max()


def test_traffic(page):
    ((street, trips),) = said(page, "traffic", r"The busiest street is (.+): .* carries (\S+) of")
    top = rows(page, "traffic", "Busiest streets")[0]
    assert top["Street"] == street
    assert number(top["Trips a day"]) == pytest.approx(number(trips), abs=0.5)


def test_no_finding_has_a_flag_or_an_unexplained_statistic(page):
    text = " ".join(page.locator(".sentence, .because").all_text_contents())
    assert not re.findall(
        r"(?i) --\w|deviating|not found|rand\b|mutual inf|silhouette|modularity", text
    )
