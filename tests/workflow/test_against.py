import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from history.test_related import LATER, PAST, ROLES, TABLES
from sklearn.linear_model import LogisticRegression
from splitting import event_tables

import skewless as sk


def trained(table, **how):
    return sk.train(sk.read(table, "faults", **how), "class-weight", split="random")


@pytest.fixture(scope="module")
def past():
    return sk.make_sample(1500).drop(columns="remark")


@pytest.fixture(scope="module")
def rows():
    return sk.make_sample(1500, random_state=1)


@pytest.fixture(scope="module")
def good(past):
    return trained(past)


@pytest.fixture(scope="module")
def blind(past):
    """It lacks the column that shows overheating."""
    return trained(past, drop="temperature")


def test_the_differences_are_those_of_two_evaluations(good, blind, rows):
    result = sk.evaluate(blind, rows, against=good)
    old = sk.evaluate(good, rows)
    for metric, difference in result.against.overall[["metric", "difference"]].to_numpy():
        assert difference == pytest.approx(result.scores[metric] - old.scores[metric])
    table = result.against.labels.pivot(index="name", columns="metric", values="difference")
    expected = result.labels.set_index("name")[table.columns] - old.labels.set_index("name")
    np.testing.assert_allclose(table, expected[table.columns], atol=1e-9)
    assert result.is_worse
    assert result.against.labels_that_are("worse") == ["overheating"]
    assert sk.evaluate(good, rows, against=blind).against.verdict == "better"


def test_it_counts_the_alerts_that_appear_and_vanish(good, blind, rows):
    alerts = sk.evaluate(blind, rows, against=good).against.alerts.set_index("name")
    new, old, truth = blind.predict(rows), good.predict(rows), sk.read(rows, "faults").Y
    assert alerts["appear"].to_dict() == (new > old).sum().to_dict()
    assert alerts["vanish_real"].to_dict() == ((new < old) & (truth == 1)).sum().to_dict()
    assert (alerts["new"] - alerts["old"]).equals(alerts["appear"] - alerts["vanish"])


def test_a_weight_counts_as_that_many_copies_of_the_row(good, blind, rows):
    times = np.random.default_rng(0).integers(0, 4, len(rows))
    weighted = sk.read(rows.assign(weight=times), "faults", weight_column="weight")
    by_weight = sk.evaluate(blind, weighted, against=good).against
    by_copies = sk.evaluate(blind, rows.loc[rows.index.repeat(times)], against=good).against
    np.testing.assert_allclose(by_weight.labels["difference"], by_copies.labels["difference"])
    pd.testing.assert_frame_equal(by_weight.alerts, by_copies.alerts, check_dtype=False)


def test_a_label_that_was_dropped_is_worse_and_one_that_was_added_is_not(good, past, rows):
    fewer = trained(past, positive="wear")
    dropped = sk.evaluate(fewer, rows, against=good)
    assert {"leak", "overheating"} <= set(dropped.against.labels_that_are("worse"))
    assert any("lacks 'leak'" in note for note in dropped.notes)
    added = sk.evaluate(good, rows, against=fewer)
    assert not added.is_worse
    assert set(added.against.labels["name"]) == {"wear"}
    leak = added.against.alerts.set_index("name").loc["leak"]
    assert leak["appear"] == good.predict(rows)["leak"].sum() > leak["old"] == 0


def test_models_that_cannot_be_compared_are_refused(good, blind, past, rows):
    with pytest.raises(sk.InputError, match=r"For the old model: .*'temperature'"):
        sk.evaluate(blind, rows.drop(columns="temperature"), against=good)
    other = sk.train(sk.read(past.drop(columns="faults"), "site"), "plain")
    with pytest.raises(sk.InputError, match="share no label"):
        sk.evaluate(good, rows, against=other)


def test_another_policy_is_pointed_out(good, rows):
    result = sk.evaluate(good.retune({"leak": "off"}), rows, against=good)
    assert result.against.labels_that_are("worse") == ["leak"]
    assert "different policies, cooldowns or costs for 'leak'" in result.notes[-1]


def test_rows_that_the_old_model_learnt_from_give_no_verdict(good, past, rows):
    result = sk.evaluate(trained(rows.drop(columns="remark")), past, against=good)
    assert result.against.verdict == "not a fair test"
    assert result.against.labels["low"].isna().all()
    assert "not a fair test" in sk.Report(result).to_markdown()
    with pytest.raises(sk.InputError, match="training rows"):
        _ = result.is_worse


