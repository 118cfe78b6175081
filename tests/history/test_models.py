import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score

import skewless as sk
from skewless.model.column_ranking import rank_columns

ROLES = {"labels": "fraud", "time_column": "at", "entity": "card,terminal", "label_delay": "7d"}
PAYMENTS = sk.make_sample(4000, events=True)
PAST, APRIL = PAYMENTS.query("at < '2025-04-01'"), PAYMENTS.query("at >= '2025-04-01'")
TODAY = APRIL.query("at < '2025-04-03'").drop(columns="fraud")

pytestmark = pytest.mark.filterwarnings("ignore::skewless.InputWarning")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("history") / "m.skw"
    sk.train(sk.read(PAST, **ROLES), "plain").save(path)
    return sk.load(path)


@pytest.fixture(scope="module")
def backtest(model):
    return model.predict_scores(PAYMENTS)["fraud"]


def engines(n_engines=30):
    random = np.random.default_rng(0)
    lives = random.integers(30, 60, n_engines)
    table = pd.DataFrame({"engine": np.repeat(np.arange(n_engines), lives)})
    table["cycle"] = table.groupby("engine").cumcount() + 1
    table["fails"] = table["cycle"] > lives[table["engine"]] - 5
    table["heat"] = random.normal(50, 10, n_engines)[table["engine"]] + 3 * table["fails"]
    return table.assign(heat=table["heat"] + random.normal(0, 0.5, len(table)))


def test_history_finds_what_the_row_alone_cannot(backtest):
    alone = sk.train(sk.read(PAST, "fraud", time_column="at"), "plain", split="time")
    without = average_precision_score(APRIL["fraud"], alone.predict_scores(APRIL)["fraud"])
    assert average_precision_score(APRIL["fraud"], backtest[APRIL.index]) > without + 0.2


def test_new_rows_get_the_features_that_training_had(model):
    data = sk.read(PAST, **ROLES)
    found = model.schema.read(PAST).features.select(data.schema.history.names)
    assert_array_equal(found.values, data.X[found.names])


@pytest.mark.parametrize(
    "history",
    [
        PAST,
        PAST.sample(frac=1, random_state=0),
        PAST.query("at >= '2025-02-22'"),
        PAYMENTS,  # it has today's rows too, and later ones
        PAST.assign(card=PAST["card"].str.lower()).rename(columns=str.upper),
        sk.read(PAST, "fraud"),
    ],
)
def test_rows_with_their_history_score_as_in_a_backtest(model, backtest, history):
    assert_allclose(model.predict_scores(TODAY, history=history)["fraud"], backtest[TODAY.index])


def test_one_row_needs_only_the_rows_of_its_own_entities(model, backtest):
    row = TODAY.iloc[0].to_dict()
    own = PAST[(PAST["card"] == row["card"]) | (PAST["terminal"] == row["terminal"])]
    assert_allclose(model.predict_scores(row, history=own)["fraud"], backtest[TODAY.index[0]])


@pytest.mark.parametrize("history", [PAST, []])
@pytest.mark.parametrize("card", ["new", ["any", "list"]])
def test_a_new_entity_is_fine(model, history, card):
    row = TODAY.iloc[0].to_dict() | {"card": card, "terminal": "new"}
    assert np.isfinite(model.predict_scores(row, history=history)["fraud"]).all()


@pytest.mark.parametrize(
    ("history", "message"),
    [
        (None, "needs those since 2025-02-23 .*give them in `history`"),
        ([], "has none between 2025-02-23"),
        (PAST.query("at < '2025-03-25'"), "has none between 2025-03-24 .* and 2025-04-01"),
        (PAST.query("at > '2025-03-10'"), "has none between 2025-02-23 .* and 2025-03-10"),
        (PAST[~PAST["at"].between("2025-03-10", "2025-03-15")], "between 2025-03-09 .* 2025-03-15"),
        (PAST.drop(columns="fraud"), "lacks the column 'fraud'"),
        (PAST.drop(columns="terminal"), "lacks the column 'terminal'"),
    ],
)
def test_history_that_is_missing_stale_or_short_is_refused(model, history, message):
    with pytest.raises(sk.InputError, match=message):
        model.predict(TODAY, history=history)


