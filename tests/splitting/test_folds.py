import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

import skewless as sk


@given(st.integers(0, 999), st.integers(2, 6), st.booleans())
def test_folds_partition_rows_and_respect_groups(seed, n_splits, grouped):
    random = np.random.default_rng(seed)
    Y = random.choice([0, 1, np.nan], (30, 4), p=[0.75, 0.2, 0.05])
    groups = np.arange(30) ** 2 // 120 if grouped else None
    splitter = sk.MultilabelStratifiedKFold(n_splits, random_state=seed)
    folds = list(splitter.split(Y, Y, groups))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(30))
    for (train, test), (_, again) in zip(folds, splitter.split(Y, Y, groups), strict=True):
        assert test.tolist() == again.tolist() != []
        assert sorted([*train, *test]) == list(range(30))
        assert not grouped or not set(groups[train]) & set(groups[test])


def test_every_fold_gets_its_share_of_each_label(skewed):
    X, Y = skewed
    counts = [
        Y[test].sum(axis=0) for _, test in sk.MultilabelStratifiedKFold(random_state=0).split(X, Y)
    ]
    assert np.ptp(counts, axis=0).max() <= 1


def test_train_test_split_takes_frames_by_position(skewed):
    index = [f"r{row}" for row in range(200, 0, -1)]
    X, Y = (pd.DataFrame(part, index=index) for part in skewed)
    X_train, X_test, Y_train, Y_test = sk.multilabel_train_test_split(X, Y, random_state=0)
    assert (len(X_train), len(X_test)) == (150, 50)
    assert X_train.index.equals(Y_train.index)
    assert (abs(Y_test.sum() - Y.sum() / 4) <= 1).all()


def test_too_few_groups_are_refused(skewed):
    with pytest.raises(ValueError, match="5 folds from 2 groups"):
        next(sk.MultilabelStratifiedKFold().split(*skewed, np.arange(200) % 2))


@given(st.integers(0, 999), st.integers(1, 39), st.integers(0, 39))
def test_train_test_split_gives_the_exact_counts(seed, n_test, n_unused):
    Y = np.random.default_rng(seed).random((41, 6)) < 0.3
    rows = np.arange(41)
    n_train = max(1, 41 - n_test - n_unused)
    for sizes, expected in [
        ({"test_size": n_test}, (41 - n_test, n_test)),
        ({"train_size": n_train}, (n_train, 41 - n_train)),
        ({"train_size": n_train, "test_size": n_test}, (n_train, n_test)),
    ]:
        train, test, *_ = sk.multilabel_train_test_split(rows, Y, random_state=seed, **sizes)
        assert (len(train), len(test)) == expected
        assert not set(train) & set(test)


@pytest.mark.parametrize("sizes", [{}, {"test_size": 0.33}, {"train_size": 0.33}])
def test_shares_are_rounded_as_in_scikit_learn(skewed, sizes):
    X, Y = skewed[0][:101], skewed[1][:101]
    ours, theirs = sk.multilabel_train_test_split(X, Y, **sizes), train_test_split(X, Y, **sizes)
    assert [len(part) for part in ours] == [len(part) for part in theirs]


def test_equal_groups_allow_the_exact_count(skewed):
    groups = np.arange(200) // 5
    train, test, *_ = sk.multilabel_train_test_split(groups, skewed[1], test_size=35, groups=groups)
    assert len(test) == 35
    assert not set(train) & set(test)


@pytest.mark.parametrize(
    "sizes",
    [
        {"test_size": 200},
        {"train_size": 1.0},
        {"test_size": "a"},
        {"train_size": 0.8, "test_size": 41},
    ],
)
def test_impossible_sizes_are_refused(skewed, sizes):
    with pytest.raises(sk.InputError, match=next(iter(sizes))):
        sk.multilabel_train_test_split(*skewed, **sizes)
