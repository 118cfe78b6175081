"""A user's estimator is fitted, saved and explained as the very estimator that it is."""

import pickle

import numpy as np
import pytest
import sklearn
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline

import skewless as sk
from skewless.classify.export import reduce_transformer
from skewless.core.arrays.checks import to_dense


@pytest.fixture
def whole_numbers():
    random = np.random.default_rng(0)
    X = random.integers(0, [7, 12, 30, 50, 9, 23], (600, 6)).astype(float)
    return X, (X[:, 0] + X[:, 1] / 2 + X[:, 2] / 5 + random.normal(size=600) > 10).astype(int)


@pytest.mark.parametrize(
    ("scaler", "form"),
    [
        (preprocessing.StandardScaler(), np.asarray),
        (preprocessing.StandardScaler(with_std=False), np.asarray),
        (preprocessing.StandardScaler(with_mean=False), sparse.csr_matrix),
        (preprocessing.RobustScaler(), np.asarray),
        (preprocessing.RobustScaler(with_centering=False), sparse.csr_matrix),
        (preprocessing.MinMaxScaler((-1, 3)), np.asarray),
        (preprocessing.MaxAbsScaler(), np.asarray),
        (preprocessing.MaxAbsScaler(), sparse.csr_matrix),
    ],
)
def test_a_scaler_is_reproduced_to_the_last_bit(whole_numbers, scaler, form):
    X = whole_numbers[0] / 7
    expected = to_dense(scaler.fit(form(X)).transform(form(X)))
    plain = reduce_transformer(scaler, form is sparse.csr_matrix)
    for given in (X, sparse.csr_matrix(X)):
        assert_array_equal(to_dense(plain.scores(given)), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "steps",
    [
        (preprocessing.RobustScaler(), LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)),
        (preprocessing.StandardScaler(), HistGradientBoostingClassifier(max_iter=20)),
    ],
)
def test_trees_after_a_scaler_are_saved_as_they_are(whole_numbers, steps, tmp_path):
    X, y = whole_numbers
    data = sk.Dataset(X, y)
    sk.train(data, make_pipeline(*steps), threshold=None).save(tmp_path / "m.skw")
    model = sk.load(tmp_path / "m.skw")
    encoded = model.encoding.transform(data.features)
    own = sk.PerLabelClassifier(make_pipeline(*steps)).fit(encoded, y)
    assert_allclose(model.predict_scores(X).iloc[:, -1], own.predict_scores(encoded), atol=1e-9)


class OddOnWholeNumbers(LogisticRegression):
    def decision_function(self, X):
        return super().decision_function(X) + (X[:, 0] == 3)


def test_an_export_is_checked_on_training_rows_which_no_pickle_holds(whole_numbers):
    X, y = whole_numbers
    model = sk.PerLabelClassifier(OddOnWholeNumbers()).fit(X, y)
    with pytest.raises(sk.InputError, match="changes its scores"):
        model.export()
    assert X[0].tobytes() not in pickle.dumps(model)


class NeedsItsLayout(BernoulliNB):
    def fit(self, X, y):
        self.was_sparse_ = sparse.issparse(X)
        return super().fit(X, y)

    def predict_proba(self, X):
        assert sparse.issparse(X) == self.was_sparse_
        return super().predict_proba(X)


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_an_estimator_is_explained_in_the_layout_that_it_was_fitted_on(form):
    X = (np.random.default_rng(0).random((200, 30)) < 0.05).astype(float)
    X[:30, 2] = 1
    data = sk.Dataset(form(X), X[:, [2]].astype(int))
    model = sk.train(data, NeedsItsLayout())
    for rows in (None, X, sparse.csr_matrix(X)):
        assert sk.explain(model, rows).drivers["column"].iloc[0] == model.feature_names[2]


def test_weights_reach_a_pipeline_with_metadata_routing(skewed):
    X, Y = skewed
    weights = np.random.default_rng(0).uniform(0.1, 5, len(X))

    def scores(scaler):
        model = sk.PerLabelClassifier(make_pipeline(scaler, LogisticRegression()), threshold="f1")
        return model.fit(X, Y, sample_weight=weights).predict_scores(X)

    expected = scores(preprocessing.StandardScaler())
    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(scores(preprocessing.StandardScaler()), expected)
        weighted = preprocessing.StandardScaler().set_fit_request(sample_weight=True)
        assert not np.allclose(scores(weighted), expected)
