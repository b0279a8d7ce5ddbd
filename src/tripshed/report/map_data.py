"""Maps as JSON for the page's script, which `static/data.js` unpacks."""

import base64
import hashlib
import io
import json
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from tripshed.core.arrays import Shapes
from tripshed.plot.density import Raster
from tripshed.plot.maps import Layer, Map, flatten_shapes
from tripshed.plot.style import STREET

_STEPS_PER_DEGREE = 100_000
_STYLES = ("colour", "size", "opacity", "angle_deg", "text", "groups")


class ArrayStore:
    """The arrays of a section's maps, each stored once under a hash of its content."""

    def __init__(self) -> None:
        self.pieces: dict[str, Markup] = {}
        # Each array is kept alive, so that Python cannot reuse its id.
        self._seen: dict[int, tuple[object, str]] = {}

    def map(self, drawn: Map) -> Markup:
        """Return all that the script needs to draw a map."""
        return as_script(
            {
                "bounds": drawn.bounds,
                "start": drawn.start,
                "panes": [
                    {"fixed": dict(state), "closeUp": drawn.close_ups.get(title)}
                    for title, state in drawn.panes.items()
                ],
                "layers": [self.layer(layer) for layer in drawn.layers],
                "density": drawn.density and self._stored(drawn.density, _picture),
                "wantsStreets": drawn.streets is None,
            }
        )

    def layer(self, layer: Layer) -> dict[str, Any]:
        """Describe a layer, with names in place of its arrays."""
        return {
            "mark": layer.mark,
            "shapes": self._stored(layer.shapes, _packed),
            "onClick": None if layer.on_click is None else self._stored(layer.on_click, _packed),
            "areas": None if layer.areas is None else self._stored(layer.areas, _packed),
            "styles": {name: self._style(getattr(layer, name)) for name in _STYLES},
            "facts": [(label, self._style(values)) for label, values in layer.facts.items()],
            "keepRight": layer.keep_right,
            "link": layer.link,
            "chosenOnly": layer.chosen_only,
            "when": layer.when,
        }

    def _style(self, value: Any) -> dict[str, Any]:
        return {"each": self._stored(value, _coded)} if np.ndim(value) else {"all": value}

    def _stored(self, array: Any, pack: Any) -> str:
        if id(array) not in self._seen:
            text = as_script(pack(array))
            name = "data-" + hashlib.sha256(text.encode()).hexdigest()[:12]
            self.pieces[name], self._seen[id(array)] = text, (array, name)
        return self._seen[id(array)][1]


def as_script(value: object) -> Markup:
    """Return JSON with `<` escaped, so that it is safe within a script element."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return Markup(text.replace("<", "\\u003c"))


def _packed(shapes: Shapes) -> dict[str, list[int]]:
    """Delta-encode the coordinates, in units of about a metre."""
    points, lengths, part_of_path, shape_of_part = flatten_shapes(shapes)
    steps = np.diff((points * _STEPS_PER_DEGREE).round().astype(np.int64), axis=0, prepend=0)
    return {
        "steps": steps.ravel().tolist(),
        "lengths": lengths.tolist(),
        "pathsInPart": np.bincount(part_of_path).tolist(),
        "partsInShape": np.bincount(shape_of_part, minlength=len(shapes)).tolist(),
    }


def _coded(values: Any) -> dict[str, list[Any]]:
    codes, distinct = pd.factorize(values.round(2) if values.dtype.kind == "f" else values)
    return {"values": distinct.tolist(), "codes": codes.tolist()}


def _picture(raster: Raster) -> dict[str, Any]:
    from PIL import Image

    picture, file = Image.fromarray(raster.opacity), io.BytesIO()
    picture.putpalette(bytes.fromhex(STREET[1:]) * 256)
    picture.save(file, "png", transparency=bytes(range(256)), compress_level=3)
    source = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    return {"source": source, "bounds": raster.bounds}
