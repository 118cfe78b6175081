"""A new kind of column is one module and one row in the table."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import skewless as sk
from skewless.columns.base import ColumnEncoder, ColumnType
from skewless.columns.kinds import COLUMN_TYPES
from skewless.columns.summary import Finding, Summary


@dataclass(frozen=True)
class ColourEncoder(ColumnEncoder):
    kind: ClassVar = "channels"

    @classmethod
    def fit(cls, table, columns):
        return cls(columns)

    def transform(self, table):
        return np.array([list(bytes.fromhex(cell)) for cell in table.cells(self.columns[0])]) / 255

    def feature_names(self):
        return [f"{self.columns[0]}: {channel}" for channel in ("red", "green", "blue")]


@dataclass(frozen=True, eq=False)
class ColourSummary(Summary):
    kind: ClassVar = "brightness"
    mean: float

    @classmethod
    def fit(cls, table, encoder):
        return cls(float(encoder.transform(table).mean()))

    def count(self, table, encoder):
        return np.array([len(table), encoder.transform(table).mean(axis=1).sum()])

    def findings(self, counts, encoder, alpha):
        if (change := abs(counts[1] / counts[0] - self.mean)) > 0.45:
            yield Finding(encoder.columns[0], "shift", "The brightness has changed.", change)

    def is_consistent(self, encoder):
        return 0 <= self.mean <= 1


@dataclass(frozen=True)
class Colour(ColumnType):
    kind: ClassVar = "colour"
    plural: ClassVar = "colours"
    encoders: ClassVar = {ColourEncoder: ColourSummary}

    @classmethod
    def recognises(cls, column):
        return all(cell.startswith("#") for cell in column.sample)

    def parse(self, column):
        for cell in column.distinct:
            if not re.fullmatch("#[0-9a-f]{6}", cell.lower()):
                raise column.misfit(cell, self.plural)
        return column.spread(np.array([cell[1:].lower() for cell in column.distinct]), "000000")


@pytest.fixture
def colours():
    COLUMN_TYPES.insert(1, Colour)
    channels = np.random.default_rng(0).integers(256, size=(200, 3))
    cells = ["#" + bytes(row.tolist()).hex() for row in channels]
    yield pd.DataFrame({"paint": cells, "hot": (channels[:, 0] > 200).astype(int)})
    COLUMN_TYPES.remove(Colour)


@pytest.mark.slow
def test_a_new_kind_is_read_learnt_saved_checked_and_explained(colours, run, tmp_path):
    colours.to_csv(tmp_path / "t.csv", index=False)
    how = ["--labels", "hot", "--method", "plain", "-o", tmp_path / "m.skw"]
    assert "colours: 'paint'" in run("train", tmp_path / "t.csv", *how).err
    model = sk.load(tmp_path / "m.skw")
    assert model.schema.kinds == {"paint": "colour"}

    predicted = model.predict([{"paint": "#FF8000"}, {"paint": "#0080ff"}], why=1)
    assert predicted.to_dict("list") == {"hot": [1, 0], "hot_why": ["paint = ff8000", ""]}
    assert sk.explain(model, colours).drivers["column"].tolist() == ["paint"]
    assert model.check(colours).findings == []
    assert model.check(colours.assign(paint="#000000")).findings[0].column == "paint"
    with pytest.raises(sk.InputError, match="row 2: 'paint' holds colours, but 'red' is not one"):
        model.predict({"paint": ["#ff0000", "red"]})
    assert sk.select(sk.read(colours.assign(x=0.5), "hot"), 1).kept == ["paint"]
