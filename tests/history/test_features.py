import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skewless.history import timeline
from skewless.history.features import STATISTICS, Clock, Feature, compute
from skewless.history.log import EventLog

KNOWN = [Feature(name, "who", name, 8, "x") for name in STATISTICS if name != "repeats"]
KNOWN.append(Feature("repeats", "who", "repeats", 8, "where"))
LATE = [Feature(f"late {s}", "who", s, 8, "y", True) for s in ("rate", "last", "positive_age")]


def random_log(seed, n_rows=40):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"time": random.integers(25, size=n_rows).astype(float)})
    table["who"] = random.choice(np.array(["a", "b", "c", None], object), n_rows)
    table["where"] = random.choice(np.array(["p", "q", "r"], object), n_rows)
    table["x"] = np.where(random.random(n_rows) < 0.2, np.nan, random.normal(2, 2, n_rows))
    table["y"] = random.choice([0, 0, 1, np.nan], n_rows)
    return table


def features_of(table, delay):
    log = EventLog(table["time"].to_numpy(), table[["who", "where", "x"]], table[["y"]])
    return compute(KNOWN + LATE, log, len(table), Clock(delay))


def slow_features(table, row, delay):
    own = table[(table["who"] == row.who) & (table["time"] < row.time)]
    past = own[own["time"] >= row.time - 8].sort_values(["time", "x"])
    late = own[own["time"].between(row.time - delay - 8, row.time - delay)]
    x, y = past["x"].dropna(), late.sort_values(["time", "y"])["y"].dropna()
    recent = past["x"][past["time"] >= row.time - 2].dropna()
    last = x.iloc[-1] if len(x) else np.nan
    return {
        "count": len(past),
        "measured": len(x),
        "total": x.sum(),
        "repeats": (past["where"] == row.where).sum(),
        "age": row.time - past["time"].max(),
        "positive_age": row.time - past["time"][past["x"] > 0].max(),
        "measured_age": row.time - past["time"][past["x"].notna()].max(),
        "last": last,
        "latest": last if np.isnan(row.x) else row.x,
        "mean": x.mean(),
        "rate": x.mean(),
        "spread": x.std(),
        "trend": recent.mean() - x.mean() if len(recent) < len(x) else np.nan,
        "change": row.x - last,
        "excess": row.x - x.mean(),
        "ratio": row.x / x.mean() if x.mean() > 0 else np.nan,
        "late rate": y.mean(),
        "late last": y.iloc[-1] if len(y) else np.nan,
        "late positive_age": row.time - late["time"][late["y"] > 0].max(),
    }


@pytest.mark.parametrize(("seed", "delay"), [(0, 0), (1, 3), (2, 0.5)])
def test_every_statistic_matches_a_loop_over_the_rows(seed, delay):
    table = random_log(seed)
    found = features_of(table, delay)
    slow = pd.DataFrame([slow_features(table, row, delay) for row in table.itertuples()])
    assert_allclose(found, slow[found.columns], rtol=1e-5, atol=1e-6)


@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from([0, 1, 5]))
def test_no_later_row_and_no_label_within_the_delay_changes_a_bit(seed, delay):
    table, changed = random_log(seed), random_log(seed + 1)
    now = table["time"][0]
    changed["time"] += now
    is_kept = (table["time"] < now) | (table.index == 0)
    changed = table.where(is_kept, changed, axis=0)
    is_hidden = (changed["time"] > now - delay) | (changed["time"] == now)
    changed["y"] = changed["y"].mask(is_hidden, 1 - table["y"].fillna(0))
    assert_array_equal(features_of(changed, delay).iloc[0], features_of(table, delay).iloc[0])


@pytest.mark.slow
@given(st.integers(0, 10**6))
def test_the_order_of_the_rows_changes_no_bit(seed):
    table = random_log(seed)
    shuffled = table.sample(frac=1, random_state=seed)
    assert_array_equal(features_of(shuffled, 2), features_of(table, 2).iloc[shuffled.index])


def test_counts_do_not_grow_while_the_first_window_fills():
    time = np.arange(100.0)
    log = EventLog(time, pd.DataFrame({"who": ["a"] * 100}), pd.DataFrame())
    counts = compute([Feature("n", "who", "count", 40)], log, 100, Clock(start=0))["n"]
    assert counts[:10].isna().all()
    assert_allclose(counts[10:], 40)


@given(st.integers(0, 10**6))
def test_rows_before_the_window_change_no_bit_however_large(seed):
    table = random_log(seed)
    ancient = table.assign(time=table["time"] - 100, x=table["x"] * 1e9)
    found = features_of(pd.concat([ancient, table], ignore_index=True), 2)[len(table) :]
    steady = [name for name in found if name != "spread"]  # its squares are too large for that
    assert_array_equal(found[steady], features_of(table, 2)[steady])


def test_equal_values_have_no_spread_and_no_excess():
    table = random_log(0).assign(x=1234.1)
    found = features_of(table, 0)[["spread", "excess", "trend"]].to_numpy()
    assert set(found[~np.isnan(found)]) == {0}


def test_plain_python_gives_the_bits_of_the_kernels(monkeypatch):
    found = {}
    for is_compiled in (True, False):
        monkeypatch.setattr(timeline._demand, "needs_kernel", lambda _, answer=is_compiled: answer)
        found[is_compiled] = features_of(random_log(0), 2)
    assert_array_equal(found[True], found[False])
