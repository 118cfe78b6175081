"""SQLite, through Python's own driver.

Its types belong to cells and not to columns. Arrow's driver guesses a column's type from the first
rows, and fails on a later cell of another type.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from skewless.core.locations import Database
from skewless.io.databases.base import CHUNK_CELLS, STAGE, Connection, quoted
from skewless.table.cells import typed_frame

#: pandas' name for each of SQLite's types.
_VALUE_TYPES = {"integer": "integer", "real": "floating", "text": "string", "blob": "bytes"}


class SQLite(Connection):
    """A connection to an SQLite file."""

    tables_query = """SELECT '', name, 1, type = 'view' OR sql LIKE 'CREATE VIRTUAL%'
        FROM sqlite_master
        WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"""
    has_schemas = False

    def __init__(self, database: Database, *, writes: bool) -> None:
        url = f"{Path(database.address).resolve().as_uri()}?mode={'rwc' if writes else 'ro'}"
        self.driver = sqlite3.connect(url, uri=True, isolation_level=None)
        self.execute("PRAGMA trusted_schema = OFF")
        self.execute("BEGIN IMMEDIATE" if writes else "BEGIN")

    @staticmethod
    def errors() -> tuple[type[Exception], ...]:
        return (sqlite3.Error,)

    def frames(self, rows: str) -> Iterator[pd.DataFrame]:
        if rows.startswith("("):  # it is read twice below, and must give the same rows
            self.execute(f"CREATE TEMP TABLE {STAGE} AS SELECT * FROM {rows}")
            rows = STAGE
        cursor = self.driver.execute(f"SELECT * FROM {rows}")
        names = [column[0] for column in cursor.description]
        held = self._value_types(rows, names)
        while records := cursor.fetchmany(1 + CHUNK_CELLS // len(names)):
            yield typed_frame(records, names, held).rename(columns=str.strip)

    def _value_types(self, rows: str, names: list[str]) -> dict[str, set[str]]:
        """Find the types that each column holds, so that it has one dtype in every chunk."""
        asked = ", ".join(f"group_concat(DISTINCT typeof({quoted(name)}))" for name in names)
        (found,) = self.fetch(f"SELECT {asked} FROM {rows}")
        return {
            name: {ours for theirs, ours in _VALUE_TYPES.items() if theirs in (types or "")}
            for name, types in zip(names, found, strict=True)
        }

    def stage(self, rows: pa.RecordBatchReader) -> None:
        columns = ", ".join(f"{quoted(one.name)} {_affinity(one.type)}" for one in rows.schema)
        self.execute(f"CREATE TEMP TABLE {STAGE} ({columns})")
        insert = f"INSERT INTO {STAGE} VALUES ({', '.join('?' * len(rows.schema))})"
        for batch in rows:
            self.driver.executemany(insert, zip(*map(_values, batch.columns), strict=True))


def _affinity(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return "INTEGER"
    return "REAL" if pa.types.is_floating(kind) else "TEXT"


def _values(cells: pa.Array) -> list[object]:
    if _affinity(cells.type) != "TEXT":
        return cells.to_pylist()
    return [None if cell is None else str(cell) for cell in cells.to_pylist()]
