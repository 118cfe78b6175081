import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import skewless as sk


@pytest.fixture
def model(frame):
    return sk.train(sk.read(frame, "faults"))


def test_evaluate_takes_tags_written_as_columns(model, frame, tmp_path):
    sk.write(sk.read(frame, "faults"), tmp_path / "new.arff")
    assert sk.evaluate(model, tmp_path / "new.arff").scores == sk.evaluate(model, frame).scores


def test_evaluate_aligns_labels_and_names_new_ones(model, frame):
    truth = sk.read(frame, "faults").Y
    assert (
        sk.evaluate(model, frame).scores["macro_f1"]
        == sk.score(truth, model.predict(frame))["macro_f1"]
    )
    found = sk.evaluate(model, frame[:3].assign(faults=["WEAR", "fire", ""]))
    assert found.to_frame()["positives"].tolist() == [0, 0, 0, 1]
    assert "'fire'" in found.notes[0]


def test_intervals_hold_the_true_value_about_as_often_as_they_say():
    random = np.random.default_rng(0)

    def table(rows):
        X = random.normal(size=(rows, 2))
        return sk.Dataset(X, X + random.normal(size=X.shape) > [1.2, 1.8])

    model = sk.train(table(2000), "class-weight")
    truth = sk.evaluate(model, table(50_000))
    means, labels = [], []
    for result in (sk.evaluate(model, table(600)) for _ in range(40)):
        low, high = result.intervals.loc[["macro_f1", "macro_pr_auc"]].to_numpy().T
        true_means = [truth.scores["macro_f1"], truth.scores["macro_pr_auc"]]
        means += [*((low <= true_means) & (true_means <= high))]
        for name in ("precision", "recall", "pr_auc", "alerts_per_1000"):
            labels += [
                *truth.labels[name].between(
                    *result.labels[[f"{name}_low", f"{name}_high"]].to_numpy().T
                )
            ]
    assert 0.87 < np.mean(means) < 1
    assert 0.92 < np.mean(labels) < 1


def test_it_shows_calibration_and_what_an_average_covers(model):
    new = sk.make_sample(3000, random_state=1)
    result = sk.evaluate(model, new[~new["faults"].str.contains("leak")])
    assert result.covers["macro_auc"] == ["misalignment", "overheating", "wear"]
    assert result.calibration["rows"].sum() == 4 * result.rows
    assert result.calibration["observed"].corr(result.calibration["predicted"]) > 0.9
    assert "all but 'leak'" in sk.Report(result).to_markdown()


@pytest.mark.parametrize("labels", ["matrix", "words", "numbers"])
def test_it_takes_the_users_own_fitted_estimator(skewed, labels):
    X, Y = pd.DataFrame(skewed[0]).add_prefix("c"), skewed[1]
    y = {
        "matrix": Y,
        "words": np.where(Y[:, 0], "Rare", "usual"),
        "numbers": 9 + Y[:, 0] + Y[:, 1],
    }[labels]
    estimator = (RandomForestClassifier(5) if labels == "matrix" else LogisticRegression()).fit(
        X[:120], y[:120]
    )
    result = sk.evaluate(estimator, sk.Dataset(X[120:], y[120:]))
    for metric in ("macro_f1", "macro_auc"):
        assert result.scores[metric] == pytest.approx(
            sk.scorer(metric)(estimator, X[120:], y[120:])
        )
    with pytest.raises(sk.InputError, match="not fitted"):
        sk.evaluate(LogisticRegression(), sk.Dataset(X, y))
