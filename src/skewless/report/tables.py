"""A comparison as titled tables of words and figures, for the terminal, pages and exports."""

import math
from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from skewless.core.words import counted
from skewless.metrics.prediction import LOSSES, PAPER_METRICS
from skewless.report.words import METRIC_TITLES, number
from skewless.stats.ranking import Ranking
from skewless.workflow.compare.result import Comparison


class Grid(NamedTuple):
    """A table. Columns in `left` hold words, and the (row, column) cells in `strong` stand out."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    left: Collection[int] = (0,)
    strong: Collection[tuple[int, int]] = ()


def scores(result: Comparison, standings: pd.DataFrame) -> Grid:
    """Return one data set's means and deviations. `standings` holds its rows."""
    name = standings["dataset"].iloc[0]
    metrics = list(dict.fromkeys([*PAPER_METRICS, result.metric]))
    folds = result.folds[result.folds["dataset"] == name].groupby("method")[metrics]
    means = folds.mean()
    deviations = folds.std()

    def cell(method: str, metric: str) -> str:
        deviation = deviations.loc[method, metric]
        return number(means.loc[method, metric]) + (
            "" if math.isnan(deviation) else f"±{deviation:.3f}"
        )

    rows = [
        [row.method, *(cell(row.method, metric) for metric in metrics), f"{row.seconds:.1f} s"]
        for row in standings.itertuples()
    ]
    headings = ["method", *(METRIC_TITLES[metric] for metric in metrics), "time"]
    return Grid(
        f"{name}: mean ± standard deviation", headings, rows, (0,), _row_of(result, name, rows)
    )


def differences(result: Comparison, standings: pd.DataFrame) -> Grid:
    """Return how one data set's methods stand to the baseline."""
    name = standings["dataset"].iloc[0]
    rows = [
        [r.method, number(r.difference, "+.3f"), interval(r), f"{r.columns:,.0f}", r.verdict]
        for r in standings.itertuples()
        if r.method != result.baseline
    ]
    heading = f"{METRIC_TITLES[result.metric]} against {result.baseline}"
    headings = [heading, "difference", "95% interval", "columns", "verdict"]
    title = f"{name}: corrected resampled t-test"
    return Grid(title, headings, rows, (0, 4), _row_of(result, name, rows))


def learners(standings: pd.DataFrame) -> str:
    """Say which base learner the methods had."""
    by_learner = (
        standings.groupby("learner", sort=False)["method"]
        .agg(", ".join)
        .drop("own", errors="ignore")
    )
    if len(by_learner) == 1:
        own = standings["method"][standings["learner"] == "own"]
        return f"{by_learner.index[0]} classifier" + (
            f", except in {', '.join(own)}" if len(own) else ""
        )
    return (
        "; ".join(f"{name} classifier in {used}" for name, used in by_learner.items())
        or "no base learner"
    )


def grid_choices(result: Comparison, dataset: str) -> list[str]:
    """Say what each grid chose on one data set."""
    folds = result.folds[(result.folds["dataset"] == dataset) & (result.folds["chosen"] != "")]
    return [
        f"{method} chose "
        + ", ".join(
            f"{point} on {counted(n, 'split')}" for point, n in chosen.value_counts().items()
        )
        + "."
        for method, chosen in folds.groupby("method", sort=False)["chosen"]
    ]


def interval(row: pd.Series) -> str:
    """Spell the interval in a row of `standings`."""
    return "-" if math.isnan(row.low) else f"{row.low:+.3f} to {row.high:+.3f}"


def _row_of(result: Comparison, dataset: str, rows: list[list[str]]) -> set[tuple[int, int]]:
    best = result.best().get(dataset)
    return {(at, cell) for at, row in enumerate(rows) if row[0] == best for cell in range(len(row))}


def by_dataset(result: Comparison, metric: str) -> Grid:
    """Return data sets × methods, with each data set's best standing out."""
    means = result.means(metric)
    best = means.min(axis=1) if metric in LOSSES else means.max(axis=1)
    strong = {
        (row, 1 + at) for row, at in zip(*means.eq(best, axis=0).to_numpy().nonzero(), strict=True)
    }
    rows = [[name, *map(number, row)] for name, row in means.iterrows()]
    return Grid(f"Mean {METRIC_TITLES[metric]}", ["data set", *means.columns], rows, (0,), strong)


def ranks(result: Comparison, ranking: Ranking) -> Grid:
    """Return each method's mean rank, and its record against the baseline."""
    pairs = ranking.pairs[ranking.pairs["other"] == result.baseline].set_index("method")

    def record(method: str) -> list[str]:
        if method not in pairs.index:
            return ["-", "-", "baseline" if method == result.baseline else "-"]
        pair = pairs.loc[method]
        return [_tally(pair), number(pair["adjusted_p"]), pair["verdict"]]

    rows = [[name, number(rank, ".2f"), *record(name)] for name, rank in ranking.mean_ranks.items()]
    headings = ["method", "mean rank", f"win/tie/loss against {result.baseline}", "p", "verdict"]
    return Grid(
        f"Ranks by {METRIC_TITLES[result.metric]}; {_test(ranking)}", headings, rows, (0, 4)
    )


def duels(ranking: Ranking) -> Grid:
    """Return every method's wins, ties and losses against every other."""
    pairs = ranking.pairs.set_index(["method", "other"])
    methods = list(ranking.mean_ranks.index)
    marks = {"better": " (+)", "worse": " (-)", "cannot tell": ""}

    def cell(*pair: str) -> str:
        return (
            ""
            if pair[0] == pair[1]
            else _tally(pairs.loc[pair]) + marks[pairs.loc[pair, "verdict"]]
        )

    title = f"Win/tie/loss of each row; (+) and (-) are better and worse by {_test(ranking)}"
    rows = [[method, *(cell(method, other) for other in methods)] for method in methods]
    return Grid(title, ["method", *methods], rows)


def friedman(ranking: Ranking) -> str:
    """Say what Friedman's test found."""
    if math.isnan(ranking.p_value):
        return "Friedman's test needs three methods with scores on two data sets."
    return (
        f"Friedman's test on {ranking.datasets} data sets: χ² = {ranking.statistic:.2f}, p = "
        f"{ranking.p_value:.3g}. Mean ranks differ if they are {ranking.critical_difference:.2f} "
        "apart (Nemenyi)."
    )


def _tally(pair: pd.Series) -> str:
    return f"{pair['wins']}/{pair['ties']}/{pair['losses']}"


def _test(ranking: Ranking) -> str:
    return "Wilcoxon's test, " + ("with Holm's correction" if ranking.correction else "uncorrected")
