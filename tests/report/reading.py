"""Reads a report as a visitor without JavaScript would, and as its script does."""

import json
from html.parser import HTMLParser

import numpy as np

from tripshed.report.assets import licences
from tripshed.report.page import render_report


class Page(HTMLParser):
    """The visible `text`, the `tags` and the JSON `data` of a result's report."""

    def __init__(self, result, **options):
        super().__init__()
        self.html = render_report(result, result.parts, **{"tiles": None} | options)
        self.text, self.tags, self.data = "", [], []
        self._inside = None
        self.feed(self.html)
        self.text = " ".join(self.text.replace(licences(), "").split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag in ("script", "style"):
            self._inside = dict(attributes).get("type", tag)

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside == "application/json":
            self.data.append(json.loads(data))
        elif self._inside is None:
            self.text += f" {data}"

    def points(self):
        """Return every longitude and latitude that any map holds."""
        steps = (piece["steps"] for piece in self.data if piece and "steps" in piece)
        return np.concatenate([np.reshape(each, (-1, 2)).cumsum(axis=0) / 1e5 for each in steps])
