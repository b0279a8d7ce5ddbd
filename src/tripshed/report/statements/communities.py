"""Communities in plain sentences."""

from tripshed.communities.findings import Communities
from tripshed.core.words import counted, listed
from tripshed.figures.communities import maps
from tripshed.figures.elements.words import spell
from tripshed.report.blocks import Statement, Trust, trips_used

_SURE = 0.8
_MOST_NAMED = 3


def statements(found: Communities) -> list[Statement]:
    """Say how the roads divide, how firm the borders are, and where most trips cross them."""
    counts, scores = found.summary["counts"], found.summary["scores"]
    noun = "zones" if maps.unit(found) == "zone" else "roads"
    held_back = spell(scores["unseen_modularity"], "{:.2f}")
    unseen = f"On trips held back from the search, modularity is {held_back}"
    if not scores["has_structure"] or counts["communities"] == 1:
        return [
            Statement(
                f"These trips do not divide the {noun} into communities.",
                Trust.WEAK,
                f"{unseen}. There may be no communities, or too few trips to find them.",
            )
        ]
    trips = trips_used(counts, f"on these {noun}")
    kept, deepest = scores["self_containment"], found.levels["communities"].iloc[-1]
    finer = f" They divide further, into {deepest:,} at the finest level." * (counts["levels"] > 1)
    assigned = found.segments.loc[found.segments["community"] > 0, "confidence"]
    return [
        Statement(
            f"The {noun} form {counted(counts['communities'], 'community')}, and {kept:.0%} of "
            f"{trips} stay within one, against {kept - scores['modularity']:.0%} by chance."
            + finer,
            Trust.of(scores["unseen_modularity"], fair=0.1, solid=0.3),
            f"{unseen}: 0 is chance, and from 0.3 communities are distinct.",
        ),
        Statement(
            f"{_busiest(found, trips)} Of the {noun} in a community, "
            f"{(assigned >= _SURE).mean():.0%} fall in the same one "
            "in at least four of five independent runs.",
            Trust.of(scores["halves_nmi"], fair=0.5, solid=0.8),
            f"Two separate halves of the trips give maps that agree at {scores['halves_nmi']:.2f} "
            "out of 1 (normalised mutual information).",
        ),
    ]


def _busiest(found: Communities, trips: str) -> str:
    top = found.communities[found.communities["level"] == 1]
    busiest = top.iloc[top["trips"].fillna(0).argmax()]
    label, around = int(busiest["community"]), ""
    if found.landmarks is not None:
        names = found.landmarks.loc[found.landmarks["community"] == label, "name"].dropna()
        around = f", around {listed(names.head(_MOST_NAMED))}," if len(names) else ""
    share = busiest["trips"] / found.summary["counts"]["trips_used"]
    return f"Community {label}{around} is the busiest: {share:.0%} of {trips} start or end there."
