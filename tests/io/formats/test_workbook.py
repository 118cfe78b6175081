import datetime as dt

import pandas as pd
import pytest
import xlsxwriter

import skewless as sk


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.xlsx"


def add_sheet(book, name, rows):
    sheet = book.add_worksheet(name)
    for at, row in enumerate(rows):
        sheet.write_row(at, 0, row)
    return sheet


def test_a_hidden_sheet_is_read_only_by_name(path):
    with xlsxwriter.Workbook(path) as book:
        add_sheet(book, "shown", [["x", "y"], [1.5, 1]])
        add_sheet(book, "old", [["x", "y"], [7, 0], [8, 0], [9, 1]]).hide()
    assert len(sk.read(path, "y")) == 1
    assert len(sk.read(path, "y", sheet="old")) == 3


def test_merged_cells_errors_and_formulas_without_values(path):
    rows = [["site", "x", "y"], ["", 1.5, 1], ["", "#SPILL!", 0], ["b", "#NAME?", 0]]
    with xlsxwriter.Workbook(path) as book:
        sheet = add_sheet(book, "data", [*rows, ["b", "#NULL!", 1], ["b", "", 1]])
        sheet.merge_range("A2:A3", "a")
        sheet.write_formula("B6", "=B2*2", None, "")
    data = sk.read(path, "y")
    assert data.X["site"].tolist() == list("aabbb")
    assert data.X["x"].fillna(-1).tolist() == [1.5, -1, -1, -1, -1]
    assert "1 merged cell" in data.origin.notes[0]
    assert "1 formula with no stored value ('B6')" in data.origin.notes[1]


@pytest.mark.parametrize(("from_1904", "serial"), [(False, 45322), (True, 43860)])
def test_serial_numbers_become_dates(path, from_1904, serial):
    with xlsxwriter.Workbook(path, {"date_1904": from_1904}) as book:
        header = ["Order date", "seen", "mixed", "price", "y"]
        sheet = add_sheet(book, "data", [header, *[[serial] * 4 + [1]] * 2])
        sheet.write_datetime("C3", dt.date(2024, 1, 31), book.add_format({"num_format": 14}))
    data = sk.read(path, "y", kinds={"seen": "date"})
    assert (data.X[header[:3]] == pd.Timestamp("2024-01-31")).all(axis=None)
    assert data.kinds["price"] == "number"
    assert "'Order date', 'mixed'" in data.origin.notes[0]


@pytest.mark.parametrize("key", ["id", "ID", "part"])
def test_a_sheet_in_another_order_is_joined_by_key_and_never_by_position(path, key):
    with xlsxwriter.Workbook(path) as book:
        add_sheet(book, "data", [["id", "x", "z"], [1, 0.5, 2], [2, 1.5, 4]])
        add_sheet(book, "answers", [[key, "y"], [2, 1], [1, 0]])
    with pytest.raises(sk.InputError, match='`join="answers"`'):
        sk.read(path, "y")
    for other in ("answers", path):
        assert sk.read(path, "y", join=other, on=f"id={key}").Y["y"].tolist() == [0, 1]