@pytest.mark.parametrize("rows", [APRIL.drop(columns="fraud"), APRIL.assign(fraud=None)])
def test_labels_that_are_overdue_are_named(model, rows):
    with pytest.warns(UserWarning, match="from 2025-04-01 .* have no labels"):
        model.predict(rows, history=PAST)


def test_sound_rows_pass_the_checks_and_ids_that_lost_their_history_do_not(model):
    assert not model.check(APRIL, history=PAST).findings
    renamed = TODAY.assign(card="new " + TODAY["card"])
    assert "card's" in model.check(renamed, history=PAST).findings[0].column


def test_the_file_holds_no_entity(model):
    with zipfile.ZipFile(model.path) as archive:
        text = archive.read("model.json").decode()
    assert json.loads(text)["model"]["schema"]["history"]["features"]
    assert not any(name.lower() in text.lower() for name in {*PAST["card"], *PAST["terminal"]})


def test_labels_and_outcomes_are_used_only_after_a_delay(tmp_path):
    table = PAST.assign(refund=PAST["fraud"] * PAST["amount"])
    without = sk.read(PAST, **ROLES | {"label_delay": None})
    assert not any("fraud" in name for name in without.feature_names)
    data = sk.read(table, **ROLES, outcomes="refund", windows="1d, 2w")
    sk.write(data, tmp_path / "t.csv")
    assert list(pd.read_csv(tmp_path / "t.csv")) == list(table)
    names = data.feature_names
    assert "refund" not in names
    assert {"card's 14-day mean refund", "terminal's 1-day rate of fraud"} <= set(names)


def test_a_clock_of_each_entity_sends_folds_by_entity_and_needs_its_start():
    table = engines()
    model = sk.train(sk.read(table, "fails", time_column="cycle", entity="engine"), "plain")
    assert model.split["kind"] == "entity"
    assert model.to_frame()["pr_auc"][0] > 0.8
    last = table.groupby("engine").tail(1)
    whole = model.predict_scores(table).loc[last.index]
    assert_allclose(model.predict_scores(last, history=table), whole)
    with pytest.raises(sk.InputError, match="earlier rows of each 'engine'"):
        model.predict(last)


def test_a_selection_keeps_only_the_history_that_it_needs():
    model = sk.train(sk.read(PAST, **ROLES), "plain", keep=2, rank_by="anova")
    assert model.schema.history.names == model.feature_names
    assert len(model.predict(TODAY, history=PAST)) == len(TODAY)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time_column": None}, "needs `time_column`"),
        ({"entity": None, "windows": "1d"}, "`windows` has no effect"),
        ({"outcomes": "amount", "label_delay": None}, "need `label_delay`"),
        ({"outcomes": "amount", "drop": "amount"}, "out of `drop`"),
        ({"windows": [3]}, "must be a duration"),
        ({"windows": "0d"}, "longer than 0"),
        ({"entity": "fraud"}, "two roles"),
        ({"entity": "payment"}, "has no history"),
    ],
)
def test_mistaken_roles_are_named(changes, message):
    with pytest.raises(sk.InputError, match=message):
        sk.read(PAST.assign(payment=range(len(PAST))), **ROLES | changes)


def test_history_is_refused_where_it_would_do_nothing(frame):
    with pytest.raises(sk.InputError, match="`history` has no effect"):
        sk.train(sk.read(frame, "faults"), "plain").predict(frame, history=frame)
    with pytest.raises(sk.InputError, match="not for resample"):
        sk.resample(sk.read(PAST, **ROLES))


def test_train_hints_at_history_where_it_finds_entities_and_time(run, tmp_path):
    sk.write(engines(), tmp_path / "t.csv")
    arguments = ["--labels", "fails", "--method", "plain", "-o", tmp_path / "m.skw"]
    assert "--entity engine --time-column cycle" in run("train", tmp_path / "t.csv", *arguments).err


def test_overlapping_files_count_each_row_once(model, backtest, run, tmp_path):
    files = {
        "a.csv": PAST.query("at < '2025-03-20'"),
        "b.parquet": PAST.query("at > '2025-03-10'"),
        "today.csv": TODAY,
    }
    for name, rows in files.items():
        sk.write(rows, tmp_path / name)
    a, b, today, out = (tmp_path / name for name in [*files, "out.csv"])
    run("predict", model.path, today, "--history", a, "--history", b, "--scores", "-o", out)
    found = pd.read_csv(out)
    assert found.columns.tolist() == ["at", "card", "terminal", "fraud", "fraud_score"]
    assert_allclose(found["fraud_score"], backtest[TODAY.index])


