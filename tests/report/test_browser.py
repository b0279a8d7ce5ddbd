"""The report in real Chromium. Starting a page is slow, so most tests share one."""

import io
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pyproj
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.report.browser import PATIENCE_MS, Visit, changed, coloured, middle, picture, settle
from tests.report.results import HOSTILE, full_run
from tripshed.plot.maps import inner_points

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def visit(browser, tmp_path_factory):
    opened = Visit(browser, full_run().save(tmp_path_factory.mktemp("report") / "out"))
    settle(opened.page)
    return opened


@pytest.fixture
def page(visit):
    yield visit.page
    assert visit.errors == []
    assert visit.requests == [visit.page.url]
    assert visit.page.evaluate("window.hacked") is None


def atlas(page, kind):
    return page.locator(f"#{kind} .atlas").first


def badge(figure, number):
    return figure.locator(".badge").get_by_text(str(number), exact=True)


@pytest.mark.parametrize(
    ("kind", "switch", "back"),
    [
        ("communities", "Confidence", "Community"),
        ("patterns", "Trips by degree", "Typical routes"),
        ("districts", "Match with plan", "District"),
    ],
)
def test_a_map_draws_and_a_switch_changes_it_and_its_legend(page, kind, switch, back):
    figure = atlas(page, kind)
    before, legend = picture(figure), figure.locator(".legends").inner_text()
    assert coloured(before) > 0.01
    figure.get_by_label(switch, exact=True).check()
    assert changed(before, picture(figure)) > 0.01
    assert figure.locator(".legends").inner_text() != legend
    figure.get_by_label(back, exact=True).check()


def test_the_level_switch_changes_the_numbers_and_the_table(page):
    figure = atlas(page, "communities")
    for level, count in full_run().communities.levels[["level", "communities"]].to_numpy()[::-1]:
        figure.get_by_label(str(level), exact=True).check()
        expect(figure.locator(".badge")).to_have_count(int(count))
        expect(figure.locator("tbody tr:visible")).to_have_count(int(count))


def test_flows_and_landmarks_come_and_go(page):
    figure = atlas(page, "communities")
    expect(figure.locator(".label").get_by_text(HOSTILE[3])).to_be_visible()
    figure.get_by_label("Landmarks").uncheck()
    expect(figure.locator(".label")).to_have_count(0)
    before = picture(figure)
    figure.get_by_label("Flows").check()
    assert changed(before, picture(figure)) > 0.005
    figure.get_by_label("Flows").uncheck()


def test_hover_tells_of_the_road_as_text_and_marks_its_row(page):
    figure = atlas(page, "communities")
    page.mouse.move(*middle(badge(figure, 2)))
    expect(figure.locator(".tooltip")).to_contain_text("Community 2")
    expect(figure.locator(".tooltip")).to_contain_text(HOSTILE[1])
    expect(figure.locator("tr.pointed")).to_have_attribute("data-group", "2")


def test_a_click_on_a_cell_draws_its_ellipse(page):
    figure = atlas(page, "districts")
    before = picture(figure)
    page.mouse.click(*middle(badge(figure, 1)))
    expect(figure.locator(".tooltip")).to_contain_text("District 1")
    page.mouse.move(0, 0)
    assert changed(before, picture(figure)) > 0.002


def test_a_row_chooses_its_pattern_on_the_map_and_brings_up_its_roses(page):
    figure = atlas(page, "patterns")
    figure.locator('tr[data-group="3"]').click()
    expect(figure.locator(".badge")).to_have_text(["3"])
    expect(figure.locator(".inset")).to_contain_text("Pattern 3")
    figure.locator('tr[data-group="3"]').click()
    expect(figure.locator(".inset")).to_be_empty()


def test_a_table_sorts_by_number_both_ways(page):
    figure, trips = atlas(page, "districts"), full_run().districts.districts["trips"]
    for ascending in (True, False):
        figure.get_by_label("Sort by Trips").click()
        shown = figure.locator("tbody td:nth-child(4)").all_inner_texts()
        assert shown == [f"{count:,}" for count in trips.sort_values(ascending=ascending)]


