"""The fitted rule that turns scores into predictions, for classifiers and saved models alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.metrics.estimates import case_labels
from skewless.thresholds.alerts import AlertRule
from skewless.thresholds.choice import NEVER, stricter_choice
from skewless.thresholds.held_out import HeldOutScores, ScoreScale, assign_policies, decide
from skewless.thresholds.policy import (
    BEST_F1,
    Policies,
    Threshold,
    ThresholdPolicy,
    names_labels_only,
)

if TYPE_CHECKING:  # it needs scikit-learn, which prediction does not load
    from skewless.splitting.splitter import Splitter


#: The columns of a label's measures that depend on which rows are flagged.
_OF_ALERTS = "^(flagged|true_positives|precision|recall|alerts_per_1000)"


@dataclass(frozen=True, eq=False)
class Backtest:
    """What a rule did on held-out rows. It holds only totals, and none of the rows.

    Attributes
    ----------
    counts : array
        The alerts and the true positives, as in `HeldOutScores.block_counts`.
    figures : dict
        For each label that raises alerts, its figures by entity, by day and in money.
    """

    counts: Array
    figures: dict[str, dict[str, float]]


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
    held_out : HeldOutScores or None
        What the thresholds are chosen and measured on. Files of formats 1 and 2 have none.
    seen : HeldOutScores or None
        Where `held_out` is of new entities and the model may also meet those that it was trained
        on, the scores of such rows. A bound on precision, recall or rate must hold on both.
    name_only_labels : list of str
        The labels that no training row had, and that are predicted from their names alone.
    alerts : AlertRule or None
        Any cooldown, costs or "top" policy. With one, the thresholds alone do not decide: those of
        its `ranked_labels` only mark a high score, for explanations and checks.
    backtest, seen_backtest : Backtest or None
        What the whole rule did on the rows of `held_out` and of `seen`, if they had entities or it
        has `alerts`. A new policy has none, unless those rows are at hand.
    """

    labels: list[str]
    exclusive: bool
    scale: ScoreScale
    thresholds: Array
    policy: str | list[str] | None = None
    confidence: float | None = None
    unreached_labels: list[str] = field(default_factory=list)
    held_out: HeldOutScores | None = None
    seen: HeldOutScores | None = None
    name_only_labels: list[str] = field(default_factory=list)
    alerts: AlertRule | None = None
    backtest: Backtest | None = None
    seen_backtest: Backtest | None = None

    @classmethod
    def untuned(
        cls,
        labels: Sequence[str],
        target: Target,
        scale: ScoreScale,
        held_out: HeldOutScores | None = None,
    ) -> Self:
        """Return the rule that cuts probabilities at 0.5, and margins at 0."""
        exclusive = target.classes is not None
        return cls(
            list(labels), exclusive, scale, scale.default_thresholds(target), held_out=held_out
        )

    def decide(self, scores: Array, top_k: int | None = None, at_least_one: bool = False) -> Array:
        """Apply the thresholds, but not `alerts`. The options are as in `Model.predict`."""
        if top_k is not None:
            chosen = np.zeros(scores.shape, np.int32)
            np.put_along_axis(chosen, np.argsort(-scores, kind="stable")[:, :top_k], 1, axis=1)
            return chosen
        chosen = decide(scores, self.thresholds, exclusive=self.exclusive)
        if at_least_one and (is_on := self.thresholds < NEVER).any():
            empty = np.flatnonzero(~chosen.any(axis=1))
            chosen[empty, np.where(is_on, scores[empty], -np.inf).argmax(axis=1)] = 1
        return chosen

    def tuned(self, policies: Policies | None) -> Self:
        """Return the rule whose thresholds meet `policies`; for None, the untuned ones."""
        if self.held_out is None:
            raise InputError(
                "This model has no held-out scores to choose thresholds on. Give it `data`, "
                "labelled rows that it was not trained on, or train it again."
            )
        if policies and policies.confidence and not self.held_out.backs_promises:
            raise InputError(
                "This model scores rows differently from the models behind its held-out scores, "
                "so those cannot back a promise. Train it again with `confidence`, or give it "
                "`data`, labelled rows that it was not trained on."
            )
        thresholds, missed = self._choose(self.held_out, policies)
        return replace(
            self,
            thresholds=thresholds,
            policy=policies.format() if policies else None,
            confidence=policies.confidence if policies else None,
            unreached_labels=[self.labels[label] for label in missed],
            backtest=None,
            seen_backtest=None,
        )

    def _choose(
        self, held_out: HeldOutScores, policies: Policies | None
    ) -> tuple[Array, list[int]]:
        """Return a threshold for each label, and the positions of those that miss their policy."""
        if policies is None:
            return held_out.untuned_thresholds, []
        choices = {}
        for label, own in self._assign(policies).items():
            policy = own if own.has_threshold else BEST_F1
            choices[label] = held_out.choose(label, policy, policies.confidence)
            if policy.is_promise and self.seen is not None:
                other = self.seen.choose(label, policy, policies.confidence)
                choices[label] = stricter_choice(policy, choices[label], other)
        thresholds = np.empty(len(self.labels))
        if len(choices) < len(self.labels):  # two classes share one threshold
            thresholds[:] = self.scale.total - next(iter(choices.values())).threshold
        thresholds[list(choices)] = [choice.threshold for choice in choices.values()]
        return thresholds, [label for label, choice in choices.items() if not choice.reached]

    def _assign(self, policies: Policies | None) -> dict[int, ThresholdPolicy]:
        """Return the policy of each label, by position."""
        if policies is None:
            return {}
        if self.held_out is None:
            return dict.fromkeys(range(len(self.labels)), policies.default)
        positives = self.held_out.positives
        return assign_policies(policies, self.labels, positives, exclusive=self.exclusive)

    def with_new_rows(
        self, truth: Array, scores: Array, splitter: "Splitter", weights: Array | None = None
    ) -> Self:
        """Replace the held-out scores by those of rows that the model was not trained on."""
        target = Target.of_columns(truth, self.labels, self.exclusive)
        # The scores may not be calibrated on these rows, so their labels choose the F1 threshold.
        scale = replace(self.scale, f1_rule="guarded")
        own_scores = scores[:, -len(target.names) :]
        held_out = HeldOutScores.of(target, own_scores, scale, weights, splitter)
        return replace(self, held_out=held_out, seen=None)

    def updated_policies(self, threshold: Threshold, confidence: float | None) -> Policies | None:
        """Read `threshold`. If it only names single labels, the others keep their policies."""
        new = Policies.parse(threshold)
        if isinstance(threshold, list | tuple | dict) and not threshold:
            return Policies.parse(self.policy, confidence or self.confidence)
        if new is None or self.exclusive or not names_labels_only(threshold):
            return Policies.parse(threshold, confidence)
        old = Policies.parse(self.policy) or Policies.parse(self.scale.default)
        assert old is not None
        named = old.named(self.labels) | new.named(self.labels)
        by_label = {self.labels[at]: policy for at, policy in named.items()}
        merged = Policies(old.default, by_label)
        if confidence is None and merged.has_promise:
            confidence = self.confidence
        return Policies.parse(merged.format(), confidence)

    def held_out_alerts(self) -> tuple[Array, Array]:
        """Return how many held-out rows each label's threshold flags, and how many there are.

        Weighted rows are counted as about so many effective rows.
        """
        assert self.held_out is not None
        flagged, _ = self.held_out.block_counts(self.thresholds, tuned=self.policy is not None)
        rows, _ = self.held_out.block_totals()
        weights = [curve.positive_weight for curve in self.held_out.curves]
        return np.rint(flagged.sum(axis=0) / weights), np.rint(rows.sum(axis=0) / weights)

    @cached_property
    def cross_fitted_thresholds(self) -> Array:
        """For each block of held-out rows, the thresholds that are chosen on the other blocks.

        Counts at the rule's own thresholds would flatter it, since they were chosen to suit them.
        """
        held_out = self.held_out
        assert held_out is not None
        policies = Policies.parse(self.policy, self.confidence)
        blocks = range(held_out.n_blocks)
        chosen = np.array([self._choose(held_out.without(at), policies)[0] for at in blocks])
        is_fixed = (np.abs(self.thresholds) >= NEVER) | (held_out.n_blocks == 1)
        return np.where(is_fixed, self.thresholds, chosen)

    @cached_property
    def _cross_fitted_counts(self) -> Array:
        """Each block's alerts and true positives."""
        assert self.held_out is not None
        if self.alerts and self.backtest:
            return self.backtest.counts
        tuned = self.policy is not None
        return self.held_out.block_counts(self.cross_fitted_thresholds, tuned=tuned)

    @property
    def is_measured(self) -> bool:
        """Whether its alerts on held-out rows are known. Curves show only those of thresholds."""
        return self.held_out is not None and (self.alerts is None or self.backtest is not None)

    @property
    def deciding_thresholds(self) -> Array:
        """The thresholds, with NaN for each label that is decided without one."""
        ranked = list(self.alerts.ranked_labels if self.alerts else ())
        is_ranked = np.isin(np.arange(len(self.labels)), ranked) | (self.exclusive and bool(ranked))
        return np.where(is_ranked, np.nan, self.thresholds)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per label. Without held-out scores, it has only the first six columns.

        `reachable` is the highest precision that could be asked of a label that misses its floor.
        `name_only` marks a label that is predicted from its name, with no example.
        """
        policies = self._assign(Policies.parse(self.policy))
        table = pd.DataFrame({"name": self.labels, "threshold": self.deciding_thresholds})
        table["reached"] = ~table["name"].isin(self.unreached_labels)
        table["policy"] = [str(policies.get(label, "none")) for label in range(len(table))]
        table["off"] = self.thresholds >= NEVER
        table["name_only"] = table["name"].isin(self.name_only_labels)
        if self.held_out is None:
            return table
        table = table.join(self.held_out.estimates(self._cross_fitted_counts))
        if not self.is_measured:
            table[table.filter(regex=_OF_ALERTS).columns] = np.nan
        table["reachable"] = np.nan
        for label in np.flatnonzero(~table["reached"]).tolist():
            if policies[label].goal == "precision":
                table.loc[label, "reachable"] = min(
                    scores.best_precision(label, self.confidence)
                    for scores in filter(None, (self.held_out, self.seen))
                )
        return table

    def seen_frame(self) -> pd.DataFrame | None:
        """Return each label's measures on entities that the model has seen, if it has those."""
        if self.seen is None or not self.is_measured:
            return None
        counts = self.seen.block_counts(self.thresholds, tuned=self.policy is not None)
        if self.alerts and self.seen_backtest:
            counts = self.seen_backtest.counts
        return pd.DataFrame({"name": self.labels}).join(self.seen.estimates(counts))

    def period_frame(self) -> pd.DataFrame | None:
        """Return a row per period, as `period_scores` does, if the held-out rows are in time."""
        held_out = self.held_out
        if held_out is None or not held_out.periods or not self.is_measured:
            return None
        is_case = case_labels(held_out.positives, exclusive=self.exclusive)
        rows, positives = held_out.block_totals()[..., is_case]
        flagged, found = self._cross_fitted_counts[..., is_case].sum(axis=-1)
        curves = list(compress(held_out.curves, is_case))
        blocks = range(held_out.n_blocks)
        pr_auc = pd.DataFrame([[c.take_blocks([at]).pr_auc() for c in curves] for at in blocks])
        table = pd.DataFrame({"period": held_out.periods, "rows": rows.max(axis=1)})
        table["positives"] = positives.sum(axis=1)
        table["flagged"] = flagged
        table["true_positives"] = found
        table["pr_auc"] = pr_auc.mean(axis=1)
        table["precision"] = table["true_positives"] / table["flagged"]
        table["recall"] = table["true_positives"] / table["positives"]
        return table[table["rows"] > 0]

    def is_consistent(self, labels: Sequence[str]) -> bool:
        """Whether its arrays could have been fitted for these labels."""
        if self.labels != labels or self.thresholds.shape != (len(labels),):
            return False
        if self.alerts and not self.alerts.is_consistent(len(labels)):
            return False
        for scores, backtest in ((self.held_out, self.backtest), (self.seen, self.seen_backtest)):
            if backtest and backtest.counts.shape != (2, scores and scores.n_blocks, len(labels)):
                return False
        return all(one.is_consistent(len(labels)) for one in (self.held_out, self.seen) if one)
