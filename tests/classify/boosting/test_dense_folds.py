import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from skewless.classify.boosting.folds import COMMON_SETTINGS, FoldBooster
from skewless.classify.boosting.table import NativeTable
from skewless.core.arrays.layout import check_layout


@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
def test_a_fold_may_be_much_denser_than_its_table(layout):
    """So it is with columns that are 0 outside some span of time. LightGBM would crash on it."""
    X = np.zeros((100_000, 12))
    X[:50_000] = np.random.default_rng(0).random((50_000, 12)) < 0.2
    y = X[:, 0] * X[:, 1]
    table = NativeTable.of(layout(X), check_layout(None, 12), is_optional=np.zeros(12, bool))
    fold = (np.arange(45_000), np.arange(45_000, 50_000))
    binned = table.binned(COMMON_SETTINGS)
    booster = FoldBooster(table, binned, y, np.ones(len(y)), fold, COMMON_SETTINGS)
    booster.grow(3)
    assert roc_auc_score(y[fold[1]], booster.export(3).scores(X[fold[1]])[:, 0]) == 1
