"""A comparison in the terminal."""

import pandas as pd

from skewless.core.words import counted
from skewless.report import tables
from skewless.report.tables import Grid
from skewless.report.terminal import say, show_table
from skewless.report.words import METRIC_TITLES
from skewless.workflow.compare.result import Comparison

#: With more methods than this, the table of all pairs is too wide for a terminal.
_MOST_DUELS = 8


def show_comparison(result: Comparison) -> None:
    """Print each data set's scores, the differences from the baseline, and the best method."""
    standings = result.standings()
    best = result.best()
    for about in result.datasets.itertuples():
        name = about.dataset
        rows = standings[standings["dataset"] == about.dataset]
        shape = [(about.rows, "row"), (about.features, "feature"), (about.labels, "label")]
        say()
        say(f"{name}: {', '.join(counted(*part) for part in shape)}", "bold")
        if rows.empty:
            say("Every method failed.")
            continue
        say(f"Mean ± standard deviation on {about.splits}; {tables.learners(rows)}.")
        say()
        _show(tables.scores(result, rows))
        if len(rows) > 1 and best[name] is not None:
            _show(tables.differences(result, rows))
        for line in tables.grid_choices(result, name):
            say(line)
        say(_answer(rows, result, best[name]), "bold")
        close = rows["method"][rows["as_good_as_best"] & rows["low"].notna()]
        if rivals := [method for method in close if method not in (best[name], result.baseline)]:
            say(f"These splits cannot tell it from {', '.join(rivals)}.")
    if len(result.datasets) > 1 and standings["method"].nunique() > 1:
        _show_across(result)


def _show_across(result: Comparison) -> None:
    ranking = result.across()
    say()
    say(f"Over {len(result.datasets)} data sets", "bold")
    duels = [tables.duels(ranking)] * (len(ranking.mean_ranks) <= _MOST_DUELS)
    for grid in (tables.ranks(result, ranking), *duels):
        say(f"{grid.title}.")
        say()
        _show(grid)
    say(tables.friedman(ranking))
    if len(result.datasets) < 6:
        say("With under six data sets, Wilcoxon's test cannot reach 5%.")


def _show(grid: Grid) -> None:
    bold = next((grid.rows[row][0] for row, _ in grid.strong), None)
    show_table(grid.headings, grid.rows, left=grid.left, bold=bold)


def _answer(rows: pd.DataFrame, result: Comparison, best: str | None) -> str:
    title = METRIC_TITLES[result.metric]
    if best is None:
        return f"No method is best: {title} is undefined on these rows."
    row = rows[rows["method"] == best].iloc[0]
    opening = f"Best {title}: {best} ({row['mean']:.3f})"
    if best == result.baseline:
        return f"{opening}; nothing beat the baseline." if len(rows) > 1 else f"{opening}."
    if result.baseline not in set(rows["method"]):
        return f"{opening}; the baseline failed here."
    if row["verdict"] == "better":
        return f"{opening}, which beats {result.baseline} by {abs(row['difference']):.3f}."
    return f"{opening}, but its lead over {result.baseline} may be chance."
