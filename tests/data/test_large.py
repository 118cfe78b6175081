"""Reading a large table as a weighted sample."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import skewless as sk
from skewless.core import limits
from skewless.data import large
from skewless.data.events import add_history
from skewless.io.formats import arrow, delimited, file

ROWS = 20_000


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(large, "KEPT_ROWS", (2000, 2000))
    monkeypatch.setattr(large, "NEAR_MISSES", 0)
    monkeypatch.setattr(large, "_SMALL_BYTES", 0)
    monkeypatch.setattr(arrow, "CHUNK_VALUES", 10_000)
    monkeypatch.setattr(delimited, "STREAMED_CHUNK_BYTES", 2**16)
    monkeypatch.setattr(file, "BLOCK_BYTES", 2**16)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    load = random.normal(size=ROWS).round(4)
    return pd.DataFrame(
        {
            "load": load,
            "site": random.choice(["north", "south"], ROWS),
            "day": np.arange(ROWS) // 200,
            "w": random.integers(1, 4, ROWS),
            "fault": (load + 0.3 * random.normal(size=ROWS) > 2.5).astype(int),
        }
    )


def saved(table, folder, form):
    path = folder / f"t.{form}"
    if form == "csv":
        table.to_csv(path, index=False)
    elif form == "jsonl":
        table.to_json(path, orient="records", lines=True)
    elif form == "parquet":
        table.to_parquet(path)
    elif form == "db":
        with closing(sqlite3.connect(path)) as connection:
            table.to_sql("t", connection, index=False)
        return f"{path}#SELECT * FROM t"
    else:
        path.mkdir()
        for number, start in enumerate(range(0, len(table), 3000)):
            table[start : start + 3000].to_parquet(path / f"part.{number}.parquet")
    return path


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "db", "parts"])
def test_rare_rows_are_kept_and_the_weights_stand_for_the_rest(table, tmp_path, form):
    data = sk.read(saved(table, tmp_path, form), "fault", weight_column="w", rows_needed="auto")
    rows = table.iloc[data.source_rows]
    assert 800 < len(data) < 2000
    assert data.origin.whole_rows == ROWS
    assert data.X["load"].tolist() == rows["load"].tolist()
    assert data.positives == [table.eval("w * fault").sum()]
    assert data.sample_weight == pytest.approx(data.sampling_weight * rows["w"])
    # Rows that were read early, when chances were still high, must not weigh more in the end.
    for half in (rows["day"] < 50, rows["day"] >= 50):
        assert data.sampling_weight @ half == pytest.approx(ROWS / 2, rel=0.15)
    assert data.even_sample().Y["fault"].mean() < 3 * table["fault"].mean()


@pytest.mark.parametrize("form", ["csv", "db", "parts"])
def test_a_short_table_is_read_whole(table, tmp_path, form):
    path = saved(table[:3900], tmp_path, form)
    data = sk.read(path, "fault", rows_needed="auto")
    assert data.sample_weight is None
    pd.testing.assert_frame_equal(data.X, sk.read(path, "fault").X)


def test_by_default_only_a_table_past_the_limits_is_sampled(table, tmp_path, monkeypatch):
    path = saved(table, tmp_path, "parquet")
    assert len(sk.read(path, "fault")) == ROWS
    monkeypatch.setattr(limits, "ROWS", 10_000)
    with pytest.warns(UserWarning, match="weighted sample"):
        data = sk.read(path, "fault")
    for how in ({"rows_needed": "all"}, {"entity": "site", "time_column": "day"}):
        with pytest.raises(sk.InputError, match="limit"):
            sk.read(path, "fault", **how)
    for job in (sk.profile, sk.audit, lambda data: add_history(data, "site", "day")):
        with pytest.raises(sk.InputError, match="every row"):
            job(data)


def test_a_rare_tag_or_class_is_kept_wherever_it_lies(table, tmp_path):
    kind = np.where(table.index >= ROWS - 30, "leak", np.where(table["w"] == 1, "wear", "none"))
    table.assign(kind=kind).to_parquet(tmp_path / "parts", partition_cols=["kind"])
    data = sk.read(tmp_path / "parts", "kind", rows_needed="auto")
    assert data.Y.filter(like="leak").sum().item() == 30
    assert len(data) < 2000


def test_a_bad_label_far_down_is_refused_with_its_line(table, tmp_path):
    labels = np.where(table["fault"], "yes", "no").astype(object)
    labels[15_000] = "maybe"
    with pytest.raises(sk.InputError, match="maybe") as refusal:
        sk.read(saved(table.assign(fault=labels), tmp_path, "csv"), "fault", rows_needed="auto")
    assert refusal.value.line == 15_002


@pytest.mark.parametrize("form", ["csv", "parts"])
def test_a_second_pass_keeps_the_near_misses(table, tmp_path, monkeypatch, form):
    path = saved(table, tmp_path, form)
    is_near = ((table["load"] > 2.2) & (table["fault"] == 0)).to_numpy()
    even = sk.read(path, "fault", rows_needed="auto")
    monkeypatch.setattr(large, "NEAR_MISSES", 2000)
    data = sk.read(path, "fault", rows_needed="auto")
    kept = is_near[data.source_rows]
    assert kept.sum() > 5 * is_near[even.source_rows].sum()
    assert data.sample_weight @ kept == pytest.approx(is_near.sum(), rel=0.15)
    assert data.sample_weight.sum() == pytest.approx(ROWS, rel=0.1)
    assert len(data) < 2000


@pytest.mark.slow
def test_figures_and_row_numbers_are_those_of_the_whole_table(table, tmp_path):
    path = saved(table.drop(columns="w"), tmp_path, "csv")
    data = sk.read(path, "fault", rows_needed="auto")
    model = sk.train(data, "plain", split="random")
    assert model.to_frame()["rows"][0] == pytest.approx(ROWS, rel=0.1)
    assert "of the 20,000 rows" in model.notes[0]
    assert not model.check(table).findings
    result = sk.compare(data, ["plain"], folds=2, split="random", predictions=True)
    assert result.predictions["row"].tolist() == (data.source_rows + 1).tolist()
    assert result.verdict.command.startswith("skewless train")
    with pytest.raises(sk.InputError, match="every row"):
        sk.train(data.with_time("day"), "plain", threshold="top=5/1")
