"""`explain` finds what a label was made from, for every method, from the model file alone."""

import json
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skewless as sk
from skewless.columns.base import FeatureGroup
from skewless.inspection.patterns import find_patterns
from skewless.methods.table import METHODS

MODELS = Path(__file__).parents[1] / "models"


@pytest.fixture(scope="module")
def planted():
    random = np.random.default_rng(0)
    words = random.choice(["pump", "valve", "door", "seal", "drips", "checked"], (400, 2))
    X = pd.DataFrame(
        {
            "heat": random.normal(60, 10, 400).round(1),
            "speed": random.normal(1500, 100, 400).round(),
            "site": random.choice(["North", "South", "East", "West"], 400),
            "note": [f"the {first} and {second}" for first, second in words],
        }
    )
    Y = {"hot": X["heat"] > 72, "slow": X["speed"] < 1380, "east": X["site"] == "East"}
    Y["leak"] = X["note"].str.contains("drips")
    return sk.Dataset(X, pd.DataFrame(Y), kinds={"note": "text"})


def first_drivers(result):
    firsts = result.drivers[result.drivers["rank"] == 1].fillna("")
    return firsts[["column", "word", "raises"]].to_numpy().tolist()


def assert_adds_up(result):
    sums = result.contributions.groupby(["row", "label"])["contribution"].sum()
    scores = result.scores.join(sums, ["row", "label"]).fillna(0)
    baselines = scores["label"].map(result.labels.set_index("name")["baseline"])
    assert_allclose(baselines + scores["contribution"], scores["total"], atol=1e-5)
    if result.scale != "raw score":
        link = expit if result.scale == "log odds" else np.asarray
        assert_allclose(link(scores["total"]), scores["score"], atol=1e-5)


PLANTED = [["heat", "", "high"], ["speed", "", "low"], ["site", "", "East"]]
PLANTED.append(["note", "drips", "present"])


@pytest.mark.slow
@pytest.mark.parametrize("method", ["plain", "boosting", "auto"])
def test_planted_causes_come_first_with_and_without_data(planted, method, tmp_path):
    sk.train(planted, method).save(tmp_path / "m.skw")
    model = sk.load(tmp_path / "m.skw")
    for result in (sk.explain(model), sk.explain(model, planted.X)):
        assert first_drivers(result) == PLANTED
        assert_adds_up(result)
        curve = result.curves.query("label == 'hot' and column == 'heat'")
        assert curve["value"].min() < 60 < 75 < curve["value"].max() <= planted.X["heat"].max()
        assert curve["explained"].iloc[0] < model.thresholds[0] < curve["explained"].iloc[-1]


@pytest.mark.slow
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "method", [name for name in METHODS if not name.startswith("ml")] + ["mlknn"]
)
def test_every_method_adds_up(skewed, method, layout, tmp_path):
    X, Y = skewed
    data = sk.Dataset(layout(np.maximum(X[:60, :3], 0)), Y[:60, :2])
    sk.train(data, method, threshold=None).save(tmp_path / "m.skw")
    result = sk.explain(sk.load(tmp_path / "m.skw"), labels="first:1")
    assert len(result.contributions)
    assert_adds_up(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "n_classes", "scale"),
    [
        ("plain", 2, "score"),
        ("auto", 2, "log odds"),
        ("auto", 3, "raw score"),
        ("boosting", 2, "log odds"),
        ("boosting", 3, "log odds"),
        (GaussianNB(), 3, "score"),
    ],
)
def test_classes_are_explained(skewed, method, n_classes, scale):
    X, _ = skewed
    classes = np.array(["a", "b", "c"])[np.digitize(X[:, 0], [0.5, -0.5][: n_classes - 1], True)]
    result = sk.explain(sk.train(sk.Dataset(X, classes), method), X[:40])
    assert result.scale == scale
    assert {column for column, _, _ in first_drivers(result)} == {"x0"}
    assert_adds_up(result)


def test_a_label_at_both_ends_or_in_the_middle_is_told_so(skewed):
    X, _ = skewed
    model = sk.train(sk.Dataset(X, np.c_[abs(X[:, 0]) > 1.4, abs(X[:, 1]) < 0.3]), "boosting")
    assert first_drivers(sk.explain(model, X)) == [["x0", "", "high or low"], ["x1", "", "typical"]]


