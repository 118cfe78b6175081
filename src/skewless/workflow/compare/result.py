"""The result of `compare`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_choice
from skewless.core.json_values import json_values
from skewless.data.dataset import Dataset
from skewless.metrics.estimates import score_intervals
from skewless.metrics.prediction import LOSSES, METRICS, MULAN_LOSS, TUNED_METRICS
from skewless.model.pipeline import Pipeline
from skewless.stats.significance import (
    Ranking,
    corrected_t_test,
    jackknife,
    rank_methods,
    verdict,
)
from skewless.thresholds.held_out import assign_policies
from skewless.thresholds.policy import Policies, ThresholdPolicy
from skewless.workflow.compare.curves import RecallFloors, recall_floors
from skewless.workflow.compare.history import HistoryTrial
from skewless.workflow.compare.trial import Candidate
from skewless.workflow.compare.verdict import Verdict, judge_dataset, judge_ranking
from skewless.workflow.profile import Profile, profile
from skewless.workflow.results import Call, Reportable
from skewless.workflow.split import SplitSummary

#: The rows whose neighbours a page shows, so that it takes seconds: fewer above 100 columns.
_PROFILED = 20_000
_PROFILED_WIDE = 5000
#: A loss on another measure is mentioned from this size.
_NOTABLE = 0.005
#: With one label these only repeat its F1, or its Hamming loss.
_SAME_ON_ONE_LABEL = ("micro_f1", "subset_accuracy", "row_f1")
#: A floor that marks its own place in a command.
_PLACEHOLDER = 0.123456789


@dataclass(frozen=True, eq=False)
class Origins:
    """What a comparison was made from."""

    data: list[Dataset]
    candidates: dict[str, Candidate]
    baseline: str
    p_adjust: str | None
    #: For each data set, what spells the command that trains a pipeline on it.
    commands: dict[str, Callable[[Pipeline], str]]
    #: For each data set, the argument that would give more evidence, or "".
    more_splits: dict[str, str]
    split: str
    n_jobs: int | None

    def dataset(self, name: str) -> Dataset:
        """Return the data set with this name."""
        return next(data for data in self.data if data.name == name)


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
        `unreached` is the share of the splits in which its policy could not be met.
        Of two classes, only the rare one is listed here and counts in the means over labels.
    predictions : DataFrame or None
        If asked for, a row per test row, split and method: its fold and its held-out scores.
    notes : list of str
        What a reader of the scores should know.
    failures : DataFrame
        The data sets and methods that have no scores, with the cause.
    curves : DataFrame
        For each data set, method and label, the precision at recalls of 5%, 10% and so on, with
        one threshold for all folds.
    leak_warnings : dict
        For each data set, a warning of any columns that may give labels away.
    splits : dict
        For each data set, how its rows were held out: the `kind` of split, any `entity_column` and
        `time_column`, and a `sentence` that explains it.
    periods : DataFrame or None
        Where folds go forward in time, a row per data set, method and period: its counts of real
        cases and alerts, its precision, recall and PR-AUC.
    alerts : DataFrame or None
        With entities or an alert rule, a row per data set, method and label: its alerts by entity,
        by day and in money, over the test rows of the first repeat.
    seen_folds : DataFrame or None
        Where a model may be used on new entities or on those it has seen, `folds` is for new ones.
        This is the same table for seen ones, with the best method alone.
    history : dict
        For each data set that has entities and a time, the best method's means `without` and
        `with_history` features. If history `helps`, the verdict's command has it.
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
    splits: dict[str, SplitSummary] = field(repr=False)
    periods: pd.DataFrame | None = field(repr=False)
    alerts: pd.DataFrame | None = field(repr=False)
    label_estimates: pd.DataFrame = field(repr=False)
    score_curves: pd.Series = field(repr=False)
    test_blocks: pd.DataFrame | None = field(repr=False)
    origins: Origins = field(repr=False)
    call: Call = field(repr=False)
    seen_folds: pd.DataFrame | None = field(default=None, repr=False)
    history: dict[str, HistoryTrial] = field(default_factory=dict, repr=False)

    @cached_property
    def profiles(self) -> list[Profile]:
        """The profile of each data set, made when it is first asked for."""
        return [
            profile(
                one.even_sample(),
                sample=_PROFILED_WIDE if len(one.learnt_columns) > 100 else _PROFILED,
                split=self.origins.split,
                n_jobs=self.origins.n_jobs,
            )
            for one in self.origins.data
        ]

    @property
    def baseline(self) -> str:
        """The method that the others are measured against."""
        return self.origins.baseline

    @property
    def split(self) -> SplitSummary:
        """How the rows of the first data set were held out."""
        return next(iter(self.splits.values()))

    def judged(self, metric: str | None = None) -> str:
        """Return the column of `folds` that a measure is judged by: its tuned one, if any."""
        metric = metric or self.metric
        return f"tuned_{metric}" if f"tuned_{metric}" in self.folds else metric

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """Each data set's verdict."""
        best = self.best()
        return {data.name: self._judge(data, best.get(data.name)) for data in self.origins.data}

    @cached_property
    def verdict(self) -> Verdict:
        """Which method to use: on the one data set, or over all of them."""
        if len(self.verdicts) == 1:
            return next(iter(self.verdicts.values()))
        if not any(self.best().values()):
            return Verdict(None, "none")
        return judge_ranking(self.across(), self.baseline)

    def _judge(self, data: Dataset, best: str | None) -> Verdict:
        if best is None:
            return Verdict(None, "none", unlearnt=data.label_names)
        by_method = self._folds_of(data.name).groupby("method", sort=False)
        leads = by_method.agg(mean=(self.judged(), "mean"), seconds=("seconds", "sum")).dropna()
        leads = leads.sort_values("mean", ascending=self.metric in LOSSES, kind="stable")
        tests = [self._test(data.name, best, other) for other in leads.index]
        leads = leads.join(pd.DataFrame(tests, leads.index))
        labels = self.pooled_labels(data.name, best).rename_axis("name").reset_index()
        command = self.origins.commands[data.name](self.origins.candidates[best].pipeline)
        trial = self.history.get(data.name)
        return replace(
            judge_dataset(best, self.baseline, leads, labels),
            worse_on=self._worse_on(data.name, best),
            command=trial.command if trial and trial.helps else command,
        )

    def _worse_on(self, dataset: str, best: str) -> dict[str, float]:
        has_one_label = len(self.label_estimates.loc[dataset].loc[best]) == 1
        repeats = _SAME_ON_ONE_LABEL if has_one_label else ()
        metrics = [self.judged(metric) for metric in METRICS if metric not in repeats]
        means = self._folds_of(dataset).groupby("method")[metrics].mean()
        if self.baseline not in means.index:
            return {}
        signs = [-1 if metric in LOSSES else 1 for metric in metrics]
        shortfalls = (means.loc[self.baseline] - means.loc[best]) * signs
        return shortfalls[shortfalls > _NOTABLE].sort_values(ascending=False).to_dict()

    def judged_labels(self, dataset: str) -> pd.DataFrame:
        """Return one data set's `per_label` by method and label, at the thresholds that decide."""
        own = self.per_label[self.per_label["dataset"] == dataset].set_index(["method", "label"])
        tuned = own.filter(like="tuned_")
        return own.assign(**{name.removeprefix("tuned_"): tuned[name] for name in tuned})

    def pooled_labels(self, dataset: str, method: str) -> pd.DataFrame:
        """Return a row per label: one method's counts and measures over all its test rows.

        `threshold`, `auc` and `pr_auc` are means over the splits, and `unreached` is the share of
        the splits in which the `policy` could not be met.
        """
        labels = self.label_estimates.loc[dataset].loc[method]
        means = self.judged_labels(dataset).loc[method]
        f1 = 2 * labels["true_positives"] / (labels["flagged"] + labels["positives"])
        policies = self._policies(dataset, method)
        return labels.assign(
            f1=f1.where(labels["positives"] > 0),
            policy=[str(policies.get(name, "none")) for name in labels.index],
            threshold=means["threshold"],
            unreached=means["unreached"],
        )

    def alerts_of(self, dataset: str, method: str | None = None) -> pd.DataFrame | None:
        """Return the part of `alerts` that is about one data set, or one method on it."""
        if self.alerts is None:
            return None
        own = self.alerts[self.alerts["dataset"] == dataset]
        own = own if method is None else own[own["method"] == method]
        return own.dropna(axis=1, how="all") if len(own) else None

    def _policies(self, dataset: str, method: str) -> dict[str, ThresholdPolicy]:
        policies = self.origins.candidates[method].pipeline.policies()
        if policies is None:
            return {}
        data = self.origins.dataset(dataset)
        names, exclusive = data.label_names, data.codec.exclusive
        assigned = assign_policies(policies, names, data.positives, exclusive=exclusive)
        return {names[position]: policy for position, policy in assigned.items()}

    def to_frame(self) -> pd.DataFrame:
        """Return the mean and standard deviation of each data set, method and measure.

        After `test`, `low` and `high` are a 95% interval for the luck of the test rows.
        """
        table = self._summary(self.folds)
        if self.test_blocks is None:
            return table
        scores = self.folds.set_index(["dataset", "method"])[self._metrics]
        intervals = [
            score_intervals(measures.to_dict(), self._blocks_of(method))
            for (_, method), measures in scores.iterrows()
        ]
        return table.join(pd.concat(intervals, ignore_index=True))

    def _summary(self, folds: pd.DataFrame) -> pd.DataFrame:
        scores = folds.set_index(["dataset", "method"]).reindex(columns=self._metrics)
        # Without `future_stack`, pandas 2 would drop a measure that is NaN.
        stacked = scores.rename_axis(columns="metric").stack(future_stack=True)
        return stacked.groupby(level=[0, 1, 2], sort=False).agg(["mean", "std"]).reset_index()

    def standings(self) -> pd.DataFrame:
        """Return each method's mean of the deciding measure, its cost, and its lead.

        `low` and `high` are a 95% interval of its `difference` from the baseline, and `verdict` is
        "better", "worse" or "cannot tell". These and `p_value` allow for the number of methods.
        `as_good_as_best` marks the methods that the same test cannot tell from the best.
        `untuned_mean` is the measure as the method decides by itself.
        """
        rows = []
        best = self.best()
        for (dataset, method), folds in self.folds.groupby(["dataset", "method"], sort=False):
            test = self._test(dataset, method, self.baseline)
            if method == self.baseline:
                test["verdict"] = "baseline"
            against_best = self._test(dataset, method, best[dataset] or method)
            rows.append(
                {
                    "dataset": dataset,
                    "method": method,
                    "mean": folds[self.judged()].mean(),
                    **test,
                    "as_good_as_best": against_best["verdict"] == "cannot tell",
                    "seconds": folds["seconds"].sum(),
                    "columns": folds["columns"].mean(),
                    "learner": self.origins.candidates[method].pipeline.method.learner,
                    "untuned_mean": folds[self.metric].mean(),
                }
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

    def _folds_of(self, dataset: str) -> pd.DataFrame:
        return self.folds[self.folds["dataset"] == dataset]

    def _test(self, dataset: str, method: str, other: str) -> dict[str, Any]:
        """Test one method against another, as one of as many tests as there are other methods."""
        metric = self.judged()
        folds = self._folds_of(dataset)
        own = folds[folds["method"] == method]
        against = folds.loc[folds["method"] == other, metric].to_numpy()
        differences = own[metric].to_numpy() - (against if len(against) else np.nan)  # it failed
        rivals = folds["method"].nunique() - 1
        if self.test_blocks is None:
            test_to_train = (own["test_rows"] / own["train_rows"]).mean()
            test = corrected_t_test(differences, test_to_train, rivals)
        else:
            in_blocks = self._blocks_of(method)[metric] - self._blocks_of(other)[metric]
            test = jackknife(differences[0], in_blocks.to_numpy(float), rivals)
        return test._asdict() | {"verdict": verdict(self._sign * test.difference, test.p_value)}

    def means(self, metric: str | None = None) -> pd.DataFrame:
        """Return the data sets × methods table of one measure's means; by default, the deciding."""
        metric = metric or self.judged()
        check_choice("`metric`", metric, self._metrics)
        table = self.folds.groupby(["dataset", "method"])[metric].mean().unstack()
        methods = [name for name in self.origins.candidates if name in table]
        return table.reindex(index=self.datasets["dataset"], columns=methods)

    def across(self, metric: str | None = None) -> Ranking:
        """Judge the methods over all the data sets, as `rank_methods` does."""
        higher = (metric or self.metric) not in LOSSES
        correction = self.origins.p_adjust
        return rank_methods(self.means(metric), higher_is_better=higher, correction=correction)

    def best(self) -> dict[str, str | None]:
        """Return each data set's best method; None where the measure is undefined.

        On a measure that depends on thresholds, a method that flags nothing is never best. An
        exact tie goes to the better macro PR-AUC.
        """
        flagged = self.label_estimates["flagged"].groupby(level=[0, 1]).sum()
        best = {}
        for dataset, folds in self.folds.groupby("dataset", sort=False):
            by_method = folds.groupby("method", sort=False)
            by_pr_auc = by_method["macro_pr_auc"].mean().sort_values(ascending=False, kind="stable")
            gains = self._sign * by_method[self.judged()].mean()
            if self.metric in TUNED_METRICS.values():
                gains = gains.where(flagged[dataset] > 0)
            best[dataset] = None if gains.isna().all() else gains[by_pr_auc.index].idxmax()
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
                "split": None if several else asdict(self.split),
                "splits": {name: asdict(summary) for name, summary in self.splits.items()},
                "datasets": self.datasets,
                "results": self.to_frame(),
                "standings": self.standings(),
                "periods": self.periods,
                "alerts": self.alerts,
                "seen_results": None if self.seen_folds is None else self._summary(self.seen_folds),
                "history": {name: asdict(trial) for name, trial in self.history.items()},
                "across": self.across().to_dict() if several else None,
                "failures": self.failures,
                "leak_warnings": self.leak_warnings,
                "notes": self.notes,
            }
        )


