"""What `profile` returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skewless.core.json_values import json_values
from skewless.core.types import Array
from skewless.encoding.table import TableEncoder
from skewless.io.dataset import Dataset
from skewless.neighbors.natural import NaturalNeighbors
from skewless.workflow.profile import pictures
from skewless.workflow.profile.pictures import Undersampling
from skewless.workflow.results import Call, Reportable

#: A label with fewer rows than this in its smaller class is too rare to learn.
TOO_RARE = 10


@dataclass(frozen=True, eq=False)
class Profile(Reportable):
    """How skewed a table is, how it was read, and what is wrong with it.

    Attributes
    ----------
    summary : dict
        The shape (rows, features); the measures of imbalance (cardinality, density, labelsets,
        mean_ir, max_ir, cvir, scumble); the counts copied_rows, conflicting_rows and
        featureless_rows; and of the natural neighbours, beta, lambda and isolated_share.
    labels : DataFrame
        A row per label. `overlap` is the share of the other class among the natural neighbours
        of the rarer class's rows, averaged over those rows.
    kinds : dict
        How each column was read.
    columns : DataFrame
        A row per feature column: its `name`, `kind`, `blank_share` and number of `distinct`
        values. Its `problem` may be "empty", "constant", "mostly blank" or "copy", and a copy
        names its original in `copy_of`.
    leaks : dict
        The labels that each suspect column gives away.
    warnings : list of str
    too_rare : list of str
        The labels that have too few rows in one class to be learnt.

    Examples
    --------
    >>> import skewless as sk
    >>> table = sk.make_sample(200).assign(plant="A")
    >>> columns = sk.profile(sk.read(table, labels="faults")).columns
    >>> columns.dropna(subset="problem")[["name", "problem"]].to_numpy().tolist()
    [['plant', 'constant']]
    """

    summary: dict[str, Any]
    labels: pd.DataFrame
    kinds: dict[str, str]
    leaks: dict[str, list[str]]
    warnings: list[str]
    data: Dataset = field(repr=False)
    neighbors: NaturalNeighbors | None = field(repr=False)
    searched_rows: Array | slice = field(repr=False)
    call: Call = field(repr=False)
    columns: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)

    @property
    def too_rare(self) -> list[str]:
        """The labels that have too few rows in one class to be learnt."""
        return too_rare_labels(self.labels)

    def co_occurrence(self, most: int = 15) -> pd.DataFrame:
        """Return, for the commonest labels, the share of each row's rows that have each column."""
        return pictures.co_occurrence(self.data.Y, most)

    def undersampling(self, alpha: float = 0.5, most_rows: int = 1500) -> Undersampling | None:
        """Return what NaNUML does to each label, or None if neighbours were not searched."""
        if self.neighbors is None:
            return None
        X = TableEncoder.fit(self.data).transform(self.data.features)
        rows = self.searched_rows
        return pictures.undersampling(
            X[rows], self.data.Y.iloc[rows], self.neighbors, alpha, most_rows
        )

    def to_frame(self) -> pd.DataFrame:
        """Return a row per label."""
        return self.labels.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        parts = {"labels": self.labels, "columns": self.kinds, "leaks": self.leaks}
        reading = {"column_details": self.columns, "notes": self.data.origin.notes}
        return json_values(self.summary | parts | {"warnings": self.warnings} | reading)


def too_rare_labels(labels: pd.DataFrame) -> list[str]:
    """Return the labels with fewer than `TOO_RARE` rows in one class."""
    return labels["name"][labels[["positives", "negatives"]].min(axis=1) < TOO_RARE].tolist()
