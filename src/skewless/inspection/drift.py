"""Drift checks: how new rows differ from those that a model was trained on."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnEncoder
from skewless.core.json_values import json_values
from skewless.core.types import Array
from skewless.core.words import counted
from skewless.model.checks import unrecorded
from skewless.model.checks.base import Summary
from skewless.model.checks.categories import CategorySummary
from skewless.model.checks.dates import DateSummary
from skewless.model.checks.finding import Finding, InputWarning
from skewless.model.checks.molecules import MoleculeSummary
from skewless.model.checks.numbers import NumberSummary
from skewless.model.checks.shares import SMALL, Share, change, percent
from skewless.model.checks.texts import TextSummary
from skewless.model.reportable import Reportable
from skewless.model.scoring import scored_batches
from skewless.table.table import Table

if TYPE_CHECKING:
    from skewless.model.model import Model
if TYPE_CHECKING:
    from skewless.model.model import Model
if TYPE_CHECKING:
    from skewless.model.model import Model
if TYPE_CHECKING:
    from skewless.model.model import Model


# A shift in the share of rows that get a label.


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


def expected_alerts(model: "Model") -> list[Share]:
    """Return each label's alert rate on held-out rows and on training rows, where known.

    The first comes from models that had fewer rows, and the second from rows that the model has
    seen. New rows tend to fall between the two.
    """
    expected = []
    if model.rule.held_out is not None:
        expected.append(Share(*model.rule.held_out_alerts()))
    is_decided_by_thresholds = model.schema.label_style != "class" or len(model.thresholds) == 2
    if model.baseline is not None and is_decided_by_thresholds:
        expected.append(model.baseline.scores.alerts(model.thresholds))
    return expected


def alert_findings(
    model: "Model", seen: Share, expected: list[Share], alpha: float
) -> Iterator[Finding]:
    """Yield a finding for each label whose rate is above, or below, all that were expected."""
    if not expected:
        return
    changes = np.array([change(seen, one, SMALL, alpha) for one in expected])
    sizes = np.maximum(changes.min(axis=0), -changes.max(axis=0)).clip(0)
    usual = expected[0].value
    if model.schema.label_style == "class" and len(sizes) == 2:
        sizes[usual.argmax()] = 0  # one class mirrors the other
    for at in np.flatnonzero(sizes):
        message = (
            f"{model.label_names[at]!r} is flagged in {percent(seen.value[at])} of these rows, "
            f"where about {percent(usual[at])} was expected."
        )
        yield Finding(None, "alert_rate", message, sizes[at])


# What a model keeps of its training rows, to compare new rows with.


#: Training rows that are scored for the summary of scores.
_SCORED_ROWS = 5000

_SUMMARIES: dict[str, Any] = {
    "number": NumberSummary,
    "category": CategorySummary,
    "date": DateSummary,
    "text": TextSummary,
    "ngrams": TextSummary,
    "fingerprint": MoleculeSummary,
}


@dataclass(frozen=True, eq=False)
class ReferenceStats:
    """A summary for each encoder, under the name of its first column; and one of the scores."""

    numbers: dict[str, NumberSummary]
    categories: dict[str, CategorySummary]
    dates: dict[str, DateSummary]
    texts: dict[str, TextSummary]
    scores: ScoreSummary
    molecules: dict[str, MoleculeSummary] = field(default_factory=dict)

    @classmethod
    def of(cls, model: "Model", table: Table) -> Self:
        """Summarise the converted columns that a model was trained on."""
        groups: dict[type, dict[str, Any]] = {summary: {} for summary in _SUMMARIES.values()}
        for encoder in model.encoding.encoders:
            if summary := _SUMMARIES.get(encoder.kind):
                groups[summary][encoder.columns[0]] = summary.fit(table, encoder)
        rows = np.sort(np.random.default_rng(0).permutation(len(table))[:_SCORED_ROWS])
        scores = np.vstack([scores for _, scores in scored_batches(model, table.take(rows))])
        return cls(
            groups[NumberSummary],
            groups[CategorySummary],
            groups[DateSummary],
            groups[TextSummary],
            ScoreSummary.of(scores),
            groups[MoleculeSummary],
        )

    def summary_of(self, encoder: ColumnEncoder) -> Summary | None:
        """Return the summary of an encoder's columns, if its kind has one."""
        groups = (self.numbers, self.categories, self.dates, self.texts, self.molecules)
        summaries: list[Any] = [group.get(encoder.columns[0]) for group in groups]
        return next((one for one in summaries if type(one) is _SUMMARIES.get(encoder.kind)), None)

    def is_consistent(self, model: "Model") -> bool:
        """Whether it could have come from the training of this model."""
        pairs = [(self.summary_of(encoder), encoder) for encoder in model.encoding.encoders]
        fits_columns = all(one.is_consistent(encoder) for one, encoder in pairs if one)
        return fits_columns and self.scores.is_consistent(len(model.label_names))


