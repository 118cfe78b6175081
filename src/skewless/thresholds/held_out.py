"""All labels' held-out scores, in the compact form from which thresholds are chosen and measured.

A held-out score comes from a model that did not learn from the row. The rows are divided into a
few blocks, which keep entities and spans of time whole, and only each block's counts are kept.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.metrics.estimates import (
    DESIGN_EFFECTS,
    design_effects,
    label_estimates,
    share_weights,
)
from skewless.predictors.links import mark_highest
from skewless.stats.intervals import share_design_effect, share_of
from skewless.stats.weights import EffectiveWeights
from skewless.thresholds.choice import (
    Choice,
    Promise,
    best_f1_threshold,
    choose_threshold,
    expected_f1_threshold,
    guard_threshold,
)
from skewless.thresholds.curve import ScoreCurve, scale_odds
from skewless.thresholds.policy import BEST_F1, Policies, ThresholdPolicy

if TYPE_CHECKING:  # it needs scikit-learn, which prediction does not load
    from skewless.splitting.splitter import Splitter

#: The number of blocks that rows or entities are dealt into.
BLOCKS = 10
#: A label's latest rate is that of so many periods.
LATEST_PERIODS = 2


@dataclass(frozen=True)
class ScoreScale:
    """What a classifier's scores are like.

    Attributes
    ----------
    default : float
        The threshold when none is tuned: about 0.5 for probabilities, and 0 for margins.
    f1_rule : {"guarded", "best", "expected"}
        How to aim at F1: by `best_f1_threshold` with or without its guard against floods, or,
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
    """A curve for each label or class, and what else is needed to measure a policy on them.

    Attributes
    ----------
    f1_thresholds : array
        Kept as they were chosen, since the "expected" rule needs every score.
    exclusive : bool
        Whether the labels are classes, of which each row gets exactly one.
    design_effects : array of shape (labels, measures)
        How many rows are worth one independent row, for each of `DESIGN_EFFECTS`.
    unit : {"rows", "entities", "periods"}
        What is independent, and so is kept whole in a block.
    periods : list of str
        The name of each block, if they are periods.
    class_counts : dict
        Of three or more classes, the highest score wins, so curves cannot count the outcomes. This
        has `block_counts` for "f1" and for "none", the only policies that such classes allow.
    backs_promises : bool
        Whether the scores are distributed as the model's will be on new rows.
    settled : list of int
        The labels whose `f1_thresholds` come from a prior, and not from their few positives.
    """

    curves: list[ScoreCurve]
    f1_thresholds: Array
    scale: ScoreScale
    exclusive: bool
    design_effects: Array
    unit: str = "rows"
    periods: list[str] = field(default_factory=list)
    class_counts: dict[str, Array] = field(default_factory=dict)
    backs_promises: bool = True
    settled: list[int] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        target: Target,
        scores: Array,
        scale: ScoreScale,
        weights: Array | None = None,
        splitter: "Splitter | None" = None,
        settled: Mapping[int, float] | None = None,
    ) -> Self:
        """Summarise scores for the columns of `target.matrix`. NaN marks a row without any.

        `weights` are how much each row counts, and `splitter` says which rows depend on each
        other. `settled` gives some labels their thresholds for F1.
        """
        rows = np.flatnonzero(~np.isnan(scores).all(axis=1) & (weights is None or weights > 0))
        truth = target.per_class()[rows]
        scores = scale.per_class(scores[rows], target)
        weights = None if weights is None else weights[rows]
        counts = np.ones(len(rows), np.int64) if weights is None else weights
        splitter = splitter and splitter.take(rows)
        unit, blocks, periods = blocks_of(splitter, len(rows))

        untuned = scale.default_thresholds(target)
        expected = untuned.copy()
        if scale.f1_rule == "expected" and unit == "periods":
            scale = replace(scale, f1_rule="guarded")  # drift undoes calibration
        elif scale.f1_rule == "expected":
            expected = np.array([expected_f1_threshold(column, counts) for column in scores.T])
        settled = settled or {}
        expected[list(settled)] = list(settled.values())
        curves = [
            ScoreCurve.of(truth[:, at], scores[:, at], weights, blocks, (untuned[at], expected[at]))
            for at in range(len(untuned))
        ]
        effects = np.ones((len(curves), len(DESIGN_EFFECTS)))
        if splitter and unit != "rows":
            best = [best_f1_threshold(curve, scale.default, guarded=False) for curve in curves]
            outcomes = (truth, scores > best, scores, splitter.blocks)
            drifts = unit == "periods"
            entities = splitter.groups if drifts else None
            measured = design_effects(*outcomes, drifts=drifts, entities=entities, weights=weights)
            effects = measured.to_numpy(float)
        exclusive = target.classes is not None
        held_out = cls(curves, expected, scale, exclusive, effects, unit, periods)
        held_out = replace(held_out, settled=list(settled))._with_f1_thresholds()
        if exclusive and len(curves) > 2:
            return held_out._with_class_counts(truth, scores, counts, blocks)
        return held_out

    def _with_f1_thresholds(self) -> Self:
        """Choose the thresholds for F1; or, for the "expected" rule, guard those that it has."""
        effects = self.design_effects[:, DESIGN_EFFECTS.index("auc_design_effect")]
        guarded = self.scale.f1_rule == "guarded"
        thresholds = [
            guard_threshold(curve, expected, default, effect)
            if self.scale.f1_rule == "expected"
            else best_f1_threshold(curve, default, guarded=guarded, design_effect=effect)
            for curve, expected, default, effect in zip(
                self.curves, self.f1_thresholds, self.untuned_thresholds, effects, strict=True
            )
        ]
        is_settled = np.isin(np.arange(len(thresholds)), self.settled)
        return replace(self, f1_thresholds=np.where(is_settled, self.f1_thresholds, thresholds))

    def _with_class_counts(
        self, truth: Array, scores: Array, weights: Array, blocks: Array
    ) -> Self:
        def count(thresholds: Array) -> Array:
            flagged = decide(scores, thresholds, exclusive=True) * weights[:, None] * (truth >= 0)
            counts = np.zeros((2, self.n_blocks, len(self.curves)), weights.dtype)
            np.add.at(counts[0], blocks, flagged)
            np.add.at(counts[1], blocks, flagged * (truth == 1))
            return counts

        cross_fitted = np.array([self.without(at).f1_thresholds for at in range(self.n_blocks)])
        counts = {"f1": count(cross_fitted[blocks]), "none": count(self.untuned_thresholds)}
        return replace(self, class_counts=counts)

    @property
    def n_blocks(self) -> int:
        """The number of blocks."""
        return len(self.curves[0].block_flagged)

    @property
    def positives(self) -> list[float]:
        """Each label's number of positives."""
        return [curve.positives for curve in self.curves]

    @property
    def untuned_thresholds(self) -> Array:
        """The thresholds when there is no policy."""
        thresholds = np.full(len(self.curves), self.scale.default)
        if self.exclusive and len(thresholds) == 2:
            thresholds[0] = self.scale.total - thresholds[1]
        return thresholds

    def without(self, block: int) -> Self:
        """Return the scores of all other blocks, unless there is only the one."""
        if self.n_blocks == 1:
            return self
        others = np.delete(np.arange(self.n_blocks), block)
        curves = [curve.take_blocks(others) for curve in self.curves]
        return replace(self, curves=curves)._with_f1_thresholds()

    @cached_property
    def latest_odds_ratios(self) -> Array:
        """Each label's odds in the latest periods over its odds in all; 1 unless clearly lower.

        Precision falls as a label gets rarer. So where it has, precision and PR-AUC are restated
        at the latest rate, which is the best guess at the rate to come.
        """
        if self.unit != "periods":
            return np.ones(len(self.curves))
        totals = self.block_totals() / [curve.positive_weight for curve in self.curves]
        rows, positives = totals.sum(axis=1)
        latest_rows, latest_positives = totals[:, -LATEST_PERIODS:].sum(axis=1)
        expected = share_of(positives * latest_rows, rows)
        has_fallen = latest_positives < expected - 2 * np.sqrt(expected)
        odds = (positives + 0.5) / (rows - positives + 0.5)
        latest_odds = (latest_positives + 0.5) / (latest_rows - latest_positives + 0.5)
        return np.where(has_fallen, np.minimum(latest_odds / odds, 1), 1)

    def choose(self, label: int, policy: ThresholdPolicy, confidence: float | None) -> Choice:
        """Return the threshold that meets one label's policy."""
        if policy == BEST_F1:
            return Choice(self.f1_thresholds[label])
        if policy.goal == "precision" and (ratio := self.latest_odds_ratios[label]) < 1:
            policy = replace(policy, value=float(scale_odds(policy.value, 1 / ratio)))
        promise = None if confidence is None else Promise(confidence, self.unit)
        return choose_threshold(self.curves[label], policy, self.scale.default, promise)

    def best_precision(self, label: int, confidence: float | None) -> float:
        """Return the highest floor, in whole percent, that could be reached; 0 if there is none."""
        floors = (ThresholdPolicy("precision", percent / 100) for percent in range(100, 0, -1))
        reached = (one.value for one in floors if self.choose(label, one, confidence).reached)
        return next(reached, 0.0)

    def block_counts(self, thresholds: Array, *, tuned: bool) -> Array:
        """Return the alerts and the true positives, as a 2 × blocks × labels array.

        `thresholds` has one for each label, or a row of them for each block.
        """
        if (counts := self.class_counts.get("f1" if tuned else "none")) is not None:
            return counts
        pairs = zip(self.curves, thresholds.T, strict=True)
        return np.stack([curve.counts_at(threshold) for curve, threshold in pairs], axis=-1)

    def block_totals(self) -> Array:
        """Return the rows and the positives, in the shape of `block_counts`."""
        return np.stack([curve.counts_at(-np.inf) for curve in self.curves], axis=-1)

    def estimates(self, block_counts: Array) -> pd.DataFrame:
        """Return each label's measures with their intervals, as `label_estimates` does.

        For periods, `latest_rate` is the rate at which a label that has become rarer is restated.
        """
        flagged, found = block_counts
        rows, positives = self.block_totals()
        counts = {"rows": rows, "positives": positives, "flagged": flagged, "true_positives": found}
        table = pd.DataFrame({name: by_block.sum(axis=0) for name, by_block in counts.items()})
        table["auc"] = [curve.auc for curve in self.curves]
        table["pr_auc"] = list(map(ScoreCurve.pr_auc, self.curves, self.latest_odds_ratios))
        table[DESIGN_EFFECTS] = self.design_effects
        weights = np.array(list(map(_weights_at, self.curves, table["flagged"])))
        table[list(EffectiveWeights._fields)] = weights
        if self.unit == "rows":
            return label_estimates(table)
        # The design effect of a share depends on the threshold, so it is measured again.
        shares = {
            "precision": (found, flagged),
            "recall": (found, positives),
            "alerts_per_1000": (flagged, rows),
        }
        totals = {name: table[name].to_numpy() for name in counts}
        by_share = share_weights(totals, EffectiveWeights(*weights.T))
        drifts = self.unit == "periods"
        for name, (successes, trials) in shares.items():
            pairs = zip((successes / by_share[name]).T, (trials / by_share[name]).T, strict=True)
            effects = [share_design_effect(*pair, drifts=drifts) for pair in pairs]
            column = f"{name}_design_effect"
            table[column] = pd.Series(effects).fillna(table[column])
        table = label_estimates(table)
        if drifts:
            ratios = self.latest_odds_ratios
            for name in ("precision", "precision_low", "precision_high"):
                table[name] = scale_odds(table[name], ratios)
            rates = scale_odds(table["positives"] / table["rows"], ratios)
            table["latest_rate"] = np.where(ratios < 1, rates, np.nan)
        return table

    def is_consistent(self, n_labels: int) -> bool:
        """Whether its arrays could have come from so many labels."""
        if len(self.curves) != n_labels or len(self.periods) not in (0, self.n_blocks):
            return False
        count_shape = (2, self.n_blocks, n_labels)
        return (
            self.f1_thresholds.shape == (n_labels,)
            and self.design_effects.shape == (n_labels, len(DESIGN_EFFECTS))
            and all(counts.shape == count_shape for counts in self.class_counts.values())
            and all(curve.is_consistent(self.n_blocks) for curve in self.curves)
        )


