import re

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import skewless as sk

CLEAN = """id,café,size,day,a,b
007,thé,1.5,2024-01-31,1,0
008,noir,-1200.25,2024-02-01,0,
009,thé,,2024-03-02,1,1
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("-1200.25", '"($1,200.25)"'),
    "mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Faults, by day\n\n" + CLEAN,
    "padded title": "Faults,,,,,\n,,,,,\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "row of types": "text,text,number,date,label,label\n" + CLEAN,
    "rule": CLEAN.replace("b\n", "b\n,,-,-,,\n"),
    "totals": CLEAN + "Total,,-1198.75,,2,1\n",
    "empty rows": CLEAN.replace("\n008", "\n\n,,,,,\n  \n008") + "\n\n",
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",noir", ', "noir"'),
    "spare separator": CLEAN.replace("\n", ",\n"),
    "spare separator in rows": CLEAN.replace("\n", ",\n").replace("b,\n", "b\n"),
    "words": CLEAN.replace(",1,0\n", ",YES,false\n").replace(",0,\n", ",n,NA\n"),
    "gap": CLEAN.replace("thé,,", "thé,N/A,"),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1/2/24"),
    "month first": CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
    "month names": CLEAN.replace("2024-01-31", "31 Jan 2024").replace(
        "2024-02-01", '"February 1, 2024"'
    ),
}


def assert_clean(data):
    assert data.kinds == {"id": "id", "café": "category", "size": "number", "day": "date"}
    assert data.X["café"].tolist() == ["thé", "noir", "thé"]
    assert_array_equal(data.X["size"], [1.5, -1200.25, np.nan])
    assert data.X["day"].dt.strftime("%m%d").tolist() == ["0131", "0201", "0302"]
    assert_array_equal(data.Y, [[1, 0], [0, np.nan], [1, 1]])


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["A, b", "last:2"])
@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it(file, way, labels):
    assert_clean(sk.read(file("t.csv", SAVED[way]), labels))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "arff"])
def test_written_tables_read_back_with_their_own_values(file, tmp_path, suffix):
    sk.write(sk.read(file("t.csv", SAVED["words"]), "a,b"), out := tmp_path / f"out.{suffix}")
    assert_clean(back := sk.read(out, "a,b"))
    assert back.table.column("id").tolist() == ["007", "008", "009"]


def test_json_lines(file):
    data = sk.read(file("t.jsonl", '{"x": 1, "t": ["a", "b"]}\n\n{"t": []}\n{"x": 2.5}\n'), "t")
    assert_array_equal(data.X["x"], [1, np.nan, 2.5])
    assert_array_equal(data.Y, [[1, 1], [0, 0], [0, 0]])
    with pytest.raises(ValueError, match="line 2: it is not one whole JSON"):
        sk.read(file("t.jsonl", '{"x": 1}\n{"x"\n'), "x")


@pytest.mark.parametrize(
    "cell",
    [
        "Drama|Sci Fi",
        "drama, Sci Fi",
        "Sci Fi;Drama;",
        "['Drama', 'Sci Fi']",
        "['Drama' 'Sci Fi']",
        '["Drama","Sci Fi"]',
    ],
)
def test_tags(cell):
    table = pd.DataFrame({"x": [1, 2, 3, 4], "genres": [cell, "Drama", None, "Drama"]})
    data = sk.read(table, "genres")
    assert data.Y.to_dict("list") == {"Drama": [1, 1, 0, 1], "Sci Fi": [1, 0, 0, 0]}
    assert data.origin.blank_labels == 1
    assert sk.read(table, "genres", blank_labels="unknown").Y.iloc[2].isna().all()


def test_a_list_of_tags_is_never_run(tmp_path):
    cell = f"['a', open({str(tmp_path / 'x')!r}, 'w')]"
    with pytest.raises(ValueError, match="not a whole list"):
        sk.read(pd.DataFrame({"x": [1], "t": [cell]}), "t")
    assert not (tmp_path / "x").exists()


def test_a_class_column(file):
    data = sk.read(file("t.csv", "x,kind\n1,cat\n2,None\n3,\n4,cat\n"), "kind")
    assert data.label_names == ["cat", "None"]
    assert data.target().codes.tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize(
    ("text", "message", "cure", "first"),
    [
        ("x;y\n1,234;1\n2;0\n", "line 2: '1,234'.*`decimal=", {"decimal": "comma"}, 1.234),
        ("x;y\n1.234;1\n2;0\n", "line 2: '1.234'.*`decimal=", {"decimal": "comma"}, 1234),
        (
            "x,y\n01/02/2024,1\n",
            "line 2: .*`dates=",
            {"dates": "day-first"},
            pd.Timestamp("2024-02-01"),
        ),
        (
            "x,y\n1,1\n2,0\n3,0\n4,0\n5O,1\n",
            "line 6: .*'5O' is not one",
            {"kinds": {"x": "category"}},
            "1",
        ),
    ],
)
def test_what_is_ambiguous_is_asked_not_guessed(file, text, message, cure, first):
    with pytest.raises(ValueError, match=message):
        sk.read(file("t.csv", text), "y")
    assert sk.read(file("t.csv", text), "y", **cure).X["x"][0] == first


def test_decimals_with_a_slip_far_down(file):
    text = "x,y\n" + "".join(f"{row}.5,1\n" for row in range(300))
    assert np.isnan(sk.read(file("t.csv", text + "n/a,0\n"), "y").X["x"][300])
    with pytest.raises(ValueError, match="line 302: 'x' holds numbers"):
        sk.read(file("t.csv", text + "1.5 kg,0\n"), "y")


@given(
    st.lists(
        st.tuples(st.integers(0, 110), st.integers(0, 9), st.text(',;"\n\t 1.-x/', max_size=3)),
        max_size=4,
    )
)
def test_mangled_tables_give_only_errors_that_say_where(file, edits):
    text = CLEAN
    for place, length, new in edits:
        text = text[:place] + new + text[place + length :]
    try:
        data, message = sk.read(file("t.csv", text), "last:2"), "t.csv"
        assert len(data.X) == len(data.Y) > 0
    except sk.InputError as error:
        message = str(error)
    assert re.search(r"t\.csv|column", message)


def test_another_column_can_settle_the_decimal_mark(file):
    assert sk.read(file("t.csv", "x;z;y\n1.234;0,5;1\n2;1;0\n"), "y").X["x"][0] == 1234


@pytest.mark.parametrize(
    ("text", "labels", "message"),
    [
        (CLEAN, None, "look like labels: 'a', 'b'"),
        (CLEAN, "sise", "did you mean 'size'"),
        (CLEAN, "size", "continuous"),
        (CLEAN, "*", "must be 0/1"),
        (CLEAN + "010,x\n", "a", "line 5: the row has 2 cells"),
        (
            CLEAN.replace("noir", '"no\nir"') + "1,x,1,2024-01-01,2,0\n",
            "a,b",
            "line 6: the label 'a' is '2'",
        ),
        (CLEAN.replace(",1,0\n", ',1,"0\n'), "a", "line 2: a quote is not closed"),
        (CLEAN.replace("02-01", "02-31"), "a", "line 3: 'day' holds dates"),
        (CLEAN.replace("size", "day"), "a", "More than one column is named 'day'"),
        ("1.5,2,0\n2.5,3,1\n", "last:1", "needs a header"),
        ("x,y\n", "y", "no rows"),
        ("", "y", "empty"),
        (b"\x00\x01\x81\xff", "y", "not UTF-8"),
    ],
)
def test_faults_are_named(file, text, labels, message):
    with pytest.raises(ValueError, match=message):
        sk.read(file("t.csv", text), labels)


@given(
    st.text("aZ éüñß€’–ÀœÇ", min_size=1, max_size=12).map("a".join),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_text_survives_each_encoding(file, word, encoding):
    path = file("t.csv", f"x,y\n<{word}>,1\n".encode(encoding))
    assert sk.read(path, "y").X["x"][0] == f"<{word}>"


def test_kinds_are_guessed_and_can_be_overruled(frame):
    frame = frame.assign(
        n=range(300), formula=["C" * (5 + row % 30) + str(row) for row in range(300)]
    )
    kinds = sk.read(frame, "faults", kinds={"hours,load": "category"}).kinds
    expected = ["id", "category", "number", "category", "text", "id", "ngrams"]
    assert [
        kinds[name] for name in ("id", "site", "pressure", "hours", "remark", "n", "formula")
    ] == expected


def test_stacked_files_are_matched_by_name(file):
    first, second = file("a.csv", "x,y\n1,0\n"), file("b.tsv", "y\tx\n1\t2\n")
    assert sk.read([first, second], "y").X["x"].tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"c\.csv, line 2"):
        sk.read([first, file("c.csv", "x,y\n1,7\n")], "y", label_style="columns")


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


def test_labels_and_groups_on_other_sheets(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx",
        notes=[["Made up"]],
        data=[["A title"], [], ["id", "x", "z"], [1, 5, 0.5], [2, 6, 1.5], [3, 7, 2.5]],
        answers=[["sick"], [True], [], [False]],
        people=[["id", "who", "age"], [1, "p", 30], [2, "p", 30], [3, "q", 40]],
        shuffled=[["id", "late"], [3, 1], [2, 0], [1, 0]],
    )
    data = sk.read(path, "answers", groups="who")
    assert data.feature_names == ["id", "x", "z"]
    assert_array_equal(data.Y["sick"], [1, np.nan, 0])
    assert data.groups.tolist() == ["p", "p", "q"]
    with pytest.raises(ValueError, match="no column 'late'"):
        sk.read(path, "late")


def test_a_workbook_with_one_very_far_cell_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(ValueError, match="cells are more than the limit"):
        sk.read(tmp_path / "t.xlsx", "x")
