"""District detection in plain pandas, Shapely and SciPy: the rival of `benchmarks.districts`.

It follows the default method with whole-array operations wherever those libraries have one. It
leaves out the last touches to borders and outliers, which only favours it.
"""

import numpy as np
import pandas as pd
import pyproj
import shapely
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import squareform

CELL_M = 500


def detect(table, epsg, voters, seed=0):
    """Return the district of each cell, indexed by row and column; 0 for outliers."""
    trips = on_grid(table, epsg)
    cells = cell_moments(trips)
    similarity = jaccard([cells_inside(*each) for each in ellipses(cells)])
    flows = cell_flows(trips, cells.index)
    if voters:
        labels = vote(similarity, flows, voters, np.random.default_rng(seed))
    else:
        everyone = np.arange(len(cells))
        labels = stop(average_linkage(similarity), everyone, flows)
    return pd.Series(labels, cells.index)


def on_grid(table, epsg):
    to_utm = pyproj.Transformer.from_crs(4326, epsg, always_xy=True).transform
    x, y = np.array(to_utm(table["origin_lon"], table["origin_lat"])) / CELL_M
    to_x, to_y = np.array(to_utm(table["dest_lon"], table["dest_lat"])) / CELL_M
    corners = {"row": y, "column": x, "to_row": to_y, "to_column": to_x}
    trips = np.floor(pd.DataFrame(corners)).astype(int)
    trips["w"] = 1 / np.maximum(np.hypot(to_x - x, to_y - y), 0.5)
    return trips.assign(x=to_x - trips["column"] - 0.5, y=to_y - trips["row"] - 0.5)


def cell_moments(trips):
    w, x, y = trips["w"], trips["x"], trips["y"]
    terms = trips[["row", "column", "w"]].assign(
        x=w * x, y=w * y, xx=w * x * x, xy=w * x * y, yy=w * y * y, trips=1
    )
    return terms.groupby(["row", "column"]).sum().query("trips >= 3")


def cell_flows(trips, index):
    pairs = trips.groupby(["row", "column", "to_row", "to_column"])["w"].agg(["size", "sum"])
    origin = index.get_indexer(pairs.index.droplevel([2, 3]))
    destination = index.get_indexer(pairs.index.droplevel([0, 1]))
    inside = (origin >= 0) & (destination >= 0)
    ends = origin[inside], destination[inside]
    return [sparse.coo_array((pairs[c][inside], ends), (len(index),) * 2) for c in pairs]


def ellipses(cells):
    """Return a row of x, y, xx, xy and yy for each cell, after borrowing from its neighbours."""
    centres = cells.index.to_frame()[["column", "row"]].to_numpy() + 0.5
    loan = np.clip(2 * cells["trips"].mean(), 50, 1000)
    tree = KDTree(centres)
    cell, other, distance = (
        tree.sparse_distance_matrix(tree, 8, output_type="ndarray")[name] for name in "ijv"
    )
    share = np.zeros(len(cell))
    for sigma in np.geomspace(4, 0.8, 10):
        bell = np.exp(-0.5 * (distance / sigma) ** 2) * (cell != other)
        offered = np.bincount(cell, bell * cells["trips"].to_numpy()[other])[cell]
        enough = (offered >= 1.5 * loan) | (sigma == 4)
        share = np.where(enough, bell * loan / np.maximum(offered, loan), share)
    share[cell == other] = 1
    w, x, y, xx, xy, yy = cells.to_numpy()[other, :6].T
    u, v = 0.5 * (centres[other] - centres[cell]).T
    moved = (
        *(w, x + w * u, y + w * v),
        *(xx + 2 * u * x + w * u * u, xy + u * y + v * x + w * u * v, yy + 2 * v * y + w * v * v),
    )
    total, *sums = (np.bincount(cell, share * each) for each in moved)
    x, y, xx, xy, yy = np.array(sums) / total
    return np.column_stack([centres + np.column_stack([x, y]), xx - x * x, xy - x * y, yy - y * y])


