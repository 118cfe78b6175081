"""Splitters that give every fold its share of each rare label."""

from collections.abc import Iterator
from numbers import Integral
from typing import ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from skewless.core.checks import count_rows, draw_seeds, is_count, take_rows
from skewless.core.errors import InputError
from skewless.core.targets import check_target
from skewless.core.types import Array, Seed, Table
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
        self, X: Table, y: Table = None, groups: Table = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the positions of the training rows and the test rows of each fold."""
        seed = draw_seeds(self.random_state, 1)[0] if self.shuffle else None
        shares = [1 / self.n_splits] * self.n_splits
        folds = assign_folds(check_target(y, count_rows(X)).matrix, shares, groups, seed)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def get_n_splits(self, X: Table = None, y: Table = None, groups: Table = None) -> int:
        """Return the number of folds."""
        return int(self.n_splits)


def multilabel_train_test_split(
    X: Table, Y: Table, *, test_size: float = 0.25, groups: Table = None, random_state: Seed = None
) -> tuple[Table, Table, Table, Table]:
    """Return `X_train, X_test, Y_train, Y_test`, with each label's positives shared out.

    `test_size` is a share or a number of rows, and is met as nearly as the labels and `groups`
    allow. The parts keep the containers and the row order that they were given.
    """
    n_rows = count_rows(X)
    share = test_size / n_rows if isinstance(test_size, Integral) else test_size
    if not 0 < share < 1:
        raise InputError(f"test_size must leave rows on both sides, but it is {test_size!r}.")
    seed = draw_seeds(random_state, 1)[0]
    folds = assign_folds(check_target(Y, n_rows).matrix, [1 - share, share], groups, seed)
    train = np.flatnonzero(folds == 0)
    test = np.flatnonzero(folds == 1)
    return take_rows(X, train), take_rows(X, test), take_rows(Y, train), take_rows(Y, test)


def inner_folds(
    Y: Array, most: int, groups: Table, random_state: Seed
) -> list[tuple[Array, Array]]:
    """Return up to `most` folds for tuning: fewer if there are too few rows or groups."""
    n_groups = len(Y) if groups is None else len(set(np.asarray(groups).tolist()))
    if n_groups < 2:
        raise InputError("Tuning needs rows to hold out, but there is one sample or one group.")
    splitter = MultilabelStratifiedKFold(min(most, n_groups), random_state=random_state)
    return list(splitter.split(Y, Y, groups))
