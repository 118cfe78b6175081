"""`predict` with reasons, as tags, and as JSON Lines."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit

import skewless as sk
from skewless.io.formats import delimited
from skewless.model import model as model_module

pytestmark = pytest.mark.filterwarnings("ignore::skewless.InputWarning")


@pytest.fixture
def model(frame):
    return sk.train(sk.read(frame, labels="faults"))


@pytest.fixture
def files(model, frame, tmp_path):
    model.save(tmp_path / "m.skw")
    frame.to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "m.skw", tmp_path / "new.csv"


def records_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_each_kind_of_column_is_named_with_its_own_value():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"load": random.normal(50, 10, 300).round(1)})
    X["site"] = random.choice(["North", "South", "East", ""], 300)
    X["day"] = pd.date_range("2024-01-01", periods=300)
    X["note"] = random.choice(["it Drips a lot", "it runs well", "a lot runs well"], 300)
    Y = {"low": X["load"] < 40, "east": X["site"] == "East", "lost": X["site"] == ""}
    Y |= {"late": X.index > 250, "leak": X["note"].str.contains("Drips")}
    data = sk.Dataset(X, pd.DataFrame(Y), kinds={"note": "text"})
    model = sk.train(data, "plain", split="random")
    rows = [
        {"load": 31.5, "site": "East", "day": "2024-10-20", "note": "Drips"},
        {"load": 55, "site": None, "day": "2024-02-01", "note": "it runs well"},
    ]
    assert model.predict(rows, why=1).filter(like="_why").to_dict("list") == {
        "low_why": ["load = 31.5 (low)", ""],
        "east_why": ["site = East", ""],
        "lost_why": ["", "site is blank"],
        "late_why": ["day = 2024-10-20", ""],
        "leak_why": ['note has "drips"', ""],
    }


@pytest.mark.slow
def test_reasons_change_no_prediction_and_stand_where_a_label_is_flagged(model, frame):
    plain = model.predict(frame, top_k=1)
    explained = model.predict(frame, top_k=1, why=2)
    pd.testing.assert_frame_equal(explained[plain.columns], plain)
    reasons = explained.filter(like="_why")
    assert_array_equal(reasons != "", plain == 1)
    assert reasons.map(lambda cell: cell.count("; ")).max(axis=None) == 1


@pytest.mark.slow
def test_json_lines_have_tags_scores_and_reasons_that_add_up(model, frame, files, run, tmp_path):
    printed = run("predict", *files, "-o", tmp_path / "out.jsonl", "--why", 3, "--json")
    expected = model.predict(frame, scores=True)
    counts = [label["predicted"] for label in json.loads(printed.out)["labels"]]
    assert counts == expected[model.label_names].sum().tolist()
    for record, row in zip(records_of(tmp_path / "out.jsonl"), expected.iloc, strict=True):
        assert record["tags"] == [name for name in model.label_names if row[name]]
        assert record["tags"] == list(record["scores"]) == list(record["why"])
        for tag, account in record["why"].items():
            shares = [reason["contribution"] for reason in account["reasons"]]
            assert shares == sorted(shares, reverse=True)
            total = account["baseline"] + sum(shares) + account["rest"]
            assert expit(total) == pytest.approx(row[f"{tag}_score"], abs=1e-6)
            assert record["scores"][tag] == pytest.approx(row[f"{tag}_score"])


@pytest.mark.slow
def test_json_lines_can_have_every_score_or_plain_columns(model, files, run, tmp_path):
    run("predict", *files, "-o", tmp_path / "all.jsonl", "--scores")
    assert list(records_of(tmp_path / "all.jsonl")[0]["scores"]) == model.label_names
    run("predict", *files, "-o", tmp_path / "flat.jsonl", "--format", "columns")
    assert set(records_of(tmp_path / "flat.jsonl")[0]) >= set(model.label_names)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_tags_are_read_back(model, frame, files, run, tmp_path, ending):
    output = tmp_path / f"out.{ending}"
    run("predict", *files, "-o", output, "--format", "tags", "--carry", "temperature")
    read = sk.read(output, labels="tags" if ending == "jsonl" else "faults")
    pd.testing.assert_frame_equal(read.Y, model.predict(frame))


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_chunks_give_the_same_as_the_whole(model, files, tmp_path, monkeypatch, ending):
    def written(name):
        how = {"why": 3, "format": "tags", "ids": True}
        sk.predict_file(model, files[1], tmp_path / f"{name}.{ending}", **how)
        content = (tmp_path / f"{name}.{ending}").read_text()
        return re.sub(r"(\.\d{8})\d+", r"\1", content)  # a score's last digits are BLAS's affair

    whole = written("whole")
    monkeypatch.setattr("skewless.io.formats.file.BLOCK_BYTES", 5000)
    monkeypatch.setattr(delimited, "STREAMED_CHUNK_BYTES", 5000)
    monkeypatch.setattr(model_module, "_EXPLAINED_ROWS", 17)
    assert written("pieces") == whole


def test_sampled_reasons_do_not_depend_on_the_other_rows(skewed):
    X, Y = skewed
    model = sk.train(sk.Dataset(X, Y))
    together = model.predict(X[:30], why=6, format="records")["why"].tolist()
    alone = [model.predict(row, why=6, format="records")["why"][0] for row in X[:30]]
    assert any(together)
    assert alone == together


@pytest.mark.slow
def test_a_folder_gets_tags_and_reasons(model, frame, tmp_path):
    frame.to_parquet(tmp_path / "parts", partition_cols="site")
    sk.predict_folder(model, tmp_path / "parts", tmp_path / "out", why=1, format="tags")
    written = pd.read_parquet(tmp_path / "out")
    expected = model.predict(frame, why=1, format="tags")
    for name in expected:
        assert sorted(written[name]) == sorted(expected[name])


@pytest.mark.parametrize("version", [1, 2])
def test_old_files_give_reasons_and_tags(version):
    stem = Path(__file__).parents[1] / "models" / f"format-{version}"
    model = sk.load(stem.with_suffix(".skw"))
    predicted = model.predict(stem.with_suffix(".csv"), why=2, format="tags", top_k=1)
    assert predicted.iloc[:, 0].isin(model.label_names).all()
    assert predicted.filter(like="_why").sum(axis=1).str.contains(" = | has ").any()


@pytest.mark.slow
def test_mistakes_are_named(model, frame, tmp_path):
    with pytest.raises(ValueError, match="`why` must be a whole number"):
        model.predict(frame, why=0)
    with pytest.raises(ValueError, match="`format` must be one of"):
        model.predict(frame, format="tag")
    with pytest.raises(ValueError, match="two columns named 'faults'"):
        model.predict(frame, format="tags", carry="faults")
    with pytest.raises(ValueError, match=r"ends in \.jsonl"):
        sk.predict_file(model, frame, tmp_path / "out.csv", format="records")


def test_any_frame_is_written_as_strict_json_lines(tmp_path):
    frame = pd.DataFrame({"x": [np.inf, np.nan], "day": pd.to_datetime(["2024-01-02", None])})
    frame["tags"] = [np.array(["a", "NaN"]), []]
    sk.write(frame, tmp_path / "out.jsonl")
    assert records_of(tmp_path / "out.jsonl") == [
        {"x": None, "day": "2024-01-02 00:00:00", "tags": ["a", "NaN"]},
        {"x": None, "day": None, "tags": []},
    ]


#: The columns in the rule by which each failure was made. RNF is random.
CAUSES = {
    "TWF": ("Tool wear",),
    "HDF": ("Air temperature", "Process temperature", "Rotational speed"),
    "PWF": ("Torque", "Rotational speed"),
    "OSF": ("Tool wear", "Torque", "Type"),
    "RNF": (),
}


@pytest.mark.slow
def test_the_first_reason_for_a_machine_failure_is_a_true_cause(public):
    data = sk.read(public / "formats" / "ai4i2020.csv", labels=list(CAUSES), drop="Machine failure")
    folds = sk.MultilabelStratifiedKFold(2, shuffle=True, random_state=0)
    train, test = map(data.take, next(folds.split(data.X, data.Y)))
    predicted = sk.train(train).predict(test, why=1)
    are_true = []
    for label, causes in CAUSES.items():
        is_hit = (predicted[label] == 1) & (test.Y[label].to_numpy() == 1)
        are_true += [reason.startswith(causes) for reason in predicted[f"{label}_why"][is_hit]]
    assert len(are_true) > 80
    assert np.mean(are_true) >= 0.95
