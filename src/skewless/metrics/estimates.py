"""Measures on one set of rows, with intervals for what other such rows would give.

Where rows are not independent, the intervals resample *blocks*: the rows of one entity, or of one
span of time. `blocks` then holds a number for each row. Counts are sums of any row `weights`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array
from skewless.metrics.prediction import count_rows_of, measure_split
from skewless.metrics.ranking import rank_without_blocks
from skewless.stats.intervals import (
    chance_auc_variance,
    design_effect,
    effective_blocks,
    is_above_chance,
    jackknife_design_effect,
    jackknife_variance,
    rate_drift_effect,
    share_design_effect,
    share_interval,
    share_of,
    wilson_interval,
    with_drift,
)
from skewless.stats.significance import t_test
from skewless.stats.weights import EffectiveWeights, effective_weight

#: With fewer rows than this in one class, it cannot be told whether a label was learnt.
FEWEST_TO_TELL = 5
#: A jackknife leaves out each of so many blocks in turn: for all measures, and for one label's,
#: which are quicker to take again. More blocks than that are merged at random.
_JACKKNIFE_BLOCKS = 10
LABEL_BLOCKS = 40

#: The measures that are shares: the count above the line, the count below it, and the unit.
_SHARES = {
    "precision": ("true_positives", "flagged", 1),
    "recall": ("true_positives", "positives", 1),
    "alerts_per_1000": ("flagged", "rows", 1000),
}
#: The columns of `design_effects`. That of the AUC decides whether a label is above chance.
DESIGN_EFFECTS = [f"{name}_design_effect" for name in (*_SHARES, "pr_auc", "auc")]


def common_class(positives: ArrayLike) -> int:
    """Return the position of the class with the most rows; of equally common ones, the first."""
    return int(np.argmax(positives))


def case_labels(positives: ArrayLike, *, exclusive: bool) -> Array:
    """Mark the labels whose positives are real cases: all but the commonest of exclusive classes.

    >>> case_labels([90, 7, 3], exclusive=True).tolist()
    [False, True, True]
    """
    is_case = np.ones(np.shape(positives), bool)
    if exclusive and len(is_case) > 1:
        is_case[common_class(positives)] = False
    return is_case


def reported_labels(positives: ArrayLike, *, exclusive: bool) -> Array:
    """Mark the labels that are reported and averaged: all, but of two classes only the rare one.

    >>> reported_labels([90, 10], exclusive=True).tolist()
    [False, True]
    """
    return case_labels(positives, exclusive=exclusive and np.size(positives) == 2)


def _outcomes(truth: Array, predicted: Array) -> dict[str, Array]:
    known = truth >= 0
    positive = truth == 1
    flagged = known & (predicted == 1)
    return {
        "rows": known,
        "positives": positive,
        "flagged": flagged,
        "true_positives": flagged & positive,
    }


def count_outcomes(truth: Array, predicted: Array, weights: Array | None = None) -> pd.DataFrame:
    """Count each label's known `rows`, its `positives`, rows `flagged`, and `true_positives`."""
    outcomes = _outcomes(truth, predicted)
    return pd.DataFrame({name: count_rows_of(marks, weights) for name, marks in outcomes.items()})


def effective_weights(
    truth: Array, predicted: Array, scores: Array, weights: Array | None
) -> pd.DataFrame:
    """Return a row of `EffectiveWeights` for each label."""
    labels = zip(truth.T, predicted.T, scores.T, strict=True)
    return pd.DataFrame([EffectiveWeights.of(*label, weights) for label in labels])


def share_weights(counts: Mapping[str, Any], effective: EffectiveWeights) -> dict[str, Any]:
    """Return the effective weight for each measure that is a share, given `count_outcomes`."""
    precision = share_of(counts["true_positives"], counts["flagged"])
    rate = share_of(counts["flagged"], counts["rows"])
    return {
        "precision": effective.of_precision(precision),
        "recall": effective.positive_weight,
        "alerts_per_1000": effective.of_alert_rate(rate, precision),
    }


def design_effects(
    truth: Array,
    predicted: Array,
    scores: Array,
    blocks: Array | None,
    *,
    drifts: bool = False,
    entities: Array | None = None,
    weights: Array | None = None,
) -> pd.DataFrame:
    """Return, for each label and measure, how many effective rows are worth one independent row.

    `drifts` says that the blocks are spans of time. The intervals are then for a span to come,
    and so allow for how much the measure moved from one span to another. Give `entities` too, if
    the rows have them: the larger effect counts, and their luck is not taken for drift.
    """
    effects = pd.DataFrame(1.0, range(truth.shape[1]), DESIGN_EFFECTS)
    if entities is not None:
        effects = design_effects(truth, predicted, scores, entities, weights=weights)
    if blocks is None:
        return effects
    numbers = pd.factorize(blocks)[0]
    merged = merge_blocks(numbers, LABEL_BLOCKS)
    of_entities = effects.to_numpy()

    def of_label(label: int) -> list[float]:
        own = truth[:, label], predicted[:, label], scores[:, label]
        return _label_design_effects(*own, weights, numbers, merged, drifts, of_entities[label])

    return effects.clip(lower=np.array(map_threads(of_label, range(truth.shape[1]), None)))


