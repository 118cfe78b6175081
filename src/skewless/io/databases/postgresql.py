"""PostgreSQL, through Arrow's driver (ADBC), which streams a binary COPY."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from skewless.core.errors import InputError
from skewless.core.locations import Database
from skewless.io.databases.base import STAGE, Connection, TableName, quoted
from skewless.table.arrow_stream import INTEGER_DIGITS, typed_columns

#: The server cuts a longer name short.
_NAME_BYTES = 63
#: The types that the driver converts as they are meant, alone or in arrays.
_NATIVE = (
    *("bool", "int2", "int4", "int8", "float4", "float8", "text", "varchar", "bpchar"),
    *("date", "time", "timestamp", "timestamptz"),
)
_READING = (
    "SET TRANSACTION READ ONLY",
    # Either would change the order of the rows, and so the result, from one run to the next.
    "SET LOCAL synchronize_seqscans = off",
    "SET LOCAL max_parallel_workers_per_gather = 0",
)


class PostgreSQL(Connection):
    """A connection to a PostgreSQL server."""

    tables_query = """SELECT nspname::text, relname::text, pg_table_is_visible(c.oid), relkind = 'v'
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'f', 'm', 'v')
        AND nspname !~ '^pg_' AND nspname <> 'information_schema'"""
    empties = "TRUNCATE"  # unlike DELETE, it never cascades to other tables

    def __init__(self, database: Database, *, writes: bool) -> None:
        from adbc_driver_postgresql import dbapi

        self.driver = dbapi.connect(database.url())
        self.cursor = self.driver.cursor()
        for setting in ("SET LOCAL TimeZone = 'UTC'",) if writes else _READING:
            self.execute(setting)

    @staticmethod
    def errors() -> tuple[type[Exception], ...]:
        from adbc_driver_manager import Error

        return Error, OSError  # Arrow raises the second for a fault in a later row

    def execute(self, sql: str) -> None:
        self.cursor.execute(sql)

    def fetch(self, sql: str, *values: object) -> list[Any]:
        self.cursor.execute(sql, values or None)
        return self.cursor.fetchall()

    def frames(self, rows: str) -> Iterator[pd.DataFrame]:
        fields = self.cursor.adbc_execute_schema(f"SELECT * FROM {rows} AS source")
        if not fields.names:
            return
        # The columns go by position, since a query may give two the same name.
        positions = [f"c{at}" for at in range(len(fields))]
        wanted = ", ".join(map(_readable, positions, fields))
        self.execute(f"SELECT {wanted} FROM {rows} AS source ({', '.join(positions)})")
        for batch in self.cursor.fetch_record_batch():
            yield typed_columns(pa.Table.from_batches([batch]).rename_columns(fields.names))

    def columns(self, table: TableName) -> list[str]:
        return list(self._column_types(table))

    def _column_types(self, table: TableName) -> dict[str, str]:
        # With no length, so that text which is too long is refused and not cut.
        sql = """SELECT attname::text, format_type(atttypid, -1) FROM pg_attribute
            WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped"""
        return dict(self.fetch(sql, table.sql))

    def as_columns_of(self, table: TableName, columns: list[str], staged: list[str]) -> list[str]:
        """Convert through text, which every type reads, and which rounds nothing."""
        types = self._column_types(table)
        pairs = zip(staged, columns, strict=True)
        return [f"{quoted(ours)}::text::{types[theirs]}" for ours, theirs in pairs]

    def stage(self, rows: pa.RecordBatchReader) -> None:
        self.cursor.adbc_ingest(STAGE, rows, temporary=True)

    def check_name(self, name: str) -> None:
        if len(name.encode()) > _NAME_BYTES:
            raise InputError(f"The name {name!r} is over PostgreSQL's {_NAME_BYTES} bytes.")

    def close(self) -> None:
        self.cursor.close()
        super().close()


def _readable(column: str, field: pa.Field) -> str:
    """Return SQL that gives a column in a type which the driver converts."""
    name = field.metadata[b"POSTGRESQL:type"].decode()
    if name.removeprefix("_") in _NATIVE or name in ("json", "jsonb", "interval", "bytea"):
        return column
    if name == "money":
        return f"{column}::numeric"
    if name == "numeric":
        # The declared digits and decimals, which are -1 if there are none.
        digits, decimals = divmod(int(field.metadata.get(b"POSTGRESQL:typmod", -1)) - 4, 2**16)
        if decimals:
            return column
        return f"NULLIF({column}, 'NaN')::{'int8' if digits <= INTEGER_DIGITS else 'text'}"
    if name.startswith("_") or pa.types.is_nested(field.type):  # an array, or a row of fields
        return f"to_jsonb({column})"
    return f"NULLIF(concat({column}), '')"  # as psql prints it
