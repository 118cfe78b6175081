"""Writing rows to a table in one transaction, which changes an existing table only when told to."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from skewless.core.arrays.checks import check_choice
from skewless.core.errors import InputError
from skewless.core.locations import Database, engine_of
from skewless.core.words import listed
from skewless.io.databases.base import STAGE, Connection, TableName, quoted
from skewless.io.databases.connecting import connected, find_table

#: What may be done about a table that is there already.
IF_EXISTS = ("fail", "replace", "append")


def check_table(output: Database, inputs: Iterable[Database], if_exists: str) -> None:
    """Refuse, before any work is done, a table that may not be written or that is being read."""
    check_choice("`if_exists`", if_exists, IF_EXISTS)
    if not output.table:
        raise InputError(f"Name the table to write after a #, as in {output.address}#predictions.")
    if not output.is_server and not Path(output).exists():
        return
    with _naming(output), connected(output) as connection:
        tables = connection.tables()
        stored = [str(table) for table in tables if not table.is_view]
        old = _existing(output.table, tables, if_exists)
        for one in inputs:
            # With no name, an input is the only table.
            name = one.table or (stored[0] if len(stored) == 1 and not one.query else "")
            if old and _is_same_database(one, output) and find_table(name, tables) == old:
                raise InputError("Writing it would change an input; choose another name.")


def _is_same_database(one: Database, other: Database) -> bool:
    """Compare files, or the hosts and names of servers' databases, whoever logs in."""
    if one.is_server or other.is_server:
        places = {d.address.split("?")[0].split("//")[-1].split("@")[-1] for d in (one, other)}
        return len(places) == 1
    return engine_of(one) is not None and Path(one).samefile(other)


def write_rows(output: Database, rows: pa.RecordBatchReader, if_exists: str) -> None:
    """Write to a checked table. Others see all of the change or none of it.

    A table that is replaced is emptied and not dropped, if it has all the columns. So it
    keeps its types, indexes, grants and views.
    """
    assert output.table
    names = rows.schema.names
    with _naming(output), connected(output, writes=True) as connection:
        old = _existing(output.table, connection.tables(), if_exists)
        table = old or _new_table(output.table, connection)
        for name in [table.name, *names]:
            connection.check_name(name)
        connection.stage(rows)
        present = connection.columns(old) if old else []
        columns = [_spelt_as(name, present) for name in names]
        missing = [name for name in columns if name not in present]
        if missing and old and if_exists == "append":
            raise InputError(f"The table has no column {listed(missing)}, so nothing was added.")
        if missing:
            if old:
                connection.execute(f"DROP TABLE {old.sql}")
            connection.execute(f"CREATE TABLE {table.sql} AS SELECT * FROM {STAGE}")
        else:
            if if_exists == "replace":
                connection.execute(f"{connection.empties} {table.sql}")
            values = ", ".join(connection.as_columns_of(table, columns, names))
            into = f"{table.sql} ({', '.join(map(quoted, columns))})"
            connection.execute(f"INSERT INTO {into} SELECT {values} FROM {STAGE}")
        connection.commit()


@contextmanager
def _naming(output: Database) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.file = output.name
        raise


def _existing(name: str, tables: list[TableName], if_exists: str) -> TableName | None:
    """Return the table of that name, if there is one and it may be changed."""
    table = find_table(name, tables)
    if table and table.is_view:
        raise InputError("It is a view; choose another name.")
    if table and if_exists == "fail":
        raise InputError(
            "The table exists already; choose another name, or tell predict "
            '`if_exists="replace"` or `if_exists="append"`.'
        )
    return table


def _new_table(name: str, connection: Connection) -> TableName:
    schema, dot, rest = name.partition(".")
    return TableName(schema, rest) if dot and connection.has_schemas else TableName("", name)


def _spelt_as(name: str, present: list[str]) -> str:
    """Return the table's own spelling of a column, which may differ in letter case."""
    alike = (other for other in present if other.lower() == name.lower())
    return name if name in present else next(alike, name)
