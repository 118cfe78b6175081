"""The result of `compare`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skewless.metrics.prediction import LOSSES, METRICS
from skewless.workflow.common import plain
from skewless.workflow.statistics import corrected_t_test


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
        is "better", "worse" or "cannot tell". No correction is made for comparing many methods.
        """
        rows, sign = [], -1 if self.metric in LOSSES else 1
        for (dataset, method), folds in self.folds.groupby(["dataset", "method"], sort=False):
            ours = self.folds[self.folds["dataset"] == dataset]
            baseline = ours.loc[ours["method"] == self.baseline, self.metric].to_numpy()
            ratio = (folds["test_rows"] / folds["train_rows"]).mean()
            test = corrected_t_test(folds[self.metric].to_numpy() - baseline, ratio)
            verdict = "better" if sign * test.difference > 0 else "worse"
            verdict = verdict if test.p_value < 0.05 else "cannot tell"
            rows.append(
                {"dataset": dataset, "method": method, "mean": folds[self.metric].mean()}
                | test._asdict()
                | {"verdict": "baseline" if method == self.baseline else verdict}
                | {"seconds": folds["seconds"].sum(), "columns": folds["columns"].mean()}
            )
        return pd.DataFrame(rows)

    def best(self) -> dict[str, str | None]:
        """Return each data set's best method; None where `metric` is undefined."""
        found, sign = {}, -1 if self.metric in LOSSES else 1
        for dataset, rows in self.standings().groupby("dataset", sort=False):
            gains = sign * rows["mean"].to_numpy()
            found[dataset] = (
                None if np.isnan(gains).all() else rows["method"].iloc[np.nanargmax(gains)]
            )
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
