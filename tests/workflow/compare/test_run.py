import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import skewless as sk
from skewless.columns.encoder import TableEncoder
from skewless.core import limits
from skewless.metrics.prediction import METRICS
from skewless.model.features import filter_labels


def scores(result):
    return result.folds.drop(columns="seconds")


@pytest.mark.slow
def test_the_result_is_plain_data_and_the_same_for_any_jobs(frame):
    data = sk.read(frame, "faults")
    result = sk.compare(data, folds=2, n_jobs=1)
    pd.testing.assert_frame_equal(scores(result), scores(sk.compare(data, folds=2, n_jobs=2)))
    assert not scores(result).equals(scores(sk.compare(data, folds=2, random_state=1)))
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    f1 = {
        row["method"]: row["mean"]
        for row in summary["results"]
        if row["metric"] == "tuned_macro_f1"
    }
    assert list(f1) == [
        "plain",
        "class-weight",
        "random-under",
        "nanuml-50",
        "nanuml-100",
        "boosting",
        "auto",
    ]
    assert summary["best"] == {"data": max(f1, key=f1.get)}
    assert len(result.per_label) == 7 * 4


def test_the_lowest_loss_is_best(frame):
    result = sk.compare(
        sk.read(frame, "faults"),
        ["random-under", "plain"],
        metric="hamming_loss",
        tune_thresholds=False,
    )
    assert result.best() == {"data": "plain"}
    assert result.standings()["verdict"].tolist() == ["worse", "baseline"]
    assert result.standings()["as_good_as_best"].tolist() == [False, True]


def test_methods_share_each_folds_encoding_and_searches(frame, monkeypatch):
    data, searched, encoded = sk.read(frame, "faults"), [], []
    methods = ["plain", "nanuml-50", "nanuml-100"]
    sk.compare(data, methods, folds=2)  # the warm-up
    search, encode = sk.NaturalNeighbors.fit, TableEncoder.fit
    monkeypatch.setattr(
        sk.NaturalNeighbors, "fit", lambda s, X: searched.append(X.shape[0]) or search(s, X)
    )
    monkeypatch.setattr(
        TableEncoder, "fit", lambda d, *names: encoded.append(len(d)) or encode(d, *names)
    )
    rows = sk.compare(data, methods, folds=3).folds["train_rows"][::3].tolist()
    assert encoded[1::4] == rows, "the first looks for leaks, and trains nothing"
    assert len(encoded) == 1 + 3 * (1 + 3), "each fold and its three inner folds, once"
    assert searched[::4] == rows
    assert len(searched) == 3 * (1 + 3)


@pytest.mark.parametrize("classifier", ["linear", "cart"])
@pytest.mark.slow
def test_selecting_inside_folds_finds_nothing_in_noise(classifier):
    random = np.random.default_rng(0)
    data = sk.Dataset(random.normal(size=(80, 1500)), np.arange(80) % 2)
    result = sk.compare(data, keep=["1%"], classifier=classifier, metric="macro_auc")
    standings = result.standings()
    assert standings["method"].tolist() == [
        "plain",
        "plain+edas-1%",
        "plain+anova-1%",
        "plain+random-1%",
    ]
    assert standings["columns"].tolist() == [1500, 15, 15, 15]
    assert standings["mean"].max() < 0.7


@pytest.mark.parametrize("classifier", ["linear", "cart"])
def test_two_classes_are_ranked_as_they_are_predicted(skewed, classifier):
    data = sk.Dataset(skewed[0], skewed[1][:, 0])
    folds = sk.compare(data, ["plain"], classifier=classifier).folds
    assert folds["ranking_loss"].mean() == pytest.approx(folds["hamming_loss"].mean(), abs=0.03)


@pytest.mark.slow
def test_selection_with_nanuml_and_a_forest(skewed):
    result = sk.compare(
        sk.Dataset(*skewed), ["nanuml-50"], keep=3, classifier="forest", folds=2, metric="macro_auc"
    )
    means = result.standings().set_index("method")["mean"]
    assert means["nanuml-50+edas-3"] > means["nanuml-50+random-3"]


@pytest.mark.slow
def test_held_out_scores_ignore_other_test_rows(frame):
    train, test = frame[:200], frame[200:]
    changed = pd.concat([test[:50], test[50:].assign(temperature=1e6, site="new", faults="x|leak")])
    first, second = (
        sk.compare(
            sk.read(train, "faults"),
            ["nanuml-50"],
            test=rows,
            keep=3,
            threshold="f1",
            predictions=True,
        )
        for rows in (test, changed)
    )
    pd.testing.assert_frame_equal(first.predictions[:200], second.predictions[:200])
    assert "only the test rows have are not scored: 'x'" in second.notes[0]


@pytest.mark.slow
def test_folds_from_a_column_groups_or_time(frame):
    frame["part"] = np.arange(300) % 3
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300)[::-1] // 10, "D")

    def rows(groups=None, **how):
        result = sk.compare(
            sk.read(frame, "faults", groups=groups), ["plain"], predictions=True, **how
        )
        assert result.datasets["features"][0] == 9 + ("time_column" in how)
        return result, result.predictions.drop(columns="day", errors="ignore").merge(frame, on="id")

    found = rows(fold_column="part")[1]
    assert found["fold"].equals(found["part"])
    for how in ({}, {"half_splits": True, "repeats": 1}):
        assert (rows("day", **how)[1].groupby("day").size() == 10).all()
    assert (rows("day")[1].groupby("day")["fold"].nunique() == 1).all()
    result, found = rows(time_column="day", folds=2)
    assert result.folds["train_rows"].tolist() == [100, 200]
    assert found.groupby("fold")["day"].min().dt.day.tolist() == [11, 21]


