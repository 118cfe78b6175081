"""Two solvers for hinge-loss linear SVMs that share their work between labels.

libsvm would need its own copy of each label's Gram matrix, and liblinear draws from one global
random generator, so that threads change its result. These read shared arrays and nothing else.
Both work on signed dual weights: a row's lies between 0 and its cost, times its sign.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.core.checks import column_ranges, to_dense
from skewless.core.kernels import Rows, as_rows, kernel, sum_kernel
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array, Matrix

#: Up to this many rows the Gram matrix is built: 100 MB.
GRAM_ROWS = 5000


class Plane(NamedTuple):
    """One label's SVM."""

    weights: Array
    intercept: float
    converged: bool


class GramSolver:
    """Sequential minimal optimisation on one Gram matrix, to libsvm's tolerance."""

    def __init__(self, X: Matrix, n_jobs: int | None) -> None:
        # Moving a column changes only the intercept, and keeps large offsets out of float32.
        self._offset = np.zeros(X.shape[1]) if sparse.issparse(X) else np.clip(0, *column_ranges(X))
        self._X = X - self._offset if self._offset.any() else X
        self._gram = np.empty((X.shape[0], X.shape[0]), np.float32)
        transposed = self._X.T.tocsr() if sparse.issparse(X) else self._X.T

        def fill(block: slice) -> None:
            self._gram[block] = to_dense(self._X[block] @ transposed)

        map_threads(fill, spans(X.shape[0], 256), n_jobs)

    def solve(self, rows: Array, signed_costs: Array) -> Plane:
        """Fit the rows, whose costs are negative for the negative class."""
        duals = np.zeros(len(self._gram))
        duals[rows], intercept, converged = _smo(self._gram, rows.astype(np.uint32), signed_costs)
        weights = self._X.T @ duals
        return Plane(weights, intercept - weights @ self._offset, converged)


class DescentSolver:
    """Dual coordinate descent, to liblinear's tolerance, in time linear in the rows.

    Columns are centred implicitly. The intercept is penalised for leaving an anchor, and the anchor
    follows it until it rests, so that in the end it is free, as it is in `GramSolver`.
    """

    def __init__(self, X: Matrix) -> None:
        self._rows = as_rows(X)
        self._centre = np.asarray(X.mean(axis=0)).ravel()
        self._offset = np.zeros_like(self._centre)
        if self._rows.dense:
            self._offset, self._centre = self._centre, self._offset
            self._rows = as_rows(X := X - self._offset)
        squares = X.multiply(X) if sparse.issparse(X) else X * X
        self._along = X @ self._centre
        self._norms = np.asarray(squares.sum(axis=1)).ravel() - 2 * self._along

    def solve(self, rows: Array, signed_costs: Array) -> Plane:
        """Fit the rows, whose costs are negative for the negative class."""
        random = np.random.default_rng(0)
        weights, bias, converged = _descend(
            self._rows, rows, signed_costs, self._centre, self._along, self._norms, random
        )
        return Plane(weights, bias - weights @ (self._centre + self._offset), converged)


@kernel
def _smo(gram: Array, rows: Array, signed_costs: Array) -> tuple[Array, float, bool]:
    low = np.minimum(signed_costs, 0)
    high = np.maximum(signed_costs, 0)
    signs = np.sign(signed_costs)
    duals = np.zeros(len(rows))
    margins = np.zeros(len(gram))
    rounds = 2000 + 5 * len(rows)
    while True:
        rounds -= 1
        gaps = signs - margins[rows]
        can_rise = duals < high
        can_fall = duals > low
        top = gaps[can_rise].max()
        bottom = gaps[can_fall].min()
        if top - bottom < 1e-3 or rounds == 0:
            break
        # Work for a while on the rows that could take part in a step, then refresh them all.
        active = np.flatnonzero((can_rise & (gaps > bottom)) | (can_fall & (gaps < top)))
        moved = duals[active]
        _smo_steps(gram, rows[active], gaps[active], moved, low[active], high[active], 200)
        for place, row in enumerate(active):
            change = moved[place] - duals[row]
            line = gram[rows[row]]
            duals[row] = moved[place]
            if change != 0:
                for other in range(len(margins)):
                    margins[other] += change * line[other]
    free = can_rise & can_fall
    return duals, gaps[free].mean() if free.any() else (top + bottom) / 2, rounds > 0


