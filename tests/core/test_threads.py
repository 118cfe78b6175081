import joblib
import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_info

import skewless as sk
from skewless.core.threads import thread_count


class Counting(DummyClassifier):
    """Notes the most threads that anything inside its fit could start."""

    def fit(self, X, y):
        pools = [
            pool["num_threads"]
            for pool in threadpool_info()
            if "scikit_learn" in pool["filepath"] or "numpy" in pool["filepath"]
        ]
        self.threads_ = max(thread_count(4), *pools)
        return super().fit(X, y)


@pytest.mark.parametrize(("n_jobs", "inner"), [(1, 4), (2, 1)])
def test_pools_do_not_multiply_and_are_restored(skewed, n_jobs, inner):
    before = threadpool_info()
    with joblib.parallel_config(backend="threading"):
        labels = sk.PerLabelClassifier(Counting(), n_jobs=n_jobs).fit(*skewed).estimators_
        subsets = sk.RAkEL(Counting(), subset_size=1, n_jobs=n_jobs).fit(*skewed).estimators_
    seen = [model.threads_ for model in [*labels, *(fitted.model for fitted in subsets)]]
    assert np.minimum(seen, 4).tolist() == [inner] * 6
    assert threadpool_info() == before
