import json
import subprocess
import sys

import pandas as pd
import pytest
from typer.main import get_command

import skewless as sk
from skewless.cli.app import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, frame):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("s.csv", index=False)


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "skewless", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "compare" in done.stdout
    assert not [name for name in ("numba", "sklearn", "pandas", "numpy") if name in done.stderr]


@pytest.mark.slow
def test_compare(run):
    printed = run("compare", "s.csv", "--labels", "faults", "--folds", 3, "-o", "scores.csv")
    assert "Best macro-F1:" in printed.out
    assert "IDs, left out: 'id'" in printed.err
    assert len(pd.read_csv("scores.csv")) == 7 * 300


@pytest.mark.slow
def test_compare_json_with_two_files_and_one_label(run):
    how = "--labels faults --methods plain --min-positives 30 --half-splits --repeats 1 --json"
    results = strict(run("compare", "s.csv", "s.csv", *how.split()).out)["results"]
    assert {row["dataset"] for row in results} == {"s", "s (2)"}
    assert [row["mean"] for row in results if row["metric"] == "ranking_loss"] == [None, None]


@pytest.mark.slow
def test_profile_select_and_resample(run, frame):
    found = strict(run("profile", "s.csv", "--labels", "faults", "--ids", "hours", "--json").out)
    assert (found["rows"], found["features"], found["labels"][0]["positives"]) == (300, 7, 15)
    assert "SCUMBLE" in run("profile", "s.csv", "--labels", "faults").out
    how = "s.csv --labels faults --keep auto --resamples 2 --filter-weights critic -o small.parquet"
    assert "Stability" in run("select", *how.split()).out
    kept = strict(run("select", *how.split(), "--json").out)["kept"]
    assert set(pd.read_parquet("small.parquet")) == {"id", "faults", *kept}
    run("resample", "s.csv", "--labels", "faults", "-o", "marked.csv")
    assert pd.read_csv("marked.csv").columns[len(frame.columns)] == "keep_leak"


@pytest.mark.slow
def test_from_a_sample_to_predictions(run):
    run("sample", "-o", "new.xlsx", "--seed", 1, "--rows", 200)
    printed = run(
        "train",
        "s.csv",
        "--labels",
        "faults",
        "--drop",
        "id",
        "--policy",
        "precision>=1",
        "-o",
        "m.skw",
    )
    assert "Cannot reach precision>=1" in printed.out
    assert strict(run("evaluate", "m.skw", "new.xlsx", "--json").out)["scores"]["macro_auc"] > 0.8
    assert "misalignment" in run("evaluate", "m.skw", "new.xlsx").out
    run("predict", "m.skw", "new.xlsx", "-o", "out.csv")
    assert list(pd.read_csv("out.csv")) == ["id", "leak", "misalignment", "overheating", "wear"]


def test_names_are_shown_as_typed_but_control_codes_are_not_obeyed(run, frame):
    frame["faults"] = (
        frame["faults"].str.replace("leak", "[red]漏:smile:").str.replace("wear", "\x1b[2J")
    )
    frame.to_csv("s.csv", index=False)
    printed = run("profile", "s.csv", "--labels", "faults").out
    assert "[red]漏:smile:" in printed
    assert r"\x1b[2J" in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare nowhere.csv", "nowhere.csv: No such file"),
        ("compare s.csv", "look like labels"),
        ("compare s.csv --labels fault", "did you mean 'faults'"),
        ("compare s.csv --labels faults --methods nanum-50", "did you mean 'nanuml-50'"),
        ("compare s.csv --labels faults --folds 1", "--folds must be a whole number from 2"),
        ("compare s.csv --labels faults --policy f2", "--policy must be f1"),
        ("compare s.csv --labels faults --policy leek:off", "did you mean 'leak'"),
        ("train s.csv --labels faults --confidence 0.9 -o m.skw", "--confidence needs a bound"),
        ("train s.csv s.csv --labels faults -o m.skw", "--stack"),
        ("compare s.csv --labels faults --keep lots", "a share such as"),
        ("compare s.csv --labels faults --paper --test s.csv", "Choose one"),
        ("compare s.csv --folds many", "--folds"),
        ("select s.csv --labels faults -o s.csv", "would replace an input"),
        ("select s.csv --labels faults -o out.doc", "must end in"),
        ("train s.csv --labels faults -o no/m.skw", "does not exist"),
        ("train s.csv --labels site --policy recall>=0.5 -o m.skw", "several classes"),
        ("resample s.csv --labels faults --method plain -o out.csv", "removes no rows"),
        ("evaluate s.csv s.csv", "not a Skewless model"),
    ],
)
def test_a_mistake_gets_one_sentence(run, line, message):
    printed = run(*line.split(), code=2)
    assert message in printed.err.splitlines()[-1]
    assert printed.out == ""