def test_a_vector_and_a_date_are_one_column_each(skewed):
    X, Y = skewed
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta((X[:, 1] * 100).round(), "D")
    table = pd.DataFrame({"shape": X[:, [0, 3, 4]].tolist(), "day": days})
    result = sk.explain(sk.train(sk.Dataset(table, Y[:, :2]), "plain", split="random"), table)
    assert first_drivers(result) == [["shape", "", ""], ["day", "", "late"]]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_files_without_a_background_are_explained(version):
    model = sk.load(MODELS / f"format-{version}.skw")
    for result in (sk.explain(model), sk.explain(model, MODELS / f"format-{version}.csv")):
        assert set(result.drivers["label"]) == set(model.label_names)
        assert_adds_up(result)


def test_weights_alone_give_the_planted_causes(planted):
    result = sk.explain(replace(sk.train(planted, "plain"), background=None))
    assert result.source == "weights"
    assert str(first_drivers(result)) == str(PLANTED).lower()


def test_too_few_rows_to_make_any_up():
    data = sk.Dataset(pd.DataFrame({"load": np.arange(8.0)}), ["fine"] * 4 + ["worn"] * 4)
    result = sk.explain(sk.train(data, "plain"))
    assert first_drivers(result) == [["load", "", "low"], ["load", "", "high"]]
    with pytest.raises(ValueError, match="give it some data"):
        sk.explain(sk.train(data, "boosting"))


@pytest.mark.slow
def test_threads_change_nothing(planted):
    model = sk.train(planted)
    one, two = (sk.explain(model, n_jobs=n_jobs).contributions for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_constant_and_unflagged_labels_are_named(skewed):
    X, Y = skewed
    model = sk.train(sk.Dataset(X, Y * [1, 1, 0]), "boosting").retune({"y1": "off", "*": "f1"})
    result = sk.explain(model, X)
    assert set(result.drivers["label"]) == {"y0", "y1"}
    assert "'y1', 'y2'" in result.notes[0]
    assert "no column raises it" in result.to_html()
    assert_adds_up(result)


def test_a_label_that_is_noise_is_named(skewed):
    X, Y = skewed
    labels = pd.DataFrame({"real": Y[:, 0], "noise": np.arange(200) % 40 == 0})
    (note,) = [
        n for n in sk.explain(sk.train(sk.Dataset(X, labels), "plain")).notes if "chance" in n
    ]
    assert "for 'noise', so" in note


def test_mistakes_are_named(planted):
    with pytest.raises(ValueError, match=r"no label 'hott'.*'hot'"):
        sk.explain(sk.train(planted, "plain"), labels="hott")
    with pytest.raises(ValueError, match="Expected a Model"):
        sk.explain(planted)
    own_encoding = make_column_transformer((StandardScaler(), ["heat"]))
    model = sk.train(planted, make_pipeline(own_encoding, LogisticRegression()))
    with pytest.raises(ValueError, match="encodes the columns itself"):
        sk.explain(model)


def test_the_command_prints_json_and_writes_a_page(planted, run, tmp_path):
    sk.train(planted, "plain").save(tmp_path / "m.skw")
    planted.X.to_csv(tmp_path / "new.csv", index=False)
    assert 'note has "drips"' in run("explain", tmp_path / "m.skw").out
    arguments = [tmp_path / "new.csv", "--labels", "slow", "--report", tmp_path / "why.html"]
    result = json.loads(run("explain", tmp_path / "m.skw", *arguments, "--json").out)
    assert (result["source"], result["rows"], result["method"]) == ("data", 400, "exact")
    assert result["drivers"][0]["column"] == "speed"
    assert "slow against speed" in (tmp_path / "why.html").read_text("utf-8")


def test_what_a_text_contributes_as_a_whole_is_told_by_a_word_of_its_rows(planted):
    model = sk.train(planted, "plain")
    explainer = copy(model.explainer)
    explainer.groups = [*explainer.groups, FeatureGroup("note", [])]
    everything = model.encoding.transform(planted.features)
    X = everything[np.flatnonzero(planted.Y["leak"])]
    contributions = np.zeros((X.shape[0], len(explainer.groups)))
    contributions[:, -1] = 1
    (((condition,), rows),) = find_patterns(explainer, X, contributions, everything, None)
    assert (explainer.groups[condition.group].word, rows) == ("drips", X.shape[0])


def test_a_missing_value_is_not_called_by_what_filled_it_in(skewed):
    X = pd.DataFrame({"load": skewed[0][:, 0], "heat": skewed[0][:, 1]})
    X.loc[::4, "heat"] = np.nan
    result = sk.explain(sk.train(sk.Dataset(X, X[["heat"]].isna().to_numpy()), "boosting"), X)
    assert first_drivers(result) == [["heat", "", "blank"]]
    assert "heat is blank (50 of 50 flagged rows)" in sk.Report(result).to_markdown()
