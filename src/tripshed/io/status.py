"""Whether a passenger is aboard, from codes, flags or words."""

import math
import re
from collections.abc import Collection

import numpy as np

from tripshed.core.arrays import Bools
from tripshed.io import ledger as why
from tripshed.io.cells import read_labels
from tripshed.io.headers import roles_of
from tripshed.io.ledger import MAX_STATUS_CODES, Faults
from tripshed.io.rows import Rows
from tripshed.io.style import ParseSettings
from tripshed.trips.calendar import items_in

OCCUPIED_WORDS = (
    "occupied hired busy loaded engaged full pob 重车 重 载客 载人 有客 已载客 重载 載客 重車"
)
VACANT_WORDS = (
    "vacant empty free available idle unoccupied forhire 空车 空 空载 空驶 无客 未载客 空車"
)
WORDS = dict.fromkeys(OCCUPIED_WORDS.split(), True) | dict.fromkeys(VACANT_WORDS.split(), False)
FLAGS = dict.fromkeys(["true", "t", "yes", "y", "是"], "1")
FLAGS |= dict.fromkeys(["false", "f", "no", "n", "否"], "0")


def read_status(rows: Rows, style: ParseSettings) -> tuple[Bools, Faults]:
    """Mark the occupied rows, and count the codes met."""
    labels = read_labels(rows.values["status"])
    given = style.options.occupied
    occupied = set(map(status_code, items_in([] if given is None else given)))
    header = rows.table.columns.names["status"]
    trusted = "vacant" not in roles_of(header) and not _reverses_flags(header)
    codes = [name and status_code(name) for name in labels.names.tolist()]
    meanings = [code and _is_occupied(code, occupied, trust_flags=trusted) for code in codes]
    counts = np.bincount(labels.codes, minlength=len(codes))
    for number in np.argsort(-counts)[:MAX_STATUS_CODES]:
        if codes[number]:
            rows.ledger.statuses[codes[number]] += int(counts[number])
    faults = {
        why.NO_STATUS: np.array([not code for code in codes])[labels.codes],
        why.UNKNOWN_STATUS: np.array([each is None for each in meanings])[labels.codes],
    }
    return np.array([each is True for each in meanings])[labels.codes], rows.faults(
        "status", faults
    )


def status_code(value: object) -> str:
    """Spell a status so that `1`, `1.0`, `01` and `True` are one code."""
    text = "".join(str(value).casefold().replace("_", "").split())
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return FLAGS.get(text, text)
    return str(int(number)) if math.isfinite(number) and number.is_integer() else text


def _reverses_flags(header: str) -> bool:
    """Tell whether a header's legend, as in `status (0=hired, 1=free)`, has 1 for vacant."""
    legend = re.split(r"[(（\[]", header.casefold(), maxsplit=1)[1:]
    words = re.findall("|".join(sorted(WORDS, key=len, reverse=True)), "".join(legend))
    pairs = zip(re.findall(r"\d", "".join(legend)), words, strict=False)
    return any(WORDS[word] == (code == "0") for code, word in pairs if code in "01")


def _is_occupied(code: str, occupied: Collection[str], *, trust_flags: bool) -> bool | None:
    """Tell what a status code means, or None if that is not known.

    In a column that is named for vacancy, `trust_flags` is false: 1 could mean either.
    """
    if occupied:
        return code in occupied
    return code == "1" if code in ("0", "1") and trust_flags else WORDS.get(code)