def test_evaluate_explain_and_reasons_take_history(model, backtest):
    measured = sk.evaluate(model, APRIL, history=PAST).to_frame()["pr_auc"].iloc[0]
    assert measured == pytest.approx(average_precision_score(APRIL["fraud"], backtest[APRIL.index]))
    reasons = model.predict(APRIL, history=PAST, why=3)["fraud_why"]
    assert reasons.str.contains("terminal's").any()
    assert sk.explain(model, APRIL, history=PAST).to_frame()["column"].str.contains("'s ").any()


def test_the_verdict_keeps_the_roles_and_a_test_file_follows_training(tmp_path):
    sk.write(PAST, tmp_path / "past.csv")
    data = sk.read(tmp_path / "past.csv", **ROLES)
    result = json.dumps(sk.compare(data, ["plain", "nanuml-50"], test=APRIL).to_dict())
    assert "--entity card,terminal" in result


def test_a_prepared_history_serves_many_predictions_and_takes_later_rows(model, backtest):
    past = model.prepare_history(PAST.query("at < '2025-03-25'"))
    later = PAST.query("at >= '2025-03-25'")
    row = TODAY.iloc[0].to_dict()
    own = later[(later["card"] == row["card"]) | (later["terminal"] == row["terminal"])]
    for rows in (later, own.to_dict("records")):
        found = model.predict_scores(row, history=[past, rows])["fraud"]
        assert_allclose(found, backtest[TODAY.index[0]])
    with pytest.raises(sk.InputError, match="has none between 2025-03-24"):
        model.predict(row, history=past)


def test_a_reason_sets_a_row_against_its_entitys_usual(model):
    reasons = model.predict(APRIL, history=PAST, why=5)["fraud_why"]
    assert reasons.str.contains(r"amount is [\d.]+ times this card's 30-day mean").any()


def test_compare_tries_history_where_it_finds_entities_and_time(run, tmp_path):
    table = engines()
    sk.write(table, tmp_path / "t.csv")
    printed = run("compare", tmp_path / "t.csv", "--labels", "fails", "--methods", "plain").out
    assert "With history" in printed
    assert "--entity engine" in printed
    assert "--time-column cycle" in printed

    data = sk.read(table.query("engine < 20"), "fails")
    result = sk.compare(data, ["plain"], test=table.query("engine >= 20"))
    trial = result.history["data"]
    assert trial.with_history["macro_pr_auc"] > trial.without["macro_pr_auc"] + 0.1
    assert "sk.train(sk.add_history(data, ['engine'], 'cycle')" in result.verdict.command


@pytest.mark.slow
def test_no_later_row_and_no_order_of_the_file_changes_a_bit_of_the_default_scores():
    table = PAYMENTS[:1500]
    model = sk.train(sk.read(table, **ROLES))
    scores = model.predict_scores(table)
    shuffled = table.sample(frac=1, random_state=0)
    assert_array_equal(model.predict_scores(shuffled), scores.loc[shuffled.index])
    for n_rows in (333, 1001):
        assert_array_equal(model.predict_scores(table[:n_rows]), scores[:n_rows])


def many_sensors():
    table = engines()
    noise = np.random.default_rng(1).normal(size=(len(table), 8))
    return table.join(pd.DataFrame(noise, columns=[f"noise {at}" for at in range(8)]))


def test_many_candidates_are_pruned_on_each_folds_own_rows(monkeypatch):
    data = sk.read(many_sensors(), "fails", time_column="cycle", entity="engine")
    ranked = []

    def spy(sample, *arguments):
        ranked.append(sample.table.column("engine").nunique())
        return rank_columns(sample, *arguments)

    monkeypatch.setattr("skewless.model.pruning.rank_columns", spy)
    model = sk.train(data, "boosting")
    assert len(data.schema.history.names) > 40
    assert len(model.schema.history.names) == 24
    assert set(model.feature_names) > set(data.schema.given_columns) - {"engine"}
    assert model.to_frame()["pr_auc"][0] > 0.8
    assert len(ranked) > 1
    assert ranked.count(30) == 1  # only the finished model's selection sees every engine
