"""What every encoder does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from skewless.core.types import Matrix
from skewless.table.table import Table


@dataclass(frozen=True)
class ColumnEncoder(ABC):
    """Turns one kind of column into features.

    Its fields are plain values and arrays, and are all that a model file keeps of it. So they
    must include every constant that `transform` needs. Only `fit` may import scikit-learn, since
    a saved model predicts without it.
    """

    kind: ClassVar[str]
    columns: list[str]

    @classmethod
    @abstractmethod
    def fit(cls, table: Table, columns: list[str]) -> Self:
        """Learn from training rows."""

    @abstractmethod
    def transform(self, table: Table) -> Matrix:
        """Return the features of any rows."""

    @abstractmethod
    def feature_names(self) -> list[str]:
        """Name each feature, such as "site=north"."""

    def alone(self) -> Self:
        """Return the encoder to use when the table has no other column."""
        return self

    def reads(self, kind: str) -> bool:
        """Whether it encodes columns of this kind."""
        return kind == self.kind

    def check_installed(self) -> None:  # noqa: B027
        """Refuse to go on if `transform` needs a package or a file that this machine lacks."""

    def sources(self) -> list[str]:
        """Return the user's column that each feature comes from."""
        return self.columns * len(self.feature_names())

    def is_consistent(self) -> bool:
        """Whether each of its arrays has one value for each feature."""
        arrays = [value for value in vars(self).values() if isinstance(value, np.ndarray)]
        return bool(self.columns) and all(array.shape == (len(self.sources()),) for array in arrays)