def compared_pair(result: Comparison, dataset: str) -> list[str]:
    """Return the methods to show side by side. The last is the one that the verdict trains.

    The first is the baseline or, if the baseline is best, its best rival. One method stands alone.
    """
    methods = result.folds.loc[result.folds["dataset"] == dataset, "method"].unique().tolist()
    verdict = result.verdicts[dataset]
    best = verdict.best or methods[-1]
    rivals = [result.baseline, verdict.challenger, *methods]
    rival = next((name for name in rivals if name in methods and name != best), None)
    return [best] if rival is None else [rival, best]


def floors_of(result: Comparison, dataset: str, method: str, label: str) -> RecallFloors | None:
    """Return what each floor on a label's recall would give on the test rows."""
    confidence = result.origins.candidates[method].pipeline.confidence
    key = dataset, method, label
    positives = result.label_estimates.at[key, "positives"]
    return recall_floors(result.score_curves.at[key], positives, confidence)


def floor_command(result: Comparison, dataset: str, method: str, label: str) -> list[str] | None:
    """Return the command that trains a method with a floor on one label's recall.

    It is in two parts, between which the floor goes. Other labels keep their policies. None means
    that no floor can be set, as among three or more classes, of which each row gets just the best.
    Nor can one be with a cooldown or costs, whose alerts the floors do not describe.
    """
    data = result.origins.dataset(dataset)
    pipeline = result.origins.candidates[method].pipeline
    if pipeline.alert_terms.arguments() or (data.codec.exclusive and len(data.label_names) > 2):
        return None
    policies = Policies.parse(pipeline.threshold) or Policies()
    others = {} if data.codec.exclusive else policies.named(data.label_names)
    by_label = {data.label_names[position]: policy for position, policy in others.items()}
    by_label[label] = ThresholdPolicy("recall", _PLACEHOLDER)
    threshold = Policies(policies.default, by_label).format()
    command = result.origins.commands[dataset](replace(pipeline, threshold=threshold))
    before, floor, after = command.rpartition(str(_PLACEHOLDER))
    return [before, after] if floor else None