# Counting new rows, and judging the counts against what a model expects.


#: The highest chance that one sort of test finds something in rows like the training rows.
ALPHA = 1e-4


@dataclass(frozen=True, eq=False)
class Expectations:
    """Each summary of columns with its encoder, and each estimate of the labels' alert rates."""

    columns: list[tuple[Summary, Any]]
    alerts: list[Share]

    @classmethod
    def of(cls, model: "Model") -> Self:
        """Gather them. A model without a baseline has only what its encoders know."""
        summary_of = model.baseline.summary_of if model.baseline else unrecorded.summary_of
        pairs = [(summary_of(encoder), encoder) for encoder in model.encoding.encoders]
        return cls([(one, encoder) for one, encoder in pairs if one], expected_alerts(model))


@dataclass(frozen=True, eq=False)
class BatchStats:
    """Counts of new rows. Those of several batches add up, so a file is judged as a whole."""

    rows: int
    alerts: Array
    counts: list[Any]

    @classmethod
    def of(cls, model: "Model", table: Table, scores: Array) -> Self:
        """Count converted columns, and the alerts that their scores raise."""
        counts = [one.count(table, encoder) for one, encoder in model._expectations.columns]
        return cls(len(table), model.decide(scores).sum(axis=0, dtype=np.int64), counts)

    def __add__(self, other: "BatchStats | None") -> "BatchStats":
        if other is None:
            return self
        counts = [own + more for own, more in zip(self.counts, other.counts, strict=True)]
        return BatchStats(self.rows + other.rows, self.alerts + other.alerts, counts)

    def findings(self, model: "Model") -> list[Finding]:
        """Return the largest change first. Alert rates come last, since they follow the rest."""
        expected = model._expectations
        alpha = ALPHA / len(model.schema.kinds)
        findings = [
            finding
            for (summary, encoder), counts in zip(expected.columns, self.counts, strict=True)
            for finding in summary.findings(counts, encoder, alpha)
        ]
        seen = Share(self.alerts, self.rows)
        findings += alert_findings(model, seen, expected.alerts, ALPHA / len(self.alerts))
        return sorted(findings, key=lambda finding: (finding.column is None, -finding.size))

    def warn(self, model: "Model", stacklevel: int) -> None:
        """Give one warning with all the findings, if there are any."""
        if findings := self.findings(model):
            warnings.warn(InputWarning(findings), stacklevel=stacklevel + 1)


# What `Model.check` returns.


_NOT_RECORDED = (
    "This model's summaries of its training rows are not recorded, as in files from earlier "
    "releases. Only its ranges and categories were checked, and only for gross changes; train it "
    "again for the other checks."
)
_OWN_ENCODING = "Your pipeline encodes the columns itself, so only the alert rates were checked."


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
    """

    rows: int
    findings: list[Finding]
    labels: pd.DataFrame
    notes: list[str]

    @classmethod
    def of(cls, model: "Model", tally: BatchStats) -> Self:
        """Judge the rows that were counted."""
        labels = pd.DataFrame({"name": model.label_names, "alert_rate": tally.alerts / tally.rows})
        expected = model._expectations.alerts
        labels["expected_rate"] = expected[0].value if expected else np.nan
        notes = []
        if model.baseline is None:
            notes.append(_NOT_RECORDED)
        elif not model.encoding.encoders:
            notes.append(_OWN_ENCODING)
        return cls(tally.rows, tally.findings(model), labels, notes)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each finding."""
        rows = [finding.to_dict() for finding in self.findings]
        return pd.DataFrame(rows, columns=["column", "kind", "message"])

    def to_dict(self) -> dict[str, Any]:
        """Return the result in strict JSON values."""
        findings = [finding.to_dict() for finding in self.findings]
        return json_values(vars(self) | {"findings": findings})

    def __repr__(self) -> str:
        messages = [finding.message for finding in self.findings]
        count = counted(len(messages), "finding")
        return "\n".join([f"<Check of {counted(self.rows, 'row')}: {count}>", *messages])
