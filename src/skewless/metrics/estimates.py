"""Measures on one set of rows, with intervals for the luck of those rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array
from skewless.metrics.prediction import count_rows_of, measure_split
from skewless.stats.intervals import is_above_chance, pr_auc_interval, share_interval
from skewless.stats.significance import jackknife

#: With fewer rows than this in one class, it cannot be told whether a label was learnt.
FEWEST_TO_TELL = 5
#: The blocks of rows that a jackknife leaves out in turn.
BLOCKS = 10


def count_outcomes(truth: Array, predicted: Array, weights: Array | None = None) -> pd.DataFrame:
    """Count each label's known `rows`, `positives`, rows `flagged`, and `hits` among those."""
    flagged = (predicted == 1) & (truth >= 0)
    marks = {"rows": truth >= 0, "positives": truth == 1, "flagged": flagged}
    marks["hits"] = flagged & (truth == 1)
    return pd.DataFrame({name: count_rows_of(marked, weights) for name, marked in marks.items()})


def label_estimates(counts: pd.DataFrame) -> pd.DataFrame:
    """Add 95% intervals and a `status` to the frame of `count_outcomes` with `auc` and `pr_auc`.

    The status is "learnt", "not above chance" or "too few to tell".
    """
    table = counts.copy()
    shares = {
        "precision": ("hits", "flagged", 1),
        "recall": ("hits", "positives", 1),
        "alerts_per_1000": ("flagged", "rows", 1000),
    }
    for name, (part, whole, unit) in shares.items():
        low, high = share_interval(counts[part].to_numpy(), counts[whole].to_numpy())
        table[name] = unit * counts[part] / counts[whole].where(counts[whole] > 0)
        table[f"{name}_low"] = unit * low
        table[f"{name}_high"] = unit * high
    table["pr_auc_low"], table["pr_auc_high"] = pr_auc_interval(table["pr_auc"], table["positives"])
    table["status"] = [_status(label) for label in counts.itertuples()]
    return table


def _status(label: pd.Series) -> str:
    negatives = label.rows - label.positives
    if min(label.positives, negatives) < FEWEST_TO_TELL:
        return "too few to tell"
    learnt = is_above_chance(label.auc, label.hits, label.flagged, label.positives, negatives)
    return "learnt" if learnt else "not above chance"


def leave_blocks_out(
    truth: Array,
    predicted: Array,
    scores: Array | None,
    groups: Array | None = None,
    weights: Array | None = None,
) -> pd.DataFrame:
    """Measure again without each of a few random blocks of rows. A group stays in one block."""
    labelled = np.flatnonzero((truth >= 0).any(axis=1))
    numbers = np.arange(len(labelled)) if groups is None else pd.factorize(groups[labelled])[0]
    n_blocks = min(BLOCKS, numbers.max() + 1)
    blocks = (np.random.default_rng(0).permutation(numbers.max() + 1) % n_blocks)[numbers]

    def without(block: int) -> dict[str, float]:
        rows = labelled[blocks != block]
        ranked = None if scores is None else scores[rows]
        own_weights = None if weights is None else weights[rows]
        return measure_split(
            truth[rows], predicted[rows], ranked, [""] * truth.shape[1], own_weights
        )

    return pd.DataFrame(map_threads(without, range(n_blocks) if n_blocks > 1 else (), None))


def score_intervals(measures: Mapping[str, float], without_blocks: pd.DataFrame) -> pd.DataFrame:
    """Return the jackknife's 95% interval of each measure, kept within 0 and 1."""
    values = without_blocks.reindex(columns=list(measures))
    tests = [jackknife(value, values[name].to_numpy(float)) for name, value in measures.items()]
    return pd.DataFrame(tests, list(measures))[["low", "high"]].clip(0, 1)


def calibration(truth: Array, probabilities: Array) -> pd.DataFrame:
    """Return, for bands of probability over all labels, the mean one and the share of positives."""
    known = truth >= 0
    edges = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95, 1])
    bands = np.digitize(probabilities[known], edges[1:-1])
    rows, predicted, positives = (
        np.bincount(bands, weights, len(edges) - 1)
        for weights in (None, probabilities[known], truth[known])
    )
    low, high = share_interval(positives, rows)
    means = {"predicted": predicted / rows.clip(1), "observed": positives / rows.clip(1)}
    bounds = {"observed_low": low, "observed_high": high}
    table = pd.DataFrame({"from": edges[:-1], "to": edges[1:], "rows": rows} | means | bounds)
    return table[rows > 0].reset_index(drop=True)
