"""Districts by the vote of many trees.

Travel spaces change gradually across most cities, so where one tree draws a border is largely
chance. Trees over different samples of cells draw different borders; those they share stay.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from tripshed.core.arrays import Floats, Ints
from tripshed.core.kernels import kernel
from tripshed.districts.ellipses import Ellipses
from tripshed.districts.jaccard import jaccard
from tripshed.districts.linkage import Tree, link_sample
from tripshed.districts.stopping import Cut, Rule, cut_into, least_cells, without_outliers

MAJORITY = 0.5
# Where the votes tie, as they do within and between firm districts, the Jaccard index decides.
JACCARD_WEIGHT = 0.01
# In a larger city, samples come from an evenly spread pool, and only the pool is compared with all.
MAX_POOL = 4000
_MAX_PASSES = 30


def sample_size(cells: int) -> int:
    """Return the cells in each voter's tree: several for each district, however large the city."""
    share = max(min(cells // 3, 250), cells // 12)
    return min(cells, int(np.clip(share, 40, 1000)))


def vote(
    ellipses: Ellipses, cut: Callable[[Tree, int], Cut], voters: int, rng: np.random.Generator
) -> tuple[Tree, Cut]:
    """Return the tree of the voters' agreement, and the districts that most of them see.

    `cut` takes a voter's tree and the size of its sample.
    """
    cells = len(ellipses.x)
    size = sample_size(cells)
    pool = np.linspace(0, cells - 1, min(cells, MAX_POOL)).round().astype(np.int64)
    similarity = jaccard(ellipses, pool)
    samples = (np.sort(rng.permutation(len(pool))[:size]) for _ in range(voters))
    cuts = [cut(link_sample(similarity, pool, rows), size) for rows in samples]
    votes = np.array([each.labels for each in cuts], np.int16)
    rule = Counter(each.rule for each in cuts).most_common(1)[0][0]

    agreement = _into_agreement(similarity, votes, pool)
    tree = link_sample(agreement, pool, np.arange(len(pool)))
    if rule is Rule.REQUESTED:
        labels = cut_into(tree, int(votes.max())).labels
    else:
        merges = np.count_nonzero(tree.similarity > MAJORITY)
        labels = without_outliers(tree.clusters(merges), least_cells(cells))
        if not labels.any():
            labels = cut_into(tree, int(np.median(votes.max(axis=1)))).labels
    joined = _join_likeliest(labels, agreement, pool)
    joined[(votes == 0).mean(axis=0) > MAJORITY] = 0
    return tree, Cut(unless_emptied(joined, labels), rule)


def unless_emptied(moved: Ints, labels: Ints) -> Ints:
    """Return the labels after some cells moved, but leave a district whole rather than lose it."""
    while len(lost := np.setdiff1d(labels[labels > 0], moved)):
        moved = np.where(np.isin(labels, lost), labels, moved)
    return moved


def _join_likeliest(labels: Ints, agreement: Floats, pool: Ints) -> Ints:
    """Move each cell to the district whose cells it is most often with, until none moves."""
    members, within = labels[pool], np.take(agreement, pool, axis=1)
    for _ in range(_MAX_PASSES):
        before, members = members, _likeliest(members, within)
        if np.array_equal(before, members):
            break
    return _likeliest(members, agreement)


def _likeliest(members: Ints, agreement: Floats) -> Ints:
    share = ((members > 0) / np.bincount(members)[members]).astype(np.float32)
    affinity = csr_array((share, (members, np.arange(len(members))))) @ agreement
    return np.asarray(affinity.argmax(axis=0), np.int32)


@kernel
def _into_agreement(similarity: Floats, votes: Ints, pool: Ints) -> Floats:
    """Overwrite each similarity with the share of voters that put the two cells in a district."""
    together = np.zeros(votes.shape[1], np.int16)
    per_vote, per_jaccard = (
        np.float32((1 - JACCARD_WEIGHT) / len(votes)),
        np.float32(JACCARD_WEIGHT),
    )
    for place, cell in enumerate(pool):
        for voter in range(len(votes)):
            labels, own = votes[voter], votes[voter, cell]
            if own:
                for other in range(len(labels)):
                    together[other] += labels[other] == own
        row = similarity[place]
        for other in range(len(row)):
            row[other] = per_vote * np.float32(together[other]) + per_jaccard * row[other]
            together[other] = 0
    return similarity
