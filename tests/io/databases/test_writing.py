import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skewless as sk
from skewless.io.databases import duckdb, sqlite
from skewless.io.output.tables import check_table_output, open_table


def write(output, *frames, if_exists="fail"):
    with open_table(check_table_output(output, (), if_exists), if_exists) as writer:
        for frame in frames:
            writer.add(writer.settle(pd.DataFrame(frame)))


@pytest.mark.slow
def test_predict_writes_beside_what_it_reads(base, machines, model, model_file, run, monkeypatch):
    for module in (duckdb, sqlite):
        monkeypatch.setattr(module, "CHUNK_CELLS", 600)
    base.fill("machines", machines)
    expected = model.predict(machines, ids=True, scores=True).values.tolist()
    command = ("predict", model_file, base.address, "--table", "machines", "--scores", "-o")

    def stored():
        return list(map(list, base.sql("SELECT * FROM alerts")))

    printed = run(*command, f"{base.address}#alerts", "--json")
    assert json.loads(printed.out)["rows"] == 200
    assert stored() == [pytest.approx(row) for row in expected]
    first = stored()
    assert "--if-exists replace or" in run(*command, f"{base.address}#Alerts", code=2).err
    assert stored() == first
    run(*command, f"{base.address}#alerts", "--if-exists", "append")
    assert stored() == first + first
    run(*command, f"{base.address}#alerts", "--if-exists", "replace")
    assert stored() == first
    refused = run(*command, f"{base.address}#MACHINES", "--if-exists", "replace", code=2)
    assert "would change an input" in refused.err
    assert "after a #" in run(*command, f"{base.address}#", code=2).err


def test_names_and_values_are_never_sql(base):
    base.sql("CREATE TABLE t (x int)")
    name = 'a"); DROP TABLE t; -- $1 ?'
    frame = {name: ["'); DROP TABLE t; --", "=1+1", "é\\N", None]}
    write(f"{base.address}#{name}", frame)
    write(f"{base.address}#{name}", frame, if_exists="append")
    quoted = name.replace('"', '""')
    assert base.sql(f'SELECT "{quoted}" FROM "{quoted}"') == [(one,) for one in frame[name]] * 2
    assert base.sql("SELECT * FROM t") == []


@pytest.mark.parametrize("if_exists", ["replace", "append"])
def test_a_write_that_fails_leaves_the_table_as_it_was(base, if_exists):
    base.sql("CREATE TABLE t (x int CHECK (x < 5))", "INSERT INTO t VALUES (1)")
    with pytest.raises(sk.InputError, match=r"(?i)^t: .* says: .*check constraint"):
        write(f"{base.address}#t", {"x": [2, 3]}, {"x": [4, 5]}, if_exists=if_exists)
    assert base.sql("SELECT * FROM t") == [(1,)]


def test_strict_writes_nothing(base, machines, model):
    base.sql("CREATE TABLE t (x int)", "INSERT INTO t VALUES (1)")
    drifted = machines.assign(temperature=machines["temperature"] * 100)
    with warnings.catch_warnings(action="error"), pytest.raises(sk.InputWarning):
        sk.predict_file(model, drifted, f"{base.address}#t", if_exists="replace")
    assert base.sql("SELECT * FROM t") == [(1,)]


def test_columns_go_by_name_and_replacing_keeps_views(base):
    base.sql("CREATE TABLE t (b int, note text DEFAULT 'new', a int)")
    base.sql("CREATE VIEW v AS SELECT * FROM t")
    write(f"{base.address}#t", {"A": [1], "b": [2]}, if_exists="replace")
    assert base.sql("SELECT * FROM v") == [(2, "new", 1)]
    with pytest.raises(sk.InputError, match="no column 'c'"):
        write(f"{base.address}#t", {"c": [3]}, if_exists="append")
    with pytest.raises(sk.InputError, match="is a view"):
        write(f"{base.address}#v", {"c": [3]}, if_exists="replace")
    base.sql("DROP VIEW v")
    write(f"{base.address}#t", {"c": [3]}, if_exists="replace")
    assert base.sql("SELECT * FROM t") == [(3,)]


def test_postgresql_converts_to_its_own_types_and_cuts_nothing(pg):
    pg.sql("CREATE SCHEMA s", "CREATE TABLE s.t (id uuid, flag bool, at timestamptz, c char(2))")
    key = "00112233-4455-6677-8899-aabbccddeeff"
    row = {"id": [key], "flag": np.int8([1]), "at": pd.to_datetime(["2024-01-01 09:00+09:00"])}
    write(f"{pg.address}#s.t", row | {"c": ["ab"]}, if_exists="append")
    found = pg.sql("SELECT id::text, flag, at = '2024-01-01 00:00Z', c FROM s.t")
    assert found == [(key, True, True, "ab")]
    with pytest.raises(sk.InputError, match="too long"):
        write(f"{pg.address}#s.t", row | {"c": ["abc"]}, if_exists="append")
    with pytest.raises(sk.InputError, match="63 bytes"):
        write(f"{pg.address}#s.u", {"x" * 64: [1]})


def test_a_key_is_not_rounded_to_fit_earlier_rows(lite):
    with pytest.raises(sk.InputError, match="too long"):
        write(f"{lite.address}#t", {"key": [1.0]}, {"key": ["12345678901234567891"]})
    assert not Path(lite.address).exists()


def test_a_new_database_holds_what_was_written(base, frame, run):
    run("sample", "--rows", 300, "-o", f"{base.address}#machines")
    stored, expected = sk.read(base.address, "faults"), sk.read(frame, "faults")
    pd.testing.assert_frame_equal(stored.X, expected.X)
    pd.testing.assert_frame_equal(stored.Y, expected.Y)


def test_no_other_file_becomes_a_database(file, model_file, run):
    other = file("notes.db", "not a database")
    assert "not a database of SQLite" in run("sample", "-o", f"{other}#t", code=2).err
    flags = ("-o", other.with_suffix(".csv"), "--if-exists", "append")
    assert "--if-exists has no effect" in run("predict", model_file, other, *flags, code=2).err
    assert other.read_text() == "not a database"
