"""Rows in blocks on a Dask cluster. Blocks meet on the workers, and only lists come back."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from dask import delayed
from sklearn.utils import check_array

from skewless.core.checks import to_dense
from skewless.core.copies import find_copies
from skewless.core.errors import InputError
from skewless.core.kernels import as_rows
from skewless.core.partitioned import compute, row_blocks
from skewless.core.threads import one_thread
from skewless.core.types import Array, Table
from skewless.neighbors.knn import scan
from skewless.neighbors.mutual import Pairs, TiedRows
from skewless.neighbors.nearest import Lists
from skewless.neighbors.points import CLOSER, Points, distances_from, rescale


class _Survey(NamedTuple):
    """What comes back of a block at first: a digest of each row, and which rows are all zero."""

    digests: Array
    blank: Array
    largest: float


class SpreadRows:
    """The distinct rows of a Dask array or frame, as the exact search asks for them."""

    def __init__(self, blocks: list[Any], sizes: list[int], reach: float) -> None:
        self._blocks = blocks
        self._starts = np.cumsum([0, *sizes])
        self.reach = reach

    @classmethod
    def of(cls, X: Table, metric: str) -> tuple[Self, Array, Array]:
        """Return the rows to search, each row's set of copies, and which sets those rows are."""
        blocks = [delayed(_numbers)(block) for block in row_blocks(X)]
        surveys = compute(*map(delayed(_survey), blocks))
        digests, blank = (np.concatenate([s[at] for s in surveys]) for at in range(2))
        if len(digests) == 0:
            raise InputError("X has no rows.")
        firsts, sets = find_copies(digests)
        searched = np.flatnonzero(~blank[firsts]) if metric == "cosine" else np.arange(len(firsts))
        starts = np.cumsum([0, *(len(s.blank) for s in surveys)])
        largest = max(s.largest for s in surveys)
        own = np.split(firsts[searched], np.searchsorted(firsts[searched], starts[1:-1]))
        scaled = [
            delayed(_scaled)(block, rows - start, metric, largest)
            for block, rows, start in zip(blocks, own, starts, strict=False)
            if len(rows)
        ]
        reach = rescale(np.ones((1, 1)), metric)[1]
        return cls(scaled, [len(rows) for rows in own if len(rows)], reach), sets, searched

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def norms(self) -> Array:
        """Each row's squared distance from the middle of the first block."""
        return self._distances(delayed(np.median)(self._blocks[0], axis=0, keepdims=True))

    def distances_from(self, row: int) -> Array:
        """Return the squared distances from one row to all."""
        return self._distances(self._rows(np.array([row])))

    def _distances(self, point: Any) -> Array:
        return np.concatenate(compute(*(delayed(_apart)(point, block) for block in self._blocks)))

    def _parts(self, rows: Array) -> list[tuple[Any, slice]]:
        """Return, for rising row numbers, each block's share and where it stands among them."""
        ends = pairwise(np.searchsorted(rows, self._starts))
        pairs = zip(self._blocks, self._starts, ends, strict=False)
        return [(block[rows[a:b] - start], slice(a, b)) for block, start, (a, b) in pairs if b > a]

    def _rows(self, rows: Array) -> Any:
        distinct, places = np.unique(rows, return_inverse=True)
        return delayed(np.vstack)([part for part, _ in self._parts(distinct)])[places]

    def ranks(self, sources: Array, apart: Array) -> Array:
        """Return the rank that a row at each distance has, as seen from each source."""
        points = self._rows(sources)
        limits = CLOSER * apart
        counts = compute(*(delayed(_closer)(points, limits, block) for block in self._blocks))
        return 1 + np.sum(counts, axis=0) - (limits > 0)

    def nearest(self, k: int) -> Lists:
        """List each row's k nearest. A block's lists pass by every block, its own first."""
        finished = []
        for at, block in enumerate(self._blocks):
            lists = None
            for other in np.roll(np.arange(len(self._blocks)), -at):
                met = None if other == at else self._blocks[other]
                lists = delayed(_meet)(block, met, int(self._starts[other]), lists, k)
            finished.append(lists)
        apart, found = map(np.vstack, zip(*compute(*finished), strict=True))
        return Lists.of(apart, found, k, self.reach)

    def ties(self, rows: Array, radii: Array) -> "_SpreadTies":
        """Return the pairs of these rows that are within both their radii."""
        parts = [(part, rows[own], radii[own]) for part, own in self._parts(rows)]
        pairs = combinations_with_replacement(parts, 2)
        return _SpreadTies(
            [delayed(_tied)(self.reach, *([a] if a is b else [a, b])) for a, b in pairs]
        )


@dataclass(frozen=True)
class _SpreadTies:
    meetings: list[Any]

    def visit(self, visit: Callable[[Pairs, Array], None], n_jobs: int | None) -> None:
        for first, second, apart in compute(*self.meetings):
            visit(Pairs(first, second), apart)


def _numbers(block: Table) -> Array:
    checked = check_array(block, accept_sparse=True, dtype=np.float64, ensure_min_samples=0)
    return np.ascontiguousarray(to_dense(checked)) + 0.0  # adding zero turns -0.0 into 0.0


def _survey(X: Array) -> _Survey:
    digests = b"".join(hashlib.blake2b(row.tobytes(), digest_size=16).digest() for row in X)
    whole = np.frombuffer(digests, np.uint32).reshape(-1, 4)
    return _Survey(whole, np.count_nonzero(X, axis=1) == 0, np.abs(X).max(initial=0))


def _scaled(X: Array, rows: Array, metric: str, largest: float) -> Array:
    return rescale(X[rows], metric, largest)[0]


def _meet(X: Array, other: Array | None, start: int, lists: Any, k: int) -> tuple[Array, Array]:
    """Offer the rows of another block, or of X itself, to the lists of X."""
    both, n_others = (X, len(X)) if other is None else (np.vstack([other, X]), len(other))
    apart, found = lists or (np.full((len(X), k), np.inf), np.full((len(X), k), -1, np.int32))
    apart = apart.copy()  # a task may run twice on the same input
    found = found.copy()
    with one_thread():
        queries = np.arange(len(both) - len(X), len(both))
        scan(Points(both), queries, start + np.arange(n_others), apart, found, 1)
    return apart, found


def _tied(reach: float, *parts: tuple[Array, Array, Array]) -> tuple[Array, ...]:
    """Return the tied pairs within one part, or between two."""
    X, rows, radii = map(np.concatenate, zip(*parts, strict=True))
    border = parts[0][1][-1]
    found = []

    def keep(pairs: Pairs, apart: Array) -> None:
        wanted = (len(parts) == 1) | ((pairs.first <= border) & (pairs.second > border))
        found.append((pairs.first[wanted], pairs.second[wanted], apart[wanted]))

    with one_thread():
        TiedRows(rows, Points(X, reach), radii).visit(keep, 1)
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _apart(point: Array, X: Array) -> Array:
    return distances_from(as_rows(np.vstack([X, point])), len(X))[: len(X)]


def _closer(points: Array, limits: Array, X: Array) -> Array:
    rows = as_rows(np.vstack([X, points]))
    n = len(X)
    return np.array(
        [(distances_from(rows, n + at)[:n] < limit).sum() for at, limit in enumerate(limits)]
    )
