"""A table's columns as the numbers from which entities and time are found."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from skewless.core.types import Array

#: Of a wider table, only so many columns are examined: the first and the last, and all that are
#: not numbers. Keys are rarely found among hundreds of measurements.
MOST_COLUMNS = 60
#: Resemblance in the features is measured on about this many rows.
SAMPLE_ROWS = 10_000
#: Only the labels with the most positive rows are examined.
MOST_LABELS = 8
_QUANTILES = np.linspace(0, 1, 64)[1:-1]


@dataclass(frozen=True, eq=False)
class Column:
    """One column. Its `values` are dates as seconds, numbers, or a code for each word."""

    name: str
    holds: Literal["dates", "numbers", "words"]
    #: Floats, with NaN where a value is missing.
    values: Array

    @classmethod
    def of(cls, name: str, cells: pd.Series) -> Self:
        """Convert a column of a frame."""
        if cells.dtype.kind == "M":
            elapsed = cells.to_numpy("datetime64[us]") - np.datetime64(0, "s")
            return cls(name, "dates", elapsed / np.timedelta64(1, "s"))
        if cells.dtype.kind in "iuf":
            values = cells.to_numpy(float, na_value=np.nan)
            return cls(name, "numbers", np.where(np.isfinite(values), values, np.nan))
        codes = pd.factorize(cells.mask(cells.eq("").fillna(False)))[0]
        return cls(name, "words", np.where(codes < 0, np.nan, codes))

    @cached_property
    def codes(self) -> Array:
        """The rank of each row's value among the distinct values, or -1 if it is missing."""
        return pd.factorize(self.values, sort=True)[0]

    @cached_property
    def sizes(self) -> Array:
        """The number of rows that have each value."""
        return np.bincount(self.codes[self.codes >= 0], minlength=1)

    @cached_property
    def n_repeated(self) -> int:
        """The number of values that more than one row has."""
        return int(np.count_nonzero(self.sizes > 1))

    @cached_property
    def sample(self) -> Array:
        """Up to 1,000 of the values that are not missing, sorted."""
        drawn = self.values[_shuffled(len(self.values))[:1000]]
        return np.sort(drawn[~np.isnan(drawn)])

    def as_feature(self, rows: Array) -> Array:
        """Return a byte for some rows: a number's quantile, or an arbitrary code for a word."""
        if self.holds == "words":
            arbitrary = np.random.default_rng(0).integers(256, size=len(self.sizes) + 1)
            return arbitrary[self.codes[rows]]
        values, edges = self.values[rows], self._quantiles
        return np.where(np.isnan(values), len(edges) // 2, np.searchsorted(edges, values))

    @cached_property
    def _quantiles(self) -> Array:
        return np.quantile(self.sample, _QUANTILES) if len(self.sample) else np.zeros(1)

    @cached_property
    def varies(self) -> bool:
        """Whether `as_feature` differs between any rows."""
        if np.isnan(self.values).all():
            return False
        lowest, highest = np.nanargmin(self.values), np.nanargmax(self.values)
        missing = np.isnan(self.values).argmax()
        return bool(np.ptp(self.as_feature(np.array([lowest, highest, missing]))))


def _shuffled(n_rows: int) -> Array:
    """Return up to `SAMPLE_ROWS` positions, the same each time, in a random order."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, SAMPLE_ROWS), replace=False)


class Evidence:
    """The columns and labels of a table.

    Parameters
    ----------
    frame : DataFrame
        The columns that may be an entity, a time or a feature.
    features : list of str
        Those that a model would learn from.
    Y : array of shape (rows, labels)
    """

    def __init__(self, frame: pd.DataFrame, features: Sequence[str], Y: Array) -> None:
        from_edge = np.minimum(np.arange(frame.shape[1]), np.arange(frame.shape[1])[::-1])
        is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
        examined = np.sort(np.lexsort((from_edge, is_number))[:MOST_COLUMNS])
        self.columns = [Column.of(name, frame[name]) for name in frame.columns[examined]]
        self._features = set(features)

        # 1 stands for a label's rarer value, and 0 for its commoner one or an unknown one.
        is_rare = np.where((Y == 1).sum(axis=0) > (Y == 0).sum(axis=0), 0, 1) == Y
        commonest = np.argsort(-is_rare.sum(axis=0), kind="stable")[:MOST_LABELS]
        self.labels = is_rare[:, commonest].astype(float)
        self.is_known = ~np.isnan(Y[:, commonest])
        self.n_rows = len(Y)

    def take(self, rows: Array) -> Self:
        """Return the evidence in some of the rows."""
        part = copy(self)
        part.columns = [replace(column, values=column.values[rows]) for column in self.columns]
        part.labels, part.is_known, part.n_rows = self.labels[rows], self.is_known[rows], len(rows)
        return part

    def features(self, rows: Array, without: Sequence[Column | None]) -> Array:
        """Return some rows of the features that vary, other than dates, as a matrix."""
        columns = [c for c in self.columns if c.name in self._features and c.holds != "dates"]
        encoded = [c.as_feature(rows) for c in columns if c.varies and c not in without]
        return np.array(encoded, np.float32).reshape(len(encoded), len(rows)).T

    def label_rows(self, label: int, codes: Array) -> Array:
        """Sample whole sets of rows, enough to hold a few hundred of a label's positives."""
        wanted = 500 / max(self.labels[:, label].mean(), 1e-9)
        known = np.where(self.is_known[:, label], codes, -1)
        return sample_sets(known, int(np.clip(wanted, SAMPLE_ROWS, 10 * SAMPLE_ROWS)))


def sample_sets(codes: Array, count: int = SAMPLE_ROWS) -> Array:
    """Return about `count` rows, as whole sets. Large sets are thinned, so that 200 are drawn."""
    rows = np.flatnonzero(codes >= 0)
    if len(rows) <= count:
        return rows
    random = np.random.default_rng(0)
    n_sets = codes.max() + 1
    set_share = min(1, max(count / len(rows), 200 / n_sets))
    rows = rows[(random.random(n_sets) < set_share)[codes[rows]]]
    return rows[random.random(len(rows)) * len(rows) < 1.2 * count]
