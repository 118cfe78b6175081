"""The methods of a comparison, ranked over several data sets."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from skewless.metrics.prediction import LOSSES, MULAN_LOSS, PAPER_METRICS
from skewless.report.document import Block, Figure, PageOnly, Section, Table
from skewless.report.words import METRIC_TITLES, number
from skewless.stats.significance import Ranking
from skewless.workflow.compare.result import Comparison

#: With more methods than this, the table of all pairs is too wide for a terminal.
_MOST_PAIRED = 8
_MARKS = {"better": " (+)", "worse": " (-)", "cannot tell": ""}


def ranking_section(result: Comparison, ranking: Ranking) -> Section:
    """Show the mean ranks, each data set's means, and every pair of methods."""
    mulan = [MULAN_LOSS] if MULAN_LOSS in result.folds else []
    metrics = dict.fromkeys([result.judged(), result.metric, *PAPER_METRICS, *mulan])
    pairs: Block = _pairs(ranking)
    if len(ranking.mean_ranks) > _MOST_PAIRED:
        pairs = PageOnly(lambda: [_pairs(ranking)], exported=True)
    blocks: list[Block] = [
        PageOnly(partial(_diagram, ranking)),
        _ranks(result, ranking),
        PageOnly(lambda: [_means(result, metric) for metric in metrics], exported=True),
        pairs,
    ]
    return Section(f"Over {len(result.datasets)} data sets", blocks)


def ranking_frames(ranking: Ranking) -> dict[str, pd.DataFrame]:
    """Return the unrounded figures."""
    test = {
        "statistic": ranking.statistic,
        "p_value": ranking.p_value,
        "critical_difference": ranking.critical_difference,
    }
    ranks = ranking.mean_ranks.rename_axis("method").reset_index(name="mean_rank")
    return {"pairs": ranking.pairs, "friedman": pd.DataFrame([test]), "ranks": ranks}


def _diagram(ranking: Ranking) -> Iterator[Block]:
    from skewless.report.figures.methods import plot_critical_difference

    if not math.isnan(ranking.critical_difference):
        caption = "A thick bar joins methods whose mean ranks are too close to tell apart."
        draw = partial(plot_critical_difference, ranking)
        yield Figure("Critical difference", caption, draw, 1.3 * len(ranking.mean_ranks) + 2)


def _means(result: Comparison, metric: str) -> Table:
    """Return data sets × methods, with each data set's best standing out."""
    means = result.means(metric)
    best = means.min(axis=1) if metric in LOSSES else means.max(axis=1)
    best_rows, best_columns = means.eq(best, axis=0).to_numpy().nonzero()
    strong = set(zip(best_rows, best_columns + 1, strict=True))
    rows = [[dataset, *map(number, row)] for dataset, row in means.iterrows()]
    return Table(f"Mean {METRIC_TITLES[metric]}", ["data set", *means.columns], rows, strong=strong)


def _ranks(result: Comparison, ranking: Ranking) -> Table:
    """Return each method's mean rank, and its record against the baseline."""
    pairs = ranking.pairs[ranking.pairs["other"] == result.baseline].set_index("method")

    def record(method: str) -> list[str]:
        if method not in pairs.index:
            return ["-", "-", "baseline" if method == result.baseline else "-"]
        pair = pairs.loc[method]
        return [_tally(pair), number(pair["adjusted_p"]), pair["verdict"]]

    rows = [[name, number(rank, ".2f"), *record(name)] for name, rank in ranking.mean_ranks.items()]
    headings = ["method", "mean rank", f"win/tie/loss against {result.baseline}", "p", "verdict"]
    title = f"Ranks by {METRIC_TITLES[result.judged()]}; {_test(ranking)}"
    return Table(title, headings, rows, left=(0, 4))


def _pairs(ranking: Ranking) -> Table:
    """Return every method's wins, ties and losses against every other."""
    pairs = ranking.pairs.set_index(["method", "other"])
    methods = list(ranking.mean_ranks.index)

    def record(method: str, other: str) -> str:
        if method == other:
            return ""
        pair = pairs.loc[method, other]
        return _tally(pair) + _MARKS[pair["verdict"]]

    title = f"Win/tie/loss of each row; (+) and (-) are better and worse by {_test(ranking)}"
    rows = [[method, *(record(method, other) for other in methods)] for method in methods]
    return Table(title, ["method", *methods], rows)


def _tally(pair: pd.Series) -> str:
    return f"{pair['wins']}/{pair['ties']}/{pair['losses']}"


def _test(ranking: Ranking) -> str:
    return "Wilcoxon's test, " + ("with Holm's correction" if ranking.correction else "uncorrected")
