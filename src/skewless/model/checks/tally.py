"""Counting new rows, and judging the counts against what a model expects."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skewless.core.types import Array
from skewless.io.columns import Columns
from skewless.model.checks import unrecorded
from skewless.model.checks.alerts import alert_findings, expected_alerts
from skewless.model.checks.base import Summary
from skewless.model.checks.finding import Finding, InputWarning
from skewless.model.checks.shares import Share

if TYPE_CHECKING:
    from skewless.model.model import Model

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
class Tally:
    """Counts of new rows. Those of several batches add up, so a file is judged as a whole."""

    rows: int
    alerts: Array
    counts: list[Any]

    @classmethod
    def of(cls, model: "Model", table: Columns, scores: Array) -> Self:
        """Count converted columns, and the alerts that their scores raise."""
        counts = [one.count(table, encoder) for one, encoder in model._expectations.columns]
        return cls(len(table), model.decide(scores).sum(axis=0, dtype=np.int64), counts)

    def __add__(self, other: "Tally | None") -> "Tally":
        if other is None:
            return self
        counts = [own + more for own, more in zip(self.counts, other.counts, strict=True)]
        return Tally(self.rows + other.rows, self.alerts + other.alerts, counts)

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
