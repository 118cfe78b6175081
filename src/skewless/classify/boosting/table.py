"""Encoded features as LightGBM prefers them, and its trees as splits of the encoded features.

LightGBM gets one column of codes in place of a one-hot block, and NaN in place of an imputed value.
So it can split on a set of categories, and send missing values to either side.
"""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple, Self

import lightgbm
import numpy as np
from scipy import sparse

from skewless.classify.export import lightgbm_fields
from skewless.core.arrays.layout import FeatureLayout
from skewless.core.types import Array, Matrix
from skewless.predictors.trees import Tree

#: Rarer words or substructures than these add much to a tree's time, and little to its fit.
MOST_OPTIONAL = 300
#: LightGBM's smallest index of sparse columns has room for a few more values than it expects.
_SPARE_ENTRIES = 5000
_LARGEST = np.finfo(np.float64).max
#: The bits of LightGBM's `decision_type`.
_ON_CATEGORIES = 1
_MISSING_GOES_LEFT = 2
_HANDLES_MISSING = 8
#: Where a `_Test` can lead, besides a later test of the same split.
_LEFT = -1
_RIGHT = -2


class _Test(NamedTuple):
    """One of the comparisons that together make a split of LightGBM's."""

    feature: int
    threshold: float
    if_at_most: int
    if_above: int


@dataclass(frozen=True, eq=False)
class NativeTable:
    """Training rows for LightGBM.

    Attributes
    ----------
    values : array or CSR matrix
        A column of codes for each of `categories`, and then a column for each of `numbers`.
    categories : list of int arrays
        The one-hot features of each. The code of the first is 1, and that of none is NaN.
    numbers : int array
        The other features.
    fill_values : array
        The value that was imputed for a missing one, in each of `numbers`.
    """

    values: Matrix
    categories: list[Array]
    numbers: Array
    fill_values: Array

    @classmethod
    def of(cls, X: Matrix, layout: FeatureLayout, *, is_optional: Array) -> Self:
        """Convert X. Of the numbers that `is_optional` marks, only the commonest are kept."""
        is_number = ~layout.has_kind("category")
        optional = np.flatnonzero(is_number & is_optional)
        filled = np.asarray((X[:, optional] != 0).sum(axis=0)).ravel()
        is_number[optional[np.argsort(-filled, kind="stable")[MOST_OPTIONAL:]]] = False
        numbers = np.flatnonzero(is_number)
        categories = layout.categories()
        codes = np.empty((X.shape[0], len(categories)))
        for at, features in enumerate(categories):
            codes[:, at] = X[:, features] @ np.arange(1, len(features) + 1)
        codes[codes == 0] = np.nan
        fill_values = layout.fill_values[numbers]
        values = X[:, numbers]
        if sparse.issparse(X):
            values.data[values.data == fill_values[values.indices]] = np.nan
        else:
            values[(values == fill_values) & (fill_values != 0)] = np.nan
        return cls(
            _hstack(codes, values), categories, numbers, np.where(fill_values, fill_values, np.nan)
        )

    def take(self, rows: Array) -> Self:
        """Return some rows."""
        return replace(self, values=self.values[rows])

    def with_numbers(self, values: Array, features: Array) -> Self:
        """Add columns without missing values, which trees will know as `features`."""
        fill_values = np.append(self.fill_values, np.full(len(features), np.nan))
        numbers = np.append(self.numbers, features)
        return replace(
            self, values=_hstack(self.values, values), numbers=numbers, fill_values=fill_values
        )

    def binned(self, settings: dict[str, Any], reference: Any = None) -> Any:
        """Return a LightGBM data set without labels yet. It has the bins of any `reference`."""
        settings = settings | {"is_enable_sparse": sparse.issparse(self.values)}
        return lightgbm.Dataset(
            self.values,
            np.zeros(self.values.shape[0]),
            reference,
            categorical_feature=list(range(len(self.categories))),
            params=settings,
        ).construct()

    def is_denser_in(self, rows: Array) -> bool:
        """Whether some rows have so many values that they need bins of their own.

        LightGBM sizes its index of sparse columns by the density that their bins were made from.
        It crashes on rows that have many more values, as those of a span of time can.
        """
        if not sparse.issparse(self.values):
            return False
        lengths = np.diff(self.values.indptr)
        return bool((lengths[rows] - lengths.mean()).sum() > _SPARE_ENTRIES)

    def read_trees(self, text: str) -> list[Tree]:
        """Return the trees of a model that learnt from this table, from its text form."""
        return [self._tree(fields) for fields in lightgbm_fields(text)[1:]]

    def _tree(self, fields: dict[str, str]) -> Tree:
        def numbers(name: str) -> list[int]:
            return [int(value) for value in fields.get(name, "").split()]

        bounds = numbers("cat_boundaries")
        bits = np.array(numbers("cat_threshold"), "<u4")
        thresholds = map(float, fields["threshold"].split())
        splits = []
        for column, decision, threshold in zip(
            numbers("split_feature"), numbers("decision_type"), thresholds, strict=True
        ):
            if decision & _ON_CATEGORIES:
                own_bits = bits[bounds[int(threshold)] : bounds[int(threshold) + 1]]
                codes = np.flatnonzero(np.unpackbits(own_bits.view(np.uint8), bitorder="little"))
                splits.append(_is_among(self.categories[column][codes - 1]))
            else:
                splits.append(self._is_at_most(column - len(self.categories), threshold, decision))
        values = np.array(fields["leaf_value"].split(), float)
        return _linked(splits, numbers("left_child"), numbers("right_child"), values)

    def _is_at_most(self, number: int, threshold: float, decision: int) -> list[_Test]:
        """Compare a number, with more tests if a missing one's fill value would go astray."""
        feature = self.numbers[number]
        fill_value = self.fill_values[number]
        test = _Test(feature, min(threshold, _LARGEST), _LEFT, _RIGHT)
        missing_goes_left = bool(decision & _MISSING_GOES_LEFT)
        if not decision & _HANDLES_MISSING or (fill_value <= threshold) == missing_goes_left:
            return [test]
        is_below_fill = _Test(feature, np.nextafter(fill_value, -np.inf), 2, 1)
        is_missing = _Test(feature, fill_value, _LEFT if missing_goes_left else _RIGHT, 2)
        return [is_below_fill, is_missing, test]


