"""How far to trust a ranking: what beats chance, how many columns to keep, how steady it is."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from skewless.core.targets import has_both_classes
from skewless.core.types import Array
from skewless.encoding.table import TableEncoder
from skewless.io.dataset import Dataset
from skewless.metrics.prediction import LOSSES
from skewless.metrics.stability import Stability, stability
from skewless.model.column_ranking import rank_columns
from skewless.selection.chance import beats_shadows, shuffled_rows
from skewless.selection.ensemble import EnsembleSelector
from skewless.selection.resampling import random_halves
from skewless.selection.sizes import smallest_good_size
from skewless.splitting.stratify import group_numbers
from skewless.workflow.commands import compare_command

#: Sizes and chance are measured on at most so many rows and labels.
MOST_ROWS = 2500
MOST_LABELS = 20
#: A smaller difference in score is no reason for a warning.
NEGLIGIBLE = 0.005
#: The stability of chance is the mean over so many shuffles of the labels, each on so many halves.
CHANCE_SHUFFLES = 3
CHANCE_HALVES = 3


class Advice(NamedTuple):
    """What the size curve advises; see `Selection`."""

    keep: int
    kept_loses: bool
    command: str


def sample_rows(data: Dataset, seed: int) -> Dataset:
    """Return at most `MOST_ROWS` rows. Up to half of the draw goes to the labels' rarer values."""
    if len(data) <= MOST_ROWS:
        return data
    Y = data.target().matrix
    weights = np.zeros(len(Y))
    for column in Y.T[has_both_classes(Y)]:
        rarer = column == int(np.nanmean(column) <= 0.5)
        weights += rarer / rarer.sum()
    labelled = ~np.isnan(Y).all(axis=1)
    weights = weights / weights.sum() + labelled / labelled.sum()
    count = min(MOST_ROWS, labelled.sum())
    rows = np.random.default_rng(seed).choice(len(Y), count, replace=False, p=weights / 2)
    return data.take(np.sort(rows))


def sample_labels(data: Dataset) -> Array:
    """Return at most `MOST_LABELS` of the target's columns, evenly from rare to common."""
    Y = data.target().per_class()
    rarer_counts = np.minimum((Y == 1).sum(axis=0), (Y == 0).sum(axis=0))
    if Y.shape[1] <= MOST_LABELS:
        return np.arange(Y.shape[1])
    # A label with under ten rows says little, so it is taken only to make up the number.
    by_count = np.argsort(-rarer_counts, kind="stable")
    n_usable = max(MOST_LABELS, int(np.sum(rarer_counts >= 10)))
    return np.sort(by_count[np.linspace(0, n_usable - 1, MOST_LABELS).astype(int)])


def columns_above_chance(data: Dataset, seed: int, n_jobs: int | None) -> set[str]:
    """Return the columns that have a feature which beats every shadow column."""
    encoder = TableEncoder.fit(data)
    if len(encoder.sources()) == 0:
        return set()
    X = encoder.transform(data.features)
    Y = data.target().per_class()[:, sample_labels(data)]
    groups = group_numbers(data.groups, len(data))
    return set(encoder.sources()[beats_shadows(X, Y, groups, seed, n_jobs)])


def advise(data: Dataset, sizes: pd.DataFrame, selector: EnsembleSelector, kept: int) -> Advice:
    """Read the advice from a size curve."""
    metric = selector.scoring
    keep = smallest_good_size(sizes.rename(columns={"error": "standard_error"}), metric)
    gains = (-1 if metric in LOSSES else 1) * sizes["mean"]
    margin = max(sizes["error"][gains.idxmax()], NEGLIGIBLE)
    kept_loses = bool(gains[scored_size(sizes, kept)] < gains.max() - margin)
    return Advice(keep, kept_loses, compare_command(data, keep, selector))


def scored_size(sizes: pd.DataFrame, kept: int) -> int:
    """Return the size that stands for the number kept: that number, or the next that was scored."""
    return int(sizes.index[sizes.index >= kept][0])


def measure_stability(
    data: Dataset,
    columns: list[str],
    kept: int,
    selector: EnsembleSelector,
    resamples: int,
    random_state: int | None,
    step: Callable[[str], None],
) -> tuple[Stability, float]:
    """Return the stability on random halves of the rows, and the same with shuffled labels.

    Halves overlap, so even on noise they agree more than random choices would.
    """

    def on_halves(table: Dataset, count: int) -> Stability:
        chosen = []
        for rows in random_halves(table.target().matrix, count, table.groups, random_state):
            step("Resampling")
            best = rank_columns(table.take(rows), selector, kept).columns[:kept]
            chosen.append(pd.Index(columns).isin(best))
        return stability(chosen)

    measured = on_halves(data, resamples)
    if math.isnan(measured.estimate):
        return measured, math.nan
    groups = group_numbers(data.groups, len(data))
    shuffles = shuffled_rows(groups, CHANCE_SHUFFLES, np.random.default_rng(random_state))
    Y = data.Y.to_numpy(np.float32)
    by_chance = [on_halves(data.with_label_values(Y[rows]), CHANCE_HALVES) for rows in shuffles]
    low = min(max(measured.low, 0), measured.estimate)
    within_scale = measured._replace(low=low, high=min(measured.high, 1))
    return within_scale, float(np.mean([shuffled.estimate for shuffled in by_chance]))
