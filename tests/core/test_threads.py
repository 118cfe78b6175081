import threading

import joblib
import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_info

import skewless as sk
from skewless.core.parallel.threads import thread_count, thread_limit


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
        chains = sk.ECC(Counting(), n_chains=3, n_jobs=n_jobs).fit(*skewed).chains_
    seen = [model.threads_ for model in [*labels, *(chain[0].model for chain in chains)]]
    assert np.minimum(seen, 4).tolist() == [inner] * 6
    assert threadpool_info() == before


@pytest.mark.parametrize(
    "model", [sk.PerLabelClassifier(DummyClassifier()), sk.ECC(DummyClassifier())]
)
def test_no_n_jobs_means_all_cores_up_to_any_limit(skewed, model, monkeypatch):
    threads, fit = set(), DummyClassifier.fit
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    monkeypatch.setattr(
        DummyClassifier, "fit", lambda *a: threads.add(threading.current_thread()) or fit(*a)
    )
    with thread_limit(1):
        model.fit(*skewed)
    assert threads == {threading.current_thread()}
    model.fit(*skewed)
    assert len(threads) > 1
    with joblib.parallel_config(n_jobs=5):
        assert (thread_count(None), thread_count(2)) == (5, 2)