def test_it_takes_the_users_own_estimators(skewed):
    X, y = pd.DataFrame(skewed[0]).add_prefix("c"), np.where(skewed[1][:, 0], "bad", "fine")
    old, new = (LogisticRegression().fit(X[names][:80], y[:80]) for names in (["c0"], ["c5"]))
    result = sk.evaluate(new, sk.Dataset(X[80:], y[80:]), against=old)
    assert result.against.labels_that_are("worse") == ["bad"]


@pytest.mark.slow
def test_only_the_model_with_history_gets_it_and_entities_and_time_are_resampled():
    table = event_tables.machines(np.random.default_rng(0)).sort_values("when")
    earlier, later = table[:2400], table[2400:]
    old = sk.train(sk.read(earlier, "y", time_column="when", groups="who"), "class-weight")
    new = sk.train(sk.read(earlier, "y", time_column="when", entity="who"), "class-weight")
    result = sk.evaluate(new, later, against=old, history=earlier)
    assert (result.against.verdict, result.against.resampled) == ("better", "entity and time")
    assert sk.evaluate(old, later, against=new, history=earlier).is_worse


@pytest.mark.slow
def test_each_model_has_its_own_alert_rule():
    table = event_tables.machines(np.random.default_rng(0)).sort_values("when")
    data = sk.read(table[:2400], "y", time_column="when", groups="who")
    old = sk.train(data, "class-weight", threshold="recall>=0.9")
    new, later = old.retune(cooldown="7d"), table[2400:]
    result = sk.evaluate(new, later, against=old)
    held_back = old.predict(later)["y"].sum() - new.predict(later)["y"].sum()
    assert result.against.alerts[["appear", "vanish"]].to_numpy().tolist() == [[0, held_back]]
    assert held_back > 0
    assert "cooldowns" in result.notes[-1]
    assert result.declines is None  # training did not measure this rule
    measured = sk.train(data, "class-weight", threshold="recall>=0.9", cooldown="7d")
    assert not sk.evaluate(measured, later).is_worse


@pytest.mark.slow
def test_each_model_gets_its_own_related_tables():
    old = sk.train(sk.read(PAST, **ROLES, related=TABLES[1:]), "class-weight")
    new = sk.train(sk.read(PAST, **ROLES, related=TABLES), "class-weight")
    assert sk.evaluate(new, LATER, against=old, related=TABLES).against.verdict == "better"


def test_both_models_get_the_same_rows_of_a_query_or_a_stream(good, rows, tmp_path):
    sk.write(rows, f"{tmp_path}/plant.db#rows")
    query = "SELECT * FROM rows ORDER BY random()"
    shuffled = sk.evaluate(good, tmp_path / "plant.db", against=good, query=query)
    streamed = sk.evaluate(good, pa.Table.from_pandas(rows).to_reader(), against=good)
    for result in (shuffled, streamed):
        assert not result.against.alerts[["appear", "vanish"]].any(axis=None)


def test_a_label_that_has_got_worse_since_training_comes_first(good, rows):
    assert not sk.evaluate(good, rows).is_worse
    result = sk.evaluate(good, rows.assign(temperature=rows["temperature"] - 30))
    assert result.declines.loc[0, ["name", "metric"]].tolist() == ["overheating", "recall"]
    assert "leak" not in set(result.declines["name"])
    assert "for 'overheating', recall fell from 0.73" in sk.Report(result).to_markdown()[:400]


def test_a_batch_with_no_cases_is_not_a_decline(good, rows):
    assert not sk.evaluate(good, rows[rows["faults"] == ""]).is_worse


@pytest.mark.slow
def test_strict_exits_with_3(good, blind, past, rows, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good.save("good.skw")
    blind.save("blind.skw")
    rows.to_csv("rows.csv", index=False)
    past.to_csv("past.csv", index=False)
    rows.assign(temperature=rows["temperature"] - 30).to_csv("cold.csv", index=False)
    worse = ["evaluate", "blind.skw", "rows.csv", "--against", "good.skw"]
    assert "clearly worse than the old one overall and on 'overheating'" in run(*worse).out
    printed = json.loads(run(*worse, "--strict", "--json", code=3).out)
    assert printed["against"]["worse_labels"] == ["overheating"]
    run("evaluate", "good.skw", "rows.csv", "--against", "blind.skw", "--strict")
    run("evaluate", "good.skw", "cold.csv", "--strict", code=3)
    run("evaluate", "good.skw", "past.csv", "--against", "blind.skw", "--strict", code=2)