def test_any_other_error_is_reported_as_our_bug(run, monkeypatch):
    monkeypatch.setattr(sk, "make_sample", lambda *_: int("x"))
    printed = run("sample", "-o", "x.csv", code=1)
    assert "bug in Skewless" in printed.err
    assert "Traceback" not in printed.err
    assert "Traceback" in run("sample", "-o", "x.csv", "--debug", code=1).err


@pytest.mark.slow
def test_train_retune_and_info(run):
    how = "s.csv --labels faults --method plain -o m.skw"
    assert "alerts per 1,000 rows" in run("train", *how.split()).out
    run("retune", "m.skw", "--policy", "Leak:off", "--policy", "recall>=0.9", "-o", "new.skw")
    run("predict", "new.skw", "s.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv")["leak"].sum() == 0
    about = strict(run("info", "new.skw", "--json").out)
    assert about["threshold"] == ["recall>=0.9", "Leak:off"]
    assert about["provenance"]["rows"] == 300
    assert min(label["recall"] for label in about["labels"][1:]) >= 0.8  # cross-fitted
    assert about["provenance"]["data_sha256"] in run("info", "new.skw").out
    assert "replace an input" in run("retune", "m.skw", "--policy", "f1", "-o", "m.skw", code=2).err


def test_every_flag_is_in_lower_case():
    """Typer 0.27 spells a flag as its metavar, where the two are the same word."""
    for command in get_command(app).commands.values():
        flags = [flag for one in command.params for flag in one.opts if flag.startswith("--")]
        assert flags == [flag.lower() for flag in flags]


@pytest.mark.parametrize(
    "line",
    [
        "profile",
        "compare --methods plain --folds 2",
        "train --method plain -o m.skw",
        "select --keep 2",
        pytest.param("audit", marks=pytest.mark.slow),
    ],
)
def test_every_command_that_learns_takes_the_time_flags(run, frame, line):
    frame["day"] = pd.date_range("2024-01-01", periods=len(frame))
    frame.drop(columns="remark").to_csv("events.csv", index=False)
    words = [*line.split(), "events.csv", "--labels", "faults", "--time-column", "day"]
    assert "'day'" in run(*words).out
    assert "not independent" not in run(*words, "--split", "random").out
    if line != "audit":  # it scores every row, so its folds do not go forward
        assert "7 days" in run(*words, "--label-delay", "7d").out


@pytest.mark.parametrize("line", ["train nowhere.csv", "retune nowhere.skw --policy f1"])
def test_a_model_never_replaces_another_kind_of_file(run, tmp_path, line):
    before = (tmp_path / "s.csv").read_bytes()
    # The input is missing, so this error shows that the check comes before any work.
    assert "is not a model" in run(*line.split(), "-o", "s.csv", code=2).err
    assert (tmp_path / "s.csv").read_bytes() == before


@pytest.mark.slow
def test_evaluate_is_told_what_a_blank_label_means(run, frame):
    frame["leak"] = frame.pop("faults").str.contains("leak").astype(int)
    frame[:200].to_csv("old.csv", index=False)
    new = frame[200:].assign(leak=lambda rows: rows["leak"].mask(rows.index < 210))
    new.to_csv("new.csv", index=False)
    run("train", "old.csv", "--labels", "leak", "--method", "plain", "-o", "m.skw")
    for meaning, rows in (("no", 100), ("unknown", 90)):
        printed = run("evaluate", "m.skw", "new.csv", "--blank-labels", meaning, "--json")
        assert strict(printed.out)["labels"][0]["rows"] == rows


def test_a_date_format_is_passed_on(run, frame):
    frame["day"] = pd.date_range("2024-01-01", periods=len(frame)).strftime("%Y.d%j")
    frame.to_csv("s.csv", index=False)
    printed = run("profile", "s.csv", "--labels", "faults", "--date-format", "%Y.d%j")
    assert "dates: 'day'" in printed.err
