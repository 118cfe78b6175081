"""The search for natural neighbours among rows that are on a Dask cluster.

In the exact search (`DistributedRows`), workers compare each block of rows with every other, and
the neighbour lists come back.

In the approximate search (`distributed_graph`), the lists stay on the workers. Rows are sorted by
k-means cluster and cut into shards. Each shard queries every shard, and its lists are then split
into links by the shard that they point to. Only a few numbers for each row, and in the end the
mutual pairs, come back.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from dask import delayed
from sklearn.utils import check_array

from skewless.core.arrays.checks import to_dense
from skewless.core.arrays.copies import find_copies
from skewless.core.errors import InputError, as_input_error
from skewless.core.parallel.kernels import as_rows, kernel
from skewless.core.parallel.partitioned import compute, persist, row_blocks
from skewless.core.parallel.threads import one_thread, spans
from skewless.core.types import Array, TableLike
from skewless.neighbors.approximate import (
    BATCH,
    TUNING_ROWS,
    Candidates,
    Clusters,
    InvertedFile,
    require_index,
    warn_if_poor,
    without_self,
)
from skewless.neighbors.approximate_graph import Graph, list_lengths
from skewless.neighbors.featureless import (
    RowSummary,
    count_nearer_than_origin,
    is_origin_featureless,
    summarise_rows,
    zero_rows,
)
from skewless.neighbors.knn import scan
from skewless.neighbors.mutual import UNKNOWN_RANK, Pairs, TiedRows
from skewless.neighbors.nearest import Lists, distances_to
from skewless.neighbors.points import CLOSER, LARGEST, Points, distances_from, rescale
from skewless.neighbors.rules import stable_round

#: Rows in a shard, at most. Its candidates take 16 bytes for each place in their lists.
SHARD_ROWS = 50_000


class _BlockSummary(NamedTuple):
    """What comes back of a block at first: a digest of each row, and which rows are all zero."""

    digests: Array
    is_zero: Array
    largest: float
    rows: RowSummary


class DistributedRows:
    """The distinct rows of a Dask array or frame, scaled, in delayed `blocks`."""

    def __init__(self, blocks: list[Any], sizes: list[int], max_distance: float) -> None:
        self.blocks = blocks
        self._starts = np.cumsum([0, *sizes])
        self.max_distance = max_distance

    @classmethod
    def of(cls, X: TableLike, metric: str) -> tuple[Self, Array, Array]:
        """Return the rows to search, each row's set of copies, and which sets those rows are."""
        blocks = [delayed(_as_array)(block) for block in row_blocks(X)]
        summaries = compute(*map(delayed(_summarise), blocks))
        digests = np.concatenate([summary.digests for summary in summaries])
        if len(digests) == 0:
            raise InputError("X has no rows.")
        first_rows, sets = find_copies(digests)
        is_zero = np.concatenate([summary.is_zero for summary in summaries])[first_rows]
        nonzero = cls._of_rows(blocks, summaries, first_rows[~is_zero], metric)
        if metric == "cosine" or not is_zero.any():
            return nonzero, sets, np.flatnonzero(~is_zero)
        fields = zip(*(summary.rows for summary in summaries), strict=True)
        rows = RowSummary(*(np.concatenate(field)[first_rows[~is_zero]] for field in fields))
        if is_origin_featureless(rows, nonzero._count_nearer_than_origin):
            return nonzero, sets, np.flatnonzero(~is_zero)
        return cls._of_rows(blocks, summaries, first_rows, metric), sets, np.arange(len(first_rows))

    @classmethod
    def _of_rows(
        cls, blocks: list[Any], summaries: Sequence[_BlockSummary], rows: Array, metric: str
    ) -> Self:
        starts = np.cumsum([0, *(len(summary.is_zero) for summary in summaries)])
        largest = max(summary.largest for summary in summaries)
        rows_by_block = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        scaled = [
            delayed(_scaled)(block, local - start, metric, largest)
            for block, local, start in zip(blocks, rows_by_block, starts, strict=False)
            if len(local)
        ]
        sizes = [len(local) for local in rows_by_block if len(local)]
        _, max_distance = rescale(np.ones((1, 1)), metric)
        return cls(scaled, sizes, max_distance)

    def _count_nearer_than_origin(self, sample: Array) -> Array:
        queries = self.take(sample)
        counts = (delayed(count_nearer_than_origin)(queries, block) for block in self.blocks)
        return np.sum(compute(*counts), axis=0)

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def norms(self) -> Array:
        """Each row's squared distance from the middle of the first block."""
        return self._distances(delayed(np.median)(self.blocks[0], axis=0, keepdims=True))

    def distances_from(self, row: int) -> Array:
        """Return the squared distances from one row to all."""
        return self._distances(self.take(np.array([row])))

    def _distances(self, point: Any) -> Array:
        return np.concatenate(
            compute(*(delayed(_distances_from_point)(point, block) for block in self.blocks))
        )

    def _parts(self, rows: Array) -> list[tuple[Any, slice]]:
        """Split sorted row numbers by block: each block's rows, and their slice of `rows`."""
        ends = pairwise(np.searchsorted(rows, self._starts))
        pairs = zip(self.blocks, self._starts, ends, strict=False)
        return [(block[rows[a:b] - start], slice(a, b)) for block, start, (a, b) in pairs if b > a]

    def take(self, rows: Array) -> Any:
        """Return some rows as one delayed array."""
        distinct, places = np.unique(rows, return_inverse=True)
        return delayed(np.vstack)([part for part, _ in self._parts(distinct)])[places]

    def ranks(self, sources: Array, distances: Array) -> Array:
        """Return the rank that a row at each distance has, as seen from each source."""
        points = self.take(sources)
        limits = CLOSER * distances
        counts = compute(*(delayed(_count_closer)(points, limits, block) for block in self.blocks))
        return 1 + np.sum(counts, axis=0) - (limits > 0)

    def nearest(self, k: int) -> Lists:
        """List each row's k nearest. Each block is compared with every block, itself first."""
        finished = []
        for at, block in enumerate(self.blocks):
            lists = None
            for other in np.roll(np.arange(len(self.blocks)), -at):
                other_block = None if other == at else self.blocks[other]
                lists = delayed(_merge_block)(
                    block, other_block, int(self._starts[other]), lists, k
                )
            finished.append(lists)
        distances, neighbors = map(np.vstack, zip(*compute(*finished), strict=True))
        return Lists.of(distances, neighbors, k, self.max_distance)

    def ties(self, rows: Array, radii: Array) -> "_DistributedTies":
        """Return the pairs of these rows that are within both their radii."""
        parts = [(part, rows[local], radii[local]) for part, local in self._parts(rows)]
        pairs = combinations_with_replacement(parts, 2)
        return _DistributedTies(
            [
                delayed(_tied_pairs)(self.max_distance, *([a] if a is b else [a, b]))
                for a, b in pairs
            ]
        )


