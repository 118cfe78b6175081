"""Pooled curves against the rows that they were made from."""

import numpy as np
import pytest

from skewless.metrics.ranking import RECALLS
from skewless.thresholds.curve import ScoreCurve
from skewless.workflow.compare.curves import pool, precision_at_recalls, recall_floors


@pytest.mark.parametrize("seed", range(5))
def test_pooled_folds_give_the_counts_of_all_their_rows(seed):
    random = np.random.default_rng(seed)
    truth = (random.random(3000) < 0.03) * 1.0
    folds = np.arange(3000) % 3
    scores = (2 * truth + 0.5 * folds + random.normal(size=3000)).round(1 + seed)
    curve = pool([ScoreCurve.of(truth[folds == k], scores[folds == k]) for k in range(3)])

    cuts = np.sort(scores[truth == 1])[::-1]
    alerts = (scores >= cuts[:, None]).sum(axis=1)
    precision = (cuts >= cuts[:, None]).sum(axis=1) / alerts
    firsts = np.ceil(RECALLS * len(cuts) - 1e-9).astype(int) - 1
    assert precision_at_recalls([curve]) == pytest.approx(precision[firsts], rel=0.03)
    floors = recall_floors([curve], len(cuts), None)
    best = [precision[first:].max() for first in firsts]
    assert np.divide(floors.true_positives, floors.flagged) == pytest.approx(best, rel=0.03)
    assert (floors.true_positives > firsts).all()


def test_a_promise_costs_alerts_and_may_be_out_of_reach():
    truth = (np.arange(400) % 10 == 0) * 1.0
    curve = ScoreCurve.of(truth, truth + np.random.default_rng(0).normal(size=400))
    plain, promised = (recall_floors([curve], 40, confidence) for confidence in (None, 0.9))
    assert promised.flagged[15] > plain.flagged[15]
    assert plain.reached[-1]
    assert not promised.reached[-1]
