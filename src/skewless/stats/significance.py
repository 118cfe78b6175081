"""Significance tests between methods: over folds, and over several data sets."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from skewless.core.arrays.checks import check_choice
from skewless.core.errors import as_input_error
from skewless.core.json_values import json_values
from skewless.core.types import Array, TableLike
from skewless.stats.intervals import jackknife_variance

#: A p-value under this is a finding.
LEVEL = 0.05


class Difference(NamedTuple):
    """A mean difference with its 95% interval and two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float


def corrected_t_test(differences: Array, test_to_train: float, rivals: int = 1) -> Difference:
    """Nadeau and Bengio's resampled t-test, which allows for training sets that overlap.

    `rivals` is how many methods are each tested against the same one.
    """
    differences = differences[~np.isnan(differences)]
    count = len(differences)
    mean = float(differences.mean()) if count else np.nan
    if count < 2:
        return Difference(mean, np.nan, np.nan, np.nan)
    error = math.sqrt((1 / count + test_to_train) * differences.var(ddof=1))
    return t_test(mean, error, count, rivals)


def jackknife(estimate: float, without_blocks: Array, rivals: int = 1) -> Difference:
    """Test an estimate by how it varies when each block of rows is left out in turn."""
    error = math.sqrt(jackknife_variance(without_blocks))
    return t_test(estimate, error, int(np.isfinite(without_blocks).sum()), rivals)


def t_test(mean: float, error: float, count: int, rivals: int = 1) -> Difference:
    """Test a mean of `count` values, given its standard error.

    One two-sided test wrongly says "better" with half of `LEVEL`. So with more than two `rivals`,
    Bonferroni's correction keeps the chance that any is wrongly called better within `LEVEL`. The
    interval widens to match.
    """
    if count < 2 or math.isnan(error):
        return Difference(mean, np.nan, np.nan, np.nan)
    correction = max(rivals / 2, 1)
    p_value = 2 * special.stdtr(count - 1, -abs(mean) / error) if error else float(mean == 0)
    margin = special.stdtrit(count - 1, 1 - LEVEL / correction / 2) * error
    # Every measure lies between 0 and 1, so no two can be further apart than 1.
    low, high = max(mean - margin, -1.0), min(mean + margin, 1.0)
    return Difference(mean, low, high, min(float(p_value) * correction, 1.0))


def verdict(gain: float, p_value: float) -> str:
    """Return "better", "worse" or "cannot tell"."""
    return ("better" if gain > 0 else "worse") if p_value < LEVEL else "cannot tell"


_PAIR_COLUMNS = ["method", "other", "wins", "ties", "losses", "p_value", "adjusted_p", "verdict"]


@dataclass(frozen=True, eq=False)
class Ranking:
    """Methods judged on one score per data set.

    Attributes
    ----------
    pairs : DataFrame
        A row per ordered pair of methods: wins, ties and losses, Wilcoxon's two-sided p-value
        before and after the correction, and the verdict at 5%.
    mean_ranks : Series
        Best first, over the `datasets` on which every method has a score.
    statistic, p_value : float
        Friedman's test, corrected for ties. NaN with under three methods or two data sets.
    critical_difference : float
        The difference in mean rank that Nemenyi's test calls real at 5%.
    """

    pairs: pd.DataFrame
    mean_ranks: pd.Series
    datasets: int
    statistic: float
    p_value: float
    critical_difference: float
    correction: str | None

    def to_frame(self) -> pd.DataFrame:
        """Return a row per ordered pair of methods."""
        return self.pairs.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        return json_values(vars(self) | {"mean_ranks": self.mean_ranks.to_dict()})


def rank_methods(
    scores: TableLike, *, higher_is_better: bool = True, correction: str | None = "holm"
) -> Ranking:
    """Test methods against each other on a table of data sets × methods. Folds are no data sets.

    Parameters
    ----------
    scores : frame or array
        A missing score leaves its data set out of that method's pairs, and out of the ranks.
    higher_is_better : bool, default=True
    correction : "holm" or None, default="holm"
        How to allow for testing every pair.

    Returns
    -------
    Ranking
        Wilcoxon's test of each pair, the mean ranks, and Friedman's test.

    References
    ----------
    Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets".

    Examples
    --------
    >>> ranking = rank_methods([[3, 2, 1], [3, 2, 1], [3, 2, 1], [3, 1, 2]])
    >>> ranking.statistic, round(ranking.p_value, 4), round(ranking.critical_difference, 3)
    (6.5, 0.0388, 1.657)
    """
    check_choice("correction", correction, ("holm", None))
    with as_input_error():
        scores = pd.DataFrame(scores).astype(float)
    # Rounding keeps the last bits of a mean from breaking a tie.
    gains = (scores * (1 if higher_is_better else -1)).round(12)
    pairs = list(combinations(gains.columns, 2))
    leads = [(gains[one] - gains[other]).dropna().round(12).to_numpy() for one, other in pairs]
    raw = np.array([stats.wilcoxon(lead[lead != 0]).pvalue if lead.any() else 1 for lead in leads])
    records = []
    for pair, lead, *p in zip(pairs, leads, raw, holm(raw) if correction else raw, strict=True):
        for names, ahead in ((pair, lead), (pair[::-1], -lead)):
            counts = [int(marks.sum()) for marks in (ahead > 0, ahead == 0, ahead < 0)]
            moved = ahead[ahead != 0]
            balance = np.sign(moved) @ stats.rankdata(np.abs(moved))
            records.append([*names, *counts, *p, verdict(balance, p[1])])

    ranks = gains.dropna().rank(axis=1, ascending=False)
    count, width = ranks.shape
    friedman = (math.nan, math.nan)
    critical_difference = math.nan
    if count > 1 and width > 2:
        untied = ranks.nunique(axis=1).max() > 1
        friedman = stats.friedmanchisquare(*ranks.T.to_numpy()) if untied else (0, 1)
    if count > 1 and width > 1:
        quantile = stats.studentized_range.ppf(1 - LEVEL, width, np.inf) / math.sqrt(2)
        critical_difference = float(quantile * math.sqrt(width * (width + 1) / (6 * count)))
    statistic, p_value = map(float, friedman)
    mean_ranks = ranks.mean().sort_values(kind="stable")
    table = pd.DataFrame(records, columns=_PAIR_COLUMNS)
    return Ranking(table, mean_ranks, count, statistic, p_value, critical_difference, correction)


def tied_groups(ranking: Ranking) -> list[tuple[int, int]]:
    """Return the first and last place of each longest run within the critical difference."""
    ranks = ranking.mean_ranks.to_numpy()
    lasts = np.searchsorted(ranks, ranks + ranking.critical_difference) - 1
    return [
        (first, last)
        for first, last in enumerate(lasts)
        if last > first and (first == 0 or last > lasts[first - 1])
    ]


def holm(p_values: Array) -> Array:
    """Adjust p-values so that the chance of any false finding among them keeps to the level."""
    order = np.argsort(p_values)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]
