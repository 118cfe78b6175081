import bz2
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

import skewless as sk

HEAD = """% a comment
@RELATION 'toy: -C -2' % another
@attribute 'it\\'s, 5% "big"' REAL
@attribute colour{'light blue', red, '?'}

@attribute\ta\t{0,1}
@attribute b {no,yes}
@DATA
"""
ROWS = "1.5, red, 1, no % so\n{0 ?, 1 '?', 3 yes}\n{}\n-2,'light blue',?,yes, {3}\n"


@pytest.mark.parametrize(
    ("suffix", "pack"), [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress)]
)
def test_quotes_comments_gaps_and_mixed_rows(file, suffix, pack):
    data = sk.read(file(f"toy.arff{suffix}", pack((HEAD + ROWS).encode())))
    assert data.feature_names == ['it\'s, 5% "big"', "colour"]
    assert_array_equal(data.X.toarray(), [[1.5, 1], [np.nan, 2], [0, 0], [-2, 0]])
    assert_array_equal(data.Y, [[1, 0], [0, 1], [0, 0], [np.nan, 1]])
    assert data.kinds["colour"] == "category"
    assert "weights" in data.origin.notes[0]


def test_dense_rows_give_a_frame_with_text_and_dates(file):
    head = "@relation r\n@attribute s string\n@attribute d date 'dd/MM/yyyy'\n"
    head += "@attribute y {1,0}\n@data\n"
    data = sk.read(file("a.arff", head + "'a, b',02/01/2024,1\n'c'\t?\t0\n"), "y")
    assert data.X["s"].tolist() == ["a, b", "c"]
    assert data.X["d"][0] == pd.Timestamp("2024-01-02")
    assert data.Y["y"].tolist() == [1, 0]


def test_labels_come_from_the_flag_then_the_xml_then_the_relation(file):
    path = file("toy-train.arff", HEAD + ROWS)
    assert sk.read(path).label_names == ["a", "b"]
    file("toy.xml", '<labels xmlns="urn:x"><label name="b"/></labels>')
    assert sk.read(path).label_names == ["b"]
    assert sk.read(path, "a").label_names == ["a"]
    file("toy-train.xml", '<labels><label name="z"/></labels>')
    with pytest.raises(ValueError, match="lacks 'z'"):
        sk.read(path)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,red,1", "3 values"),
        ("x,red,1,no", "is numeric, but its value is 'x'"),
        ("1,green,1,no", "'green' is not among"),
        ("1,red,2,no", "'2' is not among"),
        ("1,'red,1,no", "quote is not closed"),
        ("inf,red,1,no", "infinite"),
        ("{4 1}", "past the last"),
        ("{99999999999999999999 1}", "past the last"),
        ("{0 1,0 2}", "given twice"),
        ("{0 1", "closing brace"),
        ("{-1 1}", "INDEX VALUE"),
    ],
)
def test_a_malformed_row_gets_its_line_and_cause(file, row, cause):
    with pytest.raises(ValueError, match=rf"toy\.arff, line 13: .*{cause}"):
        sk.read(file("toy.arff", HEAD + ROWS + row))


@pytest.mark.parametrize(
    ("line", "cause"),
    [("@attribute a numeric", "twice"), ("@attribute c relational", "type"), ("1,2", "expected")],
)
def test_a_malformed_header_gets_its_line_and_cause(file, line, cause):
    with pytest.raises(ValueError, match=f"line 8: .*{cause}"):
        sk.read(file("toy.arff", HEAD.replace("@DATA", f"{line}\n@data") + ROWS))


@given(
    st.lists(
        st.tuples(
            st.integers(0, 250), st.integers(0, 9), st.text("{}',\"%?\\ \n\t@-1e.x\0é", max_size=4)
        ),
        max_size=4,
    )
)
def test_mangled_files_give_only_value_errors(file, edits):
    text = HEAD + ROWS
    for place, length, new in edits:
        text = text[:place] + new + text[place + length :]
    try:
        data, message = sk.read(file("toy.arff", text)), "toy"
        assert data.X.shape[0] == len(data.Y) > 0
    except ValueError as error:
        message = str(error)
    assert "toy" in message


WORDS = st.text("ab ,'\"%{}?\\\t\né漢", min_size=1, max_size=6).map(lambda text: f"<{text}>")
NUMBERS = st.floats(allow_infinity=False) | st.just(0.0)


@given(
    st.lists(WORDS, min_size=3, max_size=3, unique=True),
    st.lists(st.tuples(NUMBERS, WORDS, st.sampled_from([0, 1, np.nan])), min_size=1, max_size=6),
    st.booleans(),
)
def test_what_is_written_reads_back(tmp_path, names, rows, is_sparse):
    frame = pd.DataFrame(rows, columns=names)
    X = sparse.csr_matrix(frame[names[:1]]) if is_sparse else frame[names[:2]]
    data = sk.Dataset(X, frame[names[2:]], feature_names=names[: X.shape[1]])
    sk.write(data, tmp_path / "out.arff")
    back = sk.read(tmp_path / "out.arff")
    assert sparse.issparse(back.X) == is_sparse
    assert back.features.frame().astype(object).equals(data.features.frame().astype(object))
    pd.testing.assert_frame_equal(back.Y, data.Y)


def test_a_compression_bomb_and_a_cut_file_are_refused(file):
    with pytest.raises(ValueError, match="unpacks to more than"):
        sk.read(file("bomb.arff.gz", gzip.compress(b" " * 10**7) * 30))
    with pytest.raises(ValueError, match="not a whole"):
        sk.read(file("cut.arff.gz", gzip.compress(HEAD.encode())[:-9]))


def test_matlab_with_transposed_signed_labels(tmp_path, file):
    savemat(tmp_path / "a.mat", {"data": sparse.eye(3), "target": [[1, -1, 1], [-1, -1, 1]]})
    data = sk.read(tmp_path / "a.mat")
    assert sparse.issparse(data.X)
    assert_array_equal(data.Y, [[1, 0], [0, 0], [1, 1]])
    savemat(tmp_path / "b.mat", {"other": [1]})
    with pytest.raises(ValueError, match="but has 'other'"):
        sk.read(tmp_path / "b.mat")
    with pytest.raises(ValueError, match=r"cut\.mat"):
        sk.read(file("cut.mat", (tmp_path / "a.mat").read_bytes()[:200]))
