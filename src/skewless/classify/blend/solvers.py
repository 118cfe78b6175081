"""Ridge regression of all labels at once, with held-out predictions that choose its penalty."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from sklearn.linear_model import ridge_regression

from skewless.classify.blend.rows import TrainingRows
from skewless.core.checks import to_dense
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array, Matrix

FOLDS = 5
#: The least penalty on any row, however heavy, that keeps float32 factors sound.
_LEAST_PENALTY = 0.01
_BLOCK = 2048


class Solution(NamedTuple):
    """Coefficients, and what they would predict for each row without its group."""

    coef: Array
    held_out: Array


def exact(
    K: Array, training: TrainingRows, penalties: Sequence[float], n_jobs: int | None
) -> Solution:
    """Solve on the whole kernel matrix. Leaving one group out then has a closed form."""
    order = np.argsort(training.groups, kind="stable")
    sizes = np.bincount(training.groups)
    shared = [rows for rows in np.split(order, np.cumsum(sizes)[:-1]) if len(rows) > 1]

    def solve(penalty: float) -> Solution:
        root = K.astype(np.float32)
        root[np.diag_indices(len(K))] += np.maximum(penalty / training.weights, _LEAST_PENALTY)
        _invert_cholesky(root)
        coef = root.T @ (root @ training.residuals)
        errors = coef / np.einsum("ij,ij->j", root, root)[:, None]
        for rows in shared:
            part = root[rows[0] :, rows].astype(float)
            errors[rows] = np.linalg.solve(part.T @ part, coef[rows])
        return Solution(coef, training.residuals - errors)

    solutions = map_threads(solve, penalties, n_jobs)
    return min(solutions, key=lambda solution: _error(solution.held_out, training))


def _invert_cholesky(K: Array) -> None:
    """Replace K by the inverse of its lower Cholesky factor.

    LAPACK's own routines hold the GIL here, so all but small blocks are left to matrix products.
    """
    if len(K) <= 128:
        K[:] = lapack.dtrtri(np.linalg.cholesky(K.astype(float)), lower=True)[0]
        return
    half = len(K) // 2
    first = K[:half, :half]
    second = K[half:, half:]
    _invert_cholesky(first)
    below = K[half:, :half] @ first.T
    second -= below @ below.T
    _invert_cholesky(second)
    K[half:, :half] = -(second @ (below @ first))
    K[:half, half:] = 0


def on_basis(
    basis: Callable[[Array], Matrix],
    penalty_matrix: Array,
    training: TrainingRows,
    penalties: Sequence[float],
    seed: int,
    n_jobs: int | None,
) -> Solution:
    """Solve on a few thousand features, which `basis` gives for some rows at a time.

    The penalty is on coefᵀ · `penalty_matrix` · coef. Each fold's model costs just one more solve,
    since its sums are the totals less that fold's.
    """
    folds = training.folds(FOLDS, np.random.default_rng(seed))
    members = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    blocks = [[rows[part] for part in spans(len(rows), _BLOCK)] for rows in members]

    def add_up(fold: int) -> tuple[Array, Array]:
        gram = np.zeros_like(penalty_matrix)
        moments = np.zeros((len(penalty_matrix), len(training.rates)))
        for rows in blocks[fold]:
            root = np.sqrt(training.weights[rows])[:, None]
            features = to_dense(basis(rows)) * root
            gram += features.T @ features
            moments += features.T @ (training.residuals[rows] * root)
        return gram, moments

    grams, moments = zip(*map_threads(add_up, range(len(members)), n_jobs), strict=True)
    gram = sum(grams)
    moment = sum(moments)

    def solve(fold: int | None, penalty: float) -> Array:
        if fold is None:
            return np.linalg.solve(gram + penalty * penalty_matrix, moment)
        return np.linalg.solve(
            gram - grams[fold] + penalty * penalty_matrix, moment - moments[fold]
        )

    def predict(fold: int, coef: Array) -> Array:
        return np.vstack([basis(rows) @ coef for rows in blocks[fold]])

    return _by_folds(solve, predict, members, training, penalties, n_jobs)


def iterative(
    X: Matrix, training: TrainingRows, penalties: Sequence[float], seed: int, n_jobs: int | None
) -> Solution:
    """Solve a linear model on many rows and many columns, by conjugate gradients."""
    folds = training.folds(FOLDS, np.random.default_rng(seed))
    members = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]

    def solve(fold: int | None, penalty: float) -> Array:
        rows = folds != (-1 if fold is None else fold)
        how = {"sample_weight": training.weights[rows], "solver": "sparse_cg", "tol": 3e-3}
        coef = ridge_regression(X[rows], training.residuals[rows], penalty, **how)
        return coef.reshape(-1, X.shape[1]).T

    return _by_folds(
        solve, lambda f, coef: X[members[f]] @ coef, members, training, penalties, n_jobs
    )


def _by_folds(
    solve: Callable[[int | None, float], Array],
    predict: Callable[[int, Array], Array],
    members: list[Array],
    training: TrainingRows,
    penalties: Sequence[float],
    n_jobs: int | None,
) -> Solution:
    """Choose the penalty on the first fold, then predict the others, and fit on all rows."""
    tried = map_threads(lambda penalty: predict(0, solve(0, penalty)), penalties, n_jobs)
    best = int(np.argmin([_error(predicted, training, members[0]) for predicted in tried]))
    held_out = np.empty_like(training.residuals)
    held_out[members[0]] = tried[best]

    def finish(fold: int | None) -> Array:
        coef = solve(fold, penalties[best])
        if fold is not None:
            held_out[members[fold]] = predict(fold, coef)
        return coef

    return Solution(map_threads(finish, [None, *range(1, len(members))], n_jobs)[0], held_out)


def _error(predicted: Array, training: TrainingRows, rows: Array | slice = slice(None)) -> float:
    """Return the squared error, in which a rare label counts as much as a common one."""
    squares = training.weights[rows] @ (predicted - training.residuals[rows]) ** 2
    return float(squares @ (1 / (training.rates * (1 - training.rates))))
