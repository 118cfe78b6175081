import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import skewless as sk
from skewless.core import limits
from skewless.io.databases import duckdb, sqlite
from skewless.io.formats.file import Hints
from skewless.io.formats.registry import read_chunks
from skewless.io.loading import load_table, paths_of
from skewless.table.options import ReadOptions


def cells(source, **options):
    return load_table(source, ReadOptions(**options), Hints()).table.frame()


def test_a_table_and_a_query_read_as_the_frame_does(base, machines):
    base.fill("machines", machines)
    expected = sk.read(machines, "faults")
    only = sk.read(base.address, "faults")
    base.sql("CREATE TABLE other (x int)", "CREATE VIEW seen AS SELECT * FROM machines")
    for data in (
        only,
        sk.read(base.address, "faults", table="MACHINES"),
        sk.read(base.address, "faults", query="SELECT * FROM machines -- all of them"),
        sk.read(f"{base.address}#seen", "faults"),
        sk.read(f"{base.address}#with m as (select * from machines) select * from m;", "faults"),
    ):
        assert data.kinds == expected.kinds
        pd.testing.assert_frame_equal(data.X, expected.X)
        pd.testing.assert_frame_equal(data.Y, expected.Y)


#: The type, a value in SQL, and the cell that it becomes.
SHARED_TYPES = [
    ("numeric(8, 3)", "1.250", 1.25),
    ("numeric(18, 0)", "123456789012345678", 123456789012345678),
    ("numeric(30, 0)", "'123456789012345678901234567891'", "123456789012345678901234567891"),
    ("bigint", "9007199254740993", 9007199254740993),
    ("boolean", "false", False),
    ("timestamptz", "'2024-03-01 02:00+02'", pd.Timestamp("2024-03-01", tz="UTC")),
    ("timestamp", "'9999-12-31 23:59:59'", pd.Timestamp("9999-12-31 23:59:59")),
    ("date", "'2024-02-29'", pd.Timestamp("2024-02-29")),
    ("interval", "'1 day 90 seconds'", 86_490),
    ("uuid", f"'{(KEY := '00112233-4455-6677-8899-aabbccddeeff')}'", KEY),
    ("mood", "'glad'", "glad"),
    ("mood[]", "ARRAY['glad', 'sad']", ["glad", "sad"]),
    ("uuid[]", f"ARRAY['{KEY}']", [KEY]),
    ("int[]", "ARRAY[1, 2]", [1, 2]),
    ("numeric(4, 2)[]", "ARRAY[0.35, 2.5]", [0.35, 2.5]),
    ("json", """'{"a": {"b": [1]}}'""", {"a": {"b": [1]}}),
]
POSTGRESQL_TYPES = [
    ("numeric", "0.1", 0.1),
    ("numeric", "12345678901234567891", "12345678901234567891"),
    ("money", "1.5", 1.5),
    ("jsonb", """'["a"]'""", ["a"]),
    ("inet", "'10.1.2.3'", "10.1.2.3"),
    ("int4range", "'[1,3)'", "[1,3)"),
    ("point", "'(1,2)'", "(1,2)"),
    ("pair", "ROW(1, 'a')", {"x": 1, "y": "a"}),
]


@pytest.mark.parametrize("name", ["pg", "duck"])
def test_the_types_of_the_database_are_kept(name, request):
    base = request.getfixturevalue(name)
    cases = SHARED_TYPES + (POSTGRESQL_TYPES if name == "pg" else [])
    base.sql(
        "CREATE TYPE mood AS ENUM ('sad', 'glad')",
        *(["CREATE TYPE pair AS (x int, y text)"] if name == "pg" else []),
        f"CREATE TABLE t ({', '.join(f'c{at} {case[0]}' for at, case in enumerate(cases))})",
        f"INSERT INTO t VALUES ({', '.join(f'({value})::{kind}' for kind, value, _ in cases)})",
        "INSERT INTO t (c0) VALUES (NULL)",
    )
    frame = cells(base.address)
    for (kind, _, expected), (_, column) in zip(cases, frame.items(), strict=True):
        found = column[0].tolist() if isinstance(column[0], np.ndarray) else column[0]
        assert found == expected, kind
        assert pd.isna(column[1]), kind
    endless = "SELECT 'infinity'::date AS a, '-infinity'::timestamptz AS b, NULL AS c"
    assert cells(base.address, query=endless).isna().all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pg", "duck"])