def merge_blocks(numbers: Array, most: int) -> Array:
    """Deal blocks that are numbered from 0 into at most so many larger ones, at random."""
    return (np.random.default_rng(0).permutation(numbers.max() + 1) % most)[numbers]


def _label_design_effects(
    truth: Array,
    predicted: Array,
    scores: Array,
    weights: Array | None,
    blocks: Array,
    merged: Array,
    drifts: bool,
    of_entities: Array,
) -> list[float]:
    outcomes = _outcomes(truth, predicted)
    if weights is not None:
        outcomes = {name: marks * weights for name, marks in outcomes.items()}
    counts = {name: np.bincount(merged, marks) for name, marks in outcomes.items()}
    effective = EffectiveWeights.of(truth, predicted, scores, weights)
    by_share = share_weights({name: one.sum() for name, one in counts.items()}, effective)

    def unmeasured(whole: str, weight: float) -> float:
        """With no spread to measure, take the rows of an entity to be copies of each other."""
        sizes = np.bincount(blocks, outcomes[whole]) / weight
        return 1 if drifts or not sizes.any() else sizes.sum() / effective_blocks(sizes)

    effects = []
    for (name, (part, whole, _)), known in zip(_SHARES.items(), of_entities, strict=False):
        successes, trials = counts[part] / by_share[name], counts[whole] / by_share[name]
        effect = share_design_effect(successes, trials, drifts=drifts, of_entities=known)
        effects.append(unmeasured(whole, by_share[name]) if np.isnan(effect) else effect)

    positives = counts["positives"].sum() / effective.positive_weight
    negatives = (counts["rows"] - counts["positives"]).sum() / effective.negative_weight
    if not positives or not negatives:
        return [*effects, 1, 1]
    auc, pr_auc = rank_without_blocks(truth, scores, merged, weights)
    weight = effective.of_precision(pr_auc[-1])
    effect = jackknife_design_effect(
        pr_auc[-1],
        pr_auc[:-1],
        counts["positives"] / weight,
        drifts=drifts,
        of_entities=of_entities[len(_SHARES)],
    )
    effect = unmeasured("positives", weight) if np.isnan(effect) else effect
    if drifts:
        by_rate = rate_drift_effect(pr_auc[-1], counts["positives"] / weight, counts["rows"])
        effect = max(effect, by_rate)
    effects.append(effect)
    n_blocks = effective_blocks(counts["positives"])
    by_chance = chance_auc_variance(positives, negatives)
    auc_effect = design_effect(jackknife_variance(auc[:-1]), by_chance, n_blocks)
    # Positives in one block alone are one piece of evidence, however many they are.
    is_measured = np.count_nonzero(counts["positives"]) > 1 and not np.isnan(auc_effect)
    return [*effects, min(auc_effect, positives) if is_measured else positives]


def label_estimates(counts: pd.DataFrame) -> pd.DataFrame:
    """Add each label's precision, recall and alert rate, 95% intervals, and a `status`.

    `counts` has the columns of `count_outcomes`, `auc` and `pr_auc`; those of `design_effects`
    unless the rows are independent; and those of `effective_weights` if they are weighted. The
    status is "learnt", "not above chance" or "too few to tell".
    """
    effects = counts.reindex(columns=DESIGN_EFFECTS, fill_value=1.0)
    weights = counts.reindex(columns=EffectiveWeights._fields, fill_value=1.0).to_numpy()
    effective = EffectiveWeights(*weights.T)
    by_share = share_weights({name: counts[name].to_numpy() for name in counts}, effective)
    table = counts.drop(columns=[*DESIGN_EFFECTS, *EffectiveWeights._fields], errors="ignore")
    for name, (part, whole, unit) in _SHARES.items():
        effect = effects[f"{name}_design_effect"].to_numpy()
        successes, trials = counts[[part, whole]].to_numpy().T / by_share[name]
        low, high = share_interval(successes, trials, effect)
        table[name] = unit * counts[part] / counts[whole].where(counts[whole] > 0)
        table[f"{name}_low"] = unit * low
        table[f"{name}_high"] = unit * high
    positives = counts["positives"] / effective.of_precision(counts["pr_auc"].to_numpy(float))
    positives /= effects["pr_auc_design_effect"]
    table["pr_auc_low"], table["pr_auc_high"] = wilson_interval(counts["pr_auc"], positives)
    table["status"] = list(map(_status, counts.itertuples(), weights, effects["auc_design_effect"]))
    return table


def _status(label: pd.Series, weights: Array, effect: float) -> str:
    counts = EffectiveWeights(*weights).effective_counts(
        label.true_positives, label.flagged, label.positives, label.rows - label.positives
    )
    fewest = counts[2:].min().round(6)  # of equal weights, 5 rows must not come to 4.999...
    if fewest >= FEWEST_TO_TELL and is_above_chance(label.auc, *(counts / effect)):
        return "learnt"
    return "too few to tell" if fewest / effect < FEWEST_TO_TELL else "not above chance"


