"""Weighted measures, against repeated rows and against the spread of many samples."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

import skewless as sk
from skewless.core.arrays.targets import check_target
from skewless.metrics.estimates import (
    calibration,
    count_outcomes,
    design_effects,
    effective_weights,
    label_estimates,
)
from skewless.metrics.prediction import measure_split
from skewless.splitting.splitter import Splitter
from skewless.thresholds.held_out import HeldOutScores, ScoreScale
from skewless.thresholds.policy import Policies
from skewless.thresholds.rule import DecisionRule

POLICIES = ["f1", "precision>=0.6", "recall>=0.8", "cost=7.3", "rate<=0.1", "balanced"]


def scored(seed, rows=600, labels=2, shift=-2.5):
    random = np.random.default_rng(seed)
    scores = 1 / (1 + np.exp(-2 * random.normal(size=(rows, labels)) - shift))
    return (random.random(scores.shape) < scores).astype("f"), scores, random


def estimates(truth, scores, weights, blocks=None, drifts=False):
    predicted = scores > 0.4
    ranking = measure_split(truth, predicted, scores, [""] * truth.shape[1], weights).per_label
    parts = [
        count_outcomes(truth, predicted, weights),
        ranking[["auc", "pr_auc"]].reset_index(drop=True),
        effective_weights(truth, predicted, scores, weights),
        design_effects(truth, predicted, scores, blocks, drifts=drifts, weights=weights),
    ]
    return label_estimates(pd.concat(parts, axis=1))


def tuned(truth, scores, weights, policy, confidence=None, splitter=None, f1_rule="guarded"):
    target, scale = check_target(truth), ScoreScale(0.5, f1_rule)
    held_out = HeldOutScores.of(target, scores, scale, weights, splitter=splitter)
    rule = DecisionRule.untuned(target.names, target, scale, held_out)
    return rule.tuned(Policies.parse(policy, confidence))


def without_counts(table):
    return table.drop(columns=["rows", "positives", "flagged", "true_positives"], errors="ignore")


def test_real_weights_give_scikit_learns_measures():
    truth, scores, random = scored(0)
    weights = random.exponential(1e-3, len(truth))
    ours = sk.score(truth, scores > 0.4, scores, sample_weight=weights)
    how = {"average": "macro", "sample_weight": weights}
    assert ours["macro_f1"] == pytest.approx(f1_score(truth, scores > 0.4, **how))
    assert ours["macro_auc"] == pytest.approx(roc_auc_score(truth, scores, **how))
    assert ours["macro_pr_auc"] == pytest.approx(average_precision_score(truth, scores, **how))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("f1_rule", ["guarded", "expected"])
def test_whole_weights_give_the_measures_and_thresholds_of_repeated_rows(seed, f1_rule):
    truth, scores, random = scored(seed)
    weights = random.integers(0, 4, len(truth))
    copies = truth.repeat(weights, axis=0), scores.repeat(weights, axis=0)
    ours = sk.score(truth, scores > 0.4, scores, sample_weight=weights)
    assert ours == pytest.approx(sk.score(copies[0], copies[1] > 0.4, copies[1]))
    columns = ["rows", "predicted", "observed"]
    bands = calibration(truth, scores, None, weights)[columns]
    pd.testing.assert_frame_equal(bands, calibration(*copies, None)[columns])
    for policy in POLICIES:
        weighted = tuned(truth, scores, weights.astype(float), policy, f1_rule=f1_rule)
        repeated = tuned(*copies, None, policy, f1_rule=f1_rule)
        assert weighted.thresholds == pytest.approx(repeated.thresholds), policy


@pytest.mark.parametrize("unit", ["rows", "entities", "periods"])
@pytest.mark.parametrize(("are_equal", "factor"), [(True, 0.37), (False, 1e-6), (False, 1e7)])
def test_scaling_all_weights_changes_no_measure_interval_or_threshold(factor, unit, are_equal):
    truth, scores, random = scored(1)
    weights = None if are_equal else random.exponential(size=len(truth))
    scaled = factor * (np.ones(len(truth)) if are_equal else weights)
    numbers = np.arange(len(truth))
    splitter = {"entities": Splitter(numbers // 6), "periods": Splitter(time=numbers)}.get(unit)
    blocks = splitter and splitter.blocks

    def everything(weights):
        yield estimates(truth, scores, weights, blocks, unit == "periods")
        yield calibration(truth, scores, blocks, weights)
        yield tuned(truth, scores, weights, "f1", None, splitter).to_frame()
        for policy in ("precision>=0.4", "recall>=0.7", "rate<=0.1"):
            yield tuned(truth, scores, weights, policy, 0.8, splitter).to_frame()

    for first, second in zip(everything(weights), everything(scaled), strict=True):
        pd.testing.assert_frame_equal(without_counts(first), without_counts(second), rtol=1e-5)


def test_intervals_of_a_sample_of_the_negatives_cover_the_truth_and_are_not_wasteful():
    whole = estimates(*scored(0, 500_000, 1, -5)[:2], None).iloc[0]
    samples = []
    for seed in range(1, 61):
        truth, scores, random = scored(seed, 10_000, 1, -5)
        weights = np.where(truth[:, 0] == 1, 1.0, 8.0)
        kept = random.random(len(truth)) < 1 / weights
        samples.append(estimates(truth[kept], scores[kept], weights[kept]))
    samples = pd.concat(samples)
    for name in ("precision", "recall", "pr_auc", "alerts_per_1000"):
        low, high = samples[f"{name}_low"], samples[f"{name}_high"]
        assert ((low <= whole[name]) & (whole[name] <= high)).mean() >= 0.88, name
        assert (high - low).mean() < 2 * 3.92 * samples[name].std(), name


@pytest.mark.parametrize("weights", [[1, -1], [0, 0], [1, np.nan], [1, np.inf], ["a", "b"], [1]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(sk.InputError, match="weight"):
        sk.score([0, 1], [0, 1], sample_weight=weights)
