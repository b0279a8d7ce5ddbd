"""The names of communities and districts on maps, in legends and in tooltips."""

from collections.abc import Sequence

import numpy as np

from tripshed.core.arrays import Shapes
from tripshed.plot.maps import Layer, When
from tripshed.plot.style import shortened

NAME_LETTERS = 56


def numbered(names: Sequence[str]) -> list[str]:
    """Write "1: Mission", "2: Marina" and so on, or the bare number for an empty name."""
    return [
        f"{number}: {name}" if name else str(number) for number, name in enumerate(names, start=1)
    ]


def name_labels(points: Shapes, names: Sequence[str], when: When) -> list[Layer]:
    """Return a layer that writes each name at its point, or no layer if there are no names."""
    text = np.array([shortened(name, NAME_LETTERS) for name in names], object)
    named = text != ""
    labels = Layer(mark="label", shapes=points[named], text=text[named], when=when)
    return [labels] if named.any() else []
