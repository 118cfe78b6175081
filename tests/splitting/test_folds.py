import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
