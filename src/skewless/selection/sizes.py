"""How many columns to keep."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from numbers import Integral, Real

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesRegressor

from skewless.core.arrays.checks import exact_share
from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array, Matrix
from skewless.metrics.prediction import LOSSES, measure, predict_labels
from skewless.splitting.splitter import Splitter

AUTO_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
AUTO_FOLDS = 5


def count_to_keep(size: object, width: int) -> int:
    """Return a count as it is, and a share rounded half up to at least one column."""
    if isinstance(size, Integral) and not isinstance(size, bool) and 1 <= int(size) <= width:
        return int(size)
    if isinstance(size, Real) and not isinstance(size, Integral) and 0 < float(size) <= 1:
        return max(1, math.floor(exact_share(float(size)) * width + Fraction(1, 2)))
    raise InputError(
        f"The number of features to keep must be 'auto', a share above 0 and at most 1.0, or a "
        f"count from 1 to {width:,}, not {size!r}."
    )


def score_sizes(
    rank: Callable[[Array, int], tuple[Array, Matrix]],
    target: Target,
    width: int,
    *,
    estimator: BaseEstimator | None,
    metric: str,
    splitter: Splitter,
    seed: int,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Cross-validate each share of the columns.

    `rank(rows, most)` learns from the given rows alone. It returns the columns in order, and all
    rows with their missing values filled in. The result has each count's mean and standard error.
    """
    counts = sorted({count_to_keep(share, width) for share in AUTO_SHARES})

    def score_fold(train: Array, test: Array) -> Sequence[float]:
        order, X = rank(train, counts[-2] if len(counts) > 1 else 1)
        truth = target.per_class()[test]

        def score(count: int) -> float:
            part = X[:, np.sort(order[:count])]
            predicted, scores = predict_held_out(
                estimator, part[train], target.take(train), part[test], seed
            )
            return measure(truth, predicted, scores, [""] * truth.shape[1])[metric]

        # An unknown estimator may not be safe in threads.
        return map_threads(score, counts, n_jobs if estimator is None else 1)

    folds = splitter.folds(target.matrix, AUTO_FOLDS, seed)
    scores = pd.DataFrame([score_fold(*fold) for fold in folds], columns=counts)
    return pd.DataFrame({"mean": scores.mean(), "standard_error": scores.sem()}).rename_axis(
        "features"
    )


def smallest_good_size(curve: pd.DataFrame, metric: str) -> int:
    """Return the least count whose mean is within one standard error of the best."""
    benefits = (-1 if metric in LOSSES else 1) * curve["mean"]
    if benefits.isna().all():
        raise InputError(f"{metric} is undefined in every fold, so it cannot choose a size.")
    margin = np.nan_to_num(curve["standard_error"][benefits.idxmax()])
    return int(curve.index[benefits >= benefits.max() - margin][0])


def predict_held_out(
    estimator: BaseEstimator | None,
    X: Matrix,
    target: Target,
    X_test: Matrix,
    seed: int,
    n_trees: int = 60,
) -> tuple[Array, Array]:
    """Fit on the labelled rows of X, and return predictions and scores, with a column per class."""
    known = ~np.isnan(target.matrix).all(axis=1)
    if estimator is not None:
        y = target.matrix if target.classes is None else target.classes[target.codes]
        return predict_labels(clone(estimator).fit(X[known], y[known]), X_test, target)
    # One forest serves all labels. An unknown label stands at that label's mean.
    Y = pd.DataFrame(target.per_class()[known])
    filled = Y.fillna(Y.mean()).fillna(0).to_numpy()
    forest = ExtraTreesRegressor(
        n_trees, max_features="sqrt", min_samples_leaf=2, random_state=seed
    )
    forest.fit(X[known], filled[:, 0] if Y.shape[1] == 1 else filled)
    scores = forest.predict(X_test).reshape(-1, Y.shape[1])
    return scores > 0.5, scores
