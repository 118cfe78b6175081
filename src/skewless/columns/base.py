"""What every kind of column provides.

A `ColumnType` recognises a column and parses its cells. It is fitted once, when a table is read,
and keeps the format that it found. Its `ColumnEncoder`s are fitted on training rows alone, and turn
the parsed values into features. An encoder also says which features are explained together, as a
`FeatureGroup`, and may have a `Summary`, by which `check` compares new rows with training's.

The fields of types, encoders and summaries are plain values and arrays. They are all that a model
file keeps, so they must include every constant that prediction needs.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from skewless.columns.raw import RawColumn
from skewless.columns.summary import Summary
from skewless.core.types import Array, Matrix
from skewless.table.cells import Cells, cell_text
from skewless.table.table import Table

#: What a column shows of its format when some cells need one, but none proves it.
AMBIGUOUS = "ambiguous"


class Reason(NamedTuple):
    """What is said of one group of features in one row: as data, and in words."""

    fields: dict[str, Any]
    phrase: str


@dataclass(frozen=True, eq=False)
class FeatureGroup:
    """Features that get one contribution between them: a column's, or one word's of a text.

    Attributes
    ----------
    features : list of int
        Their positions among the encoder's features, or among the table's.
    word : str or None
        The part of the column that they stand for.
    """

    column: str
    features: list[int]
    word: str | None = None

    def for_label(self, label: int) -> Self:
        """Return the group whose reasons are about one of the model's labels."""
        return self

    def reason(self, cell: object, encoded: Array, terciles: Array) -> Reason:
        """Describe a row, given its parsed cell and the values and terciles of these features."""
        return Reason({}, self.column)

    def direction(
        self, encoded: Array, contributions: Array, usual: Array, terciles: Array
    ) -> str | None:
        """Say which values raise the score, such as "high", given some rows' contributions."""
        return None

    def state(self, encoded: Array, usual: Array, terciles: Array) -> str | None:
        """Say what one row's values are like, in the words of `direction`."""
        return self.direction(encoded[None], np.ones(1), usual, terciles)

    def curve_points(self, explained: Array, others: Array) -> tuple[list[Any], Array] | None:
        """Return the values to draw a curve through, and their features; None for no curve."""
        return None


@dataclass(frozen=True, eq=False)
class ValueGroup(FeatureGroup):
    """The features of a column whose cell is short enough to quote."""

    def reason(self, cell: object, encoded: Array, terciles: Array) -> Reason:
        if text := cell_text(cell).strip():
            return Reason({"value": text}, f"{self.column} = {text}")
        return Reason({"value": None}, f"{self.column} is blank")


@dataclass(frozen=True)
class ColumnEncoder(ABC):
    """Turns parsed columns into features. Only `fit` may import scikit-learn."""

    #: Its name in a model file.
    kind: ClassVar[str]
    #: Whether its features count terms, such as words, of which a row has only a few.
    counts_terms: ClassVar[bool] = False
    #: Whether its features spell one value, so that they make sense only together.
    is_one_value: ClassVar[bool] = False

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

    def sources(self) -> list[str]:
        """Return the column that each feature comes from."""
        return self.columns * len(self.feature_names())

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        """Group the features for explanations. `spellings` are what `spellings` returned."""
        return [ValueGroup(self.columns[0], list(range(len(self.sources()))))]

    def spellings(self, table: Table) -> dict[str, str]:
        """Return how the training table writes the values that the encoder has normalised."""
        return {}

    def alone(self) -> Self:
        """Return the encoder to use when the table has no other column."""
        return self

    def names_held(self) -> dict[str, int]:
        """Count the values of the training table that it spells out, by what they are."""
        return {}

    def check_installed(self) -> None:  # noqa: B027
        """Refuse to go on if `transform` needs a package or a file that this machine lacks."""

    def is_consistent(self) -> bool:
        """Whether each of its arrays has one value for each feature."""
        arrays = [value for value in vars(self).values() if isinstance(value, np.ndarray)]
        return bool(self.columns) and all(array.shape == (len(self.sources()),) for array in arrays)


@dataclass(frozen=True)
class ColumnType:
    """One kind of column. By default its cells are kept as text.

    Attributes
    ----------
    format : str
        How a cell that has two readings is read, as a value of `format_option`; "" if unknown.
    """

    #: Its name in `kinds` and in a model file.
    kind: ClassVar[str]
    #: What a list of such columns is headed.
    plural: ClassVar[str]
    #: Its encoders, each with its summary. A kind without any is not learnt from.
    encoders: ClassVar[Mapping[type[ColumnEncoder], type[Summary] | None]] = {}
    #: Whether one encoder takes all the table's columns of this kind.
    shares_encoder: ClassVar[bool] = False
    #: The field of `ReadOptions` that states `format`, if cells can have two readings.
    format_option: ClassVar[str] = ""

    format: str = ""

    @classmethod
    def recognises(cls, column: RawColumn) -> bool:
        """Whether a column is of this kind, given that no kind before it in the table is."""
        return False

    @classmethod
    def hint(cls, column: RawColumn) -> str | None:
        """Return a note if a column might be of this kind, which is never guessed."""
        return None

    def format_shown(self, column: RawColumn) -> str:
        """Return the format that some cell proves, `AMBIGUOUS`, or "" if no cell needs one."""
        return ""

    def with_format(self, format: str) -> Self:
        """Return the type that reads a format which the user stated or the rows proved."""
        return replace(self, format=format)

    def fit_parse(self, column: RawColumn) -> tuple[Self, Cells]:
        """Parse a training column, and return the type that remembers what it found."""
        return self, self.parse(column)

    def parse(self, column: RawColumn) -> Cells:
        """Return the column's values, or raise `column.error` for a cell that does not fit."""
        return column.strings()

    def stays_sparse(self, is_nominal: bool) -> bool:
        """Whether a column of a sparse matrix needs no parsing. A nominal one holds codes."""
        return True

    def loses_meaning(self, column: RawColumn, values: Cells) -> bool:
        """Whether writing the parsed values out would change the cells' meaning, as 007 to 7."""
        return False

    def fit_encoders(self, table: Table, columns: list[str]) -> list[ColumnEncoder]:
        """Fit the encoders on training rows."""
        return [encoder.fit(table, columns) for encoder in self.encoders]

    def precompute(self, table: Table, name: str) -> None:
        """Do any slow work on single cells now, and keep it in the table's memo."""
