"""Running a selector on resamples, to see how much its choice depends on the rows."""

from collections.abc import Iterator

from sklearn.base import BaseEstimator, clone

from skewless.core.arrays.checks import count_rows, is_count, take_rows
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import check_target
from skewless.core.errors import InputError
from skewless.core.types import Array, Seed, TableLike
from skewless.metrics.stability import Stability, stability
from skewless.splitting.splitter import Splitter


def random_halves(Y: Array, count: int, splitter: Splitter, random_state: Seed) -> Iterator[Array]:
    """Yield stratified halves of the rows, in which entities or spans of time stay whole.

    A bootstrap would not do, since its copied rows would be each other's neighbours in ReliefF.
    """
    if not is_count(count, 2):
        raise InputError(f"n_resamples must be a whole number from 2, not {count!r}.")
    for seed in draw_seeds(random_state, count):
        yield splitter.unordered().folds(Y, 2, seed)[0][seed % 2]


def selection_stability(
    selector: BaseEstimator,
    X: TableLike,
    y: TableLike,
    *,
    n_resamples: int = 20,
    groups: TableLike = None,
    random_state: Seed = 0,
) -> Stability:
    """Fit any selector on random halves of the rows, and return the `stability` of its choices.

    Parameters
    ----------
    selector : estimator with `get_support`
    X, y
        As the selector's `fit` takes them.
    n_resamples : int, default=20
    groups : array of shape (rows,), optional
        Rows of one group stay in one half.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    Stability
        As from `stability`.

    References
    ----------
    Nogueira, Sechidis and Brown, "On the Stability of Feature Selection Algorithms".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectKBest
    >>> selection_stability(SelectKBest(k=2), *load_iris(return_X_y=True)).frequency.tolist()
    [0.0, 0.0, 1.0, 1.0]
    """
    Y = check_target(y, count_rows(X)).matrix
    halves = random_halves(Y, n_resamples, Splitter.of(groups), random_state)
    fits = (clone(selector).fit(take_rows(X, rows), take_rows(y, rows)) for rows in halves)
    return stability([fitted.get_support() for fitted in fits])
