"""An SQLite file that holds one table."""

import sqlite3
from contextlib import closing

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.io.formats.file import File
from skewless.table.cells import typed_frame
from skewless.table.raw import RawTable
from skewless.table.table import Table

_TABLES = """SELECT name FROM sqlite_master
    WHERE type = 'table' AND name NOT LIKE 'sqlite!_%' ESCAPE '!'
    AND sql NOT LIKE 'CREATE VIRTUAL%'"""


def read_sqlite(file: File) -> RawTable:
    """Read the table. The file is opened read-only, and its views and triggers are never run."""
    if file.is_packed:
        raise InputError("It is a compressed SQLite database; unpack it first.")
    limits.check_limit(file.size, limits.FILE_BYTES, "bytes")
    try:
        with closing(sqlite3.connect(f"{file.path.resolve().as_uri()}?mode=ro", uri=True)) as base:
            base.execute("PRAGMA trusted_schema = OFF")
            tables = [name for (name,) in base.execute(_TABLES)]
            if len(tables) != 1:
                raise InputError(
                    f"It is an SQLite database that must hold one table, but holds "
                    f"{listed(tables) or 'none'}; export the one that you want as CSV."
                )
            quoted = '"{}"'.format(tables[0].replace('"', '""'))
            (n_rows,) = base.execute(f"SELECT count(*) FROM {quoted}").fetchone()
            rows = base.execute(f"SELECT * FROM {quoted}")
            names = [column[0] for column in rows.description]
            limits.check_shape(n_rows, len(names))
            frame = typed_frame(rows.fetchall(), names)
    except sqlite3.Error as error:
        raise InputError(f"It is not a whole SQLite database ({error}).") from None
    return RawTable.numbered(Table.of(frame), file.path.name)
