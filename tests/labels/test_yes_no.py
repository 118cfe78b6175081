import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import skewless as sk

PAIRS = [("1", "-1"), ("+1", "-1.0"), ("x", ""), ("X", "-"), ("1.0", ""), ("✓", ""), ("✔️", "✗")]
PAIRS += [("yes", ""), ("TRUE", "FALSE"), ("Checked", "Unchecked")]


def read(cells, **arguments):
    labels = pd.DataFrame(cells).add_prefix("y")
    return sk.read(labels.assign(x=0.5), "y*", **arguments)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=5), st.sampled_from(PAIRS))
def test_yes_and_no_come_back_from_any_spelling(rows, pair):
    rows = [(True, False), *rows]
    data = read([[pair[0] if flag else pair[1] for flag in row] for row in rows])
    assert_array_equal(data.Y, rows)


def test_a_mark_or_a_blank_is_noted_and_can_be_overruled():
    cells = [[1, np.nan], [np.nan, 1]]
    assert "a blank is read as no" in read(cells).origin.notes[0]
    assert_array_equal(read(cells, blank_labels="unknown").Y, cells)
    assert_array_equal(read([["y0", ""], ["", "y1"]]).Y, [[1, 0], [0, 1]])


def test_a_blank_stays_unknown_where_the_table_writes_no():
    cells = [[1, 0], [np.nan, np.nan], [1, 1]]
    assert_array_equal(read(cells).Y, cells)


def test_uncertain_labels_need_the_arguments():
    cells = [[1, -1], [0, np.nan]]
    with pytest.raises(sk.InputError, match=r"row 1: .*`unknown=-1`.*`blank_labels="):
        read(cells)
    assert_array_equal(read(cells, unknown=-1, blank_labels="no").Y, [[1, np.nan], [0, 0]])
    assert_array_equal(read(cells, unknown="-1").Y, [[1, np.nan], [0, np.nan]])


@pytest.mark.parametrize(
    ("cells", "positive", "name"),
    [(["well", "Sick", None, "odd"], "sick", "Sick"), ([1, 2, np.nan, 3], 2, "y0=2")],
)
def test_one_class_becomes_the_label(cells, positive, name):
    data = read(cells, positive=positive)
    assert data.label_names == [name]
    assert_array_equal(data.target().unchecked(), [[0], [1], [np.nan], [0]])
    with pytest.raises(sk.InputError, match="has no class 'other'"):
        read(cells, positive="other")


def test_two_classes_get_a_note_that_names_the_rare_one():
    note = read(["well", "well", "sick"]).origin.notes[0]
    assert "those of the rarer" in note
    assert '`positive="sick"`' in note
    assert read([-1, 0, 1]).label_names == ["y0=-1", "y0=0", "y0=1"]


@pytest.mark.parametrize("labels", ["cut, deep,rust", '"cut, deep", rust', ["cut, deep", "rust"]])
def test_a_name_with_a_comma(labels):
    table = pd.DataFrame({"cut": [0.5, 2], "cut, deep": [0, 1], "rust": [1, 0]})
    assert sk.read(table, labels).label_names == ["cut, deep", "rust"]


def test_a_cross_is_a_mark_unless_it_stands_against_ticks():
    marks = pd.DataFrame({"x": range(4), "a": ["✓", "", "✓", ""], "b": ["", "x", "X", "x"]})
    assert sk.read(marks, "a,b").Y.sum().tolist() == [2, 3]
    assert sk.read(marks.assign(a=["✓", "x", "✓", "x"]), "a,b").Y.sum().tolist() == [2, 0]
