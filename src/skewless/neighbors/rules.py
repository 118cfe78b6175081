"""The two rules that choose the size of a natural neighbourhood."""

import math
from typing import Protocol

import numpy as np

from skewless.core.parallel.kernels import Rows, kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array
from skewless.neighbors.mutual import UNKNOWN_RANK
from skewless.neighbors.nearest import Lists
from skewless.neighbors.points import CLOSER, Points, distance

_BATCH = 256


class RankedRows(Protocol):
    """What finding β asks of the rows."""

    max_distance: float

    @property
    def norms(self) -> Array:
        """Each row's squared distance from any one centre."""

    def distances_from(self, row: int) -> Array:
        """Return the squared distances from one row to all."""

    def ranks(self, sources: Array, distances: Array) -> Array:
        """Return the rank that a row at each distance has, as seen from each source."""


def stable_round(first_ranks: Array, rounds: int) -> int | None:
    """Return the least k at which the count of isolated rows is 0 or has settled, if any."""
    previous = -1
    repeats = 0
    for r in range(1, rounds + 1):
        isolated = int(np.count_nonzero(first_ranks > r))
        repeats += isolated == previous
        if isolated == 0 or repeats >= math.sqrt(r - repeats):
            return r
        previous = isolated
    return None


def find_beta(points: RankedRows, lists: Lists, first_ranks: Array) -> int:
    """Return the least k at which every row has a mutual k-neighbour.

    Only the most isolated row matters. So each row whose rank the lists do not show gets
    an upper bound from its likeliest partner, and is searched in full only if that could raise β.
    """
    isolated = np.flatnonzero(first_ranks == UNKNOWN_RANK)
    if len(isolated) == 0:
        return max(1, int(first_ranks.max()))

    partners = lists.indices[isolated]
    distances = lists.distances[isolated]
    with np.errstate(divide="ignore", invalid="ignore"):
        relative_distances = np.where(
            partners < 0, np.inf, distances / lists.distances[partners, -1]
        )
    likeliest = np.arange(len(isolated)), relative_distances.argmin(axis=1)
    beta = lists.indices.shape[1]
    upper_bounds = np.maximum(beta, points.ranks(partners[likeliest], distances[likeliest]))
    for row in np.argsort(-upper_bounds):
        if upper_bounds[row] <= beta:
            break
        beta = max(beta, _first_mutual_rank(points, isolated[row], upper_bounds[row], beta))
    return beta


def _first_mutual_rank(points: RankedRows, row: int, best: int, enough: int) -> int:
    """Lower `best` to the row's first mutual rank, stopping early once it is down to `enough`."""
    distances = points.distances_from(row)
    distances[row] = np.inf
    others = np.argsort(distances)[: np.count_nonzero(distances < points.max_distance)]
    distances = distances[others]
    forward_ranks = 1 + np.searchsorted(distances, CLOSER * distances)

    # By the triangle inequality, rows near the centre are closer to a partner than a far
    # outlier is. That settles such an outlier without another pass over all pairs.
    lengths = np.sqrt(points.norms)
    reverse_ranks = np.searchsorted(
        np.sort(lengths), np.sqrt(distances) * (1 - 1e-6) - lengths[others]
    )
    lower_bounds = np.maximum(forward_ranks, reverse_ranks)

    candidates = np.flatnonzero(lower_bounds < best)
    size = 32
    while len(candidates) and best > enough:
        batch = candidates[:size]
        candidates = candidates[size:]
        reverse_ranks = points.ranks(others[batch], distances[batch])
        best = min(best, np.maximum(forward_ranks[batch], reverse_ranks).min())
        candidates = candidates[lower_bounds[candidates] < best]
        size = 4 * size
    return int(best)


def count_ranks(points: Points, sources: Array, distances: Array, n_jobs: int | None) -> Array:
    """Return the rank that a row at each distance has, as seen from each source."""
    sources = sources.astype(np.int64)
    # Where distances are whole steps apart, a limit between two steps leaves no close calls.
    limits = np.minimum(CLOSER * distances, distances - points.distance_step / 2)
    ranks = np.ones(len(sources), np.int64)

    def count(batch: slice) -> None:
        for block, tile in zip(points.blocks, points.tiles(sources[batch]), strict=True):
            _count_closer(
                tile,
                sources[batch],
                block.start,
                limits[batch],
                points.rows,
                points.slack,
                ranks[batch],
            )

    map_threads(count, spans(len(sources), _BATCH), n_jobs)
    return ranks


@kernel
def _count_closer(
    tile: Array, sources: Array, left: int, limits: Array, rows: Rows, slack: Array, counts: Array
) -> None:
    width = tile.shape[1]
    column_slack = slack[left : left + width]
    for a, i in enumerate(sources):
        high = np.float32(limits[a] * (1 + 1e-6))
        low = np.float32(limits[a] * (1 - 1e-6) - slack[i])
        sure = 0
        possible = 0
        for b in range(width):
            sure += tile[a, b] + column_slack[b] < low
            possible += tile[a, b] <= high
        if possible > sure:
            for b in range(width):
                if tile[a, b] <= high and not tile[a, b] + column_slack[b] < low:
                    sure += distance(rows, i, left + b) < limits[a]
        itself = left <= i < left + width and limits[a] > 0
        counts[a] += sure - itself
