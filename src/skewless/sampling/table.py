"""The base of the samplers that return one table for all labels, in the container given."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from skewless.core.arrays.checks import canonical, check_count, check_share, take_rows
from skewless.core.arrays.nominal import check_mixed
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import check_target
from skewless.core.arrays.validation import record_columns
from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix, Seed, TableLike
from skewless.metrics.imbalance import label_imbalance
from skewless.neighbors.featureless import featureless_rows
from skewless.neighbors.knn import k_nearest
from skewless.sampling.base import floor_share
from skewless.sampling.feature_space import FeatureSpace

NO_ROWS = np.empty(0, int)


class Plan(NamedTuple):
    """A change to a table.

    Attributes
    ----------
    deleted : int array
    seeds : int array
        The row that each new row comes from.
    values, labels : matrices or None
        The features and the labels of the new rows. None copies the seeds'.
    relabelled : array or None
        New labels for the old rows.
    """

    deleted: Array = NO_ROWS
    seeds: Array = NO_ROWS
    values: Matrix | None = None
    labels: Array | None = None
    relabelled: Array | None = None


@dataclass(frozen=True)
class LabelledRows:
    """The rows that have a known label. With `classes`, each has exactly one of them."""

    space: FeatureSpace
    Y: Array
    classes: bool

    @cached_property
    def positive(self) -> Array:
        """Which rows have which labels."""
        return self.Y == 1

    @cached_property
    def irlbl(self) -> Array:
        """The commonest label's count over each label's; NaN for a label that no row has."""
        return label_imbalance(self.Y)["irlbl"].to_numpy()

    @cached_property
    def mean_ir(self) -> float:
        """The mean of `irlbl`."""
        return float(np.nanmean(self.irlbl)) if self.positive.any() else 1.0

    @cached_property
    def minority(self) -> Array:
        """Which labels have an IRLbl above the mean."""
        return self.irlbl > self.mean_ir * (1 + 1e-12)

    def label_overlap(self, others: Array) -> tuple[Array, Array]:
        """For each row and its partner in `others`, count differing and shared labels."""
        sums = self.Y + self.Y[others]  # unknown in either is in neither count
        return (sums == 1).sum(axis=1), (sums == 2).sum(axis=1)

    def deletable(self, rows: Array) -> Array:
        """Return `rows` in order, except those needed for each label to keep a positive."""
        positive = self.positive[rows]
        at_risk = np.flatnonzero(
            positive.any(axis=0) & (positive.sum(axis=0) == self.positive.sum(axis=0))
        )
        spared = np.zeros(len(rows), bool)
        for label in at_risk:
            if not positive[spared, label].any():
                spared[np.flatnonzero(positive[:, label])[-1]] = True
        return rows[~spared]


class TableSampler(BaseEstimator):
    """A sampler whose `_plan` deletes, adds or relabels whole rows.

    The old rows keep their order, and new ones follow. Rows with no known label are left alone.

    Attributes
    ----------
    sample_indices_ : int array
        The source row of each output row.
    synthetic_ : bool array
        Which output rows are new.
    """

    random_state: Seed = None
    categorical_features: TableLike = None

    def _plan(self, table: LabelledRows, rng: np.random.Generator) -> Plan:
        raise NotImplementedError

    def fit(self, X: TableLike, y: TableLike) -> Self:
        """Set `sample_indices_` and `synthetic_`."""
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: TableLike, y: TableLike) -> tuple[TableLike, TableLike]:
        """Return the new X and y, in the containers that were given.

        Each class of a 1-D target, or of a lone label, counts as a label.
        """
        values, nominal = check_mixed(X, self.categorical_features)
        record_columns(self, X)
        target = check_target(y, values.shape[0])
        Y = target.per_class()
        single_label = target.classes is None and len(target.names) == 1
        Y = np.hstack([1 - Y, Y]) if single_label else Y
        rows = np.flatnonzero(~np.isnan(Y).all(axis=1))
        if len(rows) == 0:
            raise InputError("Every label is unknown, so there is nothing to sample by.")
        space = FeatureSpace(values if len(rows) == len(Y) else values[rows], nominal)
        if isinstance(self, NeighborSampler):
            featureless = featureless_rows(space.points)
            if featureless.any():
                rows = rows[~featureless]
                space = FeatureSpace(values[rows], nominal)
        table = LabelledRows(space, Y[rows], single_label or target.classes is not None)
        plan = self._plan(table, np.random.default_rng(draw_seeds(self.random_state, 1)[0]))

        kept = np.delete(np.arange(len(Y)), rows[plan.deleted])
        sources = np.append(kept, rows[plan.seeds])
        self.sample_indices_ = sources
        self.synthetic_ = np.arange(len(sources)) >= len(kept)
        if plan.values is None:
            X = take_rows(X, sources)
        else:
            X = _features_like(X, FeatureSpace(values, nominal), sources, plan.values)
        if plan.labels is None:
            return X, take_rows(y, sources)
        labels = Y.copy()
        labels[rows] = table.Y if plan.relabelled is None else plan.relabelled
        labels = np.vstack([labels[kept], plan.labels])
        if table.classes:
            labels = np.where(labels.sum(axis=1, keepdims=True) == 1, labels, Y[sources])
        if target.codes is None:
            return X, _labels_like(y, sources, labels[:, -len(target.names) :])
        wanted = np.where(self.synthetic_, labels.argmax(axis=1), target.codes[sources])
        return X, _classes_like(y, sources, target.codes, wanted)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags


class BudgetSampler(TableSampler):
    """A sampler that deletes or adds a `share` of the rows."""

    def __init__(self, share: float = 0.1, *, random_state: Seed = None) -> None:
        self.share = share
        self.random_state = random_state

    def _plan(self, table: LabelledRows, rng: np.random.Generator) -> Plan:
        check_share("share", self.share)
        budget = floor_share(self.share, len(table.Y))
        plan = self._plan_within(budget, table, rng)
        if len(plan.deleted) + len(plan.seeds) < budget:
            message = (
                f"{type(self).__name__} found fewer rows to change than share={self.share} asks."
            )
            warnings.warn(message, stacklevel=3)
        return plan

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        raise NotImplementedError


class NeighborSampler(TableSampler):
    """A sampler that looks at each row's neighbours. It leaves featureless rows alone."""

    algorithm: str
    n_jobs: int | None

    def _nearest(self, points: Matrix, k: int) -> Array:
        check_count("n_neighbors", k)
        return k_nearest(points, k, self.algorithm, self.n_jobs)


