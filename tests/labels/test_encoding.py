"""Predicted tags are spelt as the training file spelt them, and are read back."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import skewless as sk

TAGS = [["leak"], ["leak", "rust"], [], ["rust", "wear"], ["leak", "rust", "wear"], ["wear"]]


def read(cells, **how):
    return sk.read(pd.DataFrame({"x": np.arange(len(cells)) / 7, "t": cells}), labels="t", **how)


def respelt(data):
    return data.codec.tag_cells(data.Y.to_numpy())


def bits(tags):
    return [int(name in tags) for name in ("leak", "rust", "wear")]


SPELLINGS = {
    "bars": "|".join,
    "spaced bars": " | ".join,
    "commas": ", ".join,
    "semicolons": ";".join,
    "spaces": " ".join,
    "json": json.dumps,
    "tight json": lambda tags: json.dumps(tags, separators=(",", ":")),
    "python": str,
    "numpy": lambda tags: str(np.array(tags)),
    "postgres": lambda tags: "{" + ",".join(tags) + "}",
    "unquoted": lambda tags: "[" + ", ".join(tags) + "]",
    "numbers": lambda tags: str([len(tag) + ord(tag[0]) for tag in tags]),
    "vectors": lambda tags: str(bits(tags)),
    "bits": lambda tags: "".join(map(str, bits(tags))),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_the_training_labels_are_spelt_as_they_were(spell):
    cells = [spell(tags) for tags in TAGS]
    assert respelt(read(cells)) == cells


def test_objects_become_lists_of_names():
    cells = [json.dumps([{"name": tag} for tag in tags]) for tags in TAGS]
    assert respelt(read(cells)) == [json.dumps(tags) for tags in TAGS]


@pytest.mark.parametrize("cells", [["2", "3", "5", "2"], ["a, b", "c", "d", "c"]])
def test_a_class_is_written_bare(cells):
    assert respelt(read(cells, label_style="class")) == cells


def test_no_tags_is_not_a_blank_where_a_blank_is_unknown():
    codec = read(["a|b", "a", ""], blank_labels="unknown").codec
    assert codec.tag_cells(np.array([[0, 0], [1, 1]])) == ["[]", "a|b"]


def test_label_columns_become_one_column_with_bars():
    data = sk.Dataset(np.eye(2), pd.DataFrame({"leak": [1, 0], "rust": [1, 1]}))
    codec = data.codec
    assert codec.tag_cells(data.Y.to_numpy()) == ["leak|rust", "rust"]
    assert codec.tag_column == "tags"


def test_the_spelling_is_saved(tmp_path):
    data = read([str(tags) for tags in TAGS] * 5)
    sk.train(data, "plain").save(tmp_path / "model.skw")
    codec = sk.load(tmp_path / "model.skw").schema.codec
    assert codec.tag_cells(np.array([[1, 0, 1]])) == ["['leak', 'wear']"]
    assert codec.tag_column == "t"


AWKWARD = ["a, b", "c|d", "it's", 'the "e"', "f (g; h)", "null", "two words", "é", "[i]", "j\\k"]


@given(
    st.sampled_from(["bars", "commas", "json", "python", "numpy", "postgres", "unquoted"]),
    st.lists(st.sampled_from(AWKWARD), min_size=3, max_size=3, unique=True).map(sorted),
)
def test_any_names_are_read_back(spelling, names):
    data = read([SPELLINGS[spelling](tags) for tags in TAGS])
    codec = replace(data.codec, names=names)
    assert_array_equal(read(codec.tag_cells(data.Y.to_numpy())).Y[names], data.Y)
