import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from skewless.metrics.estimates import (
    count_outcomes,
    design_effects,
    label_estimates,
    period_scores,
)
from skewless.metrics.ranking import rank_lines, rank_without_blocks
from skewless.report.documents.estimates import in_counts

MEASURES = ("precision", "recall", "pr_auc", "alerts_per_1000")


def estimates(truth, scores, blocks=None, drifts=False):
    predicted = scores > 1.5
    ranking = rank_lines(truth.T, scores.T)
    counts = count_outcomes(truth, predicted)
    counts = counts.assign(auc=ranking.auc, pr_auc=ranking.average_precision)
    effects = design_effects(truth, predicted, scores, blocks, drifts=drifts)
    return label_estimates(counts.join(effects))


def coverage(printed, true):
    return min(true[m].between(printed[f"{m}_low"], printed[f"{m}_high"]).mean() for m in MEASURES)


def entities(random, count, runs, signal=1.5):
    """Each column is a run of its own. An entity's rows share their label and most of a score."""
    blocks = np.arange(count).repeat(20)
    truth = (random.random((count, runs)) < 0.2)[blocks].astype(float)
    noise = random.normal(size=(count, runs))[blocks] + 0.3 * random.normal(size=truth.shape)
    return truth, signal * truth + noise, blocks


@pytest.mark.parametrize("seed", range(5))
def test_ranking_without_blocks_equals_ranking_the_other_rows(seed):
    random = np.random.default_rng(seed)
    truth = random.choice([0, 1, np.nan], 200, p=[0.6, 0.3, 0.1])
    scores, blocks = random.integers(0, 12, 200), random.integers(0, 4, 200)
    for block, found in enumerate(zip(*rank_without_blocks(truth, scores, blocks), strict=True)):
        rows = (blocks != block) & (truth >= 0)
        slow = (metrics.roc_auc_score, metrics.average_precision_score)
        assert found == pytest.approx([one(truth[rows], scores[rows]) for one in slow])


@pytest.mark.parametrize("count", [25, 150])
def test_intervals_over_entities_hold_where_those_over_rows_do_not(count):
    random = np.random.default_rng(0)
    true = estimates(*entities(random, 10_000, 1)[:2]).iloc[[0] * 150].reset_index()
    truth, scores, blocks = entities(random, count, 150)
    assert coverage(estimates(truth, scores, blocks), true) > 0.88
    assert coverage(estimates(truth, scores), true) < 0.5


def test_scores_that_only_tell_entities_apart_are_not_above_chance():
    truth, scores, blocks = entities(np.random.default_rng(0), 60, 150, signal=0)
    assert (estimates(truth, scores, blocks)["status"] == "learnt").mean() < 0.02
    assert (estimates(truth, scores)["status"] == "learnt").mean() > 0.15


@pytest.mark.slow
def test_intervals_over_time_hold_for_the_next_periods_when_the_rate_drifts():
    random = np.random.default_rng(0)
    blocks = np.arange(13).repeat(1500)
    rates = 0.1 * np.exp(random.normal(0, 0.15, (13, 150)).cumsum(axis=0))
    truth = (random.random((len(blocks), 150)) < rates[blocks]).astype(float)
    scores = 1.5 * truth + random.normal(size=truth.shape)
    past = blocks < 10
    later = estimates(truth[~past], scores[~past])
    printed = estimates(truth[past], scores[past], blocks[past], drifts=True)
    assert later["pr_auc"].between(printed["pr_auc_low"], printed["pr_auc_high"]).mean() > 0.8
    assert coverage(estimates(truth[past], scores[past]), later) < 0.4


def test_a_swinging_rate_widens_the_pr_auc_of_a_weak_model():
    random = np.random.default_rng(0)
    blocks = np.arange(10).repeat(2000)
    rates = np.where(blocks % 2, 0.01, 0.04)[:, None]
    truth = (random.random((len(blocks), 20)) < rates).astype(float)
    printed = estimates(truth, random.normal(size=truth.shape), blocks, drifts=True)
    assert printed["pr_auc_low"].median() < 0.012
    assert printed["pr_auc_high"].median() > 0.04


def test_blocks_of_independent_rows_hardly_widen_an_interval():
    random = np.random.default_rng(0)
    truth = (random.random((3000, 30)) < 0.1).astype(float)
    scores = 1.5 * truth + random.normal(size=truth.shape)
    widths = [
        (table["recall_high"] - table["recall_low"]).mean()
        for table in (estimates(truth, scores), estimates(truth, scores, np.arange(3000) // 10))
    ]
    assert widths[0] <= widths[1] < 1.15 * widths[0]


def test_the_positives_of_one_entity_tell_next_to_nothing():
    blocks = np.arange(10).repeat(50)
    truth = (blocks == 0).astype(float)[:, None]
    label = estimates(truth, 2 * truth, blocks).iloc[0]
    assert (label["recall"], label["status"]) == (1, "too few to tell")
    assert label["recall_low"] < 0.25


def test_a_period_without_cases_has_no_recall():
    truth = np.array([[1.0], [0], [0], [0], [np.nan]])
    predicted = np.array([[1], [1], [1], [0], [1]])
    periods = [("May", np.array([0, 1])), ("June", np.array([2, 3])), ("July", np.array([4]))]
    table = period_scores(truth, predicted, predicted, periods).set_index("period")
    assert table["precision"].to_dict() == {"May": 0.5, "June": 0}
    assert table["recall"].isna().tolist() == [False, True]


def test_healthy_rows_are_not_real_cases():
    counts = {"positives": [900, 60, 40], "flagged": [940, 40, 20], "true_positives": [880, 30, 11]}
    labels = pd.DataFrame(counts | {"name": ["ok", "leak", "wear"]})
    assert "'ok', of 100 real cases it finds 41, with 19 false" in in_counts(labels, True)
