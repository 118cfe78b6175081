import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.special import logit
from sklearn.metrics import average_precision_score, roc_auc_score

import skewless as sk
from skewless.classify.auto import boosted, sparse_logistic
from skewless.classify.auto import members as choosing
from skewless.classify.auto.members import MEMBERS
from skewless.classify.auto.rows import TrainingRows


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_dual_descent_reaches_the_optimum_of_the_primal(seed):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.random((60, 8)) * (random.random((60, 8)) < 0.3), np.ones(60)])
    Y = (X[:, :2] + random.normal(0, 0.3, (60, 2)) > 0.3).astype("f")
    Y[::7, 0] = np.nan
    training = TrainingRows.of(X, Y, random.uniform(0.5, 2, 60), None)[0]
    X = sparse.csr_matrix(X)
    weights = training.weights[:, None] * ~np.isnan(Y)
    variances = sparse_logistic.prior_variances(X, weights, Y == 1, training.rates)

    def objective(flat):
        coef = flat.reshape(variances.shape)
        margins = (X @ coef + logit(training.rates)) * np.where(Y == 1, -1, 1)
        return 2 * (weights * np.logaddexp(0, margins)).sum() + (coef**2 / variances).sum() / 2

    slow = optimize.minimize(objective, np.zeros(variances.size)).x
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse_logistic, "EPOCHS", 60)
        fast = sparse_logistic.solve(X, training, np.arange(60), 2.0, seed)
    np.testing.assert_allclose(fast.ravel(), slow, atol=5e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["boosted trees", "sparse logistic"])
def test_held_out_scores_of_noise_know_nothing(name):
    random = np.random.default_rng(0)
    X = np.hstack([random.normal(size=(400, 8)), random.random((400, 45)) < 0.05])
    Y = (random.random((400, 6)) < 0.05).astype("f")
    training = TrainingRows.of(X, Y, None, None)[0]
    predictor, held_out = MEMBERS[name].fit(training, 0, None)
    assert roc_auc_score(Y, predictor.scores(training.X)) > 0.7
    assert roc_auc_score(Y, held_out) < 0.58


@pytest.mark.slow
def test_a_large_table_keeps_only_the_members_that_pay(monkeypatch):
    monkeypatch.setattr(choosing, "SMALL_ROWS", 100)
    X = np.random.default_rng(0).uniform(1, 2, (3000, 4))
    y = np.abs(X[:, 0] * X[:, 1] - 2.2) > 0.9
    model = sk.AutoClassifier(random_state=0).fit(X[:1500], y[:1500])
    assert "boosted trees" in model.members_
    assert len(model.members_) <= 3
    assert average_precision_score(y[1500:], model.predict_scores(X[1500:])) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(("cut", "is_kept"), [(0.3, True), (None, False)])
def test_with_many_labels_boosting_is_kept_only_if_a_trial_pays(cut, is_kept, monkeypatch):
    monkeypatch.setattr(boosted, "MAX_TREES", 60)
    random = np.random.default_rng(1)
    X = random.normal(size=(500, 13))
    Y = (
        np.greater(X, cut)
        if cut
        else X @ random.normal(size=(13, 13)) + random.normal(size=(500, 13)) > 0
    )
    members = sk.AutoClassifier(random_state=0).fit(X, Y).members_
    assert ("boosted trees" in members) is is_kept
