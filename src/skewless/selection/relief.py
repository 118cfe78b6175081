"""ReliefF, a block of rows at a time, with each row's distances shared by all labels."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from skewless.core.checks import check_count, column_ranges
from skewless.core.kernels import Rows, as_rows, kernel, sum_kernel
from skewless.core.nominal import check_mixed, fill_gaps
from skewless.core.targets import check_target
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array, Matrix, Seed, Table
from skewless.selection.tables import class_columns

#: Distances this close count as tied, since rounding parts equal ones.
_TIE = 1e-6
_BLOCK = 32
_TASKS = 64
#: Up to this many rows all distances are held, in 64 MB, so that each is computed only once.
_WHOLE_ROWS = 4000
#: Up to `ALL_SCORED` rows each is scored. Above that a sample is, which keeps the work level until
#: it is down to `FEWEST_SCORED` rows.
ALL_SCORED = 20_000
FEWEST_SCORED = 2000


class _Classes(NamedTuple):
    """Every class of every label: the class numbers, and each class's label, size and members."""

    lines: Array
    label: Array
    number: Array
    known: Array
    members: Array
    starts: Array


def relieff(
    X: Table,
    y: Table,
    n_neighbors: int = 10,
    *,
    categorical_features: Table = None,
    n_samples: int | str | None = "auto",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Array:
    """Score each column by how much more it differs to a row's nearest misses than to its hits.

    Distances are Manhattan on columns divided by their range, nominal values
    differ by 0 or 1, and ties go to the earlier row. Misses are weighted by their class's share.
    A label matrix gives the mean over its labels. Gaps are filled with the column's median.

    `n_samples` random rows are scored, each against all rows, which gives the full score on
    average. None is every row, and so is "auto" up to 20,000.
    """
    X, nominal = check_mixed(X, categorical_features)
    lines = class_columns(check_target(y, X.shape[0]))
    chosen = draw_rows(X.shape[0], n_samples, random_state)
    return relief_scores(fill_gaps(X), nominal, lines, chosen, n_neighbors, n_jobs)


def relief_scores(
    X: Matrix, nominal: Array, lines: Array, chosen: Array, k: int, n_jobs: int | None
) -> Array:
    """Do the work of `relieff` on finite features and lines of class numbers."""
    check_count("n_neighbors", k)
    n_rows, width = X.shape
    # Nominal columns keep their whole numbers, and every difference is capped at 1.
    low, high = column_ranges(X)
    scale = 1 / np.where(nominal | (high == low), 1, high - low)
    if sparse.issparse(X):
        X = sparse.csr_matrix((X.data * scale[X.indices], X.indices, X.indptr), shape=X.shape)
        rows = as_rows(X)
        columns = as_rows(X.T.tocsr())
        lengths = np.asarray(abs(X).minimum(1).sum(axis=1)).ravel()
    else:
        X = np.subtract(X, low, order="C")
        rows = as_rows(np.multiply(X, scale, out=X))
        ordered = np.zeros((n_rows + -n_rows % 4, width + -width % 8), np.float32)
        ordered[:n_rows, :width] = X
        ordered[:, np.flatnonzero(nominal)] = 0
        whole = _all_distances(ordered, n_jobs) if n_rows <= _WHOLE_ROWS else None
        unordered = X[:, nominal].T
    classes = _list_classes(lines)

    def score(task: slice) -> Array:
        totals = np.zeros(width)
        for part in spans(task.stop - task.start, _BLOCK):
            block = chosen[task][part]
            if not rows.dense:
                apart = _sparse_distances(rows, columns, lengths, block)
            else:
                apart = _dense_distances(ordered, block, 0) if whole is None else whole[block]
                for codes in unordered:
                    apart[: len(block), :n_rows] += codes[block, None] != codes
            _add_rows(block, apart, rows, classes, int(k), totals)
        return totals

    tasks = spans(len(chosen), _BLOCK * (1 + len(chosen) // (_BLOCK * _TASKS)))
    return np.sum(map_threads(score, tasks, n_jobs), axis=0) / len(lines) * (n_rows / len(chosen))


def usual_sample(n_rows: int) -> int:
    """Return how many rows are scored unless the user says otherwise."""
    return min(n_rows, max(FEWEST_SCORED, ALL_SCORED**2 // n_rows))


def draw_rows(n_rows: int, count: int | str | None, random_state: Seed) -> Array:
    """Return the rows to score."""
    count = n_rows if count is None else usual_sample(n_rows) if count == "auto" else count
    check_count("n_samples", count)
    return np.sort(check_random_state(random_state).permutation(n_rows)[: int(count)])


def _all_distances(X: Array, n_jobs: int | None) -> Array:
    whole = np.empty((len(X), len(X)), np.float32)

    def fill(block: slice) -> None:
        apart = _dense_distances(X, np.arange(block.start, block.stop), block.start)[
            : len(X) - block.start
        ]
        whole[block, block.start :] = apart[:, block.start :]
        whole[block.start :, block] = apart[:, block.start :].T

    map_threads(fill, spans(len(X), _BLOCK), n_jobs)
    return whole


def _list_classes(lines: Array) -> _Classes:
    pairs = [(label, c) for label, line in enumerate(lines) for c in range(line.max() + 1)]
    members = [np.flatnonzero(lines[label] == c).astype(np.uint32) for label, c in pairs]
    label, number = np.array(pairs).T.copy()
    starts = np.cumsum([0, *map(len, members)])
    return _Classes(lines, label, number, (lines >= 0).sum(axis=1), np.concatenate(members), starts)


@kernel
def _gap(a: float, b: float) -> float:
    gap = abs(a - b)
    return gap if gap < 1 else 1.0


@sum_kernel
def _dense_distances(X: Array, block: Array, first: int) -> Array:
    """Take two rows against four at a time, so that eight sums stay in registers."""
    apart = np.empty((_BLOCK, len(X)), np.float32)
    for j in range(first, len(X), 4):
        p = X[j]
        q = X[j + 1]
        r = X[j + 2]
        s = X[j + 3]
        for i in range(0, len(block), 2):
            a = X[block[i]]
            b = X[block[min(i + 1, len(block) - 1)]]
            ap = aq = ar = as_ = bp = bq = br = bs = np.float32(0)
            for f in range(X.shape[1]):
                ap = ap + abs(a[f] - p[f])
                bp = bp + abs(b[f] - p[f])
                aq = aq + abs(a[f] - q[f])
                bq = bq + abs(b[f] - q[f])
                ar = ar + abs(a[f] - r[f])
                br = br + abs(b[f] - r[f])
                as_ = as_ + abs(a[f] - s[f])
                bs = bs + abs(b[f] - s[f])
            for place, (from_a, from_b) in enumerate(((ap, bp), (aq, bq), (ar, br), (as_, bs))):
                apart[i, j + place] = from_a
                apart[i + 1, j + place] = from_b
    return apart


@kernel
def _sparse_distances(rows: Rows, columns: Rows, lengths: Array, block: Array) -> Array:
    apart = np.empty((len(block), len(lengths)), np.float32)
    for at, i in enumerate(block):
        line = lengths + lengths[i]
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            column = rows.columns[entry]
            a = rows.values[entry]
            for other in range(columns.starts[column], columns.starts[column + 1]):
                b = columns.values[other]
                line[columns.columns[other]] += _gap(a, b) - _gap(a, 0.0) - _gap(b, 0.0)
        for j in range(len(line)):
            apart[at, j] = line[j] if line[j] > 1e-11 else 0
    return apart


@kernel
def _nearest(apart: Array, among: Array, k: int) -> tuple[Array, float]:
    """Return the k nearest of some rows with any that tie, in row order, and the k-th distance."""
    least = np.full(k, np.inf)
    limit = np.inf
    seen = np.empty_like(among)
    count = 0
    for j in among:
        if apart[j] <= limit:
            seen[count] = j
            count = count + 1
            place = k - 1
            while place and least[place - 1] > apart[j]:
                least[place] = least[place - 1]
                place -= 1
            least[place] = min(least[place], apart[j])
            limit = least[-1] * (1 + _TIE)
    return seen[:count][apart[seen[:count]] <= limit], least[-1]


@kernel
def _add_rows(
    block: Array, apart: Array, rows: Rows, classes: _Classes, k: int, totals: Array
) -> None:
    for at, i in enumerate(block):
        _add_row(i, apart[at][: len(rows.starts) - 1], rows, classes, k, totals)


@kernel
def _add_row(i: int, apart: Array, rows: Rows, classes: _Classes, k: int, totals: Array) -> None:
    """Add one row's differences to its hits and misses. Each neighbour is compared just once."""
    apart[i] = np.inf
    weights = np.zeros(len(apart))
    # With many labels, most classes find their neighbours among the few nearest rows of all.
    horizon = -1.0
    near = np.empty(0, np.uint32)
    if len(classes.lines) > 2 and len(apart) > 16 * k:
        near, horizon = _nearest(apart, np.arange(len(apart)).astype(np.uint32), 4 * k)

    for group, label in enumerate(classes.label):
        line = classes.lines[label]
        number = classes.number[group]
        known = classes.known[label]
        among = classes.members[classes.starts[group] : classes.starts[group + 1]]
        wanted = min(k, len(among) - (line[i] == number))
        if line[i] < 0 or wanted == 0:
            continue
        own = group - number + line[i]
        outside = known - (classes.starts[own + 1] - classes.starts[own])
        weight = (-1 if own == group else len(among) / outside) / (wanted * known)
        found, edge = _nearest(apart, near[line[near] == number], wanted)
        if edge > horizon:
            found, edge = _nearest(apart, among, wanted)
        places_for_ties = wanted - np.count_nonzero(apart[found] < edge * (1 - _TIE))
        for j in found:
            tied = apart[j] >= edge * (1 - _TIE)
            places_for_ties -= tied
            if not tied or places_for_ties >= 0:
                weights[j] += weight
    for j in range(len(weights)):
        if weights[j] != 0:
            _add_gaps(rows, i, j, weights[j], totals)


@kernel
def _add_gaps(rows: Rows, i: int, j: int, weight: float, totals: Array) -> None:
    a = rows.starts[i]
    a_end = rows.starts[i + 1]
    b = rows.starts[j]
    b_end = rows.starts[j + 1]
    values = rows.values
    columns = rows.columns
    if rows.dense:
        first = values[a:a_end]
        second = values[b:b_end]
        for f in range(len(totals)):
            totals[f] += weight * _gap(first[f], second[f])
        return
    while a < a_end or b < b_end:
        in_a = b == b_end or (a < a_end and columns[a] <= columns[b])
        in_b = a == a_end or (b < b_end and columns[b] <= columns[a])
        gap = _gap(values[a] if in_a else 0.0, values[b] if in_b else 0.0)
        totals[columns[a if in_a else b]] += weight * gap
        a = a + in_a
        b = b + in_b
