"""Counts and lists as a reader would write them, for messages, notes and reports alike."""

import re
from collections.abc import Iterable


def counted(count: float, noun: str) -> str:
    """Write "1 trip", "1,200 trips" or "3 communities"."""
    plural = f"{noun[:-1]}ies" if re.search("[^aeiou]y$", noun) else f"{noun}s"
    return f"{count:,.0f} {noun if count == 1 else plural}"


def listed(items: Iterable[object], most: int | None = None) -> str:
    """Write "a, b and c", or past the `most` that are named, "a, b and 3 more"."""
    names = list(map(str, items))
    if most is not None and len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
