"""The time limit of `train`, on a clock that fitting moves."""

import sys
import time

import numpy as np
import pytest

import skewless as sk
from skewless.classify.svm.classifier import BaselineSVM
from skewless.core.parallel import threads
from skewless.methods.names import to_spec
from skewless.model.pipeline import Pipeline
from skewless.workflow import time_limit
from skewless.workflow.split import choose_split


@pytest.fixture(scope="module")
def data():
    X = np.random.default_rng(0).normal(size=(12_000, 2))
    return sk.Dataset(X, X[:, 0] + X[:, 1] ** 2 > 4)


class Clock:
    """Each fit takes a second for every thousand rows, or for `slow_from` rows a day."""

    now = 0.0
    slow_from = np.inf
    fixed = 0

    def __call__(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    clock, fit = Clock(), BaselineSVM.fit

    def timed(self, X, *args, **keywords):
        clock.now += clock.fixed + len(X) / 1000 if len(X) < clock.slow_from else 86_400
        return fit(self, X, *args, **keywords)

    monkeypatch.setattr(BaselineSVM, "fit", timed)
    for module in (time_limit, threads, sys.modules[sk.train.__module__]):
        monkeypatch.setattr(module, "monotonic", clock)
    return clock


def test_with_time_enough_the_model_is_the_same(data, clock):
    limited, free = sk.train(data, "plain", time_limit=1000), sk.train(data, "plain")
    assert limited.predict_scores(data).equals(free.predict_scores(data))
    assert limited.notes == free.notes


@pytest.mark.parametrize("limit", [12, 30])
def test_a_short_limit_is_met_and_mostly_used(data, clock, limit):
    model = sk.train(data, "plain", time_limit=limit)
    assert 0.7 * limit < clock.now <= limit
    assert "To meet `time_limit`" in model.notes[0]
    assert model.to_frame()["rows"].iloc[-1] == pytest.approx(12_000, rel=0.01)


def test_a_time_that_is_the_same_at_any_size_does_not_keep_the_sample_small(data, clock):
    clock.fixed = 10
    note = sk.train(data, "plain", time_limit=100).notes[0]
    assert clock.now <= 100
    assert "sample of 2,000 of" in note


def test_work_that_runs_late_is_given_up_for_the_model_before_it(data, clock):
    clock.slow_from = 2000
    assert "sample of 1,000 of" in sk.train(data, "plain", time_limit=1000).notes[0]


@pytest.mark.parametrize(("power", "sizes"), [(0.45, [1000, 12_000]), (1, [1000, 12_000, 3300])])
def test_auto_attempts_every_row_and_goes_on_if_that_takes_too_long(data, clock, power, sizes):
    tried = []

    def fit(pipeline, rows):
        tried.append(pipeline.fitted_rows(rows.data))
        for _ in range(120):
            threads.check_deadline()
            clock.now += (tried[-1] / 1000) ** power / 120
        return "a model"

    pipeline = Pipeline(to_spec("auto", None))
    _, n_rows = time_limit.fit_in_time(fit, pipeline, choose_split(data), 0, end=9)
    assert tried == pytest.approx(sizes, rel=0.3)
    assert n_rows == tried[-1]
    assert clock.now <= 9


def test_the_command_counts_the_time_before_training(run, monkeypatch, tmp_path):
    sk.make_sample(100).to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr("skewless.cli.startup.monotonic", lambda: time.monotonic() - 60)
    words = ["train", tmp_path / "t.csv", "--labels", "faults", "-o", tmp_path / "m.skw"]
    run(*words, "--method", "plain", "--time-limit", 50, code=2)
    run(*words, "--method", "plain", "--time-limit", 500)


def test_a_limit_that_nothing_meets_is_refused(data, clock):
    with pytest.raises(sk.InputError, match="too short"):
        sk.train(data, "plain", time_limit=0.5)
