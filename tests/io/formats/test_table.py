import gzip
import io
import json
import lzma
import zipfile
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import skewless as sk

TABLE = pd.DataFrame({"x": [1.5, 2.5, 0.5], "site": ["a b", 'c "d"', "a b"], "y": [1, 0, 1]})
CSV = TABLE.to_csv(index=False).encode()
KEEL = """@relation k
@attribute x real [-5.0, 5.0]
@attribute n integer[1,9]
@attribute Class {positive, negative}
@inputs x, n
@outputs Class
@data
1.5, <null>, negative
2.5, 3, positive
"""
LIBSVM = "0,2 1:1.5 3:2 # a comment\n 2:-1\n\n10 1:0.5\n"
FASTTEXT = "__label__a __label__b it drips, a lot\nit is brown __label__b\nfine\n"


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def feather(frame):
    stream = io.BytesIO()
    frame.to_feather(stream)
    return stream.getvalue()


FILES = {
    "t.csv.xz": lzma.compress(CSV),
    "t.zip": zipped(**{"in/t.csv": CSV, "README.txt": "x", "__MACOSX/._t.csv": "x"}),
    "t.parquet.gzip": TABLE.to_parquet(compression="gzip"),
    "t.parquet.gz": gzip.compress(TABLE.to_parquet()),
    "t.feather": feather(TABLE),
    "records.json": TABLE.to_json(orient="records", indent=1).encode(),
    "columns.json": TABLE.to_json().encode(),
    "index.json": TABLE.to_json(orient="index").encode(),
    "split.json": TABLE.to_json(orient="split", indent=1).encode(),
    "lists.json": json.dumps(TABLE.to_dict("list")).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": TABLE.to_dict("records")}).encode(),
    "lines.json": TABLE.to_json(orient="records", lines=True).encode(),
    "r.txt": b'"x" "site" "y"\n"1" 1.5 "a b" 1\n"2" 2.5 "c \\"d\\"" 0\n"3" 0.5 "a b" 1\n',
    "r.tsv": b'x\tsite\ty\nfirst\t1.5\ta b\t1\nsecond\t2.5\tc "d"\t0\nthird\t0.5\ta b\t1\n',
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_table(file, name):
    data = sk.read(file(name, FILES[name]), "y")
    assert data.X[data.learnt_columns].to_dict("list") == TABLE[["x", "site"]].to_dict("list")
    assert data.Y["y"].tolist() == [1, 0, 1]


def test_a_zip_of_several_tables_is_refused_but_may_hold_a_label_list(file):
    with pytest.raises(sk.InputError, match=r"holds 'a\.csv', 'b\.csv'"):
        sk.read(file("t.zip", zipped(**{"a.csv": CSV, "b.csv": CSV})), "y")
    arff = "@relation r\n@attribute y {0,1}\n@attribute x real\n@data\n1,2\n"
    members = {"s.arff": arff, "s.xml": '<labels><label name="y"/></labels>'}
    assert sk.read(file("t.zip", zipped(**members))).label_names == ["y"]


def test_keel(file):
    data = sk.read(file("k.dat", KEEL))
    assert data.Y.to_dict("list") == {"positive": [0, 1]}
    assert data.X.fillna(-1).to_dict("list") == {"x": [1.5, 2.5], "n": [-1, 3]}


@pytest.mark.parametrize("name", ["t.svm", "t.txt", "t"])
def test_libsvm(file, name):
    data = sk.read(file(name, LIBSVM))
    assert_array_equal(data.X.toarray(), [[1.5, 0, 2], [0, -1, 0], [0.5, 0, 0]])
    assert data.Y.to_dict("list") == {"0": [1, 0, 0], "2": [1, 0, 0], "10": [0, 0, 1]}


def test_libsvm_with_counts_signs_and_other_widths(file):
    assert sk.read(file("t.txt", "3 6 11\n" + LIBSVM)).X.shape == (3, 6)
    with pytest.raises(sk.InputError, match="promises 4 rows"):
        sk.read(file("t.txt", "4 6 11\n" + LIBSVM))
    with pytest.raises(sk.InputError, match="line 5: the indices must rise"):
        sk.read(file("t.svm", LIBSVM + "1 3:1 2:1\n"))
    data = sk.read([file("a.svm", "+1 1:2\n"), file("b.svm", "-1 3:4\n")])
    assert_array_equal(data.X.toarray(), [[2, 0, 0], [0, 0, 4]])
    assert data.Y["labels"].tolist() == [1, 0]


def test_fasttext(file):
    data = sk.read(file("t.train", FASTTEXT))
    assert data.X["text"].tolist() == ["it drips, a lot", "it is brown", "fine"]
    assert data.Y.to_dict("list") == {"a": [1, 0, 0], "b": [1, 1, 0]}


@pytest.mark.parametrize(
    "texts", [['"it drips', "fine", 'a gap of 3"'], ['"It drips" he said', '"bad', "fine"]]
)
def test_a_stray_quote_in_a_tab_separated_file_loses_no_row(file, texts):
    rows = "".join(f"{text}\t1\n" for text in texts)
    data = sk.read(file("t.tsv", f'text\ty\n{rows}ok\t1\n"two\nlines"\t0\n'), "y")
    assert data.X["text"].tolist() == [*texts, "ok", "two\nlines"]


@given(st.lists(st.text('a"\t\n ', max_size=5).map(lambda text: f"<{text}>"), min_size=1))
def test_properly_quoted_tab_separated_cells_are_left_alone(file, texts):
    table = pd.DataFrame({"text": texts, "y": 1, "more": texts})
    data = sk.read(file("t.tsv", table.to_csv(sep="\t", index=False)), "y")
    assert data.X["text"].tolist() == data.X["more"].tolist() == texts


LONG = "a" * (2**22 + 1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", lambda: '{"y": 1, "x": ' + "[" * 500 + "]" * 500 + "}", "30 deep"),
        ("t.json", lambda: '[{"y": 1, "x": ' + "[" * 5000 + "]" * 5000 + "}]", "30 deep"),
        ("t.jsonl", lambda: json.dumps({"y": 1, "x": LONG}), "longer than the limit"),
        ("t.json", lambda: json.dumps({"y": 1, "x": LONG}), "longer than the limit"),
        ("t.parquet", lambda: TABLE[:1].assign(x=LONG).to_parquet(), "longer than the limit"),
        ("t.feather", lambda: feather(TABLE[:1].assign(x=LONG)), "longer than the limit"),
        ("t.csv", lambda: f"x,y\n{LONG},1\n", "longer than the limit"),
        ("t.txt", lambda: f"__label__a {LONG}", "longer than the limit"),
        ("t.csv", lambda: "x,y\n1.5,1\n-1.7e308,0\n", r"line 3: 'x' is -1\.7e\+308"),
        ("t.svm", lambda: "1 2000000000:1\n", "columns are more than the limit"),
    ],
)
def test_limits_hold_in_every_format(file, name, content, message):
    with pytest.raises(sk.InputError, match=message):
        sk.read(file(name, content()), "y" if name[2:] not in ("txt", "svm") else None)


SAMPLES = FILES | {"k.dat": KEEL.encode(), "t.svm": LIBSVM.encode(), "t.txt": FASTTEXT.encode()}


@given(
    st.sampled_from(sorted(SAMPLES)),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3)), max_size=3),
)
def test_a_damaged_file_of_any_format_is_an_input_error(file, name, edits):
    content = SAMPLES[name]
    for share, length, new in edits:
        place = int(share * len(content))
        content = content[:place] + new + content[place + length :]
    with suppress(sk.InputError):  # any other exception fails the test
        data = sk.read(file(name, content), "y" if name in FILES else None)
        assert data.X.shape[0] == len(data.Y) > 0
