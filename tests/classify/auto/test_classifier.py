import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.tree import ExtraTreeRegressor

import skewless as sk
from skewless.classify.auto import forest, logistic, ridge
from skewless.classify.auto import ridge as solvers
from skewless.classify.auto.classifier import stack
from skewless.classify.auto.rows import TrainingRows

seeds = st.integers(0, 10**6)


@pytest.fixture(params=["exact", "approximate"])
def auto(request, monkeypatch):
    if request.param == "approximate":
        monkeypatch.setattr(ridge, "EXACT_ROWS", 40)
        monkeypatch.setattr(ridge, "CENTRES", 40)
    return sk.AutoClassifier(random_state=0)


def training_rows(seed, rows=30):
    random = np.random.default_rng(seed)
    X, groups = random.normal(size=(rows, 4)), random.integers(rows // 2, size=rows)
    Y = (X[:, :2] + random.normal(size=(rows, 2)) > 0.5).astype("f")
    return TrainingRows.of(X, Y, random.uniform(0.5, 2, rows), groups)[0]


def refit(K, training, rows, penalty=0.5):
    given = K[np.ix_(rows, rows)] + np.diag(penalty / training.weights[rows])
    return K[:, rows] @ np.linalg.solve(given, training.residuals[rows])


@pytest.mark.slow
@settings(max_examples=10)
@given(seeds, st.sampled_from([30, 300]))
def test_leaving_a_group_out_equals_fitting_without_it(seed, rows):
    training = training_rows(seed, rows)
    K = np.exp(training.X @ training.X.T / 9)
    coef, held_out = solvers.exact(K, training, [0.5], 1)
    np.testing.assert_allclose(K @ coef, refit(K, training, np.arange(rows)), atol=2e-3)
    for group in range(8):
        own = training.groups == group
        np.testing.assert_allclose(
            held_out[own], refit(K, training, np.flatnonzero(~own))[own], atol=2e-3
        )


@settings(max_examples=10)
@given(seeds)
def test_folds_by_subtraction_and_by_iteration_equal_fitting_again(seed):
    training = training_rows(seed)
    X, folds = training.X, training.folds(solvers.FOLDS, np.random.default_rng(1))
    for solution in (
        solvers.on_basis(X.__getitem__, np.eye(4), training, [0.5], 1, 1),
        solvers.iterative(sparse.csr_matrix(X), training, [0.5], 1, 1),
    ):
        np.testing.assert_allclose(
            X @ solution.coef, refit(X @ X.T, training, np.arange(30)), atol=0.01
        )
        for fold in range(solvers.FOLDS):
            slow = refit(X @ X.T, training, np.flatnonzero(folds != fold))[folds == fold]
            np.testing.assert_allclose(solution.held_out[folds == fold], slow, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("density", [0.05, 1])
def test_the_kept_arrays_vote_as_the_trees_do(density, monkeypatch):
    trees, fit = [], ExtraTreeRegressor.fit
    monkeypatch.setattr(
        ExtraTreeRegressor, "fit", lambda *a, **k: trees.append(fit(*a, **k)) or trees[-1]
    )
    X = sparse.random(200, 30, density, random_state=0).toarray()
    X[0], X[1] = 0, 1  # so that the trees see these very numbers
    Y = np.column_stack([X[:, :9].sum(axis=1) > 4.5 * density, X[:, 9] > density / 2]).astype("f")
    training = TrainingRows.of(X, Y, None, None)[0]
    kept, rates = (
        forest.fit_forest(training, 0, 1, max_features="sqrt", mixtures=2)[0],
        training.rates,
    )
    votes = rates + np.mean([t.predict(X) for t in trees], axis=0) * (rates * (1 - rates)) ** 0.25
    slow = logit((1 - forest.SMOOTHING) * votes + forest.SMOOTHING * rates) - logit(rates)
    np.testing.assert_allclose(kept.scores(training.X), slow, atol=1e-3)


@settings(max_examples=15)
@given(seeds)
def test_newtons_method_finds_the_bounded_optimum(seed):
    random = np.random.default_rng(seed)
    F = np.column_stack([random.normal(size=(80, 3)), np.ones(80)])
    y, penalties = F @ random.normal(size=4) + random.normal(size=80) > 0, np.array([2, 2, 2, 0.5])

    def derivatives(w):
        p = expit(F @ w[0])
        loss = np.logaddexp(0, F @ w[0] * np.where(y, -1, 1)).sum()
        return np.array([loss]), (F.T @ (p - y))[None], ((F.T * p * (1 - p)) @ F)[None]

    bounds = [(0, None)] * 3 + [(None, None)]
    slow = optimize.minimize(
        lambda w: derivatives([w])[0][0] + w**2 @ penalties / 2, np.zeros(4), bounds=bounds
    )
    assert logistic._minimise(derivatives, np.zeros((1, 4)), (2, 0.5))[0] == pytest.approx(
        slow.x, abs=0.02
    )


@pytest.mark.slow
@pytest.mark.parametrize("twins", ["copies", "groups"])
def test_held_out_scores_do_not_come_from_a_rows_twins(auto, twins):
    random = np.random.default_rng(0)
    groups = np.arange(600) % 150
    X, y = random.normal(size=(150, 6))[groups], (random.random(150) < 0.3)[groups]
    near = X + 0.01 * random.normal(size=X.shape)
    assert roc_auc_score(y, auto.fit(near, y).held_out_scores_) > 0.9, "unmarked twins do leak"
    auto.fit(X, y) if twins == "copies" else auto.fit(near, y, groups=groups)
    assert roc_auc_score(y, auto.held_out_scores_) < 0.63
    assert auto.predict_scores(random.normal(size=(300, 6))).std() < 0.1


@pytest.mark.parametrize("rows_per_group", [1, 3])
def test_chance_pairs_of_rare_labels_do_not_give_a_rows_own_labels_away(rows_per_group):
    random = np.random.default_rng(0)
    Y = np.zeros((200, 200), np.float32)
    Y[np.arange(200)[:, None], random.integers(200, size=(200, 4))] = 1
    groups = np.arange(200).repeat(rows_per_group)
    training, _ = TrainingRows.of(random.random((len(groups), 2)), Y[groups], None, groups)
    log_odds = 2.5 * training.Y + random.normal(size=training.Y.shape)
    _, held_out = stack([], [log_odds], training, None)
    without_pairs = 2.5 * log_odds + logit(training.rates)
    assert average_precision_score(training.Y, held_out, average="micro") == pytest.approx(
        average_precision_score(training.Y, without_pairs, average="micro"), abs=0.05
    )


def test_a_table_of_few_categories_is_not_taken_for_copies(auto):
    X = np.random.default_rng(0).integers(2, size=(200, 3))
    assert auto.fit(X, y := X.sum(axis=1) % 2).score(X, y) == 1


@pytest.mark.slow
def test_probabilities_are_calibrated_and_units_do_not_matter(auto):
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 4))
    truth = expit(2 * X[:, :2] - [1, 4])
    Y, X = random.random(truth.shape) < truth, X * [1e-9, 1e6, 1, 1e3] + [0, 1e13, 0, 0]
    probabilities = auto.fit(X[:1200], Y[:1200]).predict_proba(X[1200:])
    assert np.abs(probabilities - truth[1200:]).mean(axis=0).max() < 0.06
    assert probabilities.mean(axis=0) == pytest.approx(Y[:1200].mean(axis=0), abs=0.015)
    # The rate among 1,200 rows can itself be 0.025 off the truth, so this takes more.
    probabilities = auto.fit(X[:3600], Y[:3600]).predict_proba(X[3600:])
    assert probabilities.mean(axis=0) == pytest.approx(truth.mean(axis=0), abs=0.025)


