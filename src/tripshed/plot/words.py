"""Values as tables, tooltips and labels write them."""

from typing import Any

import numpy as np
import pandas as pd

from tripshed.plot.palette import Texts

COUNT, PERCENT, SCORE, TENTHS, TEXT = "{:,.0f}", "{:.0%}", "{:.3f}", "{:,.1f}", "{}"
MISSING = "–"


def spell(value: Any, form: str) -> str:
    """Format one value, or give a dash for a missing one."""
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return form.format(value)


def spell_all(values: Any, form: str) -> Texts:
    """Format a column, at the cost of its distinct values only."""
    codes, distinct = pd.factorize(np.asarray(values))
    return np.array([*(spell(value, form) for value in distinct), MISSING], object)[codes]


def shortened(name: object, letters: int = 28) -> str:
    """Cut a name that is too long for a label."""
    text = str(name)
    return text if len(text) <= letters else text[: letters - 1] + "…"
