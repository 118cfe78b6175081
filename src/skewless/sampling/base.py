"""The base of the samplers that keep different rows for each label."""

import math
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from skewless.core.arrays.checks import exact_share, take_rows
from skewless.core.arrays.nominal import check_mixed
from skewless.core.arrays.targets import Target, check_target
from skewless.core.arrays.validation import record_columns
from skewless.core.errors import InputError
from skewless.core.parallel.partitioned import gathered, is_partitioned, take_lazily
from skewless.core.types import Array, Matrix, TableLike
from skewless.sampling.feature_space import FeatureSpace


class MaskSampler(BaseEstimator):
    """A sampler whose `fit` sets `sample_mask_`: for each label, the rows that train it."""

    def fit(self, X: TableLike, y: TableLike) -> Self:
        """Choose the rows of each label. A 1-D target gets one column in `sample_mask_`."""
        n_rows = None
        if not is_partitioned(X):
            X = self._points(X)
            n_rows = X.shape[0]
        self.sample_mask_ = self._choose(X, check_target(gathered(y), n_rows))
        return self

    def _points(self, X: TableLike) -> Matrix:
        """Return the rows to search, with categories, dates and missing values as in `MLSMOTE`."""
        values, nominal = check_mixed(X.sparse.to_coo() if hasattr(X, "sparse") else X)
        record_columns(self, X)
        return FeatureSpace(values, nominal).points

    def _choose(self, X: Matrix, target: Target) -> Array:
        raise NotImplementedError

    def fit_resample(self, X: TableLike, y: TableLike) -> tuple[TableLike, TableLike]:
        """Return the kept rows of one target, in the containers that were given.

        `sample_indices_` then holds their positions, and `synthetic_` is False for each.
        """
        shape = np.shape(y)
        if len(shape) == 2 and shape[1] > 1:
            raise InputError(
                f"{type(self).__name__} keeps different rows for each label, so {shape[1]} labels "
                "have no single resampled table. Pass one label, read sample_mask_ after fit, "
                "or use PerLabelClassifier."
            )
        self.sample_indices_ = np.flatnonzero(self.fit(X, y).sample_mask_[:, 0])
        self.synthetic_ = np.zeros(len(self.sample_indices_), bool)
        return _take(X, self.sample_indices_), _take(y, self.sample_indices_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags


class Majorities:
    """The classes to undersample: one for each label, or each class of a 1-D target.

    Attributes
    ----------
    rows, others : bool arrays, rows × classes to trim
        The rows of each class, and the known rows outside it.
    surplus : int array
        How many more rows each class has than the one it is trimmed towards.
    """

    def __init__(self, target: Target, trim_larger: bool = False) -> None:
        self._one_target = target.codes is not None
        if target.codes is None:
            negative = target.matrix == 0
            positive = target.matrix == 1
            swap = trim_larger & (positive.sum(axis=0) > negative.sum(axis=0))
            self.rows = np.where(swap, positive, negative)
            self.others = np.where(swap, negative, positive)
            smaller = self.others.sum(axis=0)
        else:
            self.rows = target.codes[:, None] == np.unique(target.codes[target.codes >= 0])
            self.others = ~self.rows & (target.codes >= 0)[:, None]
            smaller = self.rows.sum(axis=0).min()
        self.surplus = np.maximum(self.rows.sum(axis=0) - smaller, 0) * self.others.any(axis=0)

    def per_label(self, marks: Array) -> Array:
        """Sum a mask, or counts, over the classes of a 1-D target; leave those of labels."""
        return marks.sum(axis=-1, keepdims=True, dtype=marks.dtype) if self._one_target else marks

    def kept(self, removed: Array) -> Array:
        """Return the `sample_mask_` that is left by removing some rows of each class."""
        return self.per_label(self.rows | self.others) & ~self.per_label(removed)


def _take(table: TableLike, rows: Array) -> TableLike:
    return take_lazily(table, rows) if is_partitioned(table) else take_rows(table, rows)


def floor_share(share: float, count: int) -> int:
    """Return ⌊share · count⌋ of the exact product."""
    return math.floor(exact_share(share) * int(count))