def _weights_at(curve: ScoreCurve, flagged: float) -> EffectiveWeights:
    """Return the effective weights at the threshold that flags about so much."""
    return curve.effective_weights(int(np.abs(curve.flagged - flagged).argmin()))


def blocks_of(splitter: "Splitter | None", n_rows: int) -> tuple[str, Array, list[str]]:
    """Return what is independent, each row's block, and the names of blocks that are periods."""
    units = None if splitter is None else splitter.blocks
    if splitter and units is not None and splitter.time is not None and np.ptp(splitter.time):
        times = [splitter.time[units == span] for span in range(units.max() + 1)]
        return "periods", units, _period_names(times)
    numbers = np.arange(n_rows) if units is None else units
    blocks = np.random.default_rng(0).permutation(numbers.max(initial=0) + 1) % BLOCKS
    return "rows" if units is None else "entities", blocks[numbers], []


def _period_names(times: list[Array]) -> list[str]:
    """Name each period by its first and last moment: by their days, unless periods are shorter."""
    ends = np.array([(period.min(), period.max()) for period in times])
    if ends.dtype.kind == "M":
        has_own_days = len(np.unique(ends[:, 0].astype("datetime64[D]"))) == len(ends)
        texts = np.char.replace(np.datetime_as_string(ends, "D" if has_own_days else "m"), "T", " ")
    else:
        texts = np.char.mod("%.10g", ends)
    return [" to ".join(dict.fromkeys(pair)) for pair in texts.tolist()]


def decide(scores: Array, thresholds: Array, *, exclusive: bool) -> Array:
    """Turn scores into 0 and 1. Of exclusive classes, the furthest above its threshold wins."""
    margins = scores - thresholds
    return (mark_highest(margins) if exclusive else margins > 0).astype(np.int32)


def assign_policies(
    policies: Policies, names: Sequence[str], positives: Sequence[float], *, exclusive: bool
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
