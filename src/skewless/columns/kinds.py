"""The table of the kinds of column."""

from collections.abc import Mapping

from skewless.columns.base import ColumnEncoder, ColumnType
from skewless.columns.category import Category, CategorySummary
from skewless.columns.date import Date
from skewless.columns.identifier import Empty, Identifier
from skewless.columns.molecule import Molecule
from skewless.columns.number import Number
from skewless.columns.raw import RawColumn
from skewless.columns.summary import Summary
from skewless.columns.target import TargetEncoder
from skewless.columns.text import Ngrams, Text
from skewless.core.arrays.checks import check_choice
from skewless.table.names import resolve

#: A column is of the first kind that recognises it. One that none recognises is an `Identifier`.
COLUMN_TYPES: list[type[ColumnType]] = [
    Empty,
    Date,
    Identifier,
    Number,
    Text,
    Category,
    Ngrams,
    Molecule,
]


def types_by_kind() -> dict[str, type[ColumnType]]:
    """Return each column type under its name."""
    return {one.kind: one for one in COLUMN_TYPES}


def summaries_by_encoder() -> dict[type[ColumnEncoder], type[Summary] | None]:
    """Return every encoder, with its summary if it has one. Target statistics suit many kinds."""
    own = {encoder: summary for one in COLUMN_TYPES for encoder, summary in one.encoders.items()}
    return own | {TargetEncoder: CategorySummary}


def recognise(column: RawColumn) -> ColumnType:
    """Guess a column's kind from its name and its values, and never from the labels."""
    return next((one for one in COLUMN_TYPES if one.recognises(column)), Identifier)()


def resolve_kinds(kinds: Mapping[str, str] | None, names: list[str]) -> dict[str, str]:
    """Check the kinds that a user gave for names or globs, and return them by column."""
    known = set(names)
    by_column: dict[str, str] = {}
    for pattern, kind in (kinds or {}).items():
        check_choice("A column's kind", kind, types_by_kind())
        columns = [pattern] if pattern in known else resolve(str(pattern), names)
        by_column |= dict.fromkeys(columns, kind)
    return by_column
