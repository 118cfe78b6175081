"""A file that is predicted in chunks gives the same output, or the same error, as in one."""

import bz2
import gzip
import json
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skewless as sk
from skewless.core import limits
from skewless.io.formats import arrow, delimited
from skewless.io.formats import file as files

pytestmark = pytest.mark.filterwarnings("ignore::skewless.InputWarning")
ROWS = 1500


def make_table():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(ROWS)],
            "load": random.integers(0, 900, ROWS).astype(str),
            "site": random.choice(["north", "south", "west"], ROWS),
            "day": [f"{1 + row % 12:02}/{1 + row % 7:02}/2024" for row in range(ROWS)],
            "note": "fine",
        }
    )


@pytest.fixture
def table():
    return make_table()


@pytest.fixture(scope="module")
def model():
    table = make_table().drop(columns="note")
    table["load"] = table["load"].astype(int)
    table["day"] = pd.to_datetime(table["day"], dayfirst=True)
    table["fault"] = (table["load"] + 20 * table["day"].dt.month > 800).astype(int)
    return sk.train(sk.read(table, labels="fault"), "plain")


@pytest.fixture
def both(model, tmp_path):
    """Return the outcome in one chunk, having checked that small chunks give the same."""

    def outcome(path, ending, how):
        output = tmp_path / f"out{ending}"
        try:
            sk.predict_file(model, path, output, scores=True, ids=True, **how)
        except sk.InputError as error:
            return str(error)
        if ending == ".parquet":
            return pd.read_parquet(output)
        return pd.read_csv(output, dtype=str, na_filter=False).astype({"fault_score": float})

    def both(path, ending=".csv", size=9000, **how):
        whole = outcome(path, ending, how)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(files, "BLOCK_BYTES", size)
            patch.setattr(delimited, "STREAMED_CHUNK_BYTES", size)
            patch.setattr(arrow, "CHUNK_VALUES", 1500)
            patch.setattr(limits, "FILE_BYTES", 100)  # so that it cannot be read whole
            in_chunks = outcome(path, ending, how)
        if isinstance(whole, str):
            assert in_chunks == whole
        else:
            assert not isinstance(in_chunks, str), in_chunks
            pd.testing.assert_frame_equal(in_chunks, whole, rtol=0, atol=1e-12)
        return whole

    return both


def as_csv(table, **how):
    table = table.assign(day=table["day"].mask(table.index == ROWS - 9, "25/03/2024"))
    return table.to_csv(index=False, **how)


def test_it_is_what_predict_gives_and_ids_keep_their_zeros(both, model, table, file):
    path = file("new.csv", as_csv(table))
    written = both(path, ".parquet")
    expected = model.predict(path, scores=True, ids=True)
    text = expected.dtypes[["id", "day"]].to_dict()
    pd.testing.assert_frame_equal(written.astype(text), expected)
    assert written["id"][7] == "00007"


def test_titles_semicolons_and_a_decimal_comma_that_shows_late(both, model, table, file):
    table.loc[3, "load"] = "1,250"
    table.loc[1400, "load"] = "7,5"
    content = "Report of März\r\n\r\n" + as_csv(table, sep=";", lineterminator="\r\n")
    written = both(file("new.csv", content.encode("windows-1252")))
    row = {"load": 1.25, "site": table["site"][3], "day": "2024-04-04"}
    assert written["fault_score"][3] == pytest.approx(model.predict_scores(row).iloc[0, 0])


@pytest.mark.parametrize("earlier", [False, True])
def test_only_a_last_and_lone_row_of_totals_is_left_out(both, table, file, earlier):
    table.loc[range(200, 1400) if earlier else []] = ["Total", "5", "", "", ""]
    written = both(file("new.csv", as_csv(table) + "Total,12345,,,\n,,,,\n\n"))
    assert len(written) == ROWS + earlier


@settings(max_examples=5)
@given(
    notes=st.lists(st.text('a \n",;\t', max_size=8), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    size=st.integers(6000, 15000),
)
def test_quoted_cells_of_any_shape(both, file, notes, separator, size):
    table = make_table().assign(note=np.resize(notes, ROWS))
    both(file("new.csv", as_csv(table, sep=separator)), size=size, carry="note")


def test_a_quote_inside_a_cell_opens_nothing(both, table, file):
    table.loc[::7, "note"] = "two\nlines"
    table.loc[300, "note"] = "INCH"
    assert len(both(file("new.csv", as_csv(table).replace("INCH", '5" pipe')))) == ROWS


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("many", "is not one"),
        ("1,2,3", "has 7 cells"),
        ('"5', "not closed"),
        ("1e305", "past the limit"),
    ],
)
def test_an_error_names_the_line_of_the_file(both, table, file, tmp_path, cell, cause):
    table.loc[[5, 600], "note"] = "two\nlines"
    table.loc[1200, "load"] = "BAD"
    message = both(file("new.csv", "Title\n" + as_csv(table).replace("BAD", cell)))
    assert message.startswith("new.csv, line 1205: ")
    assert cause in message
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]


def test_dates_that_never_show_their_order_are_refused(both, table, file):
    assert "day or its month first" in both(file("new.csv", table.to_csv(index=False)))


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_compressed_text(both, table, file, tmp_path, ending):
    content = as_csv(table).encode("utf-16")
    path = tmp_path / f"new.csv.{ending}"
    if ending == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("inner/new.csv", content)
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[ending].compress(content))
    assert len(both(path)) == ROWS
    assert "not a whole" in both(file(path.name, path.read_bytes()[:-200]))


def test_a_file_that_unpacks_to_too_much_is_still_refused(both, table, file, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 100)
    monkeypatch.setattr(limits, "COMPRESSION", 2)
    assert "unpacks to more" in both(file("new.csv.gz", gzip.compress(as_csv(table).encode())))


def test_a_missing_column_is_refused_before_the_rest_is_read(model, table, file, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(delimited, "STREAMED_CHUNK_BYTES", 9000)
    with pytest.raises(sk.InputError, match="lack 1 column"):
        model.check(file("new.csv", as_csv(table.drop(columns="load")) + "1,2\n"))


def test_a_file_without_a_header(both, table, file):
    content = as_csv(table.drop(columns="note"), header=False)
    assert len(both(file("new.csv", content), no_header=True)) == ROWS


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_json_lines_whose_keys_and_types_change(both, table, file, ending):
    rows = table.assign(id=range(ROWS), day="2024-03-01").drop(columns="note").to_dict("records")
    for number, row in enumerate(rows):
        row["load"] = None if number < 1100 else number + 0.125
        if number > 1300:
            row["weight"] = 2 if number < 1490 else 2.5
        if number > 1200:
            del row["site"]
    del rows[1400]["id"]
    lines = [json.dumps(row) for row in rows]
    assert len(both(file("new.jsonl", "\n".join(lines)), ending, carry="weight")) == ROWS
    lines[1000] = "{oops"
    assert both(file("new.jsonl", "\n".join(lines))).startswith("new.jsonl, line 1001: ")


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_parquet_whose_missing_values_and_times_come_late(both, table, tmp_path, ending):
    table["id"] = pd.array(2**60 + np.arange(ROWS), "Int64")
    table["day"] = pd.to_datetime(table["day"], dayfirst=True)
    table["site"] = table["site"].astype("category")
    table.loc[1400, ["id", "day"]] = [None, pd.Timestamp("2024-03-01 12:30")]
    table.to_parquet(tmp_path / "new.parquet", row_group_size=400)
    written = both(tmp_path / "new.parquet", ending, carry="day,site")
    assert str(written["id"][1]) == str(2**60 + 1)
