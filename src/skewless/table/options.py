"""What a user can say about how a file is laid out and how its cells are written."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from skewless.core.arrays.checks import check_choice

#: A path, a database's URL, "-", a list of those, or a table in memory.
Source: TypeAlias = Any


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read` that may differ between two files with the same columns.

    A model keeps those of its training table. There `join` is a sheet's name or None, since a
    joined file is not remembered. Nor are `history`, the rows that came before new rows, and the
    `related` tables; nor `table` and `query`, so that no SQL is ever run from a model file.
    """

    sheet: str | None = None
    encoding: str | None = None
    no_header: bool = False
    transpose: bool = False
    join: str | Source | None = None
    on: str | None = None
    one_row_per: str | list[str] | None = None
    decimal: str | None = None
    dates: str | None = None
    date_format: str | None = None
    blank_labels: str | None = None
    history: Source = field(default=None, metadata={"saved": False})
    table: str | None = field(default=None, metadata={"saved": False})
    query: str | None = field(default=None, metadata={"saved": False})
    related: Any = field(default=None, metadata={"saved": False})

    def __post_init__(self) -> None:
        if self.decimal in (".", ","):
            object.__setattr__(self, "decimal", "point" if self.decimal == "." else "comma")
        check_choice("`decimal`", self.decimal, (None, "point", "comma"))
        check_choice("`dates`", self.dates, (None, "day-first", "month-first"))
        check_choice("`blank_labels`", self.blank_labels, (None, "no", "unknown"))
