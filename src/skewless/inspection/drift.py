"""Drift checks: how new rows differ from those that a model was trained on."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnEncoder
from skewless.columns.encoder import TableEncoder
from skewless.columns.kinds import summaries_by_encoder
from skewless.columns.summary import Finding, InputWarning, Summary
from skewless.core.errors import InputError
from skewless.core.json_values import json_values
from skewless.core.reportable import Reportable
from skewless.core.types import Array
from skewless.core.words import counted
from skewless.stats.shares import FEWEST_TESTED, SMALL, Share, change, percent
from skewless.table.table import Table
from skewless.thresholds.rule import DecisionRule

#: The highest chance that one sort of test finds something in rows like the training rows.
ALPHA = 1e-4
#: With fewer rows than this, even a large change may give no finding.
FEWEST_TO_TELL = 30
#: The most training rows whose columns are summarised, and whose scores are.
_SUMMARISED_ROWS = 200_000
_SCORED_ROWS = 5000
#: Shares of rows, in steps of equal Cohen's h, so that they are closest at either end.
_LEVELS = np.sin(np.linspace(0, np.pi / 2, 64)) ** 2


@dataclass(frozen=True, eq=False)
class ScoreSummary:
    """Quantiles, levels × labels, of the finished model's scores on some of its training rows.

    They give the alert rate at any threshold, so they outlast a change of policy.
    """

    rows: int
    quantiles: Array

    @classmethod
    def of(cls, scores: Array) -> Self:
        """Summarise rows × labels scores."""
        return cls(len(scores), np.quantile(scores, _LEVELS, axis=0, method="nearest"))

    def is_consistent(self, n_labels: int) -> bool:
        """Whether it could have come from the scores of so many labels."""
        return self.rows > 0 and self.quantiles.shape == (len(_LEVELS), n_labels)

    def alerts(self, thresholds: Array) -> Share:
        """Return about how many of the rows pass each threshold."""
        passed = (self.quantiles > thresholds).sum(axis=0)
        shares = np.concatenate([[0], (_LEVELS[:-1] + _LEVELS[1:]) / 2, [1]])[passed]
        return Share(np.rint(shares * self.rows), self.rows)


@dataclass(frozen=True, eq=False)
class ReferenceStats:
    """What a model keeps of its training rows: a summary for each encoder, and of the scores."""

    columns: list[Summary | None]
    scores: ScoreSummary

    @classmethod
    def of(
        cls, encoding: TableEncoder, table: Table, score: Callable[[Table], Iterable[Array]]
    ) -> Self:
        """Summarise the parsed training rows. `score` yields a model's scores, batch by batch."""
        shuffled = np.random.default_rng(0).permutation(len(table))
        sample = table
        if len(table) > _SUMMARISED_ROWS:
            sample = table.take(np.sort(shuffled[:_SUMMARISED_ROWS]))
        types = summaries_by_encoder()
        columns = [
            summary.fit(sample, encoder) if (summary := types[type(encoder)]) else None
            for encoder in encoding.encoders
        ]
        rows = np.sort(shuffled[:_SCORED_ROWS])
        return cls(columns, ScoreSummary.of(np.vstack(list(score(table.take(rows))))))

    def is_consistent(self, encoding: TableEncoder, n_labels: int) -> bool:
        """Whether it could have come from the training of a model with these parts."""
        types = summaries_by_encoder()
        fits_columns = all(
            summary is None or (type(summary) is types[type(one)] and summary.is_consistent(one))
            for summary, one in zip(self.columns, encoding.encoders, strict=True)
        )
        return fits_columns and self.scores.is_consistent(n_labels)


@dataclass(frozen=True, eq=False)
class BatchStats:
    """Counts of new rows. Those of several batches add up, so a file is judged as a whole."""

    rows: int
    alerts: Array
    counts: list[Any]

    def __add__(self, other: "BatchStats | None") -> "BatchStats":
        if other is None:
            return self
        counts = [own + more for own, more in zip(self.counts, other.counts, strict=True)]
        return BatchStats(self.rows + other.rows, self.alerts + other.alerts, counts)


