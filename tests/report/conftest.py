import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import require


# Playwright keeps an event loop running, which other tests must not meet.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    require(chromium, "Chromium is not installed")
    with sync_playwright() as playwright:
        software_webgl = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        opened = playwright.chromium.launch(executable_path=chromium, args=software_webgl)
        yield opened
        opened.close()
