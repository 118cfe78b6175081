"""Top places, cooldowns and costs, from training to the alerts of a file."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.naive_bayes import GaussianNB

import skewless as sk

pytestmark = pytest.mark.filterwarnings("ignore::skewless.InputWarning")

ROLES = {"labels": "fraud", "time_column": "at", "groups": "card"}
TERMS = {"threshold": "top=2/day", "cooldown": "5d", "cost_column": "amount", "alert_cost": 2}


def payments(n_rows=1500, n_days=60):
    random = np.random.default_rng(0)
    card = random.integers(40, size=n_rows)
    minutes = np.sort(random.integers(n_days * 1440, size=n_rows))
    is_fraud = (minutes // 7200 + card) % 9 == 0
    return pd.DataFrame(
        {
            "at": pd.Timestamp("2025-01-01") + pd.to_timedelta(minutes, "m"),
            "card": [f"C{number:02}" for number in card],
            "risk": (random.normal(size=n_rows) + 2 * is_fraud).round(1),
            "amount": random.lognormal(3, 1, n_rows).round(2),
            "fraud": is_fraud.astype(int),
        }
    )


PAYMENTS = payments()
PAST, LATER = PAYMENTS.query("at < '2025-02-10'"), PAYMENTS.query("at >= '2025-02-10'")


def trained(rows=PAST, roles=ROLES, **terms):
    return sk.train(sk.read(rows, **roles), "plain", classifier=GaussianNB(), split="time", **terms)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("alerts") / "model.skw"
    sk.train(sk.read(PAST, **ROLES), "boosting", split="time", **TERMS).save(path)
    return path


@pytest.fixture(scope="module")
def model(saved):
    return sk.load(saved)


def slow_alerts(rows, scores, places=2, cooldown="5D", alert_cost=2):
    rows = rows.assign(day=rows["at"].dt.floor("D"), worth=scores * rows["amount"])
    alerts = []
    for _, day in rows[rows["worth"] > alert_cost].groupby("day"):
        n_before = len(alerts)
        for row in day.sort_values("worth", ascending=False).itertuples():
            gaps = [abs(row.at - other.at) for other in alerts if other.card == row.card]
            is_cool = all(gap >= pd.Timedelta(cooldown) for gap in gaps)
            if is_cool and len(alerts) - n_before < places:
                alerts.append(row)
    return rows.index.isin([row.Index for row in alerts]).astype(int)


def test_a_saved_model_applies_its_whole_rule(model):
    expected = slow_alerts(LATER, model.predict_scores(LATER)["fraud"])
    assert expected.sum() > 20
    assert_array_equal(model.predict(LATER)["fraud"], expected)
    described = model.to_dict()
    assert {name: described[name] for name in TERMS} == TERMS


def test_ties_do_not_depend_on_the_order_of_the_rows():
    """Dates without hours, no entity, and a column that the scores do not depend on."""
    days = PAYMENTS.assign(at=PAYMENTS["at"].dt.floor("D"), risk=PAYMENTS["risk"] > 1)
    days = days.assign(id=[f"P{row:05}" for row in days.index]).drop(columns=["card", "amount"])
    model = trained(days, {"labels": "fraud", "time_column": "at"}, threshold="top=2/day")
    flags = model.predict(days)["fraud"]
    assert set(flags.groupby(days["at"]).sum()) == {2}
    assert_series_equal(
        model.predict(days.sample(frac=1, random_state=0))["fraud"].sort_index(), flags
    )


@pytest.mark.slow
def test_a_file_in_chunks_gets_the_alerts_of_the_whole(model, tmp_path, monkeypatch):
    shuffled = LATER.sample(frac=1, random_state=0)
    shuffled.to_parquet(tmp_path / "new.parquet", row_group_size=50)
    monkeypatch.setattr("skewless.io.formats.arrow.CHUNK_VALUES", 250)
    assert len(list(model.schema.read_chunks(tmp_path / "new.parquet"))) > 5
    whole = model.predict(shuffled, scores=True, why=1).reset_index(drop=True)
    sk.predict_file(model, tmp_path / "new.parquet", tmp_path / "out.parquet", scores=True, why=1)
    assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), whole, check_dtype=False)
    assert_array_equal(whole["fraud_why"] != "", whole["fraud"] == 1)
    assert sk.alerts(model, tmp_path / "new.parquet").flagged_rows == whole["fraud"].sum()


@pytest.mark.parametrize("overlap", [False, True])
def test_a_cooldown_carries_over_from_history(model, overlap):
    whole = model.predict(LATER)["fraud"]
    today = LATER.query("at >= '2025-02-20' and at < '2025-02-23'")
    history = LATER if overlap else LATER.query("at < '2025-02-20'")
    assert not model.predict(today)["fraud"].equals(whole[today.index])
    assert_series_equal(model.predict(today, history=history)["fraud"], whole[today.index])


@pytest.mark.slow
def test_a_cooldown_carries_over_with_history_features(tmp_path):
    roles = {"labels": "fraud", "time_column": "at", "entity": "card", "label_delay": "1d"}
    model = trained(roles=roles, threshold="top=2/day", cooldown="5d")
    whole = model.predict(PAYMENTS)["fraud"]
    files = [tmp_path / "past.csv", tmp_path / "since.parquet"]
    PAST.to_csv(files[0], index=False)
    PAYMENTS.query("'2025-02-05' <= at < '2025-02-20'").to_parquet(files[1], index=False)
    today = PAYMENTS.query("'2025-02-20' <= at < '2025-02-21'").drop(columns="fraud")
    assert_series_equal(model.predict(today, history=files)["fraud"], whole[today.index])
    uncooled = model.retune(cooldown="off")
    whole_uncooled = uncooled.predict(PAYMENTS)["fraud"]
    assert not whole_uncooled.equals(whole)
    evening = PAYMENTS.query("'2025-02-19 18:00' <= at < '2025-02-21'")  # history has its morning
    assert not uncooled.predict(evening, history=files, past_alerts=[])["fraud"].equals(
        whole_uncooled[evening.index]
    )
    assert_series_equal(
        uncooled.predict(evening, history=files)["fraud"], whole_uncooled[evening.index]
    )
    later = PAYMENTS.query("at >= '2025-02-20'")
    assert_series_equal(model.predict(later, history=files)["fraud"], whole[later.index])


@pytest.mark.slow
def test_daily_runs_with_past_alerts_give_the_alerts_of_one_run(model, tmp_path):
    outputs = []
    week = LATER.query("at < '2025-02-18'")
    for day, rows in week.groupby(week["at"].dt.date):
        output = tmp_path / f"{day}.csv"
        sk.predict_file(model, rows, output, ids=True, past_alerts=outputs[-5:])
        outputs.append(output)
    daily = pd.concat(map(pd.read_csv, outputs))
    assert_array_equal(daily["fraud"], model.predict(week)["fraud"])
    again = model.predict(rows, past_alerts=outputs)  # its own alerts are decided afresh
    assert_array_equal(again["fraud"], pd.read_csv(output)["fraud"])


def test_past_alerts_are_read_as_predict_wrote_them(model, tmp_path):
    morning = LATER.query("at < '2025-02-12 06:00'")
    rest = LATER.drop(morning.index)
    frame = model.predict(morning, ids=True)
    expected = model.predict(rest, past_alerts=frame)
    assert not expected.equals(model.predict(rest))
    sk.predict_file(model, morning, lines := tmp_path / "out.jsonl", ids=True)
    frame.to_csv(text := tmp_path / "out.csv", index=False)
    frame[:0].to_csv(empty := tmp_path / "empty.csv", index=False)
    for given in (lines, [text, empty, text], frame.query("fraud == 1").to_dict("records")):
        assert_frame_equal(model.predict(rest, past_alerts=given), expected)
    assert_frame_equal(model.predict(rest, past_alerts=[]), model.predict(rest))


def test_evaluate_measures_the_alerts_that_predict_raises(model):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(LATER))
    result = sk.evaluate(model, sk.read(LATER, **ROLES).with_sample_weight(weights))
    flags = model.predict(LATER)["fraud"]
    rival = model.predict_scores(LATER)["fraud"]
    by_threshold = slow_alerts(LATER.assign(amount=1), rival, alert_cost=model.thresholds[0])
    gains = weights * (LATER["fraud"] * LATER["amount"] - 2)
    assert result.labels["flagged"][0] == pytest.approx(weights @ flags)
    figures = result.alerts.iloc[0]
    assert figures["money_saved"] == pytest.approx(gains @ flags)
    assert figures["money_saved_by_threshold"] == pytest.approx(gains @ by_threshold)
    assert figures["alerts_per_day"] == pytest.approx(weights @ flags / 20)


@pytest.mark.slow
def test_compare_tests_the_rule_that_train_ships(model):
    data = sk.read(PAST, **ROLES)
    result = sk.compare(data, ["boosting"], test=LATER, split="time", **TERMS)
    expected = sk.evaluate(model, LATER)
    assert_frame_equal(result.alerts[expected.alerts.columns], expected.alerts)
    assert result.folds["tuned_macro_f1"][0] == pytest.approx(expected.scores["macro_f1"])
    assert "cooldown='5d', cost_column='amount', alert_cost=2" in result.verdict.command


@pytest.mark.slow
@pytest.mark.parametrize("split", ["entity", "time"])
def test_folds_share_each_days_places(split):
    data = sk.read(PAYMENTS, **ROLES)
    terms = {"threshold": "top=2/day", "split": split}
    result = sk.compare(data, ["plain"], predictions=True, **terms)
    tested = result.predictions
    best = tested.sort_values("fraud_score").groupby(tested["at"].dt.date).tail(2)
    labels = result.pooled_labels("data", "plain")
    assert labels["flagged"].item() == len(best)
    assert labels["true_positives"].item() == PAYMENTS["fraud"][best["row"] - 1].sum()

    model = sk.train(data, "plain", **terms)
    (figures,) = model.to_dict()["alerts"]
    assert (figures["alerts_per_day"], figures["days_without_alerts"]) == (2, 0)
    assert model.to_frame()["flagged"].item() == figures["alerts"] == 2 * figures["days"]


def test_a_sample_shows_money_but_no_entities():
    data = sk.read(PAYMENTS, **ROLES)
    data.origin = replace(data.origin, whole_rows=10 * len(data))
    model = sk.train(data, "plain", classifier=GaussianNB(), cost_column="amount", alert_cost=2)
    assert "money_saved" in model.alerts
    assert not {"entities", "days"} & set(model.alerts)


def test_a_numeric_time_takes_plain_numbers():
    random = np.random.default_rng(0)
    engines = pd.DataFrame(
        {"engine": np.repeat(np.arange(20), 30), "cycle": np.tile(range(30), 20)}
    )
    engines["fails"] = (engines["cycle"] >= 20) & (engines["engine"] % 2 == 0)
    engines["heat"] = 10 * engines["fails"] + random.normal(size=600)
    data = sk.read(engines, "fails", groups="engine", time_column="cycle")
    model = sk.train(data, "plain", cooldown=4)
    assert set(engines["cycle"][model.predict(engines)["fails"] == 1]) == {20, 24, 28}
    (figures,) = model.to_dict()["alerts"]
    assert (figures["alerts"], figures["entities_caught"], figures["lead_time"]) == (30, 10, 9)
    with pytest.raises(sk.InputError, match="'cycle' holds numbers, so `cooldown` must be a num"):
        model.retune(cooldown="7d")


def test_of_two_classes_the_rarer_is_the_alert():
    rows = PAYMENTS.assign(fraud=PAYMENTS["fraud"].map({0: "sound", 1: "bad"}))
    model = trained(rows[: len(PAST)], **TERMS)
    flags = model.predict(LATER)
    assert_array_equal(flags["bad"], slow_alerts(LATER, model.predict_scores(LATER)["bad"]))
    assert_array_equal(flags["sound"], 1 - flags["bad"])
    assert [figures["name"] for figures in model.to_dict()["alerts"]] == ["bad"]


def test_each_label_has_its_own_policy_and_cooldown():
    rows = PAYMENTS.assign(large=PAYMENTS["amount"] > 60)
    roles = ROLES | {"labels": "fraud,large"}
    plain = trained(rows, roles)
    flags = plain.retune({"fraud": "top=1/week"}).predict(rows)
    assert set(flags["fraud"].groupby(rows["at"].dt.to_period("W")).sum()) == {1}
    assert_series_equal(flags["large"], plain.predict(rows)["large"])
    cooled = plain.retune(cooldown="100d").predict(rows).groupby(rows["card"]).sum()
    assert_frame_equal(cooled, plain.predict(rows).groupby(rows["card"]).max(), check_dtype=False)


def test_a_blank_or_negative_amount_is_never_worth_an_alert():
    model = trained(roles=ROLES | {"drop": "amount"}, cost_column="AMOUNT", alert_cost=0)
    rows = LATER[:3].assign(risk=4, amount=[10, -10, None])
    with pytest.warns(UserWarning, match="Where 'amount' is blank"):
        assert model.predict(rows)["fraud"].tolist() == [1, 0, 0]
    assert len(model.predict_scores(rows.drop(columns="amount"))) == 3
    with pytest.raises(sk.InputError, match="lacks the column 'amount'"):
        model.predict(rows.drop(columns="amount"))


def test_the_rival_is_the_threshold_that_saves_most(model):
    model = model.retune("money", LATER, cooldown="off")
    scores = model.predict_scores(LATER)["fraud"]
    gains = LATER["fraud"] * LATER["amount"] - 2
    most = max(gains[scores >= score].sum() for score in scores.unique())
    assert gains[scores > model.thresholds[0]].sum() == pytest.approx(most)
    assert model.to_dict()["alerts"][0]["money_saved_by_threshold"] < most  # it is cross-fitted


def test_retune_keeps_what_is_not_named(model):
    def terms(model):
        return [model.to_dict()[name] for name in TERMS]

    assert terms(model.retune("top=9/week")) == ["top=9/week", "5d", "amount", 2]
    assert terms(model.retune(alert_cost=7, cooldown=0)) == ["top=2/day", None, "amount", 7]
    assert terms(model.retune("recall>=0.5")) == ["recall>=0.5", "5d", None, None]
    plain = model.retune("money").retune(cost_column="off", cooldown="off")
    assert terms(plain) == ["f1", None, None, None]
    assert plain.rule.alerts is None
    costed = plain.retune("recall>=0.5").retune(cost_column="amount", alert_cost=1)
    assert terms(costed) == ["money", None, "amount", 1]
    scores = model.predict_scores(LATER)["fraud"]
    assert_array_equal(costed.predict(LATER)["fraud"], scores * LATER["amount"] > 1)


def test_a_new_rule_is_measured_only_on_rows(model):
    unmeasured = model.retune(cooldown="1d")
    assert unmeasured.to_frame()[["precision", "recall"]].isna().all(axis=None)
    assert unmeasured.to_dict()["alerts"] is None
    measured = model.retune(data=LATER, cooldown="1d")
    assert measured.to_frame()["flagged"].item() == measured.predict(LATER)["fraud"].sum()


@pytest.mark.parametrize(
    ("roles", "terms", "message"),
    [
        ({"groups": "card"}, {"cooldown": "7d"}, "needs the time of each row.*`time_column`"),
        ({}, {"threshold": "top=5/day"}, "top=5/day needs the time of each row"),
        ({"time_column": "at"}, {"cooldown": "7d"}, "needs the entity.*`groups`"),
        (ROLES, {"cooldown": 7}, "'at' holds dates"),
        (ROLES, {"threshold": "top=5/7"}, "'at' holds dates"),
        (ROLES, {"cooldown": "soon"}, "`cooldown` must be a duration"),
        (ROLES, {"cooldown": "1d", "threshold": "recall>=0.5", "confidence": 0.9}, "promised"),
        ({}, {"cost_column": "amount"}, "give both"),
        ({}, {"threshold": "money"}, "give both"),
        ({}, {"alert_cost": 5}, "needs `cost_column`"),
        ({}, {"cost_column": "amount", "alert_cost": -1}, "a number from 0"),
        ({}, {"cost_column": "amout", "alert_cost": 5}, "did you mean 'amount'"),
        ({}, {"cost_column": "fraud", "alert_cost": 5}, "known only with the label"),
        ({}, {"cost_column": "card", "alert_cost": 5}, "'card'"),
        ({}, {"cost_column": "amount", "alert_cost": 5, "threshold": "cost=9"}, "no effect"),
        ({}, {"cost_column": "amount", "alert_cost": 5}, "needs probabilities"),
    ],
)
def test_a_rule_that_cannot_hold_is_refused(roles, terms, message):
    data = sk.read(PAST, **{"labels": "fraud"} | roles)
    with pytest.raises(sk.InputError, match=message):
        sk.train(data, "plain", split="random", **terms)


def test_rows_that_the_rule_cannot_decide_are_refused(model, tmp_path):
    with pytest.raises(sk.InputError, match="lacks the column 'card'"):
        model.predict(LATER.drop(columns="card"))
    with pytest.raises(sk.InputError, match="'at' is blank"):
        model.predict(LATER.assign(at=LATER["at"].mask(LATER["risk"] > 3)))
    with pytest.raises(sk.InputError, match="`top_k`"):
        model.predict(LATER, top_k=1)
    with pytest.raises(sk.InputError, match="`past_alerts` lacks the column 'fraud'"):
        model.predict(LATER, past_alerts=PAST.drop(columns="fraud"))
    with pytest.raises(sk.InputError, match="`history` has no effect"):
        model.retune("f1", cooldown="off").predict(LATER, history=PAST)
    LATER.to_parquet(tmp_path / "parts", partition_cols="fraud")
    with pytest.raises(sk.InputError, match="cannot be predicted apart"):
        sk.predict_folder(model, tmp_path / "parts", tmp_path / "out")


@pytest.mark.slow
def test_the_commands_say_what_the_rule_is_and_does(run, saved, tmp_path):
    LATER.to_csv(later := tmp_path / "later.csv", index=False)
    said = " ".join(run("info", saved).out.split())
    for words in (
        "top=2/day",
        "same 'card' gets no other for 5d",
        "'amount' is over 2",
        "lead time",
    ):
        assert words in said
    said = " ".join(run("evaluate", saved, later, "--report", tmp_path / "page.html").out.split())
    assert "against one tuned threshold" in said
    assert "Money saved" in (tmp_path / "page.html").read_text()

    retuned = tmp_path / "retuned.skw"
    said = " ".join(run("retune", saved, "--cooldown", "2d", "-o", retuned).out.split())
    assert "have not been measured" in said
    assert json.loads(run("info", retuned, "--json").out)["cooldown"] == "2d"
    assert "nothing to change" in run("retune", saved, "-o", retuned, code=2).err

    flags = ["--labels", "fraud", "--groups", "card", "--time-column", "at", "--folds", 2]
    flags += ["--cooldown", "2d", "--policy", "top=1/day", "--methods", "plain,class-weight"]
    result = json.loads(run("compare", later, *flags, "--json").out)
    assert [own["alerts_per_day"] for own in result["alerts"]] == [1, 1]
    assert "--policy top=1/day --cooldown 2d" in result["verdict"]["command"]
    assert "entities caught" in run("compare", later, *flags).out
