import html
import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import skewless as sk
from skewless.stats.significance import corrected_t_test


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = sk.make_sample(500).assign(day=np.arange(500) // 3)
    for name, rows in {"a b": table[:200], "c": table[200:400], "test": table[400:]}.items():
        rows.to_csv(f"{name}.csv", index=False)


@pytest.mark.parametrize(
    "flags",
    [
        "--methods nanuml-50 --top-columns 5 --min-positives 22 --seed 4 --drop load,site",
        "--methods random-under --keep 2,4 --always-keep site --aggregator borda",
        "--methods plain --keep 50% --filters anova_f,relevance --filter-weights 1,2 "
        "--classifier cart",
        "--methods plain:C=0.1/10 --metric balanced_accuracy",
        "--methods class-weight --no-tune-thresholds --categories day",
        "--methods threshl --no-tune-thresholds",
        "--methods plain --policy leak:off --policy recall>=0.6 --confidence 0.8",
    ],
)
@pytest.mark.slow
def test_the_suggested_command_trains_what_was_scored(run, flags):
    how = [
        "a b.csv",
        "c.csv",
        "--stack",
        "--labels",
        "faults",
        "--test",
        "test.csv",
        *flags.split(),
    ]
    result = json.loads(run("compare", *how, "-o", "scored.csv", "--json").out)
    best = result["verdict"]["best"]
    run(*shlex.split(result["verdict"]["command"])[1:])
    model = sk.load("model.skw")
    scored = pd.read_csv("scored.csv").query("method == @best").filter(like="_score")
    np.testing.assert_allclose(model.predict_scores("test.csv"), scored, atol=1e-9)
    means = {row["metric"]: row["mean"] for row in result["results"] if row["method"] == best}
    expected = means.get("tuned_hamming_loss", means["hamming_loss"])
    assert sk.evaluate(model, "test.csv").scores["hamming_loss"] == pytest.approx(expected)


def test_the_line_of_python_names_the_method_and_runs(skewed):
    data = sk.Dataset(*skewed)
    result = sk.compare(data, {"mine": "plain:C=2"}, folds=2, tune_thresholds=False)
    exec(result.verdict.command, {"sk": sk, "data": data})
    assert (sk.load("model.skw").method, sk.load("model.skw").threshold) == ("plain:C=2", None)


@pytest.mark.slow
def test_the_terminal_and_the_page_word_one_verdict(run):
    how = "compare c.csv --labels faults --methods plain,class-weight,mlknn --time-column day"
    verdict = json.loads(run(*how.split(), "--json").out)["verdict"]
    terminal = run(*how.split(), "--report", "page.html").out
    page = html.unescape(Path("page.html").read_text("utf-8"))
    assert "--time-column day" in verdict["command"]
    assert verdict["command"] in terminal
    assert verdict["command"] in page
    assert f"Best macro-F1: {verdict['best']} " in terminal


def with_scores(skewed, scores, seconds):
    """Return a comparison whose folds have these tuned scores."""
    result = sk.compare(
        sk.Dataset(*skewed), dict.fromkeys(scores, "plain"), folds=len(scores["plain"])
    )
    folds = result.folds.assign(
        tuned_macro_f1=np.transpose(list(scores.values())).ravel(),
        seconds=result.folds["method"].map(seconds),
    )
    return replace(result, folds=folds)


def test_a_wide_gap_on_two_folds_cannot_be_told(skewed):
    result = with_scores(
        skewed, {"plain": [0.1, 0.16], "slow": [0.56, 0.46]}, {"plain": 1, "slow": 9}
    )
    verdict = result.verdict
    assert (verdict.best, verdict.outcome, verdict.tied) == ("slow", "cannot tell", ["plain"])
    assert verdict.quicker is None
    assert "cannot tell slow" in sk.Report(result).to_markdown()


def test_the_quick_alternative_is_the_best_quick_one(skewed):
    scores = {
        "plain": [0.1] * 3,
        "a": [0.5, 0.6, 0.55],
        "b": [0.52, 0.6, 0.55],
        "slow": [0.6, 0.5, 0.59],
    }
    verdict = with_scores(skewed, scores, {"plain": 1, "a": 1, "b": 2, "slow": 9}).verdict
    assert (verdict.best, verdict.outcome, verdict.quicker) == ("slow", "better", "b")


@pytest.mark.parametrize("groups", [None, np.arange(200) // 40])
def test_a_fold_without_positives_earns_nothing(groups):
    X = np.random.default_rng(0).normal(size=(200, 3))
    data = sk.Dataset(X, np.isin(np.arange(200), [3, 50])[:, None], groups=groups)
    result = sk.compare(data, ["plain", "class-weight"])
    own = result.folds.query("method == 'plain'")
    assert own["macro_f1"].isna().sum() == 3
    assert own["macro_f1"].mean() == 0
    assert result.verdict.best != "plain"
    assert "left out" in " ".join(result.notes)


def test_a_method_that_flags_nothing_is_never_best(skewed):
    data = sk.Dataset(skewed[0][:, 3:], skewed[1])
    how = {"metric": "hamming_loss", "tune_thresholds": False}
    assert (
        sk.compare(data, [DummyClassifier(), "class-weight"], **how).verdict.best == "class-weight"
    )
    assert sk.compare(data, [DummyClassifier()], **how).verdict.outcome == "none"


@pytest.mark.parametrize("repeats", [1, 3])
def test_noise_is_unlearnt_and_a_faint_signal_is_weak(repeats):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 3))
    Y = pd.DataFrame({"clear": X[:, 0] > 1, "faint": X[:, 1] + 2.5 * random.normal(size=1500) > 4})
    Y[["common noise", "rare noise"]] = random.random((1500, 2)) < [0.4, 0.02]
    verdict = sk.compare(sk.Dataset(X, Y), ["class-weight"], repeats=repeats).verdict
    assert verdict.unlearnt == ["common noise", "rare noise"]
    assert [label["name"] for label in verdict.weak] == ["faint"]
    assert verdict.labels["positives"].tolist() == Y.sum().tolist()


def test_among_equal_methods_better_is_rare(skewed):
    names = ["plain", *"abcdefghi"]
    result = with_scores(skewed, dict.fromkeys(names, [0] * 5), dict.fromkeys(names, 1))
    random = np.random.default_rng(0)
    said = []
    for _ in range(300):
        # Each method has luck of its own on a table, as large as the corrected t-test assumes.
        scores = 0.5 + 0.02 * (random.normal(size=(5, 10)) + 0.5 * random.normal(size=10))
        leads = scores[:, 1:] - scores[:, :1]
        tests = [[corrected_t_test(lead, 1 / 4, n) for lead in leads.T] for n in (9, 1)]
        said.append([any(test.low > 0 for test in some) for some in tests])
    corrected, uncorrected = np.mean(said, axis=0)
    assert corrected <= 0.05 < 0.1 < uncorrected
    standings = replace(
        result, folds=result.folds.assign(tuned_macro_f1=scores.ravel())
    ).standings()
    assert standings["low"][1:].tolist() == pytest.approx([test.low for test in tests[0]], abs=1e-3)


def test_a_tie_with_boosting_is_told_and_the_winner_still_named(skewed):
    scores = {
        "plain": [0.1, 0.11, 0.1],
        "boosting": [0.5, 0.56, 0.5],
        "second": [0.55, 0.52, 0.55],
        "first": [0.56, 0.54, 0.55],
    }
    result = with_scores(skewed, scores, dict.fromkeys(scores, 1))
    assert [(one["method"], one["roles"], one["verdict"]) for one in result.verdict.against] == [
        ("plain", ["baseline"], "better"),
        ("boosting", ["usual choice"], "cannot tell"),
        ("second", ["runner-up"], "cannot tell"),
    ]
    page = sk.Report(result).to_markdown()
    assert "Use first. It scored best, and clearly beats plain. second may be just as good." in page
    assert "Against boosting" in page


def test_of_two_classes_only_the_rare_one_is_reported(skewed):
    X, Y = skewed
    classes = sk.Dataset(X, pd.Series(np.where(Y[:, 1], "bad", "good"), name="state"))
    result = sk.compare(classes, ["class-weight"], folds=3, predictions=True)
    assert result.verdict.labels["name"].tolist() == ["bad"]
    assert result.means().iloc[0, 0] == pytest.approx(result.per_label["tuned_f1"].item())
    assert result.predictions.filter(like="_score").shape[1] == 2
    assert '"labels": ["bad"]'.replace(" ", "") in sk.Report(result).to_html().replace(" ", "")
