import pytest
from typer.testing import CliRunner

from tripshed.cli.app import app


@pytest.fixture
def tripshed(tmp_path, monkeypatch):
    """Run a command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(*words, status=0):
        outcome = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.stderr
        return outcome

    return invoke