@dataclass(frozen=True)
class _DistributedTies:
    tasks: list[Any]

    def visit(self, visit: Callable[[Pairs, Array], None], n_jobs: int | None) -> None:
        for first, second, distances in compute(*self.tasks):
            visit(Pairs(first, second), distances)


def _as_array(block: TableLike) -> Array:
    with as_input_error():
        checked = check_array(block, accept_sparse=True, dtype=np.float64, ensure_min_samples=0)
    return np.ascontiguousarray(to_dense(checked)) + 0.0  # adding zero turns -0.0 into 0.0


def _summarise(X: Array) -> _BlockSummary:
    digests = b"".join(hashlib.blake2b(row.tobytes(), digest_size=16).digest() for row in X)
    words = np.frombuffer(digests, np.uint32).reshape(-1, 4)
    return _BlockSummary(words, zero_rows(X), np.abs(X).max(initial=0), summarise_rows(X))


def _scaled(X: Array, rows: Array, metric: str, largest: float) -> Array:
    return rescale(X[rows], metric, largest)[0]


def _merge_block(
    X: Array, other: Array | None, start: int, lists: Any, k: int
) -> tuple[Array, Array]:
    """Merge the rows of another block, or of X itself, into the lists of X."""
    stacked = X if other is None else np.vstack([other, X])
    n_others = len(X if other is None else other)
    if lists is None:
        lists = np.full((len(X), k), np.inf), np.full((len(X), k), -1, np.int32)
    distances = lists[0].copy()  # a task may run twice on the same input
    neighbors = lists[1].copy()
    with one_thread():
        queries = np.arange(len(stacked) - len(X), len(stacked))
        scan(Points(stacked), queries, start + np.arange(n_others), distances, neighbors, 1)
    return distances, neighbors


