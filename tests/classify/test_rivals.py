"""Each rival classifier on worked examples, and against slow and obvious versions."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain

import skewless as sk
from skewless.classify.learners import Learner
from skewless.classify.published import clr, cocoa, eccru, irus, rml
from skewless.classify.published.hellinger import hellinger
from skewless.classify.published.standardised import Design, gather, project, standardise
from skewless.core.parallel.kernels import as_rows
from skewless.neighbors.graphs import relative_neighbours, spanning_tree

seeds = st.integers(0, 10**6)


FITTED = []


class Recorder(ClassifierMixin, BaseEstimator):
    """Keeps what it was fitted on, and always answers with its last class."""

    def fit(self, X, y):
        self.X_, self.y_, self.classes_ = X, y, np.unique(y)
        FITTED.append(self)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[-1])


def table(rows, labels, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, labels + 1))
    return X, (X[:, :labels] + random.normal(size=(rows, labels)) > 0.7).astype(int)


def test_threshl_keeps_the_pure_rule_for_a_rare_label_that_it_did_not_learn():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(3000, 2)), np.arange(3000) < 45
    pure = sk.THRESHL(LogisticRegression(), random_state=0).fit(X, y)
    guarded = sk.PerLabelClassifier(LogisticRegression(), threshold="f1", random_state=0).fit(X, y)
    assert pure.predict(X).any()
    assert not guarded.predict(X).any()


def test_cocoa_couples_and_never_removes_over_half_of_a_class():
    assert cocoa.couple(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])).tolist() == [0, 1, 2, 2]
    Y = np.repeat([[0, 0], [0, 1], [1, 0]], [50, 8, 5], axis=0)
    FITTED.clear()
    sk.COCOA(Recorder(), threshold=None, n_jobs=1).fit(np.arange(63)[:, None], Y)
    sizes = [np.bincount(model.y_).tolist() for model in FITTED]
    assert sizes == [[25, 5, 5]] * 10 + [[5, 0, 5]] + [[25, 5, 5]] * 10 + [[8, 0, 8]]
    assert len({model.X_.tobytes() for model in FITTED[:10]}) == 10


def test_cocoa_weighs_a_partners_ten_draws_as_one_model():
    class Share(Recorder):
        def predict_proba(self, X):
            return np.tile(np.unique(self.y_, return_counts=True)[1] / len(self.y_), (len(X), 1))

    Y = np.repeat([[0, 0], [0, 1], [1, 0]], [50, 8, 5], axis=0)
    for learner in (Share(), None):  # a tree cannot split a constant column
        model = sk.COCOA(learner, threshold=None).fit(np.ones((63, 1)), Y)
        assert model.predict_scores([[1]])[0, 0] == pytest.approx((5 / 35 + 5 / 10) / 2)


@pytest.mark.parametrize(
    ("labels", "binary", "trees"), [(6, True, 36), (6, False, 30), (1, False, 1)]
)
def test_cocoa_counts_its_models(labels, binary, trees):
    model = sk.COCOA(binary=binary, threshold=None).fit(*table(60, labels))
    assert sum(map(len, model.estimators_)) == trees


def test_tuning_on_training_scores_fits_the_training_rows_best():
    X, Y = table(150, 3)
    folds, training = (
        sk.COCOA(tune_on=on, random_state=0).fit(X, Y) for on in ("folds", "training")
    )
    assert sk.score(Y, training.predict(X))["macro_f1"] > sk.score(Y, folds.predict(X))["macro_f1"]


def test_irus_inverts_the_imbalance():
    assert irus.draws(20, 100) == (15, 10)
    FITTED.clear()
    sk.IRUS(Recorder(), threshold=None).fit(np.arange(120)[:, None], np.arange(120) < 20)
    assert len(FITTED) == 10
    for member in FITTED:
        seen = np.unique(member.X_)
        assert (len(seen), (seen < 20).sum()) == (35, 20)


@pytest.mark.slow
@given(seeds, st.integers(1, 4), st.integers(1, 4), st.sampled_from([0.01, 0.2, 5]))
def test_rml_finds_the_worst_set(seed, positives, negatives, scale):
    s = np.random.default_rng(seed).normal(scale=scale, size=positives + negatives)
    good, bad = -np.sort(-s[:positives]), -np.sort(-s[positives:])
    sets = np.array(list(itertools.product([0, 1], repeat=len(s))))
    values = sets @ s - 2 * sets[:, :positives].sum(axis=1) / (sets.sum(axis=1) + positives)
    a, b = rml.worst_set(good, bad)
    found = good[:a].sum() + bad[:b].sum() - 2 * a / (a + b + positives)
    assert found == pytest.approx(values.max())


@pytest.mark.parametrize("strength", [0.1, 1.0, 4.0])
def test_rml_solves_the_two_row_example(strength):
    design = Design(as_rows(np.array([[-1.0], [1.0]])), np.zeros(1), np.ones(1), 0.0)
    w = rml.fit_plane(design, np.array([1]), np.array([0]), strength)
    assert w == pytest.approx([min(1, 1 / strength), 0], abs=2e-3)


@pytest.mark.slow
@given(seeds, st.booleans())
def test_standardised_products_match_the_written_out_matrix(seed, as_sparse):
    random = np.random.default_rng(seed)
    X = random.normal(size=(12, 4)) * (random.random((12, 4)) < 0.6) + np.eye(12, 4)
    full = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), np.ones(12)])
    design, rows = standardise(sparse.csr_matrix(X) if as_sparse else X), np.array([7, 2, 3])
    w, amounts = random.normal(size=5), random.normal(size=3)
    assert project(design, rows, w) == pytest.approx(full[rows] @ w)
    assert gather(design, rows, amounts) == pytest.approx(amounts @ full[rows])


def test_clr_counts_votes_against_the_virtual_label():
    yes, no = Learner(None, np.array([1])), Learner(None, np.array([0]))
    duels = [{3: yes}, {0: no, 3: no}, {0: no, 1: no, 3: no}]
    assert (3 * clr.count_votes(duels, soft=False).scores(np.zeros((1, 1)))).tolist() == [
        [3, 1, 0, 2]
    ]
    X, Y = table(60, 3)
    model = sk.CLR(random_state=0).fit(X, Y)
    votes = model.predict_votes(X)
    virtual = 2 - votes.sum(axis=1, keepdims=True)  # six votes are cast, over three labels
    np.testing.assert_allclose(model.predict_scores(X), votes - virtual, atol=1e-12)
    np.testing.assert_array_equal(model.predict(X), votes > virtual - 1e-6)


def test_one_fixed_chain_is_scikit_learns():
    X, Y = table(120, 4)
    ours = sk.ECC(LogisticRegression(), n_chains=1, order=[2, 0, 3, 1], bootstrap=False).fit(X, Y)
    theirs = ClassifierChain(LogisticRegression(), order=[2, 0, 3, 1]).fit(X, Y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_eccru_gives_rare_labels_more_links():
    assert eccru.count_links(np.array([10, 10, 100]), 10, 2).tolist() == [40, 40, 4]
    assert eccru.count_links(np.array([10, 10, 100, 0]), 10, 3).tolist() == [40, 40, 5, 10]
    Y = np.arange(100)[:, None] < [10, 20, 30]
    model = sk.ECCRU(Recorder(), variant=2, threshold=None, random_state=0).fit(
        np.zeros((100, 1)), Y
    )
    assert [len(chain) for chain in model.chains_] == [3] * 6 + [2] * 4
    last = list(model.chains_[0].values())[-1].model
    assert last.y_.mean() == 0.5
    assert (last.X_[:, 1:] == 1).all(), "links pass on predictions, not the truth"


def test_rakel_covers_every_label_with_distinct_subsets():
    assert np.bincount(sk.RAkEL().fit(*table(40, 4)).subsets_.ravel()).tolist() == [3] * 4
    subsets = sk.RAkEL(n_subsets=1).fit(*table(40, 8)).subsets_
    assert (subsets.shape, len(np.unique(subsets))) == ((3, 3), 8)
    X, Y = table(40, 3)
    Y[:, 2] = Y[:, 0] ^ Y[:, 1]
    assert not (sk.RAkEL().fit(X, Y).predict(table(200, 3, 1)[0]).sum(axis=1) % 2).any()


@given(seeds, st.integers(1, 6))
def test_mlknn_matches_the_obvious_version(seed, k):
    random = np.random.default_rng(seed)
    X, new = random.integers(4, size=(2, 25, 2)).astype(float)
    y = random.permutation(25) < 8

    def counts(apart):
        return y[np.argsort(apart, axis=1, kind="stable")[:, :k]].sum(axis=1)

    own, joint = counts(cdist(X, X) + np.diag([np.inf] * 25)), []
    for rows in (y, ~y):
        likely = (1 + np.bincount(own[rows], minlength=k + 1)) / (k + 1 + rows.sum())
        joint.append((1 + rows.sum()) / 27 * likely[counts(cdist(new, X))])
    assert sk.MLkNN(k).fit(X, y).predict_scores(new) == pytest.approx(joint[0] / sum(joint))


def test_liiml_measures_distances_to_the_lattices():
    model = sk.LIIML(Recorder()).fit([[0], [1], [3], [6]], [1, 1, 0, 0])
    assert model.centres_[0].tolist() == [[0.5], [4.5]]
    assert FITTED[-1].X_[2].tolist() == [2.5, 1.5]


@pytest.mark.slow
@given(seeds)
def test_the_graphs_match_their_definitions(seed):
    X = np.random.default_rng(seed).normal(size=(20, 3))
    apart = cdist(X, X)
    blocked = (np.maximum(apart[:, None], apart[None]) < apart[..., None]).any(axis=2)
    assert relative_neighbours(X).tolist() == np.argwhere(np.triu(~blocked, 1)).tolist()
    assert apart[*spanning_tree(X).T].sum() == pytest.approx(minimum_spanning_tree(apart).sum())


@pytest.mark.slow
def test_hellinger_distance_and_its_slope():
    sides = np.array([True, True, False, False, False])
    assert hellinger(np.where(sides, 50.0, -50), sides, 4.0)[0] == pytest.approx(2, abs=1e-3)
    assert hellinger(np.full(5, 0.1), sides, 4.0)[0] == pytest.approx(0)
    heights = np.random.default_rng(0).normal(size=5)
    slow = optimize.approx_fprime(heights, lambda h: hellinger(h, sides, 0.7)[0])
    assert hellinger(heights, sides, 0.7)[1] == pytest.approx(slow, abs=1e-6)
