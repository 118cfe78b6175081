"""The weighted sample of a time limit, against the whole table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skewless as sk
from skewless.methods.spec import MethodSpec
from skewless.metrics.estimates import count_outcomes
from skewless.metrics.prediction import measure_split
from skewless.metrics.ranking import mulan_ranking_loss
from skewless.model.pipeline import Pipeline
from skewless.thresholds.curve import ScoreCurve
from skewless.workflow.compare import time_budget
from skewless.workflow.compare.tasks import SplitPlan
from skewless.workflow.compare.time_budget import RowSampler, TaskSampler


@pytest.fixture(scope="module")
def table():
    """Three labels, on 21%, 2% and 0.5% of the rows, each a noisy copy of one feature."""
    random = np.random.default_rng(0)
    X = random.normal(size=(30_000, 3))
    return X, (X + 0.5 * random.normal(size=X.shape) > [0.9, 2.3, 2.9]).astype(np.float32)


@given(st.integers(0, 10**6))
def test_a_weight_counts_as_so_many_copies_of_the_row(seed):
    random = np.random.default_rng(seed)
    truth = random.choice([0, 1, np.nan], (20, 3), p=[0.6, 0.3, 0.1]).astype(np.float32)
    scores = random.integers(5, size=truth.shape) / 4
    weights = random.integers(1, 5, 20)
    truth[0, 0], weights[0] = 0, 1

    def everything(truth, scores, weights):
        curve = ScoreCurve.of(truth[:, 0], scores[:, 0], weights)
        parts = [
            list(measure_split(truth, scores > 0.5, scores, list("abc"), weights).values()),
            mulan_ranking_loss(truth, scores, weights),
            count_outcomes(truth, scores > 0.5, weights),
            curve.thresholds,
            curve.flagged,
            curve.true_positives,
        ]
        return np.concatenate([np.ravel(part) for part in parts])

    copied = everything(truth.repeat(weights, axis=0), scores.repeat(weights, axis=0), None)
    assert everything(truth, scores, weights) == pytest.approx(copied, nan_ok=True)


def test_rare_positives_are_kept_and_every_class_keeps_its_weight(table):
    _, Y = table
    weights = RowSampler(Y, np.random.default_rng(0)).weights(20)
    assert (weights[Y[:, 2] == 1] == 1).all()
    assert np.count_nonzero(weights) < 2500
    assert weights.sum() == pytest.approx(len(Y), abs=40)
    assert weights @ Y == pytest.approx(Y.sum(axis=0), rel=0.03)


def test_measures_of_samples_average_to_those_of_the_whole_table(table):
    X, Y = table
    predicted = X > [0.7, 1.8, 2.3]
    whole = pd.Series(measure_split(Y, predicted, X, list("abc")))
    weighted, unweighted = [], []
    for seed in range(40):
        weights = RowSampler(Y, np.random.default_rng(seed)).weights(10)
        sample = [part[weights > 0] for part in (Y, predicted, X)]
        weighted.append(measure_split(*sample, list("abc"), weights[weights > 0]))
        unweighted.append(measure_split(*sample, list("abc")))
    assert (pd.DataFrame(weighted).mean() - whole).abs().max() < 0.01
    assert pd.DataFrame(unweighted)["macro_f1"].mean() > whole["macro_f1"] + 0.1


@pytest.fixture
def one_in_ten(monkeypatch):
    """Make any time limit choose the same sample."""

    def fit(self, sampler, seconds):
        return sampler.sample(10, 3), np.zeros(3)

    monkeypatch.setattr(time_budget.TimeBudget, "_fit", fit)


@pytest.mark.slow
def test_tuned_thresholds_and_scores_are_those_of_the_whole_table(table, one_in_ten):
    data = sk.Dataset(*table)
    arguments = {"methods": ["plain", "random-under"], "classifier": "logistic", "folds": 3}
    whole = sk.compare(data, **arguments)
    sampled = sk.compare(data, **arguments, time_limit=10**6)
    for metric in ("tuned_macro_f1", "macro_pr_auc", "macro_auc", "hamming_loss"):
        assert sampled.means(metric).values == pytest.approx(whole.means(metric).values, abs=0.04)
    flagged = [result.label_estimates["flagged"].to_numpy() for result in (sampled, whole)]
    assert flagged[0] == pytest.approx(flagged[1], rel=0.4)
    assert sampled.folds.groupby("fold")["test_rows"].nunique().max() == 1


def test_a_promised_rate_of_alerts_holds_for_the_whole_table(table, one_in_ten):
    result = sk.compare(
        sk.Dataset(*table),
        ["class-weight"],
        classifier="logistic",
        threshold="rate<=0.05",
        folds=3,
        time_limit=10**6,
    )
    assert result.label_estimates["flagged"].to_numpy() / 30_000 == pytest.approx(0.05, abs=0.02)


def test_weights_lend_no_certainty(table, one_in_ten):
    X, Y = table
    noise = np.random.default_rng(1).permutation(X)
    result = sk.compare(
        sk.Dataset(noise, Y), ["class-weight"], classifier="logistic", folds=3, time_limit=10**6
    )
    assert len(result.verdict.unlearnt) == 3
    labels = result.verdict.labels
    assert (labels["recall_high"] - labels["recall_low"] > 0.01).all()


def test_groups_stay_whole_and_the_future_stays_unseen(table):
    X, Y = table
    groups = np.arange(len(X)) // 50
    data = sk.Dataset(pd.DataFrame({"x": X[:, 0], "day": groups}), Y, groups=groups)
    for time_column in (None, "day"):
        plan = SplitPlan(folds=3, time_column=time_column)
        task = plan.task(plan.prepare(data)[0], 0, [], Pipeline(MethodSpec("")))
        for split in TaskSampler(task, 0).sample(10, 3).splits:
            assert 0 < len(split.test) < 2000
            assert not set(groups[split.train]) & set(groups[split.test])
            assert time_column is None or groups[split.train].max() < groups[split.test].min()