def period_scores(
    truth: Array,
    predicted: Array,
    scores: Array,
    periods: Sequence[tuple[str, Array]],
    weights: Array | None = None,
) -> pd.DataFrame:
    """Return a row for each period, which is a name and the positions of its rows.

    Counts, precision and recall are over all the labels given, and `pr_auc` is the mean over those
    with positives in the period.
    """
    weights = np.ones(len(truth), int) if weights is None else weights
    names = [""] * truth.shape[1]
    records = []
    for name, rows in periods:
        if labelled := weights[rows] @ (truth[rows] >= 0).any(axis=1):
            counts = count_outcomes(truth[rows], predicted[rows], weights[rows]).sum()
            measures = measure_split(
                truth[rows], predicted[rows], scores[rows], names, weights[rows]
            )
            found = counts[["positives", "flagged", "true_positives"]]
            records.append([name, labelled, *found, measures["macro_pr_auc"]])
    columns = ["period", "rows", "positives", "flagged", "true_positives", "pr_auc"]
    table = pd.DataFrame(records, columns=columns)
    table["precision"] = table["true_positives"] / table["flagged"].where(table["flagged"] > 0)
    table["recall"] = table["true_positives"] / table["positives"].where(table["positives"] > 0)
    return table


def leave_blocks_out(
    truth: Array,
    predicted: Array,
    scores: Array | None,
    blocks: Array | None = None,
    weights: Array | None = None,
    reported: Array | None = None,
) -> pd.DataFrame:
    """Take every measure again without each tenth of the blocks, or of the rows if none."""
    labelled = np.flatnonzero((truth >= 0).any(axis=1) & (weights is None or weights > 0))
    numbers = np.arange(len(labelled)) if blocks is None else pd.factorize(blocks[labelled])[0]
    merged = merge_blocks(numbers, _JACKKNIFE_BLOCKS)
    names = [""] * truth.shape[1]

    def without(block: int) -> dict[str, float]:
        rows = labelled[merged != block]
        ranked = None if scores is None else scores[rows]
        own_weights = None if weights is None else weights[rows]
        return measure_split(truth[rows], predicted[rows], ranked, names, own_weights, reported)

    return pd.DataFrame(map_threads(without, range(merged.max() + 1) if merged.any() else (), None))


def score_intervals(
    measures: Mapping[str, float],
    without_blocks: pd.DataFrame,
    without_spans: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return each measure's 95% interval, from frames of `leave_blocks_out`.

    With `without_spans`, which leaves out spans of time, the interval is for a span to come.
    """

    def values(frame: pd.DataFrame, name: str) -> Array:
        return frame.reindex(columns=[name])[name].dropna().to_numpy(float)

    tests = []
    for name, value in measures.items():
        by_block = values(without_blocks, name)
        variance, count = jackknife_variance(by_block), len(by_block)
        by_span = np.empty(0) if without_spans is None else values(without_spans, name)
        if jackknife_variance(by_span) > variance:
            count = len(by_span)
            variance = with_drift(jackknife_variance(by_span), variance, count)
        # A measure that no block moves, such as an F1 of 0, shows nothing of its uncertainty.
        tests.append(t_test(value, np.sqrt(variance) if variance > 1e-20 else np.nan, count))
    return pd.DataFrame(tests, list(measures))[["low", "high"]].clip(0, 1)


def calibration(
    truth: Array, probabilities: Array, blocks: Array | None, weights: Array | None = None
) -> pd.DataFrame:
    """Return, for bands of probability over all labels, the mean one and the share of positives."""
    known = truth >= 0
    edges = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95, 1])
    bands = np.digitize(probabilities[known], edges[1:-1])
    rows = known.nonzero()[0]
    weights = (np.ones(len(truth), int) if weights is None else weights)[rows]
    numbers = None if blocks is None else pd.factorize(blocks)[0][rows]
    truth, probabilities = truth[known], probabilities[known]
    records = []
    for band in np.flatnonzero(np.bincount(bands, weights)):
        is_in = bands == band
        own_blocks = None if numbers is None else numbers[is_in]
        predicted = np.average(probabilities[is_in], weights=weights[is_in])
        observed = _observed_share(truth[is_in] == 1, weights[is_in], own_blocks)
        records.append([*edges[band : band + 2], weights[is_in].sum(), predicted, *observed])
    columns = ["from", "to", "rows", "predicted", "observed", "observed_low", "observed_high"]
    return pd.DataFrame(records, columns=columns)


def _observed_share(is_positive: Array, weights: Array, blocks: Array | None) -> list[float]:
    """Return the share of positives, and the ends of its interval."""
    share = np.average(is_positive, weights=weights)
    usual = effective_weight(weights)
    by_class = (effective_weight(weights[marks], usual) for marks in (is_positive, ~is_positive))
    trials = weights / EffectiveWeights(*by_class).of_precision(share)
    effect = 1.0
    if blocks is not None:
        counts = np.bincount(blocks, trials * is_positive), np.bincount(blocks, trials)
        effect = np.fmax(share_design_effect(*counts, drifts=False), 1)
    return [share, *map(float, share_interval(trials[is_positive].sum(), trials.sum(), effect))]
