"""Natural neighbours under the stable rule, from approximate lists.

λ reaches the hundreds on a million rows, so the lists hold no distances. A rank is found by
bisecting a list, with exact distances, which also works for a row that the list has missed.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from skewless.core.parallel.kernels import Rows, as_rows, kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix
from skewless.neighbors.approximate import Index
from skewless.neighbors.mutual import UNKNOWN_RANK, Pairs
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
    """Find the natural neighbours among the `chosen` rows of X."""
    X, max_distance = rescale(X[chosen], metric)
    index = Index(X, n_jobs)
    all_rows = np.arange(len(chosen))
    X = X[index.order]
    rows = as_rows(X)
    blocks = [all_rows[part] for part in spans(len(all_rows), _BLOCK)]
    for length in list_lengths(len(all_rows)):
        lists = np.empty(0)  # frees the last round's
        index.tune(length)
        lists = index.neighbors(all_rows, length)
        matches = map_threads(partial(_first_ranks, rows, lists, max_distance), blocks, n_jobs)
        ranks = _recheck_isolated(index, rows, lists, np.vstack(matches), max_distance)
        size = stable_round(ranks, length)
        if size is not None:
            break
    size = size or length

    radii = _radii(rows, lists[:, size - 1].copy()) / CLOSER
    max_radius = np.nextafter(max_distance, 0)
    radii = np.minimum(radii, max_radius)
    pairs = map_threads(partial(_mutual, rows, lists, size, radii, max_radius), blocks, n_jobs)
    return Graph(index.order, size, pairs, index.recall)


def list_lengths(n_rows: int) -> Iterator[int]:
    """Yield ever longer lengths to try for the lists."""
    max_length = min(n_rows - 1, max(32, MOST_LISTED // n_rows))
    length = round(4 * n_rows**0.3)
    while length < max_length:
        yield length
        length *= 2
    yield max_length


def _recheck_isolated(
    index: Index, rows: Rows, lists: Array, matches: Array, max_distance: float
) -> Array:
    """Return first mutual ranks. The most isolated rows decide λ, so they get exact lists."""
    isolated = np.argsort(-matches[:, 0], kind="stable")[:CHECKED_ROWS]
    isolated = isolated[matches[isolated, 0] > lists.shape[1] // 4]
    checked = np.empty(0, int)
    for _ in range(CHECKS):
        unchecked = np.setdiff1d(np.append(isolated, matches[isolated, 1]), checked)
        lists[unchecked] = index.neighbors(unchecked, lists.shape[1], exactly=True)
        matches[isolated] = _first_ranks(rows, lists, max_distance, isolated)
        checked = np.append(checked, unchecked)
    return matches[:, 0]


@kernel
def _rank(rows: Rows, lists: Array, i: int, pair_distance: float) -> int:
    low = 0
    high = lists.shape[1]
    while low < high:
        middle = (low + high) // 2
        closer = distance(rows, i, lists[i, middle]) < CLOSER * pair_distance
        if closer:
            low = middle + 1
        else:
            high = middle
    return low + 1 if low < lists.shape[1] else UNKNOWN_RANK


@kernel
def _first_ranks(rows: Rows, lists: Array, max_distance: float, chosen: Array) -> Array:
    """Return each row's first mutual rank, and the partner that gives it."""
    matches = np.empty((len(chosen), 2), np.int64)
    for at, i in enumerate(chosen):
        best = UNKNOWN_RANK
        partner = i
        forward_rank = 0
        previous_distance = -1.0
        for place, j in enumerate(lists[i]):
            pair_distance = distance(rows, i, j)
            if previous_distance < CLOSER * pair_distance:
                forward_rank = place + 1
                previous_distance = pair_distance
            if pair_distance >= max_distance or forward_rank >= best:
                best = best if place else 0
                break
            rank = max(forward_rank, _rank(rows, lists, j, pair_distance))
            if rank < best:
                best = rank
                partner = j
        matches[at, 0] = best
        matches[at, 1] = partner
    return matches


@kernel
def _radii(rows: Rows, kth_neighbors: Array) -> Array:
    return np.array([distance(rows, i, kth_neighbors[i]) for i in range(len(kth_neighbors))])


@kernel
def _mutual(
    rows: Rows, lists: Array, size: int, radii: Array, max_radius: float, chosen: Array
) -> Pairs:
    pairs = np.empty((2, len(chosen) * lists.shape[1]), np.int32)
    count = 0
    for i in chosen:
        is_full = radii[i] < max_radius
        for place, j in enumerate(lists[i]):
            if j < i:
                continue
            pairs[0, count] = i
            pairs[1, count] = j
            if is_full and place < size and radii[i] <= radii[j]:
                count += 1  # it is within the smaller radius, and needs no measuring
                continue
            pair_distance = distance(rows, i, j)
            if pair_distance > radii[i]:
                break
            count += pair_distance <= radii[j]
    return Pairs(pairs[0, :count].copy(), pairs[1, :count].copy())
