import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import skewless as sk
from skewless.workflow.commands import train_command

TABLE = """id,load,note,faults
007,0.50,café floor wet,leak
008,1234.5,all is fine,
009,0.123456789012,brown stains,leak|rust
010,0.9,more stains,rust
"""
HEADER = "row,id,label,given,suggested,score,reason,load,note\n"
FIRST = "1,007,rust,0,1,0.9,why,0.5,café floor wet\n"
THIRD = "3,009,leak,1,0,0.8,why,0.123456789012,brown stains\n"
CORRECTED = {"leak": [1, 0, 0, 0], "rust": [1, 0, 1, 1]}


@pytest.fixture
def read(file):
    def read(review, table=TABLE):
        return sk.read(file("t.csv", table), "faults", corrections=file("review.csv", review))

    return read


@pytest.mark.parametrize(
    "review",
    [
        HEADER + FIRST + THIRD,
        HEADER + THIRD + ",,,,,,,,\n" + FIRST + FIRST,
        (HEADER + FIRST + THIRD).replace(",", "\t").encode("utf-16"),
        (HEADER + FIRST + THIRD).replace(",", ";").replace(".", ",").encode("cp1252"),
        HEADER + "1,7,Rust,FALSE,yes,,,50%,cafÃ© floor wet\n3.0,9,leak,1.0,0,,,0.1234568,\n",
        "Suggested,comment,Given,Label,Row,id\n1,sure,0,rust,1,7\n0,,,leak,3,9\n,no,0,leak,2,8",
    ],
)
def test_a_list_applies_however_it_was_saved(read, review):
    data = read(review)
    assert data.Y.to_dict("list") == CORRECTED
    assert "2 labels changed by review.csv." in data.origin.notes


def test_a_workbook_and_a_frame_apply_too(file, tmp_path):
    review = pd.read_csv(file("review.csv", HEADER + FIRST + THIRD))
    sk.write(review, tmp_path / "review.xlsx")
    for source in (review, tmp_path / "review.xlsx"):
        data = sk.read(file("t.csv", TABLE), "faults", corrections=source)
        assert data.Y.to_dict("list") == CORRECTED


def test_a_list_with_every_line_deleted_changes_nothing(read):
    assert read(HEADER).Y["leak"].tolist() == [1, 0, 1, 0]


def test_a_question_mark_makes_a_label_unknown(read):
    assert read(HEADER + FIRST.replace("0,1,", "0,?,")).Y["rust"].isna().tolist() == [1, 0, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("review", "message"),
    [
        (HEADER + FIRST.replace("1,007", "2,007"), "line 2: 'id' in row 2 is '008', not '007', so"),
        (HEADER + FIRST.replace("1,007", "2,"), "line 2: 'load' in row 2 is '1234.5', not '0.5'"),
        (HEADER + THIRD + FIRST.replace("rust", "leak"), "line 3: 'leak' in row 1 is '1', not"),
        (HEADER + FIRST.replace("1,007", "5,007"), "no row 5 among 4"),
        (HEADER + FIRST.replace("1,007", "0,007"), "whole number from 1"),
        (HEADER + FIRST.replace("1,007", "inf,007"), "whole number from 1"),
        (HEADER + FIRST.replace("rust", "rusty"), "no label 'rusty'; did you mean 'rust'"),
        (HEADER + FIRST.replace("0,1,", "0,x,"), "'suggested' is 'x', but must be 1, 0"),
        (HEADER + FIRST + FIRST.replace("0,1,", "0,0,"), "line 3: an earlier line"),
        ("row,label,given,suggested\n1,rust,0,1\n", "line 2: nothing on this line tells row 1"),
        (HEADER + FIRST + "2,,rust,0,1,,,,\n", "line 3: nothing on this line tells row 2"),
        (TABLE, "lacks 'row', 'label', 'given', 'suggested'"),
    ],
)
def test_a_list_that_does_not_fit_is_refused(read, review, message):
    with pytest.raises(sk.InputError, match=message):
        read(review)


def test_classes_are_corrected_by_name(read, tmp_path):
    table = "load,faults\n0.1,1\n0.2,2\n0.3,3\n0.4,3\n"
    data = read("row,label,given,suggested,load\n3,faults,3,2,0.3\n1,faults,1,?,0.1\n", table)
    assert data.target().codes.tolist() == [-1, 1, 1, 2]
    sk.write(data, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1:] == ["0.1,", "0.2,2", "0.3,2", "0.4,3"]
    with pytest.raises(sk.InputError, match="no class '4'"):
        read("row,label,given,suggested,load\n3,faults,3,4,0.3\n", table)


