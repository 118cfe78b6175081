import numpy as np
import pandas as pd
import polars as pl
import pytest
import slow
from hypothesis import given
from hypothesis import strategies as st
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import skewless as sk


@given(st.integers(0, 999), st.integers(0, 100), st.integers(0, 40))
def test_each_step_of_the_method(seed, alpha, protect):
    random = np.random.default_rng(seed)
    X = random.integers(0, 9, (80, 2))
    Y = random.choice([0, 1, np.nan], (80, 3), p=[0.7, 0.2, 0.1])
    sampler = sk.NaNUML(alpha / 100, protect=protect / 100, random_state=seed).fit(X, Y)
    graph, copies = slow.natural_neighbors(X)[2], (X[:, None] == X).all(axis=2)
    for y, kept, safe in zip(Y.T, sampler.sample_mask_.T, sampler.protected_mask_.T, strict=True):
        M, m, removed = (y == 0).sum(), (y == 1).sum(), (y == 0) & ~kept
        assert kept[y == 1].all()
        assert kept[safe].all()
        assert not kept[np.isnan(y)].any()
        assert removed.sum() == min(alpha * max(M - m, 0) // 100, M - protect * M // 100)
        assert safe.sum() == protect * M // 100 == len(np.unique(X[safe], axis=0))
        friends, rivals = (graph & ~copies) @ (y == 0).astype(int), graph @ (y == 1).astype(int)
        passed_over = (y == 0) & ~copies[safe].any(axis=0)
        assert friends[safe].min(initial=99) >= friends[passed_over].max(initial=0)
        assert rivals[removed].min(initial=99) >= rivals[(y == 0) & kept & ~safe].max(initial=0)


def test_floors_are_of_exact_products():
    y = np.repeat([0, 1], [120, 20])
    assert len(sk.NaNUML(0.57).fit_resample(np.arange(140)[:, None], y)[1]) == 140 - 57


def test_decided_share_tells_counts_from_chance():
    X, y = np.arange(6)[:, None], [0, 0, 0, 0, 1, 1]
    shares = [sk.NaNUML(alpha).fit(X, y).decided_share_[0] for alpha in (0.5, 1, 0)]
    assert_array_equal(shares, [1, 0.5, np.nan])


def test_which_class_is_trimmed(skewed):
    X, Y = skewed
    Y = np.column_stack([1 - Y[:, 0], np.zeros(len(Y))])
    assert sk.NaNUML(1).fit(X, Y).sample_mask_.all()
    kept = sk.NaNUML(1, trim="larger").fit(X, Y).sample_mask_
    assert Y[kept[:, 0], 0].mean() == 0.5
    assert kept[:, 1].all()
    classes = np.repeat(["a", "b", "c"], [120, 20, 60])
    assert np.unique_counts(sk.NaNUML(1).fit_resample(X, classes)[1]).counts.tolist() == [20] * 3


def test_frames_come_back_with_names_and_types_and_rows_are_traceable():
    index = list("jihgfedcba")
    X = pd.DataFrame({"a": np.arange(10, dtype="int16"), "b": np.float32(1)}, index=index)
    y = pd.Series(["no"] * 7 + ["yes"] * 3, index=index[::-1], name="fault")
    sampler = sk.NaNUML(1, random_state=0)
    X_kept, y_kept = sampler.fit_resample(X, y)
    assert len(sampler.sample_indices_) == 6
    assert not sampler.synthetic_.any()
    pd.testing.assert_frame_equal(X_kept, X.iloc[sampler.sample_indices_])
    pd.testing.assert_series_equal(y_kept, y.iloc[sampler.sample_indices_])


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array, pl.DataFrame])
def test_other_containers_give_the_same_rows(skewed, container):
    X, Y = skewed
    sampler = sk.NaNUML(random_state=0)
    expected = sampler.fit(X, Y).sample_mask_
    assert_array_equal(sampler.fit(container(X), container(Y)).sample_mask_, expected)
    assert type(sampler.fit_resample(container(X), Y[:, 0])[0]) is container


def test_a_label_matrix_has_no_single_table(skewed):
    with pytest.raises(ValueError, match="different rows for each label"):
        sk.NaNUML().fit_resample(*skewed)


def test_a_frozen_search_is_shared_only_on_its_own_rows(skewed):
    X, Y = skewed
    search = sk.NaturalNeighbors().fit(X)
    sampler = sk.NaNUML(neighbors=FrozenEstimator(search))
    assert sampler.fit(X, Y).neighbors_.estimator is search
    with pytest.raises(ValueError, match="fitted on 200 rows"):
        sampler.fit(X[:50], Y[:50])


def test_in_an_imbalanced_learn_pipeline(skewed):
    X, y = skewed[0], skewed[1][:, 2]
    sampled = make_pipeline(sk.NaNUML(1, random_state=0), LogisticRegression()).fit(X, y)
    assert sampled.predict(X).sum() > LogisticRegression().fit(X, y).predict(X).sum()


@pytest.mark.parametrize("bad", [{"alpha": 2}, {"protect": np.nan}, {"trim": "x"}, {"n_jobs": 0}])
def test_bad_settings_are_named(skewed, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        sk.NaNUML(**bad).fit(*skewed)
