import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pyarrow import parquet

import skewless as sk

MATRIX = np.random.default_rng(0).normal(size=(4, 12)).round(4)


def with_cells(cells):
    return pd.DataFrame({"v": pd.Series(cells, dtype=object), "y": np.arange(len(cells)) % 2})


@pytest.mark.parametrize(
    "spell",
    [
        np.asarray,
        list,
        str,
        repr,
        lambda row: str(list(row)),
        lambda row: str(row.tolist()),
        lambda row: " ".join(map(str, row)),
        lambda row: "{" + ",".join(map(str, row)) + "}",
    ],
)
def test_a_vector_is_that_many_numbers(spell):
    table = with_cells([*map(spell, MATRIX), None])
    for data in (sk.read(table, "y"), sk.Dataset(table[["v"]], table[["y"]])):
        assert data.feature_names == [f"v[{at}]" for at in range(12)]
        assert_allclose(data.X, np.vstack([MATRIX, np.full(12, np.nan)]))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["[0.5, 1]", "[1.5, 2]", "[0.5]"], "row 3: .*has 1 numbers, but others have 2"),
        ([str(np.arange(2000) / 2)] * 2, "row 1: .*is not a whole one"),
    ],
)
def test_a_broken_vector_is_refused_unless_it_is_text(cells, message):
    with pytest.raises(sk.InputError, match=message):
        sk.read(with_cells(cells), "y")
    assert sk.read(with_cells(cells), "y", kinds={"v": "text"}).feature_names == ["v"]


@pytest.mark.parametrize("cells", [["1,234.5", "2 345.5"], ["1.2.3", "1.2.4"], ["(4.5)", "(2.5)"]])
def test_other_cells_with_digits_are_no_vectors(cells):
    assert sk.read(with_cells(cells), "y").feature_names == ["v"]


def test_parquets_own_types(tmp_path):
    columns = {
        "place": [{"city": "Oslo", "at": [0.5, 1.5]}, None],
        "counts": pa.array([[("a", 1)], [("b", 2)]], pa.map_(pa.string(), pa.int64())),
        "parts": [["pump", "Valve"], ["valve"]],
        "events": [[{"n": 1}], []],
        "wait": [dt.timedelta(days=1, seconds=30), None],
        "clock": [dt.time(1, 30), dt.time(0, 0, 2, 500_000)],
        "y": [0, 1],
    }
    parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    data = sk.read(tmp_path / "t.parquet", "y")
    assert (data.kinds["place.city"], data.kinds["events"]) == ("category", "id")
    numbers = data.X.select_dtypes("number").astype(float).fillna(-1).to_dict("list")
    assert numbers == {
        "place.at[0]": [0.5, -1],
        "place.at[1]": [1.5, -1],
        "counts.a": [1, -1],
        "counts.b": [-1, 2],
        "parts=pump": [1, 0],
        "parts=valve": [1, 1],
        "wait": [86_430, -1],
        "clock": [5_400, 2.5],
    }


def test_a_field_of_an_object_can_be_the_label():
    table = pd.DataFrame({"meta": [{"x": 0.5, "tags": ["a"]}, {"x": 2, "tags": ["b"]}]})
    data = sk.read(table, "meta.tags")
    assert (data.feature_names, data.label_names) == (["meta.x"], ["a", "b"])
