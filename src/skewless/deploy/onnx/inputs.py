"""The inputs of an exported model: one for each column, and the form that its values take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skewless.columns.amounts import CLOCK
from skewless.columns.base import ColumnType
from skewless.columns.date import Date
from skewless.columns.number import Number
from skewless.core.types import Array
from skewless.deploy.onnx.graph import Graph, Tensor
from skewless.model.model import Model

OUTPUTS = ("scores", "labels")
#: The name of the first axis of every input and output.
ROWS = "rows"


@dataclass(frozen=True)
class Input:
    """One input of the graph.

    Attributes
    ----------
    name : str
        That of its column, but for a column that is named like an output.
    kind : str
        The kind of its column, or "vector".
    type : {"double", "string"}
    shape : list
        "rows", and for a vector its length.
    form : str
        How to write its values, in words.
    """

    name: str
    column: str
    kind: str
    type: str
    shape: list[str | int]
    form: str


def _input(name: str, column: str, own: ColumnType, length: int | None) -> Input:
    if length:
        return Input(name, column, "vector", "double", [ROWS, length], "NaN where missing")
    if isinstance(own, Number):
        unit = "seconds" if own.unit == CLOCK else own.unit
        form = f"in {unit}; NaN if missing" if unit else "NaN if missing"
    elif isinstance(own, Date):
        clock = "UTC" if own.has_zone is not False else "on training's clock, with no zone applied"
        form = f"seconds since 1970-01-01 00:00 {clock}; NaN if missing"
    else:
        is_category = own.kind == "category"
        spelling = "as in training, in any case or spacing" if is_category else "as written"
        form = f"{spelling}; Unicode NFC; empty if missing"
        return Input(name, column, own.kind, "string", [ROWS], form)
    return Input(name, column, own.kind, "double", [ROWS], form)


class Inputs:
    """A new graph, with an input for each column of a model. A vector's parts share one.

    Attributes
    ----------
    columns : dict
        The type of each column that is learnt from, and of any amount that alerts go by.
    by_column : dict
        The input of each of those, or of their vector.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        schema = model.schema
        nesting = schema.layout.nesting
        #: The vector that each of its parts is of, and the part's position in it.
        self._parts = {
            part: (vector, position)
            for vector in nesting.vectors
            for position, part in enumerate(nesting.parts(vector))
            if isinstance(schema.columns.get(part), Number)
        }
        self.columns = dict(schema.columns)
        if (alerts := model.rule.alerts) and alerts.cost_column and alerts.cost_type:
            self.columns.setdefault(alerts.cost_column, alerts.cost_type)
        self.by_column: dict[str, Input] = {}
        taken = {*self.columns, *nesting.vectors}
        for part, own in self.columns.items():
            name = column = self._parts[part][0] if part in self._parts else part
            while name in ("", *OUTPUTS) or (name != column and name in taken):
                name += "_input"
            self.by_column[column] = _input(name, column, own, nesting.vectors.get(column))
        self.graph = Graph([one.name for one in self.by_column.values()])
        self._tensors = {
            column: self.graph.input(one.name, object if one.type == "string" else float, one.shape)
            for column, one in self.by_column.items()
        }

    def __getitem__(self, column: str) -> Tensor:
        """Return a column's value in each row."""
        if column not in self._parts:
            return self._tensors[column]
        vector, position = self._parts[column]
        return self._tensors[vector].take(position, axis=1)

    @cached_property
    def n_rows(self) -> Tensor:
        return next(iter(self._tensors.values())).length()

    def feed(self, rows: pd.DataFrame) -> dict[str, Array]:
        """Put rows in the form of the inputs. Dates are parsed, and a vector's parts are apart."""
        return {one.name: self._values(rows, one) for one in self.by_column.values()}

    def _values(self, rows: pd.DataFrame, one: Input) -> Any:
        if one.kind == "vector":
            return rows.reindex(
                columns=self.model.schema.layout.nesting.parts(one.column)
            ).to_numpy(float)
        column = rows[one.column]
        if one.kind == "date":
            return (column.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(
                1, "s"
            )
        return (
            column.fillna("").to_numpy(object) if one.type == "string" else column.to_numpy(float)
        )
