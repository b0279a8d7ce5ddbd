"""The manual's examples run, and what it points to exists."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
import typer.main
from nbclient import NotebookClient
from typer.testing import CliRunner

import tripshed as ts
from tripshed.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_tutorial_runs_from_top_to_bottom(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(ROOT / "docs" / "tutorial.md"):
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            outcome = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
            assert outcome.exit_code == 0, f"{line}\n{outcome.stderr}"
    assert ts.load("rush").summary["periods"] == ["weekday", "weekend"]
    assert Path("communities.pdf").read_bytes().startswith(b"%PDF")
    assert len(names["districts"].conformance) == 8


def test_the_notebook_shows_figures_and_reports(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert sum("image/png" in each for each in shown) == 2
    assert any("<iframe" in each.get("text/html", "") for each in shown)


@each_page
def test_flags_and_functions_exist(page):
    commands = typer.main.get_command(app).commands.values()
    flags = {flag for c in commands for p in c.params for flag in (*p.opts, *p.secondary_opts)}
    text = page.read_text(encoding="utf-8")
    ours = re.findall(r"`--[^`]*`|\btripshed [a-z]+ [^`\n]*", text.replace("\\\n", ""))
    assert set(re.findall(r"--[a-z][a-z-]+", " ".join(ours))) <= {*flags, "--help"}
    assert set(re.findall(r"\bts\.([a-zA-Z][a-z_]\w*)", text)) <= set(dir(ts))


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
