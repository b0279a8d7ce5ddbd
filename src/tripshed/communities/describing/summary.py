"""The counts, scores and notes that head a result."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from tripshed.communities.network.area import Area
from tripshed.communities.options import CommunityOptions
from tripshed.communities.search.hierarchy import TopLevel
from tripshed.core.partitions import mean_nmi
from tripshed.core.words import counted
from tripshed.roads.network import Network, between_zones
from tripshed.trips.trips import Trips

WEAK_MODULARITY = 0.1


def summarise(
    trips: Trips,
    network: Network,
    matched: Area,
    used: Area,
    top: TopLevel,
    levels: pd.DataFrame,
    options: CommunityOptions,
) -> dict[str, Any]:
    """Return the `summary` that `Communities` describes."""
    given = int(trips.counts.sum())
    counts = {
        "trips": given,
        "trips_used": used.trips,
        "trips_unmatched": given - matched.trips,
        "trips_on_fragments": matched.trips - used.trips,
        "segments": len(network),
        "segments_with_trips": int(np.count_nonzero(matched.ends.strength(len(network)))),
        "segments_unassigned": len(network) - len(used),
        "communities": int(levels["communities"].iloc[0]),
        "levels": len(levels),
    }
    scores = {
        **{str(name): float(value) for name, value in levels.iloc[0, 2:].items()},
        "unseen_modularity": top.trial.modularity,
        "unseen_standard_error": top.trial.standard_error,
        "halves_nmi": mean_nmi(np.array(top.trial.halves), np.ones(len(used))),
        "confidence": float(top.fit.confidence.mean()),
        "has_structure": top.has_structure,
    }
    return {
        "parameters": asdict(options) | {"network": network.noun},
        "counts": counts,
        "scores": scores,
        "notes": _verdict(top, network.noun) + _omissions(trips, counts, network.noun, options),
    }


def _verdict(top: TopLevel, noun: str) -> list[str]:
    score = f"modularity on unseen trips is {top.trial.modularity:.3f}"
    if not top.has_structure:
        outcome = "The map shows noise." if top.divided else f"Connected {noun} are left undivided."
        return [
            f"These trips show no community structure: {score}, too little to tell from chance. "
            f"Either they go everywhere alike, or there are too few of them. {outcome}"
        ]
    if not top.divided:
        return [f"No division of the connected {noun} held on unseen trips with these settings."]
    if top.trial.modularity < WEAK_MODULARITY:
        return [f"These communities are weak: {score}."]
    return []


def _omissions(
    trips: Trips, counts: dict[str, int], noun: str, options: CommunityOptions
) -> list[str]:
    notes = []
    if unmatched := counts["trips_unmatched"]:
        where = f"that is not on the {noun} or within {options.max_snap_m:g} m of them"
        if between_zones(trips):
            where = "in a zone for which no polygon was given"
        notes.append(
            f"Trips with an end {where} are left out: "
            f"{unmatched:,} ({unmatched / counts['trips']:.1%})."
        )
    if unassigned := counts["segments_unassigned"]:
        notes.append(
            f"{unassigned / counts['segments']:.1%} of the {noun} stand apart from the rest, with "
            f"{counted(counts['trips_on_fragments'], 'trip')}, and are in no community."
        )
    return notes
