"""Opening a database of any kind, and finding a table in it."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from skewless.core.errors import InputError
from skewless.core.locations import Database, engine_of
from skewless.core.system import require_extra
from skewless.io.databases.base import Connection, TableName
from skewless.io.databases.duckdb import DuckDB
from skewless.io.databases.postgresql import PostgreSQL
from skewless.io.databases.sqlite import SQLite

ENGINES: dict[str, type[Connection]] = {
    "postgresql": PostgreSQL,
    "sqlite": SQLite,
    "duckdb": DuckDB,
}
#: What the drivers put around a database's own words.
_WRAPPING = re.compile(r"^(?:[A-Z_]+: )?(?:\[libpq\] )?(?:.*(?:ERROR|FATAL):  )?|\. SQLSTATE.*")


@contextmanager
def connected(database: Database, *, writes: bool = False) -> Iterator[Connection]:
    """Yield a connection. Whatever the database refuses is an `InputError`, in its own words."""
    engine = ENGINES[database.engine]
    if not database.is_server and not writes:
        Path(database).stat()  # raises if there is no such file
        if engine_of(database) != database.engine:
            raise InputError(f"{database.address} is not a database of {engine.__name__}.")
    if engine is not SQLite:
        require_extra("databases")
    try:
        with closing(engine(database, writes=writes)) as connection:
            yield connection
    except engine.errors() as error:
        words = _WRAPPING.sub("", str(error).partition("\n")[0]).strip(" .")
        advice = "; set PGPASSWORD, or give it in the URL" if "no password" in words else ""
        raise InputError(f"{engine.__name__} says: {words}{advice}.") from None


def find_table(name: str, tables: list[TableName]) -> TableName | None:
    """Find NAME or SCHEMA.NAME: as it is spelt, or else the only one in any letter case."""
    for fold in (str, str.lower):
        near = [one for one in tables if one.is_near and fold(one.name) == fold(name)]
        found = near or [one for one in tables if fold(f"{one.schema}.{one.name}") == fold(name)]
        if len(found) == 1:
            return found[0]
    return None