@pytest.mark.slow
def test_wide_sparse_text(auto):
    X = sparse.random(900, 3000, 0.004, "csr", random_state=0).tolil()
    X[::5, 7], X[1::9, 8] = 1, 1
    X = X.tocsr()
    Y = X[:, 7:9].toarray() == 1
    assert auto.fit(X[:600], Y[:600]).score(X[600:], Y[600:]) > 0.97


@pytest.mark.slow
def test_a_rare_label_that_cannot_be_learnt_flags_few_rows(auto):
    X = np.random.default_rng(0).normal(size=(1500, 3))
    Y = np.column_stack([X[:, 0] > 2.2, np.arange(1500) < 12])
    predicted = auto.fit(X, Y).predict(X[12:] + 0.01)
    assert predicted[:, 0].any()
    assert predicted[:, 1].mean() < 0.05


def test_one_group_is_refused():
    with pytest.raises(ValueError, match="one group"):
        sk.AutoClassifier().fit(np.eye(6), [0, 1] * 3, groups=[1] * 6)


@pytest.mark.slow
def test_at_its_real_size_it_is_among_the_best_on_a_public_table(public):
    data = sk.read(public / "formats/ai4i2020.csv", "TWF,HDF,PWF,OSF", "Machine failure,RNF")
    train, test = data.take(np.arange(0, 10_000, 2)), data.take(np.arange(1, 10_000, 2))
    model = sk.train(train)
    scores = sk.evaluate(model, test).scores
    assert scores["macro_auc"] > 0.97
    assert scores["macro_pr_auc"] > 0.72
