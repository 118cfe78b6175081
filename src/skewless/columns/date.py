"""Columns of dates."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from skewless.columns.number import NumberEncoder
from skewless.core.types import Array, Matrix
from skewless.table.table import Table


@dataclass(frozen=True)
class DateEncoder(NumberEncoder):
    """Expands a date into elapsed time, day of the month, hour, month and weekday."""

    kind: ClassVar = "date"
    #: The positions of the features that are always 0.
    muted: list[int] = field(default_factory=list)

    def recurring_only(self) -> Self:
        """Mute elapsed time, and each calendar cycle that training saw less than three times."""
        cycle_days = np.array([np.inf, 30, 1, *[365] * 12, *[7] * 7])
        return replace(self, muted=np.flatnonzero(self.span[0] < 3 * cycle_days).tolist())

    def scaled(self, X: Array) -> Array:
        features = super().scaled(X)
        features[..., self.muted] = 0
        return features

    @staticmethod
    def values(table: Table, columns: list[str]) -> Matrix:
        dates = table.column(columns[0]).dt
        month, weekday = (
            part.to_numpy(float)[:, None] for part in (dates.month, dates.day_of_week)
        )
        parts = [elapsed_days(table.column(columns[0])), dates.day, dates.hour]
        return np.column_stack([*parts, month == np.arange(1, 13), weekday == np.arange(7)])

    def feature_names(self) -> list[str]:
        months = [f"month={month}" for month in range(1, 13)]
        weekdays = [f"weekday={day}" for day in range(1, 8)]
        parts = ["elapsed days", "day", "hour", *months, *weekdays]
        return [f"{self.columns[0]}: {part}" for part in parts]

    def sources(self) -> list[str]:
        return self.columns * len(self.feature_names())


def elapsed_days(dates: pd.Series) -> Array:
    """Return days since 1970, with NaN in the gaps."""
    return (dates.to_numpy("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")
