"""Splitters that give every fold its share of each rare label."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from numbers import Integral, Real
from typing import ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from skewless.core.arrays.checks import count_rows, exact_share, is_count, take_rows
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import check_target
from skewless.core.errors import InputError
from skewless.core.types import Array, Seed, TableLike
from skewless.splitting.stratify import assign_folds


class MultilabelStratifiedKFold(BaseCrossValidator):
    """K folds that share out each label's positives, rarest label first.

    It takes label matrices, with unknown labels too, and 1-D targets. Rows of one group stay in
    one fold. Fold sizes may differ by more than one row, and a label with fewer positives than
    folds must miss some.

    Parameters
    ----------
    n_splits : int, default=5
    shuffle : bool, default=True
        If False, the folds depend on the order of the rows alone.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    n_splits, shuffle, random_state
        As given.

    References
    ----------
    Sechidis, Tsoumakas and Vlahavas, "On the Stratification of Multi-Label Data".

    Examples
    --------
    >>> Y = np.array([[1, 0]] * 2 + [[0, 1]] * 4 + [[0, 0]] * 4)
    >>> folds = MultilabelStratifiedKFold(2, random_state=0).split(Y, Y)
    >>> [Y[test].sum(axis=0).tolist() for _, test in folds]
    [[1, 2], [1, 2]]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = True, random_state: Seed = None
    ) -> None:
        if not is_count(n_splits, 2):
            raise InputError(f"n_splits must be a whole number from 2, not {n_splits!r}.")
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def split(
        self, X: TableLike, y: TableLike = None, groups: TableLike = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the positions of the training rows and the test rows of each fold."""
        seed = draw_seeds(self.random_state, 1)[0] if self.shuffle else None
        shares = np.full(self.n_splits, 1 / self.n_splits)
        folds = assign_folds(check_target(y, count_rows(X)).matrix, shares, groups, seed)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def get_n_splits(
        self, X: TableLike = None, y: TableLike = None, groups: TableLike = None
    ) -> int:
        """Return the number of folds."""
        return int(self.n_splits)


def multilabel_train_test_split(
    X: TableLike,
    Y: TableLike,
    *,
    test_size: float | None = None,
    train_size: float | None = None,
    groups: TableLike = None,
    random_state: Seed = None,
) -> tuple[TableLike, TableLike, TableLike, TableLike]:
    """Split rows in two, with each label's positives shared out in proportion.

    Parameters
    ----------
    X : array, frame or sparse matrix
    Y : label matrix or 1-D target
    test_size, train_size : int or float, default=None
        A number of rows, or a share. As in scikit-learn, a test share is rounded up and a
        training share down, one size alone leaves the other part all remaining rows, and with
        neither a quarter is tested. The counts are exact, or as near as `groups` allow.
    groups : array of shape (rows,), optional
        Rows of one group stay in one part.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X_train, X_test, Y_train, Y_test
        In the containers and the row order that were given.

    References
    ----------
    Sechidis, Tsoumakas and Vlahavas, "On the Stratification of Multi-Label Data".

    Examples
    --------
    >>> Y = np.array([[1, 0]] * 4 + [[0, 1]] * 8)
    >>> _, _, Y_train, Y_test = multilabel_train_test_split(Y, Y, train_size=9)
    >>> Y_train.sum(axis=0).tolist(), Y_test.sum(axis=0).tolist()
    ([3, 6], [1, 2])
    """
    n_rows = count_rows(X)
    sizes = _part_sizes(n_rows, train_size, test_size)
    seed = draw_seeds(random_state, 1)[0]
    labels = check_target(Y, n_rows).matrix
    parts = assign_folds(labels, sizes / n_rows, groups, seed, capacities=sizes)
    train = np.flatnonzero(parts == 0)
    test = np.flatnonzero(parts == 1)
    return take_rows(X, train), take_rows(X, test), take_rows(Y, train), take_rows(Y, test)


def _part_sizes(n_rows: int, train_size: float | None, test_size: float | None) -> Array:
    """Count the rows to train on, to test on and, if there are any, to leave out."""
    if train_size is None and test_size is None:
        test_size = 0.25
    n_train = _row_count("train_size", train_size, n_rows, math.floor)
    n_test = _row_count("test_size", test_size, n_rows, math.ceil)
    n_unused = n_rows - n_train - n_test
    if n_unused < 0:
        raise InputError(
            f"train_size and test_size ask for {n_train + n_test:,} rows, but there are {n_rows:,}."
        )
    if n_train and n_test and n_unused:
        return np.array([n_train, n_test, n_unused])
    return np.array([n_train or n_unused, n_test or n_unused])


def _row_count(name: str, size: object, n_rows: int, rounded: Callable[[Fraction], int]) -> int:
    """Return the rows that a count or a share stands for, and 0 for None."""
    if size is None:
        return 0
    count = 0
    if isinstance(size, Integral):
        count = int(size)
    elif isinstance(size, Real) and 0 < float(size) < 1:
        count = rounded(exact_share(float(size)) * n_rows)
    if not 0 < count < n_rows:
        raise InputError(f"{name} must leave rows on both sides, but it is {size!r} of {n_rows:,}.")
    return count
