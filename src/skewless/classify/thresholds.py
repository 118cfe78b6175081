"""Choosing where each label's score turns into a yes."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from skewless.core.errors import InputError
from skewless.core.targets import Target
from skewless.core.types import Array

#: A rare label that was not learnt gets its best F1, near 0, by flagging most rows. So below this
#: share of positives, a cut tuned for F1 must be this many times as precise as chance.
RARE = 0.02
LEAST_LIFT = 5


@dataclass(frozen=True)
class ThresholdPolicy:
    """What a threshold is for: the best F1, or a floor on precision or on recall."""

    measure: str = "f1"
    floor: float = 0.0
    #: Whether a rare label that was not learnt keeps its usual cut; see `RARE`.
    wary: bool = True

    @classmethod
    def parse(cls, text: object) -> Self:
        """Read "f1", "precision>=0.8" or "recall>=0.9"."""
        if text == "f1":
            return cls()
        match = re.fullmatch(r"(precision|recall) *>= *(\d*\.?\d+)", str(text))
        if not match or not 0 < float(match[2]) <= 1:
            raise InputError(
                "threshold must be None, 'f1', or a floor above 0 and at most 1 such as "
                f"'precision>=0.8' or 'recall>=0.9', not {text!r}."
            )
        return cls(match[1], float(match[2]))


def tune_thresholds(
    target: Target, scores: Array, aim: ThresholdPolicy, default: float
) -> tuple[Array, list[int]]:
    """Return a cut for each column of `target.matrix`, and the labels or classes that miss `aim`.

    Two classes share one cut, which is tuned for the rarer.
    """
    if target.classes is not None and len(target.classes) == 2:
        rarer = int(np.nanmean(target.matrix) <= 0.5)
        sign = 2 * rarer - 1
        truth = target.per_class()[:, rarer]
        cut, reached = tune_threshold(truth, sign * scores[:, 0], aim, sign * default)
        return np.array([sign * cut]), [] if reached else [rarer]
    if target.classes is not None and aim.measure != "f1":
        raise InputError(
            f"A floor on {aim.measure} cannot hold when one of several classes must be chosen; "
            "read the classes as tags, or pass a label matrix."
        )
    found = [
        tune_threshold(*pair, aim, default) for pair in zip(target.matrix.T, scores.T, strict=True)
    ]
    return np.array([cut for cut, _ in found]), [at for at, (_, met) in enumerate(found) if not met]


def tune_threshold(
    truth: Array, scores: Array, aim: ThresholdPolicy, default: float
) -> tuple[float, bool]:
    """Return the cut that best meets `aim` on held-out scores, and whether its floor is reached.

    Cuts lie midway between distinct scores; ties go to the highest. A floor on precision is met
    with the most recall, and the reverse. Where it cannot be met, the cut has the best F1.
    """
    known = ~np.isnan(truth) & ~np.isnan(scores)
    order = np.argsort(-scores[known])
    truth = truth[known][order]
    scores = scores[known][order]
    positives = np.count_nonzero(truth)
    if positives < 2 or scores[0] == scores[-1]:
        return default, aim.measure == "f1"

    ends = np.flatnonzero(np.append(scores[1:] < scores[:-1], True))
    hits = np.cumsum(truth == 1)[ends]
    precision = hits / (ends + 1)
    recall = hits / positives
    merit = 2 * hits / (ends + 1 + positives)
    reached = True
    if aim.measure != "f1":
        floored, other = (precision, recall) if aim.measure == "precision" else (recall, precision)
        if reached := bool((floored >= aim.floor).any()):
            merit = np.where(floored >= aim.floor, other, -1)
    best = merit.argmax()
    base_rate = positives / len(truth)
    if aim.wary and _unlearnt(base_rate, precision[best]) and not (reached and aim.floor):
        return default, reached
    end = ends[best]
    below = scores[end + 1] if end + 1 < len(scores) else scores[end] - 2
    return float((scores[end] + below) / 2), reached


def tune_on_chances(
    target: Target, chances: Array, aim: ThresholdPolicy, weights: Array | None = None
) -> tuple[Array, list[int]]:
    """Do as `tune_thresholds` does, for calibrated probabilities.

    The cut for F1 is then half of the best expected F1 (Lipton, Elkan and Naryanaswamy,
    "Optimal Thresholding of Classifiers to Maximize F1 Measure"). That is steadier for a rare
    label than a search on its few positives.
    """
    if aim.measure != "f1":
        return tune_thresholds(target, chances.astype(float), aim, 0.5)
    used = ~np.isnan(chances[:, 0])
    weights = np.ones(used.sum()) if weights is None else weights[used]
    if target.classes is not None and len(target.classes) == 2 and np.nanmean(target.matrix) > 0.5:
        return 1 - np.array([_expected_cut(1 - chances[used, 0], weights)]), []
    return np.array([_expected_cut(column[used], weights) for column in chances.T]), []


def _expected_cut(chances: Array, weights: Array) -> float:
    order = np.argsort(-chances)
    flagged = np.cumsum(weights[order])
    hits = np.cumsum((weights * chances)[order])
    expected = 2 * hits / (flagged + hits[-1])
    best = expected.argmax()
    if _unlearnt(hits[-1] / flagged[-1], hits[best] / flagged[best]) or not hits[-1]:
        return 0.5
    return float(expected[best] / 2)


def _unlearnt(base_rate: float, precision: float) -> bool:
    return base_rate < RARE and precision < LEAST_LIFT * base_rate
