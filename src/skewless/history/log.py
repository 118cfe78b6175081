"""`EventLog`: rows as the plain values from which history features are computed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skewless.columns.category import category_keys
from skewless.core.types import Array
from skewless.table.cells import MISSING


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
        What is known only after the label delay: labels and outcomes, with NaN if unknown.
    """

    time: Array
    known: pd.DataFrame
    late: pd.DataFrame

    def __len__(self) -> int:
        return len(self.time)

    def codes(self, name: str) -> Array:
        """Number the values of an entity or a category. Each missing value is a new one."""
        codes = pd.factorize(self.known[name])[0]
        return np.where(codes < 0, len(self) + np.arange(len(self)), codes)

    def after(self, earlier: Self) -> Self:
        """Return these rows, below those of another log. A row that both have is taken once.

        It keeps the other log's labels wherever these rows lack them.
        """
        twins = earlier._identities().get_indexer(self._identities())
        late = self.late.fillna(earlier.late.reindex(twins).set_axis(self.late.index))
        others = np.delete(np.arange(len(earlier)), twins[twins >= 0])
        return type(self)(
            np.concatenate([earlier.time[others], self.time]),
            pd.concat([earlier.known.iloc[others], self.known], ignore_index=True),
            pd.concat([earlier.late.iloc[others], late], ignore_index=True),
        )

    def _identities(self) -> pd.Index:
        """Hash each row's time and values, with its number among the rows that are equal to it."""
        values = pd.util.hash_pandas_object(self.known.set_axis(self.time))
        copy = values.groupby(values.to_numpy()).cumcount()
        return pd.Index(values.to_numpy() + copy.to_numpy(np.uint64))


def keys_of(cells: pd.Series) -> pd.Series:
    """Return what the spellings of each ID share, so that "007" is 7; None if it is missing."""
    codes, distinct = pd.factorize(cells)
    keys = [
        None if key in MISSING else str(int(key)) if key.isdecimal() and len(key) < 100 else key
        for key in category_keys(np.asarray(distinct, object))
    ]
    return pd.Series(np.array([*keys, None], object)[codes], dtype=object)