@pytest.mark.slow
def test_a_class_with_one_row_and_unknown_classes(frame):
    frame.loc[0, "site"], frame.loc[1:20, "site"] = "lonely", None
    result = sk.compare(sk.read(frame, "site"), folds=3)
    assert result.folds["macro_f1"].between(0, 1).all()
    assert "'lonely'" in result.notes[0]


def test_too_many_rows_for_a_search_are_refused_at_once(frame, monkeypatch):
    monkeypatch.setattr(limits, "SEARCHED_ROWS", 100)
    with pytest.raises(ValueError, match="rows for nanuml-50 are more than the limit"):
        sk.compare(sk.read(frame, "faults"))


@pytest.mark.parametrize(
    ("name", "count"), [("yeast", 13), ("cal500", 124), ("medical", 14), ("enron", 24)]
)
def test_the_papers_label_filter(public, name, count):
    assert filter_labels(sk.read(public / f"multilabel/{name}.arff"), 20, 50).Y.shape[1] == count


@pytest.mark.slow
def test_the_papers_protocol_gives_the_reference_scores(public):
    data = sk.read(public / "multilabel/medical.arff")
    result = sk.compare(
        data,
        ["plain", "nanuml-50", "nanuml-100"],
        half_splits=True,
        repeats=3,
        tune_thresholds=False,
        min_positives=20,
        max_imbalance=50,
        top_columns=144,
    )
    found = result.standings().set_index("method")["mean"]
    assert found[["plain", "nanuml-50", "nanuml-100"]].tolist() == pytest.approx(
        [0.742, 0.732, 0.589], abs=0.03
    )


@pytest.mark.slow
def test_tuning_adds_measures_and_changes_none(frame):
    data, methods = sk.read(frame, "faults"), ["plain", "nanuml-50", "plain:C=0.1/10", "auto"]
    both, untuned, tuned = (
        sk.compare(data, methods, folds=2, **how).folds
        for how in ({}, {"tune_thresholds": False}, {"threshold": "f1"})
    )
    assert untuned.filter(like="tuned").empty
    pd.testing.assert_frame_equal(both[list(METRICS)], untuned[list(METRICS)])
    assert both["tuned_macro_f1"].tolist() == tuned["macro_f1"].tolist()
    assert both["tuned_macro_f1"][0] > both["macro_f1"][0] + 0.1


def test_a_count_of_one_is_not_all_columns(skewed):
    result = sk.compare(sk.Dataset(*skewed), keep=[1, "100%"], folds=2, tune_thresholds=False)
    assert result.standings()["columns"].tolist() == [6, 1, 1, 1, 6, 6, 6]


def test_a_failure_in_selection_is_that_candidates_alone(skewed):
    def broken(X, y):
        raise ZeroDivisionError("no scores")

    selector = sk.EnsembleSelector(filters=[broken])
    result = sk.compare(sk.Dataset(*skewed), keep=2, selector=selector, folds=2)
    assert result.failures["method"].tolist() == ["plain+edas-2"]
    assert len(result.standings()) == 3


def test_a_test_set_gives_intervals_and_a_tested_verdict():
    data, test = sk.read(sk.make_sample(600), "faults"), sk.make_sample(1500, random_state=1)
    result = sk.compare(data, ["plain", "class-weight"], test=test, tune_thresholds=False)
    table = result.to_frame()
    assert ((table["low"] < table["mean"]) & (table["mean"] < table["high"])).all()
    assert (result.verdict.best, result.verdict.outcome) == ("class-weight", "better")


def test_any_estimator_can_be_the_base_learner(skewed):
    data, how = sk.Dataset(*skewed), {"methods": ["class-weight", "ecc:n_chains=2"], "folds": 2}
    named = sk.compare(data, classifier="logistic", **how)
    own = sk.compare(data, classifier=LogisticRegression(max_iter=1000), **how)
    pd.testing.assert_frame_equal(scores(named), scores(own))
    assert set(own.standings()["learner"]) == {"LogisticRegression"}


def test_the_papers_splits_report_mulans_ranking_loss_beside_ours():
    data = sk.read(sk.make_sample(300), labels="faults")
    halves = sk.compare(data, ["plain"], half_splits=True, repeats=2, tune_thresholds=False)
    # Most of these rows have no label, and Mulan counts them as perfect.
    assert (
        0 < halves.means("mulan_ranking_loss").iloc[0, 0] < halves.means("ranking_loss").iloc[0, 0]
    )
    assert "Mulan" in sk.Report(halves).to_markdown()
    assert "mulan_ranking_loss" not in sk.compare(data, ["plain"], folds=2).folds


@pytest.mark.parametrize(
    "arguments",
    [
        {"methods": ["boosting"], "classifier": "cart"},
        {"methods": ["plain"], "algorithm": "exact"},
        {"selector": sk.EnsembleSelector()},
        {"folds": 3, "half_splits": True},
        {"p_adjust": None},
    ],
)
def test_an_argument_without_effect_is_refused(skewed, arguments):
    with pytest.raises(sk.InputError, match=r"no effect|but there is one"):
        sk.compare(sk.Dataset(*skewed), **arguments)
