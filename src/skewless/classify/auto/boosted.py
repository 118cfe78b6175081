"""The members that are boosted trees, with or without features made from pairs of numbers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from skewless.classify.auto import pairs
from skewless.classify.auto.rows import TrainingRows
from skewless.classify.boosting.folds import (
    COMMON_SETTINGS,
    SAMPLE_SETTINGS,
    WIDE,
    FoldBooster,
    count_bins,
    grow_in_step,
    mean_of_folds,
    silence_this_thread,
    stand_for_more_rows,
)
from skewless.classify.boosting.table import NativeTable
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.trees import Trees
from skewless.splitting.splitter import Splitter

FOLDS = 5
PATIENCE = 3
#: A tree of a wide table takes longer, so fewer are grown.
WIDE_FOLDS = 3
WIDE_PATIENCE = 2
MAX_TREES = 1000
#: Above this many rows there are at most four folds, since a fifth adds more time than skill.
LARGE_ABOVE = 50_000
#: Above this many rows there are two folds, with fewer and larger trees.
HUGE_ABOVE = 200_000


class _FoldModel(NamedTuple):
    """One label's trees on one fold, in which `chosen` pairs follow the features."""

    trees: Trees
    chosen: list[pairs.Pair]


def fit_boosted(
    training: TrainingRows, seed: int, n_jobs: int | None, *, with_pairs: bool
) -> tuple[Predictor, Array]:
    """Return the mean of each label's boosters, and each row's log odds from the one without it.

    Each fold chooses its own pairs, so that its held-out rows have no say in them.
    """
    X = training.X
    n_rows, n_features = X.shape
    layout = training.layout
    table = NativeTable.of(X, layout, is_optional=training.filled <= n_rows / 2)
    is_wide = table.values.shape[1] > WIDE
    n_folds, patience = (WIDE_FOLDS, WIDE_PATIENCE) if is_wide else (FOLDS, PATIENCE)
    if n_rows > LARGE_ABOVE:
        n_folds = 2 if n_rows > HUGE_ABOVE else min(n_folds, 4)
    settings = _settings(n_rows, table.values.shape[1], seed)
    if stand_for_more_rows(training.weights):
        settings |= SAMPLE_SETTINGS | {"learning_rate": 0.15}
    folds = Splitter(training.groups).folds(training.Y, n_folds, seed)
    numbers = pairs.measurements(X, layout) if with_pairs else np.arange(0)
    numbers = np.intersect1d(numbers, table.numbers)
    binned = table.binned(settings)
    held_out = np.empty(training.Y.shape, np.float32)

    def start(y: Array, fold: tuple[Array, Array]) -> tuple[FoldBooster, list[pairs.Pair]]:
        silence_this_thread()
        chosen = []
        if len(numbers) >= 2:
            rows = pairs.pilot_rows(y, fold[0], np.random.default_rng(seed))
            chosen = pairs.useful_pairs(X[rows], table.take(rows), y[rows], layout, numbers)
        if not chosen:
            return FoldBooster(table, binned, y, training.weights, fold, settings), chosen
        values = pairs.as_step(chosen, layout).combinations(X)
        wider = table.with_numbers(values, n_features + np.arange(len(chosen)))
        return FoldBooster(
            wider, wider.binned(settings), y, training.weights, fold, settings
        ), chosen

    def fit(label: int) -> list[_FoldModel]:
        y = training.Y[:, label]
        boosters, choices = zip(*map_threads(lambda f: start(y, f), folds, n_jobs), strict=True)
        n_trees = grow_in_step(boosters, MAX_TREES, patience, n_jobs)
        models = []
        for booster, chosen, (_, test) in zip(boosters, choices, folds, strict=True):
            models.append(_FoldModel(booster.export(n_trees), chosen))
            predictor = compose(pairs.as_step(chosen, layout), models[-1].trees)
            held_out[test, label] = predictor.scores_in_batches(X[test], n_jobs)[:, 0]
        return models

    of_labels = map_threads(fit, range(training.Y.shape[1]), n_jobs)
    base_log_odds = logit(training.rates)
    return _joined(of_labels, training, base_log_odds), held_out - base_log_odds.astype(np.float32)


def _settings(n_rows: int, n_columns: int, seed: int) -> dict[str, Any]:
    is_huge = n_rows > HUGE_ABOVE
    is_wide = n_columns > WIDE
    return COMMON_SETTINGS | {
        "learning_rate": 0.15 if is_huge else 0.1 if is_wide else 0.07,
        "num_leaves": 48 if is_huge else 16,
        "min_data_in_leaf": 50 if is_huge else 10,
        "lambda_l2": 10.0 if is_huge else 3.0,
        "feature_fraction": 0.25 if is_wide else 0.5,
        "max_bin": min(count_bins(n_columns), 255 if is_huge else 1023),
        "seed": seed,
    }


def _joined(
    of_labels: list[list[_FoldModel]], training: TrainingRows, base_log_odds: Array
) -> Predictor:
    """Join the trees in one predictor that computes each pair once, and subtracts the base rate."""
    n_features = training.X.shape[1]
    all_pairs = sorted({pair for models in of_labels for one in models for pair in one.chosen})
    feature_of = {pair: n_features + at for at, pair in enumerate(all_pairs)}

    def renumbered(model: _FoldModel, label: int) -> Trees:
        features = np.array([*range(n_features), *map(feature_of.get, model.chosen), -1], np.int32)
        trees = replace(model.trees, features=features[model.trees.features])
        return Trees.sum_of([trees, Trees.constant(-base_log_odds[[label]])])

    folds = [[renumbered(one, label) for one in models] for label, models in enumerate(of_labels)]
    steps: list[Predictor] = [pairs.as_step(all_pairs, training.layout)] if all_pairs else []
    return compose(*steps, mean_of_folds(folds))
