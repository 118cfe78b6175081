import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewless.metrics.alerts import by_day, by_entity


def random_rows(seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"entity": np.repeat(np.arange(12), 8), "time": np.tile(range(8), 12)})
    rows["truth"] = random.choice([0, 1, np.nan], 96, p=[0.3, 0.6, 0.1]) * (rows["entity"] > 3)
    rows["flagged"] = random.random(96) < 0.2
    return rows.sample(frac=1, random_state=seed)


def measured(rows, weights=None):
    columns = [rows[name].to_numpy() for name in ("truth", "flagged", "entity", "time")]
    return by_entity(*columns, np.ones(len(rows)) if weights is None else weights)


@given(st.integers(0, 1000))
def test_the_figures_are_those_of_walking_through_each_entity(seed):
    rows = random_rows(seed)
    expected = dict.fromkeys(["entities", "entities_with_cases", "entities_falsely_alerted"], 0)
    leads = []
    for _, own in rows.dropna().sort_values("time").groupby("entity"):
        expected["entities"] += 1
        expected["entities_with_cases"] += own["truth"].any()
        expected["entities_falsely_alerted"] += own["flagged"].any() and not own["truth"].any()
        run = []
        for row in own.itertuples():
            if row.truth and (run or row.flagged):
                run.append(row.time)
            elif run:
                break
        leads += [run[-1] - run[0]] if run else []
    expected["entities_caught"] = len(leads)
    assert measured(rows) == expected | ({"lead_time": np.median(leads)} if leads else {})


@given(st.integers(0, 1000))
def test_an_entity_of_weight_two_counts_as_two_entities(seed):
    rows = random_rows(seed)
    weights = rows["entity"].to_numpy() % 3
    copies = [rows[weights > copy].eval(f"entity = entity + {100 * copy}") for copy in (0, 1)]
    assert measured(rows, weights) == pytest.approx(measured(pd.concat(copies)))


def test_days_without_alerts_count_in_the_mean():
    figures = by_day(np.array([1, 1, 0, 1]), np.array([0, 0, 1, 2]), np.array([1, 2, 5, 3]))
    assert figures == {"days": 3, "days_without_alerts": 1, "alerts_per_day": 2}