def test_lists_apply_in_turn_and_suggested_commands_carry_them(file):
    first = file("a, b.csv", HEADER + FIRST + THIRD)
    second = file("c.csv", "row,id,label,given,suggested\n1,007,rust,1,0\n")
    data = sk.read(file("t.csv", TABLE), "faults", corrections=[first, second])
    assert data.Y.to_dict("list") == CORRECTED | {"rust": [0, 0, 1, 1]}
    flags = shlex.join(["--corrections", str(first), "--corrections", str(second)])
    assert flags in train_command(data, {"method": "plain"})


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2)), unique=True))
def test_exactly_the_listed_cells_change(cells):
    Y = np.eye(6, 3, dtype=int)
    table = pd.DataFrame(Y, columns=list("abc")).assign(x=np.arange(6) / 7)
    lines = [(row + 1, "abc"[label], Y[row, label], 1 - Y[row, label]) for row, label in cells]
    review = pd.DataFrame(lines, columns=["row", "label", "given", "suggested"])
    review["x"] = (review["row"] - 1) / 7
    changed = sk.read(table, "a,b,c", corrections=review).Y.to_numpy() != Y
    assert sorted(map(tuple, np.argwhere(changed))) == sorted(cells)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["entities", "flags", "sparse"])
def test_an_audits_line_never_corrects_another_row_once_the_table_has_lost_one(kind):
    random = np.random.default_rng(0)
    X = pd.DataFrame((random.random((120, 60)) < 0.03).astype(float)).add_prefix("x")
    if kind == "entities":  # neighbours share all their cells but one
        X = pd.DataFrame(random.normal(size=(30, 4)).repeat(4, axis=0)).add_prefix("x")
        X["dose"] = random.normal(size=120)
    Y = pd.DataFrame({"a": random.random(120) < 0.2, "b": random.random(120) < 0.2}).astype(int)

    def dataset(start):
        values = sparse.csr_matrix(X[start:]) if kind == "sparse" else X[start:]
        return sk.Dataset(values, Y[start:], feature_names=list(X))

    suspects = sk.audit(dataset(0), top=40, split="random", n_jobs=1).suspects
    assert (dataset(0).with_corrections(suspects).Y != Y).to_numpy().sum() == 40
    shorter = dataset(1)
    for line, row in enumerate(suspects["row"]):
        if 1 < row < 120 and not X.iloc[row - 1].equals(X.iloc[row]):
            with pytest.raises(sk.InputError, match=r"audit (it|this table) again"):
                shorter.with_corrections(suspects[line : line + 1])


def test_a_fingerprint_alone_ties_a_line_however_the_table_is_read(file):
    lines = [f"{at % 7}.50,{at // 7},{int(at % 7 > 4)}" for at in range(70)]
    table = file("t.csv", "\n".join(["x,y,high", *lines]))
    more = file("more.csv", "x,y,high\n9.25,1,1\n")
    dense = sk.read(table, "high")
    review = sk.audit(dense, top=3, split="random", n_jobs=1).suspects.drop(columns=["x", "y"])
    expected = dense.with_corrections(review).Y
    assert not expected.equals(dense.Y)
    assert sk.read([table, more], "high", corrections=review).Y[:70].equals(expected)
    as_sparse = sk.Dataset(sparse.csr_matrix(dense.X), dense.Y, feature_names=["x", "y"])
    assert as_sparse.with_corrections(review).Y.equals(expected)


@pytest.mark.slow
def test_evaluate_and_retune_take_corrections(frame, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sk.write(frame, "t.csv")
    sk.train(sk.read(sk.make_sample(300, random_state=7), "faults"), "plain").save("m.skw")
    rows = frame[frame["faults"] == ""].head(9)
    review = rows.assign(row=rows.index + 1, label="leak", given=0, suggested=1)
    sk.write(review.drop(columns="faults"), "review.csv")
    frame.loc[rows.index, "faults"] = "leak"
    sk.write(frame, "fixed.csv")
    for command in (["evaluate"], ["retune", "--policy", "recall>=0.9", "-o", "new.skw"]):
        command = [*command, "--json", "m.skw"]
        answer = run(*command, "t.csv", "--corrections", "review.csv").out
        assert answer == run(*command, "fixed.csv").out != run(*command, "t.csv").out
    with pytest.raises(sk.InputError, match="give those rows too"):
        sk.load("m.skw").retune("f1", corrections="review.csv")
    flags = ["--labels", "faults", "--corrections", "review.csv", "-o", "review.csv"]
    assert "would replace an input" in run("select", "t.csv", *flags, code=2).err