def _is_among(features: Array) -> list[_Test]:
    """Go left if any of some one-hot features is 1."""
    if_not = [*range(1, len(features)), _RIGHT]
    return [_Test(feature, 0.5, to, _LEFT) for feature, to in zip(features, if_not, strict=True)]


def _linked(splits: list[list[_Test]], lefts: list[int], rights: list[int], values: Array) -> Tree:
    """Make each test a node, with the leaves last. LightGBM writes leaf k as the child −1 − k."""
    *starts, first_leaf = accumulate(map(len, splits), initial=0)

    def node_of(child: int) -> int:
        return starts[child] if child >= 0 else first_leaf - 1 - child

    nodes = []
    for tests, start, left, right in zip(splits, starts, lefts, rights, strict=True):
        exits = {_LEFT: node_of(left), _RIGHT: node_of(right)}
        for feature, threshold, *branches in tests:
            nodes.append((feature, threshold, *(exits.get(to, start + to) for to in branches)))
    nodes += [(-1, 0, 0, 0)] * len(values)
    features, thresholds, if_at_most, if_above = np.array(nodes, float).T
    return Tree(features, thresholds, if_at_most, if_above, values[:, None])


def _hstack(first: Matrix, second: Matrix) -> Matrix:
    if sparse.issparse(first) or sparse.issparse(second):
        return sparse.hstack([sparse.csr_matrix(first), sparse.csr_matrix(second)], format="csr")
    return np.hstack([first, second]) if first.shape[1] else second
