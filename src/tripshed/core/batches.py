"""Cutting work into tasks, or into blocks that bound its memory."""


def slices(total: int, size: int) -> list[slice]:
    """Cover so many rows in order, `size` at a time. The last slice may reach past the end."""
    return [slice(start, start + size) for start in range(0, total, size)]
