import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import skewless as sk
from skewless.selection.sizes import count_to_keep


@pytest.fixture
def wide(skewed):
    X, Y = skewed
    return np.hstack([X, np.random.default_rng(1).normal(size=(200, 34))]), Y


@pytest.mark.parametrize("discretize", ["auto", "kde"])
def test_a_label_matrix_gives_the_mean_of_its_labels_dense_or_sparse(skewed, discretize):
    X, Y = np.round(np.maximum(skewed[0], 0)), skewed[1][:, :2]
    selector = sk.EnsembleSelector(2, discretize=discretize)
    expected = sum(selector.fit(X, y).filter_scores_ for y in Y.T) / 2
    with_constant = np.column_stack([Y, np.zeros(200)])
    assert_allclose(selector.fit(sparse.csr_matrix(X), with_constant).filter_scores_, expected)
    assert selector.get_support(indices=True).tolist() == [0, 1]


def test_scores_are_edas_of_the_filters_and_constants_rank_last(skewed):
    X, Y = skewed
    selector = sk.EnsembleSelector(weights=[1, 2, 3, 4]).fit(np.column_stack([np.ones(200), X]), Y)
    expected = sk.edas(selector.filter_scores_[1:], [False, True, False, False], [1, 2, 3, 4])
    assert_allclose(selector.scores_[1:], expected)
    assert selector.ranks_[0] == 7
    assert selector.filter_scores_["symmetric_uncertainty"].nunique() == 7
    with pytest.raises(ValueError, match="constant"):
        selector.fit(np.ones((200, 3)), Y)


def test_frames_with_categories_and_missing_values(skewed):
    X, y = pd.DataFrame(skewed[0], columns=list("abcdef")), skewed[1][:, 0]
    X["shape"] = np.where(y, "m", np.tile(["a", "z"], 100))
    X.loc[::9, ["a", "shape"]] = None
    before = X.copy()
    selector = sk.EnsembleSelector(2).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(X, y), X[["a", "shape"]])
    pd.testing.assert_frame_equal(X, before)
    scores = selector.filter_scores_
    assert_allclose(selector.fit(X.replace({"shape": {"m": "0"}}), y).filter_scores_, scores)
    assert_allclose(selector.fit(pl.from_pandas(X), y).filter_scores_, scores)
    assert sk.EnsembleSelector(1, filters=["anova_f"]).fit(X, y).get_feature_names_out() == [
        "shape"
    ]


def test_own_filters_wanted_high_or_low(wide):
    X, y = wide[0], wide[1][:, 0]
    p_value = sk.Filter(lambda X, y: f_classif(X, y)[1], wanted="low", name="p")
    selector = sk.EnsembleSelector(
        1, filters=[f_classif, p_value], weights={"p": 3, "f_classif": 1}
    )
    assert (
        selector.fit(X, y).ranks_.tolist()
        == (np.argsort(np.argsort(-f_classif(X, y)[0])) + 1).tolist()
    )
    assert selector.weights_.to_dict() == {"f_classif": 0.25, "p": 0.75}


def test_two_copies_of_a_strong_feature_are_not_both_picked(wide):
    X, y = np.column_stack([wide[0], 2 * wide[0][:, 0]]), wide[1][:, 0]
    assert sk.EnsembleSelector(2).fit(X, y).get_support(indices=True).tolist() == [0, 40]
    selector = sk.EnsembleSelector(5, redundancy="chosen").fit(X, y)
    assert selector.ranks_[[0, 40]].tolist() == [1, 41]
    assert (np.diff(selector.scores_[np.argsort(selector.ranks_)]) < 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [None, sk.PerLabelClassifier(LogisticRegression())])
def test_auto_keeps_the_fewest_that_are_good_enough(wide, estimator):
    selector = sk.EnsembleSelector("auto", estimator=estimator).fit(*wide)
    curve = selector.size_scores_
    best = curve.loc[curve["mean"].idxmax()]
    assert (
        selector.n_features_
        == curve.index[curve["mean"] >= best["mean"] - best["standard_error"]].min()
    )
    assert selector.get_support()[:3].all()
    assert selector.n_features_ <= 8


def test_signal_is_stable_and_noise_is_not(wide):
    X, Y = wide
    found = sk.selection_stability(sk.EnsembleSelector(2), X, Y[:, :2], n_resamples=8)
    assert found.frequency[:2].tolist() == [1, 1]
    assert sk.selection_stability(sk.EnsembleSelector(2), X[:, 3:], Y, n_resamples=8).estimate < 0.5


def test_selection_and_nanuml_in_one_pipeline(wide):
    pipeline = make_pipeline(sk.EnsembleSelector(3), sk.NaNUMLClassifier(random_state=0)).fit(*wide)
    assert sk.scorer("macro_auc")(pipeline, *wide) > 0.9


def test_shares_round_half_up():
    assert [count_to_keep(size, 310) for size in (0.15, 0.25, 0.001, 1.0, 1)] == [47, 78, 1, 310, 1]
    for bad in (0, 311, 1.5, "all", True):
        with pytest.raises(ValueError, match="features to keep"):
            count_to_keep(bad, 310)
