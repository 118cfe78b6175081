"""A CSV file that is read in chunks gives the same table, or the same error, as in one."""

import bz2
import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skewless as sk
from skewless.core import limits
from skewless.io.formats import delimited
from skewless.io.formats import file as files

ROWS = 400


def make_table():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(ROWS)],
            "load": random.random(ROWS).round(4).astype(str),
            "day": [f"{1 + row % 12:02}/{1 + row % 7:02}/2024" for row in range(ROWS - 1)]
            + ["25/03/2024"],
            "fault": random.integers(2, size=ROWS).astype(str),
            "note": "fine",
        }
    )


@pytest.fixture
def table():
    return make_table()


def outcome(path, **how):
    try:
        return sk.read(path, **{"labels": "fault"} | how)
    except sk.InputError as error:
        return str(error)


def in_chunks(path, size=700, memory=10**9, **how):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", size)
        patch.setattr(delimited, "HELD_CHUNK_BYTES", size)
        patch.setattr(limits, "FILE_BYTES", 1000)
        patch.setattr(limits, "memory_bytes", lambda: memory)
        return outcome(path, **how)


def both(path, content, size=700, **how):
    """Return the outcome in one chunk, having checked that small chunks give the same."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    whole, chunks = outcome(path, **how), in_chunks(path, size, **how)
    if isinstance(whole, str):
        assert chunks == whole
        return whole
    assert not isinstance(chunks, str), chunks
    pd.testing.assert_frame_equal(chunks.table.values, whole.table.values, check_exact=True)
    pd.testing.assert_frame_equal(chunks.Y, whole.Y)
    assert (chunks.kinds, chunks.origin.notes) == (whole.kinds, whole.origin.notes)
    return whole


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_an_accent_in_the_last_chunk_settles_the_encoding(path, table, encoding, ending):
    table.loc[ROWS - 2, "note"] = "café"
    data = both(path, table.to_csv(index=False, lineterminator=ending).encode(encoding))
    assert data.X["note"][ROWS - 2] == "café"


def test_kinds_are_settled_by_the_whole_file(path, table):
    table.loc[ROWS - 5, "load"] = "n/a"
    table.loc[ROWS - 6, "fault"] = ""
    data = both(path, table.to_csv(index=False))
    assert data.X["load"].isna().sum() == data.Y["fault"].isna().sum() == 1
    assert data.X["day"][1] == pd.Timestamp("2024-02-02")
    assert data.X["day"][7] == pd.Timestamp("2024-01-08")


@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from(",;\t|"), st.integers(50, 3000))
def test_quoted_line_breaks_may_cross_chunks(tmp_path_factory, seed, separator, size):
    table = make_table()
    notes = ["fine", "two\nlines", 'a 5" pipe', "a,b;c|d", "gap\n\n\nhere", "long\n" * 30 + "end"]
    table["note"] = np.random.default_rng(seed).choice(notes, ROWS)
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    data = both(path, table.to_csv(index=False, sep=separator), size)
    assert separator == "\t" or data.X["note"].tolist() == table["note"].tolist()


def test_a_title_blank_rows_totals_and_a_column_that_starts_late(path, table):
    table[""] = np.where(table.index > 390, "late", "")
    lines = table.to_csv(index=False).splitlines(keepends=True)
    lines[200:200] = ["\n" * 1500, ",,,,,\n"]
    data = both(path, "".join(["Faults of 2024\n\n", *lines, "Total,9.5,,3,,\n\n"]))
    assert len(data) == ROWS
    assert data.table.names[-1] == "Unnamed: 5"


def test_spaces_stray_quotes_and_no_header(path, table):
    assert len(both(path, table.to_csv(index=False, sep=" ", quoting=1))) == ROWS
    assert (
        len(both(path, table.to_csv(index=False, header=False), labels="4", no_header=True)) == ROWS
    )
    table.loc[200::7, "note"] = "@open"
    assert len(both(path, table.to_csv(index=False, sep="\t").replace("@", '"'))) == ROWS


@pytest.mark.parametrize("row", ["1,2\n", '7,0.5,01/01/2024,1,"open\n', "7,oops,01/01/2024,1,x\n"])
def test_a_fault_far_down_is_named_by_its_line(path, table, row):
    table.loc[5, "note"] = "two\nlines"
    lines = table.to_csv(index=False).splitlines(keepends=True)
    lines.insert(349, row)
    assert "line 350" in both(path, "".join(lines))


def test_a_quote_that_never_closes_is_not_followed_to_the_end(path, table, monkeypatch):
    monkeypatch.setattr(limits, "CELL_CHARACTERS", 500)
    table.loc[150, "note"] = "@open"
    assert "line 152" in both(path, table.to_csv(index=False).replace("@", '"'))


def test_compressed_files(tmp_path, table):
    content = table.to_csv(index=False).encode()
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", content)
    assert len(both(tmp_path / "t.zip", None)) == ROWS
    assert len(both(tmp_path / "t.csv.gz", gzip.compress(content))) == ROWS
    small = gzip.compress(b"x,fault\n" + b"0.25,1\n0.75,0\n" * 500)  # too large only once unpacked
    assert len(both(tmp_path / "small.csv.gz", small)) == 1000
    (tmp_path / "cut.csv.bz2").write_bytes(bz2.compress(content)[:-50])
    assert "not a whole .bz2 file" in in_chunks(tmp_path / "cut.csv.bz2")


def test_the_limit_follows_the_memory(path, table, monkeypatch):
    content = table.to_csv(index=False).encode()
    path.write_bytes(content)
    packed = path.with_suffix(".csv.gz")
    packed.write_bytes(gzip.compress(content))
    enough = limits.MEMORY_PER_BYTE * len(content)
    for file in (path, packed):
        assert len(in_chunks(file, memory=enough)) == ROWS
        assert "GB of memory, so keep fewer" in in_chunks(file, memory=enough - 200)
    monkeypatch.setattr(limits, "CELLS", 500)
    assert "cells are more than the limit" in in_chunks(path, memory=enough)


def test_other_formats_and_other_bytes_are_refused(tmp_path, table):
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    table.to_parquet(tmp_path / "t.parquet")
    for name in ("t.jsonl", "t.parquet"):
        assert "only CSV may be larger" in in_chunks(tmp_path / name)
    assert "not UTF-8" in both(tmp_path / "t.csv", table.to_csv(index=False) + "\0")
