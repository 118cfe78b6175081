"""The weighted sample of a large table."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skewless as sk
from skewless.stats.weighted_sample import draw_sample, inclusion_chances, sample_size


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 3))
    risk = X[:, 0] + 0.3 * random.normal(size=len(X))
    return X, (risk > 2.4).astype("f")[:, None]


@given(st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=30), st.floats(0.01, 1))
def test_chances_are_those_found_by_capping_again_and_again(importance, share):
    importance = np.array(importance)
    count = share * len(importance)
    slow = np.zeros(len(importance))
    while (is_open := slow < 1).any():
        left = count - np.count_nonzero(~is_open)
        slow[is_open] = np.minimum(importance[is_open] * left / importance[is_open].sum(), 1)
        if (slow[is_open] < 1).all():
            break
    assert inclusion_chances(importance, count) == pytest.approx(slow, abs=1e-6)


def test_rare_rows_are_all_kept_and_the_weights_add_up_to_the_table(table):
    X, Y = table
    for features in (None, X):
        weights = draw_sample(Y, 2000, 0, X=features)
        assert np.count_nonzero(weights) == 2000
        assert (weights[Y[:, 0] == 1] == 1).all()
        assert weights.sum() == pytest.approx(len(Y), rel=0.005)


def test_the_informative_sample_counts_false_alarms_more_exactly(table):
    X, Y = table
    is_false_alarm = (X[:, 0] > 2.2) & (Y[:, 0] == 0)
    errors = [
        [draw_sample(Y, 1500, seed, X=features) @ is_false_alarm for seed in range(4)]
        / is_false_alarm.sum()
        - 1
        for features in (None, X)
    ]
    even, informative = np.abs(errors).mean(axis=1)
    assert informative < even / 3


def test_weighted_counts_are_unbiased_with_earlier_weights_and_several_labels():
    random = np.random.default_rng(0)
    Y = (random.random((400, 3)) < [0.4, 0.1, 0.02]).astype("f")
    Y[:20] = np.nan
    given_weights = random.exponential(size=400) * (random.random(400) < 0.9)
    samples = np.array([draw_sample(Y, 120, seed, given_weights) for seed in range(400)])
    assert not samples[:, :20].any()
    assert not samples[:, given_weights == 0].any()
    for marks in (*(Y == 1).T, *(Y == 0).T):
        assert (samples @ marks).mean() == pytest.approx(given_weights @ marks, rel=0.02)


def test_the_default_size_follows_the_rare_rows_and_must_halve_the_table():
    def size(rows, positives, max_rows="auto"):
        return sample_size((np.arange(rows) < positives)[:, None], max_rows)

    assert [size(300_000, count) for count in (100, 10_000, 40_000)] == [20_100, 50_000, 300_000]
    assert size(300_000, 299_900) == 20_100
    assert (size(1000, 10, 500), size(1000, 10, 5000), size(1000, 10, "all")) == (500, 1000, 1000)


@pytest.mark.slow
def test_auto_on_a_sample_is_calibrated_for_the_whole_table(table):
    X, Y = table
    model = sk.AutoClassifier(max_rows=1200, random_state=0).fit(X[:12_000], Y[:12_000, 0])
    assert np.count_nonzero(~np.isnan(model.held_out_scores_)) == 1200
    assert model.predict_scores(X[12_000:]).sum() == pytest.approx(Y[12_000:].sum(), rel=0.2)
    assert model.predict(X[12_000:]).sum() == pytest.approx(Y[12_000:].sum(), rel=0.4)
