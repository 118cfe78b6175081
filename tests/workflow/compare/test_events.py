"""Comparisons on tables with time and entities."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from splitting import event_tables

import skewless as sk

QUICK = {"methods": ["plain", "class-weight"], "folds": 3}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sensor():
    return event_tables.sensor(np.random.default_rng(0), 1200)


def test_entities_are_found_and_kept_whole_unless_the_user_shuffles():
    data = sk.read(event_tables.patients(np.random.default_rng(0)), "y")
    how = {"methods": ["plain"], "classifier": "cart", "metric": "macro_auc", "predictions": True}
    result = sk.compare(data, **how)
    shuffled = sk.compare(data, split="random", **how)
    assert (result.predictions.groupby("who")["fold"].nunique() == 1).all()
    assert result.means().iloc[0, 0] < 0.7 < shuffled.means().iloc[0, 0]
    assert result.verdict.unlearnt == ["y"]
    assert "Rows are not independent" in sk.Report(result).to_markdown()
    assert "split='random'" in shuffled.verdict.command


def test_a_time_column_means_the_same_in_read_and_in_compare(sensor):
    in_read = sk.compare(sk.read(sensor, "y", time_column="when"), **QUICK)
    in_compare = sk.compare(sk.read(sensor, "y"), time_column="when", **QUICK)
    pd.testing.assert_frame_equal(in_read.to_frame(), in_compare.to_frame())


def test_a_label_delay_leaves_a_gap_and_periods_add_up(sensor):
    data = sk.read(sensor, "y", time_column="when", label_delay="2d")
    result = sk.compare(data, **QUICK)
    assert result.folds["train_rows"].unique().tolist() == [300 - 48, 600 - 48, 900 - 48]
    periods = result.periods[result.periods["method"] == result.verdict.best]
    counts = ["rows", "positives", "flagged", "true_positives"]
    assert periods[counts].sum().tolist() == result.verdict.labels[counts].sum().tolist()
    page = sk.Report(result).to_markdown()
    assert "period by period" in page
    assert "folds=6" in page
    assert "repeats" not in page
    assert len(sk.compare(data, ["plain"], folds=2, repeats=2).folds) == 4


@pytest.mark.slow
def test_recurring_entities_get_both_figures():
    data = sk.read(event_tables.payments(np.random.default_rng(0)), "y")
    result = sk.compare(data, ["class-weight"], folds=3)
    assert result.seen_folds["macro_pr_auc"].mean() > result.folds["macro_pr_auc"].mean() + 0.1
    assert result.split.also_tested_on in sk.Report(result).to_markdown()


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    ["", "--time-column when --label-delay 5d", "--groups who --split entity", "--split random"],
)
def test_the_command_gives_the_model_that_was_scored(run, flags):
    table = event_tables.machines(np.random.default_rng(0), 20, 60)
    is_early = table["when"] < event_tables.dates(45)
    table[is_early].to_csv("past.csv", index=False)
    table[~is_early].to_csv("later.csv", index=False)
    how = f"compare past.csv --labels y --methods boosting --test later.csv -o scored.csv {flags}"
    result = json.loads(run(*how.split(), "--json").out)
    verdict, trial = result["verdict"], result["history"].get("past")
    assert all(word in verdict["command"] for word in flags.split())
    run(*shlex.split(verdict["command"])[1:])
    model = sk.load("model.skw")
    if trial and trial["helps"]:
        measures = sk.evaluate(model, "later.csv", history="past.csv").scores
        assert measures["macro_pr_auc"] == pytest.approx(trial["with_history"]["macro_pr_auc"])
        assert measures["macro_f1"] == pytest.approx(trial["with_history"]["tuned_macro_f1"])
        run(*shlex.split(verdict["command"].replace("--entity who", ""))[1:])
        model = sk.load("model.skw")
    scored = pd.read_csv("scored.csv")["y_score"]
    np.testing.assert_allclose(model.predict_scores("later.csv")["y"], scored, atol=1e-9)
    assert model.predict("later.csv")["y"].sum() == verdict["labels"][0]["flagged"]


@pytest.mark.parametrize("is_file", [False, True])
def test_the_command_keeps_what_was_given_to_compare_alone(sensor, is_file, run):
    sensor.assign(part=np.arange(len(sensor)) % 2).to_csv("sensor.csv", index=False)
    data = sk.read("sensor.csv" if is_file else pd.read_csv("sensor.csv"), "y")
    result = sk.compare(data, ["plain"], time_column="when", fold_column="part")
    if is_file:
        run(*shlex.split(result.verdict.command)[1:])
        assert "--time-column when" in result.verdict.command
    else:
        exec(result.verdict.command, {"sk": sk, "data": data})
    model = sk.load("model.skw")
    assert model.split["time_column"] == "when"
    assert "part" not in model.feature_names


def test_the_cache_tells_inner_splits_apart(sensor):
    def resumed(**reading):
        data = sk.read(sensor[:900], "y", time_column="when", **reading)
        notes = sk.compare(data, ["plain"], test=sensor[900:], cache="kept").notes
        return any(note.startswith("Took") for note in notes)

    assert [resumed(), resumed(), resumed(label_delay="1d")] == [False, True, False]


def test_random_halves_refuse_a_time_column(sensor):
    with pytest.raises(sk.InputError, match="train on the future"):
        sk.compare(sk.read(sensor, "y", time_column="when"), half_splits=True)