def cells_inside(x, y, xx, xy, yy):
    variances, axes = np.linalg.eigh([[xx, xy], [xy, yy]])
    turn = np.linspace(0, 2 * np.pi, 64)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    outline = shapely.Polygon(circle * np.sqrt(2 * np.abs(variances)) @ axes.T + [x, y])
    shapely.prepare(outline)
    west, south, east, north = np.floor(outline.bounds).astype(int)
    column, row = np.mgrid[west : east + 1, south : north + 1].reshape(2, -1)
    inside = shapely.contains_xy(outline, column + 0.5, row + 0.5)
    return (row * 100_000 + column)[inside] if inside.any() else [int(y) * 100_000 + int(x)]


def jaccard(sets):
    sizes = np.array([len(each) for each in sets], np.float32)
    columns, _ = pd.factorize(np.concatenate(sets))
    rows = np.repeat(np.arange(len(sets)), sizes.astype(int))
    member = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)))
    shared = (member @ member.T).toarray()
    return shared / (sizes[:, None] + sizes - shared)


def average_linkage(similarity):
    return linkage(squareform(np.maximum(1 - similarity, 0), checks=False), "average")


def least_cells(cells):
    return max(2, round(cells**0.5 / 5))


def stop(tree, leaf, flows):
    """Apply the stopping rule, given the leaf of the tree that stands for each cell."""
    cluster = fcluster(tree, 1000, "maxclust") - 1
    count = cluster.max() + 1
    trips, weight = (
        sparse.coo_array((f.data, (cluster[leaf][f.row], cluster[leaf][f.col])), (count, count))
        for f in flows
    )
    trips, weight = trips.toarray().astype(float), weight.toarray()
    size, least = np.bincount(cluster[leaf]), least_cells(len(leaf))
    sent, received, total = trips.sum(axis=1), trips.sum(axis=0), trips.sum()
    node, now, cuts = list(cluster), np.arange(count), []
    for left, right in tree[:, :2].astype(int):
        a, b = node[left], node[right]
        node.append(a)
        if a == b:
            continue
        large = np.flatnonzero(size >= least)
        if min(size[a], size[b]) >= least and 2 * size[large].sum() > len(leaf):
            modularity = trips.trace() / total - sent @ received / total**2
            passes = not falls_short(trips, large).any()
            short = size[large][falls_short(weight, large)].sum() / len(leaf)
            cuts.append(
                (modularity, passes, short <= 0.15, np.where(size[now] >= least, now + 1, 0))
            )
        for each in (trips, trips.T, weight, weight.T, size, sent, received):
            each[a] += each[b]
            each[b] = 0
        now[now == b] = a
    peak = int(np.argmax([cut[0] for cut in cuts]))
    chosen = [cut for cut in cuts[: peak + 1] if cut[1]] + [cut for cut in cuts[peak:] if cut[2]]
    return [*chosen, cuts[peak]][0][3][cluster[leaf]]


def falls_short(table, districts):
    between = table[np.ix_(districts, districts)]
    return (between >= between.diagonal()[:, None]).sum(axis=1) > 1


def vote(similarity, flows, voters, rng):
    cells = len(similarity)
    ballots = []
    for _ in range(voters):
        sample = rng.choice(cells, max(min(cells // 3, 250), cells // 12), replace=False)
        rows = similarity[sample]
        labels = stop(average_linkage(rows[:, sample]), rows.argmax(axis=0), flows)
        ballots.append(labels[:, None] == np.unique(labels[labels > 0]))
    member = np.hstack(ballots).astype(np.float32)
    agreement = 0.99 * (member @ member.T) / voters + 0.01 * similarity
    labels = fcluster(average_linkage(agreement), 0.5, "distance")
    return np.where(np.bincount(labels)[labels] >= least_cells(cells), labels, 0)
