"""The figures and promises of `train` hold on new rows."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import skewless as sk


def noisy_copies(rows, labels=10, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, labels))
    return X, X + 0.7 * random.normal(size=X.shape) > 1.5


def visits(patients, seed=0, rows=15):
    """Patients whose label and whose columns hardly change between visits, and are unrelated."""
    random = np.random.default_rng(seed)
    who = np.arange(patients).repeat(rows)
    X = random.normal(size=(patients, 4))[who] + 0.05 * random.normal(size=(len(who), 4))
    table = pd.DataFrame(X, columns=list("abcd"))
    table["patient"] = [f"p{seed}x{number:04}" for number in who]
    return table.assign(ill=(random.random(patients) < 0.2)[who] * 1)


def days(rows=2400, seed=0):
    """A label that follows `a` for the first half of the days, and `b` for the rest."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) // 20, "D")
    return table.assign(fault=(np.where(table.index < rows / 2, table["a"], table["b"]) > 1) * 1)


@pytest.mark.slow
def test_a_linear_models_rate_is_unbiased_and_its_promise_holds(tmp_path):
    X, Y = noisy_copies(21_000, labels=20)
    data = sk.Dataset(X[:1000], Y[:1000])
    how = {"classifier": "logistic", "threshold": "rate<=0.05"}
    sk.train(data, "plain", **how).save(tmp_path / "model.skw")
    model = sk.load(tmp_path / "model.skw")
    assert model.predict(X[1000:]).mean(axis=None) == pytest.approx(0.05, abs=0.004)
    promised = sk.train(data, "plain", confidence=0.9, **how)
    assert (promised.predict(X[1000:]).mean() <= 0.05).sum() >= 15
    retuned = model.retune("rate<=0.05", confidence=0.9)
    np.testing.assert_array_equal(retuned.thresholds, promised.thresholds)


def test_other_methods_keep_a_promise_by_shipping_the_model_that_was_measured():
    X, Y = noisy_copies(6000, labels=3)
    data = sk.Dataset(X[:900], Y[:900])
    model = sk.train(data, "mlknn", threshold="rate<=0.2", confidence=0.9)
    assert model.to_dict()["holds"]["labelled_rows"] + model.to_frame()["rows"][0] == 900
    assert (model.retune("rate<=0.1", confidence=0.95).predict(X[900:]).mean() <= 0.1).all()
    unpromised = sk.train(data, "mlknn")
    with pytest.raises(sk.InputError, match="cannot back a promise"):
        unpromised.retune("rate<=0.1", confidence=0.9)
    new_rows = sk.Dataset(X[900:2000], Y[900:2000])
    assert unpromised.retune("rate<=0.1", new_rows, confidence=0.9).confidence == 0.9


@pytest.mark.slow
def test_printed_measures_are_not_lifted_by_the_choice_of_thresholds():
    random = np.random.default_rng(0)
    X = random.normal(size=(10_300, 1))
    Y = X + 1.5 * random.normal(size=(len(X), 60)) > 2
    model = sk.train(sk.Dataset(X[:300], Y[:300]), LogisticRegression(), threshold="precision>=0.5")
    counts = model.to_frame()[["true_positives", "flagged"]].sum()
    flagged = model.predict(X[300:]).to_numpy()
    printed, true = counts["true_positives"] / counts["flagged"], Y[300:][flagged == 1].mean()
    assert printed < 0.5, "on the rows that chose the thresholds it would be at least 0.5"
    assert printed == pytest.approx(true, abs=0.06)


@pytest.mark.parametrize("method", ["plain", "class-weight", "boosting:max_trees=20"])
def test_a_label_that_was_not_learnt_raises_few_alerts(method):
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 4))
    rates = np.array([0.005, 0.01, 0.05, 0.1])
    very_rare = X[:, :1] > 2.8
    Y = np.hstack([random.random((6000, 4)) < rates, very_rare])
    flagged = sk.train(sk.Dataset(X[:2000], Y[:2000]), method).predict(X[2000:]).to_numpy()
    assert (flagged.mean(axis=0)[:4] < 3 * rates).all()
    assert flagged[very_rare[2000:, 0], 4].mean() > 0.2


