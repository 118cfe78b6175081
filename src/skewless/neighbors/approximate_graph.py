"""Natural neighbours under the stable rule, from approximate lists.

λ reaches the hundreds on a million rows, so the lists hold no distances. A rank is found by
bisecting a list, with exact distances, which also works for a row that the list has missed.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from skewless.core.kernels import Rows, as_rows, kernel
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array, Matrix
from skewless.neighbors.approximate import Index
from skewless.neighbors.mutual import UNSETTLED, Pairs
from skewless.neighbors.points import CLOSER, distance, rescale
from skewless.neighbors.rules import stable_round

#: Entries that the lists may have in all, which caps λ on very many rows.
MOST_LISTED = 300_000_000
#: Rows whose lists are made exact, at most, in each of so many passes.
CHECKED_ROWS = 1000
CHECKS = 4
_BLOCK = 4096


class Graph(NamedTuple):
    """Mutual pairs, among rows that are numbered by their place in `order`."""

    order: Array
    size: int
    pairs: list[Pairs]
    recall: float


def approximate_graph(X: Matrix, chosen: Array, metric: str, n_jobs: int | None) -> Graph:
    """Search some rows of X."""
    X, reach = rescale(X[chosen], metric)
    index = Index(X, n_jobs)
    everyone = np.arange(len(chosen))
    X = X[index.order]
    rows = as_rows(X)
    blocks = [everyone[part] for part in spans(len(everyone), _BLOCK)]
    longest = min(len(everyone) - 1, max(32, MOST_LISTED // len(everyone)))
    length = 2 * len(everyone) ** 0.3
    size = None
    while size is None:
        length = min(longest, round(2 * length))
        lists = np.empty(0)
        index.tune(length)
        lists = index.neighbours(everyone, length)
        found = map_threads(partial(_first_ranks, rows, lists, reach), blocks, n_jobs)
        ranks = _check_loneliest(index, rows, lists, np.vstack(found), reach)
        size = stable_round(ranks, length) or (length if length == longest else None)

    radii = np.minimum(_radii(rows, lists[:, size - 1].copy()) / CLOSER, np.nextafter(reach, 0))
    pairs = map_threads(partial(_mutual, rows, lists, radii), blocks, n_jobs)
    return Graph(index.order, size, pairs, index.recall)


def _check_loneliest(index: Index, rows: Rows, lists: Array, found: Array, reach: float) -> Array:
    """Return first mutual ranks. The loneliest rows decide λ, so theirs come from exact lists."""
    lonely = np.argsort(-found[:, 0], kind="stable")[:CHECKED_ROWS]
    lonely = lonely[found[lonely, 0] > lists.shape[1] // 4]
    checked = np.empty(0, int)
    for _ in range(CHECKS):
        doubtful = np.setdiff1d(np.append(lonely, found[lonely, 1]), checked)
        lists[doubtful] = index.neighbours(doubtful, lists.shape[1], exactly=True)
        found[lonely] = _first_ranks(rows, lists, reach, lonely)
        checked = np.append(checked, doubtful)
    return found[:, 0]


@kernel
def _rank(rows: Rows, lists: Array, i: int, apart: float) -> int:
    low = 0
    high = lists.shape[1]
    while low < high:
        middle = (low + high) // 2
        closer = distance(rows, i, lists[i, middle]) < CLOSER * apart
        low, high = (middle + 1, high) if closer else (low, middle)
    return low + 1 if low < lists.shape[1] else UNSETTLED


@kernel
def _first_ranks(rows: Rows, lists: Array, reach: float, chosen: Array) -> Array:
    """Return each row's first mutual rank, and the partner that gives it."""
    found = np.empty((len(chosen), 2), np.int64)
    for at, i in enumerate(chosen):
        best = UNSETTLED
        partner = i
        own = 0
        last = -1.0
        for place, j in enumerate(lists[i]):
            apart = distance(rows, i, j)
            own, last = (place + 1, apart) if last < CLOSER * apart else (own, last)
            if apart >= reach or own >= best:
                best = best if place else 0
                break
            rank = max(own, _rank(rows, lists, j, apart))
            best, partner = (rank, j) if rank < best else (best, partner)
        found[at, 0] = best
        found[at, 1] = partner
    return found


@kernel
def _radii(rows: Rows, lasts: Array) -> Array:
    return np.array([distance(rows, i, lasts[i]) for i in range(len(lasts))])


@kernel
def _mutual(rows: Rows, lists: Array, radii: Array, chosen: Array) -> Pairs:
    pairs = np.empty((2, len(chosen) * lists.shape[1]), np.int32)
    count = 0
    for i in chosen:
        for j in lists[i]:
            if j > i:
                apart = distance(rows, i, j)
                if apart > radii[i]:
                    break
                pairs[0, count] = i
                pairs[1, count] = j
                count += apart <= radii[j]
    return Pairs(pairs[0, :count].copy(), pairs[1, :count].copy())
