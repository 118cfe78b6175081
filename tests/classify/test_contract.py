"""What every classifier must do, on the inputs that trip other tools."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import CLASSIFIERS, exported
from scipy import sparse
from sklearn.base import ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import has_fit_parameter

import skewless as sk

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=CLASSIFIERS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param).set_params(random_state=0)


def test_every_public_classifier_is_here():
    assert {type(model) for model in CLASSIFIERS} == exported(
        lambda c: issubclass(c, ClassifierMixin)
    )


@pytest.mark.slow
def test_it_learns_and_its_outputs_agree(model, skewed):
    X, Y = skewed
    scores = model.fit(X[:140], Y[:140]).predict_scores(X[140:])
    assert sk.score(Y[140:], model.predict(X[140:]), scores)["macro_auc"] > 0.62
    np.testing.assert_array_equal(model.decision_function(X[140:]), scores - model.thresholds_)
    np.testing.assert_array_equal(model.predict(X[140:]), scores > model.thresholds_)
    np.testing.assert_allclose(model.export().scores(X[140:]), scores, atol=1e-12)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_scores(X[140:]), scores)


@pytest.mark.slow
def test_constant_labels_are_predicted_and_named_once(model):
    X, Y = np.arange(8.0).reshape(4, 2), [[0, 1, 1], [0, 0, 1], [0, 1, 1], [0, 0, 1]]
    with pytest.warns(sk.ConstantLabelWarning, match="'0', '2'") as caught:
        predicted = model.fit(X, Y).predict(np.vstack([X, -9 * X]))
    assert [w.category for w in caught].count(sk.ConstantLabelWarning) == 1
    assert (predicted[:, [0, 2]] == [0, 1]).all()


@pytest.mark.slow
def test_labels_with_one_or_two_positives(model, skewed):
    X, Y = skewed
    Y = np.column_stack([Y[:, 0], np.arange(200) == 7, np.arange(200) < 2])
    assert np.isfinite(model.fit(X, Y).predict_scores(X)).all()


@pytest.mark.slow
def test_containers_and_threads_change_nothing(model, skewed):
    X, Y = (part[:90] for part in skewed)
    X = X * (np.abs(X) > 0.8)
    expected = model.set_params(n_jobs=1).fit(X, Y).predict_scores(X)
    index = np.random.default_rng(0).permutation(90).astype(str)
    frame = pd.DataFrame(X, index, list("abcdef"))
    inputs = [
        (sparse.csc_matrix(X), sparse.csr_array(Y)),
        (frame, pd.DataFrame(Y, index[::-1], list("xyz"))),
        (pl.from_pandas(frame), pl.DataFrame(Y)),
    ]
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda given: clone(model).fit(*given), inputs))
    for fitted, (features, _) in zip(fits, inputs, strict=True):
        np.testing.assert_allclose(fitted.predict_scores(features), expected, atol=1e-6)
    assert fits[1].label_names_in_.tolist() == list("xyz")
    if not isinstance(model, sk.PerLabelClassifier):  # it would start processes
        np.testing.assert_array_equal(
            model.set_params(n_jobs=2).fit(X, Y).predict_scores(X), expected
        )


@pytest.mark.slow
def test_unknown_labels_are_not_negatives(model):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    Y = (X[:, :2] > 0.3).astype(float)
    hidden = Y.copy()
    hidden[(Y[:, 0] == 1) & (random.random(300) < 0.6), 0] = np.nan
    hidden[:10] = np.nan
    assert model.fit(X, hidden).predict(X)[Y[:, 0] == 1, 0].mean() > 0.62


@pytest.mark.slow
@pytest.mark.parametrize("labels", [2, 3])
def test_scikit_learns_scorers_take_it(model, skewed, labels):
    X, Y, folds = skewed[0], skewed[1][:, :labels], sk.MultilabelStratifiedKFold(2, random_state=0)
    assert (
        cross_val_score(model, X, Y, cv=folds, scoring="roc_auc", error_score="raise").min() > 0.6
    )
    assert cross_val_predict(model, X, Y, cv=folds).shape == Y.shape


@pytest.mark.slow
def test_a_search_with_unknown_labels_and_groups_gets_real_scores(model, skewed):
    X, Y = skewed[0], np.where(np.arange(600).reshape(200, 3) % 7, skewed[1], np.nan)
    folds, grid = (
        sk.MultilabelStratifiedKFold(2, random_state=0),
        {"threshold": [None, "recall>=0.9"]},
    )
    search = GridSearchCV(model, grid, scoring=sk.scorer("macro_f1"), cv=folds, error_score="raise")
    assert (search.fit(X, Y).cv_results_["mean_test_score"] > 0.1).all()
    assert clone(model).fit(X, Y, groups=np.arange(200) // 10).predict(X).shape == Y.shape


@pytest.mark.slow
@pytest.mark.parametrize("classes", [["no", "yes"], ["a", "b", "c"]])
def test_a_column_of_classes(model, classes):
    codes = np.arange(120) % 4 % len(classes)
    X = 4 * np.eye(3)[codes] + np.random.default_rng(0).normal(size=(120, 3))
    y = np.array(classes)[codes]
    assert model.fit(X, y).score(X, y) > 0.8
    assert model.decision_function(X).shape == ((120,) if len(classes) == 2 else (120, 3))
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.slow
def test_rows_without_weight_teach_nothing(model, skewed):
    X, Y = skewed
    if not has_fit_parameter(model, "sample_weight"):
        with pytest.raises(TypeError):
            model.fit(X, Y, sample_weight=np.ones(200))
        return
    lies = np.vstack([X, X + 0.01]), np.vstack([Y, 1 - Y])
    scores = model.fit(*lies, sample_weight=np.repeat([1, 0], 200)).predict_scores(X)
    assert sk.score(Y, model.predict(X), scores)["macro_auc"] > 0.75


@pytest.mark.slow
@pytest.mark.parametrize(
    "learner", [LogisticRegression(), RidgeClassifier(), KNeighborsClassifier(1)]
)
@pytest.mark.parametrize(
    "model", [m for m in CLASSIFIERS if hasattr(m, "estimator")], indirect=True
)
def test_any_base_learner_serves(model, skewed, learner):
    X, Y = skewed
    scores = model.set_params(estimator=learner).fit(X, Y).predict_scores(X)
    assert sk.score(Y, model.predict(X), scores)["macro_auc"] > 0.62


def test_bad_input_is_named(model, skewed):
    X, Y = skewed
    for bad, cause in [
        ((X[1:], Y), "inconsistent"),
        ((X, 2 * Y), "only 0, 1"),
        ((X * np.nan, Y), "NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(*bad)
    for name, value in model.get_params(deep=False).items():
        if type(value) in (int, float) and name != "random_state":
            with pytest.raises(ValueError, match=name):
                clone(model).set_params(**{name: -1}).fit(X, Y)