@pytest.mark.parametrize(
    "method", ["boosting:max_trees=30", pytest.param("auto", marks=pytest.mark.slow), "mlknn"]
)
def test_entities_are_held_out_whole_and_their_ids_are_not_saved(method, tmp_path):
    data = sk.read(visits(60, rows=10), "ill")
    model = sk.train(data, method)
    figures = model.to_frame().iloc[-1]
    assert (model.split["kind"], model.split["entity_column"]) == ("entity", "patient")
    assert figures["pr_auc"] < 0.5
    assert figures["status"] != "learnt"
    assert figures["pr_auc_high"] - figures["pr_auc_low"] > 0.18
    model.save(tmp_path / "m.skw")
    assert b"p0x00" not in zipfile.ZipFile(tmp_path / "m.skw").read("model.json")
    assert sk.train(data, method, split="random").to_frame()["pr_auc"].iloc[-1] > 0.75


def test_rows_in_time_are_scored_by_models_of_earlier_rows(tmp_path):
    data = sk.read(days(), "fault").with_time("day")
    sk.train(data, "boosting:max_trees=30").save(tmp_path / "m.skw")
    model = sk.load(tmp_path / "m.skw").retune("recall>=0.5")
    described = json.loads(json.dumps(model.to_dict(), allow_nan=False))
    periods = pd.DataFrame(described["periods"])
    assert described["split"]["kind"] == "time"
    assert periods["period"][0].startswith("2024-01-31 to 2024-02-")
    assert periods["pr_auc"][0] > 0.9
    assert periods["pr_auc"][4] < 0.4, "nothing before these days shows that b matters"
    assert periods["true_positives"].sum() == described["labels"][-1]["true_positives"]
    page = sk.Report(model).to_markdown()
    assert page.index("forward") < page.index("Period by period")


def test_a_label_that_has_become_rarer_is_measured_at_its_latest_rate():
    random = np.random.default_rng(0)
    fault = random.random(30_000) < np.where(np.arange(30_000) < 4500, 0.2, 0.04)
    table = pd.DataFrame({"signal": random.normal(size=30_000) + 2 * fault, "day": range(30_000)})
    data = sk.Dataset(table[:6000], fault[:6000, None]).with_time("day")
    model = sk.train(data, "plain", classifier="logistic", threshold="precision>=0.5")
    later = sk.evaluate(model, sk.Dataset(table[6000:], fault[6000:, None])).to_frame().iloc[0]
    printed = model.to_frame().iloc[0]
    assert printed["latest_rate"] == pytest.approx(0.04, abs=0.015)
    assert printed["pr_auc"] == pytest.approx(later["pr_auc"], abs=0.1)
    assert later["precision"] == pytest.approx(0.5, abs=0.1)
    assert "has become rarer" in sk.Report(model).to_markdown()


def test_retuning_on_new_rows_counts_entities_and_not_rows():
    model = sk.train(sk.read(visits(60), "ill", groups="patient"), "plain")
    new = visits(40, seed=1)
    assert model.retune("rate<=0.3", new).rule.held_out.unit == "entities"
    with pytest.raises(sk.InputError, match="need that column too"):
        model.retune("rate<=0.3", new.drop(columns="patient"))


def test_a_linear_model_on_entities_keeps_its_promise_on_one_fold():
    data = sk.read(visits(60), "ill", groups="patient")
    model = sk.train(data, "plain", threshold="recall>=0.5", confidence=0.9)
    assert "learnt from 600 rows" in " ".join(model.notes)


def test_a_policy_that_held_out_rows_do_not_bear_out_is_pointed_out():
    X, Y = noisy_copies(300, labels=30)
    model = sk.train(sk.Dataset(X[:, :2], Y), LogisticRegression(), threshold="precision>=0.3")
    short = model.to_frame().query("reached and precision < 0.27")["name"]
    assert f"'{short.iloc[0]}' has precision" in sk.Report(model).to_markdown()


def test_of_two_classes_only_the_rare_one_is_shown():
    X, Y = noisy_copies(400, labels=1)
    model = sk.train(sk.Dataset(X, np.where(Y[:, 0], "broken", "healthy")), "plain")
    table = sk.Report(model).to_markdown()
    assert "| broken" in table
    assert "| healthy" not in table
    assert list(model.predict(X)) == ["broken", "healthy"]


@pytest.mark.parametrize(
    ("method", "how"),
    [
        ("auto", {"classifier": "logistic"}),
        ("plain", {"metric": "micro_f1"}),
        ("plain", {"algorithm": "exact"}),
        ("plain", {"rank_by": "anova"}),
        ("plain:threshold=f1", {"threshold": "recall>=0.9"}),
    ],
)
def test_an_argument_without_effect_is_refused(method, how):
    with pytest.raises(sk.InputError, match="no effect"):
        sk.train(sk.Dataset(*noisy_copies(50, labels=2)), method, **how)
