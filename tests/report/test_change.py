import pytest

import tripshed as ts
from tests.comparison import samples
from tests.report.browser import Visit, changed, coloured, middle, picture, settle
from tests.report.change_results import PERIODS, three_periods, two_periods
from tests.report.results import HOSTILE
from tripshed.report.change import statements


def sentences(comparison):
    return [each.sentence for each in statements(comparison)]


def test_the_source_of_a_run_is_the_run_and_not_its_first_analysis():
    for source in three_periods().summary["sources"].values():
        assert source["command"].startswith("tripshed run ")
        assert "--plan" in source["command"]


def test_a_split_is_told_in_plain_words():
    first, second = sentences(two_periods("communities", 2))
    assert first == "Communities changed from then to now: 1 split."
    assert second.startswith("The greatest change: community ")
    assert second.endswith(" and 5.")


def test_no_change_is_told_with_the_noise():
    comparison = two_periods("districts", 1)
    districts, plan = statements(comparison)
    assert districts.sentence == "Districts show no change beyond the noise from then to now."
    assert f"noise of {comparison.steps['noise'].item():.0%}" in districts.because
    assert plan.sentence.endswith("which is within the noise.")


def test_progress_toward_the_plan_is_told():
    early, late = (
        samples.districts(0, samples.FIRST, maturity=0.3),
        samples.districts(0, samples.SECOND),
    )
    ratios = [each.summary["scores"]["conformance_ratio"] for each in (early, late)]
    told = "Conformance with the plan rose from {:.1%} (a) to {:.1%} (b).".format(*ratios)
    assert sentences(samples.compared(early, late))[-1] == told


def test_many_periods_name_the_step_that_changed():
    told = sentences(three_periods())[0]
    assert told.startswith("Communities changed in 1 of the 2 steps from 07–09 h to ")
    assert told.endswith(f"from {PERIODS[1]} to {PERIODS[2]}.")


@pytest.mark.parametrize(
    ("find", "options", "told"),
    [
        (ts.find_patterns, {"eps_max": 0.001, "min_pts_min": 20}, "No period has any patterns."),
        (ts.find_districts, {"resamples": 0}, "Districts may or may not have changed"),
    ],
)
def test_what_cannot_be_judged_is_weak_and_still_makes_a_report(find, options, told, tmp_path):
    trips = samples.city(0, trips=800).trips
    comparison = ts.compare(
        *(find(samples.sample(trips, lots), **options) for lots in ((0, 0.5), (0.5, 1)))
    )
    (statement,) = statements(comparison)
    assert (statement.sentence[: len(told)], statement.trust) == (told, "weak")
    assert told in comparison.save(tmp_path / "out").read_text(encoding="utf-8")
    assert comparison.plot().axes


@pytest.fixture(scope="module")
def visit(browser, tmp_path_factory):
    opened = Visit(browser, three_periods().save(tmp_path_factory.mktemp("change") / "out"))
    yield opened
    assert opened.errors == []
    assert [url for url in opened.requests if not url.startswith(("file:", "data:"))] == []
    assert opened.page.evaluate("window.hacked") is None


def atlas(visit, number):
    found = visit.page.locator("#comparison .atlas").nth(number)
    found.scroll_into_view_if_needed()
    found.locator("canvas").first.wait_for()
    return found


@pytest.mark.parametrize("number", range(3))
def test_both_maps_of_each_analysis_draw(visit, number):
    panes = atlas(visit, number).locator(".pane")
    assert panes.count() == 2
    assert all(coloured(picture(pane)) > 0.005 for pane in panes.all())


def test_the_slider_moves_maps_titles_and_table_and_colours_stay(visit):
    maps = atlas(visit, 0)
    left, right = maps.locator(".pane").all()
    first, second = picture(left), picture(right)
    assert changed(first, second) < 0.1
    assert maps.locator(".beside h3:visible").inner_text().endswith(": within noise")

    maps.locator("input[type=range]").fill("1")
    assert maps.locator(".pane > h4").all_text_contents() == PERIODS[1:]
    assert changed(picture(left), second) < 0.02
    assert 0.04 < changed(picture(right), second) < 0.3
    assert "split into" in maps.locator(".beside tbody tr:visible").first.inner_text()
    maps.locator("input[type=range]").fill("0")


def test_the_maps_move_together(visit):
    maps = atlas(visit, 0)
    left, right = maps.locator(".pane").all()
    before = picture(right)
    left.get_by_role("button", name="Zoom in").click()
    assert changed(picture(right), before) > 0.1
    left.get_by_role("button", name="Show everything").click()


def test_a_bar_of_the_alluvial_diagram_chooses_its_community_on_the_map(visit):
    maps = atlas(visit, 0)
    before = picture(maps)
    bar = visit.page.locator('polygon[data-link="change-communities"][data-group="2"]').last
    bar.click()
    assert maps.locator("tr.chosen:visible").get_attribute("data-group") == "2"
    assert changed(picture(maps), before) > 0.1
    bar.click()


def test_hostile_names_show_as_text_on_hover(visit):
    maps = atlas(visit, 2)
    settle(maps)
    label = three_periods().groups.set_index(["period", "name"])["label"][PERIODS[0], HOSTILE[1]]
    badge = maps.locator(".badge").get_by_text(str(label.item()), exact=True).first
    visit.page.mouse.move(*middle(badge))
    maps.locator(".tooltip:visible").get_by_text("<img src=x").wait_for()
