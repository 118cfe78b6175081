"""ReliefF, a block of rows at a time, with each row's distances shared by all labels."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import check_count
from skewless.core.arrays.nominal import check_mixed, fill_missing
from skewless.core.arrays.seeds import random_generator
from skewless.core.arrays.targets import check_target
from skewless.core.parallel.kernels import Rows, kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix, Seed, TableLike
from skewless.neighbors.featureless import featureless_rows
from skewless.selection.manhattan import (
    BLOCK,
    DenseDistances,
    SparseDistances,
    add_differences,
    dense_distance,
)
from skewless.selection.tables import class_columns

#: Distances this close count as tied, since rounding parts equal ones.
_TIE = 1e-6
_TASKS = 64
#: Distances that a thread works on at once, where a whole block would have more: 48 MB.
_BOUNDS_HELD = 12_000_000
#: Up to `ALL_SCORED` rows each is scored. Above that a sample is, which keeps the work level until
#: it is down to `FEWEST_SCORED` rows.
ALL_SCORED = 20_000
FEWEST_SCORED = 2000


class _Classes(NamedTuple):
    """Every class of every label: the class numbers, and each class's label, size and members."""

    targets: Array
    label: Array
    number: Array
    known: Array
    members: Array
    starts: Array
    every_row: Array


class _Space(NamedTuple):
    """What measuring takes. `measured_from[j]` is the last row whose distance to j was measured."""

    rows: Rows
    scales: Array
    margin: float
    measured_from: Array