def _tied_pairs(max_distance: float, *parts: tuple[Array, Array, Array]) -> tuple[Array, ...]:
    """Return the tied pairs within one part, or between two."""
    X, rows, radii = map(np.concatenate, zip(*parts, strict=True))
    border = parts[0][1][-1]
    batches = []

    def keep(pairs: Pairs, distances: Array) -> None:
        wanted = (len(parts) == 1) | ((pairs.first <= border) & (pairs.second > border))
        batches.append((pairs.first[wanted], pairs.second[wanted], distances[wanted]))

    with one_thread():
        TiedRows(rows, Points(X, max_distance), radii).visit(keep, 1)
    return tuple(map(np.concatenate, zip(*batches, strict=True)))


def _distances_from_point(point: Array, X: Array) -> Array:
    return distances_from(as_rows(np.vstack([X, point])), len(X))[: len(X)]


def _count_closer(points: Array, limits: Array, X: Array) -> Array:
    rows = as_rows(np.vstack([X, points]))
    n = len(X)
    return np.array(
        [(distances_from(rows, n + at)[:n] < limit).sum() for at, limit in enumerate(limits)]
    )


class _Shard(NamedTuple):
    """Some rows in float64, as float32 queries, and filed by cluster."""

    X: Array
    queries: Array
    filed: InvertedFile


class _Links(NamedTuple):
    """The entries of one shard's lists that point to one shard. Rows count within their shards."""

    sources: Array
    targets: Array
    distances: Array


def distributed_graph(rows: DistributedRows) -> Graph:
    """Find the approximate natural neighbours of all the rows."""
    require_index()
    search = _Search(rows)
    for length in list_lengths(len(rows)):
        recall, links, distances = search.list_neighbors(length)
        size = stable_round(_first_ranks(links, distances), length)
        if size is not None:
            break
    size = size or length
    radii = [delayed(_radii)(lists, size) for lists in distances]
    firsts = [part.start for part in search.parts]
    pairs = [
        delayed(_mutual)(links[a][b], radii[a], radii[b], firsts[a], firsts[b])
        for a in range(len(links))
        for b in range(a, len(links))
    ]
    return Graph(search.order, size, list(compute(*pairs)), recall)


