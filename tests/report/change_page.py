"""Reads the sentences, tables, maps and charts of a comparison out of its page."""

import html
import json
import re


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup)).strip()


def layers_of(page, number):
    """Return the layers of one of the section's maps, with a list for each style and fact."""
    section = page.html.partition('<section id="comparison">')[2]
    scripts = re.findall(r'<script type="application/json">(.*?)</script>', section, re.S)
    pieces = dict(re.findall(r'<script type="application/json" id="(.*?)">(.*?)</script>', section))

    def values(style):
        piece = json.loads(pieces[style["each"]]) if "each" in style else {"codes": []}
        return [piece["values"][code] for code in piece["codes"]]

    return [
        {name: values(style) for name, style in layer["styles"].items()}
        | {"facts": {label: values(style) for label, style in layer["facts"]}}
        | {key: layer[key] for key in ("mark", "when", "link")}
        for layer in json.loads(scripts[number])["layers"]
    ]


def rows_of(page):
    """Return the cells of the rows of events, by their link and group."""
    rows = {}
    pattern = r'<tr data-link="(change-\w+)" data-group="(\d+)">(.*?)</tr>'
    for link, group, cells in re.findall(pattern, page.html, re.S):
        texts = [text_of(cell) for cell in re.findall(r"<td[^>]*>(.*?)</td>", cells, re.S)]
        rows.setdefault((link, int(group)), []).append(texts)
    return rows


def sentences_of(page):
    """Return each sentence that leads to a place on a map, with that place."""
    items = re.findall(r'<p class="sentence">(.*?)</p>(.*?)</li>', page.html, re.S)
    wheres = ((text, re.search(r"data-where='(.*?)'", rest)) for text, rest in items)
    return [(text_of(text), json.loads(where[1])) for text, where in wheres if where]


def tips_of(page):
    """Return the tooltips of the diagrams."""
    return {text_of(tip) for tip in re.findall(r"<title>(.*?)</title>", page.html)}
