import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import skewless as sk

PARTS = "part_id,x\n007,1.5\n008,2.5\n009,3.5\n"
GENES = "gene,s1,s2,s3,s4\nclass,ALL,ALL,AML,ALL\n" + "".join(
    f"g{gene},{gene}.5,1.5,2.5,3.5\n" for gene in range(6)
)


def test_a_join_matches_by_key_and_counts_what_is_left(file):
    labels = file("l.csv", "part,leak,by\n9,1,ann\n7,0,bo\n7,0,bo\n12,1,bo\n")
    data = sk.read(file("p.csv", PARTS), "leak", join=labels, on="part_id=part")
    assert_array_equal(data.Y["leak"], [0, np.nan, 1])
    assert data.kinds == {"part_id": "id", "x": "number"}
    assert "unmatched: 1 in the table ('8') and 1 in l.csv" in data.origin.notes[0]
    assert "repeated keys: 0 and 1" in data.origin.notes[0]
    with pytest.raises(sk.InputError, match="would replace an input"):
        sk.write(data, labels)


def test_an_unmatched_row_is_not_a_row_without_tags(file):
    labels = file("l.csv", "part_id,tags\n007,a|b\n008,\n")
    data = sk.read(file("p.csv", PARTS), "tags", join=labels)
    assert_array_equal(data.Y, [[1, 1], [0, 0], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("part_id,y\n007,a\n007,b\n", r"l\.csv, line 3: the key '007' is repeated.*`one_row_per`"),
        ("part_id,y\nA,1\n", "No key in 'part_id'"),
        ("part,y\n007,1\n", "l.csv has no column 'part_id'"),
        ("part_id,x,y\n007,9,1\n", "both have a column 'x'"),
        ("part_id,y\n009,a]\n007,b\n", r"l\.csv, line 2: 'a\]'"),
    ],
)
def test_a_join_that_cannot_be_trusted_is_refused(file, text, message):
    with pytest.raises(sk.InputError, match=message):
        sk.read(file("p.csv", PARTS), "y", join=file("l.csv", text), on="part_id")


def test_a_long_table_becomes_a_row_per_item(file):
    text = "part,x,fault\nb,1.5,leak\na,2.5,leak\nb,1.5,rust\nc,3.5,\n"
    data = sk.read(file("t.csv", text), "fault", one_row_per="part")
    assert data.Y.to_dict("list") == {"leak": [1, 1, 0], "rust": [1, 0, 0]}
    assert data.X["x"].tolist() == [1.5, 2.5, 3.5]
    assert data.target().classes is None
    with pytest.raises(sk.InputError, match="line 6: the rows of 'a' differ in 'x'"):
        sk.read(file("t.csv", text + "a,9,rust\n"), "fault", one_row_per="part")


def test_long_labels_can_be_joined(file):
    labels = file("l.csv", "part_id,fault\n009,rust\n007,leak\n007,rust\n")
    data = sk.read(
        file("p.csv", PARTS), "fault", join=labels, one_row_per="part_id", blank_labels="no"
    )
    assert data.Y.to_dict("list") == {"leak": [1, 0, 0], "rust": [1, 0, 1]}


def test_a_key_whose_rows_differ_only_in_labels_gets_a_hint():
    table = pd.DataFrame({"patient": np.arange(40) // 4, "x": np.arange(40) / 7, "y": 1})
    assert sk.read(table, "y").origin.notes == []
    assert "one_row_per" in sk.read(table.assign(x=table["patient"] / 7), "y").origin.notes[0]
    assert sk.read(table, "y", groups="patient").origin.notes == []
    category = table.drop(columns="patient").assign(type_id=np.arange(40) % 3)
    assert sk.read(category, "y").origin.notes == []


def test_genes_as_rows(file):
    data = sk.read(file("t.csv", GENES), "class", transpose=True)
    assert data.X.shape == (4, 6)
    assert data.X["g2"].tolist() == [2.5, 1.5, 2.5, 3.5]
    assert data.Y.sum().to_dict() == {"ALL": 3, "AML": 1}
    for labels in ("class", "last:1", None):
        with pytest.raises(sk.InputError, match="`transpose=True`"):
            sk.read(file("t.csv", GENES), labels)


def test_transposing_reads_numbers_as_a_plain_table_would(file):
    table = pd.DataFrame({"a": ["1.234,5", "NA"], "b": ["2%", "-3"], "c": ["x", "7"], "y": [0, 1]})
    plain = sk.read(file("t.csv", table.to_csv(sep=";", index=False)), "y")
    turned = sk.read(
        file("t.csv", table.set_axis(["p", "q"]).T.to_csv(sep=";")), "y", transpose=True
    )
    pd.testing.assert_frame_equal(turned.X, plain.X)
    with pytest.raises(sk.InputError, match="`decimal="):
        sk.read(file("t.csv", "gene;p;q\na;1,234;2\ny;0;1\n"), "y", transpose=True)


def test_a_blank_first_row_is_no_row_of_classes():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 5))).assign(y=[0, 1] * 3)
    table.iloc[0, :] = np.nan
    table.insert(0, "part", list("abcdef"))
    assert len(sk.read(table, "y")) == 6


