"""Row weights in `train`, `compare`, `evaluate` and `retune`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import skewless as sk


def make(seed, rows=400):
    """Return rows in which the heavy ones follow `load`, and the light ones follow `heat`."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["load", "heat"])
    is_heavy = random.random(rows) < 0.4
    cause = np.where(is_heavy, table["load"], table["heat"]) + 0.3 * random.normal(size=rows)
    table["fault"] = (cause > 0.8).astype(int)
    table["w"] = np.where(is_heavy, 9, 1)
    return table


def read(table, factor=1):
    return sk.read(table.assign(w=factor * table["w"]), "fault", weight_column="w")


@pytest.fixture(scope="module")
def model():
    return sk.train(read(make(0)), "plain")


@pytest.mark.parametrize(
    "method",
    [
        "plain",
        "class-weight",
        "nanuml-50",
        LogisticRegression(),
        pytest.param("boosting", marks=pytest.mark.slow),
        pytest.param("auto", marks=pytest.mark.slow),
    ],
)
def test_fitting_follows_the_heavy_rows_whatever_the_scale(method):
    first, second = (sk.train(read(make(0), factor), method) for factor in (1, 2**-20))
    new = make(1).drop(columns=["w", "fault"])
    scores = first.predict_scores(new).iloc[:, 0]
    assert scores.corr(new["load"]) > scores.corr(new["heat"]) + 0.3
    assert second.predict_scores(new).iloc[:, 0].tolist() == pytest.approx(scores.tolist())
    assert second.thresholds == pytest.approx(first.thresholds)


def test_whole_weights_equal_repeated_rows_in_evaluate_and_retune(model):
    new = make(1)
    repeated = new.loc[new.index.repeat(new["w"])].drop(columns="w")
    weighted, copied = sk.evaluate(model, new), sk.evaluate(model, repeated)
    assert weighted.scores == pytest.approx(copied.scores, nan_ok=True)
    assert "sum of weights" in " ".join(weighted.notes)
    assert "counts once" in " ".join(copied.notes)
    for policy in ("f1", "recall>=0.8", "precision>=0.7", "rate<=0.1"):
        first, second = (model.retune(policy, rows).thresholds for rows in (new, repeated))
        assert first == pytest.approx(second)


def test_a_model_without_weights_can_be_measured_and_retuned_with_them():
    plain, new = sk.train(sk.read(make(0), "fault", "w"), "plain"), make(1)
    total = new.eval("w * fault").sum()
    assert sk.evaluate(plain, new).labels["positives"][0] == new["fault"].sum()
    assert sk.evaluate(plain, new, weight_column="w").labels["positives"][0] == total
    assert plain.retune("f1", new, weight_column="w").to_frame()["positives"][0] == total


def test_scaling_changes_no_figure_of_compare():
    first, second = (sk.compare(read(make(0), factor), ["plain"], folds=3) for factor in (1, 1e-4))
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame())
    figures = [
        one.verdict.labels.filter(regex="precision|recall|status") for one in (first, second)
    ]
    pd.testing.assert_frame_equal(*figures)
    assert first.verdict.labels["positives"][0] == make(0).eval("w * fault").sum()
    assert "real cases" in str(sk.Report(second).to_markdown())


def test_a_saved_model_keeps_its_weighted_figures(model, tmp_path):
    model.save(tmp_path / "m.skw")
    opened = sk.load(tmp_path / "m.skw")
    pd.testing.assert_frame_equal(opened.to_frame(), model.to_frame())
    assert opened.schema.weight_column == "w"


def test_rows_that_weigh_nothing_are_not_learnt_from():
    table = make(0)
    table.loc[table["w"] == 1, "w"] = 0
    flipped = table.assign(fault=table["fault"].where(table["w"] > 0, 1 - table["fault"]))
    first, second = (sk.train(read(one), "plain", threshold=None) for one in (table, flipped))
    pd.testing.assert_frame_equal(first.predict_scores(table), second.predict_scores(table))
