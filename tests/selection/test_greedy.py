import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import skewless as sk
from skewless.selection import strategies as greedy

STRATEGIES = [{"strategy": "greedy"}, {}, {"redundancy": "chosen"}]


def picks(X, y, count, **settings):
    selector = sk.EnsembleSelector(count, strategy="greedy", **settings).fit(X, y)
    return selector.get_support(indices=True).tolist()


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_relevance_follows_partial_taus_solved_afresh(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(60, 7)) + random.normal(size=(60, 1))
    Y = (X[:, :2] + random.normal(size=(60, 2)) > 0).astype(int)
    taus = sk.kendall_matrix(np.hstack([X, Y]))
    ridge = greedy.RIDGE + greedy.RIDGE_ROWS / 60
    order = []
    for _ in range(7):
        inverse = np.linalg.inv(taus[np.ix_(order, order)] + ridge * np.eye(len(order)))
        partial = (taus - taus[:, order] @ inverse @ taus[order])[:7]
        novelty = 1 - np.abs(taus[:7, order]).max(axis=1, initial=0) ** 2
        gains = novelty * (partial[:, 7:] ** 2).sum(axis=1) / (partial.diagonal() + ridge)
        gains[order] = -1
        order.append(int(gains.argmax()))
    selector = sk.EnsembleSelector(strategy="greedy", filters=["relevance"]).fit(X, Y)
    assert np.argsort(selector.ranks_).tolist() == order


@pytest.mark.parametrize("noise", [0, 0.02, 0.1, 0.2])
def test_a_weaker_column_comes_before_the_copies_of_a_strong_one(noise):
    random = np.random.default_rng(0)
    causes = random.normal(size=(600, 3))
    copies = causes[:, :1] + noise * random.normal(size=(600, 10))
    X = np.hstack([copies, causes[:, 1:], random.normal(size=(600, 60))])
    y = causes @ [2, 1.2, 1] + 0.5 * random.normal(size=600) > 0
    assert picks(X, y, 3)[1:] == [10, 11]


def test_columns_that_matter_only_together_are_picked():
    X = np.random.default_rng(0).normal(size=(800, 40))
    assert picks(X, X[:, 7] * X[:, 21] > 0, 2) == [7, 21]


def test_a_category_with_many_levels_is_not_taken_for_a_signal(skewed):
    X, Y = skewed
    frame = pd.DataFrame(X[:, :3]).add_prefix("x").assign(code=(np.arange(200) % 90).astype(str))
    assert picks(frame, Y, 3) == [0, 1, 2]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(["edas", "topsis", "vikor", "borda"]))
def test_layout_threads_and_size_change_nothing_and_scores_fall(seed, aggregator):
    random = np.random.default_rng(seed)
    X = random.poisson(0.6, (40, 8)).astype(float)
    X[:, 3] = 2
    Y = random.choice([0, 1, np.nan], (40, 3), p=[0.5, 0.4, 0.1])
    how = {"strategy": "greedy", "aggregator": aggregator}
    dense = sk.EnsembleSelector(2, n_jobs=1, **how).fit(X, Y)
    other = sk.EnsembleSelector(5, n_jobs=2, **how).fit(sparse.csr_matrix(X), Y)
    assert_array_equal(dense.ranks_, other.ranks_)
    assert_allclose(dense.scores_, other.scores_)
    assert dense.ranks_[3] == 8
    assert (np.diff(dense.scores_[np.argsort(dense.ranks_)]) <= 0).all()


@pytest.mark.parametrize("how", STRATEGIES)
@pytest.mark.parametrize("always_keep", ["f", ["f"], [5], np.arange(7) == 5])
def test_columns_that_must_stay_count_towards_the_size(skewed, how, always_keep):
    X = pd.DataFrame(skewed[0], columns=list("abcdef")).assign(same=1)
    selector = sk.EnsembleSelector(2, always_keep=always_keep, **how).fit(X, skewed[1][:, 0])
    assert selector.get_feature_names_out().tolist() == ["a", "f"]
    selector.set_params(always_keep=["e", "f", "same"]).fit(X, skewed[1][:, 0])
    assert selector.get_feature_names_out().tolist() == ["e", "f", "same"]
    with pytest.raises(sk.InputError, match="always_keep"):
        selector.set_params(always_keep=["z"]).fit(X, skewed[1])


def test_redundancy_is_refused_where_it_would_have_no_effect(skewed):
    with pytest.raises(ValueError, match="has no effect"):
        sk.EnsembleSelector(strategy="greedy", redundancy="chosen").fit(*skewed)
