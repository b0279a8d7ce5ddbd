import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", [(), ("trips",), ("run",)])
def test_help_gives_no_type_to_a_flag_without_a_value(tripshed, command):
    shown = tripshed(*command, "-h").stdout
    assert "--help" in shown
    assert "<bool>" not in shown


def test_redirected_messages_are_utf8_whatever_the_code_page(tmp_path):
    process = subprocess.run(
        [sys.executable, "-m", "tripshed", "inspect", "出租车.csv"],
        capture_output=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert "出租车.csv does not exist" in process.stderr.decode()
