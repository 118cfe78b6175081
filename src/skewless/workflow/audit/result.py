"""What `audit` returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skewless.core.json_values import json_values
from skewless.io.dataset import Dataset
from skewless.workflow.results import Call, Reportable


@dataclass(frozen=True, eq=False)
class Audit(Reportable):
    """The labels of a table that are probably wrong.

    Attributes
    ----------
    suspects : DataFrame
        The list to review, likeliest first: `row` (counted from 1), any IDs, `label`, `given`,
        `suggested`, `score` and `reason`, and then up to 20 of the row's features. For a column
        of classes, `label` is that column, and `given` and `suggested` are classes.
    estimated_wrong : float
        Roughly how many labels are wrong in the whole table. Where the features say little, a
        mistake cannot be told from a surprise, and this is little more than a guess.
    labels : DataFrame
        A row per label: its `name` and `positives`, and estimates of the rows on which it is
        `missing` and `extra`.
    conflicts : DataFrame
        A row per set of copies whose labels differ: their `rows`, and those `labels`.
    scores, held_out_scores : DataFrame
        For every row and label, the probability that the given value is wrong, and the label's
        probability from a model that did not learn from the row. NaN where it is unknown.
    notes : list of str
    """

    suspects: pd.DataFrame = field(repr=False)
    estimated_wrong: float
    labels: pd.DataFrame = field(repr=False)
    conflicts: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    held_out_scores: pd.DataFrame = field(repr=False)
    notes: list[str]
    data: Dataset = field(repr=False)
    call: Call = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        """Return the list to review, which `read` takes back as `corrections`."""
        return self.suspects.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the scores of all rows, as strict JSON values."""
        return json_values(
            {
                "dataset": self.data.name,
                "rows": len(self.data),
                "estimated_wrong": self.estimated_wrong,
                "labels": self.labels,
                "suspects": self.suspects,
                "conflicts": self.conflicts,
                "notes": self.notes,
            }
        )
