"""Columns with many values: their statistics are right, leak no label, and name nothing rare."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import skewless as sk
from skewless.columns.rare import is_hashed
from skewless.columns.target import TargetEncoder
from skewless.methods.names import to_spec
from skewless.model.shared_work import SharedWork
from skewless.model.target_statistics import MOST_LABELS, TargetStatistics, with_many_values
from skewless.model.training_set import TrainingSet
from skewless.splitting.splitter import Splitter

pytestmark = pytest.mark.filterwarnings("ignore::skewless.InputWarning")


def payments(n_rows=3000, n_merchants=400, seed=0, bad_rate=0.6):
    random = np.random.default_rng(seed)
    merchant = random.integers(n_merchants, size=n_rows)
    fraud = random.random(n_rows) < np.where(merchant % 10 == 3, bad_rate, 0.02)
    names = [f"Seller{number}x" for number in merchant]
    return pd.DataFrame({"x": random.normal(size=n_rows), "merchant": names, "fraud": fraud * 1})


def statistics(table, splitter=None, weights=None, labels="fraud"):
    data = sk.read(table, labels=labels).with_sample_weight(weights)
    return TargetStatistics.of(data, "merchant", splitter or Splitter())


def target_encoder(model):
    (encoder,) = [one for one in model.encoding.encoders if isinstance(one, TargetEncoder)]
    return encoder


@pytest.mark.parametrize("seed", range(3))
def test_rates_are_weighted_means_that_are_shrunk_by_one_amount(seed):
    table = payments(seed=seed)
    table["weight"] = np.random.default_rng(seed).integers(1, 6, len(table))
    encoder = statistics(table, weights=table["weight"]).encoder()
    sums = table.assign(positive=table["fraud"] * table["weight"], rows=1).groupby("merchant").sum()
    sums = sums[sums["rows"] > 1]
    base_rate = np.average(table["fraud"], weights=table["weight"])
    rates = encoder.rates[[encoder.position(name.lower()) for name in sums.index], 0]
    (shrinkage,), *_ = np.linalg.lstsq(
        (rates - base_rate)[:, None], sums["positive"] - rates * sums["weight"]
    )
    expected = (sums["positive"] + shrinkage * base_rate) / (sums["weight"] + shrinkage)
    assert len(encoder.categories) == len(sums)
    assert 1 < shrinkage < 20
    np.testing.assert_allclose(rates, expected, rtol=1e-4)
    rescaled = statistics(table, weights=table["weight"] / 1000).encoder()
    np.testing.assert_allclose(rescaled.lookup, encoder.lookup, atol=1e-5)


def test_a_column_that_says_nothing_is_shrunk_to_nearly_nothing():
    encoder = statistics(payments(20_000, bad_rate=0.02)).encoder()
    assert np.abs(encoder.rates - encoder.base_rates).max() < 0.01


def reached_by_flipping(rows, splitter):
    """Mark the training rows whose features change with the labels of some rows."""
    own = statistics(payments(), splitter)
    Y = own.Y.copy()
    Y[rows] = 1 - Y[rows]
    return (replace(own, Y=Y).cross_fitted(0) != own.cross_fitted(0)).any(axis=1)


@pytest.mark.parametrize("row", [0, 1234])
def test_a_row_never_sees_its_own_label(row):
    is_reached = reached_by_flipping([row], Splitter())
    assert is_reached.mean() > 0.5
    assert not is_reached[row]


def test_a_row_never_sees_the_labels_of_its_group():
    groups = np.arange(3000) // 30
    is_reached = reached_by_flipping(groups == 7, Splitter(groups))
    assert is_reached.mean() > 0.5
    assert not is_reached[groups == 7].any()


def test_a_row_sees_only_the_labels_that_were_known_by_its_time():
    time = np.random.default_rng(0).permutation(3000).astype(float)
    is_reached = reached_by_flipping(time >= 1500, Splitter(time=time, label_delay=400.0))
    assert is_reached[time > 2100].mean() > 0.5
    assert not is_reached[time <= 1900].any()


def test_no_number_belongs_to_one_row_or_one_group():
    table = payments().assign(late=lambda rows: rows["fraud"].astype(float))
    table.loc[0, "merchant"] = "once"
    table.loc[1:2, ["merchant", "late"]] = [["half known", 1], ["half known", np.nan]]
    table.loc[3:4, "merchant"] = "weightless"
    table.loc[30:39, "merchant"] = "one group"
    weights = np.arange(3000) != 4
    encoder = statistics(table, weights=weights * 1, labels="fraud,late").encoder()
    assert encoder.position("once") == encoder.position("weightless") == -1
    fraud, late, _ = encoder.lookup[encoder.position("half known")]
    assert fraud != 0 == late
    assert encoder.position("one group") >= 0
    grouped = statistics(table.drop(columns="late"), Splitter(np.arange(3000) // 30)).encoder()
    assert grouped.position("one group") == -1


def test_which_columns_get_statistics():
    random = np.random.default_rng(0)
    numbers = random.integers(10_000, 10_400, 3000)
    table = payments().assign(
        zip=numbers,
        product_no=numbers,
        price=numbers,
        postcode=[f"AB{number // 20} {number % 20}XY" for number in numbers],
        region=[f"r{number % 100}" for number in numbers],
    )
    data = sk.read(table, labels="fraud")
    expected = ["merchant", "zip", "product_no", "postcode"]
    assert with_many_values(data, data.learnt_columns) == expected


def as_numbers(table):
    numbers = table["merchant"].str[6:-1].astype(int) * 7919 % 10_007
    return table.assign(merchant=numbers).rename(columns={"merchant": "who"})


def with_a_long_tail(table):
    """Most values are then in one row, so that the column is taken for an ID."""
    tail = payments(4000, 10**9, seed=1, bad_rate=0.02)
    mixed = pd.concat([table, tail]).sample(frac=1, random_state=0)
    return mixed.rename(columns={"merchant": "merchant_id"})


def with_a_time(table):
    return table.assign(when=pd.date_range("2024-01-01", periods=len(table), freq="h"))


def with_a_trait(table):
    return table.assign(size=table["merchant"].str[6:-1].astype(int) * 7919 % 997 / 7)


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", [pd.DataFrame, as_numbers, with_a_long_tail, with_a_time, with_a_trait]
)
def test_merchants_are_learnt_with_no_flag_and_neither_figure_is_flattered(change, tmp_path):
    table = change(payments(6000))
    train, test = table[: len(table) * 2 // 3], table[len(table) * 2 // 3 :]
    sk.train(sk.read(train, labels="fraud"), "boosting").save(tmp_path / "m.skw")
    model = sk.load(tmp_path / "m.skw")
    truth = average_precision_score(test["fraud"], model.predict_scores(test)["fraud"])
    assert truth > 0.33
    assert model.rule.seen_frame()["pr_auc"].item() < truth + 0.1
    assert model.to_frame()["pr_auc"].item() < 2 * train["fraud"].mean()
    assert all(map(is_hashed, target_encoder(model).categories))
    with zipfile.ZipFile(tmp_path / "m.skw") as opened:
        assert b"seller" not in opened.read("model.json").lower()


@pytest.mark.slow
def test_a_report_says_on_which_merchants_a_label_is_no_better_than_chance():
    page = sk.Report(sk.train(sk.read(payments(), labels="fraud"), "boosting")).to_markdown()
    assert "No better than chance on new values of" in page
    assert "Any alerts may be noise there." in page


@pytest.mark.slow
def test_a_held_out_score_does_not_depend_on_the_labels_of_its_fold():
    data = sk.read(payments(900, 150), labels="fraud")
    rows = TrainingSet(data, None, "exact", 0, SharedWork(), Splitter())
    test = rows.folds[0][1]
    Y = data.Y.to_numpy(copy=True)
    Y[test] = 1 - Y[test]
    flipped = replace(rows, data=data.with_label_values(Y), shared=SharedWork())
    vars(flipped)["folds"] = vars(rows)["folds"] = rows.folds[:1]
    scores = [one.held_out_scores(to_spec("auto", None))[test] for one in (rows, flipped)]
    assert scores[0].std() > 0.02
    np.testing.assert_array_equal(*scores)


def test_a_reason_gives_the_rate_of_its_own_label():
    table = payments(4000, 200)
    table["late"] = table["merchant"].str.endswith("5x") & (table["x"] > -1)
    model = sk.train(sk.read(table, labels="fraud,late"), "plain", split="random")
    rows = pd.DataFrame({"x": 0.0, "merchant": ["Seller13x", "Seller15x"]})
    reasons = model.predict(rows, why=1, top_k=1, format="records")["why"]
    for label, name, of_row in zip(["fraud", "late"], rows["merchant"], reasons, strict=True):
        (reason,) = of_row[label]["reasons"]
        assert (reason["value"], reason["level"]) == (name, "high")
        observed = table[label][table["merchant"] == name].mean()
        assert reason["rate"] == pytest.approx(observed, abs=0.06)
    said = model.predict(rows[:1], why=1, top_k=1)["fraud_why"].item()
    assert said.startswith("merchant = Seller13x (high rate: ")
    for given in (table, None):
        drivers = sk.explain(model, given, labels="fraud").drivers
        assert drivers.loc[0, ["column", "raises"]].tolist() == ["merchant", "a high-rate value"]


def test_a_code_that_is_also_a_number_is_one_reason_and_one_finding():
    table = as_numbers(payments(4000, 200)).rename(columns={"who": "zip"})
    model = sk.train(sk.read(table, labels="fraud"), "plain", split="random")
    assert [group.column for group in model.explainer.groups] == ["x", "zip"]
    findings = model.check(table.assign(zip=np.nan)).findings
    assert [one.kind for one in findings if one.column == "zip"] == ["gaps"]


def test_every_code_survives_the_loss_of_its_leading_zeros():
    codes = [f"{number:05}" for number in range(1200)] * 5
    table = pd.DataFrame({"area": codes, "fraud": [int(code) % 7 == 0 for code in codes]})
    data = sk.read(table, labels="fraud", kinds={"area": "category"})
    model = sk.train(data, "plain", split="random")
    scores = model.predict_scores(table)
    assert scores.equals(model.predict_scores(table.astype({"area": int})))
    assert average_precision_score(table["fraud"], scores["fraud"]) == 1


def test_with_many_labels_the_commonest_get_statistics_and_the_others_keep_the_one_hot():
    random = np.random.default_rng(0)
    Y = random.random((1000, MOST_LABELS + 3)) < np.linspace(0.02, 0.9, MOST_LABELS + 3) ** 0.5
    model = sk.train(sk.Dataset(payments(1000, 150)[["merchant"]], Y), "plain", split="random")
    assert [one.kind for one in model.encoding.encoders] == ["category", "target"]
    assert target_encoder(model).labels == list(range(3, MOST_LABELS + 3))
