"""Write the licence notices of the JavaScript that reports embed. Run it when pydeck changes.

In an empty folder, install the packages that pydeck's bundle is built from, then pass that folder:

    npm install --ignore-scripts --legacy-peer-deps deck.gl@9 mapbox-gl@1.13 maplibre-gl@5.14.0 \
        @jupyter-widgets/base @luma.gl/effects @loaders.gl/csv
    python tools/javascript_licences.py FOLDER
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from tripshed.report.assets import STATIC, deck_bundle

# For packages that ship no licence file, one that has the same terms.
TERMS = {"MIT": "deck.gl", "BSD-3-Clause": "pbf", "BSD-2-Clause": "@mapbox/tiny-sdf"}


def bundled_packages() -> list[str]:
    """Name the packages in the bundle, from its source map."""
    sources = json.loads(deck_bundle().with_suffix(".js.map").read_bytes())["sources"]
    nested = (re.findall(r"node_modules/((?:@[^/]+/)?[^/]+)", source) for source in sources)
    return sorted({names[-1] for names in nested if names} | {"deck.gl"})


def notice(package: Path) -> str:
    """Return a package's licence and notice files, or else what its readme or source says."""
    files = [file for file in package.iterdir() if re.match("licen[cs]e|notice", file.name, re.I)]
    if files:
        return "\n\n".join(file.read_text(encoding="utf-8") for file in sorted(files))
    for readme in package.glob("[Rr][Ee][Aa][Dd][Mm][Ee]*"):
        if found := re.search(r"^.*Copyright[\s\S]*", readme.read_text(encoding="utf-8"), re.M):
            return found[0]
    manifest = json.loads((package / "package.json").read_bytes())
    sources = (file for file in package.rglob("*.[jt]s") if file.is_file())
    texts = (file.read_text(encoding="utf-8")[:600] for file in sources)
    lines = {line.strip() for text in texts for line in re.findall(r"Copyright [^\n*|]+", text)}
    holders = "\n\n".join(sorted(lines)) or f"By {manifest.get('author') or 'its authors'}."
    licence = manifest["license"]
    return f"{holders}\n\nLicence: {licence}, with the terms printed under {TERMS[licence]}."


def main(folder: Path) -> None:
    """Write each distinct notice once, under the packages that have it."""
    packages = defaultdict(list)
    for name in bundled_packages():
        installed = min(folder.glob(f"**/node_modules/{name}"), key=lambda path: len(path.parts))
        paragraphs = re.split(r"\n\s*\n", notice(installed).strip())
        packages["\n".join(" ".join(each.split()) for each in paragraphs)].append(name)
    text = "\n\n".join(f"== {', '.join(names)} ==\n{words}" for words, names in packages.items())
    (STATIC / "licences.txt").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
