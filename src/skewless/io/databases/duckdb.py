"""DuckDB, whose driver gives and takes Arrow."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from skewless.core.errors import InputError
from skewless.core.locations import Database
from skewless.io.databases.base import CHUNK_CELLS, STAGE, Connection
from skewless.table.arrow_stream import typed_columns


class DuckDB(Connection):
    """A connection to a DuckDB file, through which no other file and no network can be reached."""

    tables_query = """SELECT table_schema, table_name, table_schema = 'main', table_type = 'VIEW'
        FROM information_schema.tables WHERE table_catalog = current_database()"""

    def __init__(self, database: Database, *, writes: bool) -> None:
        import duckdb

        settings = {"enable_external_access": False}
        self.driver = duckdb.connect(database.address, read_only=not writes, config=settings)
        self.execute("SET enable_progress_bar = false")
        self.driver.begin()

    @staticmethod
    def errors() -> tuple[type[Exception], ...]:
        import duckdb

        return duckdb.Error, OSError  # Arrow raises the second for a fault in a later row

    def frames(self, rows: str) -> Iterator[pd.DataFrame]:
        relation = self.driver.sql(self._one_statement(f"SELECT * FROM {rows}"))
        json_columns = [at for at, kind in enumerate(relation.types) if str(kind) == "JSON"]
        for batch in relation.to_arrow_reader(1 + CHUNK_CELLS // len(relation.columns)):
            yield typed_columns(pa.Table.from_batches([batch]), json_columns)

    def _one_statement(self, sql: str) -> object:
        first, *others = self.driver.extract_statements(sql)
        if others:
            raise InputError("The query must be a single SELECT.")
        return first

    def stage(self, rows: pa.RecordBatchReader) -> None:
        self.driver.register(STAGE, rows)

    def commit(self) -> None:
        super().commit()
        self.execute("CHECKPOINT")  # a new file is renamed next, and its log would stay behind
