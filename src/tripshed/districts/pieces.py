"""Making each district one piece. The paper clusters cells without regard to where they lie."""

import numpy as np
from scipy import sparse

from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.core.components import components
from tripshed.districts.layout import Links

# A detached piece with this share of its district's cells or trips is a finding, and stays.
LARGE_SHARE = 0.25
# A small piece that borders on nothing is set aside if it has less of its district's trips.
STRAY_SHARE = 0.01


def pieces_of(labels: Ints, links: Links) -> Ints:
    """Number from 0 the connected pieces of all the districts, and of the outliers."""
    inside = links.joins & (labels[links.one] == labels[links.other])
    return components(links.one[inside], links.other[inside], len(labels))


def join_pieces(labels: Ints, links: Links, trips: Floats, min_cells: int) -> Ints:
    """Hand each small detached piece to the district that it borders most.

    One that borders on none stays, unless it has under `min_cells` cells and hardly any trips.
    """
    labels, piece = labels.copy(), pieces_of(labels, links)
    loose = (labels > 0) & ~_stays(piece, labels, trips)[piece]
    while (
        reach := links.joins & loose[links.one] & ~loose[links.other] & (labels[links.other] > 0)
    ).any():
        pairs = piece[links.one[reach]], labels[links.other[reach]]
        shape = piece.max() + 1, labels.max() + 1
        borders = sparse.csr_array((1 + links.pull[reach], pairs), shape)
        moving = np.isin(piece, pairs[0])
        labels[moving] = borders.argmax(axis=1)[piece[moving]]
        loose &= ~moving
    few_trips = np.bincount(piece, trips)[piece] < STRAY_SHARE * np.bincount(labels, trips)[labels]
    return np.where(loose & few_trips & (np.bincount(piece)[piece] < min_cells), 0, labels)


def parted_by_others(labels: Ints, links: Links) -> Ints:
    """Return the districts that have several pieces among other districts."""
    piece = pieces_of(labels, links)
    facing = links.joins & (labels[links.one] != labels[links.other]) & (labels[links.other] > 0)
    cells = links.one[facing]
    first = np.unique(piece[cells], return_index=True)[1]
    return np.flatnonzero(np.bincount(labels[cells[first]]) > 1)


def _stays(piece: Ints, labels: Ints, trips: Floats) -> Bools:
    """Say of each piece whether it is the largest of its district, or else large."""
    district = labels[np.unique(piece, return_index=True)[1]]
    cells = np.bincount(piece) / np.bincount(labels)[district]
    share = np.maximum(cells, np.bincount(piece, trips) / np.bincount(labels, trips)[district])
    order = np.argsort(-share, kind="stable")
    stays = share >= LARGE_SHARE
    stays[order[np.unique(district[order], return_index=True)[1]]] = True
    return np.asarray(stays)
