import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import skewless as sk
from skewless.classify.svm import classifier as linear_svm

CLASSIFIERS = [
    sk.NaNUMLClassifier(random_state=0),
    sk.NaNUMLClassifier(threshold="f1", random_state=0),
    sk.PerLabelClassifier(LogisticRegression(), sampler=sk.NaNUML(), random_state=0),
    sk.PerLabelClassifier(DecisionTreeClassifier(max_depth=2), threshold="f1", random_state=0),
]


@pytest.fixture(params=CLASSIFIERS, ids=["svm", "tuned svm", "logistic", "tuned tree"])
def model(request):
    return clone(request.param)


def test_outputs_agree(model, skewed):
    X, Y = skewed
    model.fit(X, pd.DataFrame(Y, columns=["a", "b", "c"]))
    assert_array_equal(model.decision_function(X), model.predict_scores(X) - model.thresholds_)
    assert_array_equal(model.predict(X), model.decision_function(X) > 0)
    assert model.label_names_in_.tolist() == ["a", "b", "c"]
    assert sk.score(Y, model.predict(X))["macro_f1"] > 0.55


def test_four_rows_with_a_constant_label_warn_once(model):
    X, Y = np.arange(4.0)[:, None], np.array([[0, 0, 1], [0, 0, 1], [1, 0, 1], [1, 0, 1]])
    with pytest.warns(sk.ConstantLabelWarning, match="'1', '2'") as caught:
        model.fit(X, Y)
    assert len(caught) == 1
    assert_array_equal(model.predict(X)[:, 1:], Y[:, 1:])


def test_one_positive_is_enough_not_to_crash(model, skewed):
    X, Y = skewed
    Y[:, 2] = np.arange(200) == 7
    assert np.isfinite(model.fit(X, Y).decision_function(X)).all()


@pytest.mark.slow
def test_sparse_input_and_jobs_change_nothing(model, skewed):
    X, Y = skewed
    X = np.where(X > 0, X, 0)
    expected = clone(model).set_params(n_jobs=1).fit(X, Y).decision_function(X)
    assert_array_equal(model.set_params(n_jobs=2).fit(X, Y).decision_function(X), expected)
    model.fit(sparse.csr_matrix(X), sparse.csr_matrix(Y))
    assert_allclose(model.decision_function(sparse.csr_matrix(X)), expected, atol=1e-6)


@pytest.mark.slow
def test_very_wide_sparse_features_stay_sparse(skewed):
    X, Y = skewed
    wide = sparse.hstack([X, sparse.csr_matrix((200, 3_000_000))], format="csr")
    model = sk.NaNUMLClassifier(random_state=0)
    assert_array_equal(model.fit(wide, Y).predict(wide), model.fit(X, Y).predict(X))


@pytest.mark.slow
@pytest.mark.parametrize("n_labels", [2, 3])
def test_scikit_learn_scorers_and_predictions(model, skewed, n_labels):
    X, Y = skewed[0], skewed[1][:, :n_labels]
    assert cross_val_score(model, X, Y, scoring="roc_auc", cv=3, error_score="raise").min() > 0.7
    for method in ("predict", "decision_function"):
        assert cross_val_predict(model, X, Y, cv=3, method=method).shape == Y.shape


def test_grid_search_with_unknown_labels(skewed):
    X, Y = skewed[0], skewed[1].astype(float)
    Y[::5, 0] = Y[1::7, 2] = np.nan
    pipeline = make_pipeline(StandardScaler(), sk.NaNUMLClassifier(random_state=0))
    folds = sk.MultilabelStratifiedKFold(3, random_state=0)
    grid = {"nanumlclassifier__C": [1e-6, 1]}
    search = GridSearchCV(pipeline, grid, scoring=sk.scorer("macro_f1"), cv=folds).fit(X, Y)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.5


@pytest.mark.parametrize("names", [["common", "rare"], ["z", "a"]])
def test_either_of_two_classes_may_be_the_rare_one(skewed, names):
    X, y = skewed[0], skewed[1][:, 1]
    model = sk.NaNUMLClassifier(threshold="recall>=0.9", random_state=0)
    predicted = model.fit(X, np.array(names)[y]).predict(X)
    assert model.sampler_.sample_mask_[y == 1].all()
    assert (predicted[y == 1] == names[1]).mean() >= 0.85
    assert (predicted[y == 0] == names[0]).mean() >= 0.6


def test_unknown_rows_are_not_trained_on(skewed):
    X, Y = skewed[0], skewed[1].astype(float)
    Y[:80, 0] = np.nan
    model = sk.PerLabelClassifier(LogisticRegression()).fit(X, Y)
    assert_allclose(model.estimators_[0].coef_, LogisticRegression().fit(X[80:], Y[80:, 0]).coef_)


