import json

import numpy as np
import pandas as pd
import pytest

import skewless as sk
from skewless.core import limits
from skewless.encoding.table import TableEncoder
from skewless.model.filters import filter_labels


def scores(result):
    return result.folds.drop(columns="seconds")


def test_the_result_is_plain_data_and_the_same_for_any_jobs(frame):
    data = sk.read(frame, "faults")
    result = sk.compare(data, folds=3, n_jobs=1)
    pd.testing.assert_frame_equal(scores(result), scores(sk.compare(data, folds=3, n_jobs=2)))
    assert not scores(result).equals(scores(sk.compare(data, folds=3, random_state=1)))
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    f1 = {row["method"]: row["mean"] for row in summary["results"] if row["metric"] == "macro_f1"}
    assert list(f1) == ["plain", "class-weight", "random-under", "nanuml-50", "nanuml-100", "auto"]
    assert summary["best"] == {"data": max(f1, key=f1.get)}
    assert len(result.per_label) == 6 * 4


def test_the_lowest_loss_is_best(frame):
    result = sk.compare(sk.read(frame, "faults"), ["random-under", "plain"], metric="hamming_loss")
    assert result.best() == {"data": "plain"}
    assert result.standings()["verdict"].tolist() == ["worse", "baseline"]
    assert result.standings()["as_good_as_best"].tolist() == [False, True]


def test_each_fold_has_one_search_and_one_encoding_of_its_training_rows(frame, monkeypatch):
    seen, search, encode = [], sk.NaturalNeighbors.fit, TableEncoder.fit
    monkeypatch.setattr(
        sk.NaturalNeighbors, "fit", lambda self, X: seen.append(X.shape[0]) or search(self, X)
    )
    monkeypatch.setattr(
        TableEncoder, "fit", lambda data, names: seen.append(len(data)) or encode(data, names)
    )
    result = sk.compare(sk.read(frame, "faults"), folds=3)
    assert seen[-6:] == np.repeat(result.folds["train_rows"][::6], 2).tolist()
    assert set(seen[:-6]) <= {40}, "only the warm-up comes before"


@pytest.mark.parametrize("classifier", ["linear", "cart"])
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


def test_selection_with_nanuml_and_a_forest(skewed):
    result = sk.compare(
        sk.Dataset(*skewed), ["nanuml-50"], keep=3, classifier="forest", folds=2, metric="macro_auc"
    )
    means = result.standings().set_index("method")["mean"]
    assert means["nanuml-50+edas-3"] > means["nanuml-50+random-3"]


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


def test_folds_from_a_column_groups_or_time(frame):
    frame["part"] = np.arange(300) % 3
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300)[::-1] // 10, "D")

    def rows(groups=None, **how):
        result = sk.compare(
            sk.read(frame, "faults", groups=groups), ["plain"], predictions=True, **how
        )
        assert result.datasets["features"][0] == 9
        return result, result.predictions.merge(frame, on="id")

    found = rows(fold_column="part")[1]
    assert found["fold"].equals(found["part"])
    for how in ({}, {"half_splits": True, "repeats": 1}):
        assert (rows("day", **how)[1].groupby("day").size() == 10).all()
    assert (rows("day")[1].groupby("day")["fold"].nunique() == 1).all()
    result, found = rows(time_column="day", folds=2)
    assert result.folds["train_rows"].tolist() == [100, 200]
    assert found.groupby("fold")["day"].min().dt.day.tolist() == [11, 21]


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


def test_the_papers_protocol_gives_the_reference_scores(public):
    data = sk.read(public / "multilabel/medical.arff")
    result = sk.compare(
        data, half_splits=True, repeats=3, min_positives=20, max_imbalance=50, top_columns=144
    )
    found = result.standings().set_index("method")["mean"]
    assert found[["plain", "nanuml-50", "nanuml-100"]].tolist() == pytest.approx(
        [0.742, 0.732, 0.589], abs=0.03
    )
