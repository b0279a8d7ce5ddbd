import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and without a deadline because the first example pays for compiling.
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def require(present, reason):
    """Skip where something is missing, except in CI, where every test must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    require(folder.is_dir(), "the real data sets are not in ../shared/data")
    return folder