def test_weights_follow_the_kept_rows(skewed):
    (X, Y), weights = skewed, np.linspace(1, 9, 200)
    model = sk.PerLabelClassifier(DummyClassifier(), sampler=sk.NaNUML()).fit(X, Y, weights)
    kept = model.sampler_.sample_mask_[:, 0]
    assert model.predict_proba(X)[0, 0] == pytest.approx(
        np.average(Y[kept, 0], weights=weights[kept])
    )
    sampler = RandomOverSampler(random_state=0)
    model.set_params(sampler=sampler).fit(X, Y, weights)
    rows = sampler.fit_resample(np.arange(200)[:, None], Y[:, 0])[0].ravel()
    assert model.predict_proba(X)[0, 0] == pytest.approx(
        np.average(Y[rows, 0], weights=weights[rows])
    )


def test_a_label_too_rare_for_the_sampler_is_trained_unsampled(skewed):
    X, Y = skewed
    Y[:, 2] = np.arange(200) < 2
    with pytest.warns(UserWarning, match="Trained '2' without sampling"):
        model = sk.PerLabelClassifier(DummyClassifier(), sampler=SMOTE()).fit(X, Y)
    assert_allclose(model.predict_proba(X)[0], [0.5, 0.5, 0.01])


def test_one_search_serves_all_labels(skewed, monkeypatch):
    searches, fit = [], sk.NaturalNeighbors.fit
    monkeypatch.setattr(
        sk.NaturalNeighbors, "fit", lambda *given: searches.append(1) or fit(*given)
    )
    sk.PerLabelClassifier(LogisticRegression(), sampler=sk.NaNUML()).fit(*skewed)
    assert len(searches) == 1


def test_tuning_with_a_frozen_search_searches_each_inner_fold(skewed):
    X, Y = skewed
    model = sk.NaNUMLClassifier(threshold="f1", random_state=0)
    expected = model.fit(X, Y).thresholds_
    model.set_params(neighbors=FrozenEstimator(sk.NaturalNeighbors().fit(X)))
    assert_array_equal(model.fit(X, Y).thresholds_, expected)


@pytest.mark.slow
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("gram_rows", "tolerance"), [(5000, 0.02), (0, 0.15)])
def test_both_solvers_match_libsvm(skewed, monkeypatch, container, gram_rows, tolerance):
    monkeypatch.setattr(linear_svm, "GRAM_ROWS", gram_rows)
    X, Y, weights = container(skewed[0] + 2), skewed[1], np.linspace(0.5, 2, 200)
    ours = sk.NaNUMLClassifier(C=0.5, random_state=0).fit(X, Y, weights)
    theirs = sk.PerLabelClassifier(SVC(kernel="linear", C=0.5), sampler=sk.NaNUML(random_state=0))
    gaps = ours.predict_scores(X) - theirs.fit(X, Y, weights).predict_scores(X)
    assert np.abs(gaps).mean() < tolerance / 2
    assert np.abs(gaps).max() < tolerance * 3


def test_full_columns_beside_sparse_ones_give_the_plane_of_a_dense_table():
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 60)) / 4
    X[:, ::2] *= random.random((120, 30)) < 0.1
    Y = X[:, :2] + X[:, 2:4] > 0.1
    mixed = linear_svm.BaselineSVM().fit(sparse.csr_matrix(X), Y)
    assert_allclose(mixed.coef_, linear_svm.BaselineSVM().fit(X, Y).coef_, atol=0.01)


def test_class_weights_match_libsvm_far_from_the_origin(skewed):
    X, Y = skewed
    ours = linear_svm.BaselineSVM(balanced=True).fit(X + 1e7, Y).predict_scores(X + 1e7)
    theirs = SVC(kernel="linear", class_weight="balanced").fit(X, Y[:, 1]).decision_function(X)
    assert_allclose(ours[:, 1], theirs, atol=0.03)


def test_a_floor_out_of_reach_is_named(skewed):
    X, Y = skewed
    X, Y = np.vstack([X] * 4), np.vstack([Y, Y * [1, 1, 0], Y * [1, 1, 0], Y * [1, 1, 0]])
    model = sk.NaNUMLClassifier(threshold="precision>=0.8", random_state=0)
    assert model.fit(X, Y, groups=np.arange(800) % 200).unreached_labels_ == ["2"]


def test_tag_lists_are_scored_by_name():
    X, tags = [[0], [1], [2], [3]] * 3, [["a"], ["a", "b"], ["b", "c"], ["c"]] * 3
    model = sk.PerLabelClassifier(DecisionTreeClassifier()).fit(X, tags)
    assert model.score([[2], [3]], [["b", "c"], ["c"]]) == 1