class _Search:
    """Shards on the workers. `order` gives the row that each number stands for."""

    def __init__(self, rows: DistributedRows) -> None:
        n_rows = len(rows)
        self._max_distance = rows.max_distance
        random = np.random.default_rng(0)
        training = rows.take(random.permutation(n_rows)[: Clusters.training_rows(n_rows)])
        (self._clusters,) = persist(delayed(Clusters)(training, n_rows, LARGEST))
        assigned = (delayed(_assign)(self._clusters, block) for block in rows.blocks)
        assignments = np.concatenate(compute(*assigned))
        self.order = np.argsort(assignments, kind="stable")
        self._assignments = assignments[self.order]
        n_shards = max(len(rows.blocks), -(-n_rows // SHARD_ROWS))
        self.parts = spans(n_rows, -(-n_rows // n_shards))
        shards = [
            delayed(_shard)(
                self._clusters, rows.take(self.order[part]), self._assignments[part], part.start
            )
            for part in self.parts
        ]
        self._shards = persist(*shards)
        self._sample = random.permutation(n_rows)[:TUNING_ROWS]
        (self._sample_rows,) = persist(rows.take(self.order[self._sample]))

    def list_neighbors(self, k: int) -> tuple[float, list[list[Any]], list[Any]]:
        """Return the recall, the links from each shard to each, and each one's sorted distances."""
        queries = self._clusters.as_float32(self._sample_rows)
        (truth,) = compute(self._nearest(queries, self._sample, k, None, 0))
        (tuned,) = compute(delayed(_tune)(self._clusters, queries, self._assignments[truth]))
        n_probes, recall = tuned
        warn_if_poor(recall)
        links = []
        for at, (shard, part) in enumerate(zip(self._shards, self.parts, strict=True)):
            numbers = delayed(np.arange)(part.start, part.stop)
            lists = self._nearest(shard.queries, numbers, k, n_probes, at)
            made = (delayed(_links)(shard, lists, to, self._max_distance) for to in self._shards)
            links.append(list(made))
        distances = [
            delayed(_sorted_distances)(part.stop - part.start, k, *from_shard)
            for part, from_shard in zip(self.parts, links, strict=True)
        ]
        links, distances = persist(links, distances)
        return recall, links, distances

    def _nearest(self, queries: Any, numbers: Any, k: int, n_probes: int | None, own: int) -> Any:
        """Search every shard for some rows, their own first. None probes every cluster."""
        probed = delayed(_probe)(self._clusters, queries, n_probes)
        candidates = delayed(Candidates.none)(delayed(len)(numbers), k + 1)
        for shard in self._shards[own:] + self._shards[:own]:
            candidates = delayed(_scan)(candidates, shard, queries, probed)
        return delayed(without_self)(candidates.nearest(), numbers)


def _first_ranks(links: list[list[Any]], distances: list[Any]) -> Array:
    """Return the least k at which each row has a mutual neighbour."""
    ranks = []
    for from_shard, own_distances in zip(links, distances, strict=True):
        mutual_ranks = [
            delayed(np.maximum)(
                delayed(_ranks)(own_distances, part.sources, part.distances),
                delayed(_ranks)(other_distances, part.targets, part.distances),
            )
            for part, other_distances in zip(from_shard, distances, strict=True)
        ]
        ranks.append(delayed(_least_ranks)(own_distances, from_shard, mutual_ranks))
    return np.concatenate(compute(*ranks))


def _assign(clusters: Clusters, X: Array) -> Array:
    return _probe(clusters, clusters.as_float32(X), 1)[:, 0]


def _probe(clusters: Clusters, queries: Array, n_probes: int | None) -> Array:
    with one_thread():
        return clusters.probe(queries, n_probes or len(clusters.centres))


def _tune(clusters: Clusters, queries: Array, wanted: Array) -> tuple[int, float]:
    with one_thread():
        return clusters.tune(queries, wanted)


def _shard(clusters: Clusters, X: Array, assignments: Array, first_row: int) -> _Shard:
    queries = clusters.as_float32(X)
    return _Shard(X, queries, InvertedFile.of(queries, assignments, clusters.centres, first_row))


def _scan(before: Candidates, shard: _Shard, queries: Array, probed: Array) -> Candidates:
    candidates = Candidates(*map(np.copy, before))  # a task may run twice on the same input
    with one_thread():
        for part in spans(len(queries), BATCH):
            batch = Candidates(*(field[part] for field in candidates))
            batch.scan(shard.filed, queries[part], probed[part])
    return candidates


def _links(shard: _Shard, lists: Array, other: _Shard, max_distance: float) -> _Links:
    first = other.filed.first_row
    points_there = (first <= lists) & (lists < first + len(other.X))
    sources = np.nonzero(points_there)[0]
    targets = lists[points_there] - first
    rows = as_rows(np.vstack([other.X, shard.X]))
    distances = distances_to(rows, len(other.X) + sources, targets[:, None].astype(np.int64))[:, 0]
    near = distances < max_distance
    return _Links(sources[near].astype(np.int32), targets[near], distances[near])


def _sorted_distances(n_rows: int, k: int, *links: _Links) -> Array:
    """Put a shard's links together again, as each row's rising distances, padded with infinity."""
    distances = np.full((n_rows, k), np.inf)
    filled = np.zeros(n_rows, np.int64)
    for part in links:
        counts = np.bincount(part.sources, minlength=n_rows)
        shifts = filled - (np.cumsum(counts) - counts)
        places = np.arange(len(part.sources)) + shifts[part.sources]
        distances[part.sources, places] = part.distances
        filled += counts
    distances.sort(axis=1)
    return distances


@kernel
def _ranks(sorted_distances: Array, rows: Array, distances: Array) -> Array:
    """Return the rank that each distance has in the list of its row."""
    ranks = np.empty(len(rows), np.int32)
    for link in range(len(rows)):
        closer = np.searchsorted(sorted_distances[rows[link]], CLOSER * distances[link])
        ranks[link] = closer + 1 if closer < sorted_distances.shape[1] else UNKNOWN_RANK
    return ranks


def _least_ranks(distances: Array, links: list[_Links], mutual_ranks: list[Array]) -> Array:
    ranks = np.where(np.isinf(distances[:, 0]), 0, UNKNOWN_RANK).astype(np.int32)
    for part, part_ranks in zip(links, mutual_ranks, strict=True):
        np.minimum.at(ranks, part.sources, part_ranks)
    return ranks


def _radii(distances: Array, size: int) -> Array:
    return distances[:, size - 1] / CLOSER


def _mutual(links: _Links, radii: Array, other_radii: Array, first: int, other_first: int) -> Pairs:
    within_both = links.distances <= np.minimum(radii[links.sources], other_radii[links.targets])
    sources = links.sources[within_both] + first
    targets = links.targets[within_both] + other_first
    return Pairs(sources[sources < targets], targets[sources < targets])
