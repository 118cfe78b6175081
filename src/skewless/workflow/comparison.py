"""The result of `compare`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from skewless.metrics.prediction import LOSSES, METRICS
from skewless.workflow.common import plain
from skewless.workflow.statistics import Difference, corrected_t_test


@dataclass(frozen=True, eq=False)
class Comparison:
    """Scores of several methods on the same splits.

    Attributes
    ----------
    metric : str
        The measure that decides which method is best.
    datasets : DataFrame
        A row per data set: its shape and how it was split.
    folds : DataFrame
        A row per data set, method and split: every measure, the seconds and the columns used.
    per_label : DataFrame
        A row per data set, method and label: its measures, averaged over the splits.
    predictions : DataFrame or None
        If asked for, a row per test row, split and method: its fold and its held-out scores.
    notes : list of str
        What a reader of the scores should know.
    """

    metric: str
    datasets: pd.DataFrame
    folds: pd.DataFrame
    per_label: pd.DataFrame
    predictions: pd.DataFrame | None
    notes: list[str]

    @property
    def baseline(self) -> str:
        """The method that the others are measured against: "plain", or else the first."""
        methods = self.folds["method"]
        return "plain" if (methods == "plain").any() else methods.iloc[0]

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
        rows, best = [], self.best()
        for (dataset, method), folds in self.folds.groupby(["dataset", "method"], sort=False):
            test = self._difference(folds, self.baseline)
            verdict = "better" if self._sign * test.difference > 0 else "worse"
            verdict = verdict if test.p_value < 0.05 else "cannot tell"
            to_best = self._difference(folds, best[dataset] or method)
            rows.append(
                {"dataset": dataset, "method": method, "mean": folds[self.metric].mean()}
                | test._asdict()
                | {"verdict": "baseline" if method == self.baseline else verdict}
                | {"as_good_as_best": not to_best.p_value < 0.05}
                | {"seconds": folds["seconds"].sum(), "columns": folds["columns"].mean()}
            )
        return pd.DataFrame(rows)

    @property
    def _sign(self) -> int:
        return -1 if self.metric in LOSSES else 1

    def _difference(self, folds: pd.DataFrame, method: str) -> Difference:
        same_data = self.folds["dataset"] == folds["dataset"].iloc[0]
        other = self.folds.loc[same_data & (self.folds["method"] == method), self.metric]
        ratio = (folds["test_rows"] / folds["train_rows"]).mean()
        return corrected_t_test(folds[self.metric].to_numpy() - other.to_numpy(), ratio)

    def best(self) -> dict[str, str | None]:
        """Return each data set's best method; None where `metric` is undefined."""
        found = {}
        for dataset, folds in self.folds.groupby("dataset", sort=False):
            gains = self._sign * folds.groupby("method", sort=False)[self.metric].mean()
            found[dataset] = None if gains.isna().all() else gains.idxmax()
        return found

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as strict JSON values."""
        return plain(
            {
                "metric": self.metric,
                "baseline": self.baseline,
                "best": self.best(),
                "datasets": self.datasets,
                "results": self.to_frame(),
                "standings": self.standings(),
                "notes": self.notes,
            }
        )
