"""Running a selector on resamples, to see how much its choice depends on the rows."""

from collections.abc import Iterator

from sklearn.base import BaseEstimator, clone

from skewless.core.checks import count_rows, draw_seeds, is_count, take_rows
from skewless.core.errors import InputError
from skewless.core.targets import check_target
from skewless.core.types import Array, Seed, Table
from skewless.metrics.stability import Stability, stability
from skewless.splitting.folds import inner_folds


def random_halves(Y: Array, count: int, groups: Table, random_state: Seed) -> Iterator[Array]:
    """Yield stratified halves of the rows. A bootstrap's copies would be ReliefF's nearest hits."""
    if not is_count(count, 2):
        raise InputError(f"Stability needs at least 2 resamples, not {count!r}.")
    for seed in draw_seeds(random_state, count):
        yield inner_folds(Y, 2, groups, seed)[0][seed % 2]


def selection_stability(
    selector: BaseEstimator,
    X: Table,
    y: Table,
    *,
    n_resamples: int = 20,
    groups: Table = None,
    random_state: Seed = 0,
) -> Stability:
    """Fit any selector on random halves of the rows, and return the `stability` of its choices."""
    halves = random_halves(check_target(y, count_rows(X)).matrix, n_resamples, groups, random_state)
    fits = (clone(selector).fit(take_rows(X, rows), take_rows(y, rows)) for rows in halves)
    return stability([fitted.get_support() for fitted in fits])