def test_a_model_learns_from_each_type_and_predicts_one_row_alike(name, request):
    base = request.getfixturevalue(name)
    base.sql(
        """CREATE TABLE t AS SELECT gen_random_uuid() AS id, (g / 7.0)::numeric(8, 3) AS price,
        NULLIF(g % 3, 2) = 1 AS paid, ARRAY[g / 9.0, 0.5] AS place, ARRAY['w' || g % 2] AS words,
        ('{"size": ' || g % 5 || '}')::json AS more, date '2024-01-01' + (g * 7 % 50)::int AS due,
        g % 5 = 0 AS late FROM generate_series(1, 100) AS s (g)"""
    )
    data = sk.read(base.address, "late")
    assert data.id_columns == ["id"]
    assert data.kinds["due"] == "date"
    assert {"price", "paid", "place[0]", "words=w1", "more.size"} < set(data.feature_names)
    model = sk.train(data, "plain", split="random")
    scores = model.predict_scores(base.address)
    assert scores["late"].corr(data.Y["late"]) > 0.6
    one = model.predict_scores(base.address, query="SELECT * FROM t WHERE paid IS NULL LIMIT 1")
    assert one.iloc[0, 0] == pytest.approx(scores.iloc[1, 0])


def test_many_rows_come_in_chunks_that_add_up(base, monkeypatch):
    for module in (duckdb, sqlite):
        monkeypatch.setattr(module, "CHUNK_CELLS", 3000)
    # PostgreSQL's chunks are of 16 MB.
    padding = "repeat('x', 10000)" if base.engine == "postgresql" else "'x'"
    query = f"""WITH RECURSIVE s (g) AS (SELECT 1 UNION ALL SELECT g + 1 FROM s WHERE g < 4000)
        SELECT g, CASE WHEN g > 3990 THEN g + 0.5 END AS late, {padding} AS pad FROM s ORDER BY g"""
    base.sql("CREATE TABLE t (x int)")
    chunks = list(read_chunks(*paths_of(base.address), ReadOptions(query=query), Hints()))
    assert len(chunks) > 2
    assert [raw.share_read == 1 for raw in chunks] == [False] * (len(chunks) - 1) + [True]
    assert {raw.table.column("late").dtype for raw in chunks} == {np.dtype(float)}
    assert chunks[-1].place(0).number == chunks[-1].table.column("g")[0]
    whole = cells(base.address, query=query)
    assert whole["g"].tolist() == list(range(1, 4001))
    assert whole["late"].count() == 10
    monkeypatch.setattr(limits, "ROWS", 2000)
    with pytest.raises(sk.InputError, match="more than the limit of 2,000"):
        cells(base.address, query=query)


def test_a_large_query_is_sampled_and_never_read_whole(base, monkeypatch):
    for module in (duckdb, sqlite):
        monkeypatch.setattr(module, "CHUNK_CELLS", 2000)
    monkeypatch.setattr("skewless.data.large.KEPT_ROWS", (500, 500))
    monkeypatch.delattr("skewless.io.formats.registry.read_database")
    base.fill("t", pd.DataFrame({"x": np.arange(5000) % 100}))
    query = "SELECT x, x = 99 AS y FROM t"
    data = sk.read(base.address, "y", query=query, rows_needed="auto")
    assert len(data) < 2500
    assert (data.origin.whole_rows, data.Y["y"].sum()) == (5000, 50)


def test_reading_changes_nothing(base, tmp_path):
    base.sql("CREATE TABLE t (x int)", "INSERT INTO t VALUES (1)")
    queries = [
        "DELETE FROM t",
        "DELETE FROM t RETURNING x",
        "SELECT * FROM t; DROP TABLE t",
        "SELECT 1 AS x) AS a; COMMIT; DROP TABLE t; SELECT * FROM (SELECT 1 AS x",
        f"SELECT 1 AS x) AS a; COPY t TO '{tmp_path}/copy.csv'; SELECT * FROM (SELECT 1 AS x",
        "WITH gone AS (DELETE FROM t RETURNING x) SELECT * FROM gone",
    ]
    if base.engine == "postgresql":
        base.sql("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING x'")
        queries.append("SELECT wipe()")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for query in queries:
        with pytest.raises(sk.InputError):
            cells(base.address, query=query)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert base.sql("SELECT * FROM t") == [(1,)]


def test_a_duckdb_view_reaches_no_other_file(duck, file):
    duck.sql(f"CREATE VIEW v AS SELECT * FROM '{file('private.csv', 'x,y' + chr(10) + '1,2')}'")
    with pytest.raises(sk.InputError, match="holds 'v'"):
        cells(duck.address)
    with pytest.raises(sk.InputError, match="disabled by configuration"):
        cells(duck.address, table="v")


def test_a_name_is_only_a_name(base):
    base.sql('CREATE TABLE "a"";b.c --" ("x ""y" int)', 'INSERT INTO "a"";b.c --" VALUES (1)')
    assert cells(base.address, table='a";b.c --').to_dict("list") == {'x "y': [1]}
    if base.engine != "sqlite":
        base.sql("CREATE SCHEMA sales", "CREATE TABLE sales.t AS SELECT 2 AS x")
        assert cells(f"{base.address}#sales.t")["x"].tolist() == [2]


