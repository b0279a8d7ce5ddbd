"""How well each number of communities holds on unseen trips, to help in choosing one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tripshed.communities.exact import imbalance, obstacle
from tripshed.communities.hierarchy import cross_validate
from tripshed.communities.network import FlowNetwork
from tripshed.communities.options import MAX_COMMUNITIES, SCMinerOptions
from tripshed.core.workers import Workers

_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20)
_RUNS = 2


def curve(network: FlowNetwork, options: SCMinerOptions, workers: Workers) -> pd.DataFrame:
    """Make quick fits to each half of the trips for the usual numbers and those around the request.

    A number that is plainly impossible has no row.
    """
    asked = int(options.communities or _COUNTS[0])
    rows = []
    for count in sorted({*_COUNTS, max(asked - 1, 2), asked, min(asked + 1, MAX_COMMUNITIES)}):
        varied = replace(options, communities=count, runs=_RUNS)
        if obstacle(network, varied, "unit"):
            continue
        validation = cross_validate(network, varied, workers)
        one, other = network.halves
        scored = zip((other, one), validation.halves, strict=True)
        unseen = [half.flows.between(labels) for half, labels in scored]
        kept = sum(flows.trips[flows.origin == flows.dest].sum() for flows in unseen)
        balance = np.mean([imbalance(network, labels) for labels in validation.halves])
        rows.append((count, validation.modularity, kept / network.trips, balance))
    columns = ["communities", "unseen_modularity", "unseen_self_containment", "balance"]
    return pd.DataFrame(rows, columns=columns)
