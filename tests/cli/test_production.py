"""`check`, `--strict`, and being stopped."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import skewless as sk


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, frame):
    monkeypatch.chdir(tmp_path)
    sk.train(sk.read(frame, labels="faults"), "plain").save("model.skw")
    frame.to_csv("usual.csv", index=False)
    frame.assign(hours=None).to_csv("odd.csv", index=False)
    frame.assign(hours=None).to_parquet("parts", partition_cols="site")


def names():
    return {path.name for path in Path().iterdir()} - {"model.skw", "usual.csv", "odd.csv", "parts"}


@pytest.mark.slow
def test_check(run):
    assert "No finding" in run("check", "model.skw", "usual.csv", "--strict").out
    assert "'hours' is blank in 100%" in run("check", "model.skw", "odd.csv").out
    printed = run(
        "check", "model.skw", "odd.csv", "--strict", "--json", "--report", "c.html", code=3
    )
    assert json.loads(printed.out)["findings"][0]["column"] == "hours"
    assert "is blank in 100%" in Path("c.html").read_text("utf-8")


@pytest.mark.slow
def test_predict_warns_and_still_writes(run):
    for _ in range(2):
        printed = run("predict", "model.skw", "odd.csv", "-o", "out.csv", "--json", "--jobs", 1)
        assert "Warning: 'hours' is blank" in printed.err
    assert json.loads(printed.out)["findings"][0]["kind"] == "gaps"
    assert len(pd.read_csv("out.csv")) == 300
    assert (
        "Warning" not in run("predict", "model.skw", "usual.csv", "-o", "out.csv", "--strict").err
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "output"),
    [("odd.csv", "out.csv"), ("odd.csv", "out.parquet"), ("odd.csv", "out.xlsx"), ("parts", "out")],
)
def test_strict_writes_no_predictions(run, data, output):
    printed = run("predict", "model.skw", data, "-o", output, "--strict", "--json", code=3)
    assert "'hours' is blank" in printed.err
    assert json.loads(printed.out)["findings"][0]["column"] == "hours"
    assert names() == set()


STOPPED_WHILE_WRITING = """
import os, pathlib, signal, sys
from skewless.cli.app import main

def stop(*_):
    print(len(list(pathlib.Path().rglob(".*.part"))), flush=True)
    signal.raise_signal(signal.SIGTERM)

os.fsync = stop
main(sys.argv[1:])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("data", "output"), [("usual.csv", "old.csv"), ("parts", "out")])
def test_sigterm_leaves_no_draft_and_spares_an_earlier_output(data, output):
    Path("old.csv").write_text("earlier")
    command = [sys.executable, "-c", STOPPED_WHILE_WRITING, "predict", "model.skw", data]
    done = subprocess.run([*command, "-o", output], capture_output=True, text=True)
    assert done.returncode == 128 + signal.SIGTERM, done.stderr
    assert int(done.stdout) > 0
    assert names() == {"old.csv"}
    assert Path("old.csv").read_text() == "earlier"
