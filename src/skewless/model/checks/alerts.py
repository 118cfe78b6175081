"""A shift in the share of rows that get a label."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from skewless.core.types import Array
from skewless.model.checks.finding import Finding
from skewless.model.checks.shares import SMALL, Share, change, percent

if TYPE_CHECKING:
    from skewless.model.model import Model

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
    if (held_out := model.held_out) is not None:
        rows = np.array([curve.rows for curve in held_out.curves])
        flagged = held_out.flagged
        if flagged is None:
            flagged = held_out.counts(model.thresholds)["flagged"].to_numpy()
        expected.append(Share(np.minimum(flagged, rows), rows))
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
