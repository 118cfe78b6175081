"""The fitted rule that turns scores into predictions, for classifiers and saved models alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.metrics.estimates import label_estimates
from skewless.thresholds.choice import NEVER, best_precision
from skewless.thresholds.held_out import HeldOutScores, ScoreScale, assign_policies, decide
from skewless.thresholds.policy import Policies, Threshold, ThresholdPolicy, names_labels_only


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """A threshold for each label, the policy behind it, and the evidence that it was chosen on.

    Attributes
    ----------
    labels : list of str
        The labels or classes. Two classes both have an entry.
    exclusive : bool
        Whether the labels are classes, of which each row gets exactly one.
    thresholds : array of shape (labels,)
    policy : str, list of str or None
        What the thresholds were tuned for, written as a `threshold` argument.
    confidence : float or None
        The probability with which the policy's bounds hold on new rows.
    unreached_labels : list of str
        The labels whose policy could not be met.
    """

    labels: list[str]
    exclusive: bool
    scale: ScoreScale
    thresholds: Array
    policy: str | list[str] | None = None
    confidence: float | None = None
    unreached_labels: list[str] = field(default_factory=list)
    held_out: HeldOutScores | None = None

    @classmethod
    def untuned(cls, labels: Sequence[str], target: Target, scale: ScoreScale) -> Self:
        """Return the rule that cuts probabilities at 0.5, and margins at 0."""
        exclusive = target.classes is not None
        return cls(list(labels), exclusive, scale, scale.default_thresholds(target))

    def decide(self, scores: Array, top_k: int | None = None, at_least_one: bool = False) -> Array:
        """Turn rows × labels scores into 0 and 1. The options are as in `Model.predict`."""
        if top_k is not None:
            chosen = np.zeros(scores.shape, np.int32)
            np.put_along_axis(chosen, np.argsort(-scores, kind="stable")[:, :top_k], 1, axis=1)
            return chosen
        chosen = decide(scores, self.thresholds, exclusive=self.exclusive)
        if at_least_one and (is_on := self.thresholds < NEVER).any():
            empty = np.flatnonzero(~chosen.any(axis=1))
            chosen[empty, np.where(is_on, scores[empty], -np.inf).argmax(axis=1)] = 1
        return chosen

    def tuned(self, policies: Policies | None, held_out: HeldOutScores | None = None) -> Self:
        """Return the rule that meets `policies` on new held-out scores, or on its own."""
        held_out = held_out or self.held_out
        if held_out is None:
            raise InputError(
                "This model has no held-out scores, as files from earlier releases have none. "
                "Give it `data`, labelled rows that it was not trained on, or train it again."
            )
        thresholds = np.full(len(self.labels), self.scale.default)
        missed: list[int] = []
        if policies is not None:
            thresholds, missed = held_out.choose(policies, self.labels)
        elif self.exclusive and len(self.labels) == 2:
            thresholds[0] = self.scale.total - thresholds[1]
        if not np.array_equal(thresholds, self.thresholds):
            held_out = replace(held_out, flagged=None, true_positives=None)
        return replace(
            self,
            thresholds=thresholds,
            policy=policies.format() if policies else None,
            confidence=policies.confidence if policies else None,
            unreached_labels=[self.labels[label] for label in missed],
            held_out=held_out,
        )

    def tuned_on_new_rows(self, policies: Policies | None, truth: Array, scores: Array) -> Self:
        """Return the rule that meets `policies` on rows that the model was not trained on."""
        target = Target.of_columns(truth, self.labels, self.exclusive)
        # The scores may not be calibrated on these rows, so their labels choose the F1 threshold.
        scale = replace(self.scale, f1_rule="guarded")
        held_out = HeldOutScores.of(target, scores[:, -len(target.names) :], scale)
        return self.tuned(policies, held_out).with_exact_counts(truth, scores)

    def with_exact_counts(self, truth: Array, scores: Array) -> Self:
        """Record what the thresholds flag among the held-out rows that have scores."""
        assert self.held_out is not None
        scored = ~np.isnan(scores).any(axis=1)
        flagged = (self.decide(scores[scored]) == 1) & (truth[scored] >= 0)
        found = (flagged & (truth[scored] == 1)).sum(axis=0)
        held_out = replace(self.held_out, flagged=flagged.sum(axis=0), true_positives=found)
        return replace(self, held_out=held_out)

    def updated_policies(self, threshold: Threshold, confidence: float | None) -> Policies | None:
        """Read `threshold`. If it only names single labels, the others keep their policies."""
        new = Policies.parse(threshold)
        if new is None or self.exclusive or not names_labels_only(threshold):
            return Policies.parse(threshold, confidence)
        old = Policies.parse(self.policy) or Policies.parse(self.scale.default)
        assert old is not None
        named = old.named(self.labels) | new.named(self.labels)
        by_label = {self.labels[at]: policy for at, policy in named.items()}
        if confidence is None and any(one.is_promise for one in [old.default, *by_label.values()]):
            confidence = self.confidence
        return Policies.parse(Policies(old.default, by_label).format(), confidence)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per label. Without held-out scores, it has only the first five columns.

        `reachable` is the highest precision that could be asked of a label that misses its floor.
        """
        policies = self._policy_of_labels()
        table = pd.DataFrame({"name": self.labels, "threshold": self.thresholds})
        table["reached"] = ~table["name"].isin(self.unreached_labels)
        table["policy"] = [str(policies.get(label, "none")) for label in range(len(table))]
        table["off"] = self.thresholds >= NEVER
        if self.held_out is None:
            return table
        table = table.join(
            label_estimates(
                self.held_out.counts(self.thresholds).rename(columns={"true_positives": "hits"})
            )
        )
        table["reachable"] = np.nan
        for label in np.flatnonzero(~table["reached"]).tolist():
            if policies[label].goal == "precision":
                curve = self.held_out.curves[label]
                table.loc[label, "reachable"] = best_precision(curve, self.confidence)
        return table

    def _policy_of_labels(self) -> dict[int, ThresholdPolicy]:
        policies = Policies.parse(self.policy)
        if policies is None:
            return {}
        if self.held_out is None:
            return dict.fromkeys(range(len(self.labels)), policies.default)
        positives = [curve.positives for curve in self.held_out.curves]
        return assign_policies(policies, self.labels, positives, exclusive=self.exclusive)

    def is_consistent(self, labels: Sequence[str]) -> bool:
        """Whether its arrays could have been fitted for these labels."""
        if self.labels != labels or self.thresholds.shape != (len(labels),):
            return False
        return self.held_out is None or self.held_out.is_consistent(len(labels))
