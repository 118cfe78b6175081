import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from skewless.splitting import dependence


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("is_ordered", [False, True])
def test_resemblance_estimates_the_share_of_variance_between_sets(share, is_ordered):
    random = np.random.default_rng(0)
    codes = random.integers(2000, size=10_000)
    values = share**0.5 * random.normal(size=2000)[codes]
    values += (1 - share) ** 0.5 * random.normal(size=len(codes))
    found = dependence.resemblance(codes, values[:, None], is_ordered=is_ordered)
    assert found.share[0] == pytest.approx(share, abs=0.08)


def test_a_smooth_trend_counts_only_when_the_order_is_ignored():
    codes = np.arange(1000) // 10
    values = codes[:, None] + np.random.default_rng(0).normal(size=(1000, 1))
    assert dependence.resemblance(codes, values, is_ordered=True).share[0] < 0.01
    assert dependence.resemblance(codes, values, is_ordered=False).share[0] > 0.8


@pytest.mark.parametrize("rate", [0.01, 0.3])
@pytest.mark.parametrize("n_sets", [20, 500])
def test_independent_labels_seldom_seem_alike(rate, n_sets):
    random = np.random.default_rng(0)
    Y = (random.random((2000, 500)) < rate).astype(float)
    found = dependence.resemblance(random.integers(n_sets, size=2000), Y, is_ordered=False)
    assert found.is_clear().mean() < 0.01


def test_placements_average_to_the_auc():
    random = np.random.default_rng(0)
    y = random.random(200) < 0.2
    scores = np.round(y + random.normal(size=200))
    for placements in dependence._placements(y, scores):
        assert placements.mean() == pytest.approx(roc_auc_score(y, scores))
