import sqlite3
from contextlib import closing
from dataclasses import dataclass

import pytest

import skewless as sk


@dataclass
class Base:
    """A database, and a way into it that is not Skewless's."""

    engine: str
    address: str

    def sql(self, *commands):
        """Run commands, and return the rows of the last."""
        if self.engine == "postgresql":
            from adbc_driver_postgresql import dbapi

            connection = dbapi.connect(self.address, autocommit=True)
        elif self.engine == "duckdb":
            connection = pytest.importorskip("duckdb").connect(self.address)
        else:
            connection = sqlite3.connect(self.address, isolation_level=None)
        with closing(connection), closing(connection.cursor()) as cursor:
            for command in commands:
                cursor.execute(command)
            return cursor.fetchall() if command.startswith("SELECT") else None

    def fill(self, name, frame):
        """Make a table of text and numbers."""

        def literal(cell):
            if isinstance(cell, str):
                return "'{}'".format(cell.replace("'", "''"))
            return repr(cell) if cell == cell and cell is not None else "NULL"

        types = {"f": "double precision", "i": "bigint"}
        columns = ", ".join(f'"{n}" {types.get(t.kind, "text")}' for n, t in frame.dtypes.items())
        rows = ", ".join(f"({', '.join(map(literal, row))})" for row in frame.astype(object).values)
        self.sql(f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES {rows}")


@pytest.fixture
def pg(postgres_url):
    return Base("postgresql", postgres_url)


@pytest.fixture
def duck(tmp_path):
    pytest.importorskip("duckdb")
    return Base("duckdb", str(tmp_path / "shop.duckdb"))


@pytest.fixture
def lite(tmp_path):
    return Base("sqlite", str(tmp_path / "shop.db"))


@pytest.fixture(params=["pg", "duck", "lite"])
def base(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def machines():
    return sk.make_sample(200).drop(columns="remark")


@pytest.fixture(scope="session")
def model(machines):
    return sk.train(sk.read(machines, labels="faults"), "plain")


@pytest.fixture
def model_file(model, tmp_path):
    model.save(tmp_path / "model.skw")
    return tmp_path / "model.skw"
