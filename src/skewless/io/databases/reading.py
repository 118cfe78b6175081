"""A table or a query of a database, as raw tables."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.locations import Database
from skewless.core.words import listed, suggestion
from skewless.io.databases.base import Connection
from skewless.io.databases.connecting import connected, find_table
from skewless.table.raw import RawTable, SourceLines, stack
from skewless.table.table import Table


def database_chunks(database: Database) -> Iterator[RawTable]:
    """Yield any number of rows a chunk at a time, all as they stood at one moment.

    Their number is not known before the last, so `share_read` counts only one chunk ahead.
    """
    with connected(database) as connection:
        frames = filter(len, connection.frames(_rows(database, connection)))
        done = 0
        for frame, following in pairwise(chain(frames, [()])):
            lines = SourceLines(database.name, "row", done + 1 + np.arange(len(frame)))
            done += len(frame)
            yield RawTable(Table.of(frame), [lines], share_read=done / (done + len(following)))


def read_database(database: Database) -> Iterator[RawTable]:
    """Yield all the rows as one table, if there are any. It stops once they pass a limit."""
    chunks = []
    n_rows = 0
    for raw in database_chunks(database):
        n_rows += len(raw.table)
        limits.check_shape(n_rows, len(raw.table.names))
        chunks.append(raw)
    if chunks:
        yield RawTable.numbered(stack(chunks).table, database.name)


def _rows(database: Database, connection: Connection) -> str:
    """Return what stands after FROM. In brackets, a query can be nothing but a SELECT."""
    if database.query:
        return "({}\n)".format(database.query.strip().rstrip("; \t\r\n"))
    tables = connection.tables()
    if not tables:
        raise InputError("The database has no table.")
    if database.table is None:
        # A view is code, so it runs only when the user names it.
        stored = [table for table in tables if not table.is_view]
        if len(stored) == 1:
            return stored[0].sql
        raise InputError(
            f"The database holds {listed(tables, most=12)}; add #NAME to its address to choose "
            "one, or for the main table give `table` or `query`."
        )
    if table := find_table(database.table, tables):
        return table.sql
    raise InputError(f"There is no such table; {suggestion(database.table, map(str, tables))}")