def test_no_output_replaces_the_joined_file(file, run):
    labels = file("l.csv", "part_id,y\n007,1\n008,0\n")
    flags = ["--join", labels, "--labels", "y", "-o", labels]
    assert "would replace an input" in run("train", file("p.csv", PARTS), *flags, code=2).err


def test_genes_with_a_description_and_classes_elsewhere(file):
    genes = file("t.csv", "about,gene,s1,s2\nkinase,g1,1.5,2.5\nother,g1,3.5,4.5\n")
    classes = file("l.csv", "patient,sick\ns2,1\ns1,0\n")
    data = sk.read(genes, "sick", "about", transpose=True, join=classes, on="patient")
    assert data.X.to_dict("list") == {"g1": [1.5, 2.5], "g1.1": [3.5, 4.5]}
    assert data.Y["sick"].tolist() == [0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "it drips\t1\nit is brown\t1,2\nfine\t1\n",
        "it drips\tleak|rust\nit is brown\trust\nfine\tleak\n",
        "P01,red,0\nP02,blue,1\nP03,green,1\n",
        "0.5,0.7,1\n0.1,0.2,0\n0.3,0.1,0\n".replace("0.7", "0.2"),
        "0.5,0.7,1\n0.1,0.2,0\n0.3,0.1,1\n",
        "0.5 0.2  1\n0.1 0.2  0\n0.3 0.1  0\n",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(file, text):
    with pytest.raises(sk.InputError, match="`no_header=True`"):
        sk.read(file("t.txt", text), "last:1")
    data = sk.read(file("t.txt", text), "last:1", no_header=True)
    assert len(data) == 3
    assert data.feature_names[0] == "1"


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n1,0,1\n0,1,0\n",
        "400.5,401,401.5,y\n1.5,2,3,a\n2,3,4,b\n",
        "note,y\nhi,a\nho,b\n",
        "text,0,1\nhi,0,1\nho,1,0\n",
    ],
)
def test_numbers_in_order_and_words_are_names(file, text):
    assert len(sk.read(file("t.csv", text), "last:1")) == 2


def test_label_studios_tasks(file):
    def task(number, *choices, cancelled=False):
        result = [{"from_name": "fault", "type": "choices", "value": {"choices": choices}}]
        annotation = {"result": result if choices else [], "was_cancelled": cancelled}
        fields = {"total_annotations": 1, "data": {"load": number / 2}}
        return {"id": number, "annotations": [annotation], **fields}

    tasks = [task(1, "leak"), task(2, "leak", "rust"), task(3), task(4, cancelled=True)]
    data = sk.read(file("t.json", json.dumps(tasks, indent=1)))
    assert data.learnt_columns == ["data.load"]
    assert_array_equal(data.Y, [[1, 0], [1, 1], [0, 0], [np.nan, np.nan]])


def test_prodigys_answers():
    common = {
        "text": ["a", "b", "c"],
        "_task_hash": [5, 9, 2],
        "answer": ["accept", "reject", "ignore"],
    }
    chosen = sk.read(pd.DataFrame(common | {"accept": [["leak"], ["leak"], []]}))
    assert chosen.feature_names == ["text"]
    assert_array_equal(chosen.Y["leak"], [1, np.nan, np.nan])
    asked = sk.read(pd.DataFrame(common | {"label": "leak"}), "label")
    assert_array_equal(asked.Y["leak"], [1, 0, np.nan])
