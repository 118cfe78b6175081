"""Naming methods, tuning them, and long runs that fail or stop."""

import json

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import skewless as sk
from skewless.methods.names import find_method
from skewless.report import terminal
from skewless.workflow.compare import jobs as cache


class Fussy(LogisticRegression):
    """Fails on tables with two columns."""

    def fit(self, X, y):
        if X.shape[1] == 2:
            raise ZeroDivisionError("too narrow")
        return super().fit(X, y)


@pytest.fixture
def data(skewed):
    return sk.Dataset(*skewed, name="wide")


def scores(result):
    return result.folds.drop(columns="seconds")


@pytest.mark.slow
@pytest.mark.parametrize("classifier", [None, "linear", "logistic"])
def test_every_named_method_runs(skewed, classifier):
    names = [
        name.replace("hellinger", "hellinger:n_estimators=4")
        for name in sk.list_methods()["method"]
    ]
    data = sk.Dataset(skewed[0][:100], skewed[1][:100, :2])
    result = sk.compare(data, names, classifier=classifier, half_splits=True, repeats=1)
    assert result.failures.empty
    assert result.folds["method"].tolist() == names
    assert result.folds["macro_auc"].min() > 0.5
    assert result.folds["macro_auc"].median() > 0.7
    learners = result.standings().set_index("method")["learner"]
    assert learners[["plain", "cocoa", "mlknn"]].tolist() == [
        classifier or "linear",
        classifier or "tree",
        "own",
    ]


def test_settings_and_grids_are_read():
    method = find_method("ML-SMOTE: n-neighbors=3/7 :labels=Union:per_label=true:c=0.5")
    assert method.settings == {"labels": "union", "per_label": True, "C": 0.5}
    assert method.grid == {"n_neighbors": [3, 7]}


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ("cocao", "did you mean 'cocoa'"),
        ("zzz", "list_methods"),
        ("ecc:chains=2", "no setting 'chains'; it has .*'n_chains'"),
        ("ecc:n_chains", "Give n_chains a value"),
        ("ecc:n_chains=0", "failed on wide: n_chains must be"),
        ([LogisticRegression], "A method is a name"),
    ],
)
def test_bad_methods_are_named(data, methods, message):
    with pytest.raises(ValueError, match=message):
        sk.compare(data, methods)


def test_a_grid_is_tuned_on_training_rows_alone(data, monkeypatch):
    sizes, fit = [], sk.MLkNN.fit
    monkeypatch.setattr(
        sk.MLkNN, "fit", lambda s, X, y, **k: sizes.append(len(X)) or fit(s, X, y, **k)
    )
    result = sk.compare(
        data, ["mlknn:n_neighbors=1/15", "mlknn:n_neighbors=15"], folds=2, metric="macro_auc"
    )
    tuned, fixed = (part for _, part in result.folds.groupby("method", sort=False))
    assert tuned["chosen"].tolist() == ["n_neighbors=15"] * 2
    assert tuned["macro_auc"].tolist() == fixed["macro_auc"].tolist()
    assert max(sizes) == result.folds["train_rows"].max()


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["matrix", "unknown", "one", "classes"])
def test_the_users_own_estimators(skewed, labels):
    X, Y = skewed
    unknown = np.where(np.arange(600).reshape(200, 3) % 7, Y, np.nan)
    y = {"matrix": Y, "unknown": unknown, "one": Y[:, :1], "classes": Y[:, 0] + Y[:, 1]}[labels]
    own = [
        LogisticRegression(),
        ("trees", RandomForestClassifier(10)),
        SMOTE(k_neighbors=2),
        sk.MLkNN(5),
    ]
    first, again = (sk.compare(sk.Dataset(X, y), ["plain", *own], folds=2) for _ in range(2))
    assert first.means().columns.tolist() == [
        "plain",
        "LogisticRegression",
        "trees",
        "SMOTE",
        "MLkNN",
    ]
    assert first.folds["macro_auc"].min() > 0.6
    pd.testing.assert_frame_equal(scores(first), scores(again))
    assert not hasattr(own[0], "coef_")


@pytest.mark.slow
def test_a_failure_is_reported_and_the_rest_go_on(data, skewed):
    narrow = sk.Dataset(skewed[0][:, :2], skewed[1], name="narrow")
    result = sk.compare([narrow, data], {"fussy": Fussy(), "svm": "plain", "knn": "mlknn"}, folds=2)
    assert result.failures.to_numpy().tolist() == [
        ["narrow", "fussy", "ZeroDivisionError: too narrow"]
    ]
    assert result.means().isna().to_numpy().tolist() == [[True, False, False], [False] * 3]
    assert "fussy failed on narrow" in result.notes[-1]
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert "The baseline failed" in result.to_html()


@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_result(data, skewed, tmp_path):
    how = {"methods": ["plain", "nanuml-50", Fussy()], "folds": 3, "keep": [3], "predictions": True}

    def stop(done, total, doing):
        if done == 17:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sk.compare(data, cache=tmp_path, progress=stop, **how)
    next(tmp_path.iterdir()).write_bytes(b"PK cut short")
    resumed, whole = sk.compare(data, cache=tmp_path, n_jobs=1, **how), sk.compare(data, **how)
    assert "Took 16 of 36 fits" in resumed.notes[-1]
    pd.testing.assert_frame_equal(scores(resumed), scores(whole))
    pd.testing.assert_frame_equal(resumed.predictions, whole.predictions)


@pytest.mark.slow
def test_the_cache_knows_data_settings_and_code(data, skewed, tmp_path, monkeypatch):
    def reused(data=data, methods="plain", **how):
        return bool(sk.compare(data, methods, folds=2, cache=tmp_path, **how).notes)

    assert [reused(), reused(), reused(methods=[Fussy()]), reused(methods=[Fussy()])] == [
        0,
        1,
        0,
        1,
    ]
    X = skewed[0].copy()
    X[150, 3] += 1e-9
    assert not reused(sk.Dataset(X, skewed[1]))
    for changed in (
        {"methods": "plain:C=2"},
        {"methods": [Fussy(C=2)]},
        {"threshold": "f1"},
        {"random_state": 1},
    ):
        assert not reused(**changed)
    monkeypatch.setattr(cache, "code_digest", lambda: "edited")
    assert not reused()
    monkeypatch.setattr(sk, "__version__", "99")
    assert not reused()


@pytest.mark.slow
def test_the_command_lists_methods_and_logs_the_time_left(run, frame, tmp_path, monkeypatch):
    assert "n_partners=10" in run("compare", "--list-methods").out
    monkeypatch.setattr(terminal, "_LOG_EVERY", 0)
    sk.write(frame, path := tmp_path / "s.csv")
    printed = run("compare", path, "--labels", "faults", "--methods", "plain,MLkNN:n_neighbors=3/9")
    assert "5/10 done, about 0:00:" in printed.err
    assert "mlknn:n_neighbors=3/9 chose n_neighbors=" in printed.out
