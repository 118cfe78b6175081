"""Prediction in a fresh process, where neither scikit-learn nor numba has been loaded."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skewless as sk

MODELS = Path(__file__).parents[1] / "models"
#: Between them, these and the saved formats have every kind of predictor.
METHODS = ["plain", "boosting", "auto", "mlknn", "hellinger", "liiml", "ecc", "clr", "rakel"]

PREDICT = """
import json, sys

absent, commands = json.loads(sys.argv[1])
sys.modules.update(dict.fromkeys(absent))

from skewless.cli.app import main

for command in commands:
    try:
        main(command)
    except SystemExit as stop:
        assert not stop.code, command
print(*[name for name in ("sklearn", "numba") if sys.modules.get(name)])
"""

SERVE = """
import sys
import pandas as pd
import skewless as sk

model = sk.load(sys.argv[1])
row = pd.read_csv(sys.argv[2]).iloc[0].to_dict()
for calls in range(1, 100):
    model.predict(row)
    if "numba" in sys.modules:
        break
print(calls)
"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def predict_apart(jobs, folder, *, absent=(), flags=()):
    """Return the output for each model and its rows, and which heavy libraries were loaded."""
    outputs = [folder / f"predicted-{number}.csv" for number in range(len(jobs))]
    commands = [
        ["predict", str(model), str(rows), "--scores", *flags, "-o", str(output)]
        for (model, rows), output in zip(jobs, outputs, strict=True)
    ]
    loaded = python(PREDICT, json.dumps([absent, commands])).split()
    return [pd.read_csv(output) for output in outputs], loaded


def assert_same_scores(predicted, expected):
    names = [name for name in predicted if name.endswith("_score")]
    assert names
    assert_allclose(predicted[names], expected[names], atol=1e-9)


@pytest.mark.slow
def test_a_few_rows_load_neither_library_and_get_the_usual_scores(frame, tmp_path):
    frame.head(100).to_csv(rows := tmp_path / "rows.csv", index=False)
    data = sk.read(frame.tail(200), labels="faults")
    jobs = [(model, model.with_suffix(".csv")) for model in sorted(MODELS.glob("*.skw"))]
    expected = [pd.read_csv(recorded) for _, recorded in jobs]
    for method in METHODS:
        model = sk.train(data, method)
        model.save(tmp_path / f"{method}.skw")
        jobs.append((tmp_path / f"{method}.skw", rows))
        expected.append(model.predict(rows, scores=True))
    predicted, loaded = predict_apart(jobs, tmp_path)
    assert loaded == []
    for table, usual in zip(predicted, expected, strict=True):
        assert_same_scores(table, usual)


@pytest.mark.slow
@pytest.mark.parametrize(("copies", "flags"), [(100, []), (1, ["--why", "1"])])
def test_many_rows_and_reasons_work_with_both_libraries_absent(tmp_path, copies, flags):
    recorded = pd.concat([pd.read_csv(MODELS / "format-3.csv")] * copies)
    recorded.to_csv(tmp_path / "rows.csv", index=False)
    jobs = [(MODELS / "format-3.skw", tmp_path / "rows.csv")]
    (predicted,), _ = predict_apart(jobs, tmp_path, absent=["sklearn", "numba"], flags=flags)
    assert_same_scores(predicted, recorded)


@pytest.mark.slow
def test_a_server_soon_turns_to_the_kernels():
    assert 1 < int(python(SERVE, MODELS / "format-2.skw", MODELS / "format-2.csv")) <= 20
