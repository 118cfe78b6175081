import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import skewless as sk
from skewless.columns.number import Number
from skewless.thresholds.alerts import NO_ENTITY, AlertRule, Events, PastAlerts
from skewless.thresholds.policy import ThresholdPolicy


def rule_of(policy, cooldown=None, alert_cost=None):
    costs = {"cost_column": "amount", "cost_type": Number(), "alert_cost": alert_cost}
    return AlertRule([policy], None, "card", cooldown, **({} if alert_cost is None else costs))


def flagged_rows(rule, rows, past=None):
    """Return the names of the rows that a rule flags, with a threshold of 0.5."""
    events = events_of(rows)
    scores = rows[["score"]].to_numpy()
    return set(rows.index[rule.flags(scores > 0.5, scores, events, past)[:, 0] == 1])


def events_of(rows):
    columns = {name: rows[name].to_numpy() for name in ("time", "amount") if name in rows}
    entity, names = rows["card"].to_numpy(np.uint64), rows.index.to_numpy(np.uint64)
    return Events(entity=entity, id_hash=names, **columns)


def slow_flagged_rows(rows, top, cooldown, alert_cost):
    """Offer each row an alert in turn, and check it against every alert so far."""
    rows = rows.assign(value=rows["score"] * (1 if alert_cost is None else rows["amount"]))
    rows["period"] = rows["time"] // top[1] if top else rows["time"]
    if alert_cost is not None:
        rows = rows[rows["value"] > alert_cost]
    elif not top:
        rows = rows[rows["score"] > 0.5]
    alerts = []
    for row in sorted(rows.itertuples(), key=lambda r: (r.period, -r.value, r.time, r.card, r[0])):
        is_full = top and sum(other.period == row.period for other in alerts) == top[0]
        is_repeat = any(
            other.card == row.card != NO_ENTITY and abs(other.time - row.time) < cooldown
            for other in alerts
        )
        if not is_full and not is_repeat:
            alerts.append(row)
    return {row.Index for row in alerts}


def random_rows(seed, n_rows=60):
    """Few distinct values, so that there are many ties."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "time": random.integers(-10, 30, n_rows).astype(float),
            "card": random.integers(6, size=n_rows),
            "score": random.integers(6, size=n_rows) / 5,
            "amount": random.choice([0.0, 5, 10, 50], n_rows),
        }
    )


rules = st.tuples(
    st.none() | st.tuples(st.integers(1, 6), st.sampled_from([1, 5, 12])),
    st.sampled_from([0, 1, 3, 8, 100]),
    st.sampled_from([None, 0, 4]),
)


def made(top, cooldown, alert_cost):
    policy = f"top={top[0]}/{top[1]}" if top else "f1" if alert_cost is None else "money"
    return rule_of(policy, str(cooldown) if cooldown else None, alert_cost)


@given(st.integers(0, 1000), rules)
def test_the_rule_is_the_slow_one_in_any_order_of_the_rows(seed, terms):
    rows = random_rows(seed)
    shuffled = rows.sample(frac=1, random_state=seed)
    assert flagged_rows(made(*terms), shuffled) == slow_flagged_rows(rows, *terms)


@given(st.integers(0, 1000), rules)
def test_past_alerts_carry_over_as_if_the_rows_came_together(seed, terms):
    rows, rule = random_rows(seed), made(*terms)
    earlier, later = rows[rows["time"] < 0], rows[rows["time"] >= 0]
    raised = rows.loc[list(flagged_rows(rule, earlier))]
    past = PastAlerts(events_of(raised), np.ones((len(raised), 1), bool))
    assert flagged_rows(rule, later, past) == flagged_rows(rule, rows) - set(earlier.index)


def test_a_row_that_is_cooling_down_uses_no_place():
    rows = pd.DataFrame(
        {"time": [0.0, 1, 1, 1], "card": [1, 1, 2, 3], "score": [0.9, 0.9, 0.2, 0.1]}
    )
    assert flagged_rows(rule_of("top=1/1"), rows) == {0, 1}
    assert flagged_rows(rule_of("top=1/1", "7"), rows) == {0, 2}


def test_past_alerts_fill_the_places_of_their_period():
    rows = pd.DataFrame({"time": [1.0, 2, 3, 4], "card": [1, 2, 3, 4], "score": [0, 0, 0.8, 0.9]})
    past = PastAlerts(events_of(rows[:2]), np.ones((2, 1), bool))
    for cooldown in (None, "5"):
        assert flagged_rows(rule_of("top=3/10", cooldown), rows[2:], past) == {3}
        assert flagged_rows(rule_of("top=1/10", cooldown), rows[2:], past) == set()


@pytest.mark.parametrize(("period", "unit"), [("hour", "h"), ("day", "D"), ("week", "W")])
def test_periods_are_those_of_the_calendar(period, unit):
    random = np.random.default_rng(0)
    time = pd.Timestamp("1969-12-20") + pd.to_timedelta(random.integers(40 * 1440, size=3000), "m")
    rows = pd.DataFrame({"time": time, "card": 1, "score": random.random(3000)})
    best = rows.groupby(time.to_period(unit))["score"].nlargest(2).index.get_level_values(1)
    assert flagged_rows(rule_of(f"top=2/{period}"), rows) == set(best)


def test_of_two_classes_a_row_that_is_held_back_gets_the_common_one():
    rule = AlertRule(["top=1/10", "none"], common_class=1)
    scores = np.array([[0.7, 0.3], [0.9, 0.1]])
    flags = rule.flags(scores > 0.5, scores, Events(np.zeros(2)))
    assert_array_equal(flags, [[0, 1], [1, 0]])


@pytest.mark.parametrize("text", ["top=20/day", "top=1/12h", "top=5/100", "money"])
def test_a_policy_is_written_as_it_is_read(text):
    assert str(ThresholdPolicy.parse(f" {text.upper()} ")) == text


@pytest.mark.parametrize("text", ["top=20", "top=0/day", "top=1.5/day", "top=2/month", "top=2/0"])
def test_top_needs_a_count_and_a_period(text):
    with pytest.raises(sk.InputError, match="top=20/day"):
        ThresholdPolicy.parse(text)


def test_an_estimator_refuses_a_policy_that_needs_the_time(skewed):
    with pytest.raises(sk.InputError, match="give them to train or compare"):
        sk.BoostingClassifier(threshold="top=2/day").fit(*skewed)
