import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skewless as sk
from skewless.classify.auto import forest
from skewless.columns.date import Date
from skewless.columns.number import Number
from skewless.columns.parsing import parse_columns
from skewless.columns.text import Text
from skewless.core.arrays.products import WIDE
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable
from skewless.table.table import RecordTable

ABSENT = object()
NUMBERS = [None, np.nan, pd.NA, 0, 3, 2.5, np.float32(0.1), np.int64(2), True, "2.5", " 3 ", "2,5"]
NUMBERS += ["1.250", "-0.1234567", "007", "1_0", "٣"]
NUMBERS += ["", "n/a", "many", np.inf, 1e305, 1e9, -1e9, 2**70, [1, 2], ABSENT]
CATEGORIES = ["north", "NORTH ", "Zu\u0308rich", "zürich", "east", "", " ", "NA", None, np.nan, 7]
CATEGORIES += [7.0, "7.0", "07", True, np.int64(7), 0.5, np.inf, pd.NA, ["north"], ABSENT]


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(2, 1, (300, 2)), columns=["load", "heat"])
    rows["site"] = random.choice(["north", "Zürich", "7", "true"], 300)
    rows["shift"] = [*random.choice(["north", ""], 299), "once"]
    rows["fault"] = (rows["load"] + (rows["site"] == "7") > 3).astype(int)
    rows["leak"] = (rows["heat"] > 3).astype(int)
    rows.loc[::9, "heat"] = np.nan
    return rows


@pytest.fixture(scope="module")
def model(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(forest, "MOST_TREES", 8)
        patch.setattr(forest, "FEWEST_TREES", 8)
        return sk.train(sk.read(rows, labels="fault,leak"))


def outcome(predict, source, **how):
    """Return the answer or the error, and any warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer = predict(source, **how)
        except sk.InputError as error:
            answer = str(error)
    return answer, [str(warning.message) for warning in caught]


def assert_as_in_a_frame(predict, row, **how):
    fast, fast_warnings = outcome(predict, row, **how)
    general, general_warnings = outcome(predict, pd.DataFrame([row]), **how)
    assert fast_warnings == general_warnings
    if isinstance(general, str):
        assert fast == general
    else:
        pd.testing.assert_frame_equal(fast, general, rtol=0, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "values"),
    [("load", NUMBERS), ("heat", NUMBERS[:4]), ("site", CATEGORIES), ("shift", CATEGORIES)],
)
def test_odd_values_are_as_in_a_frame(model, column, values):
    for value in values:
        row = {"load": 2.0, "heat": 1, "site": "north", "shift": "north", column: value}
        row = {name: cell for name, cell in row.items() if cell is not ABSENT}
        assert_as_in_a_frame(model.predict, row, scores=True)


@pytest.mark.slow
@settings(max_examples=20)
@given(st.floats(-200, 200), st.floats(), st.text(max_size=3), st.sampled_from(["load", "LOAD "]))
def test_any_plain_row_is_as_in_a_frame(model, load, heat, shift, name):
    row = {name: load, "heat": heat, "site": "7", "shift": shift, "more": [1]}
    assert_as_in_a_frame(model.predict_scores, row)


@pytest.mark.parametrize("how", [{"top_k": 1}, {"at_least_one": True}, {"carry": "site"}])
def test_arguments_apply_to_one_row(model, rows, how):
    assert_as_in_a_frame(model.predict, rows.iloc[1].to_dict(), **how)


@pytest.mark.parametrize("kind", ["text", "ngrams", "category"])
def test_text_and_many_categories_are_as_in_a_frame(rows, kind):
    notes = [f"{site} pump{at % 250} is hot" for at, site in enumerate(rows["site"])]
    data = sk.read(rows.assign(note=notes), labels="fault,leak", kinds={"note": kind})
    model = sk.train(data, "plain")
    for note in [notes[0], " NORTH north\nhot ", "unheard of", "", "NA", None, 7, "nan"]:
        assert_as_in_a_frame(model.predict_scores, rows.iloc[1].to_dict() | {"note": note})


DATES = ["2024-03-25", "2024-03-25 05:06:07.123456", "2024-03-25T05:06", "2024-03-25T05", "NaT"]
DATES += ["2024-03-25T05:06:07Z", "2024-03-25 05:06-0330", "25/03/2024", "2024-02-30", "", "45000"]
AMOUNTS = ["$1,250.50", "1.250,5", "2,5", "1,5e3", "12%", "(4)", "1e3", "+3", "1_0", "–", "N/A"]
AMOUNTS += ["0x1F", "inf", "1 250", "3 kg", " 7 ", "1,250"]


@pytest.mark.parametrize(
    ("own", "cells"),
    [(Date(), DATES), (Number(), AMOUNTS), (Number("comma"), AMOUNTS), (Text(), CATEGORIES[:9])],
)
def test_one_cell_is_parsed_as_two_of_it_are(own, cells):
    def parsed(cell, n_rows):
        raw = RawTable.numbered(RecordTable.of_records([{"x": cell}] * n_rows))
        value = parse_columns(raw, {"x": own}, ReadOptions())[0].column("x")[0]
        return "missing" if pd.isna(value) else str(value)

    for cell in cells:
        alone, beside = (outcome(partial(parsed, cell), n_rows) for n_rows in (1, 2))
        assert alone == beside


@pytest.mark.slow
def test_one_row_of_text_scores_as_in_a_batch(rows, monkeypatch):
    monkeypatch.setattr(forest, "MOST_TREES", 8)
    monkeypatch.setattr(forest, "FEWEST_TREES", 8)
    words = np.random.default_rng(0).integers(300, size=(300, 8))
    rows = rows.assign(note=[" ".join(f"w{word}" for word in own) for own in words])
    model = sk.train(sk.read(rows, labels="fault,leak"))
    assert len(model.encoding.sources()) > WIDE
    alone = pd.concat(map(model.predict_scores, rows[:30].to_dict("records")))
    np.testing.assert_allclose(alone, model.predict_scores(rows)[:30], rtol=0, atol=1e-11)


def test_a_usual_row_builds_no_frame_of_its_cells(model, monkeypatch):
    monkeypatch.setattr(RecordTable, "values", property(lambda table: pytest.fail("a frame")))
    row = {"load": "5.5", "heat": None, "site": "North", "shift": "new"}
    model.predict(row).columns.name = "mine"
    assert model.predict(row)["fault"].tolist() == [1]
    assert model.predict(row).columns.name is None
    assert pickle.loads(pickle.dumps(model)).predict(row).equals(model.predict(row))


def test_scores_do_not_depend_on_the_batch_even_for_training_rows(model, rows):
    alone = pd.concat(map(model.predict_scores, rows.to_dict("records")))
    np.testing.assert_allclose(alone, model.predict_scores(rows), rtol=0, atol=1e-11)


def test_threads_can_share_a_model_from_its_first_use(model, rows, tmp_path):
    model.save(tmp_path / "model.skw")
    shared = sk.load(tmp_path / "model.skw")
    sources = [rows[at:] if at % 20 == 0 else rows.iloc[at].to_dict() for at in range(200)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(shared.predict_scores, sources))
    for source, answer in zip(sources, answers, strict=True):
        pd.testing.assert_frame_equal(answer, model.predict_scores(source), check_exact=True)


@pytest.mark.parametrize("version", [1, 2])
def test_old_files_give_the_same_for_one_row(version):
    path = Path(__file__).parents[1] / "models" / f"format-{version}.skw"
    for row in pd.read_csv(path.with_suffix(".csv"))[:3].to_dict("records"):
        assert_as_in_a_frame(sk.load(path).predict_scores, row)