def test_mistakes_are_named(base, run):
    base.sql("CREATE TABLE orders (x int, y int)", "CREATE TABLE users (x int)")
    for words, flags in {
        "holds 'orders', 'users'; add #NAME": [],
        "order: There is no such table; did you mean 'orders'?": ["--table", "order"],
        "orders: It has no rows": ["--table", "orders"],
        "nope": ["--query", "SELECT nope FROM orders"],
        "Give --table or --query, but not both": ["--table", "orders", "--query", "SELECT 1"],
        "--sheet has no effect": ["--query", "SELECT 1 AS x, 1 AS y", "--sheet", "a"],
    }.items():
        error = run("profile", base.address, "--labels", "y", *flags, code=2).err
        assert words in error
        assert error.count("\n") == 1


def test_a_fault_in_a_late_row_is_no_end_of_the_table(pg):
    query = "SELECT 1 / (3000 - g), repeat('x', 10000) FROM generate_series(1, 4000) AS g"
    with pytest.raises(sk.InputError, match=r"PostgreSQL says: division by zero\.$"):
        cells(pg.address, query=query)


def test_table_needs_a_database(file, run, tmp_path):
    path = file("t.csv", "x,y\n1,0\n2,1\n")
    assert "--table has no effect on t.csv" in run("profile", path, "--table", "t", code=2).err
    assert "No such file" in run("profile", f"{tmp_path}/absent.db#t", code=2).err
    assert list(tmp_path.iterdir()) == [path]
    assert "--history DATABASE#NAME" in run("serve", "m.skw", "--table", "t", code=2).err


@pytest.mark.slow
def test_other_tables_are_named_after_a_hash(base, run, tmp_path):
    events = sk.make_sample(600, events=True).astype({"at": str}).reset_index(names="key")
    base.fill("past", events[:500].drop(columns="fraud"))
    base.fill("answers", events[["key", "fraud"]])
    base.fill("today", events[500:].drop(columns="fraud"))
    base.fill(
        "fixes", events[:1].assign(row=1, label="fraud", given=0, suggested=1).drop(columns="fraud")
    )
    reading = {"time_column": "at", "entity": "card", "drop": "key"}
    data = sk.read(
        base.address,
        "fraud",
        table="past",
        join=f"{base.address}#answers",
        on="key",
        corrections=f"{base.address}#SELECT * FROM fixes",
        **reading,
    )
    assert data.Y["fraud"].tolist() == [1, *events["fraud"][1:500]]
    model = sk.train(data, "plain")
    model.save(path := tmp_path / "model.skw")
    history = ("--history", f"{base.address}#past")
    out = tmp_path / "out.parquet"
    run("predict", path, base.address, "--table", "today", *history, "--scores", "-o", out)
    expected = model.predict_scores(events[500:], history=events[:500])
    np.testing.assert_allclose(pd.read_parquet(out)["fraud_score"], expected["fraud"])


@pytest.mark.slow
def test_a_suggested_command_reads_the_same_rows(lite, machines, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lite.fill("machines", machines)
    query = "SELECT * -- no more\nFROM machines\nLIMIT 150"
    flags = ("--labels", "faults", "--methods", "plain", "--folds", "2")
    printed = run("compare", "shop.db", "--query", query, *flags).out
    (command,) = [line for line in printed.splitlines() if "skewless train" in line]
    run(*shlex.split(command)[1:])
    made = json.loads(run("info", "model.skw", "--json").out)["provenance"]
    assert (made["rows"], made["files"]) == (150, ["shop.db#SELECT * FROM machines LIMIT 150"])


def test_no_database_is_opened_because_a_model_names_it(base, machines, tmp_path, monkeypatch):
    base.fill("machines", machines[:150])
    sk.train(sk.read(f"{base.address}#machines", "faults"), "plain").save(tmp_path / "m.skw")
    monkeypatch.delattr("skewless.io.databases.reading.connected")
    batch = sk.suggest(sk.load(tmp_path / "m.skw"), machines[150:].drop(columns="faults"), 5)
    assert f"{Path(base.address).name}#machines" in batch.next_command("batch.csv")


class Stream:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


@pytest.mark.parametrize("kind", ["object", "reader", "relation"])
def test_any_arrow_stream_is_a_table(kind, machines, model):
    table = pa.Table.from_pandas(machines)
    make = {
        "object": lambda: Stream(table),
        "reader": lambda: table.to_reader(50),
        "relation": lambda: pytest.importorskip("duckdb").from_arrow(table),
    }[kind]
    pd.testing.assert_frame_equal(sk.read(make(), "faults").X, sk.read(machines, "faults").X)
    pd.testing.assert_frame_equal(model.predict_scores(make()), model.predict_scores(machines))
    assert model.predict(make()).equals(model.predict(machines))


def test_a_row_may_start_with_a_url(machines, model):
    row = ["https://example.org", *machines.iloc[0, 2:-1]]
    with pytest.warns(sk.InputWarning, match="does not know"):
        assert len(model.predict(row)) == 1
