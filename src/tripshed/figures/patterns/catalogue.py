"""The figures of travel patterns, by name."""

from functools import partial

from tripshed.figures.elements.described import Catalogue, view
from tripshed.figures.patterns.charts import baseline_scores, histograms, rose_cards, tuning
from tripshed.figures.patterns.maps import DEGREES, MEMBERS, SHOW, drawn, pattern_map
from tripshed.figures.public import PublicPatterns


def figures(found: PublicPatterns) -> Catalogue:
    """List the figures that these patterns have."""
    main = partial(pattern_map, found)
    named: Catalogue = {
        "map": main,
        "members": view(main, "The trips of each pattern", {SHOW: MEMBERS}),
        "degrees": view(main, "How fully trips belong to their pattern", {SHOW: DEGREES}),
        "histograms": partial(histograms, found),
        "tuning": partial(tuning, found),
    }
    if not drawn(found).empty:
        named["roses"] = partial(rose_cards, found)
    if found.baselines is not None:
        named["baselines"] = partial(baseline_scores, found.baselines)
    return named
