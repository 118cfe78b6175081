import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import ensemble, linear_model, preprocessing
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import skewless as sk
from skewless.classify.export import FittedEstimator, best_response

LOGISTIC = linear_model.LogisticRegression()
REDUCIBLE = [
    LOGISTIC,
    linear_model.RidgeClassifier(),
    LinearSVC(),
    DecisionTreeClassifier(max_leaf_nodes=6),
    ensemble.RandomForestClassifier(5, class_weight="balanced"),
    ensemble.ExtraTreesClassifier(5),
    ensemble.GradientBoostingClassifier(n_estimators=5),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
    ensemble.AdaBoostClassifier(n_estimators=5),
    LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
    GridSearchCV(LOGISTIC, {"C": [0.1, 1]}, cv=2),
    make_pipeline(SimpleImputer(), preprocessing.RobustScaler(), SelectKBest(k=4), LOGISTIC),
    make_pipeline(RandomUnderSampler(), PCA(3, whiten=True), preprocessing.Normalizer(), LOGISTIC),
    sk.NaNUMLClassifier(threshold="f1"),
    sk.MLkNN(),
]


def assert_reduces(model, X, multilabel=False):
    for response in {best_response(model), "predict"}:
        live = FittedEstimator(model, response, multilabel)
        plain = live.to_plain()
        assert plain.is_plain
        assert plain.count_outputs(X.shape[1]) == live.count_outputs(X.shape[1])
        for form in (np.asarray, sparse.csr_matrix):
            np.testing.assert_allclose(plain.scores(form(X)), live.scores(X), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", REDUCIBLE, ids=lambda model: type(model).__name__)
def test_plain_arrays_answer_as_the_estimator_does(skewed, model, n_classes):
    X, Y = skewed
    assert_reduces(clone(model).fit(X, Y[:, : n_classes - 1].sum(axis=1)), X)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestClassifier(5),
        OneVsRestClassifier(LOGISTIC),
        MultiOutputClassifier(LOGISTIC),
    ],
)
def test_classifiers_of_a_label_matrix(skewed, model):
    live = FittedEstimator(model.fit(*skewed), best_response(model), multilabel=True)
    np.testing.assert_allclose(live.to_plain().scores(skewed[0]), live.scores(skewed[0]))


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1e-3, 1, 1e6]))
def test_rows_on_a_threshold_go_the_way_that_float32_sends_them(seed, scale):
    random = np.random.default_rng(seed)
    tree = DecisionTreeClassifier().fit(random.normal(size=(30, 1)) * scale, np.arange(30) % 2)
    nudges = 1 + np.array([-1e-7, -3e-8, -1e-16, 0, 1e-16, 3e-8, 1e-7])
    assert_reduces(tree, np.outer(tree.tree_.threshold, nudges).reshape(-1, 1))


class Shifted(linear_model.LogisticRegression):
    def decision_function(self, X):
        return super().decision_function(X) + 1


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (SVC(), "SVC is not a linear model"),
        (Shifted(), "method of its own"),
        (make_pipeline(preprocessing.PolynomialFeatures(), LOGISTIC), "step PolynomialFeatures"),
    ],
)
def test_the_rest_say_why_not(skewed, model, reason):
    with pytest.raises(sk.InputError, match=reason):
        sk.PerLabelClassifier(model).fit(*skewed).export()
