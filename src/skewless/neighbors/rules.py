"""The two rules that choose the size of a natural neighbourhood."""

import math
from typing import Protocol

import numpy as np

from skewless.core.kernels import Rows, kernel
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array
from skewless.neighbors.mutual import UNSETTLED
from skewless.neighbors.nearest import Lists
from skewless.neighbors.points import CLOSER, Points, distance

_BATCH = 256


class Ranked(Protocol):
    """What finding β asks of the rows."""

    reach: float

    @property
    def norms(self) -> Array:
        """Each row's squared distance from any one centre."""

    def distances_from(self, row: int) -> Array:
        """Return the squared distances from one row to all."""

    def ranks(self, sources: Array, apart: Array) -> Array:
        """Return the rank that a row at each distance has, as seen from each source."""


def stable_round(first_ranks: Array, rounds: int) -> int | None:
    """Return the round at which the count of lonely rows is 0 or has settled, if there is one."""
    previous = -1
    repeats = 0
    for r in range(1, rounds + 1):
        lonely = int(np.count_nonzero(first_ranks > r))
        repeats += lonely == previous
        if lonely == 0 or repeats >= math.sqrt(r - repeats):
            return r
        previous = lonely
    return None


def find_beta(points: Ranked, lists: Lists, first_ranks: Array) -> int:
    """Return the least k at which every row has a mutual k-neighbour.

    Only the loneliest row matters. So each row that the lists leave unsettled gets an upper
    bound from its likeliest partner, and is searched in full only if that could raise β.
    """
    lonely = np.flatnonzero(first_ranks == UNSETTLED)
    if len(lonely) == 0:
        return max(1, int(first_ranks.max()))

    partners = lists.indices[lonely]
    apart = lists.distances[lonely]
    with np.errstate(divide="ignore", invalid="ignore"):
        crowding = np.where(partners < 0, np.inf, apart / lists.distances[partners, -1])
    likeliest = np.arange(len(lonely)), crowding.argmin(axis=1)
    beta = lists.indices.shape[1]
    at_most = np.maximum(beta, points.ranks(partners[likeliest], apart[likeliest]))
    for row in np.argsort(-at_most):
        if at_most[row] <= beta:
            break
        beta = max(beta, _first_mutual_rank(points, lonely[row], at_most[row], beta))
    return beta


def _first_mutual_rank(points: Ranked, row: int, best: int, enough: int) -> int:
    """Lower `best` to the row's first mutual rank, stopping early once it is down to `enough`."""
    apart = points.distances_from(row)
    apart[row] = np.inf
    others = np.argsort(apart)[: np.count_nonzero(apart < points.reach)]
    apart = apart[others]
    outward = 1 + np.searchsorted(apart, CLOSER * apart)

    # By the triangle inequality, rows near the centre are closer to a partner than a far
    # outlier is. That settles such an outlier without another pass over all pairs.
    lengths = np.sqrt(points.norms)
    inward = np.searchsorted(np.sort(lengths), np.sqrt(apart) * (1 - 1e-6) - lengths[others])
    at_least = np.maximum(outward, inward)

    waiting = np.flatnonzero(at_least < best)
    size = 32
    while len(waiting) and best > enough:
        batch = waiting[:size]
        waiting = waiting[size:]
        inward = points.ranks(others[batch], apart[batch])
        best = min(best, np.maximum(outward[batch], inward).min())
        waiting = waiting[at_least[waiting] < best]
        size = 4 * size
    return int(best)


def count_ranks(points: Points, sources: Array, apart: Array, n_jobs: int | None) -> Array:
    """Return the rank that a row at each distance has, as seen from each source."""
    sources = sources.astype(np.int64)
    limits = CLOSER * apart
    ranks = np.ones(len(sources), np.int64)

    def count(batch: slice) -> None:
        for block, tile in zip(points.blocks, points.tiles(sources[batch]), strict=True):
            ranks[batch] += _count_closer(
                tile, sources[batch], block.start, limits[batch], points.rows, points.slack
            )

    map_threads(count, spans(len(sources), _BATCH), n_jobs)
    return ranks


@kernel
def _count_closer(
    tile: Array, sources: Array, left: int, limits: Array, rows: Rows, slack: Array
) -> Array:
    width = tile.shape[1]
    counts = np.zeros(len(sources), np.int64)
    column_slack = slack[left : left + width]
    for a, i in enumerate(sources):
        high = np.float32(limits[a] * (1 + 1e-6))
        low = np.float32(limits[a] * (1 - 1e-6) - slack[i])
        sure = possible = 0
        for b in range(width):
            sure += tile[a, b] + column_slack[b] < low
            possible += tile[a, b] <= high
        if possible > sure:
            for b in range(width):
                if tile[a, b] <= high and not tile[a, b] + column_slack[b] < low:
                    sure += distance(rows, i, left + b) < limits[a]
        itself = left <= i < left + width and limits[a] > 0
        counts[a] = sure - itself
    return counts