@kernel
def _smo_steps(
    gram: Array, rows: Array, gaps: Array, duals: Array, low: Array, high: Array, steps: int
) -> None:
    """Move weight between the best pair of rows, chosen by second-order gain, `steps` times."""
    size = len(rows)
    diagonal, line, merit = np.empty((3, size))
    for k in range(size):
        diagonal[k] = gram[rows[k], rows[k]]
    for _ in range(steps):
        floor = gaps[0] - 1e6
        for k in range(size):
            merit[k] = gaps[k] - floor if duals[k] < high[k] else 0.0
        i = _place_of_most(merit)
        if merit[i] <= 0:
            return
        first = gram[rows[i]]
        top = gaps[i]
        own = diagonal[i]
        for k in range(size):
            line[k] = first[rows[k]]
        for k in range(size):
            gain = max(top - gaps[k], 0.0) ** 2 / max(own + diagonal[k] - 2 * line[k], 1e-12)
            merit[k] = gain if duals[k] > low[k] else 0.0
        j = _place_of_most(merit)
        if merit[j] <= 0 or top - gaps[j] < 1e-5:
            return
        ideal = (top - gaps[j]) / max(own + diagonal[j] - 2 * line[j], 1e-12)
        room_i = high[i] - duals[i]
        room_j = duals[j] - low[j]
        step = min(ideal, room_i, room_j)
        duals[i] = high[i] if step == room_i else duals[i] + step
        duals[j] = low[j] if step == room_j else duals[j] - step
        second = gram[rows[j]]
        for k in range(size):
            gaps[k] -= step * (line[k] - second[rows[k]])


@kernel
def _place_of_most(values: Array) -> int:
    """Find the largest positive float by its bits, since a maximum of integers vectorises."""
    bits = values.view(np.int64)
    most = bits[0]
    for k in range(len(bits)):
        most = max(most, bits[k])
    place = 0
    while bits[place] != most:
        place += 1
    return place


@sum_kernel
def _descend(
    X: Rows,
    rows: Array,
    signed_costs: Array,
    centre: Array,
    along: Array,
    norms: Array,
    random: np.random.Generator,
) -> tuple[Array, float, bool]:
    # The weights are `total - bias * centre`, so a step touches only the row's own entries.
    total = np.zeros(len(centre))
    bias = 0.0
    total_along = 0.0
    lift = 1 + (centre**2).sum()
    values = X.values
    columns = X.columns
    duals = np.zeros(len(rows))
    order = np.arange(len(rows))
    active = len(rows)
    worst = np.inf
    budget = 2000 * len(rows)
    anchor = 0.0
    while budget > 0:
        budget -= active + 1
        for place in range(active):
            other = place + int(random.random() * (active - place))
            order[place], order[other] = order[other], order[place]
        place = 0
        limit = worst
        worst = 0.0
        while place < active:
            k = order[place]
            row = rows[k]
            cost = signed_costs[k]
            start = np.uint64(X.starts[row])
            stop = np.uint64(X.starts[row + 1])
            margin = anchor + bias * (lift - along[row]) - total_along
            if X.dense:
                for entry in range(start, stop):
                    margin += values[entry] * total[entry - start]
            else:
                for entry in range(start, stop):
                    margin += values[entry] * total[columns[entry]]
            gap = np.sign(cost) - margin
            moved = min(max(duals[k] + gap / (norms[row] + lift), min(cost, 0)), max(cost, 0))
            change = moved - duals[k]
            if change != 0:
                duals[k] = moved
                worst = max(worst, abs(gap))
                bias = bias + change
                total_along = total_along + change * along[row]
                for entry in range(start, stop):
                    total[entry - start if X.dense else columns[entry]] += change * values[entry]
            elif abs(gap) > limit:  # held firmly at a bound: rest until the others settle
                active -= 1
                order[place], order[active] = order[active], order[place]
                continue
            place += 1
        if worst < 0.05:
            if limit == np.inf and abs(bias) < 0.05:
                break
            anchor += bias
            active = len(rows)
            worst = np.inf
    return total - bias * centre, anchor + bias, budget > 0
