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
def test_quotes_comments_missing_values_and_mixed_rows(file, suffix, pack):
    data = sk.read(file(f"toy.arff{suffix}", pack((HEAD + ROWS).encode())))
    assert data.feature_names == ['it\'s, 5% "big"', "colour"]
    assert_array_equal(data.X.toarray(), [[1.5, 1], [np.nan, 2], [0, 0], [-2, 0]])
    assert_array_equal(data.Y, [[1, 0], [0, 1], [0, 0], [np.nan, 1]])
    assert data.kinds["colour"] == "category"
    assert_array_equal(data.sample_weight, [1, 1, 1, 3])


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
        ("1e305,red,1,no", "past the limit"),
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
def test_mangled_files_give_only_input_errors(file, edits):
    text = HEAD + ROWS
    for place, length, new in edits:
        text = text[:place] + new + text[place + length :]
    try:
        data, message = sk.read(file("toy.arff", text)), "toy"
        assert data.X.shape[0] == len(data.Y) > 0
    except sk.InputError as error:
        message = str(error)
    assert "toy" in message


WORDS = st.text("ab ,'\"%{}?\\\t\né漢", min_size=1, max_size=6).map(lambda text: f"<{text}>")
NUMBERS = st.floats(-1e300, 1e300) | st.sampled_from([0.0, np.nan])


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("declared", "row", "value"),
    [
        ("string", r"'caf\351\t\101\0401',1", "café\tA 1"),
        ("{a b 'c, d'}", "'c, d',1", "c, d"),
        ("{a b c}", "b 1", "b"),
        ("{light blue, red,}", "light blue,1,", "light blue"),
        ("{a,b} {0.5}", "b,1", "b"),
        ("numeric {2}", "7,,1", 7),
        ("numeric", "7 1 {0.25}", 7),
        ("numeric", "7,1,{2},", 7),
        ("numeric", "{0 7 1 1} {2}", 7),
        ("numeric", "{0 7,1 1,},{2}", 7),
        ('date "EEE, d MMM yy h:mm a"', "'Tue, 2 Jan 24 3:05 PM',1", "2024-01-02 15:05"),
        ("date \"yyyy-MM-dd'T'HH:mm:ssXXX\"", "2024-01-02T15:05:00+01:00,1", "2024-01-02 14:05"),
        ("date \"yyyyDDD H 'o''clock'\"", '"2024033 9 o\'clock",1', "2024-02-02 09:00"),
    ],
)
def test_as_weka_reads_it(file, declared, row, value):
    text = f"@relation r\n@attribute v {declared}\n@attribute y {{0,1}}\n@data\n{row}\n"
    data = sk.read(file("a.arff", text), "y")
    expected = pd.Timestamp(value) if declared.startswith("date") else value
    assert data.features.column("v")[0] == expected
    assert data.Y["y"].tolist() == [1]


@pytest.mark.parametrize(
    ("relation", "labels"),
    [
        ("'toy-weka.filters.Discretize--c1-R1: -C -2'", ["a", "b"]),
        ("'toy -c1 -C -1-weka.filters.Remove-R1'", ["b"]),
        ("'toy: -c -2'", ["a", "b"]),
    ],
)
def test_only_mekas_own_option_counts_the_labels(file, relation, labels):
    text = HEAD.replace("'toy: -C -2'", relation) + ROWS
    assert sk.read(file("toy.arff", text)).label_names == labels
    with pytest.raises(sk.InputError, match="Name the labels"):
        sk.read(file("toy.arff", HEAD.replace("'toy: -C -2'", "'run -c1'") + ROWS))


@pytest.mark.slow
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
