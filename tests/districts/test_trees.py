import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

from tripshed.districts import voting
from tripshed.districts.describe import tree_table
from tripshed.districts.flows import CellFlows
from tripshed.districts.linkage import Rule, cut_into, least_cells, link_all, link_sample, stop
from tripshed.districts.resampling import ABSENT, Replicates

seeds = st.integers(0, 2**31)


def similarities(rng, cells):
    points = rng.random((cells, 2))
    return np.exp(-3 * np.linalg.norm(points[:, None] - points, axis=2)).astype(np.float32)


def scipy_tree(similarity):
    return hierarchy.linkage(squareform(1 - similarity.astype(float), checks=False), "average")


def heights(tree):
    table = tree_table(tree).astype(float)
    return hierarchy.cophenet(table.assign(similarity=1 - table["similarity"]).to_numpy())


@given(seeds, st.integers(2, 80))
def test_the_tree_matches_scipy(seed, cells):
    similarity = similarities(np.random.default_rng(seed), cells)
    expected = scipy_tree(similarity)
    tree = link_all(similarity)
    assert heights(tree) == pytest.approx(hierarchy.cophenet(expected), abs=1e-5)
    clusters = hierarchy.fcluster(expected, cells // 2, "maxclust")
    assert adjusted_rand_score(tree.clusters(cells - cells // 2), clusters) == 1


@given(seeds, st.integers(2, 30))
def test_with_ties_each_merge_still_joins_a_most_similar_pair(seed, cells):
    similarity = squareform(
        np.random.default_rng(seed).choice([0, 0, 0.5, 1], cells * (cells - 1) // 2)
    )
    tree = link_all(similarity.astype(np.float32))
    for merge, height in enumerate(tree.similarity):
        clusters = tree.clusters(merge)
        share = np.eye(clusters.max() + 1)[clusters] / np.bincount(clusters)
        mean = share.T @ similarity @ share
        assert height == pytest.approx(np.triu(mean, 1).max(), abs=1e-5)
        assert height == pytest.approx(
            mean[clusters[tree.one[merge]], clusters[tree.other[merge]]], abs=1e-5
        )


@given(seeds)
def test_cells_outside_the_sample_hang_on_the_most_similar_cell_in_it(seed):
    rng = np.random.default_rng(seed)
    similarity, pool, rows = similarities(rng, 40), np.arange(0, 40, 2), np.arange(1, 20, 2)
    tree, sample = link_sample(similarity[pool], pool, rows), pool[rows]
    hung = ~np.isin(tree.one, sample)
    assert np.array_equal(
        tree.other[hung], sample[similarity[sample].argmax(axis=0)][tree.one[hung]]
    )
    expected = 1 - scipy_tree(similarity[np.ix_(sample, sample)])[:, 2]
    assert tree.similarity[~hung] == pytest.approx(expected, abs=1e-5)
    assert not tree.clusters(39).any()


def stop_literally(tree, trips, weight):
    def districts(merges):
        clusters = tree.clusters(merges)
        every = [clusters == each for each in np.unique(clusters)]
        return every, [each for each in every if each.sum() >= least_cells(tree.cells)]

    def short(table, large):
        return [
            a for a in large if any(b is not a and a @ table @ b >= a @ table @ a for b in large)
        ]

    cuts, share = [], trips / trips.sum()
    for merges in range(tree.cells):
        every, large = districts(merges)
        last = merges == tree.cells - 1 or len(districts(merges + 1)[1]) < len(large)
        if last and 2 * np.sum(large) > tree.cells:
            modularity = sum(a @ share @ a - (a @ share).sum() * (share @ a).sum() for a in every)
            cuts.append((modularity, large))
    peak = int(np.argmax([modularity for modularity, _ in cuts]))
    for _, large in cuts[: peak + 1]:
        if not short(trips, large):
            return large, Rule.PAPER
    for _, large in cuts[peak:-1]:
        if np.sum(short(weight, large)) <= 0.15 * tree.cells:
            return large, Rule.WEIGHTED
    return cuts[peak][1], Rule.MODULARITY


def test_the_stopping_rule_matches_its_literal_statement():
    rules = set()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        similarity = similarities(rng, 30)
        trips = similarity ** rng.uniform(0.5, 3) * rng.lognormal(0, 1.5, 30)
        weight = trips * similarity ** rng.uniform(-3, 3)
        flows = CellFlows(
            *np.indices((30, 30), np.int32).reshape(2, -1), trips.ravel(), weight.ravel()
        )
        tree = link_all(similarity)
        cut, (large, rule) = (
            stop(tree, flows, 1000, least_cells(30)),
            stop_literally(tree, trips, weight),
        )
        assert cut.rule is rule
        assert np.array_equal(cut.labels, np.arange(1, len(large) + 1) @ large)
        rules.add(rule)
    assert rules == {Rule.PAPER, Rule.WEIGHTED, Rule.MODULARITY}


@given(seeds, st.integers(1, 50))
def test_any_number_of_districts_can_be_cut(seed, wanted):
    labels = cut_into(link_all(similarities(np.random.default_rng(seed), 50)), wanted, 2).labels
    assert set(labels) - {0} == set(range(1, wanted + 1))
    assert np.mean(labels > 0) > 0.5


@given(seeds)
def test_agreement_is_the_share_of_voters_that_join_two_cells(seed):
    rng = np.random.default_rng(seed)
    votes, pool = rng.integers(0, 4, (7, 30)).astype(np.int16), np.arange(0, 30, 3)
    similarity = similarities(rng, 30)[pool]
    together = ((votes[:, pool, None] == votes[:, None]) & (votes[:, None] > 0)).mean(axis=0)
    expected = 0.99 * together + 0.01 * similarity
    assert voting._into_agreement(similarity, votes, pool) == pytest.approx(expected, abs=1e-6)


@given(seeds)
def test_regrouping_returns_strays_to_their_block_and_leaves_loners_out(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat([1, 2, 3, 0], [20, 12, 12, 2]).astype(np.int32)
    agreement = ((truth[:, None] == truth) * (truth > 0) * 0.8).astype(np.float32)
    labels, pool = truth.copy(), np.arange(0, 46, 2)
    labels[rng.choice(44, 2)] = rng.integers(0, 4, 2)
    assert np.array_equal(voting._regroup(labels, agreement[pool], pool, 0.5), truth)


def test_a_contested_sliver_is_dissolved_but_a_small_place_apart_is_not():
    labels = np.repeat([1, 2, 3, 4], [20, 20, 4, 4])
    between = np.array([[9, 1, 4, 1], [1, 9, 4, 0], [4, 4, 9, 0], [1, 0, 0, 9]]) / 10
    kept = voting._without_slivers(
        labels, between[np.ix_(labels - 1, labels - 1)], np.arange(48), 2
    )
    assert np.array_equal(kept, labels * (labels != 3))


def test_thinned_flows_keep_each_origins_share():
    rng = np.random.default_rng(0)
    origin, trips = np.repeat(np.arange(10), 500), rng.geometric(0.3, 5000).astype(float)
    thin = CellFlows(origin, origin, trips, trips / 2).thinned(1000)
    assert len(thin.trips) <= 1000
    assert np.bincount(thin.origin, thin.trips) == pytest.approx(
        np.bincount(origin, trips), rel=0.02
    )
    assert thin.weight == pytest.approx(thin.trips / 2)


def test_confidence_is_the_share_of_resamples_that_keep_a_cell_with_its_district():
    labels = np.array([1, 1, 1, 2, 2, 2, 0])
    resamples = np.array([[2, 2, 1, 1, 1, 1, 1], [1, 1, 1, 0, 2, ABSENT, 0]])
    confidence = Replicates(resamples[:0], resamples).confidence(labels)
    assert confidence.tolist() == [1, 1, 0.5, 0.5, 1, 1, 0]
