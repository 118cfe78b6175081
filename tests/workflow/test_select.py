import json

import numpy as np
import pandas as pd
import pytest

import skewless as sk


@pytest.mark.slow
def test_select_reports_and_writes_the_users_own_columns(frame, tmp_path):
    frame["day"] = pd.date_range("2024-01-01", periods=300)
    found = sk.select(sk.read(frame, "faults"), 4, resamples=3)
    assert sorted(found.ranking["name"]) == sorted(frame.columns.drop(["id", "faults"]))
    assert "temperature" in found.kept
    assert found.ranking["reason"][0].startswith("strong on")
    assert found.ranking["frequency"].sum() == pytest.approx(4)
    sk.write(found.data, tmp_path / "out.csv")
    expected = frame[[name for name in frame if name in ("id", "faults", *found.kept)]]
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out.csv", keep_default_na=False), expected
    )


@pytest.fixture(scope="module")
def machines():
    return sk.read(sk.make_sample(800), "faults")


@pytest.fixture(scope="module")
def one_column(machines):
    return sk.select(machines, "10%", strategy="greedy")


@pytest.mark.slow
def test_the_advice_comes_from_the_curve_and_a_losing_size_is_warned_of(one_column):
    assert len(one_column.kept) == 1
    assert one_column.signal
    assert one_column.advice.keep >= 5
    assert f"use `keep={one_column.advice.keep}`" in one_column.notes[0]
    assert f"Keep {one_column.advice.keep} of 8 columns" in sk.Report(one_column).to_latex()
    curve = one_column.size_curve
    assert curve.index.tolist() == list(range(1, 9))
    assert (curve["high"] - curve["mean"] > 4 * curve["error"]).all()


@pytest.mark.slow
def test_noise_columns_rank_last_and_do_not_beat_chance(one_column):
    ranking = one_column.ranking.set_index("name")
    assert set(ranking.index[-2:]) == {"site", "humidity"}
    assert not ranking["beats_chance"][-2:].any()
    assert ranking["beats_chance"][:5].all()
    assert ranking["score"].is_monotonic_decreasing
    assert ranking["redundancy_contribution"].sum() == pytest.approx(0)


@pytest.mark.slow
def test_auto_follows_the_advice(machines, one_column):
    result = sk.select(machines, "auto", strategy="greedy", n_jobs=1)
    assert len(result.kept) == result.advice.keep == one_column.advice.keep
    assert not result.advice.kept_loses
    pd.testing.assert_frame_equal(result.size_curve, one_column.size_curve)


@pytest.mark.slow
def test_with_no_size_it_keeps_and_explains_what_it_advises(machines, one_column):
    result = sk.select(machines)
    assert len(result.kept) == result.advice.keep == one_column.advice.keep
    assert set(result.data.learnt_columns) == set(result.kept)
    assert not any("keep=" in note for note in result.notes)
    assert f"Kept {result.advice.keep} of 8" in sk.Report(result).to_markdown()


def test_noise_has_no_signal_no_advice_and_no_stability():
    random = np.random.default_rng(0)
    noise = sk.Dataset(random.normal(size=(100, 20)), random.integers(2, size=(100, 1)))
    result = sk.select(noise, resamples=5)
    figures = result.to_dict()
    assert (figures["signal"], figures["advice"]) == (False, None)
    assert figures["stability"]["verdict"] == "not clearly steadier than chance"
    assert len(result.kept) == 2
    assert "Nothing in these 20 columns beats chance" in sk.Report(result).to_markdown()


@pytest.mark.slow
def test_a_panel_has_the_steady_columns_the_forced_ones_and_names_their_copies(frame):
    table = frame[["temperature", "humidity", "site", "remark", "faults"]]
    table = table.assign(fahrenheit=frame["temperature"] * 1.8 + 32)
    data = sk.read(table, "faults")
    result = sk.select(data, 3, strategy="greedy", always_keep="Hum*, remark", min_stability=0.8)
    assert result.kept == ["humidity", "remark", "temperature"]
    assert result.ranking["near_copies"][2] == ["fahrenheit"]
    assert result.ranking["kept"].equals(result.ranking["frequency"] >= 0.8)


@pytest.mark.parametrize("groups", [None, [1, 1, 1, 1]])
def test_a_table_too_small_to_test_is_still_ranked(groups):
    data = sk.Dataset([[0, 5], [1, 3], [2, 4], [3, 4]], [[0], [0], [0], [1]], groups=groups)
    result = sk.select(data, 1)
    assert (len(result.kept), result.signal, result.size_curve) == (1, False, None)
    assert "too few rows" in result.to_html()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"resamples": 1}, "`resamples`"),
        ({"min_stability": 80}, "`min_stability`"),
        ({"always_keep": "presure"}, "did you mean 'pressure'"),
        ({"strategy": "best"}, "'greedy'"),
        ({"keep": 9}, "from 1 to 8"),
    ],
)
def test_mistakes_are_named(machines, mistake, message):
    with pytest.raises(sk.InputError, match=message):
        sk.select(machines, **mistake)


def test_the_command_is_greedy_by_default_and_exports_its_tables(run, frame, tmp_path):
    sk.write(frame[["temperature", "humidity", "site", "faults"]], tmp_path / "in.csv")
    select = ["select", tmp_path / "in.csv", "--labels", "faults", "--keep", 2, "--json"]
    figures = json.loads(run(*select, "--always-keep", "site", "--export", tmp_path / "a.tex").out)
    assert (figures["strategy"], figures["signal"]) == ("greedy", True)
    assert figures["kept"] == ["site", "temperature"]
    assert "--always-keep site" in figures["advice"]["command"]
    assert r"\caption{Score of each size}" in (tmp_path / "a.tex").read_text("utf-8")
    assert json.loads(run(*select, "--strategy", "paper").out)["strategy"] == "paper"


@pytest.mark.slow
def test_an_empty_panel_writes_no_table(run, tmp_path):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(40, 9))).add_prefix("x").assign(y=np.arange(40) % 2)
    sk.write(noise, tmp_path / "in.csv")
    how = ["--labels", "y", "--min-stability", 1, "-o", tmp_path / "out.csv"]
    assert "No column meets --min-stability" in run("select", tmp_path / "in.csv", *how).err
    assert not (tmp_path / "out.csv").exists()
