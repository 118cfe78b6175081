import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import skewless as sk

X = pd.DataFrame({"x": [1.5, 2.5, 4.0]})
NEW = np.array([[0, 1], [1, 1], [0, 0]])


@pytest.mark.parametrize(
    "values",
    [
        NEW,
        NEW.tolist(),
        NEW == 1,
        sparse.csr_matrix(NEW),
        pd.DataFrame(NEW),
        pd.DataFrame({"b": NEW[:, 1], "a": NEW[:, 0]}, index=[7, 8, 9]),
        [["b"], ["a", "b"], []],
    ],
)
def test_new_label_values_in_any_container(values):
    data = sk.Dataset(X, pd.DataFrame({"a": [1, 0, 0], "b": [0, 0, 1]}))
    assert data.with_label_values(values).Y.to_dict("list") == {"a": [0, 1, 0], "b": [1, 1, 0]}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (NEW[:2], "inconsistent numbers"),
        (np.ones((3, 3)), "a column for each"),
        (pd.DataFrame(NEW, columns=["a", "c"]), "but it has 'a', 'c'"),
        (NEW * 2, "only 0, 1"),
        ([0, 1, 0], "the labels are 'a', 'b'"),
    ],
)
def test_label_values_that_do_not_fit(values, message):
    data = sk.Dataset(X, pd.DataFrame({"a": [1, 0, 0], "b": [0, 0, 1]}))
    with pytest.raises(sk.InputError, match=message):
        data.with_label_values(values)


def test_new_values_of_one_label():
    data = sk.Dataset(X, pd.DataFrame({"a": [1, 0, 0]}))
    assert_array_equal(data.with_label_values([0, np.nan, 1]).Y["a"], [0, np.nan, 1])


def test_new_classes_are_written_as_the_table_spelt_them(tmp_path):
    data = sk.Dataset(X, pd.Series(["cat", "dog", "cat"], name="pet"))
    for values in (["dog", None, "cat"], [[0, 1], [np.nan, np.nan], [1, 0]]):
        sk.write(data.with_label_values(values), tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_text().split() == ["x,pet", "1.5,dog", "2.5,", "4.0,cat"]
    assert data.take([0]).with_label_values(["dog"]).table.column("pet").tolist() == ["dog"]
    assert data.with_label_values(NEW).target().classes is None


def test_misspelt_kinds_and_short_groups_are_refused():
    with pytest.raises(sk.InputError, match="did you mean 'x'"):
        sk.Dataset(X, NEW, kinds={"xx": "category"})
    with pytest.raises(sk.InputError, match="each of the 3 rows"):
        sk.Dataset(X, NEW, groups=[1, 2])


def test_estimators_take_the_target_of_a_data_set(skewed, frame):
    data = sk.Dataset(*skewed)
    model = sk.MLkNN().fit(data.X, data.target())
    assert model.label_names_in_.tolist() == data.label_names
    classes = sk.Dataset(skewed[0], np.where(skewed[1][:, 0], "sick", "well"))
    assert LogisticRegression().fit(classes.X, classes.target()).classes_.tolist() == [0, 1]
    raw = sk.read(frame, "faults")
    with pytest.raises(sk.InputError, match=r"column 'id' of X holds text.*sk\.train"):
        sk.MLkNN().fit(raw.X, raw.target())


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
@pytest.mark.parametrize(
    "rows", [[["Leak"], ["leak", "rust"], ["leak"]], [[2], [2, 10], [2]], [[1, 0], [1, 1], [1, 0]]]
)
def test_lists_of_tags_are_read_as_in_a_file(rows, container):
    from_table = sk.read(X.assign(tags=rows), "tags")
    assert_array_equal(sk.Dataset(X, container(rows)).Y, [[1, 0], [1, 1], [1, 0]])
    if rows[0] == ["Leak"]:
        assert sk.Dataset(X, container(rows)).label_names == from_table.label_names


def test_fit_takes_lists_of_ids(skewed):
    features, Y = skewed
    lists = [np.flatnonzero(row).tolist() for row in Y]
    expected = sk.MLkNN().fit(features, Y).predict(features)
    assert_array_equal(sk.MLkNN().fit(features, lists).predict(features), expected)


def test_reading_dates_in_threads_leaves_the_warning_filters_alone():
    days = pd.date_range("2020-01-01", periods=400).strftime("%d %b %Y 10:00")
    table = pd.DataFrame({f"when {at}": days for at in range(8)}).assign(y=1)
    with warnings.catch_warnings(action="error"):
        before = list(warnings.filters)
        assert set(sk.read(table, "y", n_jobs=4).kinds.values()) == {"date"}
        assert warnings.filters == before
