"""Planning for a time limit. The clock moves only when a method is fitted."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import skewless as sk
from skewless.core.progress import Notice
from skewless.workflow.compare import time_budget


class Clock:
    now = 0.0
    cost = None
    fits = None


class Timed(ClassifierMixin, BaseEstimator):
    """Scores rows by their first feature, and takes as long to fit as `Clock.cost` says."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        Clock.fits.append(len(X))
        Clock.now += Clock.cost(len(X))
        return self

    def decision_function(self, X):
        return X[:, 0] - 0.9

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    Clock.now, Clock.fits = 0.0, []
    Clock.cost = lambda rows: rows / 100
    monkeypatch.setattr(time_budget, "monotonic", lambda: Clock.now)


def table(rows=20_000, name="data"):
    """With 20,000 rows, a split takes 160 seconds."""
    random = np.random.default_rng(0)
    X = random.random((rows, 1))
    return sk.Dataset(X, X + 0.1 * random.random((rows, 1)) > 1.05, name=name)


def compare(data=None, **arguments):
    return sk.compare(data or table(), {"timed": Timed()}, tune_thresholds=False, **arguments)


def test_a_generous_limit_changes_nothing_and_costs_one_small_trial():
    limited = compare(time_limit=10**5)
    assert Clock.now < 5 * 160 + 20
    pd.testing.assert_frame_equal(limited.to_frame(), compare().to_frame())
    assert limited.notes == []


def test_a_little_too_short_a_limit_takes_fewer_folds_of_all_rows():
    result = compare(time_limit=800)
    assert Clock.now <= 800
    assert result.folds["train_rows"].tolist() == [16_000] * 3
    assert result.datasets["splits"][0] == "the first 3 of 5 stratified folds"
    assert "ran on 3 of the 5 splits" in result.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("limit", [100, 250, 500])
@pytest.mark.parametrize(
    "cost", [lambda n: n / 100, lambda n: (n / 1000) ** 2, lambda n: 4 + n / 200 + (n / 1500) ** 2]
)
def test_a_sample_fits_the_limit_and_uses_much_of_it(cost, limit):
    Clock.cost = cost
    result = compare(time_limit=limit)
    assert 0.5 * limit < Clock.now <= limit
    rows = result.datasets["sampled_rows"][0]
    assert f"the same {rows:,} of 20,000 rows" in " ".join(result.notes)
    assert "This is the answer for" in sk.Report(result).to_markdown()


def test_a_limit_that_cannot_be_met_is_refused_early_with_the_time_needed():
    with pytest.raises(
        ValueError, match=r"time_limit=20` is too short.* at least \d+ seconds.*timed"
    ):
        compare(time_limit=20)
    assert Clock.now < 20


def test_a_run_that_slows_down_stops_early_and_says_so():
    Clock.cost = lambda rows: rows / 100 * (1.7 if rows > 15_000 else 1)
    result = compare(time_limit=1200)
    assert Clock.now <= 1200
    assert len(result.folds) == 4
    assert result.datasets["splits"][0] == "the first 4 of 5 stratified folds"
    assert "stopped after 4 of 5 splits" in result.notes[0]


def test_an_overrun_is_owned_up_to():
    Clock.cost = lambda rows: rows / 100 * (5 if rows > 15_000 else 1)
    assert "past `time_limit`" in compare(time_limit=1200).notes[-1]


def test_what_a_small_table_spares_goes_to_the_large_one():
    result = compare([table(), table(500, "small")], time_limit=800)
    assert Clock.now <= 800
    assert result.datasets["splits"].tolist() == [
        "the first 3 of 5 stratified folds",
        "5 stratified folds",
    ]
    assert result.verdicts["small"].best == "timed"


def test_a_large_table_is_told_how_long_it_will_take():
    Clock.cost = lambda rows: rows / 100 * (2 if rows > 40_000 else 1)
    said = []
    compare(table(60_000), progress=lambda *step: said.append(step[2]))
    first, second = (text for text in said if isinstance(text, Notice))
    assert "about 40 minutes more" in first
    assert "about 64 minutes more" in second


def test_a_small_table_is_not_timed():
    compare()
    assert len(Clock.fits) == 5


def test_a_separate_test_set_is_sampled_too():
    result = compare(test=table(), time_limit=80, predictions=True)
    assert len(result.predictions) < 10_000
    assert result.predictions["weight"].sum() == pytest.approx(20_000, rel=0.01)
    assert result.to_frame()["low"].notna().any()


@pytest.mark.parametrize("arguments", [{"time_limit": 0}, {"time_limit": 9, "scheduler": object()}])
def test_bad_limits_are_refused(arguments):
    with pytest.raises(ValueError, match="time_limit"):
        compare(table(100), **arguments)
