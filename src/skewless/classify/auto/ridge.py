"""The members that are ridge regressions: linear, and with a kernel.

Each solves for all labels at once, and chooses its penalty by its held-out predictions.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from sklearn.linear_model import ridge_regression
from sklearn.utils.extmath import safe_sparse_dot

from skewless.classify.auto.centres import make_centres
from skewless.classify.auto.pruning import fit_in_blocks
from skewless.classify.auto.rows import TrainingRows, fit_scaler
from skewless.core.arrays.checks import squared_lengths, to_dense
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.kernel import Centres, Kernel
from skewless.predictors.linear import Linear
from skewless.predictors.links import ResidualLogOdds

#: Up to this many rows, each group is held out in turn, in closed form.
EXACT_ROWS = 4000
#: The most centres of a kernel.
CENTRES = 2000
#: Above each of these numbers of rows they are halved, since time grows with rows × centres².
FEWER_CENTRES_ABOVE = (20_000, 50_000)

#: The penalties to try for each shape of kernel.
PENALTIES = {
    "linear": (0.6, 2, 7, 30),
    "exponential": (0.05, 0.2, 0.7, 2.5),
    "gaussian": (0.1, 0.4, 1.2, 4),
}

#: The folds of a ridge that is not exact.
FOLDS = 5
#: This keeps a predicted share of positives away from zero before its logarithm is taken.
SMOOTHING = 0.2
#: The least penalty on any row, however heavy, that keeps a float32 Cholesky factor accurate.
_LEAST_PENALTY = 0.01
_BLOCK = 2048


def fit_linear(training: TrainingRows, seed: int, n_jobs: int | None) -> tuple[Predictor, Array]:
    """Fit ridge regression on rows of length 1. Return it, and its held-out log odds."""
    scaler = fit_scaler(training.X, unit_length=True)
    X = scaler.scores(training.X)
    penalties = PENALTIES["linear"]
    if X.shape[0] <= EXACT_ROWS:
        K = safe_sparse_dot(X, X.T, dense_output=True)
        dual, held_out = exact(K, training, penalties, n_jobs)
        weights = fit_in_blocks(lambda labels: _linear(X.T @ dual[:, labels]), X, training)
    elif X.shape[1] <= CENTRES:
        identity = np.eye(X.shape[1])
        coef, held_out = on_basis(X.__getitem__, identity, training, penalties, seed, n_jobs)
        weights = _linear(coef)
    else:
        held_out = np.empty_like(training.residuals)

        def fit(labels: slice) -> Linear:
            block = training.with_labels(labels)
            coef, held_out[:, labels] = iterative(X, block, penalties, seed, n_jobs)
            return _linear(coef)

        weights = fit_in_blocks(fit, X, training)
    return _as_log_odds(compose(scaler, weights), held_out, training.rates)


def _linear(coef: Array) -> Linear:
    return Linear(coef.T.astype(np.float32), np.zeros(coef.shape[1]))


def fit_kernel(
    training: TrainingRows, seed: int, n_jobs: int | None, *, shape: str
) -> tuple[Predictor, Array]:
    """Fit kernel ridge regression on made-up centres. Return it, and its held-out log odds."""
    is_gaussian = shape == "gaussian"
    scaler = fit_scaler(training.X, unit_length=is_gaussian, weighted=is_gaussian)
    X = scaler.scores(training.X)
    n_rows = X.shape[0]
    n_centres = min(n_rows, CENTRES // 2 ** bisect_left(FEWER_CENTRES_ABOVE, n_rows))
    centres, rows_per_centre = make_centres(X, training.groups, n_centres, seed)
    middle = np.asarray(X.mean(axis=0)).ravel()
    mean_squared_distance = 2 * (squared_lengths(X).mean() - middle @ middle)
    bandwidth = float(max(mean_squared_distance, 1e-6)) / (3 if is_gaussian else 1)
    prepared = Centres(centres, bandwidth)

    def similarities(rows: Matrix) -> Array:
        return np.vstack([block for _, block in prepared.similarities(rows, shape)])

    penalties = PENALTIES[shape]
    penalty_matrix = similarities(centres.astype(float)) + 1e-4 * np.eye(centres.shape[0])
    if n_rows <= EXACT_ROWS:
        # Nyström's features: a plain ridge on them has the kernel's penalty.
        whitening = penalty_matrix
        _invert_cholesky(whitening)
        blocks = map_threads(lambda r: similarities(X[r]) @ whitening.T, spans(n_rows, 256), n_jobs)
        features = np.vstack(blocks, dtype=np.float32)
        dual, held_out = exact(features @ features.T, training, penalties, n_jobs)
        coef = whitening.T @ (features.T @ dual.astype(float))
    else:
        coef, held_out = on_basis(
            lambda rows: similarities(X[rows]), penalty_matrix, training, penalties, seed, n_jobs
        )
    kernel = Kernel(shape, bandwidth, centres, coef.astype(np.float32), rows_per_centre)
    return _as_log_odds(compose(scaler, kernel), held_out, training.rates)


def _as_log_odds(regression: Predictor, held_out: Array, rates: Array) -> tuple[Predictor, Array]:
    in_float32 = ResidualLogOdds(rates.astype(np.float32), SMOOTHING)
    return compose(regression, ResidualLogOdds(rates, SMOOTHING)), in_float32.scores(held_out)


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
