"""What `suggest` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from skewless.core.json_values import json_values
from skewless.io.columns import Columns
from skewless.io.files import PathLike
from skewless.io.writing import check_table_output, write_table
from skewless.model.schema import Schema
from skewless.workflow.results import Call, Reportable


@dataclass(frozen=True, eq=False)
class Suggestion(Reportable):
    """The rows of a pool to label next, most useful first.

    Attributes
    ----------
    picks : DataFrame
        For each, its `row` in the pool (counted from 1), the `label` that it was chiefly chosen
        for, the model's `score` for that label, and the list of `suggested` labels.
    labels : DataFrame
        A row per label: its `name`, its `positives` in training, the rows `chosen_for` it, and
        the rows on which it is `suggested`.
    pool_rows : int
    notes : list of str
    """

    picks: pd.DataFrame = field(repr=False)
    labels: pd.DataFrame = field(repr=False)
    pool_rows: int
    notes: list[str]
    call: Call = field(repr=False)
    _table: Columns = field(repr=False)
    _schema: Schema = field(repr=False)
    _inputs: list[Path] = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        """Return the rows in the training table's columns, with the suggested labels filled in."""
        return self._table.frame().reset_index(drop=True)

    def save(self, path: PathLike) -> None:
        """Write those rows, to be corrected and then stacked with the training file.

        The name ends in .csv, .tsv, .xlsx, .parquet, .jsonl or .arff. Only ARFF stays sparse.
        """
        schema = self._schema
        path = check_table_output(path, self._inputs)
        has_columns = (schema.written_as or schema.label_style) == "columns"
        labels = schema.label_names if has_columns else []
        is_binary = all(self._table.column(name).isin([0, 1]).all() for name in labels)
        write_table(self._table, path, labels if is_binary else (), header=not schema.no_header)

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the rows' own cells, as strict JSON values."""
        parts = {"picks": self.picks, "labels": self.labels, "notes": self.notes}
        return json_values({"pool_rows": self.pool_rows} | parts)
