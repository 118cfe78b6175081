"""Contributions agree with the shap package and with Shapley's formula, and always add up."""

from itertools import permutations

import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import skewless as sk
from skewless.classify.export import FittedEstimator
from skewless.predictors.compositions import compose
from skewless.predictors.contributions.explainer import Explainer
from skewless.predictors.contributions.propagation import on_additive_scale
from skewless.predictors.contributions.sampling import sample_shapley
from skewless.predictors.kernel import Kernel
from skewless.predictors.linear import Linear, Scaler


def contributions(explainer, X, output):
    values, totals = explainer.explain(X, np.arange(X.shape[0]), np.full(X.shape[0], output))
    assert_allclose(values.toarray().sum(axis=1) + explainer.baseline[output], totals, atol=1e-6)
    return values.toarray()


def by_every_order(predictor, row, background, groups):
    """Return Shapley values, groups × outputs, as the mean change over all orders."""
    orders = list(permutations(range(groups.max() + 1)))
    values = 0
    for order in orders:
        mixed = [np.where(np.isin(groups, order[:n]), row, background) for n in range(len(order))]
        scores = [predictor.scores(rows).mean(axis=0) for rows in [*mixed, row[None]]]
        values += np.diff(scores, axis=0)[np.argsort(order)]
    return values / len(orders)


@pytest.mark.parametrize(
    ("estimator", "peer", "scale"),
    [
        (LogisticRegression(), shap.LinearExplainer, "log odds"),
        (RandomForestClassifier(10, random_state=0), shap.TreeExplainer, "score"),
        (LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1), shap.TreeExplainer, "log odds"),
    ],
    ids=["linear", "forest", "boosting"],
)
def test_exact_values_are_those_of_shap(skewed, estimator, peer, scale):
    X, Y = skewed
    estimator.fit(X[:150], Y[:150, 0])
    explainer = Explainer(FittedEstimator(estimator, "predict_proba"), X[150:158], np.arange(6))
    expected = peer(estimator, X[150:158]).shap_values(X[160:])
    assert (explainer.method, explainer.scale) == ("exact", scale)
    positive_class = expected[..., 1] if expected.ndim == 3 else expected
    assert_allclose(contributions(explainer, X[160:], 1), positive_class, atol=1e-6)


@pytest.fixture
def blend(skewed):
    return sk.AutoClassifier(random_state=0).fit(*skewed).export()


@pytest.mark.parametrize(("method", "error"), [("sampled", 0.15), ("propagated", 0.3)])
def test_estimates_are_near_the_exact_values_of_shap(skewed, blend, method, error):
    X, _ = skewed
    explainer = Explainer(blend, X[:8], np.arange(6))
    explainer.method = method
    peer = shap.KernelExplainer(on_additive_scale(blend)[0].scores, X[:8])
    expected = peer.shap_values(X[10:30], nsamples=2**6, l1_reg=0, silent=True)[..., 0]
    errors = contributions(explainer, X[10:30], 0) - expected
    assert np.abs(errors).sum() < error * np.abs(expected).sum()


def test_sampling_converges(skewed, blend):
    X, _ = skewed
    groups = np.array([0, 1, 2, 2, 3, 3])
    ((_, values),) = sample_shapley(blend, X[[20]], X[:2], groups, steps=20_000)
    assert_allclose(values, by_every_order(blend, X[20], X[:2], groups), atol=2e-3)


def test_the_log_odds_of_a_blend_are_those_of_its_scores(skewed):
    X, Y = skewed
    with pytest.warns(UserWarning, match="class"):
        blend = sk.AutoClassifier(random_state=0).fit(X, Y * [1, 1, 0]).export()
    log_odds, scale = on_additive_scale(blend)
    assert scale == "log odds"
    assert_allclose(expit(log_odds.scores(X)), blend.scores(X), atol=1e-12)


@given(st.integers(0, 10**6), st.lists(st.integers(0, 3), min_size=5, max_size=5))
def test_tree_values_of_any_groups_follow_the_formula(seed, numbers):
    random = np.random.default_rng(seed)
    X = random.integers(4, size=(60, 5)).astype(float)
    tree = DecisionTreeClassifier(random_state=0).fit(X, np.arange(60) % 2)
    scaler = Scaler(random.normal(size=5), np.ones(5))
    predictor = compose(scaler, FittedEstimator(tree, "predict_proba").to_plain())
    groups = np.unique(numbers, return_inverse=True)[1]
    explainer = Explainer(predictor, X[:3], groups)
    assert explainer.method == "exact"
    expected = by_every_order(predictor, X[5], X[:3], groups)[:, 1]
    assert_allclose(contributions(explainer, X[[5]], 1)[0], expected, atol=1e-12)


@given(st.integers(0, 10**6), st.sampled_from(["gaussian", "exponential"]), st.booleans())
def test_propagation_adds_up_and_ignores_what_does_not_differ(seed, shape, is_sparse):
    random = np.random.default_rng(seed)
    X = random.normal(size=(12, 20)) * (random.random((12, 20)) < 0.3)
    X[:, 0] = 1
    X[1] = 0
    X[1, 0] = 1
    layout = sparse.csr_matrix if is_sparse else np.array
    kernel = Kernel(shape, 2.0, layout(X[6:]), random.normal(size=(6, 2)))
    predictor = compose(Scaler(np.eye(20)[0], np.ones(20), unit_length=True), kernel)
    explainer = Explainer(predictor, X[:2], np.arange(20))
    assert explainer.method == "propagated"
    assert not contributions(explainer, layout(X), 1)[:, 0].any()


@pytest.mark.parametrize("n_background", [1, 2, 3])
@pytest.mark.parametrize("steps", [1, 200])
def test_sampling_is_exact_for_a_sum(n_background, steps):
    random = np.random.default_rng(0)
    X = sparse.random(9, 30, 0.2, "csr", random_state=0)
    linear = Linear(random.normal(size=(1, 30)), np.ones(1))
    background = X[:n_background].toarray()
    expected = (X.toarray() - background.mean(axis=0)) * linear.coef
    sampled = sample_shapley(linear, X, background, np.arange(30), steps)
    for (groups, values), row in zip(sampled, expected, strict=True):
        assert_allclose(np.bincount(groups, values[:, 0], 30), row, atol=1e-12)