@dataclass(frozen=True, eq=False)
class Check(Reportable):
    """How new rows differ from a model's training rows.

    Attributes
    ----------
    rows : int
    findings : list
        The most serious first, each with a `column`, a `kind` and a `message`.
    labels : DataFrame
        Each label's `name`, the `alert_rate` on these rows and the `expected_rate`.
    notes : list of str
    model, source : str
        The names of the model and of the rows.
    """

    rows: int
    findings: list[Finding]
    labels: pd.DataFrame
    notes: list[str]
    model: str
    source: str

    @property
    def too_few(self) -> bool:
        """Whether the rows are so few that no finding does not show them to be like training's."""
        return self.rows < FEWEST_TO_TELL

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each finding."""
        rows = [finding.to_dict() for finding in self.findings]
        return pd.DataFrame(rows, columns=["column", "kind", "message"])

    def to_dict(self) -> dict[str, Any]:
        """Return the result in strict JSON values."""
        findings = [finding.to_dict() for finding in self.findings]
        parts = {"rows": self.rows, "findings": findings, "labels": self.labels}
        return json_values(parts | {"notes": self.notes, "too_few": self.too_few})

    def __repr__(self) -> str:
        messages = [finding.message for finding in self.findings]
        count = (
            "too few to tell"
            if self.too_few and not messages
            else counted(len(messages), "finding")
        )
        return "\n".join([f"<Check of {counted(self.rows, 'row')}: {count}>", *messages])


class DriftMonitor:
    """Counts new rows, and judges the counts against a model's `ReferenceStats`.

    The columns in `unchecked` give no findings.
    """

    def __init__(
        self,
        reference: ReferenceStats | None,
        encoding: TableEncoder,
        rule: DecisionRule,
        unchecked: Collection[str] = (),
    ) -> None:
        self._unchecked = unchecked
        self._reference = reference
        self._rule = rule
        self._has_encoders = bool(encoding.encoders)
        self._n_columns = len({name for one in encoding.encoders for name in one.columns})
        pairs = zip(reference.columns if reference else [], encoding.encoders, strict=False)
        self._summaries: list[tuple[Summary, ColumnEncoder]] = [
            (summary, encoder) for summary, encoder in pairs if summary
        ]
        # Held-out rows were scored by models that had fewer rows, and training rows by one that
        # had seen them. The alert rates of new rows tend to fall between the two.
        self._expected = [] if rule.held_out is None else [Share(*rule.held_out_alerts())]
        if reference and (not rule.exclusive or len(rule.labels) == 2):
            self._expected.append(reference.scores.alerts(rule.thresholds))

    def require_reference(self) -> None:
        """Refuse a model that has nothing to compare new rows with."""
        if self._reference is None:
            raise InputError(
                "This model has no summaries of its training rows, as files of formats 1 and 2 "
                "have none, so new rows cannot be checked; train it again."
            )

    def count(self, table: Table, scores: Array) -> BatchStats:
        """Count parsed rows, and the alerts that their scores raise."""
        counts = [summary.count(table, encoder) for summary, encoder in self._summaries]
        return BatchStats(len(table), self._rule.decide(scores).sum(axis=0, dtype=np.int64), counts)

    def findings(self, stats: BatchStats) -> list[Finding]:
        """Return the largest change first. Alert rates come last, since they follow the rest."""
        alpha = ALPHA / max(self._n_columns, 1)
        # A column with two encoders may have the same finding from both.
        distinct = {
            (finding.column, finding.kind): finding
            for (summary, encoder), counts in zip(self._summaries, stats.counts, strict=True)
            for finding in summary.findings(counts, encoder, alpha)
            if finding.column not in self._unchecked
        }
        findings = list(distinct.values())
        if self._expected and stats.rows >= FEWEST_TESTED:
            findings += self._alert_findings(Share(stats.alerts, stats.rows))
        return sorted(findings, key=lambda finding: (finding.column is None, -finding.size))

    def _alert_findings(self, seen: Share) -> Iterator[Finding]:
        """Yield a finding for each label whose rate is above, or below, all that were expected."""
        labels = self._rule.labels
        changes = np.array(
            [change(seen, one, SMALL, ALPHA / len(labels)) for one in self._expected]
        )
        sizes = np.maximum(changes.min(axis=0), -changes.max(axis=0)).clip(0)
        usual = self._expected[0].value
        if self._rule.exclusive and len(labels) == 2:
            sizes[usual.argmax()] = 0  # one class mirrors the other
        # Under an alert rule, not all the rows that pass a threshold are flagged.
        passes = "has a high score" if self._rule.alerts else "is flagged"
        for at in np.flatnonzero(sizes):
            message = (
                f"{labels[at]!r} {passes} in {percent(seen.value[at])} of these rows, where "
                f"about {percent(usual[at])} was expected."
            )
            yield Finding(None, "alert_rate", message, sizes[at])

    def warn(self, stats: BatchStats, notes: Iterable[str], stacklevel: int) -> None:
        """Give one warning with all the findings, and one for each note that reading made."""
        findings = self.findings(stats)
        for note in dict.fromkeys(notes):
            if all(note != finding.message for finding in findings):
                warnings.warn(note, stacklevel=stacklevel + 1)
        if findings:
            warnings.warn(InputWarning(findings), stacklevel=stacklevel + 1)

    def check(self, stats: BatchStats, model: str, source: str) -> Check:
        """Judge the rows that were counted. `model` and `source` are names for the result."""
        labels = pd.DataFrame({"name": self._rule.labels, "alert_rate": stats.alerts / stats.rows})
        labels["expected_rate"] = self._expected[0].value if self._expected else np.nan
        note = "Your pipeline encodes the columns itself, so only the alert rates were checked."
        notes = [] if self._has_encoders else [note]
        return Check(stats.rows, self.findings(stats), labels, notes, model, source)
