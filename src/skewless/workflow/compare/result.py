"""The result of `compare`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_choice
from skewless.core.json_values import json_values
from skewless.data.dataset import Dataset
from skewless.metrics.estimates import score_intervals
from skewless.metrics.prediction import LOSSES, METRICS, MULAN_LOSS, TUNED_METRICS
from skewless.stats.significance import (
    LEVEL,
    Difference,
    Ranking,
    corrected_t_test,
    jackknife,
    rank_methods,
    verdict,
)
from skewless.workflow.compare.trial import Candidate
from skewless.workflow.compare.verdict import Verdict, judge_all, judge_dataset
from skewless.workflow.profile import Profile, profile
from skewless.workflow.results import Call, Reportable

#: The rows whose neighbours a page shows, so that it takes seconds: fewer above 100 columns.
_PROFILED = 20_000
_PROFILED_WIDE = 5000


@dataclass(frozen=True, eq=False)
class Origins:
    """What a comparison was made from."""

    data: list[Dataset]
    treatments: dict[str, Candidate]
    baseline: str
    correction: str | None
    #: What `train` needs besides a treatment's own arguments, to repeat it.
    train_arguments: dict[str, Any]
    n_jobs: int | None


@dataclass(frozen=True, eq=False)
class Comparison(Reportable):
    """Scores of several methods on the same splits.

    Attributes
    ----------
    metric : str
        The measure that decides which method is best, with tuned thresholds unless those were off.
    datasets : DataFrame
        A row per data set: its shape, how it was split, and any `sampled_rows` of a time limit.
    folds : DataFrame
        A row per data set, method and split: every measure, as the method decides by itself and
        as "tuned_"; the seconds; the columns used; and what a grid `chosen`.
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
    leak_warnings : dict
        For each data set, a warning of any columns that may give labels away.
    """

    metric: str
    datasets: pd.DataFrame
    folds: pd.DataFrame
    per_label: pd.DataFrame
    predictions: pd.DataFrame | None
    notes: list[str]
    failures: pd.DataFrame
    curves: pd.DataFrame = field(repr=False)
    leak_warnings: dict[str, list[str]] = field(repr=False)
    label_counts: pd.DataFrame = field(repr=False)
    test_blocks: pd.DataFrame | None = field(repr=False)
    origins: Origins = field(repr=False)
    call: Call = field(repr=False)

    @cached_property
    def profiles(self) -> list[Profile]:
        """The profile of each data set, made when it is first asked for."""
        return [
            profile(
                one,
                sample=_PROFILED_WIDE if len(one.learnt_columns) > 100 else _PROFILED,
                n_jobs=self.origins.n_jobs,
            )
            for one in self.origins.data
        ]

    @property
    def baseline(self) -> str:
        """The method that the others are measured against."""
        return self.origins.baseline

    def judged(self, metric: str | None = None) -> str:
        """Return the column of `folds` that a measure is judged by: its tuned one, if any."""
        metric = metric or self.metric
        return f"tuned_{metric}" if f"tuned_{metric}" in self.folds else metric

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """Each data set's verdict."""
        standings = self.standings()
        return {
            data.name: judge_dataset(self, data, standings[standings["dataset"] == data.name])
            for data in self.origins.data
        }

    @cached_property
    def verdict(self) -> Verdict:
        """Which method to use: on the one data set, or over all of them."""
        return judge_all(self) if len(self.verdicts) > 1 else next(iter(self.verdicts.values()))

    def judged_labels(self, dataset: str) -> pd.DataFrame:
        """Return one data set's `per_label` by method and label, at the thresholds that decide."""
        own = self.per_label[self.per_label["dataset"] == dataset].set_index(["method", "label"])
        tuned = own.filter(like="tuned_")
        return own.assign(**{name.removeprefix("tuned_"): tuned[name] for name in tuned})

    def to_frame(self) -> pd.DataFrame:
        """Return the mean and standard deviation of each data set, method and measure.

        After `test`, `low` and `high` are a 95% interval for the luck of the test rows.
        """
        scores = self.folds.set_index(["dataset", "method"])[self._metrics]
        # Without `future_stack`, pandas 2 would drop a measure that is NaN.
        stacked = scores.rename_axis(columns="metric").stack(future_stack=True)
        by_key = stacked.groupby(level=[0, 1, 2], sort=False)
        table = by_key.agg(["mean", "std"]).reset_index()
        if self.test_blocks is None:
            return table
        intervals = [
            score_intervals(measures.to_dict(), self._blocks_of(method))
            for (_, method), measures in scores.iterrows()
        ]
        return table.join(pd.concat(intervals, ignore_index=True))

    def standings(self) -> pd.DataFrame:
        """Return each method's mean of the deciding measure, its cost, and its lead.

        `low` and `high` are a 95% interval of its `difference` from the baseline,
        and `verdict` is "better", "worse"
        or "cannot tell". `as_good_as_best` marks the methods that the same test cannot tell from
        the best. No correction is made for comparing many methods. `untuned_mean` is the measure
        as the method decides by itself.
        """
        rows = []
        best = self.best()
        for (dataset, method), folds in self.folds.groupby(["dataset", "method"], sort=False):
            test = self._difference(folds, self.baseline)
            word = verdict(self._sign * test.difference, test.p_value)
            to_best = self._difference(folds, best[dataset] or method)
            rows.append(
                {"dataset": dataset, "method": method, "mean": folds[self.judged()].mean()}
                | test._asdict()
                | {"verdict": "baseline" if method == self.baseline else word}
                | {"as_good_as_best": not to_best.p_value < LEVEL}
                | {"seconds": folds["seconds"].sum(), "columns": folds["columns"].mean()}
                | {"learner": self.origins.treatments[method].pipeline.method.learner}
                | {"untuned_mean": folds[self.metric].mean()}
            )
        return pd.DataFrame(rows)

    @property
    def _metrics(self) -> list[str]:
        return [name for name in (*METRICS, MULAN_LOSS, *TUNED_METRICS) if name in self.folds]

    @property
    def _sign(self) -> int:
        return -1 if self.metric in LOSSES else 1

    def _blocks_of(self, method: str) -> pd.DataFrame:
        assert self.test_blocks is not None
        return self.test_blocks[self.test_blocks["method"] == method]

    def _difference(self, folds: pd.DataFrame, other: str) -> Difference:
        """Test one method's folds against another method's on the same data set."""
        metric = self.judged()
        same_data = self.folds["dataset"] == folds["dataset"].iloc[0]
        against = self.folds.loc[same_data & (self.folds["method"] == other), metric].to_numpy()
        differences = folds[metric].to_numpy() - (against if len(against) else np.nan)  # it failed
        if self.test_blocks is None:
            return corrected_t_test(differences, (folds["test_rows"] / folds["train_rows"]).mean())
        in_blocks = (
            self._blocks_of(folds["method"].iloc[0])[metric] - self._blocks_of(other)[metric]
        )
        return jackknife(differences[0], in_blocks.to_numpy(float))

    def means(self, metric: str | None = None) -> pd.DataFrame:
        """Return the data sets × methods table of one measure's means; by default, the deciding."""
        metric = metric or self.judged()
        check_choice("`metric`", metric, self._metrics)
        table = self.folds.groupby(["dataset", "method"])[metric].mean().unstack()
        methods = [name for name in self.origins.treatments if name in table]
        return table.reindex(index=self.datasets["dataset"], columns=methods)

    def across(self, metric: str | None = None) -> Ranking:
        """Judge the methods over all the data sets, as `rank_methods` does."""
        higher = (metric or self.metric) not in LOSSES
        correction = self.origins.correction
        return rank_methods(self.means(metric), higher_is_better=higher, correction=correction)

    def best(self) -> dict[str, str | None]:
        """Return each data set's best method; None where the measure is undefined.

        On a measure that depends on thresholds, a method that flags nothing is never best.
        """
        flagged = self.label_counts["flagged"].groupby(level=[0, 1]).sum()
        best = {}
        for dataset, folds in self.folds.groupby("dataset", sort=False):
            gains = self._sign * folds.groupby("method", sort=False)[self.judged()].mean()
            if self.metric in TUNED_METRICS.values():
                gains = gains.where(flagged[dataset] > 0)
            best[dataset] = None if gains.isna().all() else gains.idxmax()
        return best

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as strict JSON values."""
        several = len(self.datasets) > 1
        verdicts = {name: one.to_dict() for name, one in self.verdicts.items()}
        return json_values(
            {
                "metric": self.metric,
                "judged_by": self.judged(),
                "baseline": self.baseline,
                "best": self.best(),
                "verdict": self.verdict.to_dict(),
                "verdicts": verdicts if several else None,
                "datasets": self.datasets,
                "results": self.to_frame(),
                "standings": self.standings(),
                "across": self.across().to_dict() if several else None,
                "failures": self.failures,
                "leak_warnings": self.leak_warnings,
                "notes": self.notes,
            }
        )
