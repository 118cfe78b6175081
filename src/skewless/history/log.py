"""`EventLog`: rows as the plain values from which history features are computed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from skewless.columns.category import category_keys
from skewless.core.types import Array
from skewless.table.cells import MISSING, as_text


@dataclass(frozen=True, eq=False)
class EventLog:
    """Some rows, in any order.

    Attributes
    ----------
    time : array of float
        Seconds since 1970, or a number such as a cycle.
    known : DataFrame
        What is known when a row happens: numbers, and the `keys_of` entities and categories.
    late : DataFrame
        What is known only after a delay, such as labels and outcomes, with NaN if unknown.
    """

    time: Array
    known: pd.DataFrame
    late: pd.DataFrame
    _codes: dict[str, Array] = field(default_factory=dict, init=False)
    _rows_by_key: dict[str, Mapping[str, Array]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def moments(self) -> Array:
        """The distinct times, in order."""
        return np.unique(self.time)

    @cached_property
    def last_labelled(self) -> float:
        """The time of the latest row that has a label or an outcome."""
        return float(self.time[self.late.notna().any(axis=1).to_numpy()].max(initial=-np.inf))

    def codes(self, name: str) -> Array:
        """Number the values of an entity or a category. Each missing value is a new one."""
        if name not in self._codes:
            codes, values = pd.factorize(self.known[name])
            missing = np.flatnonzero(codes < 0)
            codes[missing] = len(values) + np.arange(len(missing))
            self._codes[name] = codes
        return self._codes[name]

    def take(self, rows: Array) -> Self:
        """Return some rows, by position."""
        known, late = (part.iloc[rows].reset_index(drop=True) for part in (self.known, self.late))
        return type(self)(self.time[rows], known, late)

    def rows_of(self, keys: pd.DataFrame) -> Array:
        """Find the rows that share an entity with `keys`, which has a column for each kind.

        After the first call, that takes time in proportion to those rows alone.
        """
        found = [np.empty(0, np.int64)]
        for name, cells in keys.items():
            if name not in self._rows_by_key:
                self._rows_by_key[name] = self.known.groupby(name, sort=False).indices
            rows_of = self._rows_by_key[name]
            found += [rows_of[key] for key in cells.unique() if key in rows_of]
        return np.unique(np.concatenate(found))

    def below(self, other: Self) -> Self:
        """Return these rows, below those of another log."""
        return type(self)(
            np.concatenate([other.time, self.time]),
            pd.concat([other.known, self.known], ignore_index=True),
            pd.concat([other.late, self.late], ignore_index=True),
        )

    def after(self, earlier: Self) -> Self:
        """Do the same, but take a row that both logs have only once.

        It keeps the other log's labels wherever these rows lack them.
        """
        overlap = np.flatnonzero(np.isin(earlier.time, self.time))
        if not len(overlap):
            return self.below(earlier)
        twins = earlier.take(overlap)._identities().get_indexer(self._identities())
        twins = np.where(twins < 0, -1, overlap[twins])
        late = self.late.fillna(earlier.late.reindex(twins).set_axis(self.late.index))
        others = np.delete(np.arange(len(earlier)), twins[twins >= 0])
        return type(self)(self.time, self.known, late).below(earlier.take(others))

    def _identities(self) -> pd.Index:
        """Hash each row's time and values, with its number among the rows that are equal to it."""
        values = pd.util.hash_pandas_object(self.known.set_axis(self.time))
        copy = values.groupby(values.to_numpy()).cumcount()
        return pd.Index(values.to_numpy() + copy.to_numpy(np.uint64))


def keys_of(cells: pd.Series) -> pd.Series:
    """Return what the spellings of each ID share, so that "007" is 7; None if it is missing."""
    codes, distinct = pd.factorize(as_text(cells) if cells.dtype == object else cells)
    if distinct.dtype.kind in "iu":
        keys: list[str | None] = list(map(str, distinct.tolist()))
    else:
        keys = list(map(_key, category_keys(np.asarray(distinct, object))))
    return pd.Series(np.array([*keys, None], object)[codes], dtype=object)


def _key(text: str) -> str | None:
    if text in MISSING:
        return None
    return str(int(text)) if text.isdecimal() and len(text) < 100 else text


def seconds_of(times: pd.Series | Array) -> Array:
    """Return dates as seconds since 1970, and numbers as they are. A missing time is NaN."""
    times = np.asarray(times)
    if times.dtype.kind == "M":
        return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return times.astype(float)
