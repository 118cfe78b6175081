"""Two solvers for hinge-loss linear SVMs that share their work between labels.

libsvm would need its own copy of each label's Gram matrix, and liblinear draws from one global
random generator, so that threads change its result. These read shared arrays and nothing else.
Both work on signed dual weights: a row's lies between 0 and its cost, times its sign.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import column_ranges, full_columns
from skewless.core.parallel.kernels import Rows, as_rows, kernel, sum_kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix

#: Up to this many rows the Gram matrix, which has the product of each pair of rows, is built.
GRAM_ROWS = 5000
#: Steps on the active rows, between two refreshes of all rows.
_STEPS = 200
_BLOCK = 128


def gram_matrix(X: Matrix, n_jobs: int | None) -> Array:
    """Return X · Xᵀ, summed in float64 and kept as float32."""
    gram = np.empty((X.shape[0], X.shape[0]), np.float32)
    full = X
    rest = None
    if sparse.issparse(X):
        is_full = full_columns(X)
        full = X[:, is_full].toarray()
        rest = (as_rows(X[:, ~is_full]), as_rows(X[:, ~is_full].T.tocsr()))

    def fill(block: slice) -> None:
        products = full[block] @ full[block.start :].T
        if rest is not None:
            _add_products(*rest, block.start, products)
        gram[block, block.start :] = products
        gram[block.stop :, block] = gram[block, block.stop :].T

    map_threads(fill, spans(len(gram), _BLOCK), n_jobs)
    return gram


@kernel
def _add_products(rows: Rows, columns: Rows, first: int, products: Array) -> None:
    """Add the products of some sparse rows with all rows. Both count from the row `first`."""
    for at in range(len(products)):
        for entry in range(rows.starts[first + at], rows.starts[first + at + 1]):
            column = rows.columns[entry]
            value = rows.values[entry]
            other = columns.starts[column + 1] - 1
            while other >= columns.starts[column] and columns.columns[other] >= first:
                place = np.uint64(columns.columns[other] - first)
                products[at, place] += value * columns.values[other]
                other -= 1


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
        self._gram = gram_matrix(self._X, n_jobs)
        self._diagonal = self._gram.diagonal().astype(float)

    def solve(self, rows: Array, signed_costs: Array) -> Plane:
        """Fit the rows, whose costs are negative for the negative class."""
        duals = np.zeros(len(self._gram))
        duals[rows], intercept, converged = _smo(
            self._gram, self._diagonal, rows.astype(np.uint32), signed_costs
        )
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
def _smo(
    gram: Array, diagonal: Array, rows: Array, signed_costs: Array
) -> tuple[Array, float, bool]:
    """Return the duals, the intercept, and whether they converged.

    A row's residual is its sign minus its margin. At the optimum, no row whose dual can rise has a
    larger residual than one whose dual can fall.
    """
    n_rows = len(rows)
    duals = np.zeros(n_rows)
    margins = np.zeros(len(gram))
    places = np.empty(n_rows, np.uint32)
    active_rows = np.empty(n_rows, np.uint32)
    residuals = np.empty(n_rows)
    moved = np.empty(n_rows)
    costs = np.empty(n_rows)
    norms = np.empty(n_rows)
    rounds = 2000 + 5 * n_rows
    while True:
        rounds -= 1
        top = -np.inf
        bottom = np.inf
        free_total = 0.0
        n_free = 0
        for k in range(n_rows):
            residual = residuals[k] = np.sign(signed_costs[k]) - margins[rows[k]]
            can_rise = duals[k] < max(signed_costs[k], 0.0)
            can_fall = duals[k] > min(signed_costs[k], 0.0)
            top = max(top, residual if can_rise else -np.inf)
            bottom = min(bottom, residual if can_fall else np.inf)
            free_total += residual * (can_rise & can_fall)
            n_free += can_rise & can_fall
        if top - bottom < 1e-3 or rounds == 0:
            return duals, free_total / n_free if n_free else (top + bottom) / 2, rounds > 0

        # Work for a while on the rows that could take part in a step, then refresh them all.
        size = 0
        for k in range(n_rows):
            residual = residuals[size] = residuals[k]
            places[size] = k
            active_rows[size] = rows[k]
            moved[size] = duals[k]
            costs[size] = signed_costs[k]
            norms[size] = diagonal[rows[k]]
            would_rise = (duals[k] < max(signed_costs[k], 0.0)) & (residual > bottom)
            would_fall = (duals[k] > min(signed_costs[k], 0.0)) & (residual < top)
            size += would_rise | would_fall
        _smo_steps(gram, active_rows[:size], norms, costs, residuals, moved)
        for k in range(size):
            change = moved[k] - duals[places[k]]
            duals[places[k]] = moved[k]
            if change != 0:
                row = active_rows[k]
                for other in range(len(margins)):
                    margins[other] += change * gram[row, other]


@kernel
def _smo_steps(
    gram: Array, rows: Array, norms: Array, costs: Array, residuals: Array, duals: Array
) -> None:
    """Move weight between the best pair of rows, chosen by second-order gain, `_STEPS` times."""
    size = len(rows)
    merits = np.empty(size)
    merit_bits = merits.view(np.int64)
    # Gathering a row's products with the active rows is the slow part, so each is kept as a line.
    lines = np.empty((min(2 * _STEPS, size), size), np.float32)
    line_of = np.zeros(size + 1, np.int64)
    for _ in range(_STEPS):
        floor = residuals[0] - 1e6
        for k in range(size):
            merits[k] = (residuals[k] - floor) * (duals[k] < max(costs[k], 0.0))
        i = _place_of_most(merit_bits)
        if merits[i] <= 0:
            return
        first = _gather_line(gram, rows, i, lines, line_of)
        top = residuals[i]
        own = norms[i]
        for k in range(size):
            curvature = max(own + norms[k] - 2.0 * lines[first, k], 1e-12)
            gain = max(top - residuals[k], 0.0) ** 2 / curvature
            merits[k] = gain * (duals[k] > min(costs[k], 0.0))
        j = _place_of_most(merit_bits)
        if merits[j] <= 0 or top - residuals[j] < 1e-5:
            return
        high = max(costs[i], 0.0)
        low = min(costs[j], 0.0)
        ideal = (top - residuals[j]) / max(own + norms[j] - 2.0 * lines[first, j], 1e-12)
        step = min(ideal, high - duals[i], duals[j] - low)
        duals[i] = high if step == high - duals[i] else duals[i] + step
        duals[j] = low if step == duals[j] - low else duals[j] - step
        second = _gather_line(gram, rows, j, lines, line_of)
        for k in range(size):
            residuals[k] -= step * (np.float64(lines[first, k]) - lines[second, k])


@kernel
def _gather_line(gram: Array, rows: Array, i: int, lines: Array, line_of: Array) -> np.uint64:
    """Return the line that has the products of `rows[i]`.

    `line_of` numbers the lines from 1, and its last entry counts them.
    """
    if line_of[i] == 0:
        line = np.uint64(line_of[-1])
        row = rows[i]
        for k in range(len(rows)):
            lines[line, k] = gram[row, rows[k]]
        line_of[-1] += 1
        line_of[i] = line_of[-1]
    return np.uint64(line_of[i] - 1)


@kernel
def _place_of_most(bits: Array) -> int:
    """Find the first largest positive float by its bits, since a maximum of integers vectorises."""
    most = bits[0]
    for k in range(len(bits)):
        most = max(most, bits[k])
    first = len(bits)
    for k in range(len(bits)):
        first = min(first, k if bits[k] == most else len(bits))
    return first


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
            residual = np.sign(cost) - margin
            moved = min(max(duals[k] + residual / (norms[row] + lift), min(cost, 0)), max(cost, 0))
            change = moved - duals[k]
            if change != 0:
                duals[k] = moved
                worst = max(worst, abs(residual))
                bias = bias + change
                total_along = total_along + change * along[row]
                for entry in range(start, stop):
                    total[entry - start if X.dense else columns[entry]] += change * values[entry]
            elif abs(residual) > limit:  # firmly at a bound: skip it until the others settle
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
