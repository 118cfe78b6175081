import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association
from sklearn.metrics import roc_auc_score

import skewless as sk
from skewless.inspection import leaks


def nearly_leaking(seed):
    """Return columns on both sides of the limit, with ties, and a label that has gaps."""
    random = np.random.default_rng(seed)
    y = random.random(400) < 0.3
    columns = {}
    for at in range(8):
        gap = (-1) ** at * random.uniform(2.5, 4)
        columns[f"number {at}"] = np.round(gap * y + random.normal(size=len(y)))
        side = y ^ (random.random(len(y)) < 0.01)
        columns[f"category {at}"] = np.array([*"abcdef"])[
            3 * side + random.integers(3, size=len(y))
        ]
    return pd.DataFrame(columns), np.where(random.random(len(y)) < 0.2, np.nan, y)


def strength(column, y):
    if column.name.startswith("category"):
        return association(pd.crosstab(column, y))
    return 0.5 + abs(roc_auc_score(y, column) - 0.5)


@pytest.mark.parametrize("few_values", [0, leaks.FEW_VALUES])
@pytest.mark.parametrize("seed", range(5))
def test_suspects_are_those_of_scikit_learn_and_scipy(monkeypatch, seed, few_values):
    monkeypatch.setattr(leaks, "FEW_VALUES", few_values)
    X, y = nearly_leaking(seed)
    known = ~np.isnan(y)
    expected = {name for name in X if strength(X[name][known], y[known]) >= leaks.SUSPECT}
    assert 0 < len(expected) < X.shape[1]
    assert set(sk.profile(sk.read(X.assign(fault=y), labels="fault")).leaks) == expected
