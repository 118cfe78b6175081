"""Reading row weights, and what the jobs that do not use them say."""

import numpy as np
import pandas as pd
import pytest

import skewless as sk


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    load = random.random(60)
    return pd.DataFrame({"load": load, "w": random.integers(1, 9, 60) / 4, "fault": load > 0.7})


def test_the_column_is_no_feature_and_is_read_as_any_number_is(table, tmp_path):
    table.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    data = sk.read(tmp_path / "t.csv", "fault", weight_column="W")
    assert data.feature_names == ["load"]
    assert data.sample_weight.tolist() == table["w"].tolist()
    assert data.positives == [table["w"][table["fault"]].sum()]
    sk.write(data, tmp_path / "again.csv")
    assert pd.read_csv(tmp_path / "again.csv")["w"].tolist() == table["w"].tolist()


@pytest.mark.parametrize(("cell", "cause"), [("-1", "negative"), ("", "blank"), ("many", "many")])
def test_a_bad_weight_is_refused_with_its_line(table, tmp_path, cell, cause):
    table["w"] = table["w"].astype(str).mask(table.index == 7, cell)
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(sk.InputError, match=cause) as refusal:
        sk.read(tmp_path / "t.csv", "fault", weight_column="w")
    assert refusal.value.line == 9


def test_weights_that_are_a_label_or_all_zero_are_refused(table):
    with pytest.raises(sk.InputError, match="is a label"):
        sk.read(table, "fault", weight_column="fault")
    with pytest.raises(sk.InputError, match="no row counts"):
        sk.read(table.assign(w=0), "fault", weight_column="w")


def test_arff_weights_follow_their_rows_when_files_are_stacked(tmp_path):
    head = "@relation r\n@attribute x numeric\n@attribute y {0,1}\n@data\n"
    (tmp_path / "a.arff").write_text(head + "1,0\n2,1\n")
    (tmp_path / "b.arff").write_text(head + "3,0,{2.5}\n4,1\n")
    (tmp_path / "c.arff").write_text(head + "3,0,{2.5.1}\n")
    assert sk.read(tmp_path / "a.arff", "y").sample_weight is None
    data = sk.read([tmp_path / "a.arff", tmp_path / "b.arff"], "y")
    assert data.sample_weight.tolist() == [1, 1, 2.5, 1]
    with pytest.warns(UserWarning, match="not written"):
        sk.write(data, tmp_path / "out.csv")
    with pytest.raises(sk.InputError, match="weight"):
        sk.read(tmp_path / "c.arff", "y")


@pytest.mark.slow
def test_jobs_that_count_every_row_once_say_so(table):
    data = sk.read(table.assign(other=table["load"] ** 2), "fault", weight_column="w")
    said = [
        sk.profile(data).warnings,
        sk.select(data, 1).notes,
        sk.audit(data).notes,
        sk.resample(data, "random-under").origin.notes,
        sk.explain(sk.train(data, "plain"), data).notes,
    ]
    assert all("weights are not used" in " ".join(notes) for notes in said)
