"""Training and comparing on a weighted sample of a table in memory."""

import numpy as np
import pandas as pd
import pytest

import skewless as sk
from skewless.stats import weighted_sample


def make(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    chance = 1 / (1 + np.exp(7 - 2.5 * table["a"] - table["b"]))
    return table.assign(fault=(random.random(rows) < chance).astype(int))


@pytest.fixture
def small_defaults(monkeypatch):
    monkeypatch.setattr(weighted_sample, "SMALL_TABLE", 5000)
    monkeypatch.setattr(weighted_sample, "COMMON_ROWS", (1000, 2000))


def sample_notes(result):
    return [note for note in result.notes if "weighted sample" in note]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "learner"), [("boosting", None), ("plain", "logistic"), ("random-under", None)]
)
def test_thresholds_and_figures_are_those_of_the_whole_table(small_defaults, method, learner):
    """On so rare a label, an unbalanced SVM has weights of about 0, and each fit ranks by noise."""
    table, new = make(30_000, 0), make(60_000, 1)
    model = sk.train(sk.read(table, "fault"), method, classifier=learner, threshold="rate<=0.02")
    (note,) = sample_notes(model)
    assert "30,000 rows" in note
    assert 'max_rows="all"' in note
    promised = model.to_frame().iloc[0]
    assert promised["rows"] == pytest.approx(30_000, rel=0.02)
    assert promised["positives"] == table["fault"].sum()
    found = sk.evaluate(model, new).labels.iloc[0]
    assert found["alerts_per_1000"] == pytest.approx(20, rel=0.2)
    assert found["precision"] == pytest.approx(promised["precision"], abs=0.07)
    assert not model.check(new).findings
    if method == "boosting":
        assert found["expected_positives"] == pytest.approx(found["positives"], rel=0.15)


def test_a_small_table_and_all_are_not_sampled(small_defaults):
    assert not sample_notes(sk.train(sk.read(make(5000, 0), "fault"), "plain"))
    assert not sample_notes(sk.train(sk.read(make(8000, 0), "fault"), "plain", max_rows="all"))


@pytest.mark.slow
def test_compare_scores_every_test_row_and_its_command_samples_alike():
    data = sk.read(make(6000, 0), "fault")
    methods = ["plain", "nanuml-50", "mlknn"]
    result = sk.compare(data, methods, folds=2, max_rows=600, predictions=True)
    assert result.predictions.groupby("method")["row"].nunique().tolist() == [6000] * 3
    assert "600 of the 6,000" in sample_notes(result)[0]
    assert any("takes no row weights in 'mlknn'," in note for note in result.notes)
    assert "max_rows=600" in result.verdict.command


def test_no_sample_reaches_into_the_future_or_across_entities(monkeypatch):
    from skewless.classify.svm.classifier import BaselineSVM

    table = make(6000, 0).assign(day=np.arange(6000) // 100, card=np.arange(6000) % 300)
    data = sk.read(table, "fault", time_column="day", groups="card")
    fitted, fit = [], BaselineSVM.fit

    def record(self, X, y, groups, **weights):
        fitted.append(groups)
        return fit(self, X, y, groups=groups, **weights)

    monkeypatch.setattr(BaselineSVM, "fit", record)
    result = sk.compare(
        data, ["plain"], folds=2, max_rows=300, tune_thresholds=False, predictions=True
    )
    fitted = [rows for rows in fitted if rows.time is not None]
    for rows, (_, tested) in zip(fitted, result.predictions.groupby("fold"), strict=True):
        assert len(rows.time) == 300
        assert rows.time.max() < tested["day"].min()
        assert not set(rows.groups) & set(tested["card"])


@pytest.mark.parametrize("max_rows", [0, 99, 1.5, "some", None])
def test_a_wrong_limit_is_refused(max_rows):
    with pytest.raises(sk.InputError, match="max_rows"):
        sk.train(sk.read(make(3000, 0), "fault"), "plain", max_rows=max_rows)


@pytest.mark.slow
@pytest.mark.parametrize("time_limit", [None, 10**6])
def test_compare_says_once_how_long_a_sampled_table_will_take(time_limit):
    said = []
    result = sk.compare(
        sk.read(make(60_000, 0), "fault"),
        ["plain"],
        folds=2,
        max_rows=2000,
        time_limit=time_limit,
        progress=lambda done, total, text: said.append(text),
    )
    (estimate,) = (text for text in said if "should take" in text)
    assert "hour" not in estimate
    assert result.folds["test_rows"].sum() == 60_000
