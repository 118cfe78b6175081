"""A comparison in the terminal."""

import math

import pandas as pd

from skewless.core.words import counted
from skewless.metrics.prediction import PAPER_METRICS
from skewless.report.terminal import number, say, show_table
from skewless.workflow.comparison import Comparison

METRIC_TITLES = {
    "macro_f1": "macro-F1",
    "macro_auc": "macro-AUC",
    "label_ranking_average_precision": "ranking AP",
    "ranking_loss": "ranking loss",
    "micro_f1": "micro-F1",
    "macro_pr_auc": "macro PR-AUC",
    "balanced_accuracy": "balanced accuracy",
    "hamming_loss": "Hamming loss",
    "subset_accuracy": "subset accuracy",
    "row_f1": "per-row F1",
}


def show_comparison(result: Comparison) -> None:
    """Print each data set's scores, the differences from the baseline, and the best method."""
    scores = result.to_frame().set_index(["dataset", "method", "metric"])
    standings, best = result.standings(), result.best()
    for about in result.datasets.itertuples():
        name, rows = about.dataset, standings[standings["dataset"] == about.dataset]
        shape = [(about.rows, "row"), (about.features, "feature"), (about.labels, "label")]
        say()
        say(f"{name}: {', '.join(counted(*part) for part in shape)}", "bold")
        say(f"Mean ± standard deviation on {about.splits}; {about.classifier} classifier.")
        say()
        _show_scores(scores.loc[name], rows, result.metric, best[name])
        if len(rows) > 1 and best[name] is not None:
            _show_differences(rows, result, best[name])
        say(_answer(rows, result, best[name]), "bold")
        close = rows["method"][rows["as_good_as_best"] & rows["low"].notna()]
        if rivals := [method for method in close if method not in (best[name], result.baseline)]:
            say(f"These splits cannot tell it from {', '.join(rivals)}.")


def _show_scores(scores: pd.DataFrame, rows: pd.DataFrame, metric: str, best: str | None) -> None:
    def cell(method: str, name: str) -> str:
        mean, deviation = scores.loc[(method, name)]
        return number(mean) + ("" if math.isnan(deviation) else f"±{deviation:.3f}")

    metrics = list(dict.fromkeys([*PAPER_METRICS, metric]))
    show_table(
        ["method", *(METRIC_TITLES[name] for name in metrics), "time"],
        (
            [row.method, *(cell(row.method, name) for name in metrics), f"{row.seconds:.1f} s"]
            for row in rows.itertuples()
        ),
        bold=best,
    )


def _show_differences(rows: pd.DataFrame, result: Comparison, best: str | None) -> None:
    heading = f"{METRIC_TITLES[result.metric]} against {result.baseline}"
    show_table(
        [heading, "difference", "95% interval", "columns", "verdict"],
        (
            [r.method, number(r.difference, "+.3f"), _interval(r), f"{r.columns:,.0f}", r.verdict]
            for r in rows.itertuples()
            if r.method != result.baseline
        ),
        left=(0, 4),
        bold=best,
    )


def _interval(row: pd.Series) -> str:
    return "-" if math.isnan(row.low) else f"{row.low:+.3f} to {row.high:+.3f}"


def _answer(rows: pd.DataFrame, result: Comparison, best: str | None) -> str:
    title = METRIC_TITLES[result.metric]
    if best is None:
        return f"No method is best: {title} is undefined on these rows."
    row = rows[rows["method"] == best].iloc[0]
    opening = f"Best {title}: {best} ({row['mean']:.3f})"
    if best == result.baseline:
        return f"{opening}; nothing beat the baseline." if len(rows) > 1 else f"{opening}."
    if row["verdict"] == "better":
        return f"{opening}, which beats {result.baseline} by {abs(row['difference']):.3f}."
    return f"{opening}, but its lead over {result.baseline} may be chance."