def relieff(
    X: TableLike,
    y: TableLike,
    n_neighbors: int = 10,
    *,
    categorical_features: TableLike = None,
    n_samples: int | str | None = "auto",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Array:
    """Score each column by how much more it differs to a row's nearest misses than to its hits.

    A hit is a row of the same class, and a miss one of another. Distances are Manhattan on
    columns divided by their range, nominal values differ by 0 or 1, and ties go to the earlier
    row. Misses are weighted by their class's share. A missing value becomes the median.
    Rows with no features (see `NaturalNeighbors`) are left out.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (rows, columns)
    y : 1-D target or label matrix
        A label matrix gives the mean over its labels.
    n_neighbors : int, default=10
        The hits, and the misses per class.
    categorical_features : names, positions or mask, default=None
        Nominal columns, besides a frame's columns of text and categories.
    n_samples : int, "auto" or None, default="auto"
        So many random rows are scored, each against all rows, which gives the full score on
        average. None is every row, and so is "auto" up to 20,000.
    random_state : int, RandomState or None, default=0
    n_jobs : int, default=None
        Threads. None uses all cores.

    Returns
    -------
    array of shape (columns,)
        From −1 to 1. A useless column scores about 0.

    References
    ----------
    Kononenko, "Estimating Attributes: Analysis and Extensions of RELIEF".

    Examples
    --------
    >>> relieff([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1], n_neighbors=1).tolist()
    [1.0, -1.0]
    """
    X, nominal = check_mixed(X, categorical_features)
    targets = class_columns(check_target(y, X.shape[0]))
    chosen = draw_rows(X.shape[0], n_samples, random_state)
    return relief_scores(fill_missing(X), nominal, targets, chosen, n_neighbors, n_jobs)


def relief_scores(
    X: Matrix, nominal: Array, targets: Array, chosen: Array, k: int, n_jobs: int | None
) -> Array:
    """Do the work of `relieff` on finite features and a row of class numbers per label."""
    check_count("n_neighbors", k)
    n_rows, width = X.shape
    # A featureless row would be every row's nearest hit or miss, so its labels count as unknown.
    featureless = featureless_rows(X)
    classes = _list_classes(np.where(featureless, -1, targets) if featureless.any() else targets)
    distances = (
        SparseDistances(X, nominal) if sparse.issparse(X) else DenseDistances(X, nominal, n_jobs)
    )

    block_rows = min(BLOCK, max(8, _BOUNDS_HELD // n_rows))

    def score(task: slice) -> Array:
        totals = np.zeros(width)
        space = _Space(distances.rows, distances.scales, distances.margin, np.full(n_rows, -1))
        for part in spans(task.stop - task.start, block_rows):
            block = chosen[task][part]
            _add_rows(
                block, distances.from_rows(block), space, classes, min(int(k), n_rows), totals
            )
        return totals

    tasks = spans(len(chosen), BLOCK * (1 + len(chosen) // (BLOCK * _TASKS)))
    return np.sum(map_threads(score, tasks, n_jobs), axis=0) / len(targets) * (n_rows / len(chosen))


def default_sample_size(n_rows: int) -> int:
    """Return how many rows are scored unless the user says otherwise."""
    return min(n_rows, max(FEWEST_SCORED, ALL_SCORED**2 // n_rows))


def draw_rows(n_rows: int, count: int | str | None, random_state: Seed) -> Array:
    """Return the rows to score."""
    if count is None:
        count = n_rows
    elif count == "auto":
        count = default_sample_size(n_rows)
    check_count("n_samples", count)
    return np.sort(random_generator(random_state).permutation(n_rows)[: int(count)])


def _list_classes(targets: Array) -> _Classes:
    n_classes = np.maximum(targets.max(axis=1) + 1, 1)
    pairs = [(label, c) for label, count in enumerate(n_classes) for c in range(count)]
    members = [np.flatnonzero(targets[label] == c).astype(np.uint32) for label, c in pairs]
    label, number = np.array(pairs).T.copy()
    starts = np.cumsum([0, *map(len, members)])
    known = (targets >= 0).sum(axis=1)
    every_row = np.arange(targets.shape[1], dtype=np.uint32)
    return _Classes(targets, label, number, known, np.concatenate(members), starts, every_row)


@kernel
def _least(
    distances: Array, candidates: Array, k: int, margin: float, kept: Array
) -> tuple[Array, float]:
    """Return the k nearest candidates in their order, and the k-th distance.

    Those that tie with it, or are within `margin` of it, come too. They are written to `kept`.
    """
    least = np.full(k, np.inf)
    limit = np.inf
    n_seen = 0
    for place in range(len(candidates)):
        distance = distances[candidates[place]]
        if distance <= limit:
            kept[n_seen] = candidates[place]
            n_seen += 1
            for rank in range(k - 1, 0, -1):  # insert it without a branch
                least[rank] = max(least[rank - 1], min(least[rank], distance))
            least[0] = min(least[0], distance)
            limit = least[k - 1] * (1 + _TIE) + margin
    n_kept = 0
    for place in range(n_seen):
        kept[n_kept] = kept[place]
        n_kept += distances[kept[place]] <= limit
    return kept[:n_kept], least[k - 1]


@kernel
def _nearest(
    i: int, bounds: Array, space: _Space, candidates: Array, k: int, kept: Array
) -> tuple[Array, float]:
    """Do as `_least` does from lower bounds, replacing those that matter by true distances."""
    margin = space.margin
    while True:
        near, kth_bound = _least(bounds, candidates, k, margin, kept)
        if not space.rows.dense:
            return near, kth_bound
        for j in near:
            if space.measured_from[j] != i:
                space.measured_from[j] = i
                bounds[j] = dense_distance(space.rows.values, space.scales, i, j)
        neighbors, radius = _least(bounds, near, k, 0.0, kept)
        if radius * (1 + _TIE) <= kth_bound * (1 + _TIE) + margin:
            return neighbors, radius
        margin += 2 * (radius - kth_bound)  # a row that was passed over could be nearer


@kernel
def _add_rows(
    block: Array, bounds: Array, space: _Space, classes: _Classes, k: int, totals: Array
) -> None:
    """Add each row's differences to its hits and misses. Each neighbour is compared just once."""
    weights = np.zeros(bounds.shape[1])
    for at, i in enumerate(block):
        bounds[at, i] = np.inf
        space.measured_from[i] = i
        for j in _weigh_neighbors(i, bounds[at], space, classes, k, weights):
            if weights[j] != 0:
                add_differences(space.rows, space.scales, i, j, weights[j], totals)
                weights[j] = 0


@kernel
def _weigh_neighbors(
    i: int, bounds: Array, space: _Space, classes: _Classes, k: int, weights: Array
) -> Array:
    """Add to the weights of one row's hits and misses, and list them, once for each label."""
    n_rows = len(bounds)
    weighed = np.empty(min(k * len(classes.label), len(classes.members)), np.uint32)
    n_weighed = 0
    kept = np.empty(n_rows, np.uint32)
    # With many labels, most classes find their neighbours among the few nearest rows of all.
    shortlist = kept[:0]
    near_radius = -1.0
    if len(classes.targets) > 2 and n_rows > 16 * k:
        shortlist, near_radius = _nearest(i, bounds, space, classes.every_row, 4 * k, kept)
        shortlist = shortlist.copy()

    for group, label in enumerate(classes.label):
        target = classes.targets[label]
        number = classes.number[group]
        known = classes.known[label]
        candidates = classes.members[classes.starts[group] : classes.starts[group + 1]]
        wanted = min(k, len(candidates) - (target[i] == number))
        if target[i] < 0 or wanted == 0:
            continue
        own = group - number + target[i]
        outside = known - (classes.starts[own + 1] - classes.starts[own])
        weight = (-1 if own == group else len(candidates) / outside) / (wanted * known)
        n_near = 0
        for j in shortlist:
            kept[n_near] = j
            n_near += target[j] == number
        neighbors, radius = _least(bounds, kept[:n_near], wanted, 0.0, kept)
        if radius > near_radius:
            neighbors, radius = _nearest(i, bounds, space, candidates, wanted, kept)
        places_for_ties = wanted
        for j in neighbors:
            places_for_ties -= bounds[j] < radius * (1 - _TIE)
        for j in neighbors:
            tied = bounds[j] >= radius * (1 - _TIE)
            places_for_ties -= tied
            if not tied or places_for_ties >= 0:
                weights[j] += weight
                weighed[n_weighed] = j
                n_weighed += 1
    return weighed[:n_weighed]