def _features_like(X: TableLike, space: FeatureSpace, sources: Array, new: Matrix) -> TableLike:
    """Return the `sources` rows of X, of which the last few take the values in `new`."""
    kept = sources[: len(sources) - new.shape[0]]
    if sparse.issparse(X):
        given = canonical(X.astype(_as_float(X.dtype)))
        new = new.copy()
        coded = space.nominal[given.indices]
        is_code = space.nominal[new.indices]
        original_values = np.zeros(coded.sum() + 1)
        original_values[space.values.data[coded].astype(int)] = given.data[coded]
        new.data[is_code] = original_values[new.data[is_code].astype(int)]
        return type(X)(sparse.vstack([given[kept], new], dtype=given.dtype))
    if not hasattr(X, "columns"):
        given = np.asarray(X, dtype=object if space.nominal.any() else None)
        resampled = given[sources].astype(
            given.dtype if space.nominal.any() else _as_float(given.dtype)
        )
        resampled[len(kept) :] = new
        for at in np.flatnonzero(space.nominal).tolist():
            resampled[len(kept) :, at] = given[_rows_holding(space.values[:, at], new[:, at]), at]
        if isinstance(X, list | tuple):
            return type(X)(resampled.tolist())
        return resampled.astype(_as_float(np.asarray(X).dtype), copy=False)

    frame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
    columns = []
    for at, dtype in enumerate(frame.dtypes):
        column = frame.iloc[:, at]
        if space.nominal[at]:
            column = column.iloc[np.append(kept, _rows_holding(space.values[:, at], new[:, at]))]
        elif dtype.kind in "Mm":
            column = column.iloc[sources]
        else:
            added = pd.Series(new[:, at].round() if dtype.kind in "iub" else new[:, at])
            column = pd.concat([column.iloc[kept], added.astype(dtype)])
        columns.append(column.reset_index(drop=True))
    return _frame_like(X, pd.concat(columns, axis=1), sources)


def _labels_like(y: TableLike, sources: Array, labels: Array) -> TableLike:
    """Return a label matrix in the container and the types of `y`."""
    if sparse.issparse(y):
        return type(y)(labels.astype(y.dtype))
    if hasattr(y, "columns"):
        dtypes = (y if isinstance(y, pd.DataFrame) else y.to_pandas()).dtypes
        return _frame_like(y, pd.DataFrame(labels).astype(dict(enumerate(dtypes))), sources)
    resampled = labels.astype(np.asarray(y).dtype)
    return type(y)(resampled.tolist()) if isinstance(y, list | tuple) else resampled


def _classes_like(y: TableLike, sources: Array, codes: Array, wanted: Array) -> TableLike:
    """Return the classes whose `codes` are `wanted`, in the container of `y`."""
    rows = np.where(wanted == codes[sources], sources, _rows_holding(codes, wanted))
    resampled = take_rows(y, rows)
    return (
        resampled.set_axis(y.index[sources])
        if isinstance(y, pd.Series | pd.DataFrame)
        else resampled
    )


def _frame_like(table: TableLike, frame: pd.DataFrame, sources: Array) -> TableLike:
    frame = frame.set_axis(table.columns, axis=1)
    if isinstance(table, pd.DataFrame):
        return frame.set_axis(table.index[sources])
    return type(table)(frame).cast(dict(table.schema))


def _rows_holding(column: Array, wanted: Array) -> Array:
    """Return a row that holds each wanted value."""
    values, firsts = np.unique(column, return_index=True)
    return firsts[np.searchsorted(values, wanted)]


def _as_float(dtype: np.dtype) -> np.dtype:
    return np.dtype(float) if dtype.kind in "iub" else dtype