def test_the_scale_bar_is_true_through_zoom_and_pan(page):
    figure, outlines = atlas(page, "districts"), full_run().districts.outlines
    one, other = inner_points(outlines.geometry.to_numpy())[:2]
    true_m = pyproj.Geod(ellps="WGS84").inv(one.x, one.y, other.x, other.y)[2]

    def spots():
        figure.locator(".map").scroll_into_view_if_needed()
        return np.array([middle(badge(figure, number)) for number in (1, 2)])

    def apart_px():
        bar, pixels = figure.locator(".scale-bar"), np.linalg.norm(np.subtract(*spots()))
        length, unit = bar.inner_text().split()
        bar_m = float(length) * {"m": 1, "km": 1000}[unit]
        assert pixels * bar_m / bar.bounding_box()["width"] == pytest.approx(true_m, rel=0.02)
        return pixels

    at_home = apart_px()
    figure.get_by_label("Zoom out").click()
    assert apart_px() == pytest.approx(at_home / 2, rel=0.02)
    before, (x, y) = spots(), middle(figure.locator(".map"))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=4)
    page.mouse.up()
    settle(figure)
    assert (spots() - before)[:, 0].min() > 25
    figure.get_by_label("Show everything").click()
    assert apart_px() == pytest.approx(at_home, rel=0.01)
    page.mouse.move(*middle(figure.locator(".map")))
    # The wheel scrolls the page for a moment after any scrolling.
    page.wait_for_timeout(1000)
    bar = figure.locator(".scale-bar").get_attribute("style")
    page.mouse.wheel(0, 100)
    expect(figure.locator(".scale-bar")).not_to_have_attribute("style", bar)
    assert apart_px() < 0.9 * at_home
    figure.get_by_label("Show everything").click()


def test_each_map_is_copied_for_print(page):
    settle(page)
    assert page.pdf(format="A4").count(b"/Subtype /Image") >= page.locator(".map").count()
    page.emulate_media(media="print")
    assert coloured(picture(atlas(page, "districts"))) > 0.1
    page.emulate_media(media="screen")


def test_nothing_spills_over_the_edge_of_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert coloured(picture(atlas(page, "districts"))) > 0.1
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(atlas(page, "districts").locator(".badge")).to_have_count(
        len(full_run().districts.districts)
    )


class RedTiles(BaseHTTPRequestHandler):
    def do_GET(self):
        tile = io.BytesIO()
        Image.new("RGB", (256, 256), "red").save(tile, "png")
        self.send_response(200)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write(tile.getvalue())


@pytest.fixture
def tile_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), RedTiles) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_notebook_s_frame_draws_and_asks_for_tiles_alone(browser, tile_server, tmp_path):
    explorer = full_run().districts.explore(tiles=tile_server + "/{z}/{x}/{y}.png")
    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{explorer._repr_html_()}", "utf-8")
    visit = Visit(browser, tmp_path / "cell.html")
    frame = visit.page.frame_locator("iframe")
    frame.get_by_role("navigation").get_by_text("Districts").click()
    frame.locator(".map.drawn").wait_for()
    assert (picture(frame) == (255, 0, 0)).all(axis=-1).mean() > 0.05
    assert visit.errors == []
    assert len(visit.requests) > 1
    assert all(re.fullmatch(rf"{tile_server}(/\d+){{3}}\.png", url) for url in visit.requests[1:])


def test_without_webgl_the_maps_say_so_and_the_tables_still_sort(browser, tmp_path):
    page = browser.new_page()
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    page.goto(full_run().districts.save(tmp_path / "out").as_uri())
    expect(page.locator(".map")).to_contain_text("needs JavaScript and WebGL")
    page.locator(".beside").get_by_label("Sort by Trips").click()
    expect(page.locator("th[aria-sort]")).to_have_text("Trips")
