"""The address of an online base map, the one request that a user can ask a report to make."""

import re

from tripshed.core.errors import OptionError

_SERVER = re.compile(r"https?://[a-z0-9.-]+(:\d+)?(?=/)", re.IGNORECASE)


def tile_server(tiles: str | None) -> str:
    """Return the one server that the page may ask for anything, or empty text."""
    if not tiles:
        return ""
    if (server := _SERVER.match(tiles)) and all(part in tiles for part in ("{z}", "{x}", "{y}")):
        return server.group()
    raise OptionError(f"--tiles must be like https://HOST/{{z}}/{{x}}/{{y}}.png, not {tiles}")
