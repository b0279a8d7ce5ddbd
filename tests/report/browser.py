"""A report open in Chromium, with what it asked for and what it complained of."""

import io

import numpy as np
from PIL import Image

PATIENCE_MS = 120_000


class Visit:
    def __init__(self, browser, path, maps=True, **device):
        self.page = browser.new_page(**{"viewport": {"width": 1100, "height": 700}} | device)
        self.page.set_default_timeout(PATIENCE_MS)
        self.requests, self.errors = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        if not maps:
            self.page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
        self.page.goto(path.as_uri())


def visit_of(result, browser, folder, tiles=None, **options):
    """Open a result's report, and wait for its maps."""
    path = folder / "report.html"
    path.write_text(result.explore(tiles=tiles).html, "utf-8")
    visit = Visit(browser, path, **options)
    if options.get("maps", True):
        settle(visit.page)
    return visit


def settle(within):
    """Wait until every map in a part of the page has drawn its latest state."""
    within.locator(".map:not(.drawn)").first.wait_for(state="detached")


def picture(within):
    """Return the pixels of the first map in a part of the page."""
    settle(within)
    shot = within.locator(".map").first.screenshot()
    return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB")).astype(int)


def coloured(pixels):
    """Return the share of pixels that are not grey."""
    return (np.ptp(pixels, axis=-1) > 25).mean()


def changed(one, other):
    return (np.abs(one - other).max(axis=-1) > 25).mean()


def middle(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
