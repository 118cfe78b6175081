"""Writing files under the rules of Windows, as Python's documentation gives them."""

import codecs
from pathlib import Path

import pandas as pd
import pytest

import skewless as sk
from skewless.io.output import atomic as excel_mark
from skewless.io.output import atomic as files
from skewless.io.output.atomic import atomic_folder

ACCENTED = pd.DataFrame({"town": ["Basel", "Bern", "Zürich"], "y": [0, 1, 1]})


def refuse(*_, **__):
    raise PermissionError(13, "Access is denied")


def test_an_empty_folder_is_filled_though_nothing_can_be_renamed_onto_it(monkeypatch, tmp_path):
    replace = Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda old, new: refuse() if new.is_dir() else replace(old, new)
    )
    (tmp_path / "out").mkdir()
    with atomic_folder(tmp_path / "out", tmp_path / "in") as draft:
        (draft / "part.parquet").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "part.parquet"]


def test_a_file_that_another_program_opens_meanwhile_is_named_and_kept(monkeypatch, file):
    path = file("out.csv", "old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(sk.InputError, match=r"out\.csv cannot be replaced.*close it"):
        sk.write(ACCENTED, path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_file_that_is_open_already_is_refused_before_the_work(monkeypatch, file):
    path = file("out.csv", "old")
    monkeypatch.setattr(files, "is_windows", lambda: True)
    assert files.check_output(path) == path
    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(sk.InputError, match="close it"):
        files.check_output(path)


@pytest.mark.parametrize(
    ("on_windows", "setting", "n_rows", "is_marked"),
    [
        (True, None, 3, True),
        (True, None, 2, False),
        (True, "0", 3, False),
        (False, None, 3, False),
        (False, "1", 3, True),
    ],
)
def test_a_csv_is_marked_for_excel_only_where_that_is_needed(
    monkeypatch, tmp_path, on_windows, setting, n_rows, is_marked
):
    monkeypatch.setattr(excel_mark, "is_windows", lambda: on_windows)
    monkeypatch.setattr(excel_mark, "_BLOCK", 4)
    monkeypatch.delenv("SKEWLESS_CSV_BOM", raising=False)
    if setting:
        monkeypatch.setenv("SKEWLESS_CSV_BOM", setting)
    table = ACCENTED[:n_rows]
    sk.write(table, path := tmp_path / "out.csv")
    assert path.read_bytes() == codecs.BOM_UTF8 * is_marked + table.to_csv(index=False).encode()
    assert sk.read(path, "y").X["town"].tolist() == table["town"].tolist()
