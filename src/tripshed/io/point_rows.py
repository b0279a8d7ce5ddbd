"""The rows of a table of check-ins or landmarks, each read and checked by itself."""

import numpy as np
import pandas as pd

from tripshed.io import ledger as why
from tripshed.io.cells import read_labels
from tripshed.io.positions import read_position
from tripshed.io.rows import Rows
from tripshed.io.stamps import Shape, Stamps
from tripshed.io.style import ParseSettings
from tripshed.io.times import read_times


def read_point_rows(rows: Rows, style: ParseSettings) -> pd.DataFrame:
    """Return `lon`, `lat`, `label`, and the `us` and `shape` of the time, of the usable rows."""
    lon, lat, faults = read_position(rows, ("lon", "lat"), style)
    role, missing = (
        ("category", why.NO_CATEGORY) if "category" in rows.values else ("name", why.NO_NAME)
    )
    labels = read_labels(rows.values[role])
    faults = {**faults, **rows.faults(role, {missing: labels.blank, why.BAD_TEXT: labels.garbled})}
    stamps = Stamps.of(np.zeros(len(rows)), Shape.BLANK)
    if "time" in rows.values:
        stamps, mistimed = read_times(rows, "time", style)
        faults |= mistimed
    us = np.where(stamps.shape >= Shape.DATE, stamps.us, 0)
    label = labels.to_text().to_pandas()
    points = pd.DataFrame({"lon": lon, "lat": lat, "label": label, "us": us, "shape": stamps.shape})
    return points[rows.ledger.sift(faults, rows.places)]
