"""Separate towns: groups of cells that lie apart and exchange few trips."""

import numpy as np
from scipy import sparse

from tripshed.core.arrays import Floats, Ints
from tripshed.core.components import components
from tripshed.districts.grid import Points
from tripshed.districts.layout import Layout

# Of the trips with an end in a town, at most this share have the other end outside it.
MOST_EXCHANGED = 0.15
FEWEST_TRIPS, FEWEST_CELLS = 100, 3


def find_towns(layout: Layout, origin: Ints, destination: Ints, trips: Floats) -> Ints:
    """Return each cell's town, from 0 by falling trips, given the trips between pairs of cells.

    Cells that are neighbours start as one group. A group that cannot stand as a town joins the one
    that it exchanges most trips with, as an airport joins its city, or failing that the nearest.
    """
    group = components(layout.links.one, layout.links.other, len(layout.squares))
    while (groups := group.max() + 1) > 1:
        table = sparse.csr_array((trips, (group[origin], group[destination])), (groups, groups))
        kept = table.diagonal()
        exchange = sparse.csr_array(table + table.T - sparse.diags_array(2 * kept))
        exchanged = exchange.sum(axis=1)
        stands = (
            (exchanged <= MOST_EXCHANGED * (kept + exchanged))
            & (kept >= FEWEST_TRIPS)
            & (np.bincount(group) >= FEWEST_CELLS)
        )
        if stands.all():
            return np.argsort(np.argsort(-kept, kind="stable"))[group]
        if not stands.any() and not exchanged.any():
            break
        joining: Ints = np.flatnonzero(~stands & (exchanged > 0))
        partner = exchange.argmax(axis=1)[joining]
        if not len(joining):
            joining, partner = _nearest_towns(layout, group, np.flatnonzero(~stands))
        group = components(joining, partner, groups)[group]
    return np.zeros(len(group), np.int64)


def _nearest_towns(layout: Layout, group: Ints, strays: Ints) -> tuple[Ints, Ints]:
    """Return these groups, and for each the nearest of the other groups."""
    from scipy.spatial import KDTree

    points = np.column_stack(Points.centres(layout.squares))
    in_town, first_cell = ~np.isin(group, strays), np.unique(group, return_index=True)[1]
    nearest = KDTree(points[in_town]).query(points[first_cell[strays]])[1]
    return strays, group[in_town][nearest]
