import io
import sys

import pandas as pd
import pytest

import skewless as sk


@pytest.fixture
def pipe(monkeypatch):
    def pipe(content):
        content = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))

    return pipe


@pytest.mark.parametrize(
    "written",
    [
        lambda frame: frame.to_csv(index=False),
        lambda frame: frame.to_csv(index=False, sep=";", decimal=",").encode("utf-16"),
        lambda frame: frame.to_json(orient="records", lines=True),
        lambda frame: frame.to_parquet(),
    ],
)
def test_predict_pipes_what_it_would_write(written, pipe, machines, model_file, run, tmp_path):
    sk.write(machines, tmp_path / "in.csv")
    run("predict", model_file, tmp_path / "in.csv", "--scores", "-o", tmp_path / "out.csv")
    pipe(written(machines))
    printed = run("predict", model_file, "-", "--scores", "-o", "-")
    assert printed.out == (tmp_path / "out.csv").read_text()
    assert "Wrote 200 rows to standard output." in printed.err


def test_a_failure_prints_no_rows(pipe, machines, model_file, run):
    pipe(machines.to_csv(index=False) + "M9,south,hot,1,1,1,1,1,\n")
    printed = run("predict", model_file, "-", "-o", "-", code=2)
    assert "standard input, line 202" in printed.err
    assert printed.out == ""
    pipe(machines.assign(hours=machines["hours"] * 1000).to_csv(index=False))
    assert run("predict", model_file, "-", "-o", "-", "--strict", code=3).out == ""
    pipe("")
    assert "standard input: It " in run("predict", model_file, "-", "-o", "-", code=2).err
    assert "--json has no" in run("predict", model_file, "-", "-o", "-", "--json", code=2).err


@pytest.mark.slow
@pytest.mark.parametrize("command", [("select", "--keep", 2), ("resample", "--label", "leak")])
def test_only_the_table_goes_to_standard_output(command, pipe, machines, run, tmp_path):
    pipe(machines.to_csv(index=False))
    to_file = run(*command, "-", "--labels", "faults", "-o", tmp_path / "out.csv")
    piped = run(*command, "-", "--labels", "faults", "-o", "-")
    assert piped.out == (tmp_path / "out.csv").read_text()
    assert to_file.out in piped.err


def test_python_reads_standard_input_too(pipe, machines):
    pipe(machines.to_csv(index=False))
    pd.testing.assert_frame_equal(sk.read("-", "faults").X, sk.read(machines, "faults").X)
