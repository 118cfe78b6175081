"""What `Model.check` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from skewless.core.json_values import json_values
from skewless.core.words import counted
from skewless.model.checks.finding import Finding
from skewless.model.checks.tally import Tally
from skewless.model.reportable import Reportable

if TYPE_CHECKING:
    from skewless.model.model import Model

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
    def of(cls, model: "Model", tally: Tally) -> Self:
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
