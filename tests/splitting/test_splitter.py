import numpy as np
import pandas as pd
import pytest

import skewless as sk
from skewless.splitting.splitter import Splitter


def events(seed, n_rows=400):
    random = np.random.default_rng(seed)
    Y = (random.random((n_rows, 2)) < 0.2).astype(float)
    return Y, random.integers(40, size=n_rows), random.integers(60, size=n_rows).astype(float)


@pytest.mark.parametrize("has_groups", [False, True])
def test_without_time_the_folds_are_those_of_the_public_splitter(has_groups):
    Y, groups, _ = events(0)
    groups = groups if has_groups else None
    expected = sk.MultilabelStratifiedKFold(4, random_state=3).split(Y, Y, groups)
    for ours, theirs in zip(Splitter(groups).folds(Y, 4, 3), expected, strict=True):
        assert [part.tolist() for part in ours] == [part.tolist() for part in theirs]


@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize("delay", [None, 5.0])
@pytest.mark.parametrize("seed", range(5))
def test_forward_folds_train_on_the_past_and_test_no_row_twice(seed, delay, has_groups):
    Y, groups, time = events(seed)
    folds = Splitter(groups if has_groups else None, time, delay).folds(Y, 4, seed)
    assert len(folds) == (8 if has_groups else 4)
    for train, test in folds:
        assert time[train].max() + (delay or 0) < time[test].min()
        assert has_groups != bool(set(groups[train]) & set(groups[test]))
    tested = np.concatenate([test for _, test in folds])
    assert len(set(tested)) == len(tested)


def test_a_fold_with_no_positive_to_learn_from_is_left_out():
    time = np.arange(100)
    Y = ((time >= 50) & (time % 5 == 0))[:, None].astype(float)
    assert [test[0] for _, test in Splitter(time=time).folds(Y, 3, 0)] == [75]


def test_rows_of_one_moment_are_split_without_regard_to_time():
    Y, _, time = events(0)
    splitter = Splitter(time=time * 0)
    assert sum(len(test) for _, test in splitter.folds(Y, 3, 0)) == len(Y)
    assert splitter.blocks is None


def test_intervals_resample_spans_of_time_or_else_entities():
    _, groups, time = events(0)
    spans = Splitter(groups, time).blocks
    assert spans.max() == 9
    assert (np.diff(spans[np.argsort(time)]) >= 0).all()
    assert pd.Series(spans).groupby(time).nunique().max() == 1
    assert len(set(zip(Splitter(groups).blocks, groups, strict=True))) == 40
    assert Splitter().blocks is None


@pytest.mark.parametrize(
    ("days", "first", "count"),
    [
        (5, "2024-01-01", 5),
        (28, "week to 2024-01-07", 4),
        (366, "2024-01", 12),
        (900, "2024 Q1", 10),
    ],
)
def test_periods_follow_the_calendar(days, first, count):
    time = pd.date_range("2024-01-01", periods=days * 4, freq="6h").to_numpy()
    periods = Splitter(time=time).periods()
    assert (periods[0].name, len(periods)) == (first, count)
    assert np.concatenate([rows for _, rows in periods]).tolist() == list(range(len(time)))
