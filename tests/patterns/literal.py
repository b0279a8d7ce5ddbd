"""The distance and fuzzy DBSCAN as their definitions read, pair by pair and without pruning."""

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def resampled(line, points=16):
    along = shapely.line_interpolate_point(
        shapely.LineString(line), np.linspace(0, 1, points), normalized=True
    )
    return shapely.get_coordinates(along)


def space_m(one, other, points=16):
    apart = cdist(resampled(one, points), resampled(other, points))
    return max(apart.min(axis=0).mean(), apart.min(axis=1).mean())


def direction(one, other):
    def mean_angle(line):
        east, north = np.diff(resampled(line), axis=0).T
        angles = np.arctan2(north, east)
        return np.degrees(np.arctan2(np.sin(angles).sum(), np.cos(angles).sum()))

    turn = abs(mean_angle(one) - mean_angle(other))
    return min(turn, 360 - turn) / 180


def time(one, other, form):
    """Trips are (start, end) in hours. The other moves to the day that brings it nearest."""
    other = min((np.add(other, day) for day in (-24, 0, 24)), key=lambda o: abs(o[0] - one[0]))
    shift = abs(one[0] - other[0]) + abs(one[1] - other[1])
    spanned = max(one[1], other[1]) - min(one[0], other[0])
    return shift / (24 if form == "clock" else 2 * spanned)


def nearness(distances, eps_min, eps_max):
    distances = distances.astype(float)
    if eps_min == eps_max:
        return (distances <= eps_max).astype(float)
    return np.clip((eps_max - distances) / (eps_max - eps_min), 0, 1)


def fuzzy_dbscan(distances, eps_min, eps_max, low, high, least=False):
    """Return which trips are cores, and each cluster as {trip: degree}."""
    near = nearness(distances, eps_min, eps_max)
    density = near.sum(axis=1)
    degree = np.clip((density - low) / (high - low), 0, 1) if high > low else 1.0 * (density >= low)
    cores = np.flatnonzero(degree)
    count, group = connected_components(distances[np.ix_(cores, cores)].astype(float) <= eps_max)
    clusters = []
    for members in (cores[group == number] for number in range(count)):
        cluster = {core: degree[core] for core in members}
        for trip in np.flatnonzero(degree == 0):
            ties = np.minimum(degree[members], near[trip, members])
            if ties.any():
                cluster[trip] = ties[ties > 0].min() if least else ties.max()
        clusters.append(cluster)
    return degree > 0, clusters
