"""The difference between two models' measures on the same rows, and whether it is beyond luck.

Each difference is taken again without each block of rows, and that jackknife gives its standard
error. Both models lose the same rows, so the luck that they share cancels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array
from skewless.metrics.estimates import FEWEST_TO_TELL, LABEL_BLOCKS, merge_blocks
from skewless.metrics.ranking import rank_without_blocks
from skewless.stats.intervals import effective_blocks, jackknife_variance
from skewless.stats.significance import t_test, verdict

LABEL_MEASURES = ("f1", "pr_auc", "precision", "recall")
OVERALL_MEASURES = ("macro_f1", "macro_pr_auc", "micro_f1")
#: The measures of a label that get a verdict. Precision and recall can be traded for each other.
JUDGED = LABEL_MEASURES[:2]
#: A difference under this share of the larger value gets no verdict, however many rows show it.
NEGLIGIBLE = 0.05

_COLUMNS = ["metric", "new", "old", "difference", "low", "high", "p_value", "verdict"]


class Answers(NamedTuple):
    """A model's 0/1 predictions and scores, as rows × labels. A label it lacks has NaN scores."""

    predicted: Array
    scores: Array


class _Resampled(NamedTuple):
    """One measure of both models, without each block and last with all.

    `positives` is the weight of each block's positives, and `n_positives` counts them all.
    """

    new: Array
    old: Array
    positives: Array
    n_positives: int


def paired_differences(
    truth: Array,
    new: Answers,
    old: Answers,
    units: Sequence[Array] = (),
    weights: Array | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return new minus old: a row for each overall measure, and one for each label and measure.

    `low` and `high` bound each difference's own 95% interval. `p_value` and `verdict` allow for
    the number of tests, so that equally good models get any verdict of "worse" at most 5% of the
    time. Half of that chance goes to the overall measures, and the labels share the other half.

    `units` are ways in which rows depend on each other, each a number for every row, such as its
    entity or its span of time. The one that gives the widest interval counts.
    """
    weights = np.ones(len(truth)) if weights is None else weights
    truth = np.where(weights[:, None] > 0, truth, np.nan)
    numbers = [pd.factorize(unit)[0] for unit in units] or [np.arange(len(truth))]
    ways = [_resample(truth, new, old, merge_blocks(one, LABEL_BLOCKS), weights) for one in numbers]
    n_labels = truth.shape[1]
    n_tested = int(((truth == 1).sum(axis=0) >= FEWEST_TO_TELL).sum())
    # Each count is doubled, as its tests have half of the chance. One label is its own overall.
    label_tests = 2 * len(JUDGED) * n_tested
    overall_tests = label_tests if n_labels == 1 else 2 * len(OVERALL_MEASURES)

    def row(label: int | None, metric: str, n_tests: int) -> list[object]:
        return [metric, *_test([way[label, metric] for way in ways], n_tests)]

    overall = pd.DataFrame(
        [row(None, metric, overall_tests) for metric in OVERALL_MEASURES], columns=_COLUMNS
    )
    labels = pd.DataFrame(
        [
            [at, *row(at, metric, label_tests)]
            for at in range(n_labels)
            for metric in LABEL_MEASURES
        ],
        columns=["label", *_COLUMNS],
    )
    labels[["p_value", "verdict"]] = labels[["p_value", "verdict"]][labels["metric"].isin(JUDGED)]
    return overall, labels


def _resample(
    truth: Array, new: Answers, old: Answers, blocks: Array, weights: Array
) -> dict[tuple[int | None, str], _Resampled]:
    """Take every measure without each block. The keys are a label, or None, and a measure."""
    positives = _by_block(truth == 1, blocks, weights)
    n_positives = (truth == 1).sum(axis=0)
    of_new, of_old = (_measures(truth, answers, blocks, weights) for answers in (new, old))
    resampled: dict[tuple[int | None, str], _Resampled] = {
        (at, metric): _Resampled(
            of_new[metric][at], of_old[metric][at], positives[at], n_positives[at]
        )
        for at in range(len(positives))
        for metric in LABEL_MEASURES
    }
    in_all = positives.sum(axis=0), n_positives.sum()
    for metric in JUDGED:
        is_paired = ~np.isnan(of_new[metric] + of_old[metric])
        sums = (np.where(is_paired, own[metric], 0).sum(axis=0) for own in (of_new, of_old))
        new_mean, old_mean = (_ratio(total, is_paired.sum(axis=0)) for total in sums)
        resampled[None, f"macro_{metric}"] = _Resampled(new_mean, old_mean, *in_all)
    resampled[None, "micro_f1"] = _Resampled(of_new["micro_f1"], of_old["micro_f1"], *in_all)
    return resampled


def _measures(truth: Array, answers: Answers, blocks: Array, weights: Array) -> dict[str, Array]:
    """Return one model's measures as labels × (blocks + 1). Micro-F1 has only the second axis."""
    is_flagged = (answers.predicted == 1) & (truth >= 0)
    positives, flagged, found = (
        _without_each(_by_block(marks, blocks, weights))
        for marks in (truth == 1, is_flagged, is_flagged & (truth == 1))
    )

    def pr_auc(label: int) -> Array:
        scores = answers.scores[:, label]
        if not positives[label, -1] or np.isnan(scores).any():
            return np.full(positives.shape[1], np.nan)
        return rank_without_blocks(truth[:, label], scores, blocks, weights)[1]

    def f1(found: Array, positives: Array, flagged: Array) -> Array:
        return _ratio(2 * found, np.where(positives > 0, positives + flagged, 0))

    return {
        "f1": f1(found, positives, flagged),
        "pr_auc": np.array(map_threads(pr_auc, range(truth.shape[1]), None)),
        "precision": _ratio(found, flagged),
        "recall": _ratio(found, positives),
        "micro_f1": f1(found.sum(axis=0), positives.sum(axis=0), flagged.sum(axis=0)),
    }


def _by_block(marks: Array, blocks: Array, weights: Array) -> Array:
    """Sum the weights of the marked rows, as labels × blocks."""
    return np.array([np.bincount(blocks, column * weights) for column in marks.T])


def _without_each(counts: Array) -> Array:
    """Return the total of each line without each block, and last with all of them."""
    total = counts.sum(axis=1, keepdims=True)
    return np.hstack([total - counts, total])


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.nan)


def _test(ways: list[_Resampled], n_tests: int) -> list[object]:
    """Return the values of `_COLUMNS` after the metric."""
    new, old = float(ways[0].new[-1]), float(ways[0].old[-1])
    difference = new - old
    errors = np.sqrt([jackknife_variance((way.new - way.old)[:-1]) for way in ways])
    has_evidence = all(
        way.n_positives >= FEWEST_TO_TELL and np.count_nonzero(way.positives) > 1 for way in ways
    )
    if np.isnan([difference, *errors]).any() or not has_evidence:
        return [new, old, difference, np.nan, np.nan, np.nan, "too few to tell"]
    # The evidence is in the positives, so the blocks that hold those give the degrees of freedom.
    counts = [max(round(effective_blocks(way.positives)), 2) for way in ways]
    spreads = list(zip(errors.tolist(), counts, strict=True))
    alone = max((t_test(difference, *spread) for spread in spreads), key=lambda t: t.high - t.low)
    p_value = max(t_test(difference, *spread, n_tests).p_value for spread in spreads)
    matters = abs(difference) >= NEGLIGIBLE * max(new, old)
    said = verdict(difference, p_value) if matters else "cannot tell"
    return [new, old, difference, alone.low, alone.high, p_value, said]
