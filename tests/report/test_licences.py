import html
import re

from tests.report.reading import Page
from tests.report.results import full_run
from tools.javascript_licences import bundled_packages


def test_the_page_has_a_notice_for_every_package_that_it_embeds():
    page = html.unescape(Page(full_run().districts).html).partition('class="licences"')[2]
    headings = re.findall(r"== (.+) ==\n.", page.partition("</details>")[0])
    assert set(bundled_packages()) <= set(", ".join(headings).split(", "))
