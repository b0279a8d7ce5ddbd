"""The page's scripts and styles, and the policy that keeps it off the network."""

import base64
import hashlib
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from tripshed.core.errors import OptionError

_SERVER = re.compile(r"https?://[a-z0-9.-]+(:\d+)?(?=/)", re.IGNORECASE)

STATIC = Path(__file__).parent / "static"


def tile_server(tiles: str | None) -> str:
    """Return the origin of a tile URL, the only one that the page may contact; "" without one."""
    if not tiles:
        return ""
    if (server := _SERVER.match(tiles)) and all(part in tiles for part in ("{z}", "{x}", "{y}")):
        return server.group()
    raise OptionError(f"--tiles must be like https://HOST/{{z}}/{{x}}/{{y}}.png, not {tiles}")


class Script(NamedTuple):
    """A script's text, and the hash under which the policy lets it run."""

    text: Markup
    digest: str


def deck_bundle() -> Path:
    """Find the deck.gl bundle that pydeck ships. Importing pydeck would only cost time."""
    package = find_spec("pydeck")
    assert package is not None
    assert package.origin is not None
    return Path(package.origin).parent / "nbextension" / "static" / "index.js"


@cache
def deck_script() -> Script:
    """Return the deck.gl bundle as a script."""
    return _script(deck_bundle().read_text(encoding="utf-8").partition("\n//# sourceMappingURL")[0])


@cache
def own_script() -> Script:
    """Return the page's scripts joined into one, with `main.js` last."""
    return _script(_joined(sorted(STATIC.glob("*.js"), key=lambda js: (js.stem == "main", js))))


@cache
def styles() -> Markup:
    """Return the page's styles, with those for print last."""
    order = sorted(STATIC.glob("*.css"), key=lambda css: (css.stem == "print", css))
    return Markup(_joined(order))


@cache
def licences() -> str:
    """Return the notices of the packages within deck.gl's bundle."""
    return (STATIC / "licences.txt").read_text(encoding="utf-8")


def policy(tiles: str | None) -> str:
    """Return a Content-Security-Policy that allows only the page's own scripts, and the tiles."""
    scripts = " ".join(f"'sha256-{each.digest}'" for each in (deck_script(), own_script()))
    return (
        f"default-src 'none'; script-src {scripts}; style-src 'unsafe-inline'; "
        f"base-uri 'none'; form-action 'none'; img-src data: {tile_server(tiles)}"
    ).strip()


def _joined(files: list[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def _script(text: str) -> Script:
    return Script(Markup(text), base64.b64encode(hashlib.sha256(text.encode()).digest()).decode())
