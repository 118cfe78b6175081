import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from splitting import event_tables

import skewless as sk


@pytest.fixture
def model(frame):
    return sk.train(sk.read(frame, "faults"))


def test_evaluate_takes_tags_written_as_columns(model, tmp_path):
    frame = sk.make_sample(300, random_state=1)
    sk.write(sk.read(frame, "faults"), tmp_path / "new.arff")
    assert sk.evaluate(model, tmp_path / "new.arff").scores == sk.evaluate(model, frame).scores


def test_evaluate_aligns_labels_and_names_new_ones(model):
    frame = sk.make_sample(300, random_state=1)
    truth = sk.read(frame, "faults").Y
    assert (
        sk.evaluate(model, frame).scores["macro_f1"]
        == sk.score(truth, model.predict(frame))["macro_f1"]
    )
    found = sk.evaluate(model, frame[:3].assign(faults=["WEAR", "fire", ""]))
    assert found.to_frame()["positives"].tolist() == [0, 0, 0, 1]
    assert "'fire'" in found.notes[0]


@pytest.mark.slow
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
    # Of two classes, `evaluate` averages over the rare one, and the scorer over both.
    for metric in ("row_f1" if labels == "words" else "macro_f1", "macro_auc"):
        assert result.scores[metric] == pytest.approx(
            sk.scorer(metric)(estimator, X[120:], y[120:])
        )
    with pytest.raises(sk.InputError, match="not fitted"):
        sk.evaluate(LogisticRegression(), sk.Dataset(X, y))


def test_a_healthy_batch_is_not_a_failed_model(model):
    new = sk.make_sample(600, random_state=1)
    result = sk.evaluate(model, new[new["faults"] == ""])
    assert np.isnan(result.scores["macro_f1"])
    assert "can show false alarms" in sk.Report(result).to_markdown()
    result = sk.evaluate(model, new[new["faults"].isin(["", "wear"])])
    assert result.scores["macro_f1"] == result.labels.set_index("name")["f1"]["wear"] > 0.2


def test_training_rows_are_recognised_among_others_and_respelt(model, frame, tmp_path, run):
    new = sk.make_sample(300, random_state=1)
    mixed = pd.concat([frame, new]).sample(frac=1, random_state=0).iloc[:, ::-1]
    mixed.to_csv(tmp_path / "mixed.csv", index=False, sep=";", decimal=",")
    with pytest.warns(UserWarning, match="were training rows"):
        result = sk.evaluate(model, tmp_path / "mixed.csv")
    assert result.training_rows == pytest.approx(300, rel=0.3)
    assert result.intervals.isna().all(axis=None)
    assert sk.evaluate(model, new).training_rows == 0
    model.save(tmp_path / "model.skw")
    printed = run("evaluate", tmp_path / "model.skw", tmp_path / "mixed.csv").out
    assert "were training rows" in "".join(printed.splitlines()[:5])
    assert "Its macro-F1" not in printed


def test_the_rare_class_is_that_of_training(skewed):
    X, y = skewed[0], pd.Series(np.where(skewed[1][:, 1], "bad", "good"), name="state")
    model = sk.train(sk.Dataset(X[:100], y[:100]), "class-weight")
    mostly_bad = 100 + np.argsort(y[100:].to_numpy())[:20]
    result = sk.evaluate(model, sk.Dataset(X[mostly_bad], y[mostly_bad]))
    assert result.labels["name"].tolist() == ["bad"]
    assert result.labels["positives"].item() > 10


def test_intervals_resample_the_models_entities():
    table = event_tables.patients(np.random.default_rng(0), 160)
    table["x0"] += 3 * table["y"]
    is_new = table["who"].str[-1].isin(list("13579"))
    model = sk.train(sk.read(table[~is_new], "y"), "class-weight")
    by_entity = sk.evaluate(model, table[is_new])
    by_row = sk.evaluate(model, table[is_new].drop(columns="who"))
    widths = [np.ptp(one.intervals.loc["macro_f1"]) for one in (by_entity, by_row)]
    assert widths[0] > 1.5 * widths[1]
    assert "too narrow" in by_row.notes[0]


def test_scores_are_shown_by_period():
    table = event_tables.sensor(np.random.default_rng(0), 4000)
    model = sk.train(sk.read(table[:1000], "y", time_column="when"), "class-weight")
    result = sk.evaluate(model, table[1000:])
    months = table[1000:].groupby(table["when"].dt.strftime("%Y-%m"))["y"].sum()
    assert result.periods.set_index("period")["positives"].to_dict() == months.to_dict()
    assert "Period by period" in sk.Report(result).to_markdown()
