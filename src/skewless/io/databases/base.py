"""What is asked of each kind of database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import pandas as pd
import pyarrow as pa

from skewless.core.locations import Database

#: The cells in one chunk, where the driver counts rows.
CHUNK_CELLS = 1_000_000
#: The temporary table that rows pass through.
STAGE = "skewless_stage"


def quoted(name: str) -> str:
    """Write a name so that SQL reads it as a name, whatever it holds."""
    return '"{}"'.format(name.replace('"', '""'))


class TableName(NamedTuple):
    """A table or a view. One that `is_near` can be named without its schema."""

    schema: str
    name: str
    is_near: bool = True
    is_view: bool = False

    @property
    def sql(self) -> str:
        return f"{quoted(self.schema)}.{quoted(self.name)}" if self.schema else quoted(self.name)

    def __str__(self) -> str:
        return self.name if self.is_near else f"{self.schema}.{self.name}"


class Connection(ABC):
    """One transaction in a database, which is undone unless it is committed.

    Attributes
    ----------
    tables_query : str
        Lists the fields of a `TableName` for each table and view.
    empties : str
        The command that takes all the rows out of a table.
    """

    tables_query: ClassVar[str]
    empties: ClassVar[str] = "DELETE FROM"
    has_schemas: ClassVar[bool] = True
    driver: Any

    @abstractmethod
    def __init__(self, database: Database, *, writes: bool) -> None:
        """Connect. Unless it `writes`, the database itself refuses every change."""

    @staticmethod
    @abstractmethod
    def errors() -> tuple[type[Exception], ...]:
        """Return what the driver raises."""

    @abstractmethod
    def frames(self, rows: str) -> Iterator[pd.DataFrame]:
        """Yield a table, or a query in brackets, a chunk at a time."""

    @abstractmethod
    def stage(self, rows: pa.RecordBatchReader) -> None:
        """Put rows in the temporary table `STAGE`. Their values are never part of any SQL."""

    def execute(self, sql: str) -> None:
        """Run a command."""
        self.driver.execute(sql)

    def fetch(self, sql: str, *values: object) -> list[Any]:
        """Return the rows of a small query."""
        return self.driver.execute(sql, values).fetchall()

    def tables(self) -> list[TableName]:
        """Return the tables and views."""
        return sorted(TableName(*row) for row in self.fetch(self.tables_query))

    def columns(self, table: TableName) -> list[str]:
        """Return the names of a table's columns."""
        found = self.driver.execute(f"SELECT * FROM {table.sql} LIMIT 0")
        return [column[0] for column in found.description]

    def as_columns_of(self, table: TableName, columns: list[str], staged: list[str]) -> list[str]:
        """Return SQL for `staged` columns that gives them the types of a table's `columns`."""
        return list(map(quoted, staged))

    def check_name(self, name: str) -> None:  # noqa: B027
        """Refuse a name for a table or a column that the database would change."""

    def commit(self) -> None:
        """Keep the changes."""
        self.driver.commit()

    def close(self) -> None:
        """Disconnect."""
        self.driver.close()
