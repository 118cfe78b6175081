"""The result of `compare`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skewless.core.checks import check_choice
from skewless.core.json_values import json_values
from skewless.io.dataset import Dataset
from skewless.metrics.prediction import LOSSES, METRICS
from skewless.stats.ranking import Ranking, rank_methods
from skewless.stats.t_test import LEVEL, Difference, corrected_t_test, verdict
from skewless.workflow.compare.trial import Trial
from skewless.workflow.profile.result import Profile
from skewless.workflow.profile.run import profile
from skewless.workflow.results import Call, Reportable

#: The rows whose neighbours a page shows, so that it takes seconds: fewer above 100 columns.
_PROFILED = 20_000
_PROFILED_WIDE = 5000


@dataclass(frozen=True, eq=False)
class Origins:
    """What a comparison was made from."""

    data: list[Dataset]
    trial: Trial
    baseline: str
    correction: str | None


@dataclass(frozen=True, eq=False)
class Comparison(Reportable):
    """Scores of several methods on the same splits.

    Attributes
    ----------
    metric : str
        The measure that decides which method is best.
    datasets : DataFrame
        A row per data set: its shape and how it was split.
    folds : DataFrame
        A row per data set, method and split: every measure, the seconds, the columns used,
        and what a grid `chosen`.
    per_label : DataFrame
        A row per data set, method and label: its measures and threshold, averaged over the splits.
    predictions : DataFrame or None
        If asked for, a row per test row, split and method: its fold and its held-out scores.
    notes : list of str
        What a reader of the scores should know.
    failures : DataFrame
        The data sets and methods that have no scores, with the cause.
    curves : DataFrame
        For each data set, method and label, the mean precision at recalls of 5%, 10% and so on.
    """

    metric: str
    datasets: pd.DataFrame
    folds: pd.DataFrame
    per_label: pd.DataFrame
    predictions: pd.DataFrame | None
    notes: list[str]
    failures: pd.DataFrame
    curves: pd.DataFrame = field(repr=False)
    origins: Origins = field(repr=False)
    call: Call = field(repr=False)

    @cached_property
    def profiles(self) -> list[Profile]:
        """The profile of each data set, made when it is first asked for."""
        return [
            profile(
                one,
                sample=_PROFILED_WIDE if len(one.learnt_columns) > 100 else _PROFILED,
                n_jobs=self.origins.trial.setup.n_jobs,
            )
            for one in self.origins.data
        ]

    @property
    def baseline(self) -> str:
        """The method that the others are measured against."""
        return self.origins.baseline

    def to_frame(self) -> pd.DataFrame:
        """Return the mean and standard deviation of each data set, method and measure."""
        scores = self.folds.set_index(["dataset", "method"])[list(METRICS)]
        by_key = scores.rename_axis(columns="metric").stack().groupby(level=[0, 1, 2], sort=False)
        return by_key.agg(["mean", "std"]).reset_index()

    def standings(self) -> pd.DataFrame:
        """Return each method's mean `metric`, its cost, and its difference from the baseline.

        `low` and `high` are a 95% interval from the corrected resampled t-test, and `verdict`
        is "better", "worse" or "cannot tell". `as_good_as_best` marks the methods that the same
        test cannot tell from the best. No correction is made for comparing many methods.
        """
        rows = []
        best = self.best()
        trial = self.origins.trial
        learners = {
            one.name: trial.methods[one.method].learner(trial.setup.classifier)
            for one in trial.treatments()
        }
        for (dataset, method), folds in self.folds.groupby(["dataset", "method"], sort=False):
            test = self._difference(folds, self.baseline)
            word = verdict(self._sign * test.difference, test.p_value)
            to_best = self._difference(folds, best[dataset] or method)
            rows.append(
                {"dataset": dataset, "method": method, "mean": folds[self.metric].mean()}
                | test._asdict()
                | {"verdict": "baseline" if method == self.baseline else word}
                | {"as_good_as_best": not to_best.p_value < LEVEL}
                | {"seconds": folds["seconds"].sum(), "columns": folds["columns"].mean()}
                | {"learner": learners[method]}
            )
        return pd.DataFrame(rows)

    @property
    def _sign(self) -> int:
        return -1 if self.metric in LOSSES else 1

    def _difference(self, folds: pd.DataFrame, method: str) -> Difference:
        same_data = self.folds["dataset"] == folds["dataset"].iloc[0]
        other = self.folds.loc[same_data & (self.folds["method"] == method), self.metric]
        ratio = (folds["test_rows"] / folds["train_rows"]).mean()
        against = other.to_numpy() if len(other) else np.nan  # it may have failed here
        return corrected_t_test(folds[self.metric].to_numpy() - against, ratio)

    def means(self, metric: str | None = None) -> pd.DataFrame:
        """Return the data sets × methods table of one measure's means."""
        check_choice("metric", metric := metric or self.metric, METRICS)
        table = self.folds.groupby(["dataset", "method"])[metric].mean().unstack()
        methods = [one.name for one in self.origins.trial.treatments() if one.name in table]
        return table.reindex(index=self.datasets["dataset"], columns=methods)

    def across(self, metric: str | None = None) -> Ranking:
        """Judge the methods over all the data sets, as `rank_methods` does."""
        metric = metric or self.metric
        correction = self.origins.correction
        higher = metric not in LOSSES
        return rank_methods(self.means(metric), higher_is_better=higher, correction=correction)

    def best(self) -> dict[str, str | None]:
        """Return each data set's best method; None where `metric` is undefined."""
        found = {}
        for dataset, folds in self.folds.groupby("dataset", sort=False):
            gains = self._sign * folds.groupby("method", sort=False)[self.metric].mean()
            found[dataset] = None if gains.isna().all() else gains.idxmax()
        return found

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as strict JSON values."""
        return json_values(
            {
                "metric": self.metric,
                "baseline": self.baseline,
                "best": self.best(),
                "datasets": self.datasets,
                "results": self.to_frame(),
                "standings": self.standings(),
                "across": self.across().to_dict() if len(self.datasets) > 1 else None,
                "failures": self.failures,
                "notes": self.notes,
            }
        )
