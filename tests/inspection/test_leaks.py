import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association
from sklearn.metrics import roc_auc_score

import skewless as sk
from skewless.inspection import leaks


def nearly_leaking(seed):
    """Return columns on both sides of the limit, with ties, and a partly unknown label."""
    random = np.random.default_rng(seed)
    y = random.random(400) < 0.3
    columns = {}
    for at in range(8):
        shift = (-1) ** at * random.uniform(2.5, 4)
        columns[f"number {at}"] = np.round(shift * y + random.normal(size=len(y)))
        side = y ^ (random.random(len(y)) < 0.01)
        columns[f"category {at}"] = np.array([*"abcdef"])[
            3 * side + random.integers(3, size=len(y))
        ]
    return pd.DataFrame(columns), np.where(random.random(len(y)) < 0.2, np.nan, y)


def strength(column, y):
    if column.name.startswith("category"):
        return association(pd.crosstab(column, y))
    return 0.5 + abs(roc_auc_score(y, column) - 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("few_values", [0, leaks.FEW_VALUES])
@pytest.mark.parametrize("seed", range(5))
def test_suspects_are_those_of_scikit_learn_and_scipy(monkeypatch, seed, few_values):
    monkeypatch.setattr(leaks, "FEW_VALUES", few_values)
    monkeypatch.setattr(leaks, "CERTAIN", leaks.SUSPECT)
    X, y = nearly_leaking(seed)
    known = ~np.isnan(y)
    expected = {name for name in X if strength(X[name][known], y[known]) >= leaks.SUSPECT}
    assert 0 < len(expected) < X.shape[1]
    assert set(sk.profile(sk.read(X.assign(fault=y), labels="fault")).leaks) == expected


def suspects(table):
    return set(sk.profile(sk.read(table, labels="fault"), sample=100).leaks)


@pytest.fixture
def worn():
    """Sensors that all follow wear, the best of them with an AUC above the limit."""
    random = np.random.default_rng(0)
    fault = random.random(2000) < 0.1
    sensors = {f"s{gap}": gap * fault + random.normal(size=2000) for gap in (2.3, 2.6, 3.1)}
    assert roc_auc_score(fault, sensors["s3.1"]) > leaks.SUSPECT
    return pd.DataFrame(sensors).assign(fault=fault.astype(int))


def test_the_best_of_several_good_sensors_is_no_leak(worn):
    assert suspects(worn) == set()


def test_leaks_are_found_beside_good_sensors(worn):
    random = np.random.default_rng(1)
    fault, noise = worn["fault"] == 1, random.random(len(worn))
    table = worn.assign(
        days_left=np.where(fault, 30 * noise, 30 + 200 * noise),
        any_fault=(fault | (noise < 0.03)).astype(int),
        repair_cost=np.where(fault & (noise < 0.98), 500 * noise, 0),
        shipped_weight=np.where(fault, np.nan, noise),
    )
    assert suspects(table) == {"days_left", "any_fault", "repair_cost", "shipped_weight"}


def test_a_word_in_the_only_column_is_no_leak(worn):
    words = np.where(worn["fault"], "broken", "fine")
    text = [f"pump {at} was {word} on the last round" for at, word in enumerate(words)]
    assert suspects(worn[["fault"]].assign(note=text)) == set()
    assert suspects(worn.assign(note=text)) == {"note"}
