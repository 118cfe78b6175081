import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import skewless as sk
from skewless.classify.auto import pairs
from skewless.classify.boosting.folds import COMMON_SETTINGS
from skewless.classify.boosting.table import NativeTable
from skewless.columns.encoder import TableEncoder
from skewless.core.arrays.layout import FeatureLayout
from skewless.predictors.trees import Trees


def shops(seed, rows=900):
    """A label that depends on a set of 40 categories, and on where a number is missing."""
    random = np.random.default_rng(seed)
    shop = random.integers(40, size=rows)
    amount = np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows))
    signal = random.normal(size=40)[shop] + np.where(np.isnan(amount), 2, amount)
    frame = pd.DataFrame({"amount": amount, "shop": [f"shop{number}" for number in shop]})
    return sk.read(frame.assign(y=signal + random.normal(size=rows) > 1), "y")


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.booleans())
def test_the_kept_trees_score_as_lightgbm_does(seed, is_sparse):
    data = shops(seed)
    encoder = TableEncoder.fit(data)
    layout = encoder.layout()
    X = encoder.transform(data.features)
    X[:30, 1:] = 0  # an unseen category
    X = sparse.csr_matrix(X) if is_sparse else X
    table = NativeTable.of(X, layout, is_optional=np.zeros(X.shape[1], bool))
    how = COMMON_SETTINGS | {"min_data_per_group": 10, "num_leaves": 8}
    booster = lightgbm.train(how, table.binned(how).set_label(data.Y["y"]), 10)
    trees = Trees.join(table.read_trees(booster.model_to_string()), average=False)

    assert trees.count_outputs(X.shape[1]) == 1
    assert len(trees.features) > 10 * 15, "some splits must take several nodes"
    np.testing.assert_allclose(trees.scores(X)[:, 0], booster.predict(table.values, raw_score=True))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "boosting"])
def test_a_missing_value_is_told_from_a_value_near_the_mean(method):
    random = np.random.default_rng(0)
    amount = np.where(random.random(3000) < 0.05, np.nan, random.normal(size=3000))
    frame = pd.DataFrame({"amount": amount, "y": np.isnan(amount)})
    model = sk.train(sk.read(frame, "y"), method)
    rows = pd.DataFrame({"amount": [np.nan, np.nanmean(amount) + 1e-6]})
    of_missing, of_value = model.predict_scores(rows)["y"]
    assert of_missing > of_value + 0.5


def test_the_pilot_finds_the_product_that_decides_a_label():
    X = np.random.default_rng(0).uniform(1, 2, (2000, 12))
    y = np.abs(X[:, 3] * X[:, 9] - 2.2) > 0.8
    layout = FeatureLayout.of_numbers(12)
    table = NativeTable.of(X, layout, is_optional=np.zeros(12, bool))
    chosen = pairs.useful_pairs(X, table, y, layout, pairs.measurements(X, layout))
    assert chosen[0] == (3, 9, pairs.OPERATIONS.index("product"))


def test_a_layout_for_other_features_is_refused():
    with pytest.raises(sk.InputError, match="layout does not describe"):
        sk.BoostingClassifier(layout=FeatureLayout.of_numbers(3)).fit(np.eye(4), [0, 1, 0, 1])
