"""Links from a comparison's report to those of its periods."""

import os
from collections.abc import Mapping
from pathlib import Path

from tripshed.core.findings import Summary
from tripshed.plot.privacy import period_names
from tripshed.plot.wording import period_name


def period_folders(summary: Summary, folders: Mapping[str, Path], target: Path) -> dict[str, str]:
    """Return the way from `target` to each period's folder, by the period's name for display.

    A folder is left out if its path could name a user or a vehicle, or lies on another drive.
    """
    if period_names(summary):
        return {}
    ways = {
        period_name(label): Path(os.path.relpath(folder, target))
        for label, folder in folders.items()
        if folder.anchor == target.anchor
    }
    private = {"home", "Users", Path.home().name}
    return {name: way.as_posix() for name, way in ways.items() if private.isdisjoint(way.parts)}
