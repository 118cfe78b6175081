"""All labels' held-out scores, in the compact form from which thresholds are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.predictors.links import mark_highest
from skewless.stats.intervals import upper_bound
from skewless.thresholds.choice import (
    Choice,
    ScoreCurve,
    best_f1_threshold,
    choose_threshold,
    expected_f1_threshold,
    grid_sizes,
)
from skewless.thresholds.policy import BEST_F1, Policies, ThresholdPolicy

# A finished linear model's scores on its training rows, to keep a promise about its alert rate.
#
# Held-out scores come from models that had fewer rows, whose weights are shrunk further. The
# finished model's scores are spread wider, so the same threshold flags more. A rate needs no
# labels, so the finished model can be held to it as well. That would not do for trees, which give
# their own training positives far higher scores than any new row gets.


@dataclass(frozen=True, eq=False)
class TrainingScores:
    """`thresholds`, sizes × labels, flag at most so many of the `rows` as `flagged` says."""

    rows: int
    flagged: Array
    thresholds: Array

    @classmethod
    def of(cls, scores: Array) -> Self:
        """Summarise rows × labels scores."""
        flagged = np.append(0, grid_sizes(len(scores))[:-1])
        return cls(len(scores), flagged, np.sort(scores, axis=0)[-1 - flagged])

    def lowest_threshold(self, label: int, ceiling: float, confidence: float) -> float:
        """Return the lowest threshold at which these rows bear out a ceiling on the rate."""
        allowed = upper_bound(self.flagged, self.rows, confidence) <= ceiling
        return float(self.thresholds[np.flatnonzero(allowed).max(initial=0), label])

    def is_consistent(self, n_labels: int) -> bool:
        """Whether it could have come from the scores of so many labels."""
        in_range = ((self.flagged >= 0) & (self.flagged < self.rows)).all()
        has_shape = self.thresholds.shape == (*self.flagged.shape, n_labels)
        return bool(in_range and has_shape and self.flagged.ndim == 1 and len(self.flagged))


@dataclass(frozen=True)
class ScoreScale:
    """What a classifier's scores are like.

    Attributes
    ----------
    default : float
        The threshold when none is tuned: about 0.5 for probabilities, and 0 for margins.
    f1_rule : {"guarded", "best", "expected"}
        How to aim at F1: by `best_f1_threshold` with or without its guard for rare labels, or,
        for calibrated probabilities, by `expected_f1_threshold`.
    """

    default: float
    f1_rule: str = "guarded"

    @property
    def total(self) -> float:
        """What the scores of two classes add up to: 1 for probabilities, and 0 for margins."""
        return float(round(2 * self.default))

    def per_class(self, values: Array, target: Target) -> Array:
        """Give the first of two classes its own scores or threshold, as `Target.per_class` does."""
        if target.classes is None or len(target.classes) != 2:
            return values
        return np.concatenate([self.total - values, values], axis=-1)

    def default_thresholds(self, target: Target) -> Array:
        """Return the untuned threshold of each label or class."""
        return self.per_class(np.full(len(target.names), self.default), target)


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """A curve for each label or class, from rows that the scoring model had not seen.

    Attributes
    ----------
    f1_thresholds : array
        Kept as they were chosen, since one rule needs every score.
    exclusive : bool
        Whether the labels are classes, of which each row gets exactly one.
    flagged, true_positives : arrays or None
        The exact counts at a model's thresholds, where the curves give only estimates.
    training : TrainingScores or None
        Of a linear model, whose scale differs from that of the models behind the curves.
    """

    curves: list[ScoreCurve]
    f1_thresholds: Array
    scale: ScoreScale
    exclusive: bool
    flagged: Array | None = None
    true_positives: Array | None = None
    training: TrainingScores | None = None

    @classmethod
    def of(
        cls,
        target: Target,
        scores: Array,
        scale: ScoreScale,
        weights: Array | None = None,
        repeats: Array | None = None,
    ) -> Self:
        """Summarise scores for the columns of `target.matrix`. NaN marks a row without any.

        Where the rows are a sample, `repeats` is how many rows each one stands for.
        """
        scored = ~np.isnan(scores).all(axis=1)
        truth = target.per_class()[scored]
        scores = scale.per_class(scores[scored], target)
        own_repeats = None if repeats is None else repeats[scored]
        curves = [ScoreCurve.of(*pair, own_repeats) for pair in zip(truth.T, scores.T, strict=True)]
        if scale.f1_rule == "expected":
            weights = np.ones(len(scores)) if weights is None else weights[scored]
            f1_thresholds = [expected_f1_threshold(column, weights) for column in scores.T]
        else:
            f1_thresholds = [
                best_f1_threshold(curve, default, guard_rare=scale.f1_rule == "guarded")
                for curve, default in zip(curves, scale.default_thresholds(target), strict=True)
            ]
        return cls(curves, np.array(f1_thresholds), scale, target.classes is not None)

    def choose(self, policies: Policies, names: Sequence[str]) -> tuple[Array, list[int]]:
        """Return a threshold for each label or class, and the positions of those that miss."""
        positives = [curve.positives for curve in self.curves]
        assigned = assign_policies(policies, names, positives, exclusive=self.exclusive)
        choices = {at: self._choice(at, one, policies.confidence) for at, one in assigned.items()}
        thresholds = np.empty(len(names))
        if len(choices) < len(names):  # two classes share one threshold
            thresholds[:] = self.scale.total - next(iter(choices.values())).threshold
        thresholds[list(choices)] = [choice.threshold for choice in choices.values()]
        return thresholds, [at for at, choice in choices.items() if not choice.reached]

    def counts(self, thresholds: Array) -> pd.DataFrame:
        """Return each label's counts at these thresholds, as `label_estimates` takes them."""
        names = ("rows", "positives", "auc", "pr_auc")
        table = pd.DataFrame({name: [getattr(c, name) for c in self.curves] for name in names})
        if self.flagged is not None:
            return table.assign(flagged=self.flagged, true_positives=self.true_positives)
        pairs = zip(self.curves, thresholds, strict=True)
        table[["flagged", "true_positives"]] = [
            curve.counts_at(threshold) for curve, threshold in pairs
        ]
        return table

    def is_consistent(self, n_labels: int) -> bool:
        """Whether its arrays could have come from so many labels."""
        arrays = [
            a for a in (self.f1_thresholds, self.flagged, self.true_positives) if a is not None
        ]
        sizes = {array.shape for array in arrays} | {(len(self.curves),)}
        if self.training is not None and not self.training.is_consistent(n_labels):
            return False
        return sizes == {(n_labels,)} and all(curve.is_consistent() for curve in self.curves)

    def _choice(self, label: int, policy: ThresholdPolicy, confidence: float | None) -> Choice:
        if policy == BEST_F1:
            return Choice(self.f1_thresholds[label])
        choice = choose_threshold(self.curves[label], policy, self.scale.default, confidence)
        if policy.goal == "rate" and confidence is not None and self.training is not None:
            lowest = self.training.lowest_threshold(label, policy.value, confidence)
            return choice._replace(threshold=max(choice.threshold, lowest))
        return choice


def decide(scores: Array, thresholds: Array, *, exclusive: bool) -> Array:
    """Turn scores into 0 and 1. Of exclusive classes, the furthest above its threshold wins."""
    margins = scores - thresholds
    return (mark_highest(margins) if exclusive else margins > 0).astype(np.int32)


def assign_policies(
    policies: Policies, names: Sequence[str], positives: Sequence[int], *, exclusive: bool
) -> dict[int, ThresholdPolicy]:
    """Return each label's policy by position. Of two classes, the named or the rarer has one."""
    named = policies.named(names)
    if exclusive and len(names) == 2:
        if len(named) == 2:
            raise InputError("Two classes share one threshold, so give `threshold` for just one.")
        return named or {int(positives[1] <= positives[0]): policies.default}
    assigned = dict.fromkeys(range(len(names)), policies.default) | named
    other = next((policy for policy in assigned.values() if policy != BEST_F1), None)
    if exclusive and other:
        raise InputError(
            f"The policy {other} cannot hold when one of several classes must be chosen; read "
            'the classes with `label_style="tags"`, or pass a label matrix.'
        )
    return assigned
